use std::io::{Write, stdout};

use anyhow::{Context, Result};

use crate::config::{self, Kind};

/// Print the default config, or a built-in file to copy and change
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tenon defaults         # every setting, with its default
  tenon defaults role    # the names of the built-in roles
  mkdir -p .tenon/flows && tenon defaults flow pair > .tenon/flows/pair.toml")]
pub struct Args {
    kind: Option<Kind>,
    /// Without it, list the names
    name: Option<String>,
}

pub fn run(args: Args) -> Result<()> {
    let text = match (args.kind, args.name) {
        (None, _) => config::DEFAULTS.to_owned(),
        (Some(kind), None) => kind.built_in_names().map(|name| format!("{name}\n")).collect(),
        (Some(kind), Some(name)) => config::built_in(kind, &name).with_context(|| kind.no_built_in(&name))?.text,
    };
    Ok(stdout().write_all(text.as_bytes())?)
}
