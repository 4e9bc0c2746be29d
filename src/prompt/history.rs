//! What went wrong in a task, and what was decided, for a step that sees `history`.

use super::cut;
use super::issues::describe;
use super::page::Page;
use crate::engine::{Duty, GateOutcome, Task};
use crate::text::short;

/// For each part.
const ROOM: usize = 3_000;

impl Page<'_> {
    pub fn history(&mut self) {
        if !self.plays_step() || !self.step.sees("history") {
            return;
        }
        let task = self.task;
        let commits = cut::few(task.commits.iter().map(|it| short(&it.commit)), 10);
        let parts = [("Issues", issues(task)), ("Flags", flags(task)), ("Gates", gates(task)), ("Notes", notes(task))];
        self.section("History", format_args!("The task ran the flow `{}`.", task.plan().flow.name));
        if !commits.is_empty() {
            self.say(format_args!("Its commits: {commits}."));
        }
        if parts.iter().all(|(_, text)| text.is_empty()) {
            self.say("No issue was raised, no role was flagged and no gate failed.");
        }
        for (title, text) in parts.into_iter().filter(|(_, text)| !text.is_empty()) {
            self.say(format_args!("{title}:"));
            self.quote(&text, ROOM, &format!("history-{}.md", title.to_lowercase()));
        }
    }
}

fn issues(task: &Task) -> String {
    cut::bullets(task.list.issues.iter().map(|issue| {
        let end = issue.why.as_ref().map_or_else(|| "Still open".to_owned(), |why| format!("Closed: {why}"));
        format!("{} from the {} {}\n{end}", issue.id, issue.by, describe(&issue.finding))
    }))
}

fn flags(task: &Task) -> String {
    cut::bullets(task.flags.iter().map(|flag| {
        let changes = flag.violations.iter().map(|it| format!("{}: {}", it.path, it.why));
        format!("The {} changed {}", flag.role, cut::few(changes, 5))
    }))
}

/// A gate that some step needs red is listed too: the journal does not say which step a result was for.
fn gates(task: &Task) -> String {
    let failed = task.gates.iter().filter(|result| result.outcome != GateOutcome::Green);
    cut::bullets(
        failed.map(|it| format!("{} was {}:\n{}", it.name, it.outcome.name(), cut::tail(it.output.trim(), 400))),
    )
}

fn notes(task: &Task) -> String {
    let noted = task.notes.iter().filter(|note| !task.is_lead(&note.by)).map(|note| (&note.by, &note.text));
    let between_steps = task.launches.iter().filter(|it| matches!(it.order.duty, Duty::Lead { .. } | Duty::Talk));
    let decided = between_steps.filter_map(|launch| Some((&launch.order.role, &launch.handoff()?.summary)));
    cut::bullets(decided.chain(noted).map(|(by, text)| format!("The {by}: {text}")))
}
