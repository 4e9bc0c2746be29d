//! Follows one running launch until it is over: what its pane needs, its nudges and its time limits.

mod ending;
mod signals;

use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use rustix::process::Pid;
use serde_json::Value;

use super::adapter::Adapter;
use super::aside::Aside;
use super::ledger::Ledger;
use super::profile::Profile;
use super::{Assignment, Desk};
use crate::engine::{Ending, Report};
use crate::pane::{Host, PaneEvent};
use crate::places::Places;
use crate::protocol::role::HookAnswer;

const SILENCE: Duration = Duration::from_secs(15 * 60);
/// Some first-run dialogs send no signal, so a CLI that has not begun by now may be showing one.
const START: Duration = Duration::from_secs(60);
/// A CLI that rests for this long has not merely paused between two turns.
const REST: Duration = Duration::from_secs(2);
/// From listing the tools to having them in the first request.
const TOOLS_SETTLE: Duration = Duration::from_millis(200);
/// Some failures reach only the log or the screen.
const LOOK_EVERY: Duration = Duration::from_secs(2);
/// The log, which says what went wrong, can lag behind the signal that something did.
const LOG_LAG: Duration = Duration::from_secs(10);

pub enum Event {
    Pane(PaneEvent),
    Hook(Value, Sender<HookAnswer>),
    ToolsListed,
    /// With the calling process and those above it.
    HandoffBegan {
        caller: Vec<Pid>,
    },
    HandoffJudged {
        accepted: bool,
    },
    HandoffDelivered,
    Cancelled,
}

pub struct Watch<'a> {
    pub assignment: &'a Assignment,
    pub profile: &'a Profile,
    pub places: &'a Places,
    pub adapter: Option<&'static dyn Adapter>,
    pub host: &'a Host,
    pub pane: &'a str,
    pub keeper: u32,
    pub desk: &'a dyn Desk,
    pub events: Receiver<Event>,
    pub ledger: Ledger,
    /// The first message, for a CLI that takes none on its command line.
    pub opening: Option<String>,
    pub aside: Option<Aside<'a>>,
    pub seen: Seen,
}

