//! What each of a pane's signals means for its launch.

use std::sync::LazyLock;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use regex::Regex;
use serde_json::Value;

use super::{Need, Seen, Watch};
use crate::agent::adapter::Signal;
use crate::engine::{Ending, Unavailable};
use crate::pane::ProgramStatus;
use crate::protocol::role::HookAnswer;
use crate::text::headline;

const NUDGES: u32 = 2;
const NUDGE: &str = "Tenon: your step is not over until you call the handoff tool. Finish the work, then call it. \
                     If you cannot go on, call it with the verdict `blocked` and say why.";
/// Keys further apart than this are not one stretch of work.
const ATTENTION: Duration = Duration::from_secs(60);
const FAILED_REQUESTS: u32 = 4;
const MOST_PASTES: u32 = 3;
const SCREEN_LINES: usize = 20;

static QUESTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)\by(es)?\s*/\s*no?\b|\?\s*$").expect("a valid pattern"));

impl Watch<'_> {
    pub(super) fn look_for_failure(&mut self) -> Result<(), Ending> {
        self.read_log();
        let shown = || self.adapter?.dialog(&self.host.text(self.pane)?);
        self.ledger.failure.take().or_else(shown).map_or(Ok(()), Err)
    }

    pub(super) fn status(&mut self, ProgramStatus { state, kind, message }: ProgramStatus) {
        let saying = |what: &str| match &message {
            Some(message) if !message.is_empty() => format!("{what}: {}", headline(message, 200)),
            _ => what.to_owned(),
        };
        match state.as_str() {
            // Codex says so while it starts, too. A hook tells when the first turn has begun.
            "working" if self.seen.begun => self.working(),
            // A failed login is reported so too, and is for the next agent and not for the user.
            "blocked" if self.seen.begun && self.adapter.is_some() && kind.as_deref() != Some("permission") => {
                self.seen.resting = Some((Instant::now(), saying("is asking you")));
            }
            "blocked" => self.need(Need::Signalled, saying("is asking you")),
            "error" => self.seen.resting = Some((Instant::now(), saying("stopped on an error"))),
            "idle" | "done" if self.seen.begun && self.adapter.is_some() => {
                self.seen.resting.get_or_insert((Instant::now(), "is waiting at its prompt".into()));
            }
            "idle" => self.seen.ready = true,
            "clear" => self.seen.ready = false,
            _ => {}
        }
    }

    pub(super) fn hook(&mut self, payload: &Value, reply: Sender<HookAnswer>) -> Option<Ending> {
        let adapter = self.adapter?;
        self.read_log();
        match adapter.signal(payload)? {
            Signal::AwaitsTools => self.seen.awaiting_tools.push(reply),
            Signal::Prompted => {
                self.seen.spoken_to = self.seen.begun && self.seen.last_key.is_some();
                (self.seen.begun, self.ledger.failure) = (true, None);
                self.aside.take_if(|_| !adapter.reads_project_config_late());
                self.working();
            }
            Signal::Working => self.working(),
            Signal::Requesting => return self.requesting(),
            Signal::Asks(what) => self.need(Need::Signalled, format!("is asking you: {}", headline(&what, 200))),
            Signal::TurnEnded if self.ledger.failure.is_some() => return self.ledger.failure.take(),
            Signal::TurnEnded if self.assignment.converses || self.seen.spoken_to => {
                self.need(Need::Signalled, "is waiting for your answer".into());
            }
            Signal::TurnEnded if self.seen.nudges < NUDGES => {
                self.seen.nudges += 1;
                self.seen.resting = None;
                _ = reply.send(adapter.send_back(NUDGE));
            }
            Signal::TurnEnded => self.need(Need::Signalled, "stopped with no handoff, after two reminders".into()),
            Signal::Stopped(why) => {
                self.seen.resting = Some((Instant::now(), format!("stopped: {}", headline(&why, 200))))
            }
            Signal::Failed(ending) => {
                self.seen.held.push(reply);
                return Some(ending);
            }
            Signal::Logged(entries) => {
                entries.into_iter().for_each(|entry| self.ledger.enter(entry));
                self.read_log();
            }
        }
        None
    }

    /// Some CLIs retry for ever and say nothing.
    fn requesting(&mut self) -> Option<Ending> {
        self.working();
        let (answers, requests) = &mut self.seen.unanswered;
        *requests = if std::mem::replace(answers, self.ledger.answers()) == *answers { *requests + 1 } else { 1 };
        let detail = format!("{FAILED_REQUESTS} requests in a row got no answer");
        (*requests > FAILED_REQUESTS).then_some(Ending::Unavailable { cause: Unavailable::Outage, detail, until: None })
    }

    /// Pasting would merge with a draft, so a user who has typed sends the first message too. A CLI
    /// can say that it is idle and still drop its input, so the message goes again until it shows.
    pub(super) fn open(&mut self) {
        let Seen { ready, pastes, begun, last_key, .. } = self.seen;
        let is_due = ready && pastes < MOST_PASTES && !begun && last_key.is_none();
        let Some(opening) = self.opening.as_ref().filter(|_| is_due) else { return };
        let first_words = &opening[..opening.floor_char_boundary(12)];
        if self.host.text(self.pane).is_some_and(|screen| !screen.contains(first_words)) {
            self.host.paste(self.pane, opening);
            self.host.write(self.pane, b"\r");
            self.seen.pastes += 1;
        }
    }

    /// A program with no adapter cannot say that it asks something, so its last line is read.
    pub(super) fn look_for_question(&mut self) {
        let last_output = self.host.last_output(self.pane);
        let pattern = match &self.profile.settings.question {
            Some(own) => Some(&own.0),
            None => self.adapter.is_none().then(|| &*QUESTION),
        };
        let question = pattern
            .and_then(|pattern| Some(last_lines(&self.host.text(self.pane)?, 1)).filter(|line| pattern.is_match(line)));
        if let (Some(line), Some(at)) = (question, last_output.filter(|_| self.seen.need != Some(Need::Signalled))) {
            self.need(Need::Quiet(at), format!("is asking you: {}", headline(&line, 200)));
        }
    }

    pub(super) fn typed(&mut self) {
        let gap = self.seen.last_key.replace(Instant::now()).map(|last| last.elapsed());
        self.seen.attended += gap.filter(|gap| *gap <= ATTENTION).unwrap_or(Duration::from_secs(1));
    }

    pub(super) fn exited(&mut self, code: i32, screen: &str) -> Ending {
        self.seen.exited = true;
        self.read_log();
        if let Some(detail) = crate::process::start_failure(code, screen) {
            return Ending::Unavailable { cause: Unavailable::CannotStart, detail, until: None };
        }
        let screen = last_lines(screen, SCREEN_LINES);
        let limit = self.profile.settings.rate_limit.as_ref().and_then(|pattern| pattern.0.find(&screen));
        match (self.ledger.failure.take(), limit) {
            (Some(failure), _) => failure,
            (None, Some(found)) => {
                let notice = &screen[screen[..found.start()].rfind('\n').map_or(0, |at| at + 1)..];
                let until = crate::agent::reset::named_in(notice, &jiff::ZonedDateTime::now());
                Ending::Unavailable { cause: Unavailable::Limit, detail: headline(notice, 200), until }
            }
            (None, None) if !self.seen.begun => {
                let detail = format!("exited with code {code} before its first turn:\n{screen}");
                Ending::Unavailable { cause: Unavailable::CannotStart, detail, until: None }
            }
            (None, None) => Ending::Exited { code, screen },
        }
    }
}

fn last_lines(screen: &str, most: usize) -> String {
    let lines: Vec<_> = screen.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect();
    lines[lines.len().saturating_sub(most)..].join("\n")
}
