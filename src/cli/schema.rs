use std::io::{Write, stdout};

use anyhow::Result;
use schemars::schema_for;

use crate::agent::profile::ProfileFile;
use crate::config::schema;
use crate::ui::{Layout, ThemeFile};

/// Print the JSON Schema of a kind of file, for your editor
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  tenon schema config > .tenon/schema.json    # then begin config.toml with `#:schema ./schema.json`")]
pub struct Args {
    kind: File,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum File {
    Config,
    Flow,
    Role,
    Agent,
    Theme,
    Layout,
}

pub fn run(args: Args) -> Result<()> {
    let schema = match args.kind {
        File::Config => schema::config(),
        File::Flow => schema::flow(),
        File::Role => schema::role(),
        File::Agent => schema_for!(ProfileFile),
        File::Theme => schema_for!(ThemeFile),
        File::Layout => schema_for!(Layout),
    };
    Ok(writeln!(stdout(), "{:#}", schema.as_value())?)
}
