//! Tests through the real binary, with real git, PTYs and agent CLIs.

mod agents;
mod brief;
mod config;
mod engine;
mod flows;
mod memory;
mod panes;
mod reports;
mod sandbox;
pub mod support;
mod tidy;
mod tui;
mod workspace;
