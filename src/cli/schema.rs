use std::io::{Write, stdout};

use anyhow::Result;
use schemars::schema_for;

use crate::agent::profile::ProfileFile;
use crate::config::schema;

/// Print the JSON Schema of a kind of file, for your editor
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  tenon schema config > .tenon/schema.json    Then begin config.toml with `#:schema ./schema.json`"
)]
pub struct Args {
    kind: File,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum File {
    Config,
    Flow,
    Role,
    Agent,
}

pub fn run(args: Args) -> Result<()> {
    let schema = match args.kind {
        File::Config => schema::config(),
        File::Flow => schema::flow(),
        File::Role => schema::role(),
        File::Agent => schema_for!(ProfileFile),
    };
    Ok(writeln!(stdout(), "{:#}", schema.as_value())?)
}
