use std::io::{Write, stderr, stdout};

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser;

use crate::config::init;
use crate::places::Places;
use crate::text::visible;

/// Write .tenon/ from what the repository shows
///
/// Finds the test command and the set-up of a Rust, Node, Python or Go project. It runs neither, and replaces no file.
#[derive(clap::Args)]
pub struct Args {
    /// The test command, in place of the one found
    #[arg(long, value_name = "COMMAND", value_parser = NonEmptyStringValueParser::new())]
    test: Option<String>,
    /// The set-up command, in place of the one found
    #[arg(long, value_name = "COMMAND")]
    setup: Option<String>,
    /// Print the files and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args) -> Result<()> {
    let places = Places::here()?;
    let mut proposal = init::propose(&places)?;
    proposal.test = args.test.or(proposal.test);
    proposal.setup = args.setup.or(proposal.setup);
    let mut out = stdout().lock();
    if args.dry_run {
        proposal.files().iter().try_for_each(|(path, text)| writeln!(out, "==> {path}\n{}", visible(text)))?;
    } else {
        writeln!(out, "Wrote {}", init::write(&places, &proposal)?.join(", "))?;
        let languages = Some(proposal.languages.join(", ")).filter(|it| !it.is_empty());
        for (what, found) in [("found", &languages), ("setup", &proposal.setup), ("test", &proposal.test)] {
            found.iter().try_for_each(|found| writeln!(out, "  {what:7}{}", visible(found)))?;
        }
    }
    let mut messages = stderr().lock();
    proposal.warnings.iter().try_for_each(|warning| writeln!(messages, "warning: {}", visible(warning)))?;
    if proposal.test.is_none() {
        writeln!(
            messages,
            "warning: found no test command; fill in `[gates.test]` in .tenon/config.toml before the first task"
        )?;
    } else if !args.dry_run {
        writeln!(messages, "Next: tenon new \"YOUR GOAL\", then tenon to watch it.")?;
    }
    Ok(())
}
