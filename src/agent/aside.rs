//! Keeps a CLI from reading its own config in the worktree, where it has no switch for that: the files
//! are moved out while the CLI starts, and back once it will no longer read them. This works in every sandbox tier.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};

use super::adapter::Cli;
use crate::places::{Places, create_private, remove};

/// How many launches of each task need the files out. Reviewers start side by side.
static STARTING: Mutex<BTreeMap<PathBuf, usize>> = Mutex::new(BTreeMap::new());

/// Puts the files back when the last one of its task is dropped.
pub struct Aside<'a> {
    places: &'a Places,
    task: &'a str,
}

impl<'a> Aside<'a> {
    pub fn set(places: &'a Places, task: &'a str, names: &[&str]) -> Result<Self> {
        *starting().entry(places.task(task)).or_default() += 1;
        let aside = Self { places, task };
        let _alone = starting();
        for name in names {
            let Some(file) = inside(&places.worktree(task), name).filter(|file| file.symlink_metadata().is_ok()) else {
                continue;
            };
            create_private(&shelf(places, task))?;
            fs::rename(&file, shelved(places, task, name))
                .with_context(|| format!("cannot move {} aside", file.display()))?;
        }
        Ok(aside)
    }
}

impl Drop for Aside<'_> {
    fn drop(&mut self) {
        let mut starting = starting();
        let key = self.places.task(self.task);
        match starting.get_mut(&key) {
            Some(count) if *count > 1 => *count -= 1,
            _ => {
                starting.remove(&key);
                put_back(self.places, self.task);
            }
        }
    }
}

/// Returns whatever is aside to the worktree. After a crash, call it before the worktree is audited.
pub fn put_back(places: &Places, task: &str) {
    let shelf = shelf(places, task);
    if !shelf.exists() {
        return;
    }
    for name in Cli::ALL.into_iter().flat_map(|cli| cli.adapter().project_config()) {
        let shelved = shelved(places, task, name);
        if let Some(file) = inside(&places.worktree(task), name).filter(|_| shelved.symlink_metadata().is_ok()) {
            // A role may have made something there in the meantime.
            _ = remove(&file);
            _ = fs::rename(shelved, file);
        }
    }
    _ = fs::remove_dir(shelf);
}

/// In a throwaway checkout, nothing needs to come back.
pub fn discard(copy: &Path, names: &[&str]) {
    for file in names.iter().filter_map(|name| inside(copy, name)) {
        _ = remove(&file);
    }
}

/// Nothing if a link on the way leads out of the worktree.
fn inside(worktree: &Path, name: &str) -> Option<PathBuf> {
    let worktree = worktree.canonicalize().ok()?;
    let file = worktree.join(name);
    let folder = file.parent()?.canonicalize().ok().filter(|folder| folder.starts_with(&worktree))?;
    Some(folder.join(Path::new(name).file_name()?))
}

fn shelf(places: &Places, task: &str) -> PathBuf {
    places.task(task).join("aside")
}

fn shelved(places: &Places, task: &str, name: &str) -> PathBuf {
    shelf(places, task).join(name.replace('/', "-"))
}

fn starting() -> MutexGuard<'static, BTreeMap<PathBuf, usize>> {
    STARTING.lock().unwrap_or_else(PoisonError::into_inner)
}
