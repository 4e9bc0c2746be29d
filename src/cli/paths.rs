use std::io::{Write, stdout};

use anyhow::Result;

use crate::places::Places;

/// Print where Tenon keeps your config, and this repository's state and sockets
#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let places = Places::here()?;
    let paths = [
        ("config", places.config.clone()),
        ("state", places.state.clone()),
        ("log", places.server_log()),
        ("socket", places.control_socket()),
    ];
    let shown = paths.map(|(name, path)| (name, path.display().to_string()));
    let mut out = stdout().lock();
    if args.json {
        writeln!(out, "{}", serde_json::Value::from_iter(shown))?;
    } else {
        shown.iter().try_for_each(|(name, path)| writeln!(out, "{name:8}{path}"))?;
    }
    Ok(())
}
