//! The engine's effects. The work that a task wants is a function of its state: the server starts
//! what is wanted and cancels what no longer is. So every job must be safe to run again after a crash.

use super::facts::{Revision, Time};
use super::plan::Gate;
use super::scope::Scope;

#[derive(Clone, Debug, PartialEq)]
pub enum Job {
    /// Make the branch and the worktree, and run `setup`.
    Prepare,
    /// Run this launch's process.
    Run(u32),
    Look(Look),
    /// Make the worktree hold `to` where it holds `from`, with `head` checked out.
    Restore {
        from: String,
        to: String,
        head: Revision,
    },
    Gates(GateRun),
    Baseline(GateRun),
    Commit(CommitOrder),
    /// Move the task's branch, and the worktree's `HEAD` and index, to this commit.
    Publish(Revision),
    Land(Revision),
    /// Create the children of this launch's handoff.
    Split(u32),
    /// Carry on at this time.
    WakeAt(Time),
}

/// Snapshot the worktree.
#[derive(Clone, Debug, PartialEq)]
pub struct Look {
    /// The `N` of `refs/tenon/snapshots/ID/N`.
    pub number: u32,
    /// The snapshot before.
    pub before: String,
    /// Where `HEAD` and the task's branch belong.
    pub head: Revision,
    pub author: Author,
}

/// Who made the changes since the snapshot before.
#[derive(Clone, Debug, PartialEq)]
pub enum Author {
    /// Its changes are audited.
    Role { launch: u32, scope: Scope },
    /// All changes count, and then these paths are taken from these trees.
    User { restore: Vec<(String, Vec<String>)> },
}

#[derive(Clone, Debug, PartialEq)]
pub struct GateRun {
    pub gates: Vec<(String, Gate)>,
    pub tree: String,
    /// The gate checkout's `HEAD`.
    pub head: Revision,
    /// Pattern gates read the lines added since this tree.
    pub since: String,
    pub artifact: Option<String>,
    pub setup: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CommitOrder {
    pub tree: String,
    pub parent: Revision,
    /// The second parent, when a moved base is being merged.
    pub merges: Option<String>,
    pub message: String,
    /// Hooks may need what it installs.
    pub setup: Option<String>,
}
