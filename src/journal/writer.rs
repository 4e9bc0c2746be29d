//! Getting records onto the disk.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::{FORMAT, Record};
use crate::engine::{Event, Time};
use crate::places::create_private;

/// Begins a journal, which appears whole or not at all, and gives its length. Fails if there is one already.
pub fn create(path: &Path, at: Time, events: &[Event]) -> io::Result<u64> {
    let folder = path.parent().unwrap_or(path);
    create_private(folder)?;
    let line = line(at, events)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&line)?;
    file.as_file().sync_data()?;
    file.persist_noclobber(path)?;
    for folder in folder.ancestors().take(2) {
        File::open(folder)?.sync_all()?;
    }
    Ok(line.len() as u64)
}

/// Writes one record at `offset`, in place of any torn one, and gives the new length once it is on disk.
pub fn append(path: &Path, offset: u64, at: Time, events: &[Event]) -> io::Result<u64> {
    let line = line(at, events)?;
    let file = File::options().write(true).open(path)?;
    if file.metadata()?.len() > offset {
        file.set_len(offset)?;
    }
    let written = file.write_all_at(&line, offset).and_then(|()| file.sync_data());
    if written.is_err() {
        // Nobody is told of this record, so nobody may read it later.
        _ = file.set_len(offset);
    }
    written.map(|()| offset + line.len() as u64)
}

fn line(at: Time, events: &[Event]) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(&Record { format: FORMAT, at, events })?;
    line.push(b'\n');
    Ok(line)
}
