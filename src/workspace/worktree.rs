//! Making a task's branch and worktree, and moving them on to a new commit.

use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::checkout::{Checkout, Head};
use super::furnish::Order;
use super::git::both;
use super::index::Index;
use super::record::Record;
use super::scan::known_now;
use super::{Site, clean, files, ignore, include, trash};
use crate::engine::{Revision, Start, branch_of};
use crate::process::Cancel;
use crate::sandbox::Sandbox;

/// In bytes: about 3,000 files.
const LARGE_INDEX: u64 = 256 << 10;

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
        let worktree = worktree.trusting(&start.head)?;
        if !worktree.excludes.exists() {
            self.claim(&worktree, &start)?;
        }
        let refs = [(self.branch(), start.head.commit.as_str()), (self.snapshot_ref(0), &start.tree)];
        let (branch, included) = (self.branch(), include::listed(self)?);
        let order = Order {
            tree: &start.tree,
            head: Head::Branch(&branch),
            staged: &start.head.tree,
            included,
            setup,
            warmth: None,
        };
        let (set_refs, furnish) =
            (|| worktree.git.set_refs(&refs), || self.furnish(&worktree, &order, sandbox, cancel));
        // `setup` may ask git about the branch.
        let ((), mut record) = if setup.is_some() { (set_refs()?, furnish()?) } else { both(set_refs, furnish)? };
        if setup.is_some() || !record.included.is_empty() || worktree.root.join(".gitmodules").exists() {
            record.known = known_now(&worktree.root);
        }
        record.start = Some(start.clone());
        record.save(&worktree.home)?;
        // No role should wait for this, and a crash in the middle of it does no harm.
        let (site, head) = (self.clone(), start.head.clone());
        thread::spawn(move || {
            _ = site.settle_index(&head);
            clean::trim(&site.places);
            _ = trash::empty_trash(&site.places.state);
        });
        Ok(start)
    }

    /// Git reads again each file that was written in the same second as the index. In a large
    /// checkout those are many, so the index is written once more when that second has passed.
    fn settle_index(&self, head: &Revision) -> Result<()> {
        let size = Index::kept(&self.home()).map(|(_, file)| file.metadata()).transpose()?;
        if size.is_none_or(|index| index.len() < LARGE_INDEX) {
            return Ok(());
        }
        thread::sleep(Duration::from_secs(1));
        let worktree = self.worktree()?.trusting(head)?;
        let Some((tree, _)) = Index::kept(&worktree.home) else { return Ok(()) };
        let index = worktree.index(&tree)?;
        index.git.run(&["update-index", "-q", "--ignore-submodules", "--refresh"])?;
        index.keep(&tree)
    }

    /// Moves the task's branch, and the worktree's `HEAD` and index, to a commit.
    pub fn publish(&self, commit: &Revision) -> Result<()> {
        let worktree = self.worktree()?.trusting(commit)?;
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
