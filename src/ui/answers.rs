//! What the user can tell the selected task: when each action applies, and the form that it opens.

use anyhow::Context;

use super::action::Action;
use super::deed::Deed;
use super::memo::Comment;
use super::model::Model;
use super::theme::Ink;
use super::view::{Ctx, Offer};
use super::views::{Compare, Field, Form, Reader};
use super::widgets::doc::Doc;
use super::widgets::line::Line;
use super::{describe, programs, story};
use crate::engine::{Command, Duty, GateOutcome, State, Task, Waiting, branch_of, exact_pattern};

/// Why an action on the task cannot be done now. The engine judges; this only drops its advice on commands to type.
pub fn refusal(action: Action, model: &Model) -> Option<String> {
    let Some(task) = model.task() else {
        return Some(if model.is_reading() { "the task is still being read" } else { "there is no task yet" }.into());
    };
    let text = || "…".to_owned();
    let command = match action {
        Action::Approve | Action::ApproveAndLand => {
            let is_red = |gate: &&String| {
                !task.waivers.contains_key(*gate)
                    && task.result(gate).is_some_and(|it| it.outcome != GateOutcome::Green)
            };
            if let Some(gate) = task.sign_off_gates().iter().find(is_red) {
                return Some(format!("gate `{gate}` failed"));
            }
            Command::Approve { tree: task.tree.clone(), message: None, land: action == Action::ApproveAndLand }
        }
        Action::Reject => Command::Reject { text: text(), comments: Vec::new() },
        Action::Accept => Command::Accept,
        Action::Retry => Command::Retry { text: None },
        Action::Send => Command::Send { step: task.step().id.clone(), text: text() },
        Action::Waive => match describe::gate_names(task).first() {
            Some(gate) => Command::Waive { gate: (*gate).to_owned(), why: text() },
            None => return Some("the flow has no gates".into()),
        },
        Action::Pause if is_stopped(task) => return Some("it is stopped already".into()),
        Action::Pause => Command::Pause,
        Action::Resume if !is_stopped(task) => return Some("it is not paused or interrupted".into()),
        Action::Amend => Command::Amend { text: text() },
        Action::Allow => Command::Allow { pattern: text() },
        Action::Talk => Command::Talk,
        Action::Land if task.landed => return Some("it has landed already".into()),
        Action::Land => Command::Land,
        Action::Refresh => Command::Refresh,
        Action::Abort => Command::Abort,
        Action::Compare if task.spec.rivals.is_empty() => return Some("it has no rivals".into()),
        Action::Shell if task.start.is_none() => return Some("it has no worktree yet".into()),
        _ => return None,
    };
    let why = task.check(&command).err()?.to_string();
    let why = why.strip_suffix(&format!("; {}", task.advice())).unwrap_or(&why);
    Some(why.strip_prefix("cannot ").and_then(|rest| rest.split_once(": ")).map_or(why, |(_, why)| why).to_owned())
}

fn is_stopped(task: &Task) -> bool {
    task.state() == State::Interrupted || matches!(task.waiting(), Some((Waiting::Paused, _)))
}

fn is_talking(task: &Task) -> bool {
    task.live_launches().any(|launch| launch.order.duty == Duty::Talk)
}

pub fn has_live_pane(task: &Task) -> bool {
    task.live_launches().next().is_some()
}

/// What `Enter` does for the task as a whole.
pub fn primary(task: &Task) -> Offer {
    match (task.waiting().map(|(kind, _)| kind), task.state()) {
        _ if is_talking(task) => (Action::Focus, "type to the lead"),
        _ if is_stopped(task) => (Action::Resume, "resume"),
        (Some(Waiting::SignOff), _) => (Action::Review, "review and sign off"),
        (Some(Waiting::Agent), _) => (Action::Focus, "answer it"),
        (Some(Waiting::Confirm), _) => (Action::Details, "read and confirm"),
        (Some(_), _) => (Action::Details, "see why"),
        (None, State::Done) if task.plan().flow.review_only => (Action::Issues, "findings"),
        _ if has_live_pane(task) => (Action::Focus, "type here"),
        _ => (Action::Details, "details"),
    }
}

/// The answers to what the task waits for, for the footer. Those that do not apply are dropped there.
pub fn hints(task: &Task) -> Vec<Offer> {
    let mut hints = match task.waiting().map(|(kind, _)| kind) {
        _ if is_stopped(task) => vec![(Action::Resume, "resume"), (Action::Shell, "shell"), (Action::Amend, "amend")],
        Some(Waiting::SignOff) if is_talking(task) => vec![(Action::Review, "review"), (Action::Reject, "reject")],
        Some(Waiting::SignOff) => vec![(Action::Reject, "reject")],
        Some(Waiting::Confirm) => vec![(Action::Accept, "accept"), (Action::Reject, "reject")],
        Some(Waiting::Gate) => vec![(Action::Retry, "retry"), (Action::Send, "send back"), (Action::Waive, "waive")],
        Some(Waiting::Agent | Waiting::Quota) => vec![(Action::Retry, "retry")],
        Some(_) => vec![(Action::Retry, "retry"), (Action::Send, "send back"), (Action::Accept, "accept")],
        None => vec![(Action::Land, "land"), (Action::Pause, "pause")],
    };
    hints.extend([(Action::Compare, "compare"), (Action::Talk, "talk to lead")]);
    hints
}

