//! One task as a Markdown page: what `show` prints, memory stores and `why` quotes. Whatever a role
//! or the user wrote is quoted or kept to one line, so only the page's own headings begin a line.

use super::bill::was_redone;
use super::effort::{self, Purpose, TokenCount};
use crate::engine::{
    Duty, Ending, Fate, Finding, GateOutcome, IssueState, Launch, Outcome, State, Task, Time, Verdict, Waiting,
    branch_of,
};
use crate::text::{headline, short, span, utc};

const GOAL: &str = "Goal";
const DESIGN: &str = "Design";
const WORK: &str = "Work done";
const OUTPUTS: &str = "Outputs";
const DROPPED: &str = "Tried and dropped";
const DISMISSED: &str = "Dismissed findings";

pub fn page(task: &Task, now: Time) -> String {
    let amendments = task.amendments.iter().map(|text| format!("Amended:\n\n{}", quote(text)));
    let sections = [
        (GOAL, std::iter::once(quote(&task.spec.goal)).chain(amendments).collect::<Vec<_>>().join("\n\n")),
        ("Steps", steps(task)),
        (DESIGN, design(task)),
        (WORK, outputs(task, WORK)),
        (OUTPUTS, outputs(task, OUTPUTS)),
        ("Gates", gates(task)),
        ("Issues", issues(task)),
        (DROPPED, dropped(task)),
        (DISMISSED, dismissed(task)),
        ("Notes", list(task.notes.iter().map(|note| format!("{}: {}", note.by, note.text)))),
        ("Launches", launches(task, now)),
    ];
    let mut page = format!("# Task {}: {}\n\n{}\n", task.id(), task.title(), facts(task));
    for (heading, text) in sections.iter().filter(|(_, text)| !text.is_empty()) {
        page.push_str(&format!("\n## {heading}\n\n{text}\n"));
    }
    page
}

/// The parts of a page that say why the task's code is as it is.
pub fn reasons(page: &str) -> String {
    let is_reason = |section: &&str| {
        section.lines().next().is_some_and(|it| [GOAL, DESIGN, WORK, DROPPED, DISMISSED].contains(&it))
    };
    page.split("\n## ").skip(1).filter(is_reason).map(|section| format!("\n## {section}")).collect()
}

fn facts(task: &Task) -> String {
    let state = match task.waiting() {
        Some((kind, why)) if task.state() == State::Waiting => format!("waiting ({}): {why}", kind.name()),
        _ => format!("{}{}", task.state().name(), if task.landed { ", landed" } else { "" }),
    };
    let mut facts = vec![
        format!("State: {state}"),
        format!("Flow: {}", task.plan().flow.name),
        format!("Branch: {}", branch_of(task.id())),
        format!("Started: {}", utc(task.created)),
    ];
    facts.extend(task.ended.map(|ended| format!("Ended: {}", utc(ended))));
    facts.extend(task.spec.parent.iter().map(|parent| format!("Part of: {parent}")));
    facts.extend(task.spec.rivals.iter().map(|rival| format!("Compared with: {rival}")));
    facts.extend(task.commits.iter().map(|revision| format!("Commit: {}", revision.commit)));
    list(facts)
}

fn steps(task: &Task) -> String {
    let rows = task.plan().flow.steps.iter().zip(&task.steps).enumerate().map(|(index, (step, state))| {
        let latest = |role: &String| {
            let mut orders = task.launches.iter().rev().map(|launch| &launch.order);
            let order = orders.find(|it| it.step == index && it.duty == Duty::Step && it.role == *role);
            order.map_or_else(|| role.clone(), |order| format!("{role} ({})", order.agent))
        };
        let stands = match (task.state(), state.passed) {
            (open, _) if index == task.cursor && !open.has_ended() && !is_at_sign_off(task) => open.name(),
            (_, true) if task.plan().flow.review_only && wants_changes(task, index) => Verdict::Changes.name(),
            (_, true) => "passed",
            _ if state.tries.used > 0 => "not passed",
            _ => "not started",
        };
        let owners = step.roles.iter().map(latest).collect::<Vec<_>>().join(", ");
        vec![step.id.clone(), stands.into(), owners, state.tries.used.to_string(), state.rounds.to_string()]
    });
    table(&["Step", "State", "Owner", "Tries", "Rounds"], rows)
}

/// A review that has nobody to send work back to moves on whatever its verdict. An arbiter has the last word.
fn wants_changes(task: &Task, step: usize) -> bool {
    let launches = || standing(task).filter(|it| it.order.step == step && it.handoff().is_some());
    let objects = |launch: &Launch| launch.handoff().is_some_and(|it| it.verdict == Verdict::Changes);
    let ruling = launches().filter(|it| matches!(it.order.duty, Duty::Arbiter { .. })).last();
    ruling.map_or_else(|| launches().filter(|it| it.order.duty == Duty::Step).any(objects), objects)
}

