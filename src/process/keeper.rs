//! The keeper: a small process between the server and each role or gate, outside the sandbox. When
//! the program exits, on SIGTERM, or when the server dies, it ends everything that the program started.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use rustix::process::{Pid, Signal, getpid, getppid, kill_process};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::{Job, Program, cannot_start, family, own_exe, system};

/// The hidden subcommand.
pub const COMMAND: &str = "keep";
/// In a program's environment, names a folder that its keeper removes at the end.
pub const SCRATCH: &str = "TENON_SCRATCH";
/// A file in that folder, which the sandbox removes once it stands.
pub const STARTING: &str = "tmp/.starting";

/// The program under a keeper. This very process must be the one that starts it.
pub fn kept(mut program: Program) -> Program {
    let mut argv: Vec<OsString> = vec![own_exe().into(), COMMAND.into(), std::process::id().to_string().into()];
    argv.extend(program.env.remove(std::ffi::OsStr::new(SCRATCH)).into_iter().flat_map(|it| ["--scratch".into(), it]));
    argv.push("--".into());
    argv.append(&mut program.argv);
    Program { argv, ..program }
}

/// The keeper's whole life. Gives its exit code, which is the program's.
pub fn keep(parent: i32, scratch: Option<PathBuf>, argv: &[OsString]) -> u8 {
    let code = watch_over(parent, scratch.as_deref(), argv).unwrap_or_else(|why| cannot_start(&why));
    if let Some(scratch) = scratch {
        _ = crate::places::remove(&scratch);
    }
    code
}

fn watch_over(parent: i32, scratch: Option<&Path>, argv: &[OsString]) -> Result<u8> {
    let mut signals = Signals::new([SIGCHLD, SIGTERM, SIGHUP, SIGINT])?;
    system::become_keeper()?;
    let mut job = Job::start(argv)?;
    // A program that nothing ties to the server must not run.
    if thread::Builder::new().spawn(move || end_with(parent)).is_err() {
        _ = kill_process(getpid(), Signal::TERM);
    }
    for signal in &mut signals {
        job.reap();
        if signal != SIGCHLD || job.code().is_some() {
            break;
        }
    }
    let ended_itself = job.code().is_some();
    let living = || {
        let has_children = job.reap();
        // A keeper that adopts orphans has no descendant when it has no child.
        if has_children || !system::ADOPTS_ORPHANS { family::descendants(getpid()) } else { Vec::new() }
    };
    // The next server audits the worktree at once, so nothing may go on writing to it.
    family::end_all(living, || if_still_ours(parent).is_none());
    job.reap();
    let never_began = ended_itself && scratch.is_some_and(|scratch| scratch.join(STARTING).exists());
    ensure!(!never_began, "the sandbox could not be set up; `tenon doctor` tests it.");
    Ok(job.code().unwrap_or(128 + SIGTERM as u8))
}

/// A parent-death signal would not do: it follows the thread that started us, not the process.
fn end_with(parent: i32) {
    while let Some(parent) = if_still_ours(parent) {
        if system::await_exit(parent).is_err() {
            thread::sleep(Duration::from_millis(200));
        }
    }
    _ = kill_process(getpid(), Signal::TERM);
}

fn if_still_ours(parent: i32) -> Option<Pid> {
    getppid().filter(|now| now.as_raw_pid() == parent)
}
