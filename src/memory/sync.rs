//! Sharing a store through a git remote, and forgetting entries.
//!
//! The store's own history is never pushed. A sync adds one commit to the remote's branch, in which
//! this author's folder is as it stands now. So what was forgotten before a sync never leaves.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result, bail};
use serde::Serialize;

use super::entry;
use super::store::{BRANCH, FORMAT_FILE, Store, check_format, users_git};
use crate::config::Config;
use crate::places::Places;
use crate::redact::Redactor;

/// The remote's branch, as it was last seen.
const SHARED: &str = "refs/remotes/shared/tenon-memory";
const EMPTY_TREE: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
/// A push loses only to another author's, which then is out of the way.
const PUSHES: usize = 5;

/// A sync that has fetched, and has sent nothing yet.
pub struct Sync {
    store: Store,
    pub remote: String,
    tip: Option<String>,
}

/// One entry that a sync would send.
#[derive(Debug, Serialize)]
pub struct Outgoing {
    pub id: String,
    /// "new", "changed" or "removed".
    pub change: &'static str,
    pub bytes: u64,
    pub title: String,
}

/// What is left of an entry that was forgotten.
pub struct Forgotten {
    pub id: String,
    pub is_own: bool,
    /// The remote's history holds it.
    pub was_shared: bool,
}

impl Sync {
    /// `remote` is an address or a path. It is remembered once a sync has succeeded.
    pub fn begin(places: &Places, remote: Option<&str>) -> Result<Self> {
        let store = Store::open(places)?;
        let remote = match remote {
            // Git runs in the store, where a relative path would mean something else.
            Some(named) => fs::canonicalize(named).map_or_else(|_| named.to_owned(), |path| path.display().to_string()),
            None => store.ledger.remote.clone().context("name the git remote once: `tenon memory sync URL`")?,
        };
        store.commit("Keep edits")?;
        let mut sync = Self { store, remote, tip: None };
        sync.fetch()?;
        // A secret may have become known since an entry was written.
        let redactor = Redactor::new(places, &Config::of_user(places)?.memory)?;
        for path in sync.store.git.names(&sync.diff_args(&["--name-only", "-z", "--diff-filter=d"]))? {
            let text = entry::text_of(&sync.store.root.join(&path))?;
            let cleaned = redactor.clean(&text);
            if cleaned != text {
                sync.store.write(&path, &cleaned)?;
            }
        }
        sync.store.commit("Remove secrets")?;
        Ok(sync)
    }

    pub fn outgoing(&self) -> Result<Vec<Outgoing>> {
        let listed = self.diff(&["--name-status"])?;
        let describe = |(status, path): (&str, &str)| {
            let file = self.store.root.join(path);
            let text = entry::text_of(&file).unwrap_or_default();
            Outgoing {
                id: path.strip_suffix(".md").unwrap_or(path).to_owned(),
                change: match status {
                    "A" => "new",
                    "D" => "removed",
                    _ => "changed",
                },
                bytes: text.len() as u64,
                title: crate::text::headline(text.trim_start_matches('#'), 60),
            }
        };
        Ok(listed.lines().filter_map(|line| line.split_once('\t')).map(describe).collect())
    }

    /// All the text that would leave, as a patch.
    pub fn patch(&self) -> Result<String> {
        self.diff(&["--patch"])
    }

    /// Sends this author's entries, and takes in the others'. Gives how many of those changed.
    pub fn finish(mut self) -> Result<usize> {
        for pushes in 1.. {
            let Err(refusal) = self.push() else { break };
            let lost_to = self.tip.clone();
            self.fetch()?;
            if self.tip == lost_to || pushes == PUSHES {
                return Err(refusal.context(format!("cannot push to {}", self.remote)));
            }
        }
        let before = self.store.git(&["rev-parse", "HEAD"])?;
        // What came from an earlier remote stays.
        let mut folders = self.top_of("HEAD")?;
        folders.extend(self.shared_top()?);
        self.store.git(&["read-tree", "--reset", "-u", &self.tree_of(&folders)?])?;
        self.store.remove_forgotten()?;
        self.store.ledger.remote = Some(self.remote);
        self.store.commit("Take in shared entries")?;
        Ok(self.store.git(&["diff", "--name-only", "--no-renames", &before, "HEAD"])?.lines().count())
    }

    fn fetch(&mut self) -> Result<()> {
        let branch = format!("refs/heads/{BRANCH}");
        let unreachable = || format!("cannot read the remote {}", self.remote);
        if self.remote_git(&["ls-remote"], &branch).with_context(unreachable)?.is_empty() {
            self.tip = None;
            return Ok(());
        }
        self.remote_git(&["fetch", "-q", "--no-tags"], &format!("+{branch}:{SHARED}")).with_context(unreachable)?;
        let Ok(version) = self.store.git(&["cat-file", "blob", &format!("{SHARED}:{FORMAT_FILE}")]) else {
            bail!("the branch {BRANCH} of {} is not a Tenon memory; name another remote", self.remote);
        };
        check_format(&version, &self.remote)?;
        self.tip = Some(self.store.git(&["rev-parse", SHARED])?);
        Ok(())
    }

