use anyhow::Result;

use crate::engine::Command;

/// Change a task's goal. A role that is running starts again, with its files and at no cost in tries
#[derive(clap::Args)]
pub struct Args {
    /// The task
    id: String,
    /// What changes; it takes precedence over the goal
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: String,
}

pub fn run(args: Args) -> Result<()> {
    super::steer(&args.id, Command::Amend { text: args.message })
}
