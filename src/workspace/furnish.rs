//! Bringing a checkout to hold a tree, the included files, what `setup` makes, and ignored build
//! output, and nothing else.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use walkdir::WalkDir;

use super::checkout::{Checkout, Head};
use super::index::Index;
use super::name::{path_of, path_text, split};
use super::output::{self, Warmth};
use super::record::{Record, Setup};
use super::{Site, diff, files, include};
use crate::places::digest;
use crate::process::Cancel;
use crate::sandbox::Sandbox;

/// Folders into which `setup` installs dependencies, and that no test has reason to change.
pub(super) const DEPENDENCY_FOLDERS: [&str; 3] = ["node_modules", ".venv", "venv"];

const MANIFESTS: [&str; 34] = [
    ".npmrc",
    ".nvmrc",
    ".python-version",
    ".tool-versions",
    ".yarnrc.yml",
    "CMakeLists.txt",
    "Cargo.toml",
    "Gemfile",
    "Makefile",
    "Package.resolved",
    "Package.swift",
    "Pipfile",
    "build.gradle",
    "build.gradle.kts",
    "composer.json",
    "deno.json",
    "environment.yml",
    "go.mod",
    "go.sum",
    "go.work",
    "justfile",
    "mise.toml",
    "mix.exs",
    "npm-shrinkwrap.json",
    "package.json",
    "pixi.toml",
    "pnpm-workspace.yaml",
    "pom.xml",
    "pubspec.yaml",
    "pyproject.toml",
    "rust-toolchain",
    "rust-toolchain.toml",
    "setup.cfg",
    "setup.py",
];

const MANIFEST_ENDINGS: [&str; 8] =
    [".lock", ".lockb", ".lockfile", "-lock.json", ".lock.json", "-lock.yaml", ".gemspec", ".csproj"];

/// The file says what a project depends on.
pub fn is_manifest(path: &str) -> bool {
    let name = split(path).1;
    MANIFESTS.contains(&name)
        || MANIFEST_ENDINGS.iter().any(|ending| name.ends_with(ending))
        || (name.ends_with(".txt") && (path.contains("requirements") || name.starts_with("constraints")))
}

pub(super) struct Order<'a> {
    pub tree: &'a str,
    pub head: Head<'a>,
    /// The tree that the checkout's own index is to list.
    pub staged: &'a str,
    pub included: BTreeSet<String>,
    pub setup: Option<&'a str>,
    /// Absent for a worktree, whose ignored files may be somebody's.
    pub warmth: Option<Warmth>,
}

impl Site {
    pub(super) fn furnish(
        &self,
        checkout: &Checkout,
        order: &Order,
        sandbox: &Sandbox,
        cancel: &Cancel,
    ) -> Result<Record> {
        let saved = Record::load(&checkout.home)?;
        let mut record =
            if checkout.is_filled() { saved.clone() } else { checkout.empty().map(|()| Record::default())? };
        record.output_of.take_if(|tree| tree != order.tree);
        record.included.difference(&order.included).try_for_each(|path| files::remove_below(&checkout.root, path))?;
        record.included.clone_from(&order.included);
        if let Some(stale) = record.setup.take_if(|done| !is_current(checkout, &saved, done, order)) {
            record.leftovers.clear();
            record.save(&checkout.home)?;
            stale.installed.keys().try_for_each(|folder| files::remove_below(&checkout.root, folder))?;
        }
        if record != saved {
            record.save(&checkout.home)?;
        }

        let fill = || {
            include::copy(&self.user_checkout(), &checkout.root, &order.included)?;
            checkout.force(order.tree)?;
            checkout.link(order.head, order.staged)
        };
        let saved = record.clone();
        if let Some((before, _)) = Index::kept(&checkout.home) {
            // Once under the rules that were left there, and once under those of the new tree.
            sweep(checkout, &record)?;
            fill()?;
            sweep(checkout, &record)?;
            output::thin(checkout, &mut record, order, &before)?;
        } else {
            fill()?;
            record.output_of = order.warmth.map(|_| order.tree.to_owned());
        }

        if let Some(command) = order.setup.filter(|_| record.setup.is_none()) {
            self.run_setup(checkout, command, sandbox, cancel)?;
            fill()?;
            record.set_leftovers(&checkout.root, checkout.untracked()?);
            let installed = installed(&checkout.root);
            let done = Setup { command: command.to_owned(), tree: order.tree.to_owned(), installed, made: None };
            record.setup = Some(done.clone());
            let made = order.warmth.map(|_| output::made_by_setup(checkout, &record)).transpose()?;
            record.setup = Some(Setup { made, ..done });
        }
        if record != saved {
            record.save(&checkout.home)?;
        }
        Ok(record)
    }
}

/// What `setup` made still fits, and nothing has altered the dependencies.
fn is_current(checkout: &Checkout, record: &Record, done: &Setup, order: &Order) -> bool {
    order.setup.is_some_and(|command| fits(checkout, record, command, order.tree))
        && done.made.is_some()
        && done.installed.iter().all(|(folder, stamp)| stamp_of(&checkout.root.join(path_of(folder))) == *stamp)
}

/// The latest `setup` was this command, on a tree with the same manifests, and the same files among
/// those that it names or makes.
pub(super) fn fits(checkout: &Checkout, record: &Record, command: &str, tree: &str) -> bool {
    let matters = |path: &str| is_manifest(path) || command.contains(path) || record.leftovers.contains_key(path);
    let is_alike =
        |old: &str| diff::changes(&checkout.git, old, tree).is_ok_and(|all| !all.iter().any(|it| matters(&it.path)));
    record.setup.as_ref().is_some_and(|done| done.command == command && (done.tree == tree || is_alike(&done.tree)))
}

fn sweep(checkout: &Checkout, record: &Record) -> Result<()> {
    let untracked = checkout.untracked()?;
    untracked
        .iter()
        .filter(|path| !record.included.contains(*path) && !record.leftovers.contains_key(*path))
        .try_for_each(|path| files::remove_below(&checkout.root, path))
}

fn installed(root: &Path) -> BTreeMap<String, String> {
    let mut found = BTreeMap::new();
    let mut walk = WalkDir::new(root).min_depth(1).into_iter();
    while let Some(entry) = walk.next() {
        let Ok(entry) = entry else { continue };
        if entry.file_type().is_dir() && DEPENDENCY_FOLDERS.iter().any(|name| entry.file_name() == *name) {
            found.insert(path_text(entry.path().strip_prefix(root).unwrap_or(root)), stamp_of(entry.path()));
            walk.skip_current_dir();
        }
    }
    found
}

/// A digest of the names, sizes and times in a folder, apart from the caches that tools keep there.
pub(super) fn stamp_of(folder: &Path) -> String {
    let is_cache = |name: &str| {
        name == "__pycache__" || (name.starts_with('.') && ![".bin", ".pnpm", ".bun", ".store"].contains(&name))
    };
    let walk = WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
    let entries = walk.filter_entry(|entry| !entry.file_name().to_str().is_some_and(is_cache)).flatten();
    let stamps = entries.filter(|entry| !entry.file_type().is_dir()).filter_map(|entry| {
        let found = entry.path().symlink_metadata().ok()?;
        Some(digest(format!("{:?} {} {:?}", entry.path(), found.len(), found.modified().ok()).as_bytes()))
    });
    digest(stamps.collect::<String>().as_bytes())
}
