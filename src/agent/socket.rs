//! The server's end of a launch's own socket. It offers the launch's tools and takes its CLI's hooks, and nothing else.

use std::io::{self, BufReader, Read};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result};
use serde_json::json;

use super::Desk;
use super::watch::Event;
use crate::engine::Tool;
use crate::process;
use crate::protocol::control::{MESSAGE_LIMIT, read_line, write_line};
use crate::protocol::role::{ENDED, Reply, Request};

const MOST_CALLERS: usize = 64;
/// For a caller to send its request or take its answer.
const PATIENCE: Duration = Duration::from_secs(30);

/// Refuses all calls once dropped.
pub struct RoleSocket {
    path: PathBuf,
    listener: Option<UnixListener>,
    office: Arc<Office>,
}

struct Office {
    desk: Arc<dyn Desk>,
    tools: Vec<Tool>,
    withholds_acceptance: bool,
    events: Sender<Event>,
    ended: AtomicBool,
    callers: AtomicUsize,
}

impl RoleSocket {
    pub fn bind(
        path: &Path,
        tools: Vec<Tool>,
        withholds_acceptance: bool,
        desk: Arc<dyn Desk>,
        events: Sender<Event>,
    ) -> Result<Self> {
        // A server that was killed leaves its sockets behind.
        _ = fs::remove_file(path);
        let listener = UnixListener::bind(path).with_context(|| format!("cannot listen on {}", path.display()))?;
        let office = Office { desk, tools, withholds_acceptance, events, ended: false.into(), callers: 0.into() };
        Ok(Self { path: path.into(), listener: Some(listener), office: Arc::new(office) })
    }

    /// Starts to answer the processes below `keeper`. Those that called earlier have been waiting.
    pub fn open(&mut self, keeper: u32) {
        let (Some(listener), office) = (self.listener.take(), self.office.clone()) else { return };
        thread::spawn(move || {
            for stream in listener.incoming().take_while(|_| !office.ended.load(Ordering::SeqCst)) {
                let Ok(stream) = stream else {
                    // Out of descriptors: let some close.
                    thread::sleep(Duration::from_millis(50));
                    continue;
                };
                if office.callers.load(Ordering::SeqCst) >= MOST_CALLERS {
                    _ = write_line(&stream, &Reply::Err("too many calls at once; try again".into()));
                    continue;
                }
                office.callers.fetch_add(1, Ordering::SeqCst);
                let office = office.clone();
                thread::spawn(move || {
                    _ = office.serve(&stream, keeper);
                    office.callers.fetch_sub(1, Ordering::SeqCst);
                });
            }
        });
    }
}

impl Drop for RoleSocket {
    fn drop(&mut self) {
        self.office.ended.store(true, Ordering::SeqCst);
        // Wakes the thread that accepts.
        _ = UnixStream::connect(&self.path);
        _ = fs::remove_file(&self.path);
    }
}

impl Office {
    fn serve(&self, mut stream: &UnixStream, keeper: u32) -> io::Result<()> {
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.set_write_timeout(Some(PATIENCE))?;
        let refuse = |reason: String| write_line(stream, &Reply::Err(reason));
        let Some(caller) = process::lineage_under(stream, keeper)? else {
            return refuse("this socket answers only the role that it was made for".into());
        };
        let request = match read_line(&mut BufReader::new(stream), MESSAGE_LIMIT) {
            Ok(Some(request)) => request,
            Ok(None) => return Ok(()),
            Err(error) => return refuse(format!("cannot read the request: {error}")),
        };
        if self.ended.load(Ordering::SeqCst) {
            return refuse(ENDED.into());
        }
        match request {
            Request::Tools => {
                _ = self.events.send(Event::ToolsListed);
                write_line(stream, &Reply::Ok(json!(self.tools)))
            }
            Request::Hook(payload) => {
                let (reply, answer) = channel();
                _ = self.events.send(Event::Hook(payload, reply));
                write_line(stream, &Reply::Ok(json!(answer.recv().unwrap_or_default())))
            }
            Request::Call { tool, .. } if !self.tools.contains(&tool) => {
                let own: Vec<_> = self.tools.iter().map(|tool| tool.name()).collect();
                refuse(format!("this role has no `{}` tool; it has: {}", tool.name(), own.join(", ")))
            }
            Request::Call { tool: Tool::Handoff, arguments } => {
                _ = self.events.send(Event::HandoffBegan { caller });
                let reply = self.desk.call(Tool::Handoff, arguments);
                _ = self.events.send(Event::HandoffJudged { accepted: reply.is_ok() });
                let written =
                    if reply.is_ok() && self.withholds_acceptance { Ok(()) } else { write_line(stream, &reply) };
                if reply.is_ok() {
                    // The caller hangs up once it has passed the answer on.
                    _ = stream.read(&mut [0]);
                    _ = self.events.send(Event::HandoffDelivered);
                }
                written
            }
            Request::Call { tool, arguments } => write_line(stream, &self.desk.call(tool, arguments)),
        }
    }
}
