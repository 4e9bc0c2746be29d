use anyhow::Result;
use clap::CommandFactory;

pub fn run() -> Result<()> {
    Ok(super::Cli::command().print_help()?)
}
