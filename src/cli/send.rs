use anyhow::Result;

use crate::engine::Command;

/// Send the task to a step, with a note. Its tries and the rounds begin again
#[derive(clap::Args)]
pub struct Args {
    /// The task
    id: String,
    /// The step's id
    step: String,
    /// A note for the step's role
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: String,
}

pub fn run(args: Args) -> Result<()> {
    super::steer(&args.id, Command::Send { step: args.step, text: args.message })
}
