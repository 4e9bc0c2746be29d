//! The first thing that runs in a sandbox. It finishes the set-up and starts the program.

use std::ffi::OsString;
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::caches::Caches;
use super::landlock;
use super::view::View;
use crate::process::{Job, cannot_start};

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub wall: Wall,
    pub caches: Caches,
    /// Removed to tell the keeper that the sandbox stands.
    pub starting: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub enum Wall {
    /// The mounts are in place, and this is process 1 of the sandbox.
    Bubblewrap,
    Landlock(View),
}

impl Entry {
    pub fn save(&self, file: &Path) -> Result<()> {
        let bytes = postcard::to_stdvec(self).context("the sandbox needs paths to Tenon's folders that are UTF-8")?;
        fs::write(file, bytes).with_context(|| format!("cannot write {}", file.display()))
    }
}

/// Runs the program as the saved entry says, and gives its exit code.
pub fn enter(entry: &Path, argv: &[OsString]) -> u8 {
    try_to_enter(entry, argv).unwrap_or_else(|why| cannot_start(&why))
}

fn try_to_enter(entry: &Path, argv: &[OsString]) -> Result<u8> {
    let entry: Entry = postcard::from_bytes(&fs::read(entry)?)?;
    match &entry.wall {
        Wall::Bubblewrap => landlock::close_abstract_sockets()?,
        Wall::Landlock(view) => landlock::enforce(view)?,
    }
    // Only now: an earlier launch may have left links in the caches that lead anywhere.
    entry.caches.fill();
    fs::remove_file(&entry.starting)?;
    match entry.wall {
        Wall::Bubblewrap => Ok(Job::start(argv)?.finish()),
        Wall::Landlock(_) => {
            let (program, arguments) = argv.split_first().context("the command is empty")?;
            Err(Command::new(program).args(arguments).exec())
                .with_context(|| format!("cannot run `{}`", program.display()))
        }
    }
}
