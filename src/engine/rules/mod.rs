//! From an input to events. Each rule checks first and emits after, so a refusal changes nothing.

mod commands;
mod flow;
mod judge;
mod launching;
mod permits;
mod reports;
mod results;
mod sign_off;
mod triage;

use super::event::Event;
use super::facts::Time;
use super::input::Input;
use super::phase::{Next, Phase, Wait, Waiting};
use super::routing::Agent;
use super::task::{Note, Seat, Task};

/// What the rules may know of the world.
#[derive(Clone, Debug, Default)]
pub struct Outside {
    pub now: Time,
    pub sandbox: String,
    /// In order of preference.
    pub agents: Vec<Agent>,
}

/// Why an input was not taken, in words for whoever gave it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(pub String);

macro_rules! ensure {
    ($holds:expr, $($message:tt)+) => {
        if !$holds {
            return Err($crate::engine::Refusal(format!($($message)+)));
        }
    };
}
pub(super) use ensure;

impl Task {
    /// Takes one input, and gives the events that it caused, already applied. [`Task::jobs`] gives the effects.
    pub fn handle(&mut self, input: Input, outside: &Outside) -> Result<Vec<Event>, Refusal> {
        let mut rules = Rules { task: self, outside, events: Vec::new() };
        match input {
            Input::User(command) => rules.command(command)?,
            Input::Role(launch, report) => rules.report(launch, report)?,
            Input::Finished(finished) => rules.finished(finished),
            Input::Baseline(results) => rules.emit(Event::Baseline(results)),
            Input::Admitted if rules.task.phase == Phase::Queued => rules.go(Next::Prepare),
            Input::Stranded(other) if rules.task.phase == Phase::Queued => {
                let why = format!("it follows {other}, which was aborted; `retry` starts it without that work");
                rules.wait(Waiting::Blocked, why, Some(Next::Prepare), None);
            }
            Input::Admitted | Input::Stranded(_) => {}
            Input::Interrupted => rules.interrupt(Event::Interrupted),
            Input::Stalled(why) => rules.interrupt(Event::Stalled(why)),
        }
        Ok(rules.events)
    }
}

struct Rules<'a> {
    task: &'a mut Task,
    outside: &'a Outside,
    events: Vec<Event>,
}

impl Rules<'_> {
    fn emit(&mut self, event: Event) {
        // Only a journal that was edited by hand leads here; storing the event would damage it further.
        let fits = self.task.apply(&event, self.outside.now).is_ok();
        debug_assert!(fits, "{event:?}");
        self.events.extend(fits.then_some(event));
    }

    fn set_phase(&mut self, phase: Phase) {
        self.emit(Event::Phase(phase));
    }

    fn wait(&mut self, kind: Waiting, why: String, retry: Option<Next>, accept: Option<Next>) {
        self.set_phase(Phase::Waiting(Wait { kind, why, retry, accept, until: None }));
    }

    fn note(&mut self, by: &str, step: usize, seat: Seat, text: String) {
        self.emit(Event::Noted(Note { by: by.to_owned(), step, seat, text, settled: false }));
    }
}
