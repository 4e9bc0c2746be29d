//! `tenon demo`.

use std::fs;
use std::path::PathBuf;

use super::assert_has;
use crate::support::{World, until};

/// A user with no repository, whose own set-up would break anything that read it. Gives their `TMPDIR`.
fn stranger() -> (World, PathBuf) {
    let mut world = World::bare();
    let scratch = world.root.join("a temp folder");
    fs::create_dir(&scratch).unwrap();
    world.env.insert("TMPDIR".into(), scratch.to_str().unwrap().into());
    world.env.insert("GIT_DIR".into(), world.out.to_str().unwrap().into());
    world.write_user("config.toml", "not TOML");
    fs::write(world.home.join(".gitconfig"), "not git config").unwrap();
    (world, scratch)
}

#[track_caller]
fn assert_left_nothing(world: &World, scratch: &PathBuf) {
    for folder in [scratch, &world.repo, &world.out, &world.root.join("run")] {
        assert_eq!(fs::read_dir(folder).unwrap().count(), 0, "{}", folder.display());
    }
    assert!(!world.home.join(".local").exists());
    let folders = fs::read_dir("/proc").unwrap().flatten().filter_map(|it| fs::read_link(it.path().join("cwd")).ok());
    assert_eq!(folders.filter(|folder| folder.starts_with(scratch)).count(), 0);
}

#[test]
fn with_no_terminal_the_demo_plays_to_the_sign_off_and_commits_nothing() {
    let (world, scratch) = stranger();
    let told = world.ok(&["demo"]);
    let story =
        ["scripted stand-ins", "red flag", "tests/discount_test.sh", "+DISCOUNT_FROM=10000", "Nothing was committed"];
    assert_has(&told, &story);
    assert_left_nothing(&world, &scratch);
}

#[test]
fn on_a_terminal_the_demo_leaves_both_sign_offs_to_the_user() {
    let (world, scratch) = stranger();
    let mut terminal = world.terminal(&["demo", "--fast"], 120, 40);
    terminal.open_sign_off();
    terminal.wait_for("DISCOUNT_FROM");
    terminal.wait_for("Sign-off 1 of 2: review");
    terminal.approve();
    terminal.wait_for("on tenon/discount: sign-off 1 of 2 is done");
    terminal.wait_for("doc-updater");
    terminal.open_sign_off();
    terminal.wait_for("Sign-off 2 of 2: docs");
    terminal.wait_for("AGENTS.md");
    terminal.approve();
    terminal.wait_for("committed, not landed");
    terminal.send("5");
    terminal.wait_for("build try 1, round 1");
    terminal.send("2");
    terminal.press("q", "end demo");
    assert_eq!(terminal.exit_code(), 0);
    assert_has(&terminal.text(), &["The demo is over"]);
    assert_left_nothing(&world, &scratch);
}

#[test]
fn closing_the_terminal_ends_the_demo_and_removes_its_files() {
    let (world, scratch) = stranger();
    let mut terminal = world.terminal(&["demo"], 80, 24);
    terminal.wait_for("Scripted stand-in");
    terminal.close();
    until("the demo's files to go", || fs::read_dir(&scratch).unwrap().next().is_none().then_some(()));
    assert_left_nothing(&world, &scratch);
}
