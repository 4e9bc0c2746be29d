use anyhow::Result;

use crate::places::Places;

/// Delete what `clean` has moved away
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<()> {
    crate::workspace::empty_trash(&Places::here()?)
}
