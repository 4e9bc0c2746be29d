use std::io::{Write, stdout};

use anyhow::Result;

use crate::places::Places;
use crate::text::visible;
use crate::{journal, report};

/// Print a task as one Markdown page of states, owners and outputs
#[derive(clap::Args)]
pub struct Args {
    /// The task
    id: String,
}

pub fn run(args: Args) -> Result<()> {
    let task = super::load_task(&Places::here()?, &args.id)?;
    Ok(write!(stdout(), "{}", visible(&report::page(&task, journal::now())))?)
}
