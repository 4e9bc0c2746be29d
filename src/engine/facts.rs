//! What the outside world reports to the engine: trees, audits, gate results, how a launch ended.
//! Paths are relative to the worktree, with bytes that are not UTF-8 escaped as `\xNN`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Milliseconds since the Unix epoch.
pub type Time = u64;

/// A commit and its tree.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Revision {
    pub commit: String,
    pub tree: String,
}

/// The worktree as a task finds it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Start {
    /// Where the task's branch begins.
    pub head: Revision,
    /// What the worktree holds: `head`'s tree, or the uncommitted work that is to be reviewed.
    pub tree: String,
    /// Where diffs begin: `head`, or the point at which a branch under review left its base.
    pub base: Revision,
}

/// One look at the worktree. Looking changes no file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    /// The tree that was found.
    pub found: String,
    /// The tree that counts: without what an audit undoes, with what `allow` restores.
    pub tree: String,
    /// The paths in which `tree` differs from the snapshot before.
    pub changed: Vec<String>,
    /// What a role did outside its scope.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub violations: Vec<Violation>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Violation {
    /// A file, or `.git` for git's own state.
    pub path: String,
    /// Such as "frozen" or "HEAD was moved".
    pub why: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GateResult {
    pub name: String,
    pub tree: String,
    pub outcome: GateOutcome,
    /// The end of the output. `Places::gate_log` holds more.
    pub output: String,
    pub ms: u64,
    /// It ran beside build output from another tree, so a green is not yet proof.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub warm: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum GateOutcome {
    Green,
    Red,
    /// Ran past its limit: not green, and no proof that it is red.
    TimedOut,
    /// Could not run.
    Broken,
}

/// How a launch ended when there was no handoff.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    /// `screen` is the end of what the pane showed.
    Exited {
        code: i32,
        screen: String,
    },
    TimedOut,
    /// The agent could not work, through no fault of the role. This costs no try.
    Unavailable {
        cause: Unavailable,
        detail: String,
        until: Option<Time>,
    },
    /// A crash or the user cut it short. This costs no try.
    Interrupted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Unavailable {
    Limit,
    Outage,
    Login,
    /// The program or its sandbox could not be started.
    CannotStart,
}

/// What a launch used, from the CLI's own log.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// By the model that really ran. Empty means unknown, not zero.
    pub tokens: BTreeMap<String, Tokens>,
    pub cost_usd: Option<f64>,
    /// A model other than the one asked for ran.
    pub swapped_model: bool,
    /// The shell commands that the role ran.
    pub commands: Vec<String>,
    /// Torn or unknown lines in the log.
    pub skipped_lines: u32,
    /// The user's active time in the pane.
    pub attended_ms: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    /// Without `cached`.
    pub input: u64,
    pub cached: u64,
    pub output: u64,
}

/// The brief check's word on one brief.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BriefCheck {
    /// Any of these refuses the handoff.
    pub blocks: Vec<String>,
    pub warnings: Vec<String>,
    /// Why the decision model, though configured, gave no answer.
    pub skipped: Option<String>,
}

/// What came of trying to bring a task's commit into its base.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Landing {
    Landed,
    /// The base has moved. `tree` is the merge, with markers in the `conflicts`. No file has changed yet.
    Moved {
        base: Revision,
        tree: String,
        conflicts: Vec<String>,
    },
    Refused(String),
}

impl Tokens {
    pub fn total(self) -> u64 {
        self.input.saturating_add(self.cached).saturating_add(self.output)
    }
}

impl Usage {
    pub fn total_tokens(&self) -> Option<u64> {
        self.tokens.values().map(|tokens| tokens.total()).reduce(u64::saturating_add)
    }
}

impl GateOutcome {
    pub fn name(self) -> &'static str {
        match self {
            Self::Green => "green",
            Self::Red => "red",
            Self::TimedOut => "timed out",
            Self::Broken => "broken",
        }
    }

    /// The words that follow a gate's name in a sentence.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Green => "is green",
            Self::Red => "is red",
            Self::TimedOut => "timed out",
            Self::Broken => "is broken",
        }
    }
}

impl Unavailable {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Limit => "hit its usage limit",
            Self::Outage => "cannot reach its service",
            Self::Login => "is not logged in",
            Self::CannotStart => "could not start",
        }
    }
}
