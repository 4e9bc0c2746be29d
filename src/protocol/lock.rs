//! The lock that keeps a repository to one server. The kernel frees it when the server dies, so it
//! is never stale. Its file tells clients where that server listens.

use std::ffi::OsStr;
use std::fs::{File, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use crate::places::Places;

/// Held for as long as the value lives.
pub struct Lock(File);

/// The server that holds the lock. It has no socket until it is ready for signals.
pub struct Holder {
    pub pid: i32,
    pub socket: Option<PathBuf>,
}

impl Lock {
    /// `None` when another server holds it.
    pub fn take(places: &Places) -> io::Result<Option<Self>> {
        let file = File::options().append(true).create(true).mode(0o600).open(places.server_lock())?;
        match file.try_lock() {
            Ok(()) => file.set_len(0).map(|()| Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// Best effort: on a full disk, clients still find the socket in its usual place.
    pub fn announce(&mut self, places: &Places) {
        let pid = format!("{} ", std::process::id());
        _ = self.0.write_all(&[pid.as_bytes(), places.control_socket().as_os_str().as_bytes()].concat());
    }
}

impl Holder {
    pub fn of(places: &Places) -> Option<Self> {
        let mut file = File::open(places.server_lock()).ok()?;
        file.try_lock_shared().err()?;
        let mut content = Vec::new();
        file.read_to_end(&mut content).ok()?;
        let mut parts = content.splitn(2, |&byte| byte == b' ');
        let pid = parts.next().and_then(|pid| str::from_utf8(pid).ok()?.parse().ok()).unwrap_or_default();
        Some(Self { pid, socket: parts.next().map(|path| OsStr::from_bytes(path).into()) })
    }
}
