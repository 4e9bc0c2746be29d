//! Keeps a login fresh for a CLI that cannot refresh it from inside the sandbox. Tenon never handles
//! the token: it runs the CLI outside the sandbox, and the CLI refreshes its own login as it always does.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use crate::engine::Time;
use crate::process::{self, Cancel, Limits, Program};

/// A CLI refreshes a token that has less than five minutes left.
const MARGIN: Duration = Duration::from_secs(5 * 60);
/// Timers stand still while a laptop sleeps, and tokens do not.
const LOOK_EVERY: Duration = Duration::from_secs(10);

pub struct Renewal {
    /// Refreshes a token that is due, and does nothing else.
    program: Program,
    /// When the present token ends.
    expiry: Box<dyn Fn() -> Option<Time> + Send + Sync>,
}

impl Renewal {
    pub fn new(program: Program, expiry: impl Fn() -> Option<Time> + Send + Sync + 'static) -> Self {
        Self { program, expiry: Box::new(expiry) }
    }

    /// A failure shows later, as the role's failed login.
    pub fn renew_if_due(&self) {
        if (self.expiry)().is_some_and(|expiry| expiry < crate::journal::now() + MARGIN.as_millis() as Time) {
            // Never cancelled: a refresh that is cut short could void the old token and lose the new one.
            let limits = Limits { time: Some(Duration::from_secs(60)), log_bytes: 4096 };
            _ = process::run(self.program.clone(), &self.program.cwd.join("renewal.log"), limits, &Cancel::default());
        }
    }

    /// Until the other end of the channel is dropped.
    pub fn keep_fresh(&self, running: Receiver<()>) {
        while running.recv_timeout(LOOK_EVERY) == Err(RecvTimeoutError::Timeout) {
            self.renew_if_due();
        }
    }
}
