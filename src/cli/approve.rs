use std::io::{Write, stdout};

use anyhow::Result;

use crate::client;
use crate::engine::Command;
use crate::places::Places;

/// Sign off a tree and commit it, with your git hooks and signing. Prints the commit
#[derive(clap::Args)]
pub struct Args {
    /// The task
    id: String,
    /// The tree that you reviewed, as `tenon status ID` shows it (7 digits or more)
    #[arg(long, value_name = "HASH")]
    tree: String,
    /// The commit message; by default, the goal
    #[arg(short, long, allow_hyphen_values = true)]
    message: Option<String>,
    /// Also land the branch once the task ends
    #[arg(long)]
    land: bool,
}

pub fn run(Args { id, tree, message, land }: Args) -> Result<()> {
    let status = client::command(&Places::here()?, &id, Command::Approve { tree, message, land })?;
    writeln!(stdout(), "{}", status.commit.as_deref().unwrap_or_default())?;
    super::tell(&super::status::line(&status));
    Ok(())
}
