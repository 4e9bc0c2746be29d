//! Private indexes. A checkout keeps one, named after the tree that it lists, which remembers each
//! file's size and times so that only changed files are read. Work is done on a draft of it, so a
//! crash leaves no lock and no index that belies its name.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::diff::Entry;
use super::files;
use super::git::Git;
use super::name::joined;

const KEPT: &str = "index-";
const DRAFT: &str = "draft-";

pub(super) struct Index {
    /// Git on the checkout's files, through this index.
    pub git: Git,
    root: PathBuf,
    home: PathBuf,
    draft: TempDir,
}

/// The files that git sees in a checkout.
pub(super) struct Listing {
    /// In order.
    pub tracked: Vec<String>,
    /// Neither tracked nor ignored. A repository inside the checkout is one entry, which ends in `/`.
    pub others: Vec<String>,
}

impl Index {
    /// A draft of the index at `source`, or an empty one.
    pub fn draft(git: Git, root: &Path, home: &Path, source: Option<&Path>) -> Result<Self> {
        let draft = tempfile::Builder::new().prefix(DRAFT).tempdir_in(home);
        let draft = draft.with_context(|| format!("cannot write in {}", home.display()))?;
        let file = draft.path().join("index");
        if let Some(source) = source {
            // Git never writes into an index; it puts a new one in its place.
            fs::hard_link(source, &file).or_else(|_| files::copy(source, &file))?;
        }
        let git = git.on_files(root).with("GIT_INDEX_FILE", file);
        Ok(Self { git, root: root.to_owned(), home: home.to_owned(), draft })
    }

    /// The tree and the file of the index that is kept in `home`.
    pub fn kept(home: &Path) -> Option<(String, PathBuf)> {
        named(home, KEPT).next()
    }

    /// Removes what a crash left. The caller holds the checkout's lock.
    pub fn remove_drafts(home: &Path) {
        named(home, DRAFT).for_each(|(_, draft)| _ = files::remove(&draft));
    }

    pub fn fork(&self) -> Result<Self> {
        Self::draft(self.git.clone(), &self.root, &self.home, Some(&self.file()))
    }

    pub fn file(&self) -> PathBuf {
        self.draft.path().join("index")
    }

    /// A folder that goes when the draft does.
    pub fn scratch(&self) -> Result<TempDir> {
        Ok(TempDir::new_in(self.draft.path())?)
    }

    /// Makes this the checkout's index. It must list `tree`.
    pub fn keep(self, tree: &str) -> Result<()> {
        let file = self.home.join(format!("{KEPT}{tree}"));
        fs::rename(self.file(), &file).with_context(|| format!("cannot write {}", file.display()))?;
        named(&self.home, KEPT).filter(|(other, _)| other != tree).try_for_each(|(_, old)| files::remove(&old))
    }

    /// Lists `tree`, without touching a file.
    pub fn read(&self, tree: &str) -> Result<()> {
        self.git.run(&["read-tree", "--reset", "-i", tree]).map(drop)
    }

    pub fn write_tree(&self) -> Result<String> {
        self.git.text(&["write-tree"])
    }

    /// Tracked files that may have changed, or are gone. Submodules are never among them.
    pub fn touched(&self) -> Result<Vec<String>> {
        self.git.names(&["diff-files", "-z", "--name-only", "--ignore-submodules=all"])
    }

    /// `rules` are further options that say what is ignored, beside the `.gitignore` files.
    pub fn list(&self, rules: &[&str]) -> Result<Listing> {
        let args = [&["ls-files", "-z", "-t", "--cached", "--others", "--exclude-per-directory=.gitignore"], rules];
        let mut listing = Listing { tracked: Vec::new(), others: Vec::new() };
        for mut line in self.git.names(&args.concat())? {
            let list = if line.starts_with('?') { &mut listing.others } else { &mut listing.tracked };
            line.replace_range(..2, "");
            list.push(line);
        }
        // Escaping can change git's order.
        listing.tracked.sort();
        Ok(listing)
    }

    /// Takes these paths as they now are on disk, ignored or not.
    pub fn absorb<'a>(&self, paths: impl IntoIterator<Item = &'a String>) -> Result<()> {
        let (present, gone): (BTreeSet<_>, BTreeSet<_>) =
            paths.into_iter().partition(|path| files::is_file(&self.root, path));
        if !gone.is_empty() {
            self.git.feed(&["update-index", "-z", "--force-remove", "--stdin"], &joined(gone))?;
        }
        if !present.is_empty() {
            self.git.feed(&["update-index", "-z", "--add", "--replace", "--stdin"], &joined(present))?;
        }
        Ok(())
    }

    /// Takes the tracked files as they now are, and gives the tree; `listed` is the one that it lists.
    pub fn absorb_touched(&self, listed: &str) -> Result<String> {
        let touched = self.touched()?;
        if touched.is_empty() {
            return Ok(listed.to_owned());
        }
        self.absorb(&touched)?;
        self.write_tree()
    }

    /// Sets entries, whatever is on disk.
    pub fn put<'a>(&self, entries: impl Iterator<Item = (&'a str, &'a Entry)>) -> Result<()> {
        let lines = entries.map(|(path, entry)| format!("{} {}\t{path}", entry.mode, entry.object));
        self.git.feed(&["update-index", "-z", "--index-info"], &joined(lines)).map(drop)
    }
}

impl Listing {
    pub fn is_tracked(&self, path: &str) -> bool {
        self.tracked.binary_search_by(|tracked| tracked.as_str().cmp(path)).is_ok()
    }

    /// Some tracked file is below this folder, or it is the top.
    pub fn tracks_below(&self, folder: &str) -> bool {
        let start = format!("{folder}/");
        let next = self.tracked.get(self.tracked.partition_point(|tracked| *tracked < start));
        folder.is_empty() || next.is_some_and(|tracked| tracked.starts_with(&start))
    }
}

fn named(home: &Path, prefix: &'static str) -> impl Iterator<Item = (String, PathBuf)> + use<> {
    files::entries(home).filter_map(move |path| Some((path.file_name()?.to_str()?.strip_prefix(prefix)?.into(), path)))
}
