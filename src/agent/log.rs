//! The CLIs' own session logs, as entries that mean the same whichever CLI wrote them.

use std::io::{self, BufRead, Read};
use std::path::{Path, PathBuf};

use serde_json::Value;
use walkdir::WalkDir;

pub use super::adapter::Cli;
use super::adapter::User;
use super::{Quota, setup};
use crate::engine::{Ending, Time, Tokens};
use crate::places::Places;
use crate::process::Env;

/// A longer line is skipped. Lines that hold images reach a few megabytes.
const LONGEST_LINE: u64 = 32 << 20;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line {
    pub time: Option<Time>,
    /// The folder in which the session ran, on the lines that say so.
    pub cwd: Option<PathBuf>,
    pub entries: Vec<Entry>,
}

/// A log may repeat an entry. Those with the same `id` are one, and the last counts.
#[derive(Clone, Debug, PartialEq)]
pub enum Entry {
    /// Conversation, without tool output or what the CLI itself put in.
    Said {
        by: Speaker,
        text: String,
    },
    Shell {
        id: String,
        command: String,
    },
    /// The text of a tool's result.
    Output {
        text: String,
    },
    Edited {
        path: String,
    },
    /// The model called the handoff tool.
    Handoff {
        id: String,
    },
    /// One answer of a model. `asked` is the model that the CLI requested.
    Used {
        id: String,
        model: String,
        asked: Option<String>,
        tokens: Tokens,
    },
    /// An answer whose `Used` is logged only once its tools have run. Its model has only an alias here.
    Pending {
        alias: String,
        tokens: Tokens,
    },
    /// In US dollars, for the session so far or for one answer.
    Cost {
        id: String,
        usd: f64,
    },
    Quota(Quota),
    /// The turn ended on a limit, an outage or a failed login.
    Failed(Ending),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Speaker {
    User,
    Agent,
}

/// One line of a log, or nothing if it is torn or of an unknown kind.
pub fn parse(cli: Cli, line: &[u8]) -> Option<Line> {
    let record: Value = serde_json::from_slice(line).ok()?;
    let time = record["timestamp"].as_str().and_then(|text| text.parse::<jiff::Timestamp>().ok());
    let line = cli.adapter().log_line(&record)?;
    Some(Line { time: time.and_then(|time| time.as_millisecond().try_into().ok()), ..line })
}

/// Reads one whole line into `line` and gives its length in the file, or nothing at the end or before
/// a line that is still being written. A line over the limit comes back cut, so that it does not parse.
pub fn next_line(from: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<Option<u64>> {
    line.clear();
    let length = from.take(LONGEST_LINE).read_until(b'\n', line)? as u64;
    if line.ends_with(b"\n") {
        Ok(Some(length))
    } else if length == LONGEST_LINE {
        Ok(Some(length + from.skip_until(b'\n')? as u64))
    } else {
        Ok(None)
    }
}

/// The logs that a launch left.
pub fn of_launch(places: &Places, task: &str, launch: u32) -> Vec<(Cli, PathBuf)> {
    let folder = places.launch(task, launch);
    Cli::ALL
        .into_iter()
        .flat_map(|cli| within(cli, &setup::state_folder(&folder, cli.name())).map(move |log| (cli, log)))
        .collect()
}

/// The logs of the user's own sessions, in all projects.
pub fn of_user(places: &Places, env: &Env) -> Vec<(Cli, PathBuf)> {
    let user = User { home: &places.home, env };
    // The user may keep their logs on another disk, behind a link.
    let folder = |cli: Cli| cli.adapter().own_folder(user).join(cli.adapter().log_folder()).canonicalize().ok();
    let logs = |cli| Some(below(cli, folder(cli)?).map(move |log| (cli, log)));
    Cli::ALL.into_iter().filter_map(logs).flatten().collect()
}

/// The logs in one of a CLI's state folders. A role can write there, so links are not followed.
pub(super) fn within(cli: Cli, state: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    below(cli, state.join(cli.adapter().log_folder()))
}

fn below(cli: Cli, folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    let found = WalkDir::new(folder).follow_root_links(false).sort_by_file_name();
    let files = found.into_iter().flatten().filter(|entry| entry.file_type().is_file());
    files.map(walkdir::DirEntry::into_path).filter(move |path| cli.adapter().is_log(path))
}

impl From<Vec<Entry>> for Line {
    fn from(entries: Vec<Entry>) -> Self {
        Self { entries, ..Self::default() }
    }
}
