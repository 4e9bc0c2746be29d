use anyhow::Result;

use crate::engine::Command;

/// Carry on after a pause, a crash or `tenon stop`, start a queued task now, or take in your edits to a waiting one
#[derive(clap::Args)]
pub struct Args {
    /// The task
    id: String,
}

pub fn run(args: Args) -> Result<()> {
    super::steer(&args.id, Command::Resume)
}
