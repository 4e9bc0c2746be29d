//! Where a task stands, and what it does next. A phase carries its own continuation, so a task
//! goes on from its journal alone.

use serde::{Deserialize, Serialize};

use super::facts::Time;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    Queued,
    /// The worktree is being made.
    Preparing,
    /// Roles are at work.
    Working(Turn),
    /// The roles have stopped, and their changes are being checked against their scope.
    Auditing {
        turn: Turn,
        detour: Option<Detour>,
    },
    /// The worktree is being read for the user's own edits.
    Syncing {
        then: Next,
    },
    /// The worktree holds `from` and is being made to hold the task's tree.
    Restoring {
        from: String,
        then: Next,
    },
    /// A turn's gates are running.
    Gating(Turn),
    /// The gates before sign-off are running.
    Proving,
    Waiting(Wait),
    /// The approving client is running `git commit`.
    Committing(Approval),
    /// The task's branch is being moved to the new commit.
    Publishing,
    Landing,
    /// The children of this launch's handoff are being created.
    Splitting {
        launch: u32,
    },
    Done,
    Aborted,
}

/// One try at a duty, by one role or by several side by side.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub duty: Duty,
    pub launches: Vec<u32>,
    /// The audit found changes outside the scope.
    pub flagged: bool,
    /// The roles changed the tree.
    pub wrote: bool,
}

/// Why a role is launched.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Duty {
    /// The work of the present step.
    Step,
    /// Ruling on the present step's review: its reviewers disagree, or its rounds are spent.
    Arbiter { dispute: bool, review: Review },
    /// The lead's work between steps. Unless it sends the work elsewhere, `then` follows.
    Lead { cause: Cause, then: Box<Next> },
    /// A conversation that the user opened with the lead. It runs on a copy of the tree, beside whatever else runs.
    Talk,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    Inbox,
    RedFlag,
    Blocked,
    /// Issues are open before sign-off.
    OpenIssues,
    /// The user rejected the sign-off.
    Feedback,
}

/// A review that wants changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Review {
    pub findings: Vec<String>,
    /// The arbiter has already ruled for changes.
    pub upheld: bool,
    /// The step that the lead chose in place of the review's `back`.
    pub to: Option<usize>,
}

/// What the engine does next.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Next {
    Prepare,
    /// Begin a step anew.
    Enter(usize),
    /// Spend another try, if one is left. The handoffs of `keep` stand.
    Retry {
        duty: Duty,
        keep: Vec<u32>,
    },
    /// Launch each role that has no handoff in `keep`, at no cost in tries.
    Launch {
        duty: Duty,
        keep: Vec<u32>,
    },
    /// Weigh an audited turn.
    Judge(Turn),
    Gate(Turn),
    /// Send the work back, or to the arbiter, or to the user.
    Return(Review),
    /// Act on the user's feedback, once the lead has triaged it.
    Rework {
        findings: Vec<String>,
    },
    /// The present step has passed.
    Pass,
    /// Leave the present step, by way of its sign-off if it has one.
    Advance,
    /// Head for sign-off, by way of the lead while issues are open.
    SignOff,
    /// Run the gates before sign-off.
    Prove,
    Commit(Approval),
    /// Take in the user's edits first.
    Sync(Box<Next>),
    Wait(Box<Wait>),
}

/// What the user asked for while a turn was in progress. It takes effect after the audit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Detour {
    /// Go on, with fresh launches.
    Relaunch,
    Pause,
    Send(usize),
}

/// A task that waits for a person, and what each answer does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Wait {
    pub kind: Waiting,
    pub why: String,
    /// Follows `retry`, `resume` or `waive`.
    pub retry: Option<Next>,
    /// Follows `accept`.
    pub accept: Option<Next>,
    /// When a quota resets.
    pub until: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Waiting {
    SignOff,
    Confirm,
    Tries,
    Launches,
    Budget,
    Blocked,
    Rounds,
    Gate,
    Agent,
    Quota,
    Paused,
}

/// A person's approval of one tree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    pub tree: String,
    /// The whole commit message, with Tenon's trailers.
    pub message: String,
    /// Land the commit when the task ends.
    pub land: bool,
}

impl Waiting {
    pub fn name(self) -> &'static str {
        match self {
            Self::SignOff => "sign-off",
            Self::Confirm => "confirm",
            Self::Tries => "tries",
            Self::Launches => "launches",
            Self::Budget => "budget",
            Self::Blocked => "blocked",
            Self::Rounds => "rounds",
            Self::Gate => "gate",
            Self::Agent => "agent",
            Self::Quota => "quota",
            Self::Paused => "paused",
        }
    }
}
