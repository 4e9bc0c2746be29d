//! One CLI log as Markdown. A long log becomes several parts, so that neither memory nor the work
//! of taking in a few more lines grows with its length.

use std::fs::{self, File};
use std::io::{self, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::entry;
use super::store::{Store, digest};
use crate::agent::log::{self, Cli, Entry, Line, Speaker};
use crate::places::{Places, Repo};
use crate::redact::Redactor;
use crate::report::quote;
use crate::text::{headline, utc};

/// Sizes in bytes. A part is closed once it is this long.
const PART: usize = 256 << 10;
/// The rest of a longer message is left out.
const LONGEST_MESSAGE: usize = 64 << 10;
/// A longer tool output is left out whole: it is a file or a build log, which the repository gives again.
const LONGEST_OUTPUT: usize = 2 << 10;

pub struct Log {
    pub cli: Cli,
    pub path: PathBuf,
    /// Which launch of which task wrote it. Absent for the user's own.
    pub launch: Option<String>,
}

/// Where the last part of a log begins. That part is written anew when the log has grown.
#[derive(Clone, Serialize, Deserialize)]
pub struct Cursor {
    id: String,
    title: Option<String>,
    started: String,
    part: u32,
    offset: u64,
    /// The session had moved to another repository.
    away: bool,
}

pub struct Transcriber<'a> {
    pub places: &'a Places,
    pub store: &'a Store,
    pub redactor: &'a Redactor,
}

/// What reading one log came to.
pub struct Transcribed {
    pub cursor: Cursor,
    pub skipped_lines: u64,
    /// An entry was written.
    pub wrote: bool,
}

impl Log {
    /// The cursor at the log's start, unless its session ran in another repository. Only the lines
    /// up to the first that names a folder are read.
    pub fn start(&self, places: &Places, author: &str) -> io::Result<Option<Cursor>> {
        let (mut reader, mut bytes) = (BufReader::new(File::open(&self.path)?), Vec::new());
        while next_line(&mut reader, &mut bytes)?.is_some() {
            let Some(Line { cwd: Some(cwd), time, .. }) = log::parse(self.cli, &bytes) else { continue };
            // A folder that is gone may have been a repository of its own, unless it was a worktree of this one.
            let is_known = cwd.is_dir() || cwd.parent().is_some_and(|parent| parent.ends_with(".claude/worktrees"));
            if self.launch.is_none() && !(is_known && is_in_repository(places, &cwd)) {
                return Ok(None);
            }
            let started = utc(time.unwrap_or_default());
            let (day, mark) =
                (started.split(' ').next().unwrap_or_default(), digest(self.path.as_os_str().as_encoded_bytes()));
            let id = format!("{author}/sessions/{day}-{}-{}", self.cli.name(), &mark[..10]);
            return Ok(Some(Cursor { id, title: None, started, part: 1, offset: 0, away: false }));
        }
        Ok(None)
    }
}

impl Cursor {
    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }
}

