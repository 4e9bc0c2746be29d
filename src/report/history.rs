//! Events in words, for `tenon log` and the timeline.

use crate::engine::{Duty, Ending, Event, Fate, ListChange, Phase, Task};
use crate::text::{headline, short};

/// What an event means to a reader, or nothing for bookkeeping. `task` may be at any later point.
pub fn describe(task: &Task, event: &Event) -> Option<String> {
    let role = |launch: &u32| task.launch(*launch).map_or("a role", |launch| launch.order.role.as_str());
    let step = |index: &usize| task.plan().flow.steps.get(*index).map_or("", |step| step.id.as_str());
    Some(match event {
        Event::Created(spec) => format!("created with the flow {}: {}", spec.plan.flow.name, task.title()),
        Event::Prepared(start) => format!("worktree made from {}", short(&start.head.commit)),
        Event::Phase(Phase::Waiting(wait)) => format!("waiting ({}): {}", wait.kind.name(), wait.why),
        Event::Phase(Phase::Done) => "done".to_owned(),
        Event::Phase(Phase::Aborted) => "aborted".to_owned(),
        Event::Interrupted => "interrupted".to_owned(),
        Event::Stalled(why) => format!("paused: {why}"),
        Event::Resumed => "resumed".to_owned(),
        Event::Amended(text) => format!("goal amended: {text}"),
        Event::Entered(index) => format!("step {}", step(index)),
        Event::TryFailed { failure, .. } => format!("try failed: {}", task.explain(failure)),
        Event::TryGranted(_) => "the user granted one more try".to_owned(),
        Event::RoundSpent => "the review sent the work back".to_owned(),
        Event::Limits { .. } => "the user raised the task's limit".to_owned(),
        Event::Launched(order) => {
            let duty = match order.duty {
                Duty::Step => "",
                Duty::Arbiter { .. } => " as arbiter",
                Duty::Lead { .. } => " as lead",
                Duty::Talk => " to talk with the user",
            };
            format!("launch {}: {}{duty} on {}, try {}", order.number, order.role, order.agent, order.attempt)
        }
        Event::NeedsPerson { why, .. } => format!("needs you: {}", why.as_ref()?),
        Event::HandedOff { launch, handoff, checks } => {
            let remarks = checks.iter().flat_map(|check| check.warnings.iter().chain(&check.skipped));
            let remarks: String = remarks.map(|remark| format!("\nbrief check: {remark}")).collect();
            format!("{} handed off, {}: {}{remarks}", role(launch), handoff.verdict.name(), handoff.summary)
        }
        Event::BriefBlocked { launch, check, .. } => {
            format!("{}'s brief was blocked: {}", role(launch), check.blocks.join("; "))
        }
        Event::Ended { launch, ending } => match ending {
            Ending::Exited { code, .. } => format!("{} exited with code {code} and no handoff", role(launch)),
            Ending::TimedOut => format!("{} ran past the step's time limit", role(launch)),
            Ending::Unavailable { cause, detail, .. } => {
                format!("{}'s agent {}: {detail}", role(launch), cause.describe())
            }
            Ending::Interrupted => format!("{} was stopped", role(launch)),
        },
        Event::Used { launch, usage } => {
            let models = usage.tokens.keys().cloned().collect::<Vec<_>>().join(", ");
            let swapped = if usage.swapped_model { ", not the model asked for" } else { "" };
            format!("{} used {} tokens of {models}{swapped}", role(launch), usage.total_tokens()?)
        }
        Event::Snapshot { launch, snapshot } => {
            let who = launch.as_ref().map_or("the user", role);
            let changed = (!snapshot.changed.is_empty()).then(|| {
                format!(
                    "{who} changed {}; the tree is {}",
                    headline(&snapshot.changed.join(", "), 200),
                    short(&snapshot.tree)
                )
            });
            let undone = snapshot.violations.iter().take(20).filter(|_| launch.is_some());
            let undone = undone.map(|it| format!("red flag: {who} changed {} ({}); undone", it.path, it.why));
            changed.into_iter().chain(undone).reduce(|all, line| all + "\n" + &line)?
        }
        Event::Baseline(results) => {
            let each = results.iter().map(|result| format!("{} {}", result.name, result.outcome.describe()));
            format!("on the starting tree, {}", each.reduce(|all, next| all + ", " + &next)?)
        }
        Event::Gated(result) => {
            format!("gate {} {} on {}", result.name, result.outcome.describe(), short(&result.tree))
        }
        Event::Waived { gate, why } => format!("the user waived gate {gate}: {why}"),
        Event::Allowed(pattern) => format!("the user allowed {pattern}"),
        Event::List(change) => describe_list(change)?,
        Event::Noted(note) => format!("note from {} at {}: {}", note.by, step(&note.step), note.text),
        Event::FixBrief { step: index, brief } => {
            format!("fix brief for {}: {}", step(index), headline(&brief.goal, 200))
        }
        Event::Approved(approval) => format!("the user approved tree {}", short(&approval.tree)),
        Event::Rejected(text) => format!("the user rejected: {text}"),
        Event::Committed(revision) => format!("committed {}", short(&revision.commit)),
        Event::Merged { merging, .. } if merging.conflicts.is_empty() => {
            "the base has moved, and was merged".to_owned()
        }
        Event::Merged { merging, .. } => format!("the base has moved; conflicts in {}", merging.conflicts.join(", ")),
        Event::Landed => "landed".to_owned(),
        Event::Trouble(what) => what.clone(),
        Event::Phase(_)
        | Event::Tier(_)
        | Event::Seated { .. }
        | Event::TryBegan(_)
        | Event::Delivered { .. }
        | Event::Passed
        | Event::RoundsReset
        | Event::Attended { .. }
        | Event::LandingAsked => return None,
    })
}

fn describe_list(change: &ListChange) -> Option<String> {
    Some(match change {
        ListChange::Raised(raised) => format!("{} from {}: {}", raised.id, raised.by, raised.finding.title),
        ListChange::Settled { fate: Fate::Accepted { .. }, .. } => return None,
        ListChange::Settled { finding, fate: Fate::Merged { issue } } => format!("{finding} merged into {issue}"),
        ListChange::Settled { finding, fate: Fate::Dismissed { by, why } } => {
            format!("{finding} dismissed by {by}: {why}")
        }
        ListChange::Opened(issue) => format!("{} opened: {}", issue.id, issue.finding.title),
        ListChange::Closed { issue, by, why } => format!("{issue} closed by {by}: {why}"),
        ListChange::Reopened { issue } => format!("{issue} reopened"),
    })
}
