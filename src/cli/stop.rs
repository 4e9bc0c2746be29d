use anyhow::Result;

use crate::client;
use crate::places::Places;

/// End this repository's server, with its roles, gates and panes. Tasks stay resumable
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<()> {
    if !client::stop(&Places::here()?)? {
        super::tell("no server is running here");
    }
    Ok(())
}