fn is_at_sign_off(task: &Task) -> bool {
    task.waiting().is_some_and(|(kind, _)| kind == Waiting::SignOff)
}

/// The launches whose handoffs stand as their step's work, or came from the lead or an arbiter.
fn standing(task: &Task) -> impl Iterator<Item = &Launch> {
    let stands =
        |it: &&Launch| it.order.duty != Duty::Step || task.steps[it.order.step].handoffs.contains(&it.order.number);
    task.launches.iter().filter(stands)
}

fn design(task: &Task) -> String {
    let given =
        task.spec.brief.iter().map(|brief| format!("### The task's brief\n\n{}", quote(&crate::brief::body(brief))));
    given.chain(Some(outputs(task, DESIGN)).filter(|made| !made.is_empty())).collect::<Vec<_>>().join("\n\n")
}

/// The heading under which a launch's handoff stands.
fn section_of(task: &Task, launch: &Launch) -> &'static str {
    let has_plan =
        launch.handoff().is_some_and(|it| it.artifact.is_some() || it.brief.is_some() || !it.children.is_empty());
    match Purpose::of(task, launch) {
        Purpose::Planning | Purpose::Building if has_plan => DESIGN,
        Purpose::Planning | Purpose::Building => WORK,
        Purpose::Review | Purpose::Handoffs => OUTPUTS,
    }
}

fn outputs(task: &Task, section: &str) -> String {
    let launches = standing(task).filter(|launch| section_of(task, launch) == section);
    launches.filter_map(|launch| output(task, launch)).collect::<Vec<_>>().join("\n\n")
}

fn output(task: &Task, launch: &Launch) -> Option<String> {
    let handoff = launch.handoff()?;
    let mut parts = vec![format!("### {}: {}", who(task, launch), handoff.verdict.name()), quote(&handoff.summary)];
    parts.extend(handoff.artifact.as_deref().map(quote));
    let briefs = handoff.brief.iter().chain(handoff.children.iter().map(|child| &child.brief));
    parts.extend(briefs.map(|brief| format!("Brief:\n\n{}", quote(&crate::brief::body(brief)))));
    let changed = &task.steps[launch.order.step].changed;
    let files = (Purpose::of(task, launch) == Purpose::Building && !changed.is_empty())
        .then(|| format!("Files: {}", changed.iter().cloned().collect::<Vec<_>>().join(", ")));
    let warnings = launch.brief_checks.iter().flat_map(|check| &check.warnings).map(|it| format!("Warning: {it}"));
    let skipped = launch.brief_checks.iter().flat_map(|check| &check.skipped);
    let skipped = skipped.map(|why| format!("The decision model was skipped: {why}"));
    parts.push(list(files.into_iter().chain(warnings).chain(skipped).chain(handoff.findings.iter().map(finding))));
    parts.retain(|part| !part.is_empty());
    Some(parts.join("\n\n"))
}

fn gates(task: &Task) -> String {
    list(task.latest_results().into_iter().map(|result| {
        let waived = task.waivers.get(&result.name).map(|why| format!("; waived: {why}")).unwrap_or_default();
        format!("{}: {} on tree {}{waived}", result.name, result.outcome.name(), short(&result.tree))
    }))
}

fn issues(task: &Task) -> String {
    let issues = task.list.issues.iter().map(|issue| {
        let state = match issue.state {
            IssueState::Open => "open".to_owned(),
            IssueState::Closed => format!("closed: {}", issue.why.as_deref().unwrap_or_default()),
        };
        format!("{} by {}: {} ({state})", issue.id, issue.by, finding(&issue.finding))
    });
    list(
        issues.chain(
            task.list.inbox().map(|it| format!("{} by {}: {} (in the inbox)", it.id, it.by, finding(&it.finding))),
        ),
    )
}

