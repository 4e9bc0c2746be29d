//! The interface: through the real binary in a terminal, and screen by screen against snapshots.

mod commands;
mod driver;
mod faults;
mod fixture;
mod live;
mod reading;
mod remote;
mod screens;
mod settings;
mod sign_off;

use crate::support::{Terminal, World};

const GATE: &str = "[gates.test]\nrun = 'grep -qx 42 answer || { echo WRONG-ANSWER; exit 1; }'\n";
const BUILD: &str = "[[step]]\nid = 'build'\nrole = 'dev'\nsees = ['issues']\ngates = ['test']\n";
const SOLVE: &str = "echo 42 >answer; pass";

/// A project with one step, played by this script.
fn solo(dev: &str) -> World {
    let world = World::new();
    world.role("dev", r#"writes: ["**", "!tests/"]"#, dev);
    world.project(GATE, BUILD);
    world
}

fn attach(world: &World) -> Terminal {
    let terminal = world.terminal(&[], 80, 24);
    terminal.wait_for("2 Live");
    terminal
}

/// The interface on the sign-off of a task `t`.
fn signing(world: &World) -> Terminal {
    world.start("t");
    let terminal = attach(world);
    terminal.open_sign_off();
    terminal
}

/// The commits that a task's branch has and `main` lacks.
fn commits(world: &World, id: &str) -> usize {
    world.git(&["rev-list", "--count", &format!("main..tenon/{id}")]).parse().unwrap()
}
