use anyhow::Result;

use crate::engine::Command;

/// Let a waiting task go again: one more try, more launches, or another look at a gate or quota
#[derive(clap::Args)]
pub struct Args {
    /// The task
    id: String,
    /// A note for the role
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
}

pub fn run(args: Args) -> Result<()> {
    super::steer(&args.id, Command::Retry { text: args.message })
}
