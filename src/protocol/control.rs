//! The control socket: one JSON line from the client, then one or more from the server.

use std::io::{self, BufRead, Read, Write};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::status::Overview;
use crate::engine::{Command, Spec};
use crate::process::Env;

/// Raised when a client and a server of different releases would misread each other.
const VERSION: u32 = 1;

/// The version that this process speaks. In a debug build, the binary at `TENON_NEXT_RELEASE` speaks the next one.
pub fn version() -> u32 {
    let is_named = |path| std::env::current_exe().is_ok_and(|own| own.into_os_string() == path);
    VERSION + u32::from(cfg!(debug_assertions) && std::env::var_os("TENON_NEXT_RELEASE").is_some_and(is_named))
}

/// The most that a server reads as one message.
pub const MESSAGE_LIMIT: usize = 8 << 20;

/// Parsed, a value of five bytes can take six hundred. So a message holds one value for this many bytes of its limit.
const BYTES_FOR_A_VALUE: usize = 128;

/// A connection's first line. Its shape never changes, so that any server can answer any client.
#[derive(Debug, Serialize, Deserialize)]
pub struct Hello<R> {
    pub version: u32,
    pub request: R,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Request {
    /// Answered by `Tasks`: all of them, or the one named.
    Status { id: Option<String> },
    /// Answered by `Tasks`, and by `Tasks` again with each task that changes.
    Watch,
    /// Creates the tasks together or not at all. Answered by `Tasks`.
    New { specs: Vec<Spec>, env: WireEnv },
    /// Answered by `Tasks` once the command has taken effect, after a `Commit` if one is due.
    Command { id: String, command: Command, env: WireEnv },
    /// Answered by `Ready`. The pane host then owns the connection.
    Display,
    /// Answered by `Ready` once every role and gate has ended.
    Stop,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reply {
    Ready,
    Tasks(Overview),
    /// A new task's id is in use.
    Taken,
    /// The client is to run `git commit`, and answer with a [`CommitReport`].
    Commit {
        checkout: String,
        message: String,
    },
    Refused(String),
    /// The server speaks another version. It has ended if it had nothing running.
    Mismatch {
        version: u32,
        ending: bool,
    },
}

/// What `git commit` printed, if it failed.
pub type CommitReport = Result<(), String>;

/// The client's environment, in which the task's roles and gates then run. It is never stored.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct WireEnv(Vec<(String, String)>);

impl WireEnv {
    /// Variables that are not UTF-8 are left out.
    pub fn current() -> Self {
        Self(std::env::vars_os().filter_map(|(k, v)| Some((k.into_string().ok()?, v.into_string().ok()?))).collect())
    }
}

impl From<WireEnv> for Env {
    fn from(wire: WireEnv) -> Self {
        wire.0.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
    }
}

pub fn write_line(mut out: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    out.write_all(&line)
}

/// Reads one message of at most `limit` bytes. `None` means that the other side has gone.
pub fn read_line<T: DeserializeOwned>(from: &mut impl BufRead, limit: usize) -> io::Result<Option<T>> {
    let mut line = Vec::new();
    from.take((limit as u64).saturating_add(1)).read_until(b'\n', &mut line)?;
    if line.len() <= limit && !line.ends_with(b"\n") {
        return Ok(None);
    }
    check_size(&line, limit)
        .map_err(|why| io::Error::new(io::ErrorKind::InvalidData, format!("the message is {why}")))?;
    Ok(Some(serde_json::from_slice(&line)?))
}

/// Refuses JSON that is too long, or that would take too much memory once parsed.
pub fn check_size(json: &[u8], limit: usize) -> Result<(), String> {
    let most_values = limit / BYTES_FOR_A_VALUE;
    if json.len() > limit {
        Err(format!("over the limit of {} MiB", limit >> 20))
    } else if json.len() > most_values && count_values(json) > most_values {
        Err(format!("over the limit of {most_values} values"))
    } else {
        Ok(())
    }
}

/// The values in lists and objects: each follows a bracket or a comma that is not in a string.
fn count_values(json: &[u8]) -> usize {
    let (mut bytes, mut is_in_string, mut count) = (json.iter(), false, 0);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => is_in_string = !is_in_string,
            b'[' | b'{' | b',' => count += usize::from(!is_in_string),
            _ => {}
        }
    }
    count
}
