//! Making a task's branch and worktree, and moving them on to a new commit.

use anyhow::{Context, Result, bail};

use super::checkout::{Checkout, Head};
use super::furnish::Order;
use super::git::both;
use super::record::Record;
use super::scan::known_now;
use super::{Site, files, ignore, include};
use crate::engine::{Revision, Start, branch_of};
use crate::process::Cancel;
use crate::sandbox::Sandbox;

impl Site {
    /// Makes the branch and the worktree, and runs `setup`. `follows` is a commit or ref to start
    /// from instead of the origin.
    pub fn prepare(
        &self,
        follows: Option<&str>,
        setup: Option<&str>,
        sandbox: &Sandbox,
        cancel: &Cancel,
    ) -> Result<Start> {
        let worktree = self.worktree()?;
        if let Some(start) = Record::load(&worktree.home)?.start {
            return Ok(start);
        }
        let start = match follows {
            Some(name) => {
                let head = worktree.git.revision(name)?;
                let head = head.with_context(|| format!("{name}, from which this task was to start, is gone"))?;
                Start { tree: head.tree.clone(), base: head.clone(), head }
            }
            None => self.origin.start.clone(),
        };
        let worktree = worktree.trusting(&start.head);
        if !worktree.excludes.exists() {
            self.claim(&worktree, &start)?;
        }
        let refs = [(self.branch(), start.head.commit.as_str()), (self.snapshot_ref(0), &start.tree)];
        let ((), included) = both(|| worktree.git.set_refs(&refs), || include::listed(self))?;
        let branch = self.branch();
        let order = Order { tree: &start.tree, head: Head::Branch(&branch), staged: &start.head.tree, included, setup };
        let mut record = self.furnish(&worktree, &order, sandbox, cancel)?;
        if setup.is_some() || !record.included.is_empty() || worktree.root.join(".gitmodules").exists() {
            record.known = known_now(&worktree.root);
        }
        record.start = Some(start.clone());
        record.save(&worktree.home)?;
        // No role should wait for this, and a crash in the middle of it does no harm.
        let places = self.places.clone();
        std::thread::spawn(move || super::clean::trim(&places));
        Ok(start)
    }

    /// Moves the task's branch, and the worktree's `HEAD` and index, to a commit.
    pub fn publish(&self, commit: &Revision) -> Result<()> {
        let worktree = self.worktree()?.trusting(commit);
        if worktree.is_filled() {
            self.attach(&worktree, commit)
        } else {
            worktree.git.set_refs(&[(self.branch(), &commit.commit)])
        }
    }

    /// The task's worktree, once no other job is at work on it.
    pub(super) fn worktree(&self) -> Result<Checkout> {
        let lock = files::lock(&self.home().join("lock"))?;
        Checkout::open(self, self.places.worktree(&self.task), self.home(), lock)
    }

    /// Makes sure that the task's names are free. From then on, what is under them is the task's own.
    fn claim(&self, worktree: &Checkout, start: &Start) -> Result<()> {
        if worktree.git.revision(&self.branch())?.is_some_and(|tip| tip != start.head) {
            bail!("the branch {} already exists; rename or delete it, and retry", branch_of(&self.task));
        }
        self.vacate(worktree)?;
        ignore::freeze_excludes(self, worktree)
    }

    /// Sets aside whatever stands where the worktree is to be made.
    pub(super) fn vacate(&self, worktree: &Checkout) -> Result<()> {
        files::set_aside(worktree.root.parent().unwrap_or(&worktree.root), &self.task, &self.kept())
    }
}
