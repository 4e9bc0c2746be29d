//! Everything that can happen to a task.

use serde::{Deserialize, Serialize};

use super::facts::{BriefCheck, Ending, GateResult, Landing, Revision, Snapshot, Start, Usage};
use super::handoff::{Brief, Finding, Handoff, Triage};

#[derive(Clone, Debug)]
pub enum Input {
    User(Command),
    /// From a launch, which the server knows by its socket.
    Role(u32, Report),
    /// The result of the job that the present phase wants.
    Finished(Finished),
    Baseline(Vec<GateResult>),
    /// The queue has room, and the tasks that this one follows are done.
    Admitted,
    /// This task, which the queued one follows, was aborted.
    Stranded(String),
    /// The server is ending, or finds that it ended, while work was in progress.
    Interrupted,
    /// Tenon cannot go on with the task until the user has seen to this.
    Stalled(String),
}

/// What a person can tell a task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Command {
    Approve {
        tree: String,
        message: Option<String>,
        land: bool,
    },
    /// `comments` are on lines of the diff. The text may be empty when there are some.
    Reject {
        text: String,
        comments: Vec<Finding>,
    },
    Accept,
    Retry {
        text: Option<String>,
    },
    Send {
        step: String,
        text: String,
    },
    Waive {
        gate: String,
        why: String,
    },
    Pause,
    Resume,
    Amend {
        text: String,
    },
    Allow {
        pattern: String,
    },
    Triage(Triage),
    /// Open a conversation with the lead.
    Talk,
    /// Take in the user's edits to the worktree, and gate them before sign-off.
    Refresh,
    Abort,
    Land,
    /// The user was active in this task's views for so long.
    Attend {
        ms: u64,
    },
}

#[derive(Clone, Debug)]
pub enum Report {
    Handoff {
        handoff: Box<Handoff>,
        checks: Vec<BriefCheck>,
    },
    BriefBlocked(Box<Brief>, BriefCheck),
    Triage(Triage),
    /// Why the pane needs a person, or nothing once it no longer does.
    NeedsPerson(Option<String>),
    Ended(Ending),
    Used(Usage),
}

#[derive(Clone, Debug)]
pub enum Finished {
    Prepared(Start),
    Snapshot(Snapshot),
    Gates(Vec<GateResult>),
    Committed(Revision),
    Landing(Landing),
    /// A job with nothing to report has succeeded.
    Done,
    /// The job could not be done.
    Failed(String),
}
