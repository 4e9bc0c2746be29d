//! Talking to the server, and starting it when there is none.

mod connection;
mod create;
mod release;
pub mod screen;
mod tasks;

use std::os::unix::net::UnixStream;

use anyhow::Result;

use crate::places::Places;
use crate::protocol::control::Request;
use connection::Connection;

pub use create::{Created, NewTask, create};
pub use release::{OtherRelease, check_release};
pub use tasks::{Watch, adopt, command, overview, status};

/// A link to the server's pane host.
pub fn display(places: &Places) -> Result<UnixStream> {
    Ok(Connection::open(places, &Request::Display)?.0.0.into_inner())
}

/// Ends the server, and returns once its roles and gates are gone. False if none was running.
pub fn stop(places: &Places) -> Result<bool> {
    let Some((mut connection, _)) = Connection::open_if_running(places, &Request::Stop)? else { return Ok(false) };
    // The connection closes when the process has ended.
    _ = connection.next();
    Ok(true)
}
