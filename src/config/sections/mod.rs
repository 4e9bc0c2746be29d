//! The tables of `config.toml`, one file each.

mod brief;
mod memory;
mod sandbox;
mod subscription;
mod tasks;
mod ui;

pub use brief::*;
pub use memory::*;
pub use sandbox::*;
pub use subscription::*;
pub use tasks::*;
pub use ui::*;
