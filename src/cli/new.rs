use std::io::{Write, stdout};
use std::num::NonZeroU64;

use anyhow::{Context, Result};

use crate::client::{self, NewTask};
use crate::places::Places;

/// Start a task and print its id
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tenon new \"Fix the cart total\" --flow solo
  tenon new - --id cart < goal.md
  tenon new \"Does it meet docs/spec.md?\" --flow review --from feature
  tenon new \"Speed up search\" --compare claude,codex")]
pub struct Args {
    /// What is to be done; `-` reads it from standard input
    goal: String,
    /// The flow; by default, the project's
    #[arg(long, value_name = "NAME")]
    flow: Option<String>,
    /// The task's id; by default, the goal's first words
    #[arg(long)]
    id: Option<String>,
    /// Start from this commit or branch, not from HEAD
    #[arg(long, value_name = "REF")]
    from: Option<String>,
    /// Queue the task until this one is done, and start from its work
    #[arg(long, value_name = "ID", value_delimiter = ',', conflicts_with = "from")]
    after: Vec<String>,
    /// Have each of these agents build the goal, in a task of its own
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    compare: Vec<String>,
    /// Ask before going on once the task has used this many tokens
    #[arg(long, value_name = "TOKENS")]
    budget: Option<NonZeroU64>,
}

pub fn run(Args { goal, flow, id, from, after, compare, budget }: Args) -> Result<()> {
    let goal = if goal == "-" { super::text_from_stdin().context("cannot read the goal")? } else { goal };
    let new = NewTask { goal, flow, id, from, after, compare, budget: budget.map(Into::into) };
    let created = client::create(&Places::here()?, new)?;
    created.notices.iter().for_each(|notice| super::tell(notice));
    Ok(created.tasks.iter().try_for_each(|task| writeln!(stdout(), "{}", task.id))?)
}
