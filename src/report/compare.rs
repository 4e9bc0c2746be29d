//! One side of a comparison: what an agent made of the goal, and at what cost.

use anyhow::Result;
use serde::Serialize;

use super::effort::{self, Purpose, Split, TokenCount};
use crate::engine::{State, Task, Time, Waiting};
use crate::places::Places;
use crate::text::{headline, span};
use crate::workspace;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Rival {
    pub id: String,
    /// The profiles that built.
    pub agents: Vec<String>,
    pub state: State,
    pub waiting: Option<Waiting>,
    pub tree: String,
    /// Each gate that has run, with its outcome on this tree.
    pub gates: Vec<(String, Option<&'static str>)>,
    /// Launches that built.
    pub builds: usize,
    pub findings: usize,
    pub open_issues: usize,
    pub red_flags: usize,
    pub files: usize,
    pub lines_added: u64,
    pub lines_removed: u64,
    pub tokens: TokenCount,
    pub ms: u64,
    /// The builder's last word.
    pub summary: Option<String>,
}

impl Rival {
    pub fn of(places: &Places, task: &Task, now: Time) -> Result<Self> {
        let start = task.start.as_ref().unwrap_or(&task.spec.origin.start);
        let files = workspace::diff_files(places, &start.base.tree, &task.tree)?;
        let lines = || files.iter().filter_map(|file| file.lines);
        let builds = || task.launches.iter().filter(|launch| Purpose::of(task, launch) == Purpose::Building);
        let on_this_tree = |name: &String| (name.clone(), task.result(name).map(|result| result.outcome.name()));
        Ok(Self {
            id: task.id().to_owned(),
            agents: effort::agents(task, Purpose::Building).into_iter().map(str::to_owned).collect(),
            state: task.state(),
            waiting: task.waiting().map(|(kind, _)| kind),
            tree: task.tree.clone(),
            gates: task.latest_results().into_iter().map(|result| on_this_tree(&result.name)).collect(),
            builds: builds().count(),
            findings: task.list.findings.len(),
            open_issues: task.list.open().count(),
            red_flags: task.flags.len(),
            files: files.len(),
            lines_added: lines().map(|(added, _)| u64::from(added)).sum(),
            lines_removed: lines().map(|(_, removed)| u64::from(removed)).sum(),
            tokens: TokenCount::of(&task.launches),
            ms: Split::time([task], now).total(),
            summary: builds().rev().find_map(|launch| launch.handoff()).map(|handoff| handoff.summary.clone()),
        })
    }

    /// A label and a short text for each fact. Every rival has the same labels.
    pub fn facts(&self) -> [(&'static str, String); 11] {
        let gates = self.gates.iter().map(|(name, outcome)| format!("{name} {}", outcome.unwrap_or("not run")));
        let waiting = self.waiting.filter(|_| self.state == State::Waiting).map(|kind| format!(" ({})", kind.name()));
        [
            ("task", self.id.clone()),
            ("agent", self.agents.join("+")),
            ("state", format!("{}{}", self.state.name(), waiting.unwrap_or_default())),
            ("gates", gates.collect::<Vec<_>>().join(", ")),
            ("builds", self.builds.to_string()),
            ("findings", format!("{}, {} open", self.findings, self.open_issues)),
            ("red flags", self.red_flags.to_string()),
            ("files", format!("{}, +{} -{}", self.files, self.lines_added, self.lines_removed)),
            ("tokens", self.tokens.to_string()),
            ("time", span(self.ms)),
            ("summary", headline(self.summary.as_deref().unwrap_or_default(), 34)),
        ]
    }
}
