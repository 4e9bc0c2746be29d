//! One connection to the control socket.

use std::io::{self, BufReader, Read};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::{Server, commands};
use crate::process::{peer_is_confined, shed_start_up_pages};
use crate::protocol::control::{Hello, MESSAGE_LIMIT, Reply, Request, read_line, version, write_line};

pub(super) fn serve(server: &Arc<Server>, stream: UnixStream) {
    // A server that is ending holds the lock, so the request stays unread and its client tries again.
    drop(server.lock());
    let stream = Arc::new(stream);
    match answer(server, &stream) {
        Ok(None) => {}
        Ok(Some(reply)) => _ = write_line(&*stream, &reply),
        Err(error) => _ = write_line(&*stream, &Reply::Refused(format!("{error:#}"))),
    }
}

fn answer(server: &Arc<Server>, stream: &Arc<UnixStream>) -> Result<Option<Reply>> {
    let confined = peer_is_confined(stream);
    let Some(hello) = read_line::<Hello<Value>>(&mut BufReader::new(&**stream), MESSAGE_LIMIT)? else {
        return Ok(None);
    };
    ensure!(
        !confined.context("cannot tell who is calling")?,
        "refused: this process was started by a role or a gate, and only a person may steer or approve a task. \
         A role has its tools: `tenon call handoff`"
    );
    if hello.version != version() && hello.request != "stop" {
        let supervisor = server.lock();
        let ending = !supervisor.has_jobs() && !server.host.is_busy();
        write_line(&**stream, &Reply::Mismatch { version: version(), ending })?;
        return if ending { server.exit(supervisor) } else { Ok(None) };
    }
    Ok(match serde_json::from_value(hello.request).context("the request is malformed")? {
        Request::Status { id } => Some(commands::status(server, id.as_deref())?),
        Request::New { specs, env } => Some(commands::create(server, specs, env.into())?),
        Request::Command { id, command, env } => Some(commands::command(server, &id, command, env.into(), stream)?),
        Request::Watch => watch(server, stream).map(|()| None)?,
        Request::Display => {
            write_line(&**stream, &Reply::Ready)?;
            server.host.attach(stream.try_clone()?);
            // Not before the first frame, which would have to fetch them again.
            std::thread::sleep(Duration::from_millis(100));
            shed_start_up_pages();
            None
        }
        Request::Stop => {
            let supervisor = server.stop();
            _ = write_line(&**stream, &Reply::Ready);
            server.exit(supervisor)
        }
    })
}

fn watch(server: &Arc<Server>, stream: &Arc<UnixStream>) -> io::Result<()> {
    let (sender, changes) = mpsc::channel();
    let mut supervisor = server.lock();
    let mut overview = supervisor.overview(supervisor.statuses.values());
    supervisor.watchers.push(sender.clone());
    drop(supervisor);
    let listener = stream.clone();
    server.spawn(move |_| {
        // The client sends nothing more, so this returns when it leaves.
        _ = (&*listener).read(&mut [0]);
        _ = sender.send(None);
    });
    loop {
        write_line(&**stream, &Reply::Tasks(overview.clone()))?;
        let Ok(Some(status)) = changes.recv() else { return Ok(()) };
        overview.tasks = vec![status];
    }
}
