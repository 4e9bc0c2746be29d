//! A child in a process group of its own that holds the terminal, as a shell would start it.

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, wait};

const CANNOT_START_CODE: u8 = 125;
const CANNOT_START: &str = "Tenon could not start this:";

pub struct Job {
    pid: Pid,
    took_terminal: bool,
    /// As a shell gives it: 128 and more for a signal.
    code: Option<u8>,
}

impl Job {
    /// Its own group keeps Ctrl-C and `kill 0` away from the processes that watch over it.
    pub fn start(argv: &[OsString]) -> Result<Self> {
        let (program, arguments) = argv.split_first().context("the command is empty")?;
        // SAFETY: both calls only read the state of this process.
        let took_terminal = unsafe { libc::tcgetpgrp(libc::STDIN_FILENO) == libc::getpgrp() };
        let mut command = Command::new(program);
        command.args(arguments).process_group(0);
        if took_terminal {
            // SAFETY: `take_terminal` makes only calls that are safe after `fork`.
            unsafe {
                command.pre_exec(|| {
                    take_terminal();
                    Ok(())
                })
            };
        }
        let child = command.spawn().with_context(|| format!("cannot run `{}`", program.display()))?;
        Ok(Self { pid: Pid::from_child(&child), took_terminal, code: None })
    }

    pub fn code(&self) -> Option<u8> {
        self.code
    }

    /// Blocks until the program ends, and gives its exit code.
    pub fn finish(mut self) -> u8 {
        while self.code.is_none() && self.collect(WaitOptions::empty()).is_some() {}
        self.code.unwrap_or(1)
    }

    /// Collects the children that have ended, adopted ones too. Tells whether any child is left.
    pub fn reap(&mut self) -> bool {
        loop {
            match self.collect(WaitOptions::NOHANG) {
                Some(true) => {}
                left => return left.is_some(),
            }
        }
    }

    /// Whether to look again, or `None` when there is no child.
    fn collect(&mut self, options: WaitOptions) -> Option<bool> {
        match wait(options | WaitOptions::UNTRACED) {
            Ok(Some((pid, status))) if pid == self.pid => {
                // After Ctrl-Z there is no shell here at which to type `fg`.
                if status.stopping_signal().is_some_and(|signal| [libc::SIGTSTP, libc::SIGSTOP].contains(&signal)) {
                    _ = kill_process_group(pid, Signal::CONT);
                }
                let code = status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
                self.code = code.map(|code| code as u8);
                Some(true)
            }
            Ok(other) => Some(other.is_some()),
            Err(error) => (error == Errno::INTR).then_some(true),
        }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        if self.took_terminal {
            take_terminal();
        }
    }
}

fn take_terminal() {
    // SAFETY: these calls pass no memory, and the signal's handling is put back as it was.
    unsafe {
        let before = libc::signal(libc::SIGTTOU, libc::SIG_IGN);
        libc::tcsetpgrp(libc::STDIN_FILENO, libc::getpgrp());
        libc::signal(libc::SIGTTOU, before);
    }
}

/// Says why the program never ran, and gives the exit code that [`start_failure`] looks for.
pub fn cannot_start(why: &anyhow::Error) -> u8 {
    _ = writeln!(io::stderr(), "{CANNOT_START} {why:#}");
    CANNOT_START_CODE
}

/// From a keeper's exit code and output: why the program never ran, if it did not.
pub fn start_failure(code: i32, output: &str) -> Option<String> {
    let (before, why) = output.rsplit_once(CANNOT_START).filter(|_| code == i32::from(CANNOT_START_CODE))?;
    // What comes before is the sandbox's own complaint.
    Some(format!("{} {}", why.trim(), before.trim()).trim_end().to_owned())
}
