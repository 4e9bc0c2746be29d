//! The command line. Each command is one file with an `Args` struct, whose doc comment is its help,
//! and a `run` function, plus its line in `commands!`.

mod abort;
mod accept;
mod adopt;
mod allow;
mod amend;
mod approve;
mod brief;
mod call;
mod check;
mod clean;
mod compare;
mod completions;
mod defaults;
mod demo;
mod diff;
mod doctor;
mod empty_trash;
mod enter;
mod hook;
mod init;
mod issues;
mod keep;
mod land;
mod log;
mod man;
mod mcp;
mod memory;
mod new;
mod panes;
mod paths;
mod pause;
mod prompt;
mod reject;
mod report;
mod resume;
mod retry;
mod sandbox;
mod schema;
mod send;
mod serve;
mod show;
mod status;
mod stop;
mod talk;
mod triage;
mod wait;
mod waive;
mod why;

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use crate::engine::Task;
use crate::journal;
use crate::places::Places;
use crate::protocol::control::write_line as write_json;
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
    Demo => demo,
    Init => init,
    Check => check,
    New => new,
    Wait => wait,
    Status => status,
    Diff => diff,
    Log => log,
    Issues => issues,
    Prompt => prompt,
    Approve => approve,
    Reject => reject,
    Accept => accept,
    Retry => retry,
    Send => send,
    Waive => waive,
    Pause => pause,
    Resume => resume,
    Amend => amend,
    Allow => allow,
    Triage => triage,
    Talk => talk,
    Adopt => adopt,
    Abort => abort,
    Land => land,
    Stop => stop,
    Show => show,
    Compare => compare,
    Report => report,
    Memory => memory,
    Why => why,
    Brief => brief,
    Clean => clean,
    Doctor => doctor,
    Panes => panes,
    Paths => paths,
    Defaults => defaults,
    Schema => schema,
    Completions => completions,
    Man => man,
    Sandbox => sandbox,
    Mcp => mcp,
    Call => call,
    #[command(hide = true)]
    Serve => serve,
    #[command(hide = true)]
    Hook => hook,
    #[command(hide = true)]
    Keep => keep,
    #[command(hide = true)]
    Enter => enter,
    #[command(hide = true)]
    EmptyTrash => empty_trash,
}

/// Supervise a team of coding agents. With no command, attach the terminal interface.
#[derive(Parser)]
#[command(name = "tenon", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

const EXAMPLES: &str = "\
Examples:
  tenon demo                                  # watch a whole run on a scratch repository
  tenon init                                  # write .tenon/ for this repository
  tenon new \"Fix the cart total\" --id cart    # then `tenon` watches it
  tenon wait cart                             # prints the tree that waits for sign-off
  tenon approve cart --tree HASH              # commit the tree that you reviewed

Exit codes: 0 success, 1 refusal or failure, 2 wrong usage, 124 `wait` timed out.";

/// Ends a command with this exit code and no further message.
#[derive(Debug, thiserror::Error)]
#[error("exit code {0}")]
struct Exit(u8);

pub fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Some(command) => command.run(),
        None => Places::here().and_then(crate::ui::run),
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    let error = error.downcast::<crate::client::OtherRelease>().map_or_else(|error| error, |it| it.hand_over(tell));
    if let Some(Exit(code)) = error.downcast_ref() {
        return ExitCode::from(*code);
    }
    // Only a write to our own output reaches here bare: `tenon log | head` is not a failure.
    if error.chain().count() == 1
        && error.downcast_ref().is_some_and(|e: &io::Error| e.kind() == io::ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS;
    }
    tell(&format!("tenon: {error:#}"));
    ExitCode::FAILURE
}

/// Gives a task a command, and says where that leaves it.
fn steer(id: &str, command: crate::engine::Command) -> Result<()> {
    tell(&status::line(&crate::client::command(&Places::here()?, id, command)?));
    Ok(())
}

/// Standard input can be read only once, so a command that another release must run is handed over first.
fn text_from_stdin() -> Result<String> {
    crate::client::check_release(&crate::places::Places::here()?)?;
    crate::config::decode_text(io::stdin())
}

/// A message for the user, apart from the command's data.
fn tell(message: &str) {
    _ = writeln!(io::stderr(), "{}", visible(message));
}

/// Names what a command had to leave out, and fails if there is anything.
fn left_out(errors: impl IntoIterator<Item = impl Display>) -> Result<()> {
    let mut outcome = Ok(());
    for error in errors {
        tell(&format!("tenon: left out: {error:#}"));
        outcome = Err(Exit(1).into());
    }
    outcome
}

/// The journal of a task that the user named, folded.
fn load_task(places: &Places, id: &str) -> Result<Task> {
    journal::load(&journal::find(places, id)?)
}
