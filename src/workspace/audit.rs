//! Holding what a role did against its scope.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, bail};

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
pub(super) fn git_faults(worktree: &Checkout, branch: &str, head: &Revision) -> Result<Vec<&'static str>> {
    let inside = worktree.inside();
    let position = inside.attempt(&["rev-parse", "HEAD", "--symbolic-full-name", "HEAD"], &[])?.stdout;
    // `ls-files -v` begins a plain entry with `H`.
    let is_untouched = worktree.is_staged(&head.tree);
    let entries = if is_untouched { Vec::new() } else { inside.attempt(&["ls-files", "-z", "-v"], &[])?.stdout };
    let mut tags = memchr::memchr_iter(0, &entries).map(|end| end + 1).chain([0]).filter_map(|at| entries.get(at));
    let checks = [
        (!worktree.is_linked(), "the .git file was changed"),
        (position != format!("{}\n{branch}\n", head.commit).as_bytes(), "HEAD or the task's branch was moved"),
        (tags.any(|tag| *tag == b'S' || tag.is_ascii_lowercase()), "the index was told to overlook a file"),
    ];
    Ok(checks.into_iter().filter_map(|(failed, why)| failed.then_some(why)).collect())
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

/// Refuses to go on past edits in a submodule, which would otherwise be lost or blamed on a role.
pub(super) fn ensure_no_submodule_edits(checkout: &Checkout, tree: &str) -> Result<()> {
    if let Some((path, _)) = submodule_edits(checkout, tree, "")?.iter().find(|(_, patch)| !patch.is_empty()) {
        let root = checkout.root.display();
        bail!("the submodule {path} in {root} has edits, which no snapshot can hold; move them elsewhere");
    }
    Ok(())
}
