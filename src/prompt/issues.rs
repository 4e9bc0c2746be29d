//! The part of the issue list that a launch sees.

use std::cmp::Reverse;

use super::cut;
use super::page::Page;
use crate::engine::{Duty, Fate, Finding, USER};
use crate::text::headline;

const LEAST_ROOM: usize = 500;
const MOST_ROOM: usize = 8_000;

/// An entry of a list: its id with what is known of its origin, and the finding.
type Entry<'a> = (String, &'a Finding);

impl Page<'_> {
    /// The open issues take about `room` bytes at most.
    pub fn issues(&mut self, room: usize) {
        let list = &self.task.list;
        let is_arbiter = matches!(self.order.duty, Duty::Arbiter { .. });
        let judges = is_arbiter || self.leads();
        let label = |id: &str, by: &str| if judges || by == USER { format!("{id} from the {by}") } else { id.into() };
        if self.leads() {
            let inbox = list.inbox().map(|raised| (label(&raised.id, &raised.by), &raised.finding));
            self.list("Inbox", inbox.collect(), MOST_ROOM);
        }
        if !self.plays_step() || self.step.sees("issues") {
            let open = list.open().filter(|issue| judges || self.task.concerns(self.order, issue));
            let open = open.map(|issue| (label(&issue.id, &issue.by), &issue.finding)).collect();
            self.list("Open issues", open, if judges { MOST_ROOM } else { room.clamp(LEAST_ROOM, MOST_ROOM) });
        }
        if self.leads() && list.inbox().next().is_some() {
            // A fresh lead would not know that a reviewer is repeating itself.
            let dismissed = list.findings.iter().rev().filter_map(|raised| match &raised.fate {
                Some(Fate::Dismissed { why, .. }) => {
                    Some(format!("{}: {}", headline(&raised.finding.title, 100), headline(why, 160)))
                }
                _ => None,
            });
            let dismissed = cut::bullets(dismissed);
            if !dismissed.is_empty() {
                self.section("Dismissed before", "");
                self.quote(&dismissed, 2_000, "dismissed.md");
            }
        }
    }

    /// Whole where it fits. Else the titles of the gravest and newest, and a pointer.
    fn list(&mut self, title: &str, mut entries: Vec<Entry>, room: usize) {
        if entries.is_empty() {
            return;
        }
        let whole = cut::bullets(entries.iter().map(|(label, finding)| format!("{label} {}", describe(finding))));
        let room = room.saturating_sub(format!("\n## {title}\n\n\n").len());
        if whole.len() <= room {
            return self.section(title, whole);
        }
        let path = self.attach(&format!("{}.md", title.to_lowercase().replace(' ', "-")), &whole, None);
        let pointer = format!("{} in all. Before you start, read them in full in {path}", entries.len());
        let mut ranked: Vec<_> = entries.drain(..).enumerate().collect();
        ranked.sort_by_key(|(index, (_, finding))| (finding.severity, Reverse(*index)));
        let titles = ranked.iter().map(|(_, (label, finding))| format!("{label}: {}", headline(&finding.title, 100)));
        self.section(title, cut::head(&cut::bullets(titles), room.saturating_sub(pointer.len() + 2)));
        self.say(pointer);
    }
}

pub(super) fn describe(finding: &Finding) -> String {
    let place = finding.place().map(|place| format!(", {place}")).unwrap_or_default();
    let repro = finding.repro.as_ref().map(|repro| format!("\nRepro: {repro}")).unwrap_or_default();
    format!("({}{place}) {}{repro}", finding.severity.name(), finding.title)
}
