use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;

use super::Exit;
use crate::process::keeper;

/// Run a program, and end all that it starts when it or the server ends
#[derive(clap::Args)]
pub struct Args {
    /// The process to end with
    parent: i32,
    /// A folder to remove at the end
    #[arg(long)]
    scratch: Option<PathBuf>,
    #[arg(last = true)]
    argv: Vec<OsString>,
}

pub fn run(args: Args) -> Result<()> {
    Err(Exit(keeper::keep(args.parent, args.scratch, &args.argv)).into())
}
