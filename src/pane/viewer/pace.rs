//! Decides when a terminal gets its next frame, so that frames never queue up in front of a key's echo.
//!
//! Frames end in `CSI 5 n`, which a terminal answers once it has read that far. The quickest answer gives the
//! link's round trip, and the rest of each wait gives its speed. Frames then use half of that speed, and stop
//! while an answer is late. Several may be on their way at once, so a long round trip costs no frames.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// A little quicker than the 30 frames a second at which agents draw, so that none of theirs is missed.
pub const FRAME: Duration = Duration::from_millis(28);
/// After a quiet spell, this many frames may follow each other at once.
const BURST: u32 = 3;
/// Small frames share one question.
const BYTES_PER_QUESTION: usize = 1024;
/// An answer that is this late is taken as lost.
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Pacer {
    unanswered: VecDeque<Question>,
    unasked_bytes: usize,
    /// `None` until the terminal has answered once. One that never does gets frames by the clock alone.
    round_trip: Option<Duration>,
    /// After a lost answer, a later one may be matched with the wrong question and seem too quick.
    lost_count: bool,
    seconds_per_byte: f64,
    last_answer: Instant,
    next_by_clock: Instant,
    next_by_link: Instant,
}

struct Question {
    asked: Instant,
    bytes: usize,
    urgent: bool,
}

impl Pacer {
    /// For a terminal that has just been asked its first question.
    pub fn new(now: Instant) -> Self {
        Self {
            unanswered: [Question { asked: now, bytes: 0, urgent: false }].into(),
            unasked_bytes: 0,
            round_trip: None,
            lost_count: false,
            seconds_per_byte: 0.0,
            last_answer: now,
            next_by_clock: now.checked_sub(FRAME * BURST).unwrap_or(now),
            next_by_link: now,
        }
    }

    /// When an ordinary frame may go, unless an answer comes first.
    pub fn due(&self, now: Instant) -> Instant {
        let next = self.next_by_clock.max(self.next_by_link);
        match (self.round_trip, self.unanswered.front()) {
            (Some(round_trip), Some(oldest)) if next.max(now) > oldest.asked + round_trip + FRAME => {
                next.max(oldest.asked + round_trip + PATIENCE)
            }
            _ => next,
        }
    }

    /// A frame that answers a key may go at once, unless the last such frame was large and is still on its way.
    pub fn allows_urgent(&self) -> bool {
        !self.unanswered.iter().any(|question| question.urgent)
    }

    /// Counts a frame, and tells whether it must end in a question.
    pub fn sent(&mut self, now: Instant, bytes: usize, urgent: bool) -> bool {
        if !urgent {
            self.next_by_clock = self.next_by_clock.max(now.checked_sub(FRAME * BURST).unwrap_or(now)) + FRAME;
        }
        let busy = Duration::from_secs_f64((2.0 * bytes as f64 * self.seconds_per_byte).min(1.0));
        self.next_by_link = self.next_by_link.max(now) + busy;
        let Some(round_trip) = self.round_trip else { return false };
        if self.unanswered.front().is_some_and(|oldest| now >= oldest.asked + round_trip + PATIENCE) {
            self.unanswered.clear();
            self.lost_count = true;
        }
        self.unasked_bytes += bytes;
        if self.unasked_bytes < BYTES_PER_QUESTION {
            return false;
        }
        self.unasked_bytes = 0;
        self.unanswered.push_back(Question { asked: now, bytes, urgent: urgent && bytes >= BYTES_PER_QUESTION });
        true
    }

    /// Counts a question that follows no frame.
    pub fn asked(&mut self, now: Instant) {
        self.unanswered.push_back(Question { asked: now, bytes: 0, urgent: false });
    }

    pub fn answered(&mut self, now: Instant) {
        let Some(question) = self.unanswered.pop_front() else { return };
        let took = now - question.asked;
        let round_trip = match self.round_trip {
            Some(known) if self.lost_count => known,
            known => known.map_or(took, |known| known.min(took)),
        };
        if question.bytes >= BYTES_PER_QUESTION / 4 {
            let on_the_link = now.saturating_duration_since((question.asked + round_trip).max(self.last_answer));
            let sample = on_the_link.as_secs_f64() / question.bytes as f64;
            self.seconds_per_byte += (sample - self.seconds_per_byte) / 3.0;
        }
        (self.round_trip, self.last_answer) = (Some(round_trip), now);
    }

    /// Until when answers are worth waiting for. Any that come later would land in the user's shell.
    pub fn answers_expected_until(&self) -> Option<Instant> {
        let wait = self.round_trip.map_or(PATIENCE / 4, |round_trip| round_trip + PATIENCE);
        self.unanswered.back().map(|newest| newest.asked + wait)
    }

    pub fn has_answered(&self) -> bool {
        self.round_trip.is_some()
    }
}
