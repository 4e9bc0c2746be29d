use anyhow::Result;

use crate::engine::Command;

/// Take the waiting step's work as it stands, with any edits of yours, and go on
#[derive(clap::Args)]
pub struct Args {
    /// The task
    id: String,
}

pub fn run(args: Args) -> Result<()> {
    super::steer(&args.id, Command::Accept)
}
