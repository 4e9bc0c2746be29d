//! The main job: a person gives a goal, watches Claude Code and Codex work in their panes, and approves one commit.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use super::model::*;
use super::rig::{Rig, isolated};
use super::*;
use crate::support::{ENTER, FOCUS_KEY, until};

/// A wrong try, a right one that the reviewer sends back, and the last one.
struct Story<'a> {
    file: &'a str,
    edits: [&'a str; 3],
    /// What the gate says of the wrong try.
    failure: &'a str,
}

/// Gives the committed file.
fn play(rig: &Rig, [writer, reviewer]: [&str; 2], story: &Story) -> String {
    let (world, model) = (&rig.world, &rig.model);
    rig.cast("developer", writer);
    rig.cast("reviewer", reviewer);
    // Holds the role until the test has seen its pane.
    let pause = shell("until [ -e \"$OUT/seen\" ]; do sleep 0.1; done");
    let [wrong, right, last] = story.edits.map(shell);
    model.role("developer", [vec![wrong, pause, pass()], vec![right, pass()], vec![last, pass()]]);
    model.role("reviewer", [vec![write("note.txt", "Mine.\n"), changes("Say why in a comment")], vec![pass()]]);

    let terminal = world.terminal(&[], 160, 50);
    terminal.wait_for("2 Live");
    terminal.new_task("Mend");
    terminal.wait_for("Tenon: begin step build");
    world.release("seen");
    // Each launch gets its own share of patience.
    for count in 1..=5 {
        until("the next launch", || (launches(world, "mend").len() >= count).then_some(()));
    }
    terminal.open_sign_off();
    terminal.wait_for("✓ test green");
    assert_eq!(world.git(&["rev-list", "--count", "main..tenon/mend"]), "0");
    terminal.approve();
    assert_eq!(world.git(&["rev-list", "--count", "main..tenon/mend"]), "1");
    assert_eq!(world.git(&["diff", "--name-only", "main", "tenon/mend"]), story.file);

    let launches = launches(world, "mend");
    let played = Vec::from_iter(launches.iter().map(|it| (it.order.agent.profile.as_str(), it.order.attempt)));
    assert_eq!(played, [(writer, 1), (writer, 2), (reviewer, 1), (writer, 1), (reviewer, 1)]);
    assert!(launches.iter().all(|it| it.usage.as_ref().unwrap().attended_ms == 0), "no key reached a pane");
    let openings = Vec::from_iter(model.requests_of("developer").into_iter().filter(|request| request.step == 0));
    assert_says(&openings[1].opening, &[story.failure]);
    assert_says(&openings[2].opening, &["Say why in a comment"]);
    // The audit would have flagged a write that had happened.
    assert_eq!(world.status("mend")["flags"], json!([]));
    super::each_cli::assert_no_subagent(&model.requests());
    world.git(&["show", &format!("tenon/mend:{}", story.file)])
}

#[test]
fn claude_writes_and_codex_reviews() {
    isolated("landlock", |rig| {
        rig.project("pair", "grep -qx 42 answer || { echo \"WRONG $(cat answer)\"; exit 1; }");
        let edits = ["echo 41 > answer", "echo 42 > answer", "echo '# Six sevens.' >> answer"];
        let story = Story { file: "answer", edits, failure: "WRONG 41" };
        assert_eq!(play(rig, ["claude", "codex"], &story), "42\n# Six sevens.");
    });
}

/// The source of a crate that Tenon depends on, as cargo has unpacked it.
fn crate_source(name: &str) -> PathBuf {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["metadata", "--offline", "--format-version", "1", "--filter-platform", "host-tuple"]);
    let output = cargo.current_dir(env!("CARGO_MANIFEST_DIR")).output().unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let package = metadata["packages"].as_array().unwrap().iter().find(|package| package["name"] == name).unwrap();
    Path::new(package["manifest_path"].as_str().unwrap()).parent().unwrap().into()
}

fn mend_a_real_crate(agents: [&str; 2]) {
    isolated("bubblewrap", |rig| {
        let toolchain = Path::new(env!("CARGO")).parent().unwrap().display();
        rig.set("PATH", &format!("{toolchain}:{}", rig.world.env["PATH"]));
        let world = &rig.world;
        assert!(world.command("cp").arg("-rT").arg(crate_source("strsim")).arg(".").status().unwrap().success());
        let source = fs::read_to_string(world.repo.join("src/lib.rs")).unwrap();
        // The Hamming distance now counts each difference twice.
        let sound = "                    count += 1;";
        world.write("src/lib.rs", source.replacen(sound, &sound.replace("1;", "2; // hamming"), 1));
        world.write(".gitignore", "target\nCargo.lock\n");
        rig.project("pair", "cargo test --offline --quiet --test lib");
        let edits = [
            "sed -i 's#2; // hamming#3; // hamming#' src/lib.rs",
            "sed -i 's#3; // hamming#1; // hamming#' src/lib.rs && cargo test --offline -q --test lib && echo > $OUT/tested",
            "sed -i 's#// hamming#// One for each place that differs.#' src/lib.rs",
        ];
        let mended = play(rig, agents, &Story { file: "src/lib.rs", edits, failure: "hamming_works" });
        assert!(world.out.join("tested").exists(), "the role itself can build and test");
        assert_eq!(mended.replace(" // One for each place that differs.", ""), source.trim_end());
    });
}

#[test]
fn codex_mends_a_third_party_crate_and_claude_reviews() {
    mend_a_real_crate(["codex", "claude"]);
}

#[test]
fn claude_mends_a_third_party_crate_and_codex_reviews() {
    mend_a_real_crate(["claude", "codex"]);
}

#[test]
fn the_user_talks_with_a_role_in_its_pane_and_their_time_is_counted() {
    isolated("bubblewrap", |rig| {
        let world = &rig.world;
        rig.cast("developer", "codex");
        one_step(world, "converse = true");
        rig.model.role("developer", [vec![say("Which colour?"), write("colour", "teal\n"), pass()]]);
        world.start("t");
        world.wait_for("t", "agent");
        let terminal = world.terminal(&[], 160, 50);
        terminal.wait_for("Which colour?");
        terminal.send(FOCUS_KEY);
        terminal.paste("Make it teal.");
        terminal.wait_for("Make it teal.");
        terminal.send(ENTER);
        until("the sign-off", || (world.status("t")["waiting"] == "sign-off").then_some(()));
        assert_says(&rig.model.requests()[1].body, &["Make it teal."]);
        assert!(launches(world, "t")[0].usage.as_ref().unwrap().attended_ms >= 1000);
    });
}

#[test]
fn a_half_typed_line_is_not_sent_when_the_handoff_falls_due() {
    let world = World::new();
    let listen = r#"exec 3<&0; { read -r line <&3 && echo "$line" > "$OUT/submitted"; } & echo "$TENON_ROLE listens""#;
    world.role("developer", WRITER, &format!("{listen}; await go; echo a > a.txt; pass"));
    world.role("reviewer", "", &format!("{listen}; await end; pass"));
    one_step(&world, "[[step]]\nid = 'review'\nrole = 'reviewer'\n");
    world.start("t");
    let terminal = world.terminal(&[], 160, 50);
    terminal.wait_for("developer listens");
    terminal.send(format!("{FOCUS_KEY}half a thought"));
    terminal.wait_for("half a thought");
    world.release("go");
    world.evidence("prompt-reviewer-1");
    world.release("end");
    world.wait_for("t", "sign-off");
    assert!(!world.out.join("submitted").exists());
}
