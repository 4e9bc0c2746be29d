use anyhow::Result;

use crate::engine::Command;

/// Open a path to this task's writers, and restore what the audit undid there
#[derive(clap::Args)]
pub struct Args {
    /// The task
    id: String,
    /// A path from the top of the repository, or a pattern spelled as in .gitignore
    path: String,
}

pub fn run(args: Args) -> Result<()> {
    super::steer(&args.id, Command::Allow { pattern: args.path })
}
