//! Finding a running binary again, even after an upgrade has replaced its file.

use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use anyhow::Result;

use crate::places::{Places, create_private};

/// Linux keeps this openable after the file is gone, but only for the process itself.
const RUNNING: &str = "/proc/self/exe";
const KEEP_OLD_COPIES: Duration = Duration::from_secs(7 * 24 * 3600);

/// A file that holds this very program, for starting its helpers.
pub fn own_exe() -> PathBuf {
    let installed = env::current_exe().unwrap_or_else(|_| "tenon".into());
    // Linux adds " (deleted)" to the name of a replaced file.
    if installed.exists() { installed } else { saved_copy().unwrap_or(installed) }
}

/// A file that holds the program at the other end of a socket. Only Linux has one that an upgrade does not replace.
pub fn peer_exe(socket: &impl AsFd) -> Option<PathBuf> {
    let peer = super::system::peer(socket.as_fd()).ok()?;
    Some(PathBuf::from(format!("/proc/{peer}/exe"))).filter(|file| file.exists())
}

fn saved_copy() -> Result<PathBuf> {
    let running = fs::metadata(RUNNING)?;
    let copies = Places::of(None)?.state_root.join("bin");
    let folder = copies.join(format!("{}-{}", running.ino(), running.mtime()));
    let copy = folder.join("tenon");
    if !copy.exists() {
        remove_old(&copies);
        create_private(&folder)?;
        let partial = tempfile::NamedTempFile::new_in(&folder)?.into_temp_path();
        fs::copy(RUNNING, &partial)?;
        partial.persist(&copy)?;
    }
    Ok(copy)
}

fn remove_old(copies: &Path) {
    for copy in fs::read_dir(copies).into_iter().flatten().flatten() {
        let age = copy.metadata().and_then(|found| found.modified()).ok().and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age > KEEP_OLD_COPIES) {
            _ = fs::remove_dir_all(copy.path());
        }
    }
}
