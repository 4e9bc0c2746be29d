use anyhow::Result;

use crate::engine::Command;

/// End a task. Its worktree and snapshots stay until `tenon clean`
#[derive(clap::Args)]
pub struct Args {
    /// The task
    id: String,
}

pub fn run(args: Args) -> Result<()> {
    super::steer(&args.id, Command::Abort)
}
