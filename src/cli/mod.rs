//! The command line. Each command is one file with an `Args` struct, whose doc comment is its help,
//! and a `run` function, plus its line in `commands!`.

mod attach;
mod brief;
mod call;
mod clean;
mod compare;
mod enter;
mod hook;
mod keep;
mod mcp;
mod memory;
mod paths;
mod report;
mod sandbox;
mod show;
mod why;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use crate::text::visible;

macro_rules! commands {
    ($($(#[$attribute:meta])* $variant:ident => $module:ident,)*) => {
        #[derive(clap::Subcommand)]
        enum Command {
            $($(#[$attribute])* $variant($module::Args),)*
        }

        impl Command {
            fn run(self) -> Result<()> {
                match self {
                    $(Self::$variant(args) => $module::run(args),)*
                }
            }
        }
    };
}

commands! {
    Show => show,
    Compare => compare,
    Report => report,
    Memory => memory,
    Why => why,
    Brief => brief,
    Clean => clean,
    Paths => paths,
    Sandbox => sandbox,
    Mcp => mcp,
    Call => call,
    #[command(hide = true)]
    Hook => hook,
    #[command(hide = true)]
    Keep => keep,
    #[command(hide = true)]
    Enter => enter,
}

/// Supervise a team of coding agents. With no command, attach the terminal interface.
#[derive(Parser)]
#[command(name = "tenon", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

const EXAMPLES: &str = "\
Examples:
  tenon demo                          Watch a whole run on a scratch repository
  tenon init                          Write .tenon/ for this repository
  tenon new \"Fix the cart total\"      Start a task; then run `tenon` to watch it
  tenon approve ID --tree HASH        Commit the tree that you reviewed

Exit codes: 0 success, 1 refusal or failure, 2 wrong usage, 124 `wait` timed out.";

/// Ends a command with this exit code and no further message.
#[derive(Debug, thiserror::Error)]
#[error("exit code {0}")]
pub struct Exit(pub u8);

pub fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Some(command) => command.run(),
        None => attach::run(),
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    if let Some(Exit(code)) = error.downcast_ref() {
        return ExitCode::from(*code);
    }
    // Only a write to our own output reaches here bare: `tenon log | head` is not a failure.
    if error.chain().count() == 1
        && error.downcast_ref().is_some_and(|e: &io::Error| e.kind() == io::ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS;
    }
    _ = writeln!(io::stderr(), "tenon: {}", visible(&format!("{error:#}")));
    ExitCode::FAILURE
}
