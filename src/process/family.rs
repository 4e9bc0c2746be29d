//! Which processes belong to a keeper, and ending them.

use std::collections::{HashMap, HashSet};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};
use std::{io, iter, thread};

use rustix::process::{Pid, Signal, getpid, kill_process};

use super::{keeper, system};

/// Between SIGTERM and SIGKILL. Claude Code needs 0.4 s to end cleanly.
const GRACE: Duration = Duration::from_millis(1500);
/// A process that is stuck in the kernel outlasts SIGKILL, and must not hold up the task for ever.
const PATIENCE: Duration = Duration::from_secs(10);

/// What the system knows of a living process.
#[derive(Clone, Copy)]
pub(super) struct Kin {
    pub parent: Option<Pid>,
    pub session: Option<Pid>,
}

/// Ends a keeper that this process started, and all that it keeps. Returns when they are gone.
/// Call it also after the keeper has exited: it may have been killed, and have left processes behind.
pub fn stop(keeper_pid: u32) {
    let Some(keeper) = i32::try_from(keeper_pid).ok().and_then(Pid::from_raw) else { return };
    let is_alive = || is_own_child(keeper);
    if is_alive() {
        ask_to_end(keeper);
        if !wait_until(GRACE + PATIENCE, || !is_alive()) {
            descendants(keeper).into_iter().chain([keeper]).for_each(|pid| _ = kill_process(pid, Signal::KILL));
        }
    }
    end_all(|| system::left_by(keeper), || false);
}

/// Asks a keeper, and so all that it keeps, to end. Follow it with [`stop`] or [`kill_kept`].
pub fn ask_to_stop(keeper_pid: u32) {
    own_child(keeper_pid).into_iter().for_each(ask_to_end);
}

/// Kills what a keeper keeps, with no grace, and leaves the keeper to clear up. Tells whether none of it can act again.
///
/// Freeing an agent CLI's memory takes the kernel up to 200 ms, so the processes of `cli` need only have begun to
/// exit. All others must be gone, since a gate may want their ports and locks.
pub fn kill_kept(keeper_pid: u32, cli: &[Pid]) -> bool {
    let Some(keeper) = own_child(keeper_pid) else { return false };
    wait_until(PATIENCE, || {
        let marked = system::left_by(keeper).into_iter().filter(|pid| *pid != keeper);
        let left = Vec::from_iter(descendants(keeper).into_iter().chain(marked));
        // Asked before the kill: one that was still alive may have forked since the list was made.
        let is_over = left.iter().all(|pid| cli.contains(pid) && system::is_exiting(*pid));
        left.iter().for_each(|pid| _ = kill_process(*pid, Signal::KILL));
        is_over
    })
}

fn own_child(pid: u32) -> Option<Pid> {
    Pid::from_raw(pid.try_into().ok()?).filter(|pid| is_own_child(*pid))
}

fn is_own_child(pid: Pid) -> bool {
    system::kin(pid).is_some_and(|kin| kin.parent == Some(getpid()))
}

/// Whether the other end of a socket is a role or a gate, or was started by one.
/// A peer that has already gone is an error, and must be refused too.
pub fn peer_is_confined(socket: &impl AsFd) -> io::Result<bool> {
    let peer = system::peer(socket.as_fd())?;
    let is_our_keeper =
        |pid| is_own_child(pid) && system::first_argument(pid).is_some_and(|word| word == keeper::COMMAND.as_bytes());
    let kept = above(peer).any(is_our_keeper);
    // Asked last, so that a peer which exits during the walk is not taken for the user.
    Ok(system::is_marked(peer)? || kept)
}

/// The process at the other end of a socket and those above it, if it was started under this keeper.
pub fn lineage_under(socket: &impl AsFd, keeper_pid: u32) -> io::Result<Option<Vec<Pid>>> {
    let lineage = Vec::from_iter(above(system::peer(socket.as_fd())?));
    Ok(lineage.iter().any(|pid| pid.as_raw_pid() as u32 == keeper_pid).then_some(lineage))
}

/// A process, its ancestors, and the leaders of their sessions.
fn above(pid: Pid) -> impl Iterator<Item = Pid> {
    let line = iter::successors(known(pid), |(_, kin)| known(kin.parent?));
    line.take(4096).flat_map(|(pid, kin)| iter::once(pid).chain(kin.session))
}

fn known(pid: Pid) -> Option<(Pid, Kin)> {
    Some((pid, system::kin(pid)?))
}

/// The living processes below `root`, and those in its session.
pub(super) fn descendants(root: Pid) -> Vec<Pid> {
    let mut children: HashMap<Pid, Vec<Pid>> = HashMap::new();
    for (pid, kin) in system::all().into_iter().filter(|pid| *pid != root).filter_map(known) {
        let above = if kin.session == Some(root) { Some(root) } else { kin.parent };
        if let Some(above) = above {
            children.entry(above).or_default().push(pid);
        }
    }
    let mut found = children.remove(&root).unwrap_or_default();
    let mut next = 0;
    while let Some(pid) = found.get(next) {
        found.extend(children.remove(pid).unwrap_or_default());
        next += 1;
    }
    found
}

/// SIGTERM, a grace, then SIGKILL, until `living` finds nobody. `is_urgent` cuts the grace short.
pub(super) fn end_all(mut living: impl FnMut() -> Vec<Pid>, is_urgent: impl Fn() -> bool) {
    let mut asked = HashSet::new();
    let mut signal_each = |signal: &mut dyn FnMut(Pid)| {
        let left = living();
        left.iter().copied().for_each(signal);
        left.is_empty()
    };
    let mut ask_once = |pid| {
        if asked.insert(pid) {
            ask_to_end(pid);
        }
    };
    let mut are_gone = false;
    wait_until(GRACE, || {
        are_gone = !is_urgent() && signal_each(&mut ask_once);
        are_gone || is_urgent()
    });
    if !are_gone {
        wait_until(PATIENCE, || signal_each(&mut |pid| _ = kill_process(pid, Signal::KILL)));
    }
}

fn ask_to_end(pid: Pid) {
    _ = kill_process(pid, Signal::TERM);
    _ = kill_process(pid, Signal::CONT);
}

fn wait_until(limit: Duration, mut done: impl FnMut() -> bool) -> bool {
    let began = Instant::now();
    while !done() {
        if began.elapsed() > limit {
            return false;
        }
        thread::sleep((began.elapsed() / 8).clamp(Duration::from_micros(500), Duration::from_millis(25)));
    }
    true
}
