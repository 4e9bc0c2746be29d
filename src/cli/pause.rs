use anyhow::Result;

use crate::engine::Command;

/// Stop a task's roles and keep their files. Edits that you then make in the worktree are yours
#[derive(clap::Args)]
pub struct Args {
    /// The task
    id: String,
}

pub fn run(args: Args) -> Result<()> {
    super::steer(&args.id, Command::Pause)
}
