//! Ends a launch as soon as nothing would be lost by it, since the next step is waiting.

use std::time::{Duration, Instant};

use super::{Event, Watch};
use crate::agent::adapter::{Halt, Signal};
use crate::engine::Usage;
use crate::pane::PaneEvent;
use crate::process;

/// After a handoff's answer, for a script to take its last step and exit.
const LAST_WORDS: Duration = Duration::from_millis(40);
/// After a handoff, the longest wait for the answer to arrive and the log to be whole.
const LINGER: Duration = Duration::from_secs(3);
const READ_LOG_EVERY: Duration = Duration::from_millis(3);

impl Watch<'_> {
    /// After a handoff, lets its answer reach the caller and the CLI log its last tokens.
    /// Tells whether the CLI now stands still and will log no more.
    pub fn park(&mut self) -> bool {
        let halt = self.adapter.map(|adapter| adapter.halt());
        let logs_on_exit = matches!(halt, Some(Halt::EndTurn(_)));
        let mut delivered = matches!(halt, Some(Halt::HoldCall));
        self.seen.halted |= delivered;
        let (mut end, mut asked_to_exit) = (Instant::now() + LINGER, false);
        while self.seen.handed_off && !self.seen.exited && Instant::now() < end {
            self.ledger.catch_up();
            if delivered && self.seen.halted {
                if self.ledger.covers_handoffs(self.seen.handoff_calls) && (self.ledger.is_costed || !logs_on_exit) {
                    return true;
                }
                if logs_on_exit && !std::mem::replace(&mut asked_to_exit, true) {
                    process::ask_to_stop(self.keeper);
                }
            }
            match self.events.recv_timeout(READ_LOG_EVERY) {
                Ok(Event::HandoffDelivered) if halt.is_none() => end = Instant::now() + LAST_WORDS,
                Ok(Event::HandoffDelivered) => delivered = true,
                Ok(event) => self.take_late(event),
                Err(_) => {}
            }
        }
        // No log shows a handoff that came from the CLI's shell.
        self.seen.handed_off && !self.seen.exited && delivered && self.seen.halted && !logs_on_exit
    }

    /// Returns once nothing that the launch started can act again. A parked CLI is killed: asked politely, it takes
    /// seconds to end, and sends another request when its hook dies first.
    pub fn stop(mut self, is_parked: bool) -> Usage {
        if is_parked && process::kill_kept(self.keeper, &self.seen.cli) {
            // The pane saves itself when it ends, but the server may have stopped by then.
            let screen = self.places.screen(&self.assignment.task, self.assignment.order.number);
            self.host.remains(self.pane, Some(&screen));
        } else {
            process::stop(self.keeper);
            while !self.seen.exited
                && let Ok(event) = self.events.recv()
            {
                self.take_late(event);
            }
        }
        self.read_log();
        Usage { attended_ms: self.seen.attended.as_millis() as u64, ..self.ledger.close() }
    }

    /// What still matters once the launch is ending.
    pub(super) fn take_late(&mut self, event: Event) {
        match event {
            Event::Pane(PaneEvent::Exited { .. }) => self.seen.exited = true,
            Event::HandoffBegan { caller } => {
                self.seen.handoff_calls += 1;
                self.seen.handoffs_open += 1;
                self.seen.cli = caller;
            }
            Event::HandoffJudged { accepted } => {
                self.seen.handoffs_open -= 1;
                self.seen.handed_off |= accepted;
            }
            Event::Hook(payload, reply) => match self.adapter.map(|it| (it.signal(&payload), it.halt())) {
                Some((Some(Signal::Logged(entries)), _)) => entries.into_iter().for_each(|it| self.ledger.enter(it)),
                Some((_, Halt::EndTurn(answer))) => _ = reply.send(answer),
                _ => {
                    self.seen.held.push(reply);
                    self.seen.halted = true;
                }
            },
            Event::Pane(PaneEvent::Status(status)) => self.seen.halted |= ["idle", "done"].contains(&&*status.state),
            _ => {}
        }
    }
}
