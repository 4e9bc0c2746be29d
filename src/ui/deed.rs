//! Something that the user asked for and that takes time: a command to the server, or a program to run.

use anyhow::Result;

use super::describe;
use super::widgets::doc::Doc;
use crate::client;
use crate::engine::{Command, Next, Phase, Task};
use crate::places::Places;
use crate::text::short;

type Run = Box<dyn FnOnce(&Places) -> Result<Done> + Send>;

pub struct Deed {
    /// Shown meanwhile, such as "Committing".
    pub doing: String,
    /// It may use the terminal, so the interface steps aside.
    pub takes_terminal: bool,
    pub run: Run,
}

#[derive(Default)]
pub struct Done {
    pub say: String,
    /// Output to read, under the title `say`.
    pub page: Option<Doc>,
    /// A task to watch.
    pub select: Option<String>,
    /// What the user wrote in their editor, for the form that asked.
    pub text: Option<String>,
    /// What is to follow, off the terminal.
    pub then: Option<Deed>,
}

impl Done {
    pub fn saying(say: impl Into<String>) -> Self {
        Self { say: say.into(), ..Self::default() }
    }
}

impl Deed {
    pub fn new(doing: impl Into<String>, run: impl FnOnce(&Places) -> Result<Done> + Send + 'static) -> Self {
        Self { doing: doing.into(), takes_terminal: false, run: Box::new(run) }
    }

    pub fn on_terminal(self) -> Self {
        Self { takes_terminal: true, ..self }
    }

    pub fn command(task: &Task, command: Command) -> Self {
        // `git commit` runs the user's hooks, and may ask for a passphrase.
        let commits = match (&command, &task.phase) {
            (Command::Approve { .. }, _) | (Command::Resume, Phase::Committing(_)) => true,
            (Command::Resume | Command::Retry { .. }, Phase::Waiting(wait)) => {
                matches!(wait.retry, Some(Next::Commit(_)))
            }
            _ => false,
        };
        let (id, earlier) = (task.id().to_owned(), task.commits.last().map(|revision| revision.commit.clone()));
        // After the last sign-off the task's state tells of the commit. Before it, the next step begins at once.
        let sign_off = describe::which_sign_off(task).filter(|_| commits && task.cursor + 1 < task.steps.len());
        let deed = Self::new(if commits { "Committing" } else { "Working" }, move |places| {
            let status = client::command(places, &id, command)?;
            let made = status.commit.filter(|commit| Some(commit) != earlier.as_ref());
            Ok(made.zip(sign_off).map_or_else(Done::default, |(commit, which)| {
                Done::saying(format!("✓ Committed {} on {}: sign-off {which} is done.", short(&commit), status.branch))
            }))
        });
        Self { takes_terminal: commits, ..deed }
    }
}
