use std::ffi::OsString;

use anyhow::Result;

use crate::places::Places;

/// Run shell commands in tiled panes, with no task and no repository needed
///
/// The first pane gets the keyboard. Ctrl-\ takes it back, and `d` then detaches while the commands run on.
/// With no command, this attaches to the panes that are running; `tenon stop` ends them.
#[derive(clap::Args)]
pub struct Args {
    /// Each is run by `sh -c` in this folder
    #[arg(value_name = "CMD")]
    commands: Vec<OsString>,
}

pub fn run(args: Args) -> Result<()> {
    crate::tiles::run(&Places::here()?, &args.commands)
}
