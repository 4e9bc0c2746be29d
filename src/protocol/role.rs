//! A role's socket: one JSON line from `tenon call`, `tenon mcp` or `tenon hook`, and one in reply.
//! Nothing in a request says who sends it. The socket belongs to one launch.
//! After an upgrade, a running role calls the new `tenon` against the old server, so these shapes may only grow.

use std::io::BufReader;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::control;
use crate::engine::Tool;

/// Holds the socket's path in a role's environment.
pub const SOCKET_VARIABLE: &str = "TENON_SOCKET";

pub const ENDED: &str = "this launch has ended, so its tools no longer answer";

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Request {
    /// Answered by the list of tools that the launch is offered.
    Tools,
    Call {
        tool: Tool,
        arguments: Value,
    },
    /// What the CLI told one of its hooks. Answered by a `HookAnswer`.
    Hook(Value),
}

/// An answer, or the reason for a refusal.
pub type Reply = Result<Value, String>;

/// How a hook's process is to end, which is how it answers the CLI.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HookAnswer {
    pub stdout: String,
    pub stderr: String,
    pub code: u8,
}

/// A caller's end of the socket. Keep it until the answer has been passed on: after a handoff, its
/// closing tells the server that the role can be stopped.
pub struct Line(UnixStream);

impl Line {
    pub fn socket() -> Option<PathBuf> {
        std::env::var_os(SOCKET_VARIABLE).map(PathBuf::from)
    }

    pub fn open() -> Result<Self> {
        let socket = Self::socket().context("this command is for roles, and works only in a role's pane")?;
        UnixStream::connect(&socket).map(Self).map_err(|error| match error.kind() {
            std::io::ErrorKind::NotFound | std::io::ErrorKind::ConnectionRefused => anyhow!(ENDED),
            _ => anyhow!("cannot reach Tenon at {}: {error}; call the MCP tool instead", socket.display()),
        })
    }

    pub fn ask(&self, request: &Request) -> Result<Value> {
        let mut message = serde_json::to_vec(request)?;
        message.push(b'\n');
        check_size(&message)?;
        // A refusal may come, and the socket close, before all has been written.
        _ = std::io::Write::write_all(&mut &self.0, &message);
        let reply: Option<Reply> = control::read_line(&mut BufReader::new(&self.0), usize::MAX).context(ENDED)?;
        reply.context(ENDED)?.map_err(|reason| anyhow!(reason))
    }
}

pub fn check_size(arguments: &[u8]) -> Result<()> {
    control::check_size(arguments, control::MESSAGE_LIMIT)
        .map_err(|why| anyhow!("the arguments are {why}; send less, and put the rest in a file"))
}
