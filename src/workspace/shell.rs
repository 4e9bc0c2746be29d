//! Running the project's own commands, `setup` and gates, in a checkout and inside the sandbox.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};

use super::Site;
use super::checkout::Checkout;
use super::git::without_repository;
use super::pool::Lease;
use crate::process::{self, Cancel, End, Limits, Program};
use crate::sandbox::{Rights, Sandbox};

/// A log keeps this much of the start of the output, and its end.
const LOG_LIMIT: u64 = 4 << 20;

/// The end of the output that goes into the journal.
const OUTPUT_LIMIT: usize = 16 << 10;

const SETUP_TIME: Duration = Duration::from_secs(30 * 60);

pub struct Ran {
    /// Absent if it ran out of time.
    pub code: Option<i32>,
    pub output: String,
}

#[derive(Debug, thiserror::Error)]
#[error("setup (`{command}`) {what}")]
pub(super) struct SetupFailed {
    command: String,
    what: String,
}

impl Lease {
    /// Runs a command by `sh -c`. It is an error if it could not be started, or was cancelled.
    pub fn run(&self, command: &str, log: &Path, time: Duration, sandbox: &Sandbox, cancel: &Cancel) -> Result<Ran> {
        self.site.shell(command, &Rights::gate(self.path()), (log, time), sandbox, cancel)
    }
}

impl Site {
    pub(super) fn run_setup(
        &self,
        checkout: &Checkout,
        command: &str,
        sandbox: &Sandbox,
        cancel: &Cancel,
    ) -> Result<()> {
        let is_worktree = checkout.home == self.home();
        let rights = if is_worktree { Rights::setup(&checkout.root) } else { Rights::gate(&checkout.root) };
        let log = checkout.home.join("setup.log");
        let what = match self.shell(command, &rights, (&log, SETUP_TIME), sandbox, cancel) {
            Ok(Ran { code: Some(0), .. }) => return Ok(()),
            Ok(Ran { code: Some(code), output }) => {
                format!("exited with {code}; its log is {}\n{output}", log.display())
            }
            Ok(Ran { code: None, output }) => format!("did not finish; its log is {}\n{output}", log.display()),
            Err(error) => format!("{error:#}"),
        };
        Err(SetupFailed { command: command.to_owned(), what }.into())
    }

    fn shell(
        &self,
        command: &str,
        rights: &Rights,
        (log, time): (&Path, Duration),
        sandbox: &Sandbox,
        cancel: &Cancel,
    ) -> Result<Ran> {
        let mut env = without_repository(&self.env);
        env.extend([("PWD".into(), rights.folder.clone().into()), ("TENON_TASK".into(), self.task.clone().into())]);
        let program =
            Program { argv: ["/bin/sh", "-c", command].map(Into::into).into(), env, cwd: rights.folder.clone() };
        let ran = process::run(
            sandbox.confine(program, rights)?,
            log,
            Limits { time: Some(time), log_bytes: LOG_LIMIT },
            cancel,
        )?;
        let output = ending(&ran.tail);
        match ran.end {
            End::Exited(code) => Ok(Ran { code: Some(code), output }),
            End::TimedOut => {
                let output = format!("{output}\n[stopped at its time limit of {}]\n", humantime::format_duration(time));
                Ok(Ran { code: None, output })
            }
            End::Cancelled => bail!("was cancelled"),
            End::CannotStart(why) => bail!("could not start: {why}"),
        }
    }
}

fn ending(output: &str) -> String {
    match output.ceil_char_boundary(output.len().saturating_sub(OUTPUT_LIMIT)) {
        0 => output.to_owned(),
        start => format!("[earlier output is left out]\n{}", &output[start..]),
    }
}
