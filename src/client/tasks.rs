//! Looking at tasks and giving them commands.

use anyhow::{Result, bail};

use super::connection::Connection;
use crate::engine::Command;
use crate::journal;
use crate::places::Places;
use crate::protocol::control::{Reply, Request, WireEnv, write_line};
use crate::protocol::status::{Overview, Status};

/// Every task, or the one named. With no server, the journals say the same, so none is started.
pub fn overview(places: &Places, id: Option<&str>) -> Result<Overview> {
    id.map(|id| journal::find(places, id)).transpose()?;
    match Connection::open_if_running(places, &Request::Status { id: id.map(str::to_owned) })? {
        Some((_, reply)) => tasks_in(reply),
        None => match id {
            Some(id) => Ok(Overview { tasks: vec![journal::status_at_rest(places, id)?], ..Overview::default() }),
            None => journal::overview_at_rest(places),
        },
    }
}

pub fn status(places: &Places, id: &str) -> Result<Status> {
    only(overview(places, Some(id))?)
}

/// Returns once the command has taken effect. When a commit falls due, this process makes it, as the user.
pub fn command(places: &Places, id: &str, command: Command) -> Result<Status> {
    journal::find(places, id)?;
    let request = Request::Command { id: id.to_owned(), command, env: WireEnv::current() };
    let (mut connection, mut reply) = Connection::open(places, &request)?;
    while let Reply::Commit { checkout, message } = reply {
        write_line(
            connection.0.get_ref(),
            &crate::workspace::run_commit(&crate::workspace::path_of(&checkout), &message),
        )?;
        reply = connection.next()?;
    }
    only(tasks_in(reply)?)
}

/// Keeps one task of a comparison, and aborts the rivals that have not ended. Gives their ids.
pub fn adopt(places: &Places, id: &str) -> Result<Vec<String>> {
    let adopted = status(places, id)?;
    if adopted.rivals.is_empty() {
        bail!("task {id} has no rival; `tenon new --compare A,B` starts a comparison");
    }
    if adopted.state == crate::engine::State::Aborted {
        bail!("task {id} is aborted; adopt {} instead", adopted.rivals.join(" or "));
    }
    let mut aborted = Vec::new();
    for rival in adopted.rivals {
        if !status(places, &rival)?.state.has_ended() {
            command(places, &rival, Command::Abort)?;
            aborted.push(rival);
        }
    }
    Ok(aborted)
}

/// First every task, then each task as it changes.
pub struct Watch {
    connection: Connection,
    first: Option<Reply>,
}

impl Watch {
    pub fn open(places: &Places) -> Result<Self> {
        let (connection, first) = Connection::open(places, &Request::Watch)?;
        Ok(Self { connection, first: Some(first) })
    }

    /// Blocks until there is news. Fails once the server has gone.
    pub fn changes(&mut self) -> Result<Overview> {
        tasks_in(self.first.take().map_or_else(|| self.connection.next(), Ok)?)
    }
}

pub(super) fn tasks_in(reply: Reply) -> Result<Overview> {
    match reply {
        Reply::Tasks(overview) => Ok(overview),
        other => bail!("the server gave an answer that does not fit: {other:?}"),
    }
}

fn only(mut overview: Overview) -> Result<Status> {
    overview.tasks.pop().ok_or_else(|| anyhow::anyhow!("the server named no task"))
}
