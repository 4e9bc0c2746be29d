//! Launches: with stand-ins, and with the real agent CLIs against a scripted model.

mod each_cli;
mod flows;
mod logins;
pub mod model;
mod profiles;
pub mod rig;
mod stand_ins;
mod tools;
mod walls;
mod watched;

use std::path::PathBuf;

use tenon::engine::Launch;

use crate::support::World;

const WRITER: &str = "writes: [\"**\"]";

/// A project whose flow is one step of the `developer`.
fn one_step(world: &World, more: &str) {
    world.project("", &format!("[[step]]\nid = \"build\"\nrole = \"developer\"\n{more}"));
}

fn task_folder(world: &World, id: &str) -> PathBuf {
    PathBuf::from(world.json(&["paths", "--json"])["state"].as_str().unwrap()).join("tasks").join(id)
}

fn launches(world: &World, id: &str) -> Vec<Launch> {
    tenon::journal::load(&task_folder(world, id).join("journal.jsonl")).unwrap().launches
}

#[track_caller]
fn assert_says(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in: {text}"));
}
