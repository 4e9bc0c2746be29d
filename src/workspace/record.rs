//! What Tenon remembers about a checkout: the files in it that belong to no tree.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::furnish::stamp_of;
use super::name::{folders_above, path_of};
use super::scan::fingerprint;
use crate::engine::Start;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Record {
    /// Set once a task's worktree is ready for its first role.
    pub start: Option<Start>,
    /// The files copied for `.worktreeinclude`.
    pub included: BTreeSet<String>,
    /// What `setup` made and git does not ignore, each with a digest of how it left it.
    pub leftovers: BTreeMap<String, String>,
    /// The latest `setup` that succeeded here.
    pub setup: Option<Setup>,
    /// In the pool, the one tree from which all the output here was built, if there is just one.
    pub output_of: Option<String>,
    /// The tree on which `setup` last failed between roles. It is not tried on that one again.
    pub setup_failed_on: Option<String>,
    /// Set while `setup` runs between roles.
    pub refresh: Option<Refresh>,
    /// Protected files and inner repositories that no role put there unasked, each with a digest.
    pub known: BTreeMap<String, String>,
    /// What the latest look found that no tree can hold, for `restore` to set aside.
    pub strays: BTreeSet<String>,
    /// That look saved a submodule's edits as a patch, so `restore` may undo them.
    pub has_flagged_submodule: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Setup {
    pub command: String,
    pub tree: String,
    /// The folders of dependencies that it filled, each with a digest of its files' sizes and times.
    pub installed: BTreeMap<String, String>,
    /// In the pool, the other files and folders that it made, each with a digest.
    pub made: Option<BTreeMap<String, String>>,
}

/// How a worktree stood before `setup` ran again.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Refresh {
    /// The tree of its tracked files.
    pub held: String,
    /// The untracked files that were somebody's work.
    pub work: BTreeSet<String>,
    /// Its protected files and inner repositories, each with a digest.
    pub known: BTreeMap<String, String>,
}

const FILE: &str = "record.json";

impl Record {
    pub fn load(home: &Path) -> Result<Self> {
        let file = home.join(FILE);
        match fs::read(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            read => read.map_err(anyhow::Error::from).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)),
        }
        .with_context(|| format!("cannot read {}", file.display()))
    }

    pub fn save(&self, home: &Path) -> Result<()> {
        let (draft, file) = (home.join("record.new"), home.join(FILE));
        let write = || {
            let mut out = File::create(&draft)?;
            out.write_all(&serde_json::to_vec(self)?)?;
            out.sync_data()?;
            fs::rename(&draft, &file)
        };
        write().with_context(|| format!("cannot write {}", file.display()))
    }

    /// Tenon or `setup` put this untracked file there, and it is nobody's work. A file of `setup`'s
    /// becomes work once it changes, unless it is in a repository of its own, which no tree can hold.
    pub fn is_furniture(&self, root: &Path, path: &str) -> bool {
        let is_repository = |folder: &str| self.leftovers.contains_key(&path[..=folder.len()]);
        self.included.contains(path)
            || self.leftovers.get(path).is_some_and(|left| path.ends_with('/') || *left == state_of(root, path))
            || (!self.leftovers.is_empty() && folders_above(path).any(is_repository))
    }

    pub fn set_leftovers(&mut self, root: &Path, paths: BTreeSet<String>) {
        self.leftovers = paths.into_iter().map(|path| (path.clone(), state_of(root, &path))).collect();
    }

    /// The repositories that `setup` made, and whose files have changed since.
    pub fn edited_repositories(&self, root: &Path) -> impl Iterator<Item = &String> {
        let edited =
            self.leftovers.iter().filter(move |(path, left)| path.ends_with('/') && **left != state_of(root, path));
        edited.map(|(path, _)| path)
    }
}

pub(super) fn state_of(root: &Path, path: &str) -> String {
    if path.ends_with('/') { stamp_of(&root.join(path_of(path))) } else { fingerprint(root, path) }
}
