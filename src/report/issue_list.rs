//! A task's issue list as Markdown.

use crate::engine::{Fate, Finding, IssueState, Task};

pub fn markdown(task: &Task) -> String {
    let list = &task.list;
    let issues = |state| {
        let mut issues: Vec<_> = list.issues.iter().filter(|issue| issue.state == state).collect();
        issues.sort_by_key(|issue| issue.finding.severity);
        issues.iter().map(|it| entry(&it.id, &it.finding, &it.by, it.why.as_deref())).collect::<String>()
    };
    let dismissed = list.findings.iter().filter_map(|it| match &it.fate {
        Some(Fate::Dismissed { by, why }) => Some(entry(&it.id, &it.finding, &it.by, Some(&format!("{why} ({by})")))),
        _ => None,
    });
    let sections = [
        ("Inbox", list.inbox().map(|it| entry(&it.id, &it.finding, &it.by, None)).collect()),
        ("Open", issues(IssueState::Open)),
        ("Closed", issues(IssueState::Closed)),
        ("Dismissed", dismissed.collect()),
    ];
    let filled = sections.iter().filter(|(_, entries)| !entries.is_empty());
    let body: String = filled.map(|(heading, entries)| format!("\n## {heading}\n\n{entries}")).collect();
    format!("# Issues of {}\n{}", task.id(), if body.is_empty() { "\nNone.\n" } else { &body })
}

fn entry(id: &str, finding: &Finding, by: &str, why: Option<&str>) -> String {
    let place = finding.place().map(|place| format!(" at `{place}`")).unwrap_or_default();
    let head = format!("- **{id}** ({}) {}{place}, raised by {by}", finding.severity.name(), finding.title);
    let details = [("Repro", finding.repro.as_deref()), ("Why", why)];
    let details = details.iter().filter_map(|(label, text)| Some(format!("  - {label}: {}", (*text)?)));
    [head].into_iter().chain(details).map(|line| line.trim_end().replace('\n', "\n    ") + "\n").collect()
}