impl Transcriber<'_> {
    /// Writes the log's parts from the cursor on. `advance` is told the length of each line.
    pub fn transcribe(&self, log: &Log, mut cursor: Cursor, mut advance: impl FnMut(u64)) -> Result<Transcribed> {
        let mut file = File::open(&log.path)?;
        file.seek(SeekFrom::Start(cursor.offset))?;
        let (mut reader, mut bytes) = (BufReader::with_capacity(PART, file), Vec::new());
        let (mut body, mut offset, mut away, mut folder) = (String::new(), cursor.offset, cursor.away, None);
        let (mut skipped_lines, mut wrote) = (0, false);
        while let Some(length) = next_line(&mut reader, &mut bytes)? {
            advance(length);
            offset += length;
            let Some(line) = log::parse(log.cli, &bytes) else {
                skipped_lines += u64::from(!bytes.trim_ascii().is_empty());
                continue;
            };
            if let Some(cwd) = line.cwd.filter(|cwd| log.launch.is_none() && folder.as_ref() != Some(cwd)) {
                away = !is_in_repository(self.places, &cwd);
                folder = Some(cwd);
            }
            for entry in line.entries.iter().filter(|_| !away) {
                self.append(&mut body, &mut cursor.title, entry, line.time);
            }
            if body.len() >= PART {
                wrote |= self.write_part(log, &cursor, &std::mem::take(&mut body))?;
                cursor = Cursor { part: cursor.part + 1, offset, away, ..cursor };
            }
        }
        wrote |= self.write_part(log, &cursor, &body)?;
        // A log that was rewritten may have fewer parts than before.
        for part in cursor.part + u32::from(!body.is_empty()).. {
            if fs::remove_file(self.store.root.join(format!("{}.md", entry::part(&cursor.id, part)))).is_err() {
                break;
            }
        }
        Ok(Transcribed { cursor, skipped_lines, wrote })
    }

    fn append(&self, body: &mut String, title: &mut Option<String>, entry: &Entry, time: Option<u64>) {
        let block = match entry {
            Entry::Said { text, .. } | Entry::Output { text } if text.trim().is_empty() => return,
            Entry::Said { by, text } => {
                let (text, who) = (self.clean(text), if *by == Speaker::User { "User" } else { "Agent" });
                title.get_or_insert_with(|| headline(&text, 72));
                format!("## {who}{}\n\n{text}", time.map(|time| format!(", {}", utc(time))).unwrap_or_default())
            }
            Entry::Shell { command, .. } => format!("    $ {}", self.clean(command).replace('\n', "\n      ")),
            Entry::Edited { path } => format!("Edited `{}`", self.clean(path)),
            Entry::Output { text } if text.len() > LONGEST_OUTPUT => {
                format!("({} bytes of output left out)", text.len())
            }
            Entry::Output { text } => quote(&self.clean(text)),
            Entry::Handoff { .. }
            | Entry::Used { .. }
            | Entry::Pending { .. }
            | Entry::Cost { .. }
            | Entry::Quota(_)
            | Entry::Failed(_) => {
                return;
            }
        };
        body.extend(["\n", &block, "\n"]);
    }

    /// Secrets go first: half of one would no longer be recognised.
    fn clean(&self, text: &str) -> String {
        let mut text = self.redactor.clean(text.trim_matches('\n'));
        if text.len() > LONGEST_MESSAGE {
            let left_out = text.split_off(text.floor_char_boundary(LONGEST_MESSAGE)).len();
            text.push_str(&format!("\n\n({left_out} more bytes left out)"));
        }
        text
    }

    fn write_part(&self, log: &Log, cursor: &Cursor, body: &str) -> Result<bool> {
        if body.is_empty() {
            return Ok(false);
        }
        let Cursor { id, title, started, part, .. } = cursor;
        let title = log.launch.as_ref().map(|launch| self.clean(launch)).or(title.clone());
        let title = title.as_deref().unwrap_or("A session");
        let mut page = format!("# {title}\n\n- Agent: {}\n- Started: {started}\n", log.cli.name());
        if *part > 1 {
            page.push_str(&format!("- Part {part}, after {}\n", entry::part(id, part - 1)));
        }
        self.store.write(&format!("{}.md", entry::part(id, *part)), &(page + body))?;
        Ok(true)
    }
}

/// Gives a last line without its line break too. If it is torn, it is read again once the log has grown.
fn next_line(reader: &mut BufReader<File>, bytes: &mut Vec<u8>) -> io::Result<Option<u64>> {
    Ok(log::next_line(reader, bytes)?.or((!bytes.is_empty()).then_some(bytes.len() as u64)))
}

fn is_in_repository(places: &Places, folder: &Path) -> bool {
    let common_dir = |repo: &Repo| repo.common_dir.clone();
    let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    folder.is_absolute() && Repo::containing(&folder).as_ref().map(common_dir) == places.repo.as_ref().map(common_dir)
}
