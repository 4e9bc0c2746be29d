use anyhow::Result;

use crate::engine::Command;

/// Let a task go on without a gate. The commit records your reason
#[derive(clap::Args)]
pub struct Args {
    /// The task
    id: String,
    /// The gate's name
    gate: String,
    /// Why
    #[arg(short, long, value_name = "REASON", allow_hyphen_values = true)]
    message: String,
}

pub fn run(args: Args) -> Result<()> {
    super::steer(&args.id, Command::Waive { gate: args.gate, why: args.message })
}