    fn push(&mut self) -> Result<()> {
        if self.diff(&["--name-only"])?.is_empty() {
            return Ok(());
        }
        let (tree, message) = (self.tree_of(&self.shared_top()?)?, format!("Share {}", self.store.ledger.author));
        let mut commit = vec!["commit-tree", &tree, "-m", &message];
        commit.extend(self.tip.iter().flat_map(|tip| ["-p", tip]));
        let commit = self.store.git(&commit)?;
        self.remote_git(&["push", "-q", "--no-follow-tags"], &format!("{commit}:refs/heads/{BRANCH}"))?;
        self.store.git(&["update-ref", SHARED, &commit])?;
        self.tip = Some(commit);
        Ok(())
    }

    /// With the user's config, which holds their credentials.
    fn remote_git(&self, args: &[&str], reference: &str) -> Result<String> {
        users_git(&self.store.root)?.text(&[args, &["--", &self.remote, reference]].concat())
    }

    fn diff(&self, how: &[&str]) -> Result<String> {
        self.store.git(&self.diff_args(how))
    }

    /// Compares this author's folder on the remote with the one here.
    fn diff_args<'a>(&'a self, how: &[&'a str]) -> Vec<&'a str> {
        let shared = self.tip.as_deref().unwrap_or(EMPTY_TREE);
        [&["diff", "--no-renames"], how, &[shared, "HEAD", "--", &self.store.ledger.author]].concat()
    }

    /// The top of the remote's tree, with this author's folder as it is here.
    fn shared_top(&self) -> Result<BTreeMap<String, String>> {
        let author = &self.store.ledger.author;
        let mut top = self.tip.as_ref().map(|tip| self.top_of(tip)).transpose()?.unwrap_or_default();
        top.remove(author);
        top.extend(self.top_of("HEAD")?.into_iter().filter(|(name, _)| name == author || name == FORMAT_FILE));
        Ok(top)
    }

    /// Each name at the top of a commit, with its mode and hash.
    fn top_of(&self, commit: &str) -> Result<BTreeMap<String, String>> {
        let listed = self.store.git(&["ls-tree", "-z", commit])?;
        Ok(listed
            .split('\0')
            .filter_map(|line| line.split_once('\t'))
            .map(|(what, name)| (name.into(), what.into()))
            .collect())
    }

    fn tree_of(&self, top: &BTreeMap<String, String>) -> Result<String> {
        let listed: String = top.iter().map(|(name, what)| format!("{what}\t{name}\0")).collect();
        Ok(String::from_utf8(self.store.git.feed(&["mktree", "-z"], listed.as_bytes())?)?.trim_end().to_owned())
    }
}

impl Store {
    /// Removes an entry with all its parts, so that no ingest or sync brings it back.
    pub fn forget(&mut self, wanted: &str) -> Result<Forgotten> {
        let id = match self.ledger.forgotten.get(wanted) {
            Some(known) => known.clone(),
            None => entry::whole(&entry::find(&self.root, wanted)?.0).to_owned(),
        };
        self.ledger.forgotten.insert(id.clone());
        // A cursor holds its session's title.
        self.ledger.sources.retain(|_, source| source.cursor.as_ref().is_none_or(|cursor| cursor.id() != id));
        self.save()?;
        self.remove_forgotten()?;
        self.commit("Forget an entry")?;
        let file = format!(":(literal){id}.md");
        let was_shared = !self.git(&["rev-list", "-1", "--remotes", "--", &file])?.is_empty();
        Ok(Forgotten { is_own: id.split('/').next() == Some(&self.ledger.author), id, was_shared })
    }

    /// Drops the store's own history, and with it every forgotten entry that was never shared.
    pub fn purge(&self) -> Result<()> {
        let only = self.git(&["commit-tree", "HEAD^{tree}", "-m", "Begin the history anew"])?;
        self.git(&["update-ref", "HEAD", &only])?;
        self.git(&["reflog", "expire", "--expire=now", "--all"])?;
        self.git(&["gc", "-q", "--prune=now"]).map(drop)
    }

    fn remove_forgotten(&self) -> Result<()> {
        for (_, file) in
            entry::all(&self.root).iter().filter(|(id, _)| self.ledger.forgotten.contains(entry::whole(id)))
        {
            fs::remove_file(file).with_context(|| format!("cannot remove {}", file.display()))?;
        }
        Ok(())
    }
}
