use std::io::{BufWriter, IsTerminal, Write, stdout};

use anyhow::Result;
use crossterm::style::Stylize;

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
    print_patch(&places, from, &task.tree, args.stat)
}

pub(super) fn print_patch(places: &Places, from: &str, to: &str, stat: bool) -> Result<()> {
    let is_read = stdout().is_terminal();
    let options = DiffOptions { stat, binary: !stat && !is_read, ..DiffOptions::default() };
    let (patch, mut out) = (workspace::diff(places, from, to, &options)?, BufWriter::new(stdout().lock()));
    if is_read {
        for line in visible(&String::from_utf8_lossy(&patch)).lines() {
            match line.bytes().next() {
                Some(b'+') => writeln!(out, "{}", line.dark_green()),
                Some(b'-') => writeln!(out, "{}", line.dark_red()),
                Some(b'@') => writeln!(out, "{}", line.dark_cyan()),
                _ => writeln!(out, "{line}"),
            }?;
        }
    } else {
        // A pipe gets the exact bytes, so that the patch applies.
        out.write_all(&patch)?;
    }
    Ok(out.flush()?)
}
