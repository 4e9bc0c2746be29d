//! Tenon supervises a team of coding agents. `docs/architecture.md` is the map of this crate.

pub mod agent;
pub mod brief;
pub mod cli;
pub mod client;
pub mod config;
pub mod demo;
pub mod engine;
#[cfg(test)]
mod fuzz;
pub mod gate;
pub mod journal;
pub mod memory;
pub mod pane;
pub mod places;
pub mod process;
pub mod prompt;
pub mod protocol;
pub mod redact;
pub mod report;
pub mod sandbox;
pub mod server;
pub mod text;
pub mod tiles;
pub mod ui;
pub mod workspace;
