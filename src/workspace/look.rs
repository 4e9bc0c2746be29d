//! Snapshots: the tree that a worktree holds, and the part of it that counts.

use std::collections::BTreeSet;

use anyhow::Result;

use super::audit::{Audit, ensure_no_submodule_edits, git_faults, submodule_edits};
use super::checkout::{Checkout, Head};
use super::diff::{self, Change, Entry};
use super::git::{both, empty_tree};
use super::index::Index;
use super::record::Record;
use super::scan::{Scan, known_now};
use super::{Site, files};
use crate::engine::{Author, Look, Revision, Scope, Snapshot};
use crate::places::create_private;

/// What is amiss with git's own state in the worktree.
type Faults = Vec<&'static str>;

impl Site {
    /// Snapshots the worktree, and audits a role's changes. No working file changes, unless a crash cut `setup` short.
    pub fn look(&self, look: &Look) -> Result<Snapshot> {
        let worktree = self.worktree()?.trusting(&look.head)?;
        if !worktree.is_filled() {
            let found = empty_tree(&look.before).to_owned();
            return Ok(Snapshot { found, tree: look.before.clone(), ..Snapshot::default() });
        }
        let mut saved = Record::load(&worktree.home)?;
        self.end_refresh(&worktree, &mut saved, &look.head)?;
        let mut record = Record { strays: BTreeSet::new(), has_flagged_submodule: false, ..saved.clone() };
        let (snapshot, faults) = match &look.author {
            Author::Role { launch, scope } => self.look_at_role(&worktree, &mut record, look, *launch, scope)?,
            Author::User { restore } => self.look_at_user(&worktree, &mut record, look, restore)?,
        };
        if record != saved {
            record.save(&worktree.home)?;
        }
        let mut refs = vec![(self.snapshot_ref(look.number), snapshot.tree.as_str())];
        if snapshot.found != snapshot.tree {
            refs.push((self.snapshot_ref(format!("{}-found", look.number)), &snapshot.found));
        }
        worktree.git.set_refs(&refs)?;

        // A role's faults stay until they are in the journal, so that a second look finds them too.
        match (&look.author, faults.is_empty()) {
            (Author::Role { .. }, true) => worktree.stage(&look.head.tree)?,
            (Author::User { .. }, false) => self.attach(&worktree, &look.head)?,
            (Author::Role { .. }, false) | (Author::User { .. }, true) => {}
        }
        Ok(snapshot)
    }

    fn look_at_role(
        &self,
        worktree: &Checkout,
        record: &mut Record,
        look: &Look,
        launch: u32,
        scope: &Scope,
    ) -> Result<(Snapshot, Faults)> {
        let mut audit = Audit::new(scope, &worktree.root)?;
        let (faults, scan) = both(
            || git_faults(worktree, &self.branch(), &look.head),
            || Scan::of(worktree, record, &look.before, &|path, is_new| audit.permits(path, is_new).is_ok()),
        )?;
        faults.iter().for_each(|why| audit.flag(".git", why));
        for git in scan.repositories.iter().filter(|git| !record.known.contains_key(*git)) {
            audit.flag(git, "a repository inside the worktree");
            record.strays.insert(git.clone());
        }
        let planted = audit.planted(&scan, record);
        let (found, changes) = take(&scan, &planted, &look.before)?;

        let (mut undone, others): (Vec<_>, Vec<_>) = changes.iter().partition(|it| planted.contains(&it.path));
        undone.extend(audit.refuse(&scan, others.into_iter()));
        let tree = amend(&scan.index, &found, undone.iter().map(|it| (it.path.as_str(), &it.old)).collect())?;
        let mut patch = diff::patch(&worktree.git, &tree, &found, "")?;
        for (submodule, edits) in submodule_edits(worktree, &look.before, "")? {
            audit.flag(&submodule, "inside a submodule");
            patch.extend(edits);
            record.has_flagged_submodule = true;
        }
        if !audit.violations.is_empty() {
            create_private(&self.places.launch(&self.task, launch))?;
            files::replace(&self.places.flag_patch(&self.task, launch), patch)?;
        }
        let snapshot = conclude(scan, &look.before, found, tree, changes)?;
        Ok((Snapshot { violations: audit.violations, ..snapshot }, faults))
    }

    fn look_at_user(
        &self,
        worktree: &Checkout,
        record: &mut Record,
        look: &Look,
        restore: &[(String, Vec<String>)],
    ) -> Result<(Snapshot, Faults)> {
        let (faults, scan) = both(
            || git_faults(worktree, &self.branch(), &look.head),
            || Scan::of(worktree, record, &look.before, &|_, _| true),
        )?;
        ensure_no_submodule_edits(worktree, &look.before)?;
        record.known = known_now(&worktree.root);
        let (found, changes) = take(&scan, &BTreeSet::new(), &look.before)?;
        let mut restored = Vec::new();
        for (source, paths) in restore {
            let paths = BTreeSet::from_iter(paths);
            restored.extend(
                diff::changes(&worktree.git, &found, source)?.into_iter().filter(|it| paths.contains(&it.path)),
            );
        }
        let tree = amend(&scan.index, &found, restored.iter().map(|it| (it.path.as_str(), &it.new)).collect())?;
        Ok((conclude(scan, &look.before, found, tree, changes)?, faults))
    }

    /// Puts the branch, `HEAD`, the index and the `.git` file where they belong.
    pub(super) fn attach(&self, worktree: &Checkout, head: &Revision) -> Result<()> {
        worktree.git.set_refs(&[(self.branch(), &head.commit)])?;
        if files::is_folder(&worktree.root.join(".git")) {
            files::set_aside(&worktree.root, ".git", &self.kept())?;
        }
        worktree.link(Head::Branch(&self.branch()), &head.tree)
    }
}

/// The tree that was found, and how it differs from `before`.
fn take(scan: &Scan, planted: &BTreeSet<String>, before: &str) -> Result<(String, Vec<Change>)> {
    if scan.edited().chain(planted).next().is_none() {
        return Ok((before.to_owned(), Vec::new()));
    }
    scan.index.absorb(scan.edited().chain(planted))?;
    let found = scan.index.write_tree()?;
    let changes = diff::changes(&scan.index.git, before, &found)?;
    Ok((found, changes))
}

/// The tree of an index that lists `found`, with some entries replaced.
fn amend(index: &Index, found: &str, entries: Vec<(&str, &Entry)>) -> Result<String> {
    if entries.is_empty() {
        return Ok(found.to_owned());
    }
    let amended = index.fork()?;
    amended.put(entries.into_iter())?;
    amended.write_tree()
}

fn conclude(scan: Scan, before: &str, found: String, tree: String, changes: Vec<Change>) -> Result<Snapshot> {
    let changes = if tree == found { changes } else { diff::changes(&scan.index.git, before, &tree)? };
    scan.index.keep(&found)?;
    Ok(Snapshot {
        found,
        tree,
        changed: changes.into_iter().map(|change| change.path).collect(),
        violations: Vec::new(),
    })
}
