//! One-line descriptions that several screens share. Every state has a symbol and a word, so none rests on colour.

use super::theme::Ink;
use super::widgets::line::Line;
use crate::engine::{
    Duty, Ending, Finding, GateOutcome, GateResult, Launch, Outcome, Phase, Severity, State, Task, Verdict, Waiting,
};
use crate::protocol::status::Status;
use crate::text::short;

pub fn mark(status: &Status) -> (&'static str, Ink) {
    match status.state {
        State::Waiting | State::Interrupted => ("▲", Ink::Attention),
        State::Running => ("●", Ink::Running),
        State::Queued => ("○", Ink::Muted),
        State::Done => ("✓", Ink::Good),
        State::Aborted => ("■", Ink::Muted),
    }
}

/// A word or two: what the task waits for, or its step and try.
pub fn standing(status: &Status) -> String {
    let step = status.steps.iter().find(|step| step.id == status.step && step.tries > 0);
    match (status.state, step) {
        (State::Running, Some(step)) => format!("{} {}/{}", step.id, step.tries, step.tries_allowed),
        (State::Done, _) if status.landed => "landed".to_owned(),
        _ => status.label().to_owned(),
    }
}

/// What the task is doing or why it stopped. Once it has landed, what did.
pub fn why(status: &Status) -> String {
    match status.commit.as_ref().filter(|_| status.landed) {
        Some(commit) => format!("{} from {}", short(commit), status.branch),
        None => status.why.clone(),
    }
}

/// Which sign-off the task is at, as `1 of 2`, in a flow that has several.
pub fn which_sign_off(task: &Task) -> Option<String> {
    let steps = &task.plan().flow.steps;
    // The last step has one whether or not it asks for it.
    let before = |end: usize| steps[..end].iter().filter(|step| step.sign_off).count();
    let (this, all) = (before(task.cursor) + 1, before(steps.len() - 1) + 1);
    (all > 1).then(|| format!("{this} of {all}"))
}

pub fn pane_id(task: &Task, launch: &Launch) -> String {
    crate::agent::pane_id(task.id(), launch.order.number)
}

/// What a launch was started for.
pub fn duty(task: &Task, launch: &Launch) -> String {
    let step = &task.plan().flow.steps[launch.order.step].id;
    match launch.order.duty {
        Duty::Step => format!("{step} try {}", launch.order.attempt),
        Duty::Arbiter { .. } => format!("rules on {step}"),
        Duty::Lead { .. } => format!("leads {step}"),
        Duty::Talk => "talks with you".to_owned(),
    }
}

/// How a launch stands: its symbol, its word and their ink.
pub fn outcome(task: &Task, launch: &Launch) -> (&'static str, &'static str, Ink) {
    let flagged = task.flags.iter().any(|flag| flag.launch == launch.order.number);
    match &launch.outcome {
        None if launch.needs_person.is_some() => ("▲", "needs you", Ink::Attention),
        None => ("●", "at work", Ink::Running),
        Some(_) if flagged => ("⚑", "red flag", Ink::Bad),
        Some(Outcome::Handoff(handoff)) => match handoff.verdict {
            Verdict::Pass => ("✓", "pass", Ink::Good),
            Verdict::Changes => ("↺", "changes", Ink::Attention),
            Verdict::Blocked => ("✗", "blocked", Ink::Bad),
        },
        Some(Outcome::Ended(Ending::Exited { .. })) => ("✗", "no handoff", Ink::Bad),
        Some(Outcome::Ended(Ending::TimedOut)) => ("✗", "timed out", Ink::Bad),
        Some(Outcome::Ended(Ending::Unavailable { .. })) => ("■", "unavailable", Ink::Muted),
        Some(Outcome::Ended(Ending::Interrupted)) => ("■", "stopped", Ink::Muted),
    }
}

/// The gates that the flow names, and any other that has run.
pub fn gate_names(task: &Task) -> Vec<&str> {
    let named = task.plan().flow.steps.iter().flat_map(|step| &step.gates).map(|gate| gate.name.as_str());
    let mut names = Vec::new();
    for name in named.chain(task.latest_results().into_iter().map(|result| result.name.as_str())) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

pub fn latest_result<'a>(task: &'a Task, gate: &str) -> Option<&'a GateResult> {
    task.gates.iter().rfind(|result| result.name == gate)
}

