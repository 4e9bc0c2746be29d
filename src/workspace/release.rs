//! Giving back the disk that an ended task holds, without losing work.

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Result, anyhow, bail};

use super::audit::ensure_no_submodule_edits;
use super::checkout::Checkout;
use super::furnish::DEPENDENCY_FOLDERS;
use super::name::{path_of, path_text, split};
use super::record::Record;
use super::scan::Scan;
use super::{Site, files, trash};
use crate::engine::{Task, branch_of};
use crate::text::short;

/// Ignored folders that a build makes again.
const BUILD_FOLDERS: [&str; 9] =
    ["__pycache__", ".gradle", ".next", ".tox", ".turbo", "build", "coverage", "dist", "target"];

/// The most in other ignored files that is set aside. With more, the worktree stays.
const KEPT_LIMIT: u64 = 16 << 20;

/// Where the work that was in no commit went.
#[derive(Default)]
pub(super) struct Saved {
    pub snapshot: Option<String>,
    pub set_aside: usize,
}

impl Site {
    /// Removes an ended task's worktree, after saving what only it holds. `force` gives up what cannot be saved.
    pub(super) fn release(&self, force: bool) -> Result<Saved> {
        let worktree = self.worktree()?;
        // Read under the lock, because `land` can bring an ended task back.
        let task = crate::journal::load(&self.places.journal(&self.task))?;
        if !task.state().has_ended() {
            bail!("the task has not ended");
        }
        let worktree = worktree.trusting(&task.head)?;
        let is_begun = task.start.is_some() && worktree.is_filled();
        let saved = if is_begun { self.save(&worktree, &task, force)? } else { Saved::default() };
        worktree.remove(&|path| trash::put(&self.places, path))?;
        files::remove(&worktree.home.join("staged"))?;
        Ok(saved)
    }

    fn save(&self, worktree: &Checkout, task: &Task, force: bool) -> Result<Saved> {
        let record = Record::load(&worktree.home)?;
        let scan = Scan::of(worktree, &record, &task.tree, &|_, _| true)?;
        scan.index.absorb(scan.edited())?;
        let tree = scan.index.write_tree()?;

        let mut precious =
            BTreeSet::from_iter(scan.repositories.iter().filter(|it| !scan.listing.is_tracked(split(it).0)).cloned());
        precious.extend(record.edited_repositories(&worktree.root).cloned());
        let ignored = ["ls-files", "-z", "--others", "--ignored", "--directory", "--exclude-per-directory=.gitignore"];
        let ignored = scan.index.git.names(&[&ignored[..], &[&worktree.exclude_option()]].concat())?;
        for entry in ignored.iter().map(|entry| entry.trim_end_matches('/')) {
            precious.extend(self.irreplaceable(worktree, &record, entry));
        }
        for inner in worktree.submodules(&task.tree)? {
            let untracked = inner.checkout.untracked()?.into_iter().map(|path| format!("{}/{path}", inner.path));
            precious.extend(untracked.filter(|path| !record.is_furniture(&worktree.root, path)));
        }
        if !force {
            ensure_no_submodule_edits(worktree, &task.tree).map_err(|error| anyhow!("{error:#}, or give --force"))?;
        }
        let size = |path: &String| files::size(&worktree.root.join(path_of(path)));
        let mut by_size: Vec<_> = precious.iter().map(|path| (size(path), path)).collect();
        by_size.sort();
        let totals = by_size.iter().scan(0, |total, (size, _)| {
            *total += size;
            Some(*total)
        });
        let fitting = totals.take_while(|total| *total <= KEPT_LIMIT).count();
        if let Some((_, largest)) = by_size.drain(fitting..).next_back().filter(|_| !force) {
            bail!("its ignored files, such as {largest}, are too large to set aside; move them, or give --force");
        }

        let snapshot = (tree != task.head.tree).then(|| self.snapshot_ref(format!("saved-{}", short(&tree))));
        if let Some(name) = &snapshot {
            worktree.git.set_refs(&[(name.clone(), &tree)])?;
        }
        for (_, path) in &by_size {
            files::set_aside(&worktree.root, path.trim_end_matches('/'), &self.kept())?;
        }
        Ok(Saved { snapshot, set_aside: by_size.len() })
    }

    /// What, of an ignored file or folder, is neither build output nor a copy of the user's own file.
    fn irreplaceable(&self, worktree: &Checkout, record: &Record, entry: &str) -> Vec<String> {
        let path = worktree.root.join(path_of(entry));
        if !files::is_folder(&path) {
            let source = self.user_checkout().join(path_of(entry));
            let is_copy = record.included.contains(entry) && fs::read(source).ok() == fs::read(&path).ok();
            return if is_copy || entry.ends_with(".pyc") { Vec::new() } else { vec![entry.to_owned()] };
        }
        let name = split(entry).1;
        if DEPENDENCY_FOLDERS.contains(&name) || BUILD_FOLDERS.contains(&name) || path.join("CACHEDIR.TAG").exists() {
            return Vec::new();
        }
        let inside = files::entries(&path).filter_map(|inner| Some(path_text(inner.file_name()?.as_ref())));
        inside.flat_map(|name| self.irreplaceable(worktree, record, &format!("{entry}/{name}"))).collect()
    }

    /// Deletes the task's branch if its base holds all of it. Git refuses one that is checked out.
    pub(super) fn delete_merged_branch(&self) -> Result<bool> {
        let git = self.git()?;
        let base = self.origin.branch.as_ref().map(|base| git.revision(&format!("refs/heads/{base}"))).transpose()?;
        let (Some(tip), Some(Some(base))) = (git.revision(&self.branch())?, base) else { return Ok(false) };
        Ok(git.is_ancestor(&tip.commit, &base.commit)?
            && git.attempt(&["branch", "--quiet", "-D", &branch_of(&self.task)], &[])?.status.success())
    }

    /// Removes prompts, screens and gate logs, and for a task that has landed its numbered snapshots.
    pub(super) fn forget_history(&self, landed: bool) -> Result<()> {
        let folder = self.places.task(&self.task);
        ["launches", "gates"].iter().try_for_each(|name| files::remove(&folder.join(name)))?;
        if landed {
            let git = self.git()?;
            let numbered = git.text(&["for-each-ref", "--format=delete %(refname)", &self.snapshot_ref("[0-9]*")])?;
            let input: String = numbered.lines().flat_map(|line| [line, "\n"]).collect();
            git.feed(&["update-ref", "--stdin"], input.as_bytes())?;
        }
        Ok(())
    }
}
