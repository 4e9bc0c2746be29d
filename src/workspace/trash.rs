//! Deleting a large checkout takes seconds, so it is moved away at once and deleted when nobody waits.

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result};

use super::files;
use crate::places::{Places, create_private};
use crate::process::own_exe;

const NAME: &str = "trash";

/// Long enough for a small repository's files to be gone when `clean` returns.
const PATIENCE: Duration = Duration::from_millis(200);

pub(super) fn folder(places: &Places) -> PathBuf {
    places.state.join(NAME)
}

/// What cannot be moved, as on a full disk, is deleted now.
pub(super) fn put(places: &Places, path: &Path) -> Result<()> {
    let trash = folder(places);
    let moved = || {
        create_private(&trash)?;
        let place = tempfile::tempdir_in(&trash)?;
        fs::rename(path, place.path()).map(|()| drop(place.keep()))
    };
    moved().or_else(|_| files::remove(path))
}

/// `state` is a repository's state folder. What cannot be deleted does not keep the rest from going.
pub fn empty_trash(state: &Path) -> Result<()> {
    let outcomes = Vec::from_iter(files::entries(&state.join(NAME)).map(|path| files::remove(&path)));
    outcomes.into_iter().collect()
}

/// Empties it in a process that outlives this one.
pub(super) fn empty_in_background(places: &Places) -> Result<()> {
    if files::entries(&folder(places)).next().is_none() {
        return Ok(());
    }
    let mut command = Command::new(own_exe());
    command.arg("empty-trash").arg(&places.state).current_dir("/").process_group(0);
    let spawned = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    let mut child = spawned.with_context(|| format!("cannot start to delete {}", folder(places).display()))?;
    let (done, is_done) = mpsc::channel();
    std::thread::spawn(move || _ = done.send(child.wait()));
    _ = is_done.recv_timeout(PATIENCE);
    Ok(())
}
