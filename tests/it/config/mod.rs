//! Config files, `init`, `check`, prompts, the demo and the manual.

mod demo;
mod examples;
mod files;
mod flows;
mod init;
mod manual;
mod prompts;
mod roles;

use serde_json::Value;

use crate::support::World;

const TEST_GATE: &str = "[gates.test]\nrun = \"true\"\n";

/// A project whose config has just a `test` gate.
fn project() -> World {
    let world = World::new();
    world.write(".tenon/config.toml", TEST_GATE);
    world
}

/// A flow with its roles and gates, as a task would record them.
#[track_caller]
fn plan(world: &World, flow: &str) -> Value {
    world.json(&["check", flow, "--json"])["flows"][0].take()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "`{part}` is not in:\n{text}"));
}

#[track_caller]
fn assert_lacks(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(!text.contains(part), "`{part}` is in:\n{text}"));
}
