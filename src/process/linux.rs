//! What Linux tells about processes.
//!
//! A keeper marks all that it starts through the limit on file locks, which the kernel hands down
//! and no longer enforces. The hard limit counts the keepers above a process, and only root can
//! raise it; the soft limit holds the nearest keeper's pid. So the mark outlives a killed keeper.

use std::os::fd::{AsRawFd, BorrowedFd};
use std::{fs, io, ptr};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, PidfdFlags, Resource, Rlimit, getpid, getrlimit, pidfd_open, setrlimit};

use super::family::Kin;

pub const ADOPTS_ORPHANS: bool = true;

/// Hard limits that nobody would set for another reason. Each keeper takes the next lower one.
const MARKS: std::ops::RangeInclusive<u64> = 0x7e00_0000..=0x7e00_00ff;

pub fn become_keeper() -> io::Result<()> {
    rustix::process::set_child_subreaper(Some(getpid()))?;
    if let Some(mark) = next_mark() {
        setrlimit(Resource::Locks, Rlimit { current: Some(std::process::id().into()), maximum: Some(mark) })?;
    }
    Ok(())
}

/// The mark of the keepers that this process starts; none where an administrator has set the limit.
fn next_mark() -> Option<u64> {
    let own = getrlimit(Resource::Locks).maximum.unwrap_or(u64::MAX);
    Some(own.saturating_sub(1).min(*MARKS.end())).filter(|mark| MARKS.contains(mark))
}

/// Whether more keepers stand above this process than above us.
pub fn is_marked(pid: Pid) -> io::Result<bool> {
    // Unlike `prlimit`, this file also answers for the user's own `sudo`.
    let limits = fs::read_to_string(format!("/proc/{pid}/limits"))?;
    let line = limits.lines().find_map(|line| line.strip_prefix("Max file locks")).ok_or(io::ErrorKind::NotFound)?;
    let hard = line.split_whitespace().nth(1).and_then(|limit| limit.parse().ok());
    Ok(hard.zip(next_mark()).is_some_and(|(hard, mark)| (*MARKS.start()..=mark).contains(&hard)))
}

/// The processes that carry the mark of one of our keepers.
pub fn left_by(keeper: Pid) -> Vec<Pid> {
    let Some(mark) = next_mark() else { return Vec::new() };
    let is_left = |pid: &Pid| {
        let mut limit = libc::rlimit64 { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: the call fills `limit` and, with a null new limit, changes nothing.
        unsafe { libc::prlimit64(pid.as_raw_pid(), libc::RLIMIT_LOCKS, ptr::null(), &mut limit) };
        (limit.rlim_cur, limit.rlim_max) == (keeper.as_raw_pid() as u64, mark) && kin(*pid).is_some()
    };
    all().into_iter().filter(is_left).collect()
}

pub fn all() -> Vec<Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)).collect()
}

pub fn kin(pid: Pid) -> Option<Kin> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let fields = fields_of(&stat)?;
    let [_, state, parent, _, session, ..] = fields[..] else { return None };
    // A process whose first thread has ended shows as a zombie while its other threads run.
    let has_ended = matches!(state, "Z" | "X") && fields.get(18).is_none_or(|threads| matches!(*threads, "0" | "1"));
    let pid_in = |field: &str| field.parse().ok().filter(|raw| *raw > 0).and_then(Pid::from_raw);
    (!has_ended).then(|| Kin { parent: pid_in(parent), session: pid_in(session) })
}

/// Every thread has left the program for good, though the kernel may still be freeing what it held.
pub fn is_exiting(pid: Pid) -> bool {
    let flags = |stat: &[u8]| fields_of(stat)?.get(7)?.parse::<u32>().ok();
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let mut stats = threads.flat_map(|thread| fs::read(thread.path().join("stat")));
    stats.all(|stat| flags(&stat).is_some_and(|flags| flags & libc::PF_EXITING as u32 != 0))
}

/// Those after the name, which is the process's own choice of bytes.
fn fields_of(stat: &[u8]) -> Option<Vec<&str>> {
    Some(str::from_utf8(stat.rsplit(|byte| *byte == b')').next()?).ok()?.split(' ').collect())
}

pub fn first_argument(pid: Pid) -> Option<Vec<u8>> {
    Some(fs::read(format!("/proc/{pid}/cmdline")).ok()?.split(|byte| *byte == 0).nth(1)?.to_vec())
}

pub fn peer(socket: BorrowedFd) -> io::Result<Pid> {
    let mut peer = libc::ucred { pid: 0, uid: 0, gid: 0 };
    let mut size = size_of_val(&peer) as libc::socklen_t;
    // SAFETY: the call writes at most `size` bytes to `peer`.
    let failed = unsafe {
        libc::getsockopt(socket.as_raw_fd(), libc::SOL_SOCKET, libc::SO_PEERCRED, (&raw mut peer).cast(), &mut size)
    };
    if failed != 0 {
        return Err(io::Error::last_os_error());
    }
    Pid::from_raw(peer.pid).ok_or_else(|| io::Error::other("the client runs in another container"))
}

pub fn await_exit(pid: Pid) -> io::Result<()> {
    let process = pidfd_open(pid, PidfdFlags::empty())?;
    rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&process, PollFlags::IN)], None))?;
    Ok(())
}
