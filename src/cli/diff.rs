use std::io::{IsTerminal, Write, stdout};

use anyhow::Result;

use crate::places::Places;
use crate::text::visible;
use crate::workspace::{self, DiffOptions};

/// Show the change that waits for sign-off, or all that a finished task changed
#[derive(clap::Args)]
pub struct Args {
    /// The task
    id: String,
    /// Show only the files, with counts
    #[arg(long)]
    stat: bool,
}

pub fn run(args: Args) -> Result<()> {
    let places = Places::here()?;
    let task = super::load_task(&places, &args.id)?;
    let from = if task.ended.is_some() { &task.since } else { &task.base.tree };
    let mut out = stdout().lock();
    let options = DiffOptions { stat: args.stat, binary: !args.stat && !out.is_terminal(), ..DiffOptions::default() };
    let patch = workspace::diff(&places, from, &task.tree, &options)?;
    // A pipe gets the exact bytes, so that the patch applies.
    if out.is_terminal() {
        out.write_all(visible(&String::from_utf8_lossy(&patch)).as_bytes())?;
    } else {
        out.write_all(&patch)?;
    }
    Ok(())
}