/// What has happened so far.
#[derive(Default)]
pub struct Seen {
    begun: bool,
    /// The CLI is at its prompt, before its first turn.
    ready: bool,
    pastes: u32,
    need: Option<Need>,
    /// Since when the CLI has said that it is not working, and why.
    resting: Option<(Instant, String)>,
    nudges: u32,
    /// The number of answers in the log, and the requests sent since the last of them.
    unanswered: (usize, u32),
    /// The user, not Tenon, began the present turn.
    spoken_to: bool,
    last_key: Option<Instant>,
    attended: Duration,
    tools_listed: Option<Instant>,
    awaiting_tools: Vec<Sender<HookAnswer>>,
    handoff_calls: usize,
    handoffs_open: usize,
    /// The processes of the CLI itself: those above its last handoff call.
    cli: Vec<Pid>,
    handed_off: bool,
    /// The CLI waits for a hook or has ended its turn, so it will ask its model for nothing more.
    halted: bool,
    exited: bool,
    /// Hooks that are never answered.
    held: Vec<Sender<HookAnswer>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Need {
    /// Until the CLI signals that it works again.
    Signalled,
    /// Until the pane prints again.
    Quiet(Instant),
}

impl Watch<'_> {
    /// Returns when the launch should be stopped, with how it ended unless by a handoff or a cancel.
    pub fn follow(&mut self) -> Option<Ending> {
        let began = Instant::now();
        self.seen.begun = self.adapter.is_none();
        let ending = loop {
            let wake = match self.keep_time(began) {
                Ok(wake) => wake,
                Err(ending) => break Some(ending),
            };
            match self.events.recv_timeout(wake) {
                Ok(Event::Cancelled) | Err(RecvTimeoutError::Disconnected) => break None,
                Ok(event) => {
                    let ending = self.take(event);
                    if ending.is_some() || self.seen.handed_off {
                        break ending;
                    }
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
        };
        while self.seen.handoffs_open > 0 {
            let Ok(event) = self.events.recv() else { break };
            self.take_late(event);
        }
        ending.filter(|_| !self.seen.handed_off)
    }

    fn take(&mut self, event: Event) -> Option<Ending> {
        match event {
            Event::Pane(PaneEvent::Exited { code, screen }) => return Some(self.exited(code, &screen)),
            Event::Pane(PaneEvent::Status(status)) => self.status(status),
            Event::Pane(PaneEvent::Typed) => self.typed(),
            Event::Pane(PaneEvent::Title(title))
                if self.seen.last_key.is_some() && self.adapter?.is_working(&title) =>
            {
                self.working()
            }
            Event::Pane(PaneEvent::Settled) => {
                self.open();
                self.look_for_question();
            }
            Event::Hook(payload, reply) => return self.hook(&payload, reply),
            Event::ToolsListed => self.seen.tools_listed = Some(Instant::now()),
            event => self.take_late(event),
        }
        None
    }

    /// Acts on whatever is due, and gives the time until the next thing is.
    fn keep_time(&mut self, began: Instant) -> Result<Duration, Ending> {
        let mut wake = SILENCE;
        let mut is_due = |since: Instant, after: Duration| {
            let left = after.saturating_sub(since.elapsed());
            if !left.is_zero() {
                wake = wake.min(left);
            }
            left.is_zero()
        };
        if self.assignment.timeout.is_some_and(|limit| is_due(began, limit)) {
            return Err(Ending::TimedOut);
        }
        if self.seen.tools_listed.is_some_and(|listed| is_due(listed, TOOLS_SETTLE)) {
            self.seen.awaiting_tools.clear();
        }
        let silence = self.profile.settings.silence.unwrap_or(SILENCE);
        // A pane that has just ended has no last output, and its exit is on its way.
        let last_output = self.host.last_output(self.pane).unwrap_or_else(Instant::now);
        match self.seen.need {
            Some(Need::Quiet(since)) if since != last_output => self.working(),
            // A program that goes on to print without a pause never settles.
            Some(Need::Quiet(_)) => return Ok(wake.min(silence).min(Duration::from_secs(60))),
            Some(Need::Signalled) if self.seen.resting.as_ref().is_some_and(|(since, _)| since.elapsed() < LOG_LAG) => {
                return self.look_for_failure().map(|()| wake.min(REST));
            }
            Some(Need::Signalled) => return Ok(wake),
            None => {}
        }
        if !self.seen.begun && is_due(began, START) {
            self.need(Need::Signalled, "has not begun; its pane may be showing a dialog".into());
        } else if is_due(last_output, silence) {
            self.need(Need::Quiet(last_output), format!("has been silent for {}", humantime::format_duration(silence)));
            return Ok(Duration::ZERO);
        } else if self.adapter.is_some() {
            self.look_for_failure()?;
            wake = wake.min(if self.seen.resting.is_some() { Duration::from_millis(100) } else { LOOK_EVERY });
        }
        if let Some((_, why)) = self.seen.resting.clone().filter(|(since, _)| since.elapsed() >= REST) {
            self.need(Need::Signalled, why);
        }
        Ok(if self.seen.resting.is_some() { wake.min(REST) } else { wake })
    }

    fn read_log(&mut self) {
        self.ledger.catch_up();
        if let Some(quota) = self.ledger.quota.take() {
            super::installed::remember_quota(self.places, &self.profile.name, quota);
        }
    }

    fn need(&mut self, need: Need, why: String) {
        if self.seen.need.replace(need).is_none() {
            self.desk.report(Report::NeedsPerson(Some(format!("{} {why}", self.assignment.order.role))));
        }
    }

    fn working(&mut self) {
        self.seen.resting = None;
        if self.seen.need.take().is_some() {
            self.desk.report(Report::NeedsPerson(None));
        }
    }
}