pub fn begin(action: Action, cx: &mut Ctx) {
    let Some(task) = cx.model.task() else { return };
    let id = task.id();
    let text = |label: &str| Field::lines(label, "");
    let form = match action {
        Action::Reject => reject(cx.model, task),
        Action::Accept => {
            let mut doc = Doc::default();
            story::brief_warnings(&mut doc, task);
            doc.text(&format!("Take the work of `{}` as it stands, and go on?", task.step().id), Ink::Text);
            let asked = task.phase.clone();
            let accept = move |_: &[String], cx: &mut Ctx| {
                let task = cx.model.task().filter(|task| task.phase == asked);
                Ok(Some(Deed::command(task.context("the task has moved on since you were asked")?, Command::Accept)))
            };
            Form::new("Accept", "accept", accept).saying(doc)
        }
        Action::Retry => {
            let retry = |values: &[String]| Command::Retry { text: Some(values[0].clone()).filter(|it| !it.is_empty()) };
            Form::command("Try again", "retry", retry).with(text("A word for the role (optional)"))
        }
        Action::Send => {
            let flow = &task.plan().flow;
            let writes = |index: &usize| flow.steps[*index].roles.iter().any(|role| task.plan().roles[role].is_writer());
            let writer = (0..=task.cursor).rfind(writes).unwrap_or(task.cursor);
            Form::command("Send the work back", "send", |it| Command::Send { step: it[1].clone(), text: it[0].clone() })
                .with(text("What should change"))
                .with(Field::choice("To step", flow.steps.iter().map(|step| step.id.clone()), writer))
        }
        Action::Waive => {
            let names = describe::gate_names(task);
            let failing = names.iter().position(|name| task.result(name).is_some_and(|it| it.outcome != GateOutcome::Green));
            Form::command("Waive a gate", "waive", |it| Command::Waive { gate: it[1].clone(), why: it[0].clone() })
                .with(text("Why (the commit records it)"))
                .with(Field::choice("Gate", names.iter().map(|&name| name.to_owned()), failing.unwrap_or(0)))
        }
        Action::Pause => Form::command("Pause", "pause", |_| Command::Pause).saying(Doc::of(
            "The roles stop and their files stay. What you edit meanwhile counts as yours. Resuming starts them afresh.",
        )),
        Action::Amend => Form::command("Amend the goal", "amend", |it| Command::Amend { text: it[0].clone() })
            .saying(Doc::of(&task.title()))
            .with(text("What changes")),
        Action::Allow => {
            let flagged = task.flags.last().and_then(|flag| flag.violations.first());
            Form::command("Allow a path", "allow", |it| Command::Allow { pattern: it[0].clone() })
                .saying(Doc::of("Widens this task's scope, and restores what the audit undid there."))
                .with(Field::line("Path or pattern", &flagged.map(|it| exact_pattern(&it.path)).unwrap_or_default()))
        }
        Action::Land => {
            let base = task.spec.origin.branch.as_deref().unwrap_or_default();
            Form::command("Land", "land", |_| Command::Land).saying(Doc::of(&format!("Bring {} into {base}?", branch_of(id))))
        }
        Action::Abort => Form::command("Abort", "abort", |_| Command::Abort)
            .saying(Doc::of(&format!("End {id} for good? Its roles stop. Its files are kept."))),
        Action::Resume => return cx.perform(Deed::command(task, Command::Resume)),
        Action::Refresh => return cx.perform(Deed::command(task, Command::Refresh)),
        Action::Talk => {
            cx.perform(Deed::command(task, Command::Talk));
            return cx.reveal(super::view::Target::Launch(task.launches.len() as u32 + 1));
        }
        Action::Shell => return cx.perform(programs::shell(task)),
        Action::Show => return cx.perform(programs::tenon(&["show", id])),
        Action::Compare => return cx.open(Compare::default()),
        Action::Details => return cx.open(Reader::story()),
        _ => return,
    };
    let sets_going = matches!(action, Action::Accept | Action::Retry | Action::Send);
    cx.open(if sets_going { form.then(|cx| cx.act(Action::Live)) } else { form }.with_draft(cx.model));
}

fn reject(model: &Model, task: &Task) -> Form {
    let comments = if describe::is_signing(task) { model.memo.comments.as_slice() } else { &[] };
    let findings: Vec<_> = comments.iter().map(Comment::as_finding).collect();
    let mut doc = Doc::default();
    for finding in &findings {
        doc.item(Line::of(format!("- {} ", describe::place(finding)), Ink::Accent).and(&finding.title, Ink::Text));
    }
    let label = if findings.is_empty() { "What should change" } else { "Anything else?" };
    let sent = comments.to_vec();
    Form::command("Reject", "reject", move |it| Command::Reject { text: it[0].clone(), comments: findings.clone() })
        .saying(doc)
        .with(Field::lines(label, ""))
        .then(move |cx| {
            let sent = sent.clone();
            cx.remember(move |memo| memo.comments.retain(|comment| !sent.contains(comment)));
            cx.act(Action::Live);
        })
}
