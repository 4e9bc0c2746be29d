use std::io::{Write, stdout};

use anyhow::Result;

use crate::places::Places;
use crate::protocol::status::issues_json;
use crate::report::issue_list::markdown;
use crate::text::visible;

/// Show a task's inbox, issues and dismissed findings, as Markdown
#[derive(clap::Args)]
pub struct Args {
    /// The task
    id: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let task = super::load_task(&Places::here()?, &args.id)?;
    if args.json {
        super::write_json(&mut stdout(), &issues_json(&task.list))?;
    } else {
        write!(stdout(), "{}", visible(&markdown(&task)))?;
    }
    Ok(())
}
