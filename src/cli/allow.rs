use std::path::Path;

use anyhow::Result;

use crate::engine::{Command, exact_pattern};
use crate::places::Places;

/// Open a path to this task's writers, and restore what the audit undid there
#[derive(clap::Args)]
pub struct Args {
    /// The task
    id: String,
    /// A path from the top of the repository, or a pattern spelled as in .gitignore
    path: String,
}

pub fn run(args: Args) -> Result<()> {
    let places = Places::here()?;
    let tops = [places.worktree(&args.id), places.repo()?.root.clone()];
    let inside = tops.iter().find_map(|top| Path::new(&args.path).strip_prefix(top).ok());
    let pattern = inside.map(|path| exact_pattern(&path.to_string_lossy()));
    super::steer(&args.id, Command::Allow { pattern: pattern.unwrap_or(args.path) })
}
