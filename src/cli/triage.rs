use std::io::{IsTerminal, stdin};

use anyhow::{Context, Result, ensure};

use crate::engine::{Command, Finding, Merge, Reasoned, Triage};

/// Change a task's issue list, overruling the lead
#[derive(clap::Args)]
#[command(after_help = "\
With no option, reads the JSON of the `triage` role tool from standard input.

Examples:
  tenon triage cart --accept F1 --merge F2=I1
  tenon triage cart --dismiss F3 --close I1 -m \"Out of scope\"")]
pub struct Args {
    /// The task
    id: String,
    /// Make a finding an issue, even a dismissed one, or reopen an issue
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    accept: Vec<String>,
    /// Dismiss a finding
    #[arg(long, value_name = "ID", value_delimiter = ',', requires = "message")]
    dismiss: Vec<String>,
    /// Close an issue
    #[arg(long, value_name = "ID", value_delimiter = ',', requires = "message")]
    close: Vec<String>,
    /// Merge a finding or an issue into an issue
    #[arg(long, value_name = "ID=INTO", value_delimiter = ',', value_parser = merge)]
    merge: Vec<Merge>,
    /// Add an issue
    #[arg(long, value_name = "TITLE")]
    add: Vec<String>,
    /// Why you dismiss or close
    #[arg(short, long, value_name = "REASON", allow_hyphen_values = true)]
    message: Option<String>,
}

fn merge(text: &str) -> Result<Merge> {
    let (id, into) = text.split_once('=').context("write it as F2=I1")?;
    Ok(Merge { id: id.to_owned(), into: into.to_owned() })
}

pub fn run(args: Args) -> Result<()> {
    let why = args.message.unwrap_or_default();
    let reasoned = |ids: Vec<String>| ids.into_iter().map(|id| Reasoned { id, why: why.clone() }).collect();
    let mut triage = Triage {
        accept: args.accept,
        dismiss: reasoned(args.dismiss),
        merge: args.merge,
        add: args.add.into_iter().map(|title| Finding { title, ..Finding::default() }).collect(),
        close: reasoned(args.close),
    };
    if triage == Triage::default() {
        ensure!(!stdin().is_terminal(), "say what to change; see `tenon triage --help`");
        let json = super::text_from_stdin()?;
        triage = serde_json::from_str(&json).context("standard input is not a triage; see `tenon triage --help`")?;
    }
    super::steer(&args.id, Command::Triage(triage))
}
