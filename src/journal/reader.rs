//! Folding a journal into its task.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};

use super::{FORMAT, Record};
use crate::engine::{Event, Task};

/// Folds a journal, and later whatever has been appended to it.
pub struct Follower {
    path: PathBuf,
    /// The end of the last whole record.
    offset: u64,
    lines: usize,
    task: Option<Task>,
}

impl Follower {
    pub fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), offset: 0, lines: 0, task: None }
    }

    /// Absent before the first `catch_up`.
    pub fn task(&self) -> Option<&Task> {
        self.task.as_ref()
    }

    pub fn into_task(self) -> Result<Task> {
        self.task.with_context(|| damaged(&self.path, 1, "it has no whole record"))
    }

    /// Where the next record belongs. What follows it is a torn record.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    pub fn catch_up(&mut self) -> Result<()> {
        self.catch_up_with(|_, _| {})
    }

    /// Shows `each` every new record, with the task as that record leaves it.
    pub fn catch_up_with(&mut self, mut each: impl FnMut(&Task, Record)) -> Result<()> {
        let path = self.path.clone();
        let unreadable = || format!("cannot read {}", path.display());
        let mut file = File::open(&path).with_context(unreadable)?;
        file.seek(SeekFrom::Start(self.offset)).with_context(unreadable)?;
        let (mut file, mut line) = (BufReader::with_capacity(64 << 10, file), Vec::new());
        loop {
            line.clear();
            file.read_until(b'\n', &mut line).with_context(unreadable)?;
            // A crash can leave a last record cut short, or with a hole of zeros where a block never reached the disk.
            if !line.ends_with(b"\n") || (line.contains(&0) && file.fill_buf().with_context(unreadable)?.is_empty()) {
                return Ok(());
            }
            let record = self.parse(&line)?;
            let task = fold(&mut self.task, &record).map_err(|why| anyhow!(damaged(&path, self.lines + 1, &why)))?;
            each(task, record);
            self.offset += line.len() as u64;
            self.lines += 1;
        }
    }

    fn parse(&self, line: &[u8]) -> Result<Record> {
        let parsed = serde_json::from_slice::<Record>(line);
        let format = match &parsed {
            Ok(record) => Some(record.format),
            Err(_) => serde_json::from_slice::<Format>(line).ok().map(|found| found.v),
        };
        if let Some(newer) = format.filter(|&format| format > FORMAT) {
            let path = self.path.display();
            bail!("{path} is in format {newer}, which is newer than this Tenon's {FORMAT}; upgrade Tenon to open it");
        }
        // The parser saw this line alone, so its own line number would mislead.
        let why = |error: serde_json::Error| error.to_string().replace(" at line 1 column ", " at column ");
        parsed.map_err(|error| anyhow!(damaged(&self.path, self.lines + 1, &why(error))))
    }
}

/// The one field that every format keeps.
#[derive(serde::Deserialize)]
struct Format {
    v: u32,
}

fn fold<'a>(task: &'a mut Option<Task>, record: &Record) -> Result<&'a Task, String> {
    for event in &record.events {
        match (task.as_mut(), event) {
            (Some(task), event) => task.apply(event, record.at),
            (None, Event::Created(spec)) => Task::new((**spec).clone(), record.at).map(|new| *task = Some(new)),
            (None, _) => break,
        }
        .map_err(|misfit| misfit.to_string())?;
    }
    task.as_ref().ok_or_else(|| "it does not begin by creating a task".to_owned())
}

fn damaged(path: &Path, line: usize, why: &str) -> String {
    format!(
        "the journal {} is damaged at line {line} ({why}); the file and the task's worktree are untouched. \
         Mend the line, or keep a copy and delete from that line on",
        path.display()
    )
}
