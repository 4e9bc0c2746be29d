//! The store: a git repository of Markdown files, with one folder for each author. A store writes
//! to its own folder alone, which is why two people never conflict.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::transcript::Cursor;
use crate::places::{Places, create_private};
use crate::workspace::Git;

/// The file at the top of a store that holds its version.
pub const FORMAT_FILE: &str = "FORMAT";
const FORMAT: u32 = 1;
pub const BRANCH: &str = "tenon-memory";
const LEDGER: &str = ".git/tenon-ledger.json";

/// A store that this process alone may change.
pub struct Store {
    pub root: PathBuf,
    pub ledger: Ledger,
    /// It holds the lock, and so does any git that outlives this process.
    pub(super) git: Git,
}

/// What a store knows beyond its entries. It is kept inside `.git`, and is never shared.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    /// The name of this store's folder.
    pub author: String,
    pub remote: Option<String>,
    /// By the digest of a file's path.
    pub sources: BTreeMap<String, Source>,
    /// Entries that must not come back.
    pub forgotten: BTreeSet<String>,
}

/// A log or a journal, as it was when it was last read.
#[derive(Clone, Serialize, Deserialize)]
pub struct Source {
    /// Its size and modification time.
    pub stamp: (u64, i64, i64),
    /// Absent for a journal, and for a log that belongs to another repository.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cursor: Option<Cursor>,
}

/// Where this repository's store is, whether or not it exists yet.
pub fn folder(places: &Places) -> Result<PathBuf> {
    places.repo()?;
    let root = places.state.join("memory");
    if let Ok(version) = fs::read_to_string(root.join(FORMAT_FILE)) {
        check_format(&version, &root.display().to_string())?;
    }
    Ok(root)
}

pub fn check_format(version: &str, whose: &str) -> Result<()> {
    match version.trim().parse::<u32>() {
        Ok(..=FORMAT) => Ok(()),
        Ok(newer) => bail!("the memory in {whose} has format {newer}, and this Tenon reads {FORMAT}; upgrade Tenon"),
        Err(_) => bail!("the {FORMAT_FILE} file in {whose} does not hold a version number"),
    }
}

impl Store {
    /// Opens the store, making it if need be. Waits while another process has it open.
    pub fn open(places: &Places) -> Result<Self> {
        let root = folder(places)?;
        let cannot = || format!("cannot open the memory in {}", root.display());
        create_private(&root).with_context(cannot)?;
        let lock = File::open(&root).with_context(cannot)?;
        lock.lock().with_context(cannot)?;
        let mut store = Self { root: root.clone(), ledger: Ledger::default(), git: plain_git(&root)?.holding(lock) };
        let ledger = root.join(LEDGER);
        if ledger.exists() {
            let damaged = || format!("cannot read {}; remove it to ingest everything afresh", ledger.display());
            store.ledger = serde_json::from_slice(&fs::read(&ledger).with_context(damaged)?).with_context(damaged)?;
        } else {
            store.git(&["init", "-q", "--template=", "--object-format=sha1", "-b", BRANCH])?;
            store.write(FORMAT_FILE, &format!("{FORMAT}\n"))?;
            store.ledger.author = new_author(places)?;
            store.save()?;
        }
        // A git that was killed leaves this behind, and nobody else has the store.
        _ = fs::remove_file(root.join(".git/index.lock"));
        Ok(store)
    }

    /// Writes a file whole or not at all.
    pub fn write(&self, path: &str, text: &str) -> Result<()> {
        let (file, draft) = (self.root.join(path), self.root.join(".git/tenon-draft"));
        create_private(file.parent().unwrap_or(&self.root))
            .and_then(|()| fs::write(&draft, text))
            .and_then(|()| fs::rename(&draft, &file))
            .with_context(|| format!("cannot write {}", file.display()))
    }

    pub fn save(&self) -> Result<()> {
        self.write(LEDGER, &serde_json::to_string(&self.ledger)?)
    }

    /// Commits whatever has changed. The ledger follows, so that a crash repeats work and loses none.
    pub fn commit(&self, message: &str) -> Result<()> {
        self.git(&["add", "--all", "--force"])?;
        if !self.git(&["diff", "--cached", "--name-only", "--no-renames"])?.is_empty() {
            self.git(&["commit", "-q", "-m", message])?;
        }
        self.save()
    }

    pub fn git(&self, args: &[&str]) -> Result<String> {
        self.git.text(args)
    }
}

/// Git with the user's config, as they would run it in a folder.
pub fn users_git(folder: &Path) -> Result<Git> {
    Git::as_user(&std::env::vars_os().collect(), folder)
}

/// Git without the user's config: their hooks, signing and filters are meant for their own commits.
fn plain_git(root: &Path) -> Result<Git> {
    let git = users_git(root)?.with("GIT_CONFIG_GLOBAL", "/dev/null").with("GIT_CONFIG_NOSYSTEM", "1");
    let git = ["AUTHOR", "COMMITTER"]
        .iter()
        .fold(git, |git, who| git.with(&format!("GIT_{who}_NAME"), "Tenon").with(&format!("GIT_{who}_EMAIL"), ""));
    // Another author's symbolic link must not lead `git grep` to this machine's files.
    Ok(git.set(&["core.symlinks=false", "core.quotePath=false", "core.hooksPath=/dev/null"]))
}

/// The user's name, and a mark that tells this store from their others.
fn new_author(places: &Places) -> Result<String> {
    let name = users_git(&places.repo()?.root)?.text(&["config", "user.name"]).unwrap_or_default();
    let words: Vec<&str> = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let name: String =
        if words.is_empty() { "user".into() } else { words.join("-").to_lowercase().chars().take(24).collect() };
    let unique = format!("{:?} {} {}", std::time::SystemTime::now(), std::process::id(), places.state.display());
    Ok(format!("{name}-{}", &digest(unique.as_bytes())[..6]))
}

pub fn digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes)[..10].iter().map(|byte| format!("{byte:02x}")).collect()
}
