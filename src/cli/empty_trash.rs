use std::path::PathBuf;

use anyhow::Result;

/// Delete what `clean` has moved away
#[derive(clap::Args)]
pub struct Args {
    /// The repository's state folder
    state: PathBuf,
}

pub fn run(args: Args) -> Result<()> {
    crate::workspace::empty_trash(&args.state)
}
