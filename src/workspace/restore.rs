//! Changing a worktree's files from one tree to another, without losing an edit.

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Result, bail};

use super::audit::ensure_no_submodule_edits;
use super::checkout::Checkout;
use super::diff::{self, ChangeKind};
use super::index::Index;
use super::name::folders_above;
use super::record::Record;
use super::scan::known_now;
use super::{Site, files};
use crate::engine::Revision;

impl Site {
    /// Makes the worktree hold `to` where it holds `from`, with `head` checked out. A worktree that
    /// is gone is made again. Edits to other files stay; an edit to one of these files is refused.
    pub fn restore(&self, from: &str, to: &str, head: &Revision) -> Result<()> {
        let worktree = self.worktree()?.trusting(head)?;
        let mut record = Record::load(&worktree.home)?;
        if worktree.is_filled() {
            record.strays.iter().try_for_each(|stray| files::set_aside(&worktree.root, stray, &self.kept()))?;
            self.switch(&worktree, &record, from, to)?;
        } else {
            self.vacate(&worktree)?;
            record = Record { start: record.start, included: record.included, ..Record::default() };
            record.save(&worktree.home)?;
            worktree.empty()?;
            worktree.force(to)?;
        }
        self.copy_missing(&worktree, &record)?;
        self.attach(&worktree, head)?;
        record.strays.clear();
        record.has_flagged_submodule = false;
        record.known = known_now(&worktree.root);
        record.save(&worktree.home)
    }

    pub(super) fn switch(&self, worktree: &Checkout, record: &Record, from: &str, to: &str) -> Result<()> {
        let changes = diff::changes(&worktree.git, from, to)?;
        let files = || changes.iter().filter(|change| !change.old.is_submodule() && !change.new.is_submodule());
        let index = worktree.index(from)?;
        index.absorb(files().map(|change| &change.path))?;
        let now = index.write_tree()?;

        let needed: BTreeSet<_> = diff::changes(&worktree.git, &now, to)?.into_iter().map(|it| it.path).collect();
        let edits = diff::changes(&worktree.git, from, &now)?;
        let mut unsaved = edits.iter().filter(|edit| edit.kind != ChangeKind::Deleted && needed.contains(&edit.path));
        // After a crash, a half-written file cannot be told from an edit, so it is saved instead.
        let begun = worktree.home.join(format!("switching-to-{to}"));
        match unsaved.find(|edit| !record.is_furniture(&worktree.root, &edit.path)) {
            Some(_) if begun.exists() => worktree.git.set_refs(&[(self.snapshot_ref(format!("saved-{now}")), &now)])?,
            Some(edit) => bail!(
                "{} in {} has an edit that would be overwritten; move the file elsewhere, and retry",
                edit.path,
                worktree.root.display()
            ),
            None => {}
        }
        if let Some((held, _)) =
            Index::kept(&worktree.home).filter(|_| !begun.exists() && !record.has_flagged_submodule)
        {
            ensure_no_submodule_edits(worktree, &held)?;
        }
        fs::write(&begun, "")?;
        for added in files().filter(|change| change.kind != ChangeKind::Deleted) {
            // A folder where a file belongs may hold ignored files, and a file where a folder belongs may be one.
            let is_obstacle = |path: &&str| match files::inspect(&worktree.root, path) {
                Some(found) if *path == added.path => found.is_dir(),
                Some(found) => !found.is_dir() && !needed.contains(*path),
                None => false,
            };
            if let Some(obstacle) = folders_above(&added.path).chain([added.path.as_str()]).find(is_obstacle) {
                files::set_aside(&worktree.root, obstacle, &self.kept())?;
            }
        }
        index.git.run(&["read-tree", "--reset", "-u", &now, to])?;
        worktree.force_submodules(to)?;
        index.keep(to)?;
        files::remove(&begun)
    }
}
