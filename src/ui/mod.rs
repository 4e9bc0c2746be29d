//! The terminal interface. It draws state and sends commands; it decides nothing, and never draws the
//! inside of a pane. [`App`] turns input into frames and requests, and `terminal` alone touches the terminal.

mod action;
mod answers;
mod app;
mod deed;
mod describe;
mod diff;
#[cfg(test)]
pub mod fuzz;
mod keys;
mod layout;
mod look;
mod memo;
mod model;
mod programs;
mod project;
mod story;
mod terminal;
mod theme;
mod view;
mod views;
mod widgets;

pub use app::{App, Request};
pub use keys::{Key, Keymap};
pub use layout::Layout;
pub use look::{Display, check};
pub use model::Model;
pub use terminal::run;
pub use theme::{Theme, ThemeFile};

/// The variable that tells the interface that it shows the demo.
pub const DEMO_MARKER: &str = "TENON_DEMO";

fn unknown<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a str>) -> String {
    format!("unknown {what} `{name}`; {}", crate::config::did_you_mean(name, known))
}
