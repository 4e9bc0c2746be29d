//! Longer texts about a task: why it stopped, what a role handed off, what a gate printed.

use super::action::Action;
use super::describe;
use super::model::Model;
use super::theme::Ink;
use super::widgets::doc::Doc;
use super::widgets::line::Line;
use crate::engine::{Brief, Ending, Failure, Flag, GateResult, Launch, Seat, Task};
use crate::text::{short, span};

/// All that a person needs in order to answer the task.
pub fn of_task(model: &Model, task: &Task) -> Doc {
    let mut doc = Doc::default();
    if let Some(status) = model.status() {
        let (mark, ink) = describe::mark(status);
        doc.item(Line::of(format!("{mark} "), ink).and(&status.why, Ink::Strong));
    }
    trouble(&mut doc, task);
    brief_warnings(&mut doc, task);
    if let Some(failure) = &task.tries(Seat::Step).failure {
        doc.heading("The last failed try");
        if !matches!(failure, Failure::Gates(_)) {
            doc.text(&task.explain(failure), Ink::Text);
        }
        match failure {
            Failure::Gates(results) => results.iter().for_each(|result| gate_output(&mut doc, model, result)),
            Failure::Flag(launch) => {
                task.flags.iter().filter(|it| it.launch == *launch).for_each(|it| doc.item(flag(it)))
            }
            Failure::NoHandoff(_) | Failure::Blocked(_) | Failure::NoBrief => {}
        }
    } else {
        let failed = task
            .latest_results()
            .into_iter()
            .filter(|it| it.tree == task.tree && describe::gate_mark(it.outcome).1 == Ink::Bad);
        doc.gap();
        failed.for_each(|result| gate_output(&mut doc, model, result));
    }
    doc.heading("Goal");
    doc.markdown(&task.spec.goal);
    for amendment in &task.amendments {
        doc.heading("Amended");
        doc.markdown(amendment);
    }
    for launch in latest_handoffs(task) {
        doc.heading(format!("Handoff from {}", launch.order.role));
        handoff(&mut doc, task, launch);
    }
    doc.heading("Where");
    doc.field("branch", Line::plain(crate::engine::branch_of(task.id())));
    doc.field("tree", Line::plain(short(&task.tree)));
    task.commits.iter().for_each(|revision| doc.field("commit", Line::plain(short(&revision.commit))));
    doc
}

/// Of the last turn that had any: one, or those of reviewers side by side.
fn latest_handoffs(task: &Task) -> Vec<&Launch> {
    let Some(last) = task.launches.iter().rfind(|launch| launch.handoff().is_some()) else { return Vec::new() };
    let beside = |launch: &&Launch| launch.order.step == last.order.step && launch.order.duty == last.order.duty;
    let mut turn: Vec<&Launch> = Vec::new();
    for launch in task.launches[..last.order.number as usize].iter().rev().take_while(beside) {
        if launch.handoff().is_some() && turn.iter().all(|it| it.order.role != launch.order.role) {
            turn.insert(0, launch);
        }
    }
    turn
}

pub fn trouble(doc: &mut Doc, task: &Task) {
    if let Some(trouble) = &task.trouble {
        doc.item(Line::of("✗ The last commit or landing failed", Ink::Bad));
        doc.output(trouble);
        doc.gap();
    }
}

/// What the brief check said of the briefs that wait to be confirmed.
pub fn brief_warnings(doc: &mut Doc, task: &Task) {
    for check in latest_handoffs(task).into_iter().flat_map(|launch| &launch.brief_checks) {
        for warning in &check.warnings {
            doc.item(Line::of("▲ Brief: ", Ink::Attention).and(warning, Ink::Text));
        }
        if let Some(why) = &check.skipped {
            doc.item(Line::of(format!("· The decision model did not check the brief: {why}"), Ink::Muted));
        }
    }
}

/// What came of a launch.
pub fn handoff(doc: &mut Doc, task: &Task, launch: &Launch) {
    let (mark, word, ink) = describe::outcome(task, launch);
    let detail = match launch.ending() {
        Some(Ending::Exited { code, .. }) => format!(": exit code {code}"),
        Some(Ending::Unavailable { cause, detail, .. }) => {
            format!(": {} {}. {detail}", launch.order.agent, cause.describe())
        }
        _ => launch.needs_person.as_ref().map(|why| format!(": {why}")).unwrap_or_default(),
    };
    doc.item(Line::of(format!("{mark} {word}"), ink).and(detail, Ink::Text));
    if let Some(Ending::Exited { screen, .. }) = launch.ending() {
        doc.output(screen);
    }
    let Some(handoff) = launch.handoff() else { return };
    doc.markdown(&handoff.summary);
    handoff.send_to.iter().for_each(|step| doc.field("send to", Line::plain(step)));
    for finding in &handoff.findings {
        doc.item(describe::finding("-", finding).and(format!(" {}", describe::place(finding)), Ink::Muted));
    }
    handoff.brief.iter().for_each(|it| brief(doc, "Brief", it));
    handoff.children.iter().for_each(|child| brief(doc, &format!("Child task {}", child.id), &child.brief));
    if let Some(artifact) = &handoff.artifact {
        doc.gap();
        doc.markdown(artifact);
    }
}

fn brief(doc: &mut Doc, title: &str, brief: &Brief) {
    let Brief { goal, context, conventions, pitfalls, done, scope } = brief;
    doc.heading(title);
    let parts =
        [("goal", goal), ("context", context), ("conventions", conventions), ("pitfalls", pitfalls), ("done", done)];
    for (name, text) in parts.into_iter().chain([("scope", &scope.join("  "))]) {
        doc.line(Line::of(name, Ink::Accent));
        doc.markdown(text);
    }
}

pub fn flag(flag: &Flag) -> Line {
    const SHOWN: usize = 5;
    let each: Vec<_> = flag.violations.iter().take(SHOWN).map(|it| format!("{} ({})", it.path, it.why)).collect();
    let more = flag.violations.len().checked_sub(SHOWN + 1).map(|more| format!(" and {} more", more + 1));
    let text = format!("{} changed {}{}; undone", flag.role, each.join(", "), more.unwrap_or_default());
    Line::of("⚑ ", Ink::Bad).and(text, Ink::Text)
}

pub fn gate_line(result: &GateResult) -> Line {
    let (mark, ink) = describe::gate_mark(result.outcome);
    let head = Line::of(format!("{mark} "), ink).and(format!("gate {} ", result.name), Ink::Text);
    head.and(result.outcome.name(), ink).and(format!(" in {}", span(result.ms)), Ink::Muted)
}

/// Only the end, where a test run says what failed, so that it is on the first screen.
fn gate_output(doc: &mut Doc, model: &Model, result: &GateResult) {
    const LINES: usize = 14;
    doc.item(gate_line(result));
    let output = result.output.trim_end();
    let cut = output.rmatch_indices('\n').nth(LINES - 1).map(|(at, _)| at + 1);
    if cut.is_some() {
        doc.line(Line::of(
            format!("… the timeline ({}) has the whole output", model.key(Action::Timeline)),
            Ink::Muted,
        ));
    }
    doc.output(&output[cut.unwrap_or(0)..]);
    doc.gap();
}
