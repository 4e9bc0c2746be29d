use std::io::{IsTerminal, Read, Write, stdin, stdout};

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::{Value, json};

use crate::engine::Tool;
use crate::protocol::control::MESSAGE_LIMIT;
use crate::protocol::role::{Line, Request, check_size};

/// For roles: call one tool, with its arguments as JSON on stdin and its answer on stdout
#[derive(clap::Args)]
pub struct Args {
    #[arg(value_parser = PossibleValuesParser::new(Tool::ALL.map(Tool::name)).try_map(|name| serde_json::from_value::<Tool>(name.into())))]
    tool: Tool,
}

pub fn run(args: Args) -> Result<()> {
    let arguments = json_from_stdin()?;
    let line = Line::open()?;
    let answer = line.ask(&Request::Call { tool: args.tool, arguments })?;
    writeln!(stdout(), "{answer}")?;
    // The line closes when this process has exited, and not before.
    std::mem::forget(line);
    Ok(())
}

/// No input, as on a terminal, means an empty object.
pub fn json_from_stdin() -> Result<Value> {
    let mut bytes = Vec::new();
    if !stdin().is_terminal() {
        stdin().take(MESSAGE_LIMIT as u64 + 1).read_to_end(&mut bytes).context("cannot read stdin")?;
    }
    check_size(&bytes)?;
    match bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii() {
        [] => Ok(json!({})),
        text => serde_json::from_slice(text).context("the arguments on stdin are not JSON"),
    }
}
