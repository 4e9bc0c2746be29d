//! A pane whose program runs: its PTY and its emulator.

use std::time::{Duration, Instant};

use rustix::termios::{Winsize, tcsetwinsize};

use super::channel::Channel;
use super::emulator::{Effect, Emulator};
use super::palette::Palette;
use super::throttle::Throttle;
use super::trickle::{SMALL_READ, Trickle};
use super::{Listener, PaneEvent};
use crate::protocol::display::{PaneInfo, Size};

/// Output must pause for this long before a pane has settled.
const SETTLING: Duration = Duration::from_secs(1);
/// A trickle of output that stops for this long is over.
const PAUSE: Duration = Duration::from_millis(150);
/// A frame that a program has begun is shown after this long, finished or not.
const DRAWING_LIMIT: Duration = Duration::from_millis(150);
/// A program that has left this much input unread gets no more.
const UNREAD_LIMIT: usize = 1 << 20;

pub struct Pane {
    pub info: PaneInfo,
    pub pty: Channel,
    pub emulator: Emulator,
    pub last_output: Instant,
    /// Grows whenever the screen may have changed.
    pub version: u64,
    row_versions: Vec<u64>,
    /// When the frame that the program is drawing was first held back.
    held_since: Option<Instant>,
    unsettled: bool,
    trickle: Trickle,
    /// The program has been told that it has the focus.
    focused: bool,
    title: String,
    statuses: Throttle,
    titles: Throttle,
    listener: Listener,
}

/// What a pane's output asks of the terminals whose keyboard it has.
pub enum Request {
    Copy(String),
    Bell,
}

impl Pane {
    pub fn new(info: PaneInfo, pty: Channel, size: Size, listener: Listener) -> Self {
        Self {
            info,
            pty,
            emulator: Emulator::new(size),
            last_output: Instant::now(),
            version: 1,
            row_versions: Vec::new(),
            held_since: None,
            unsettled: false,
            trickle: Trickle::new(Instant::now()),
            focused: false,
            title: String::new(),
            statuses: Throttle::default(),
            titles: Throttle::default(),
            listener,
        }
    }

    /// Reads once, and gives the number of bytes.
    pub fn read(&mut self, buffer: &mut [u8], now: Instant) -> usize {
        // The pane ends when its program does, not when that closes its terminal.
        let bytes = self.pty.read(buffer).unwrap_or_default();
        if !bytes.is_empty() {
            self.emulator.feed(bytes);
            self.version += 1;
            (self.last_output, self.unsettled) = (now, true);
            self.held_since = self.emulator.is_drawing().then(|| self.held_since.unwrap_or(now));
        }
        if self.pty.is_watched() {
            let trickles = self.trickle.note(bytes.len(), now);
            self.pty.watch(!trickles || self.pty.unwritten() > 0);
        } else if bytes.len() >= SMALL_READ || now > self.last_output + PAUSE {
            self.trickle = Trickle::new(now);
            self.pty.watch(true);
        }
        bytes.len()
    }

    pub fn asks_for_colours(&mut self) -> bool {
        self.emulator.effects().iter().any(|effect| matches!(effect, Effect::AskColour { .. } | Effect::AskTheme))
    }

    /// Answers the program's questions and tells the listener its news.
    pub fn carry_out_effects(&mut self, palette: &Palette) -> Vec<Request> {
        let mut requests = Vec::new();
        for effect in std::mem::take(self.emulator.effects()) {
            match effect {
                Effect::Reply(text) => _ = self.queue(text.as_bytes()),
                Effect::AskColour { index, prefix, terminator } => {
                    self.queue(palette.colour_report(index, &prefix, &terminator).as_bytes());
                }
                Effect::AskTheme => _ = self.queue(palette.theme_report().as_bytes()),
                Effect::Status(status) => {
                    self.statuses.offer(PaneEvent::Status(status), self.last_output).map(&*self.listener);
                }
                Effect::Title(title) if title != self.title => {
                    self.title.clone_from(&title);
                    self.titles.offer(PaneEvent::Title(title), self.last_output).map(&*self.listener);
                }
                Effect::Title(_) => {}
                Effect::Copy(text) => requests.push(Request::Copy(text)),
                Effect::Bell => requests.push(Request::Bell),
            }
        }
        requests
    }

    /// Tells whether there was room.
    pub fn queue(&mut self, bytes: &[u8]) -> bool {
        let room = self.pty.unwritten() < UNREAD_LIMIT;
        if room && !bytes.is_empty() {
            self.trickle = Trickle::after_input(Instant::now());
            self.pty.watch(true);
            self.pty.out.extend_from_slice(bytes);
        }
        room
    }

    /// Input from the user. Tells whether there was room.
    pub fn type_in(&mut self, bytes: &[u8]) -> bool {
        let room = self.queue(bytes);
        _ = self.pty.flush();
        (self.listener)(PaneEvent::Typed);
        room
    }

    pub fn set_focus(&mut self, focused: bool) {
        if std::mem::replace(&mut self.focused, focused) != focused {
            self.queue(self.emulator.input_modes().focus(focused));
        }
    }

    pub fn resize(&mut self, size: Size) {
        let size = size.usable();
        if size != self.emulator.size() {
            self.emulator.resize(size);
            self.version += 1;
            self.row_versions.clear();
            _ = tcsetwinsize(
                &self.pty.fd,
                Winsize { ws_row: size.rows, ws_col: size.columns, ws_xpixel: 0, ws_ypixel: 0 },
            );
        }
    }

    /// Until when the screen holds half a frame that nobody should see.
    pub fn held_until(&self) -> Option<Instant> {
        self.held_since.map(|since| since + DRAWING_LIMIT)
    }

    pub fn collect_damage(&mut self) {
        self.row_versions.resize(Size::LARGEST.rows.into(), self.version);
        self.emulator.take_damage(|row| self.row_versions[row] = self.version);
    }

    /// The version in which the row last changed.
    pub fn row_version(&self, row: usize) -> u64 {
        self.row_versions.get(row).copied().unwrap_or(0)
    }

    /// Tells the listener what was held back, and whether output has paused. Gives the time to look again.
    pub fn settle(&mut self, now: Instant) -> Option<Instant> {
        [self.statuses.release(now), self.titles.release(now)].into_iter().flatten().for_each(&*self.listener);
        let settles = self.last_output + SETTLING;
        if self.unsettled && now >= settles {
            self.unsettled = false;
            (self.listener)(PaneEvent::Settled);
        }
        [self.unsettled.then_some(settles), self.statuses.due(), self.titles.due()].into_iter().flatten().min()
    }
}

/// The live panes, oldest first. There are few, so a list is the quickest map.
#[derive(Default)]
pub struct Panes(pub Vec<Pane>);

impl Panes {
    pub fn get(&self, id: &str) -> Option<&Pane> {
        self.0.iter().find(|pane| pane.info.id == id)
    }

    pub fn get_mut(&mut self, id: &str) -> Option<&mut Pane> {
        self.0.iter_mut().find(|pane| pane.info.id == id)
    }

    pub fn list(&self) -> Vec<PaneInfo> {
        self.0.iter().map(|pane| pane.info.clone()).collect()
    }
}
