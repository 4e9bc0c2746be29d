use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::Exit;
use crate::config::{Config, SandboxMode, read_text};
use crate::engine::Scope;
use crate::places::Places;
use crate::process::{Program, kept};
use crate::sandbox::{Rights, Sandbox};

/// Run one command in this checkout, confined as a gate or a role would be
///
/// Use it to find out what a project needs under [sandbox]. No audit follows, so what the command changes stays.
#[derive(clap::Args)]
pub struct Args {
    /// Use this tier, not the configured one
    #[arg(long)]
    mode: Option<SandboxMode>,
    /// Act as a role that may write these paths; repeat for more
    #[arg(long, value_name = "PATTERN")]
    writes: Vec<String>,
    /// Close the paths in this file, one on each line, as a step's `freeze` does
    #[arg(long, value_name = "FILE", requires = "writes")]
    frozen: Option<PathBuf>,
    /// Act as a role that may write nothing
    #[arg(long, conflicts_with = "writes")]
    read_only: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> Result<()> {
    let places = Places::here()?;
    let root = &places.repo()?.root;
    let mut settings = Config::of_user(&places)?.sandbox;
    settings.mode = args.mode.unwrap_or(settings.mode);
    let rights = if args.read_only || !args.writes.is_empty() {
        let listed = args.frozen.as_deref().map(read_text).transpose()?.unwrap_or_default();
        let frozen = listed.lines().map(str::to_owned).collect();
        Rights::role(root, Scope { writes: args.writes, frozen, ..Scope::default() })
    } else {
        Rights::gate(root)
    };
    let program = Program { argv: args.command, env: std::env::vars_os().collect(), cwd: std::env::current_dir()? };
    let confined = Sandbox::choose(&places, &settings)?.confine(program, &rights)?;
    let status = kept(confined).command().status().context("cannot start the keeper")?;
    Err(Exit(status.code().map_or(1, |code| code as u8)).into())
}