/// A gate's symbol and name, and its state in words.
pub fn gate(task: &Task, name: &str) -> (Line, Line) {
    let due = match &task.phase {
        Phase::Gating(_) => task.step().gates.iter().any(|gate| gate.name == name),
        phase => *phase == Phase::Proving && task.sign_off_gates().iter().any(|gate| gate == name),
    };
    let (mark, word, ink) = match latest_result(task, name) {
        _ if task.waivers.contains_key(name) => ("■", "waived".to_owned(), Ink::Attention),
        _ if due && !task.interrupted && task.result(name).is_none() => ("●", "running".to_owned(), Ink::Running),
        None => ("○", "not run".to_owned(), Ink::Muted),
        Some(result) if result.tree != task.tree => ("○", format!("was {}", result.outcome.name()), Ink::Muted),
        Some(result) => {
            let (mark, ink) = gate_mark(result.outcome);
            (mark, result.outcome.name().to_owned(), ink)
        }
    };
    (Line::of(format!("{mark} "), ink).and(name, Ink::Text), Line::of(word, ink))
}

pub fn gate_mark(outcome: GateOutcome) -> (&'static str, Ink) {
    if outcome == GateOutcome::Green { ("✓", Ink::Good) } else { ("✗", Ink::Bad) }
}

/// A step's symbol and id, and its counters of tries and rounds.
pub fn step(task: &Task, index: usize) -> (Line, Line) {
    let (step, state) = (&task.plan().flow.steps[index], &task.steps[index]);
    let left_behind = matches!(task.phase, Phase::Done | Phase::Proving) || is_signing(task);
    let (mark, ink) = match task.state() {
        _ if index > task.cursor => ("○", Ink::Muted),
        _ if index < task.cursor || left_behind => {
            if state.passed {
                ("✓", Ink::Good)
            } else {
                ("·", Ink::Muted)
            }
        }
        State::Waiting | State::Interrupted => ("▲", Ink::Attention),
        State::Running => ("●", Ink::Running),
        State::Aborted => ("■", Ink::Muted),
        State::Queued | State::Done => ("○", Ink::Muted),
    };
    let present = index == task.cursor && !left_behind;
    let rounds = if state.rounds > 0 { format!("↺{}/{} ", state.rounds, step.rounds) } else { String::new() };
    let is_telling = state.tries.used > if present { 0 } else { 1 };
    let tries = if is_telling { format!("{}/{}", state.tries.used, state.tries.allowed) } else { String::new() };
    let name = Line::of(format!("{mark} "), ink).and(&step.id, if present { Ink::Strong } else { Ink::Text });
    (name, Line::of((rounds + &tries).trim_end(), if present { Ink::Text } else { Ink::Muted }))
}

pub fn is_signing(task: &Task) -> bool {
    matches!(task.waiting(), Some((Waiting::SignOff, _)))
        || matches!(task.phase, Phase::Committing(_) | Phase::Publishing | Phase::Landing)
}

pub fn severity_ink(severity: Severity) -> Ink {
    match severity {
        Severity::Blocker => Ink::Bad,
        Severity::Major => Ink::Attention,
        Severity::Minor => Ink::Muted,
    }
}

pub fn finding(id: &str, finding: &Finding) -> Line {
    let severity = Line::of(format!("{id} "), Ink::Strong).and(finding.severity.name(), severity_ink(finding.severity));
    severity.and(" ", Ink::Text).and(&finding.title, Ink::Text)
}

/// The inbox and the open issues, the gravest first: the id, the finding and who raised it.
pub fn unsettled(task: &Task) -> Vec<(&str, &Finding, &str)> {
    let inbox = task.list.inbox().map(|it| (it.id.as_str(), &it.finding, it.by.as_str()));
    let mut all: Vec<_> =
        inbox.chain(task.list.open().map(|it| (it.id.as_str(), &it.finding, it.by.as_str()))).collect();
    all.sort_by_key(|(_, finding, _)| finding.severity);
    all
}

/// `path:line`, or as much of it as the finding has.
pub fn place(finding: &Finding) -> String {
    finding.place().unwrap_or_default()
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn bytes(size: u64) -> String {
    indicatif::DecimalBytes(size).to_string()
}

pub fn tokens(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}
