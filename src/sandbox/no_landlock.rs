//! Stands in for `landlock.rs` where the system is not Linux.

use anyhow::Result;

use super::Unavailable;
use super::view::View;

pub fn version() -> u32 {
    0
}

pub fn probe() -> Result<(), Unavailable> {
    Err(Unavailable { why: "it needs Linux".to_owned(), remedy: "run Tenon in a Linux virtual machine".to_owned() })
}

pub fn enforce(_: &View) -> Result<()> {
    Ok(probe()?)
}

pub fn close_abstract_sockets() -> Result<()> {
    Ok(())
}
