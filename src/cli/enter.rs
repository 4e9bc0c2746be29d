use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;

use super::Exit;
use crate::sandbox;

/// Finish setting up a sandbox from the inside, and run a program there
#[derive(clap::Args)]
pub struct Args {
    /// The file that says what is left to do
    plan: PathBuf,
    #[arg(last = true)]
    argv: Vec<OsString>,
}

pub fn run(args: Args) -> Result<()> {
    Err(Exit(sandbox::enter(&args.plan, &args.argv)).into())
}