/// Work that did not stand: blocked or undone, replaced by a later try, or ended without a handoff.
fn dropped(task: &Task) -> String {
    let entry = |launch: &Launch| {
        let number = launch.order.number;
        let handoff = launch.handoff();
        let is_replaced = launch.order.duty == Duty::Step
            && match Purpose::of(task, launch) {
                Purpose::Building => was_redone(task, launch),
                Purpose::Planning => !task.steps[launch.order.step].handoffs.contains(&number),
                Purpose::Review | Purpose::Handoffs => false,
            };
        let mut causes = Vec::new();
        if let Some(Outcome::Ended(ending @ (Ending::Exited { .. } | Ending::TimedOut))) = &launch.outcome {
            causes.push(format!("It {}", ended(ending)));
        }
        causes.extend(handoff.filter(|it| it.verdict == Verdict::Blocked).map(|_| "It was blocked".to_owned()));
        let undone = task.flags.iter().filter(|flag| flag.launch == number).flat_map(|flag| &flag.violations);
        causes.extend(undone.map(|violation| format!("Undone: {} ({})", violation.path, violation.why)));
        if causes.is_empty() && !(is_replaced && handoff.is_some()) {
            return None;
        }
        causes.extend(red_gates(task, launch));
        let said =
            handoff.into_iter().flat_map(|it| std::iter::once(&it.summary).chain(&it.artifact)).map(|it| quote(it));
        let parts = [format!("### {}", who(task, launch))].into_iter().chain(said).chain([list(causes)]);
        Some(parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n"))
    };
    task.launches.iter().filter_map(entry).collect::<Vec<_>>().join("\n\n")
}

/// The step's gates that failed on the tree that a launch left.
fn red_gates(task: &Task, launch: &Launch) -> Vec<String> {
    let edit = task.edits.iter().find(|edit| edit.launch == Some(launch.order.number));
    let tree = edit.map_or(&launch.order.tree, |edit| &edit.to);
    let wanted = task.plan().flow.steps[launch.order.step].gates.iter().filter(|gate| !gate.must_fail);
    let results = wanted.filter_map(|gate| task.gates.iter().find(|it| it.name == gate.name && it.tree == *tree));
    let failed = results.filter(|result| result.outcome != GateOutcome::Green);
    let last_line = |output: &str| output.trim_end().lines().last().map(|line| format!(": {line}")).unwrap_or_default();
    failed.map(|it| format!("Gate {}: {}{}", it.name, it.outcome.name(), last_line(&it.output))).collect()
}

fn dismissed(task: &Task) -> String {
    list(task.list.findings.iter().filter_map(|raised| {
        let Some(Fate::Dismissed { by, why }) = &raised.fate else { return None };
        Some(format!("{} by {}: {}. Dismissed by {by}: {why}", raised.id, raised.by, finding(&raised.finding)))
    }))
}

fn launches(task: &Task, now: Time) -> String {
    let rows = task.launches.iter().map(|launch| {
        let usage = launch.usage.clone().unwrap_or_default();
        let models = usage.tokens.keys().cloned().collect::<Vec<_>>().join(", ");
        let outcome = match &launch.outcome {
            None => if task.interrupted { "was interrupted" } else { "is at work" }.to_owned(),
            Some(Outcome::Handoff(handoff)) => handoff.verdict.name().to_owned(),
            Some(Outcome::Ended(ending)) => ended(ending),
        };
        let skipped = (usage.skipped_lines > 0).then(|| format!(" (log lines skipped: {})", usage.skipped_lines));
        vec![
            launch.order.number.to_string(),
            who(task, launch),
            match (models.is_empty(), usage.swapped_model) {
                (true, _) => "unknown".to_owned(),
                (false, true) => format!("{models} (not the one asked for)"),
                (false, false) => models,
            },
            format!("{}{}", TokenCount::of([launch]), skipped.unwrap_or_default()),
            usage.cost_usd.map_or_else(|| "unknown".to_owned(), |cost| format!("${cost:.4}")),
            span(effort::duration(task, launch, now)),
            outcome,
        ]
    });
    table(&["#", "Who", "Model", "Tokens", "API cost", "Time", "Outcome"], rows)
}

fn who(task: &Task, launch: &Launch) -> String {
    let order = &launch.order;
    format!("{}, try {}, {} ({})", task.plan().flow.steps[order.step].id, order.attempt, order.role, order.agent)
}

fn ended(ending: &Ending) -> String {
    match ending {
        Ending::Exited { code, .. } => format!("exited with code {code} and no handoff"),
        Ending::TimedOut => "timed out".to_owned(),
        Ending::Unavailable { cause, .. } => cause.describe().to_owned(),
        Ending::Interrupted => "was interrupted".to_owned(),
    }
}

fn finding(finding: &Finding) -> String {
    let place = finding.place().map(|place| format!(", {place}")).unwrap_or_default();
    let repro = finding.repro.as_ref().map(|repro| format!("; to see it: {repro}")).unwrap_or_default();
    format!("{} [{}{place}]{repro}", finding.title, finding.severity.name())
}

/// Text as a Markdown quotation.
pub fn quote(text: &str) -> String {
    let lines = text.trim_matches('\n').lines().map(|line| format!("> {line}").trim_end().to_owned());
    lines.collect::<Vec<_>>().join("\n")
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    let item = |text: String| format!("- {}", text.trim().lines().collect::<Vec<_>>().join("\n  "));
    items.into_iter().map(item).collect::<Vec<_>>().join("\n")
}

fn table(headings: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let row = |cells: Vec<String>| {
        format!("| {} |", cells.iter().map(|it| headline(it, 200).replace('|', "\\|")).collect::<Vec<_>>().join(" | "))
    };
    let rows: Vec<String> = rows.map(row).collect();
    if rows.is_empty() {
        return String::new();
    }
    format!("| {} |\n|{}\n{}", headings.join(" | "), "---|".repeat(headings.len()), rows.join("\n"))
}
