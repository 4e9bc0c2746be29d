//! Panes, through `tenon panes` in a terminal.

mod clients;
mod floods;
mod host;
mod input;
mod output;
mod screen;
mod scrollback;

use crate::support::{Terminal, World};

/// The first cell of the first pane.
const CORNER: (usize, usize) = (0, 1);

/// A command that writes `modes`, says that it is ready, and saves every byte that it then reads as `$OUT/name`.
fn recorder(name: &str, modes: &str) -> String {
    format!("stty raw -echo; : >$OUT/{name}; printf '{modes}%s-%s' {name} ready; exec cat >>$OUT/{name}")
}

fn open(world: &World, commands: &[&str]) -> Terminal {
    world.terminal(&[&["panes"], commands].concat(), 80, 24)
}

/// One recorder named `pane`, ready for input.
fn recording(world: &World, modes: &str) -> Terminal {
    let terminal = open(world, &[&recorder("pane", modes)]);
    terminal.wait_for("pane-ready");
    terminal
}

/// Waits until what a recorder has read ends in `end`, and gives all of it.
#[track_caller]
fn read_by(world: &World, terminal: &Terminal, name: &str, end: &str) -> String {
    let read = || std::fs::read_to_string(world.out.join(name)).ok().filter(|read| read.ends_with(end));
    terminal.until(&format!("{name} to read {end:?}"), |_| read())
}

/// A shell fragment that waits for `world.release(name)`.
fn until_released(name: &str) -> String {
    format!("until [ -e $OUT/{name} ]; do sleep 0.02; done")
}
