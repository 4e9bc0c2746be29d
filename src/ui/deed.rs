//! Something that the user asked for and that takes time: a command to the server, or a program to run.

use anyhow::Result;

use crate::client;
use crate::engine::{Command, Next, Phase, Task};
use crate::places::Places;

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
    pub page: Option<String>,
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
        let id = task.id().to_owned();
        let deed = Self::new(if commits { "Committing" } else { "Working" }, move |places| {
            client::command(places, &id, command).map(|_| Done::default())
        });
        Self { takes_terminal: commits, ..deed }
    }
}
