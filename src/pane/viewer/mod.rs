//! One attached client: its socket, the terminal that it has lent, and what that should show.

pub(super) mod input;
mod link;
mod pace;
mod paint;
mod picture;
mod route;
#[cfg(test)]
mod tests;
mod tty;

use std::collections::VecDeque;
use std::rc::Rc;
use std::time::{Duration, Instant};

use alacritty_terminal::term::TermMode;
use crossterm::event::MouseEventKind;
use mio::Registry;

use self::input::Heard;
use self::link::Link;
pub use self::pace::FRAME;
use self::paint::Painter;
use self::picture::Picture;
use self::route::Turn;
use self::tty::Tty;
use super::channel::Channel;
use super::live::{Panes, Request};
use super::palette::{self, Palette};
use crate::protocol::display::{Options, Shell, Size, ToClient, ToHost};

/// Input beyond this, for a client that has stopped taking any, is dropped.
const TYPEAHEAD_LIMIT: usize = 1 << 16;
/// A client that has this many bytes still to read is sent no more copies.
const COPY_BACKLOG: usize = 2 << 20;
/// For this long after a terminal attaches, panes' questions about colours wait for its answers.
const COLOUR_PATIENCE: Duration = Duration::from_millis(500);
/// After a key, the other panes are left unread for this long, and for half of the time at most. Draining a flood
/// keeps two cores busy, and each hop of the echo could then wait for the scheduler's next tick.
const HUSH: Duration = Duration::from_millis(2);

pub struct Viewer {
    link: Link,
    tty: Option<Tty>,
    options: Options,
    picture: Picture,
    /// The pane that gets what is typed. `None` is Tenon.
    keyboard: Option<String>,
    typeahead: VecDeque<Heard>,
    turn: Turn,
    /// The mouse button that is down went to the pane, and so does the rest of the drag.
    pane_has_button: bool,
    /// How many more changes of the keyboard's pane may skip the queue.
    echoes: u8,
    /// The client's next drawing answers a key, and may skip the queue.
    answers_key: bool,
    /// When the user last attached, resized or typed here. Panes fit the latest viewer that shows them.
    pub active: Instant,
    hushed_until: Instant,
    /// Until when the terminal may yet tell its colours.
    pub colours_due: Option<Instant>,
}

/// What all viewers share.
pub struct Stage {
    pub panes: Panes,
    pub palette: Palette,
    pub registry: Rc<Registry>,
    /// Shell commands that clients want started.
    pub wanted: Vec<Shell>,
}

impl Viewer {
    pub fn new(socket: Channel, panes: &Panes, now: Instant) -> Self {
        let mut link = Link::new(socket);
        link.send(&ToClient::Panes(panes.list()));
        Self {
            link,
            tty: None,
            options: Options::default(),
            picture: Picture::default(),
            keyboard: None,
            typeahead: VecDeque::new(),
            turn: Turn::Client { promised: false },
            pane_has_button: false,
            echoes: 0,
            answers_key: true,
            active: now,
            hushed_until: now,
            colours_due: None,
        }
    }

    pub fn channels(&mut self) -> impl Iterator<Item = &mut Channel> {
        [&mut self.link.channel].into_iter().chain(self.tty.as_mut().map(|tty| &mut tty.channel))
    }

    pub fn tell(&mut self, message: &ToClient) {
        self.link.send(message);
    }

    pub fn panes_changed(&mut self, panes: &mut Panes) {
        tell_focus(self.keyboard.as_deref(), true, panes);
        self.link.send(&ToClient::Panes(panes.list()));
        // An ended pane stays on the screen until the client has drawn it again, so that it does not blink.
        self.picture.windows.iter_mut().for_each(|window| window.seen = 0);
    }

    /// The size that this viewer has for a pane.
    pub fn size_for(&self, pane: &str) -> Option<Size> {
        self.picture.window(pane).map(|window| window.view.size)
    }

    /// Until when a pane must wait for the echo of a key that went elsewhere.
    pub fn hushes(&self, pane: &str, now: Instant) -> Option<Instant> {
        (now < self.hushed_until && self.keyboard.as_deref() != Some(pane)).then_some(self.hushed_until)
    }

