use anyhow::Result;

use crate::engine::Command;

/// Bring a finished task's branch into its base. If the base has moved, the merge is gated and signed off first
#[derive(clap::Args)]
pub struct Args {
    /// The task
    id: String,
}

pub fn run(args: Args) -> Result<()> {
    super::steer(&args.id, Command::Land)
}
