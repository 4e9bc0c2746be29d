//! The time from a real CLI's accepted handoff to the next role's process: `cargo bench --bench real_clis [CLI...]`
//!
//! The CLIs come from `scripts/install-tools`. They run as in the tests: against a scripted model, with no network.

#![allow(dead_code, unused_imports, unused_macros, reason = "the tests use more of their harness")]

#[path = "../tests/it/agents/model/mod.rs"]
mod model;
#[path = "../tests/it/agents/rig.rs"]
mod rig;
#[path = "../tests/it/support/mod.rs"]
mod support;

use std::path::Path;
use std::process::ExitCode;

use tenon::agent::log::Cli;

use self::model::{pass, shell};
use self::rig::{Account, Rig, again_in_isolation, is_isolated, isolated};

const HANDOFFS: usize = 5;
const FILES: usize = 1000;

fn main() -> ExitCode {
    let chosen = Vec::from_iter(std::env::args().skip(1).filter(|word| !word.starts_with('-')));
    if !is_isolated() {
        let ran = again_in_isolation(Account::Own).args(chosen).status().expect("`unshare` to be installed");
        return ExitCode::from(u8::from(!ran.success()));
    }
    println!("| CLI | Median, ms | Slowest of {HANDOFFS} |\n|---|--:|--:|");
    for cli in Cli::ALL.map(Cli::name).into_iter().filter(|cli| chosen.is_empty() || chosen.iter().any(|it| it == cli))
    {
        isolated("bubblewrap", |rig| {
            let mut gaps = handoffs(rig, cli);
            gaps.sort_unstable();
            println!("| {cli} | {} | {} |", gaps[HANDOFFS / 2], gaps[HANDOFFS - 1]);
        });
    }
    ExitCode::SUCCESS
}

/// The CLI takes turns with a script that notes when it began.
fn handoffs(rig: &Rig, cli: &str) -> Vec<u64> {
    let world = &rig.world;
    rig.cast("developer", cli);
    rig.model.role("developer", [vec![shell("date +%N >>work.txt"), pass()]]);
    world.role("next", "", r#"date +%s%3N >>"$OUT/began"; pass"#);
    (0..FILES).for_each(|file| world.write(&format!("src/{}/{file}.txt", file / 25), "A line.\n".repeat(40)));
    let steps = |n| format!("[[step]]\nid = 'a{n}'\nrole = 'developer'\n[[step]]\nid = 'b{n}'\nrole = 'next'\n");
    world.project("", &String::from_iter((0..HANDOFFS).map(steps)));
    world.start("t");
    world.wait_for("t", "sign-off");

    let state = world.json(&["paths", "--json"])["state"].as_str().unwrap().to_owned();
    let task = tenon::journal::load(&Path::new(&state).join("tasks/t/journal.jsonl")).unwrap();
    let handed_off = task.launches.iter().step_by(2).map(|launch| launch.ended.unwrap());
    let began = world.evidence("began");
    began.lines().zip(handed_off).map(|(began, handed_off)| began.parse::<u64>().unwrap() - handed_off).collect()
}