    /// Only the pane that the user is typing in may ring or write to the clipboard.
    pub fn grant(&mut self, pane: &str, request: &Request) {
        match (request, &mut self.tty) {
            _ if self.keyboard.as_deref() != Some(pane) => {}
            (Request::Copy(text), _) if self.link.channel.unwritten() < COPY_BACKLOG => {
                self.link.send(&ToClient::Copied(text.clone()));
            }
            (Request::Bell, Some(tty)) if tty.channel.unwritten() == 0 => tty.channel.out.push(7),
            _ => {}
        }
    }

    /// Ends the link. The terminal is still given back in order.
    pub fn close(&mut self) {
        self.link.closed = true;
    }

    pub fn is_gone(&self) -> bool {
        self.link.closed && self.tty.is_none()
    }

    /// Takes in what the client and its terminal have sent.
    pub fn listen(&mut self, stage: &mut Stage, buffer: &mut [u8], now: Instant) {
        while let Some(message) = self.link.receive(buffer) {
            self.obey(message, stage, now);
        }
        match self.tty.as_mut().map(|tty| tty.hear(buffer, now)) {
            Some(Ok(heard)) => heard.into_iter().for_each(|heard| self.note(heard, stage, now)),
            Some(Err(_)) => (self.tty, self.link.closed) = (None, true),
            None => {}
        }
        self.colours_due = self.colours_due.filter(|due| now < *due);
        self.route(&mut stage.panes);
        if self.link.closed {
            self.set_keyboard(None, &mut stage.panes);
            self.leave(now);
        }
    }

    fn leave(&mut self, now: Instant) {
        self.typeahead.clear();
        if let Some(tty) = &mut self.tty {
            tty.leave(now);
        }
    }

    fn obey(&mut self, message: ToHost, stage: &mut Stage, now: Instant) {
        match message {
            ToHost::Attach { options, true_colour } => {
                let channel = self.link.lent.take().and_then(|fd| Channel::new(fd, &stage.registry).ok());
                self.tty = channel.map(|channel| Tty::new(channel, Painter::new(true_colour), now));
                self.link.closed |= self.tty.is_none();
                (self.options, self.picture) = (options, Picture::default());
                self.colours_due = Some(now + COLOUR_PATIENCE);
            }
            ToHost::Configure(options) => self.options = options,
            ToHost::Release if self.tty.is_none() => self.link.send(&ToClient::Released),
            ToHost::Release => self.leave(now),
            ToHost::Draw(drawing) => {
                let Some(tty) = self.tty.as_mut().filter(|tty| tty.leaving.is_none()) else { return };
                if drawing.fresh || drawing.size.usable() != self.picture.size {
                    tty.painter.clear(drawing.size.usable(), &mut tty.channel.out);
                    (self.active, self.answers_key) = (now, true);
                }
                self.picture.apply(drawing);
            }
            ToHost::Keyboard(pane) => self.set_keyboard(pane, &mut stage.panes),
            ToHost::Next => self.take_turn(&mut stage.panes),
            ToHost::DropTypeahead => self.typeahead.clear(),
            ToHost::SendKey(pane, key) => self.type_into(&pane, &mut stage.panes, |modes| modes.key(key)),
            ToHost::Emit(text) => self.tty.iter_mut().for_each(|tty| tty.channel.out.extend(text.as_bytes())),
            ToHost::Read(pane) => {
                self.link.send(&ToClient::Lines(stage.panes.get_mut(&pane).map(|pane| pane.emulator.lines())));
            }
            ToHost::Spawn(shell) => stage.wanted.push(*shell),
        }
    }

