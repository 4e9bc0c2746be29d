//! Notices a program that writes a little, all the time, as an agent's spinner does. Waking for each of its writes
//! costs more than drawing them, and often catches one half done, so it is read once a frame instead.

use std::time::{Duration, Instant};

const PERIOD: Duration = Duration::from_millis(250);
/// A terminal's queue holds twice this, so a program that stays below it in a frame is never kept waiting.
pub const SMALL_READ: usize = 2048;
const FEWEST_READS: usize = 3;
const MOST_BYTES: usize = SMALL_READ * 6;
/// After a key, or a question from the program, more are likely, and each is dealt with at once.
const CONVERSATION: Duration = Duration::from_secs(1);

pub struct Trickle {
    /// The start of the period being counted. It is in the future during a conversation.
    since: Instant,
    reads: usize,
    bytes: usize,
}

impl Trickle {
    pub fn new(since: Instant) -> Self {
        Self { since, reads: 0, bytes: 0 }
    }

    pub fn after_input(now: Instant) -> Self {
        Self::new(now + CONVERSATION)
    }

    /// Counts a read, and tells whether it ends a period of trickling.
    pub fn note(&mut self, bytes: usize, now: Instant) -> bool {
        let Some(elapsed) = now.checked_duration_since(self.since) else { return false };
        (self.reads, self.bytes) = (self.reads + 1, self.bytes + bytes);
        if elapsed < PERIOD {
            return false;
        }
        let counted = std::mem::replace(self, Self::new(now));
        elapsed < PERIOD * 2 && counted.reads >= FEWEST_READS && counted.bytes <= MOST_BYTES
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn trickles(mut trickle: Trickle, start: Instant, every_ms: usize, bytes: usize) -> bool {
        (0..900).step_by(every_ms).any(|ms| trickle.note(bytes, start + Duration::from_millis(ms)))
    }

    #[test]
    fn a_spinner_trickles_but_not_a_flood_a_rare_line_or_a_conversation() {
        let now = Instant::now();
        assert!(trickles(Trickle::new(now), now, 33, 900));
        assert!(!trickles(Trickle::new(now), now, 1, 900));
        assert!(!trickles(Trickle::new(now), now, 400, 50));
        assert!(!trickles(Trickle::after_input(now), now, 33, 900));
    }
}
