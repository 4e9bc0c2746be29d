use anyhow::Result;

use crate::engine::Command;

/// Open a conversation with the task's lead, in a pane of its own
#[derive(clap::Args)]
pub struct Args {
    /// The task
    id: String,
}

pub fn run(args: Args) -> Result<()> {
    super::steer(&args.id, Command::Talk)
}
