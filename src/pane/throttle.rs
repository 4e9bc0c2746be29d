//! Holds back a pane's news when it comes faster than anyone could use it. A listener's queue has no
//! limit, and a new status costs a journal record.

use std::time::{Duration, Instant};

use super::PaneEvent;

const PERIOD: Duration = Duration::from_secs(1);
const MOST_IN_A_PERIOD: u32 = 8;

/// For one kind of event, of which the latest outdates the others.
#[derive(Default)]
pub struct Throttle {
    period_ends: Option<Instant>,
    passed: u32,
    held: Option<PaneEvent>,
}

impl Throttle {
    /// Gives the event back if it may pass now. Otherwise it takes the place of the one that was held.
    pub fn offer(&mut self, event: PaneEvent, now: Instant) -> Option<PaneEvent> {
        self.held = Some(event);
        self.release(now)
    }

    pub fn release(&mut self, now: Instant) -> Option<PaneEvent> {
        self.held.as_ref()?;
        if self.period_ends.is_none_or(|end| now >= end) {
            (self.period_ends, self.passed) = (Some(now + PERIOD), 0);
        }
        self.held.take_if(|_| self.passed < MOST_IN_A_PERIOD).inspect(|_| self.passed += 1)
    }

    /// When the event that is held may pass.
    pub fn due(&self) -> Option<Instant> {
        self.held.as_ref().and(self.period_ends)
    }
}
