//! Worktrees, the audit, gates, commits, landing and cleaning, through the real binary and real git.

mod audit;
mod clean;
mod commit;
mod gates;
mod hidden;
mod land;
mod output;
mod recovery;
mod repositories;
mod setup;
mod start;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::World;

/// The task that most tests run.
const TASK: &str = "job";

const ALL: &str = r#"["**"]"#;
const NOT_TESTS: &str = r#"["**", "!tests/"]"#;

/// Commits a project with one step, whose developer runs `script` and hands off, and must pass
/// every gate of `config`. It has one try, so a failure waits on `tries`.
fn solo(world: &World, config: &str, writes: &str, script: &str) {
    let gates = config.lines().filter_map(|line| line.strip_prefix("[gates.")?.strip_suffix(']'));
    let gates: Vec<_> = gates.collect();
    world.role("dev", &format!("writes: {writes}"), &format!("{script}\npass"));
    world.project(config, &format!("[[step]]\nid = 'build'\nrole = 'dev'\ntries = 1\ngates = {gates:?}\n"));
}

/// Starts the task, and gives its status once it waits for this.
#[track_caller]
fn run_to(world: &World, waiting: &str) -> Value {
    world.start(TASK);
    world.wait_for(TASK, waiting)
}

/// Approves the task, and gives the commit.
#[track_caller]
fn finish(world: &World) -> String {
    let commit = world.approve(TASK);
    world.wait_for(TASK, "done");
    commit
}

#[track_caller]
fn run_to_commit(world: &World) -> String {
    world.start(TASK);
    finish(world)
}

/// The paths of all red flags, in order.
fn flagged(status: &Value) -> Vec<&str> {
    let flags = status["flags"].as_array().unwrap().iter();
    let mut paths: Vec<_> = flags.flat_map(|flag| flag["paths"].as_array().unwrap()).flat_map(Value::as_str).collect();
    paths.sort();
    paths.dedup();
    paths
}

/// The paths that a commit changes.
#[track_caller]
fn changed(world: &World, commit: &str) -> Vec<String> {
    let names = world.git(&["diff-tree", "-r", "--name-only", &format!("{commit}^"), commit]);
    names.lines().map(str::to_owned).collect()
}

#[track_caller]
fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.as_ref().display()))
}

fn state_folder(world: &World) -> PathBuf {
    world.json(&["paths", "--json"])["state"].as_str().unwrap().into()
}

fn task_folder(world: &World) -> PathBuf {
    state_folder(world).join("tasks").join(TASK)
}

/// The log of a gate on the task's present tree.
#[track_caller]
fn gate_log(world: &World, gate: &str) -> String {
    let tree = world.status(TASK)["tree"].as_str().unwrap().to_owned();
    read(task_folder(world).join(format!("gates/{gate}-{tree}.log")))
}

/// Runs a shell script in the repository, as the user.
#[track_caller]
fn sh(world: &World, script: &str) -> String {
    let output = world.command("sh").args(["-ec", script]).output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
}

/// Adds the submodule `vendor/lib`, which holds `lib.txt`.
fn add_submodule(world: &World) {
    sh(
        world,
        "git init -q ../lib; echo library >../lib/lib.txt; git -C ../lib add .; git -C ../lib commit -qm Library
         git -c protocol.file.allow=always submodule -q add ../lib vendor/lib",
    );
}
