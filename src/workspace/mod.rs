//! Everything that Tenon does with git: worktrees, snapshots, the audit, the checkouts for gates
//! and commits, and landing. It decides nothing about a task's course.
//!
//! Two rules hold throughout. Each job may be run again after a crash at any moment. And nothing
//! in a checkout is trusted: git is told its folder, index, attributes and excludes from outside.

mod attributes;
mod audit;
mod checkout;
mod clean;
mod commit;
mod diff;
mod files;
mod furnish;
#[cfg(test)]
pub mod fuzz;
mod git;
mod ignore;
mod include;
mod index;
mod land;
mod look;
mod name;
mod origin;
mod output;
mod pool;
mod record;
mod refresh;
mod release;
mod restore;
mod scan;
mod shell;
mod trash;
mod worktree;

use std::path::PathBuf;

use anyhow::Result;

pub use clean::{CleanOptions, Cleaning, TaskCleaning, clean};
pub use commit::{Staged, run_commit};
pub use diff::{
    Blob, Blobs, Change, ChangeKind, DiffOptions, Entry, FileDiff, diff, diff_files, files_of, read_diff, read_file,
};
pub use furnish::is_manifest;
pub use name::{path_of, path_text};
pub use origin::{branch_exists, origin, usable_git};
pub use output::Warmth;
pub use pool::Lease;
pub use trash::empty_trash;

use crate::engine::Origin;
use crate::places::Places;
use crate::process::Env;
pub(crate) use git::Git;

/// Where one task's jobs are done.
#[derive(Clone, Debug)]
pub struct Site {
    pub places: Places,
    pub task: String,
    pub origin: Origin,
    /// The environment of the client that last drove the task.
    pub env: Env,
}

impl Site {
    /// Git on the repository's objects and refs.
    fn git(&self) -> Result<Git> {
        Git::guarded(&self.env, &self.places.repo()?.common_dir)
    }

    fn branch(&self) -> String {
        format!("refs/heads/{}", crate::engine::branch_of(&self.task))
    }

    /// A ref that keeps one of this task's trees or commits from git's garbage collection.
    fn snapshot_ref(&self, name: impl std::fmt::Display) -> String {
        format!("refs/tenon/snapshots/{}/{name}", self.task)
    }

    fn user_checkout(&self) -> PathBuf {
        path_of(&self.origin.checkout)
    }

    /// What Tenon knows about the task's worktree, where no role can reach it.
    fn home(&self) -> PathBuf {
        self.places.task(&self.task).join("workspace")
    }

    /// Holds what had to leave the worktree and is in no snapshot.
    fn kept(&self) -> PathBuf {
        self.places.task(&self.task).join("kept")
    }
}
