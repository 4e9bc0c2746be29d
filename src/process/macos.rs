//! What macOS tells about processes. Nothing adopts orphans here, so a keeper knows its own by their
//! parents and by its session.

use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::{io, mem, ptr};

use rustix::process::{Pid, getsid, test_kill_process};

use super::family::{self, Kin};

pub const ADOPTS_ORPHANS: bool = false;

pub fn become_keeper() -> io::Result<()> {
    Ok(())
}

/// No mark is handed down here, so this only checks that the process still exists.
pub fn is_marked(pid: Pid) -> io::Result<bool> {
    test_kill_process(pid)?;
    Ok(false)
}

pub fn left_by(keeper: Pid) -> Vec<Pid> {
    // A living process of that number is a stranger: the keeper has gone.
    if kin(keeper).is_some() { Vec::new() } else { family::descendants(keeper) }
}

pub fn all() -> Vec<Pid> {
    let mut pids = vec![0; 1 << 17];
    // SAFETY: the call writes at most the given number of bytes to `pids`.
    let count = unsafe { libc::proc_listallpids(pids.as_mut_ptr().cast(), size_of_val(&pids[..]) as i32) };
    pids.into_iter().take(count.max(0) as usize).filter_map(Pid::from_raw).collect()
}

pub fn kin(pid: Pid) -> Option<Kin> {
    let size = size_of::<libc::proc_bsdinfo>() as i32;
    // SAFETY: the struct holds only numbers, and the call writes at most `size` bytes to it.
    let (written, info) = unsafe {
        let mut info: libc::proc_bsdinfo = mem::zeroed();
        (libc::proc_pidinfo(pid.as_raw_pid(), libc::PROC_PIDTBSDINFO, 0, (&raw mut info).cast(), size), info)
    };
    (written == size && info.pbi_status != libc::SZOMB)
        .then(|| Kin { parent: Pid::from_raw(info.pbi_ppid as i32), session: getsid(Some(pid)).ok() })
}

pub fn is_exiting(_: Pid) -> bool {
    false
}

pub fn first_argument(pid: Pid) -> Option<Vec<u8>> {
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid.as_raw_pid()];
    let mut bytes = vec![0_u8; 1 << 20];
    let mut size = bytes.len();
    // SAFETY: the call writes at most `size` bytes to `bytes`.
    let failed =
        unsafe { libc::sysctl(name.as_mut_ptr(), 3, bytes.as_mut_ptr().cast(), &mut size, ptr::null_mut(), 0) };
    // The count of arguments, the program's path, padding, then the arguments.
    let words = bytes.get(size_of::<i32>()..size).filter(|_| failed == 0)?.split(|byte| *byte == 0);
    words.filter(|word| !word.is_empty()).nth(2).map(<[u8]>::to_vec)
}

pub fn peer(socket: BorrowedFd) -> io::Result<Pid> {
    let mut pid: libc::pid_t = 0;
    let mut size = size_of_val(&pid) as libc::socklen_t;
    // SAFETY: the call writes at most `size` bytes to `pid`.
    unsafe {
        libc::getsockopt(socket.as_raw_fd(), libc::SOL_LOCAL, libc::LOCAL_PEERPID, (&raw mut pid).cast(), &mut size)
    };
    Pid::from_raw(pid).ok_or_else(io::Error::last_os_error)
}

pub fn await_exit(pid: Pid) -> io::Result<()> {
    let check = |result: i32| if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) };
    // SAFETY: the new descriptor has no other owner.
    let queue = unsafe { OwnedFd::from_raw_fd(check(libc::kqueue())?) };
    let wanted = libc::kevent {
        ident: pid.as_raw_pid() as usize,
        filter: libc::EVFILT_PROC,
        flags: libc::EV_ADD | libc::EV_ONESHOT,
        fflags: libc::NOTE_EXIT,
        data: 0,
        udata: ptr::null_mut(),
    };
    let mut seen = wanted;
    // SAFETY: the call reads one event and writes at most one.
    check(unsafe { libc::kevent(queue.as_raw_fd(), &wanted, 1, &mut seen, 1, ptr::null()) })?;
    Ok(())
}
