//! Finding out what has changed in a worktree since a tree, without changing anything.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use anyhow::Result;

use super::checkout::Checkout;
use super::files;
use super::git::both;
use super::ignore::{self, is_rule_file};
use super::index::{Index, Listing};
use super::name::{folders_above, path_of, split};
use super::record::Record;
use crate::engine::{PROTECTED, protected_part};
use crate::places::digest;

pub(super) struct Scan {
    /// Lists the tree that the worktree is compared with.
    pub index: Index,
    pub listing: Listing,
    /// Tracked files that may have changed.
    pub touched: BTreeSet<String>,
    /// New files that are not ignored.
    pub new: BTreeSet<String>,
    /// The `.git` of each repository among those files.
    pub repositories: Vec<String>,
    /// Protected files, ignored or not.
    pub protected: Vec<String>,
}

/// Says whether an edit of this path will stand. Its second argument is true for a new file.
pub(super) type Stands<'a> = &'a dyn Fn(&str, bool) -> bool;

impl Scan {
    pub fn of(worktree: &Checkout, record: &Record, tree: &str, stands: Stands) -> Result<Self> {
        let index = worktree.index(tree)?;
        let ((touched, listing), notable) = both(
            || both(|| index.touched(), || index.list(&[&worktree.exclude_option()])),
            || Ok(notable(&worktree.root)),
        )?;
        let new = listing.others.iter().filter(|path| !record.is_furniture(&worktree.root, path)).cloned().collect();
        let touched = touched.into_iter().collect();
        let mut scan = Self { index, listing, touched, new, repositories: Vec::new(), protected: Vec::new() };

        let rule_files: Vec<_> = notable.iter().filter(|path| is_rule_file(path)).cloned().collect();
        // A `.gitignore` may ignore itself. In a folder of its own that marks a cache; beside the project's files it is an edit.
        let hiding = |path: &&String| {
            scan.is_in_project(path) && !scan.listing.is_tracked(path) && !record.is_furniture(&worktree.root, path)
        };
        let hiding: Vec<_> = rule_files.iter().filter(hiding).cloned().collect();
        scan.new.extend(hiding);

        let gits = || notable.iter().filter(|path| matches!(split(path), (folder, ".git") if !folder.is_empty()));
        let is_unlisted = |folder: &str| scan.new.contains(&format!("{folder}/")) || scan.touched.contains(folder);
        let unlisted: Vec<_> = gits().filter(|git| is_unlisted(split(git).0)).collect();
        if !unlisted.is_empty() || scan.edited().any(|path| is_rule_file(path)) {
            scan.new = scan.list_again(worktree, record, &rule_files, tree, stands)?;
        }
        scan.repositories = gits().filter(|git| unlisted.contains(git) || scan.is_in_project(git)).cloned().collect();
        scan.protected = notable.into_iter().filter(|path| protected_part(path).is_some()).collect();
        Ok(scan)
    }

    pub fn edited(&self) -> impl Iterator<Item = &String> {
        self.touched.iter().chain(&self.new)
    }

    /// The path is in a folder that holds tracked or new files, not in one that is ignored as a whole.
    pub fn is_in_project(&self, path: &str) -> bool {
        let start = format!("{}/", split(path).0);
        self.listing.tracks_below(split(path).0)
            || self.new.range(start.clone()..).next().is_some_and(|new| new.starts_with(&start))
    }

    pub fn is_in_submodule(&self, path: &str) -> bool {
        folders_above(path).any(|folder| self.listing.is_tracked(folder) && !self.touched.contains(folder))
    }

    /// The new files when git's own list will not do: it stops at an inner repository, and obeys
    /// edits of `.gitignore` that are about to be undone, or that hide a file which may not be added.
    fn list_again(
        &self,
        worktree: &Checkout,
        record: &Record,
        rule_files: &[String],
        tree: &str,
        stands: Stands,
    ) -> Result<BTreeSet<String>> {
        let is_untracked = |path: &String| {
            split(path).1 != ".git"
                && !self.listing.is_tracked(path)
                && !self.is_in_submodule(path)
                && !record.is_furniture(&worktree.root, path)
        };
        let untracked = files::walk(&worktree.root, |_| true).into_iter().filter(is_untracked).collect();
        let visible =
            |reverted: &[&String]| ignore::visible(worktree, &self.index, &untracked, rule_files, (reverted, tree));

        let edited: Vec<_> = self.edited().filter(|path| is_rule_file(path)).collect();
        let undone: Vec<_> = edited.iter().copied().filter(|path| !stands(path, self.new.contains(*path))).collect();
        let mut new = visible(&undone)?;
        if undone.len() < edited.len() {
            let hidden = visible(&edited)?.into_iter();
            new.extend(hidden.filter(|path| self.is_in_project(path) && !stands(path, true)));
        }
        new.extend(self.new.iter().filter(|path| is_rule_file(path)).cloned());
        Ok(new)
    }
}

/// The protected files and inner repositories of a checkout, each with a digest of what it holds.
pub(super) fn known_now(root: &Path) -> BTreeMap<String, String> {
    notable(root)
        .into_iter()
        .filter(|path| !is_rule_file(path) || protected_part(path).is_some())
        .map(|path| (path.clone(), fingerprint(root, &path)))
        .collect()
}

pub(super) fn fingerprint(root: &Path, path: &str) -> String {
    let file = root.join(path_of(path));
    let link = file.read_link().map(|target| target.into_os_string().into_vec());
    digest(&link.or_else(|_| fs::read(file)).unwrap_or_default())
}

/// Protected files, `.gitignore` files and `.git` entries, in ignored folders too.
fn notable(root: &Path) -> Vec<String> {
    files::walk(root, |name| {
        matches!(name, b".git" | b".gitignore") || PROTECTED.iter().any(|it| it.as_bytes().eq_ignore_ascii_case(name))
    })
}
