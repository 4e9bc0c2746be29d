//! Meeting a busy server of another release. Its own binary runs the command, so no role has to end.

use std::env;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, anyhow};

use super::connection::Connection;
use crate::places::Places;
use crate::protocol::control::{Request, version};

/// The server has refused a request unread, and makes way only once nothing runs.
#[derive(Debug, thiserror::Error)]
#[error("a server of another release (protocol {theirs}, not {}) is still at work", version())]
pub struct OtherRelease {
    theirs: u32,
    binary: Option<PathBuf>,
}

impl OtherRelease {
    pub(super) fn behind(socket: &UnixStream, theirs: u32) -> Self {
        Self { theirs, binary: crate::process::peer_exe(socket) }
    }

    /// Starts this process again, with its arguments, as the server's release. Returns only if that cannot be done.
    pub fn hand_over(&self, tell: impl FnOnce(&str)) -> anyhow::Error {
        let advice = format!("{self}; wait until nothing runs, or run `tenon stop` and then `tenon resume` your tasks");
        let Some(binary) = &self.binary else { return anyhow!(advice) };
        tell(&format!("{self}; that release runs your commands until nothing runs and nobody is attached"));
        anyhow!(Command::new(binary).arg0("tenon").args(env::args_os().skip(1)).exec()).context(advice)
    }
}

/// Fails with [`OtherRelease`] if a request would. For a command that is about to do what it could not do twice.
pub fn check_release(places: &Places) -> Result<()> {
    Connection::open_if_running(places, &Request::Status { id: None }).map(drop)
}
