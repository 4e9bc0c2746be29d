//! A folder of files that Tenon manages: a task's worktree, a checkout of the pool, or a submodule in
//! either. To git it is a linked worktree, so that `git status` works inside it. Tenon itself never
//! reads through its `.git` file, `HEAD` or index.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::git::Git;
use super::index::Index;
use super::name::{folders_above, path_of, path_text, split};
use super::{Site, attributes, files};
use crate::engine::Revision;
use crate::places::{Repo, create_private, digest};

pub(super) struct Checkout {
    pub root: PathBuf,
    /// Tenon's own files about it.
    pub home: PathBuf,
    /// On the repository's objects and refs, and holding the checkout's lock.
    pub git: Git,
    /// The user's excludes as they were when the task began.
    pub excludes: PathBuf,
    common_dir: PathBuf,
    /// The user's checkout of the same repository.
    source: PathBuf,
}

#[derive(Clone, Copy)]
pub(super) enum Head<'a> {
    Branch(&'a str),
    Detached(&'a str),
}

pub(super) struct Submodule {
    pub path: String,
    pub at: Revision,
    pub checkout: Checkout,
}

impl Checkout {
    pub fn open(site: &Site, root: PathBuf, home: PathBuf, lock: File) -> Result<Self> {
        create_private(&home)?;
        Index::remove_drafts(&home);
        Ok(Self {
            root,
            home,
            git: site.git()?.holding(lock),
            excludes: site.home().join("excludes"),
            common_dir: site.places.repo()?.common_dir.clone(),
            source: site.user_checkout(),
        })
    }

    /// Takes attributes from a commit that a person has accepted.
    pub fn trusting(self, head: &Revision) -> Result<Self> {
        Ok(Self { git: attributes::trusting(&self.git, &self.common_dir, &head.tree)?, ..self })
    }

    /// The files were once written in full, and the folder is still there.
    pub fn is_filled(&self) -> bool {
        files::is_folder(&self.root) && Index::kept(&self.home).is_some()
    }

    /// A draft index that lists `tree`.
    pub fn index(&self, tree: &str) -> Result<Index> {
        let kept = self.sound_index();
        let index = self.draft(kept.as_ref().map(|(_, file)| file.as_path()))?;
        if kept.is_some_and(|(listed, _)| listed == tree) || index.read(tree).is_ok() {
            return Ok(index);
        }
        let fresh = self.draft(None)?;
        fresh.read(tree)?;
        Ok(fresh)
    }

    /// A loss of power can leave an index empty. It is only a cache.
    fn sound_index(&self) -> Option<(String, PathBuf)> {
        Index::kept(&self.home).filter(|(_, file)| file.metadata().is_ok_and(|found| found.len() > 0))
    }

    pub fn draft(&self, source: Option<&Path>) -> Result<Index> {
        Index::draft(self.git.clone(), &self.root, &self.home, source)
    }

    pub fn exclude_option(&self) -> String {
        format!("--exclude-from={}", path_text(&self.excludes))
    }

    /// Leaves an empty folder.
    pub fn empty(&self) -> Result<()> {
        self.forget_files()?;
        files::remove(&self.root)?;
        create_private(&self.root).with_context(|| format!("cannot create {}", self.root.display()))
    }

    /// Removes git's record of the files, and has `dispose` take them away.
    pub fn remove(&self, dispose: &dyn Fn(&Path) -> Result<()>) -> Result<()> {
        if let Some((tree, _)) = Index::kept(&self.home) {
            self.submodules(&tree).unwrap_or_default().iter().try_for_each(|inner| inner.checkout.remove(dispose))?;
        }
        self.forget_files()?;
        dispose(&self.root)?;
        files::remove(&self.admin())
    }

    /// The index goes first: without it, what is left counts as half made.
    fn forget_files(&self) -> Result<()> {
        while let Some((_, index)) = Index::kept(&self.home) {
            files::remove(&index)?;
        }
        files::remove(&self.home.join("modules"))
    }

    /// Makes every tracked file what `tree` says, whatever it holds now.
    pub fn force(&self, tree: &str) -> Result<()> {
        let index = self.draft(self.sound_index().as_ref().map(|(_, file)| file.as_path()))?;
        let mut git = index.git.clone();
        // In an empty folder git takes the same attributes from the index, without a search of the tree for each folder.
        if !self.is_filled() && git.env().get(OsStr::new("GIT_ATTR_SOURCE")).is_some_and(|trusted| trusted == tree) {
            git = git.without("GIT_ATTR_SOURCE");
        }
        git.run(&["read-tree", "--reset", "-u", tree])?;
        self.force_submodules(tree)?;
        index.keep(tree)
    }

    pub fn force_submodules(&self, tree: &str) -> Result<()> {
        for Submodule { at, checkout, .. } in self.submodules(tree)? {
            if !checkout.is_filled() {
                // The user has filled this one by hand.
                if checkout.root.join(".git").exists() && !checkout.is_linked() {
                    continue;
                }
                checkout.empty()?;
            }
            checkout.force(&at.tree)?;
            checkout.link(Head::Detached(&at.commit), &at.tree)?;
        }
        Ok(())
    }

    /// The submodules of `tree` whose commits the user's checkout has. They share its objects.
    pub fn submodules(&self, tree: &str) -> Result<Vec<Submodule>> {
        let mut found = Vec::new();
        if !self.source.join(".gitmodules").exists() {
            return Ok(found);
        }
        for (path, commit) in gitlinks(&self.git, tree)? {
            let Some((repo, git, at)) = find_submodule(&self.git, &self.source, &path, &commit)? else { continue };
            if folders_above(&path).any(|folder| files::is_file(&self.root, folder)) {
                continue;
            }
            let (root, home) =
                (self.root.join(path_of(&path)), self.home.join("modules").join(digest(path.as_bytes())));
            create_private(&home)?;
            let excludes = self.excludes.clone();
            let checkout = Self { root, home, git, excludes, common_dir: repo.common_dir, source: repo.root };
            found.push(Submodule { path, checkout: checkout.trusting(&at)?, at });
        }
        Ok(found)
    }

    /// Files that are neither tracked nor ignored, in submodules too. An untracked `.gitignore`
    /// beside tracked files is among them even if it ignores itself.
    pub fn untracked(&self) -> Result<BTreeSet<String>> {
        let Some((tree, file)) = Index::kept(&self.home) else { return Ok(BTreeSet::new()) };
        let listing = self.draft(Some(&file))?.list(&[&self.exclude_option(), "--exclude=!.gitignore"])?;
        let counts = |path: &&String| !matches!(split(path), (folder, ".gitignore") if !listing.tracks_below(folder));
        let mut found: BTreeSet<_> = listing.others.iter().filter(counts).cloned().collect();
        for inner in self.submodules(&tree).unwrap_or_default().iter().filter(|inner| inner.checkout.is_filled()) {
            found.extend(inner.checkout.untracked()?.iter().map(|path| format!("{}/{path}", inner.path)));
        }
        Ok(found)
    }

    /// Git's own folder for this worktree. Its name follows from the path, so it can always be found
    /// and mended; `git worktree add` picks any name, and fails when two run at once.
    pub fn admin(&self) -> PathBuf {
        self.common_dir.join("worktrees").join(format!("tenon-{}", digest(self.root.as_os_str().as_bytes())))
    }

    /// Git as it sees itself from inside the checkout.
    pub fn inside(&self) -> Git {
        self.git.clone().with("GIT_DIR", self.admin()).on_files(&self.root)
    }

    /// The `.git` file is the one that Tenon wrote.
    pub fn is_linked(&self) -> bool {
        let file = self.root.join(".git");
        file.symlink_metadata().is_ok_and(|found| found.is_file())
            && fs::read(file).is_ok_and(|bytes| bytes == line(b"gitdir: ", &self.admin()))
    }

    /// Writes the `.git` file, `HEAD`, and an index that lists `staged`. Whatever else git had in
    /// progress there, such as a merge or a lock, is dropped.
    pub fn link(&self, head: Head, staged: &str) -> Result<()> {
        let admin = self.admin();
        fs::create_dir_all(&admin).with_context(|| format!("cannot create {}", admin.display()))?;
        let stays = |path: &PathBuf| {
            ["HEAD", "commondir", "gitdir", "index", "logs", "modules"].iter().any(|it| path.ends_with(it))
        };
        files::entries(&admin).filter(|path| !stays(path)).try_for_each(|path| files::remove(&path))?;
        if !self.is_linked() {
            files::remove(&self.root.join(".git"))?;
            fs::write(self.root.join(".git"), line(b"gitdir: ", &admin))?;
        }
        files::replace(&admin.join("commondir"), "../..\n")?;
        let (text, command) = match head {
            Head::Branch(branch) => (format!("ref: {branch}\n"), vec!["symbolic-ref", "HEAD", branch]),
            Head::Detached(commit) => (format!("{commit}\n"), vec!["update-ref", "--no-deref", "HEAD", commit]),
        };
        files::replace(&admin.join("HEAD"), text)?;
        if self.common_dir.join("reftable").is_dir() {
            fs::create_dir(admin.join("reftable"))?;
            self.inside().run(&command)?;
        }
        self.stage(staged)?;
        // Last, because git passes over a worktree until it has this file.
        files::replace(&admin.join("gitdir"), line(b"", &self.root.join(".git")))
    }

    /// Nothing has written the checkout's own index since it was made to list `tree`.
    pub fn is_staged(&self, tree: &str) -> bool {
        let stamp = |file: PathBuf| file.metadata().ok().map(|found| (found.len(), found.modified().ok()));
        let own = stamp(self.admin().join("index"));
        own.is_some() && own == stamp(self.home.join("staged").join(tree)) && !self.admin().join("index.lock").exists()
    }

    /// Gives the checkout's own git an index that lists `tree`.
    pub fn stage(&self, tree: &str) -> Result<()> {
        if self.is_staged(tree) {
            return Ok(());
        }
        let (saved, name) = (self.home.join("staged"), self.home.join("staged").join(tree));
        if !name.exists() {
            let index = self.index(tree)?;
            files::remove(&saved)?;
            create_private(&saved)?;
            fs::rename(index.file(), &name)?;
        }
        let lock = self.admin().join("index.lock");
        files::remove(&lock)?;
        files::copy(&name, &lock)?;
        Ok(fs::rename(lock, self.admin().join("index"))?)
    }
}

/// The path and commit of each submodule in a tree.
pub(super) fn gitlinks(git: &Git, tree: &str) -> Result<Vec<(String, String)>> {
    let entries = git.names(&["ls-tree", "-z", "-r", "-d", "--full-tree", tree])?;
    let links = entries.iter().filter_map(|entry| entry.strip_prefix("160000 commit ")?.split_once('\t'));
    Ok(links.map(|(commit, path)| (path.to_owned(), commit.to_owned())).collect())
}

/// The repository of a submodule in the user's checkout, if it is there and has this commit.
pub(super) fn find_submodule(
    git: &Git,
    source: &Path,
    path: &str,
    commit: &str,
) -> Result<Option<(Repo, Git, Revision)>> {
    let folder = source.join(path_of(path));
    let Some(repo) = Repo::containing(&folder).filter(|repo| repo.root == folder) else { return Ok(None) };
    let git = git.clone().with("GIT_DIR", &repo.common_dir).without("GIT_ATTR_SOURCE");
    Ok(git.revision(commit)?.map(|at| (repo, git, at)))
}

fn line(prefix: &[u8], path: &Path) -> Vec<u8> {
    [prefix, path.as_os_str().as_bytes(), b"\n"].concat()
}
