//! A task's state: the fold of its events.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::facts::{BriefCheck, Ending, GateResult, Revision, Start, Time, Usage, Violation};
use super::handoff::{Brief, Handoff};
use super::issues::IssueList;
use super::phase::{Duty, Phase};
use super::plan::{AgentChoice, Plan};

#[derive(Clone, Debug, PartialEq)]
pub struct Task {
    pub spec: Spec,
    pub created: Time,
    pub updated: Time,
    /// When the task last became done or aborted.
    pub ended: Option<Time>,
    /// The user's changes to the goal, oldest first.
    pub amendments: Vec<String>,
    /// How many of them a step's role has been shown.
    pub amendments_seen: usize,
    pub phase: Phase,
    /// The server ended while work was in progress. Nothing runs until `resume`.
    pub interrupted: bool,
    /// Why Tenon itself could not go on, such as a full disk. The task is then also `interrupted`.
    pub stall: Option<String>,
    /// The index of the present step.
    pub cursor: usize,
    pub steps: Vec<StepState>,
    pub lead_tries: Tries,
    pub arbiter_tries: Tries,
    /// Launch `n` is at index `n - 1`.
    pub launches: Vec<Launch>,
    pub launch_limit: u32,
    pub token_limit: Option<u64>,
    /// The sandbox tier of the latest launch.
    pub sandbox: String,
    /// Absent until the worktree exists.
    pub start: Option<Start>,
    /// The latest snapshot.
    pub tree: String,
    pub snapshots: u32,
    /// The tip of the task's branch.
    pub head: Revision,
    /// Where the diff for review and sign-off begins.
    pub base: Revision,
    /// The tree from which pattern gates count added lines. Unlike `base`, it stays put over a commit.
    pub since: String,
    /// A moved base that the next commit merges.
    pub merging: Option<Merging>,
    /// Where that merge stood when the user aborted it. The commit before it can still be landed.
    pub aborted_merge: Option<Phase>,
    pub commits: Vec<Revision>,
    pub wants_landing: bool,
    pub landed: bool,
    /// Every change to the tree, oldest first.
    pub edits: Vec<Edit>,
    /// Every gate result but those on the starting tree, oldest first.
    pub gates: Vec<GateResult>,
    /// The command gates on the starting tree, once they have run.
    pub baseline: Option<Vec<GateResult>>,
    /// The user's reason, by gate.
    pub waivers: BTreeMap<String, String>,
    pub flags: Vec<Flag>,
    /// Patterns that the user opened, and how many of them have had their files restored.
    pub allowed: Vec<String>,
    pub restored: usize,
    pub list: IssueList,
    pub notes: Vec<Note>,
    /// The user's active time in Tenon's own views.
    pub attended_ms: u64,
    /// What went wrong with the latest commit or landing.
    pub trouble: Option<String>,
}

/// What a task is given when it is created.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spec {
    pub id: String,
    pub goal: String,
    pub plan: Plan,
    pub origin: Origin,
    /// Tasks that must finish first.
    #[serde(default)]
    pub after: Vec<String>,
    #[serde(default)]
    pub parent: Option<String>,
    /// A child task's brief.
    #[serde(default)]
    pub brief: Option<Brief>,
    /// The agent for every role that writes, in a comparison.
    #[serde(default)]
    pub writer: Option<AgentChoice>,
    /// The other tasks of a comparison.
    #[serde(default)]
    pub rivals: Vec<String>,
    /// Tokens.
    #[serde(default)]
    pub budget: Option<u64>,
}

/// Where a task comes from, as `new` found it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// The user's checkout, with bytes that are not UTF-8 escaped as `\xNN`.
    pub checkout: String,
    /// The branch that `land` brings the work into; none on a detached `HEAD`.
    pub branch: Option<String>,
    pub start: Start,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StepState {
    pub tries: Tries,
    /// Times that this review has sent work back.
    pub rounds: u32,
    /// The launches whose handoffs last stood as this step's work.
    pub handoffs: Vec<u32>,
    /// The step has passed at least once.
    pub passed: bool,
    /// The files that its roles changed.
    pub changed: BTreeSet<String>,
    /// The latest brief that a review or the lead sent back to it.
    pub fix_brief: Option<Brief>,
}

/// Tries in a row.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tries {
    /// With the one in progress.
    pub used: u32,
    pub allowed: u32,
    /// Why the latest one failed.
    pub failure: Option<Failure>,
}

/// Whose tries are counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Seat {
    Step,
    Lead,
    Arbiter,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Failure {
    /// Results that were not what the step needs. A green one is a `!gate` that passed.
    Gates(Vec<GateResult>),
    /// The red flag of this launch.
    Flag(u32),
    /// This launch exited or timed out.
    NoHandoff(u32),
    /// This launch said `blocked`.
    Blocked(u32),
    /// The step needs a brief or a change of the role's own, and got neither.
    NoBrief,
}

/// One process of one role.
#[derive(Clone, Debug, PartialEq)]
pub struct Launch {
    pub order: Order,
    pub started: Time,
    pub ended: Option<Time>,
    /// Absent while it runs.
    pub outcome: Option<Outcome>,
    /// Why its pane needs a person.
    pub needs_person: Option<String>,
    pub usage: Option<Usage>,
    /// One for the handoff's brief, or one for each child's.
    pub brief_checks: Vec<BriefCheck>,
}

/// What a launch is started for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Order {
    pub number: u32,
    pub role: String,
    pub step: usize,
    pub duty: Duty,
    /// The try that it belongs to, from 1.
    pub attempt: u32,
    pub agent: AgentChoice,
    pub vendor: String,
    pub sandbox: String,
    /// The tree on which it begins.
    pub tree: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Handoff(Box<Handoff>),
    Ended(Ending),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Edit {
    /// Absent for the user's own.
    pub launch: Option<u32>,
    pub from: String,
    pub to: String,
    pub paths: Vec<String>,
}

/// A red flag: changes outside a role's scope, which the audit undid.
#[derive(Clone, Debug, PartialEq)]
pub struct Flag {
    pub launch: u32,
    pub role: String,
    pub violations: Vec<Violation>,
    /// The tree that still holds them.
    pub found: String,
}

/// Words from the user or the lead to a step's role, or to the lead or arbiter at that step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Note {
    pub by: String,
    pub step: usize,
    pub seat: Seat,
    pub text: String,
    /// The duty has been done since, so later prompts leave the note out.
    #[serde(skip)]
    pub settled: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Merging {
    pub base: Revision,
    pub conflicts: Vec<String>,
}

impl Launch {
    pub fn is_live(&self) -> bool {
        self.outcome.is_none()
    }

    pub fn handoff(&self) -> Option<&Handoff> {
        match self.outcome.as_ref()? {
            Outcome::Handoff(handoff) => Some(handoff),
            Outcome::Ended(_) => None,
        }
    }

    pub fn ending(&self) -> Option<&Ending> {
        match self.outcome.as_ref()? {
            Outcome::Handoff(_) => None,
            Outcome::Ended(ending) => Some(ending),
        }
    }
}

impl Duty {
    pub fn seat(&self) -> Seat {
        match self {
            Self::Step => Seat::Step,
            Self::Arbiter { .. } => Seat::Arbiter,
            Self::Lead { .. } | Self::Talk => Seat::Lead,
        }
    }
}
