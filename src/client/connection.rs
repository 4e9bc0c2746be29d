//! Reaching the server, and starting one when there is none.

use std::io::{self, BufReader, ErrorKind, Read};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal};

use super::OtherRelease;
use crate::places::Places;
use crate::protocol::control::{Hello, Reply, Request, read_line, version, write_line};
use crate::protocol::lock::Holder;

/// How long a client waits for a server that is starting or ending.
const PATIENCE: Duration = Duration::from_secs(30);

pub(super) struct Connection(pub BufReader<UnixStream>);

impl Connection {
    /// Sends a request to the server, which is started if need be, and gives its first reply.
    pub fn open(places: &Places, request: &Request) -> Result<(Self, Reply)> {
        let began = Instant::now();
        loop {
            if let Some(answered) = Self::open_if_running(places, request)? {
                return Ok(answered);
            }
            if began.elapsed() > PATIENCE {
                bail!("the server does not start; see {}", places.server_log().display());
            }
            start_server(places)?;
        }
    }

    pub fn open_if_running(places: &Places, request: &Request) -> Result<Option<(Self, Reply)>> {
        places.check_runtime()?;
        let (began, mut socket) = (Instant::now(), places.control_socket());
        loop {
            match UnixStream::connect(&socket).and_then(|stream| Self::ask(stream, request)) {
                Ok((_, Some(Reply::Mismatch { ending: true, .. }))) => {}
                Ok((connection, Some(Reply::Mismatch { version, .. }))) => {
                    return Err(OtherRelease::behind(connection.0.get_ref(), version).into());
                }
                Ok((connection, reply)) => return Ok(Some((connection, accepted(reply)?))),
                // No server read the request, so it is safe to send again.
                Err(error) if is_absence(&error) => {}
                Err(error) => return Err(error).context(format!("cannot reach the server at {}", socket.display())),
            }
            let Some(holder) = Holder::of(places) else { return Ok(None) };
            let waited = began.elapsed();
            if waited > PATIENCE {
                bail!("the server (process {}) does not answer; end it, then `tenon resume` your tasks", holder.pid);
            }
            // It may be starting or ending, or have its socket under another XDG_RUNTIME_DIR, or have lost it.
            if let Some(theirs) = holder.socket {
                socket = theirs;
                if let Some(pid) = Pid::from_raw(holder.pid).filter(|_| !socket.exists()) {
                    _ = rustix::process::kill_process(pid, Signal::USR1);
                }
            }
            std::thread::sleep((waited / 4).clamp(Duration::from_millis(1), Duration::from_millis(100)));
        }
    }

    fn ask(stream: UnixStream, request: &Request) -> io::Result<(Self, Option<Reply>)> {
        write_line(&stream, &Hello { version: version(), request })?;
        // What follows the reply on a display link is not ours to buffer.
        let capacity = if matches!(request, Request::Display) { 1 } else { 64 << 10 };
        let mut reader = BufReader::with_capacity(capacity, stream);
        let reply = read_line(&mut reader, usize::MAX)?;
        Ok((Self(reader), reply))
    }

    pub fn next(&mut self) -> Result<Reply> {
        accepted(read_line(&mut self.0, usize::MAX).unwrap_or_default())
    }
}

fn is_absence(error: &io::Error) -> bool {
    use ErrorKind::{BrokenPipe, ConnectionRefused, ConnectionReset, NotFound};
    matches!(error.kind(), NotFound | ConnectionRefused | ConnectionReset | BrokenPipe)
}

fn accepted(reply: Option<Reply>) -> Result<Reply> {
    match reply.context("the server ended before it answered; `tenon status` shows where each task stands")? {
        Reply::Refused(why) => bail!(why),
        reply => Ok(reply),
    }
}

/// Returns once the new server listens, or has found that another one runs.
fn start_server(places: &Places) -> Result<()> {
    let folder = places.repo.as_ref().map_or("/".as_ref(), |repo| repo.root.as_path());
    let mut command = Command::new(crate::process::own_exe());
    command.arg0("tenon").arg("serve").args(places.repo.is_none().then_some("--no-repository")).current_dir(folder);
    let spawned = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn();
    let mut server = spawned.context("cannot start the server")?;
    let mut complaint = String::new();
    server.stderr.take().map(|mut pipe| pipe.read_to_string(&mut complaint)).transpose()?;
    if !complaint.is_empty() {
        _ = server.wait();
        bail!("the server could not start: {}", complaint.trim().trim_start_matches("tenon: "));
    }
    Ok(())
}
