//! Running `setup` again in a task's worktree, between roles, so that none meets stale dependencies
//! and none answers for what `setup` does.

use std::collections::BTreeMap;

use anyhow::Result;

use super::checkout::{Checkout, Head};
use super::furnish::fits;
use super::name::split;
use super::record::{Record, Refresh, Setup};
use super::scan::known_now;
use super::{Site, files, include};
use crate::engine::Revision;
use crate::process::Cancel;
use crate::sandbox::Sandbox;

impl Site {
    /// Runs `setup` if it is due for `tree`. Roles that start side by side wait here for the first.
    pub fn refresh(
        &self,
        command: &str,
        tree: &str,
        head: &Revision,
        sandbox: &Sandbox,
        cancel: &Cancel,
    ) -> Result<()> {
        let worktree = self.worktree()?;
        let mut record = Record::load(&worktree.home)?;
        let is_whole =
            || record.leftovers.keys().all(|path| files::inspect(&worktree.root, path.trim_end_matches('/')).is_some());
        let has_failed = record.setup_failed_on.as_deref() == Some(tree);
        if !worktree.is_filled() || has_failed || (fits(&worktree, &record, command, tree) && is_whole()) {
            return Ok(());
        }
        let worktree = worktree.trusting(head)?;
        self.end_refresh(&worktree, &mut record, head)?;

        let index = worktree.index(tree)?;
        let held = index.absorb_touched(tree)?;
        index.keep(&held)?;
        let mut work = worktree.untracked()?;
        work.retain(|path| !record.is_furniture(&worktree.root, path));
        record.refresh = Some(Refresh { held, work, known: known_now(&worktree.root) });
        record.setup = None;
        record.save(&worktree.home)?;

        let ran = self.run_setup(&worktree, command, sandbox, cancel);
        let done = Setup { command: command.to_owned(), tree: tree.to_owned(), installed: BTreeMap::new(), made: None };
        record.setup = ran.is_ok().then_some(done);
        record.setup_failed_on = (ran.is_err() && !cancel.is_cancelled()).then(|| tree.to_owned());
        self.end_refresh(&worktree, &mut record, head).and(ran)
    }

    /// Undoes what `setup` did to tracked files, and notes what it added. After a crash, the next look does this.
    pub(super) fn end_refresh(&self, worktree: &Checkout, record: &mut Record, head: &Revision) -> Result<()> {
        let Some(Refresh { held, work, known }) = record.refresh.take() else { return Ok(()) };
        // An edit that the user made meanwhile cannot be told from one of `setup`'s, so both are saved.
        let index = worktree.index(&held)?;
        let made = &worktree.untracked()? - &work;
        index.absorb(
            index.touched()?.iter().chain(made.iter().filter(|path| !record.is_furniture(&worktree.root, path))),
        )?;
        let found = index.write_tree()?;
        if found != held {
            worktree.git.set_refs(&[(self.snapshot_ref(format!("saved-{found}")), &found)])?;
        }
        worktree.force(&held)?;
        worktree.link(Head::Branch(&self.branch()), &head.tree)?;

        // By now `setup` may run a role's code, which must not instruct later roles.
        for (path, digest) in known_now(&worktree.root).into_iter().filter(|(path, now)| known.get(path) != Some(now)) {
            if split(&path).1 == ".git" {
                record.known.insert(path, digest);
            } else {
                files::set_aside(&worktree.root, &path, &self.kept())?;
            }
        }
        self.copy_missing(worktree, record)?;
        record.set_leftovers(&worktree.root, &worktree.untracked()? - &work);
        record.save(&worktree.home)
    }

    /// Brings back the included files that are gone.
    pub(super) fn copy_missing(&self, worktree: &Checkout, record: &Record) -> Result<()> {
        let missing = record.included.iter().filter(|path| files::inspect(&worktree.root, path).is_none());
        include::copy(&self.user_checkout(), &worktree.root, missing)
    }
}
