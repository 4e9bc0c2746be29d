//! Whole tasks through the real binary, with stand-ins for the agents and no sandbox.

mod crashes;
mod journals;
mod lead;
mod limits;
mod parallel;
mod refusals;
mod reviews;
mod routing;
mod server;
mod sign_off;
mod steering;
mod tries;

use serde_json::Value;

use crate::support::World;

const WRITES: &str = r#"writes: ["**", "!tests/"]"#;

/// Green once `answer` says 42.
const TEST_GATE: &str = "[gates.test]\nrun = 'grep -qx 42 answer || { echo WRONG-ANSWER; exit 1; }'\n";

const BUILD: &str = "[[step]]\nid = 'build'\nrole = 'dev'\nsees = ['issues']\ngates = ['test']\n";
const REVIEW: &str = "[[step]]\nid = 'review'\nrole = 'rev'\nsees = ['diff']\nback = 'build'\n";

const SOLVE: &str = "echo 42 >answer; pass";

/// One step, played by this script.
fn solo(dev: &str) -> World {
    let world = World::new();
    world.role("dev", WRITES, dev);
    world.project(TEST_GATE, BUILD);
    world
}

/// A task `t` that waits for sign-off, and its tree.
fn at_sign_off() -> (World, String) {
    let world = solo(SOLVE);
    world.start("t");
    let tree = tree(&world.wait_for("t", "sign-off"));
    (world, tree)
}

fn tree(status: &Value) -> String {
    status["tree"].as_str().unwrap().to_owned()
}

fn prompt(world: &World, role: &str, launch: u32) -> String {
    std::fs::read_to_string(world.out.join(format!("prompt-{role}-{launch}"))).unwrap()
}

/// The roles launched so far, in order, separated by spaces.
fn cast(world: &World) -> String {
    world.launches().iter().map(|line| line.split(' ').nth(1).unwrap()).collect::<Vec<_>>().join(" ")
}

/// The commits that a task's branch has and `main` lacks.
fn commits(world: &World, id: &str) -> usize {
    world.git(&["rev-list", "--count", &format!("main..tenon/{id}")]).parse().unwrap()
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}
