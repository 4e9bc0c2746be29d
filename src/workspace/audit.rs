//! Holding what a role did against its scope.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::checkout::Checkout;
use super::diff::{self, Change, ChangeKind};
use super::files;
use super::name::{folders_above, path_of, path_text};
use super::record::Record;
use super::scan::{Scan, fingerprint};
use crate::engine::{Closed, Fence, Patterns, Revision, Scope, Violation, protected_part};

pub(super) struct Audit<'a> {
    root: &'a Path,
    fence: Fence<'a>,
    allowed: Patterns,
    pub violations: Vec<Violation>,
}

impl<'a> Audit<'a> {
    pub fn new(scope: &'a Scope, root: &'a Path) -> Result<Self> {
        Ok(Self { root, fence: scope.fence()?, allowed: Patterns::new(&scope.allowed)?, violations: Vec::new() })
    }

    pub fn flag(&mut self, path: &str, why: impl ToString) {
        self.violations.push(Violation { path: path.to_owned(), why: why.to_string() });
    }

    pub fn permits(&self, path: &str, is_new: bool) -> Result<(), Closed> {
        if is_new { self.fence.create(path) } else { self.fence.change(path) }
    }

    /// Protected files that the role wrote where git does not look. They would instruct later roles.
    /// One that came inside an installed package is taken away like the others, but is no fault.
    pub fn planted(&mut self, scan: &Scan, record: &mut Record) -> BTreeSet<String> {
        let mut planted = BTreeSet::new();
        for path in scan.protected.iter().filter(|path| !scan.listing.is_tracked(path) && !scan.new.contains(*path)) {
            let now = fingerprint(self.root, path);
            if record.known.get(path) == Some(&now) {
                continue;
            }
            let Err(closed) = self.permits(path, !record.known.contains_key(path)) else {
                record.known.insert(path.clone(), now);
                continue;
            };
            let part = protected_part(path).unwrap_or_default();
            let holder = folders_above(path).take_while(|folder| !folder.ends_with(part)).last();
            let is_stray = scan.is_in_submodule(path) || path.ends_with("/.git");
            if is_stray || holder.is_none_or(|folder| scan.is_in_project(folder)) {
                self.flag(path, closed);
            }
            if is_stray { &mut record.strays } else { &mut planted }.insert(path.clone());
        }
        for path in record.included.iter().filter(|path| record.known.contains_key(*path)) {
            if let (false, Err(closed)) = (files::is_file(self.root, path), self.permits(path, false)) {
                self.flag(path, closed);
            }
        }
        planted
    }

    /// The changes that may not stand.
    pub fn refuse<'c>(&mut self, scan: &Scan, changes: impl Iterator<Item = &'c Change>) -> Vec<&'c Change> {
        let linked = self.linked_instructions(scan);
        let mut refused = Vec::new();
        for change in changes {
            let (path, is_new) = (change.path.as_str(), change.kind == ChangeKind::Added);
            let leads_here = |(target, _): &&(String, &str)| Path::new(path).starts_with(target);
            let closed_link = linked.iter().filter(leads_here).find(|(_, link)| self.permits(link, false).is_err());
            let why = match (self.permits(path, is_new), closed_link) {
                (Err(closed), _) => closed.to_string(),
                _ if self.allowed.covers(path) => continue,
                (_, Some((_, link))) => format!("protected, because {link} links to it"),
                // Through it, a gate would read files that are in no snapshot.
                _ if files::leads_outside(self.root, path) => "a link that leads out of the worktree".to_owned(),
                _ => continue,
            };
            self.flag(path, why);
            refused.push(change);
        }
        refused
    }

    /// The target of each protected link that the project has, with the link.
    fn linked_instructions<'s>(&self, scan: &'s Scan) -> Vec<(String, &'s str)> {
        let root = self.root.canonicalize().unwrap_or_default();
        let target = |link: &str| {
            let link = Some(root.join(path_of(link))).filter(|link| link.is_symlink())?;
            Some(path_text(link.canonicalize().ok()?.strip_prefix(&root).ok()?))
        };
        let links = scan.protected.iter().filter(|link| scan.listing.is_tracked(link) && !scan.touched.contains(*link));
        let targets = links.filter_map(|link| Some((target(link)?, link.as_str())));
        targets.filter(|(target, _)| !target.is_empty() && protected_part(target).is_none()).collect()
    }
}

/// How git's own state in the worktree differs from what Tenon left there.
pub(super) struct GitState {
    pub faults: Vec<&'static str>,
    /// Commits to which `HEAD` or the branch was moved.
    pub commits: Vec<String>,
}

impl GitState {
    pub fn of(worktree: &Checkout, branch: &str, head: &Revision) -> Result<Self> {
        let inside = worktree.inside();
        let output = inside.attempt(&["rev-parse", "HEAD", branch, "--symbolic-full-name", "HEAD"], &[])?;
        let text = String::from_utf8_lossy(&output.stdout);
        let lines: Vec<_> = text.lines().take_while(|_| output.status.success()).collect();
        let commits = lines.iter().take(2).filter(|commit| **commit != head.commit).map(|&it| it.to_owned()).collect();
        // `ls-files -v` tags a plain entry with `H`.
        let entries = inside.attempt(&["ls-files", "-z", "-v"], &[])?.stdout;
        let mut starts = memchr::memchr_iter(0, &entries).map(|end| end + 1).chain([0]);
        let is_masked =
            starts.any(|start| entries.get(start).is_some_and(|tag| *tag == b'S' || tag.is_ascii_lowercase()));
        let checks = [
            (!worktree.is_linked(), "the .git file was changed"),
            (lines != [&head.commit, &head.commit, branch], "HEAD or the task's branch was moved"),
            (is_masked, "the index was told to overlook a file"),
        ];
        Ok(Self { faults: checks.into_iter().filter_map(|(failed, why)| failed.then_some(why)).collect(), commits })
    }
}

/// Each submodule whose files differ from its commit, with the patch. No commit of the task can hold it.
pub(super) fn submodule_edits(checkout: &Checkout, tree: &str, prefix: &str) -> Result<Vec<(String, Vec<u8>)>> {
    let mut edits = Vec::new();
    for inner in checkout.submodules(tree)? {
        let (path, checkout, tree) = (format!("{prefix}{}", inner.path), &inner.checkout, &inner.at.tree);
        if !checkout.is_filled() {
            // One that the user has fetched since the task began was never here.
            if !files::is_folder(&checkout.root) {
                edits.push((path, Vec::new()));
            }
            continue;
        }
        let found = checkout.index(tree)?.absorb_touched(tree)?;
        if found != *tree || !checkout.is_linked() {
            edits.push((path.clone(), diff::patch(&checkout.git, tree, &found, &format!("{path}/"))?));
        }
        edits.extend(submodule_edits(checkout, tree, &format!("{path}/"))?);
    }
    Ok(edits)
}
