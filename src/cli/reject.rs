use anyhow::Result;

use crate::engine::Command;

/// Send the work back from a sign-off or a confirmation, with your feedback
#[derive(clap::Args)]
pub struct Args {
    /// The task
    id: String,
    /// What is to change
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: String,
}

pub fn run(args: Args) -> Result<()> {
    super::steer(&args.id, Command::Reject { text: args.message, comments: Vec::new() })
}
