//! A terminal that a client has lent to the host.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use super::input::{Heard, InputParser};
use super::pace::Pacer;
use super::paint::{Cursor, Painter};
use crate::pane::channel::Channel;
use crate::pane::palette::Palette;
use crate::protocol::display::{LEAVE, Options};

const ENTER: &str = "\x1b[?1049h\x1b[m\x1b[?25l\x1b[?7l\x1b[?2004h\x1b[?1004h\x1b[?2031h";
const ASK: &str = "\x1b[5n";
/// A terminal that takes no more bytes is given back after this long, as it is.
const LEAVING_LIMIT: Duration = Duration::from_secs(3);

pub struct Tty {
    pub channel: Channel,
    pub painter: Painter,
    pub pacer: Pacer,
    parser: InputParser,
    last_input: Instant,
    /// The mouse mode that is on, or 0.
    mouse: u16,
    kitty_keys: bool,
    /// Since when the host has been giving the terminal back.
    pub leaving: Option<Instant>,
}

impl Tty {
    pub fn new(mut channel: Channel, painter: Painter, now: Instant) -> Self {
        _ = write!(channel.out, "{ENTER}{}{ASK}", Palette::questions());
        Self {
            channel,
            painter,
            pacer: Pacer::new(now),
            parser: InputParser::default(),
            last_input: now,
            mouse: 0,
            kitty_keys: false,
            leaving: None,
        }
    }

    /// Moves of the mouse with no button held are asked for only while a pane wants them.
    pub fn set_modes(&mut self, options: &Options, wants_motion: bool) {
        let out = &mut self.channel.out;
        let mouse = if options.mouse { 1002 + u16::from(wants_motion) } else { 0 };
        if mouse != self.mouse {
            if self.mouse != 0 {
                _ = write!(out, "\x1b[?{}l\x1b[?1000l", self.mouse);
            }
            if mouse != 0 {
                _ = write!(out, "\x1b[?1000h\x1b[?{mouse}h\x1b[?1006h");
            }
        }
        // The second of each pair is for xterm and tmux, which lack the kitty protocol.
        if options.kitty_keys != self.kitty_keys {
            out.extend(if options.kitty_keys { "\x1b[>5u\x1b[>4;2m" } else { "\x1b[<u\x1b[>4m" }.as_bytes());
            // Some terminals take that for a style.
            self.painter.reset_style(out);
        }
        (self.mouse, self.kitty_keys) = (mouse, options.kitty_keys);
    }

    pub fn hear(&mut self, buffer: &mut [u8], now: Instant) -> io::Result<Vec<Heard>> {
        let mut heard = Vec::new();
        if self.channel.readable {
            self.parser.feed(self.channel.read(buffer)?, &mut heard);
            self.last_input = now;
        } else if self.input_deadline().is_some_and(|deadline| now >= deadline) {
            heard.extend(self.parser.give_up());
        }
        Ok(heard)
    }

    pub fn input_deadline(&self) -> Option<Instant> {
        self.parser.patience().map(|patience| self.last_input + patience)
    }

    /// Writes what is waiting, and tells whether the terminal took it all.
    pub fn is_drained(&mut self) -> bool {
        _ = self.channel.flush();
        self.channel.unwritten() == 0
    }

    pub fn send_frame(&mut self, cursor: Cursor, now: Instant, urgent: bool) {
        let before = self.channel.out.len();
        self.painter.finish(cursor, &mut self.channel.out);
        let bytes = self.channel.out.len() - before;
        if bytes > 0 && self.pacer.sent(now, bytes, urgent) {
            self.channel.out.extend(ASK.as_bytes());
        }
    }

    pub fn leave(&mut self, now: Instant) {
        if self.leaving.is_none() {
            self.leaving = Some(now);
            self.channel.out.extend(LEAVE.as_bytes());
            // Its answer comes after the last report of any mode that has just been switched off.
            if self.pacer.has_answered() {
                self.channel.out.extend(ASK.as_bytes());
                self.pacer.asked(now);
            }
        }
    }

    /// When a terminal that is being given back is ready, unless it answers sooner.
    pub fn left_at(&self) -> Option<Instant> {
        let since = self.leaving?;
        let ready = self.pacer.answers_expected_until().unwrap_or(since);
        Some(if self.channel.unwritten() > 0 { since + LEAVING_LIMIT } else { ready })
    }
}
