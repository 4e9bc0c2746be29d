//! One hermetic harness for all tests.

mod sshd;
mod terminal;
mod user;
mod world;

use std::time::{Duration, Instant};

pub use sshd::Sshd;
pub use terminal::*;
pub use world::*;

/// Long, because a loaded machine is slow; only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// Polls until `look` finds something.
#[track_caller]
pub fn until<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(began.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep((began.elapsed() / 4).clamp(Duration::from_millis(5), Duration::from_millis(100)));
    }
}

/// The process exists and is not a zombie.
pub fn is_running(pid: u32) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

pub fn kill(pid: u32) {
    let pid = rustix::process::Pid::from_raw(pid as i32).unwrap();
    _ = rustix::process::kill_process(pid, rustix::process::Signal::KILL);
}