    fn note(&mut self, heard: Heard, stage: &mut Stage, now: Instant) {
        let Some(tty) = &mut self.tty else { return };
        match heard {
            Heard::Acknowledged => {
                tty.pacer.answered(now);
                self.colours_due = None;
            }
            _ if tty.leaving.is_some() => {}
            Heard::Colour(index, colour) => {
                let was_light = stage.palette.is_light();
                stage.palette.0.insert(index, colour);
                if index == palette::BACKGROUND {
                    self.link.send(&ToClient::Light(palette::is_light(colour)));
                }
                if stage.palette.is_light() != was_light {
                    for pane in stage.panes.0.iter_mut().filter(|pane| pane.emulator.hears_theme()) {
                        pane.queue(stage.palette.theme_report().as_bytes());
                    }
                }
            }
            Heard::Light(light) => {
                self.link.send(&ToClient::Light(light));
                tty.channel.out.extend(Palette::questions().as_bytes());
            }
            Heard::Focus(focused) => {
                tell_focus(self.keyboard.as_deref(), focused, &mut stage.panes);
                self.link.send(&ToClient::Focus(focused));
            }
            Heard::PasteTooLong => self.link.send(&ToClient::Unheard),
            Heard::Key(_) | Heard::Paste(_) | Heard::Mouse(_) => {
                if !matches!(heard, Heard::Mouse(event) if event.kind == MouseEventKind::Moved) {
                    self.active = now;
                    if now >= self.hushed_until + HUSH {
                        self.hushed_until = now + HUSH;
                    }
                }
                if self.typeahead.len() < TYPEAHEAD_LIMIT {
                    self.typeahead.push_back(heard);
                }
            }
        }
    }

    /// Sends what is due to the terminal and the client, and gives the time at which more will be.
    pub fn show(&mut self, panes: &mut Panes, now: Instant) -> Option<Instant> {
        let frame = self.draw(panes, now);
        if let Some(tty) = &mut self.tty {
            self.link.closed |= tty.channel.flush().is_err();
            if tty.left_at().is_some_and(|left| now >= left) {
                self.tty = None;
                self.link.send(&ToClient::Released);
            }
        }
        self.link.flush();
        let tty = self.tty.as_ref()?;
        let unnoticed = (self.link.closed && tty.leaving.is_none()).then_some(now);
        [frame, tty.left_at(), tty.input_deadline(), self.colours_due, unnoticed].into_iter().flatten().min()
    }

    fn draw(&mut self, panes: &mut Panes, now: Instant) -> Option<Instant> {
        let tty = self.tty.as_mut().filter(|tty| tty.leaving.is_none())?;
        let keyboard = self.keyboard.as_deref();
        let typed_in = keyboard.and_then(|id| panes.get(id));
        let wants_motion =
            typed_in.is_some_and(|pane| pane.emulator.input_modes().term.contains(TermMode::MOUSE_MOTION));
        tty.set_modes(&self.options, wants_motion);
        // The host is woken again once a full terminal has room.
        if self.picture.windows.is_empty() && !self.picture.stale || !tty.is_drained() {
            return None;
        }
        let (picture, due) = (&mut self.picture, tty.pacer.due(now));
        let on_time = now >= due;
        let may_hurry = tty.pacer.allows_urgent();
        let whole = picture.stale && (on_time || (may_hurry && self.answers_key));
        let mut urgent = whole && self.answers_key;
        if whole {
            picture.paint_chrome(panes, &mut tty.painter);
            self.answers_key = false;
        }
        let (mut painted, mut next) = (whole, picture.stale.then_some(due));
        for index in 0..picture.windows.len() {
            let window = &picture.windows[index];
            let Some(pane) = panes.get_mut(&window.view.pane).filter(|pane| pane.version != window.seen) else {
                continue;
            };
            let held = pane.held_until().filter(|until| now < *until);
            let echoes = self.echoes > 0 && may_hurry && keyboard == Some(&window.view.pane);
            if whole || (held.is_none() && !picture.stale && (on_time || echoes)) {
                picture.paint_pane(index, pane, &mut tty.painter);
                painted = true;
                if echoes {
                    (self.echoes, urgent) = (self.echoes - 1, true);
                }
            } else {
                let ready = held.map_or(due, |until| until.max(due));
                next = Some(next.map_or(ready, |next| next.min(ready)));
            }
        }
        if painted {
            // The cursor of a pane that was left out stays where the terminal last showed it.
            let behind =
                |id| picture.window(id).zip(panes.get(id)).is_some_and(|(window, pane)| window.seen != pane.version);
            let cursor =
                if keyboard.is_some_and(behind) { tty.painter.cursor } else { picture.cursor(keyboard, panes) };
            tty.send_frame(cursor, now, urgent && !on_time);
        }
        next
    }
}

fn tell_focus(pane: Option<&str>, focused: bool, panes: &mut Panes) {
    if let Some(pane) = pane.and_then(|id| panes.get_mut(id)) {
        pane.set_focus(focused);
    }
}
