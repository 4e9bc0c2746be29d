//! Decides whose each key, paste and click is: a pane's or the client's.
//!
//! Input is routed strictly in order, and none while the client is dealing with the last. So whatever moves the
//! keyboard, the focus key here or a command there, all that was typed after it follows.

use alacritty_terminal::term::TermMode;
use crossterm::event::{MouseEvent, MouseEventKind};

use super::input::Heard;
use super::{Viewer, tell_focus};
use crate::pane::keys::{InputModes, same_key};
use crate::pane::live::Panes;
use crate::protocol::display::{Input, ToClient};

/// After a key, this many changes of its pane are shown without waiting for the next frame.
const ECHOES: u8 = 2;

/// What the client owes for the last input.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Turn {
    Host,
    /// The host waits for `Next`. If `promised`, the client then waits for a reply.
    Client {
        promised: bool,
    },
}

impl Viewer {
    /// The client has dealt with the last input.
    pub(super) fn take_turn(&mut self, panes: &mut Panes) {
        let promised = std::mem::replace(&mut self.turn, Turn::Host) == Turn::Client { promised: true };
        self.route(panes);
        if promised && self.turn == Turn::Host {
            self.link.send(&ToClient::Quiet);
        }
    }

    pub(super) fn route(&mut self, panes: &mut Panes) {
        while self.turn == Turn::Host
            && let Some(heard) = self.typeahead.pop_front()
        {
            match (heard, self.keyboard.clone()) {
                (Heard::Key(key), keyboard) if same_key(key, self.options.focus_key) => match keyboard {
                    Some(_) => self.take_keyboard_back(panes),
                    None => self.give_client(Input::FocusKey),
                },
                (Heard::Key(key), Some(pane)) => self.type_into(&pane, panes, |modes| modes.key(key)),
                (Heard::Key(key), None) => self.give_client(Input::Key(key)),
                (Heard::Paste(text), Some(pane)) => self.type_into(&pane, panes, |modes| modes.paste(&text)),
                (Heard::Paste(text), None) => {
                    let text = String::from_utf8_lossy(&text).replace("\r\n", "\n").replace('\r', "\n");
                    self.give_client(Input::Paste(text));
                }
                (Heard::Mouse(event), _) => self.route_mouse(event, panes),
                _ => {}
            }
        }
    }

    fn give_client(&mut self, input: Input) {
        let more = !self.typeahead.is_empty();
        self.link.send(&ToClient::Input { input, more });
        self.turn = Turn::Client { promised: more };
        self.answers_key = true;
    }

    fn take_keyboard_back(&mut self, panes: &mut Panes) {
        self.set_keyboard(None, panes);
        self.give_client(Input::KeyboardBack);
    }

    pub(super) fn set_keyboard(&mut self, pane: Option<String>, panes: &mut Panes) {
        if pane != self.keyboard {
            tell_focus(self.keyboard.as_deref(), false, panes);
            tell_focus(pane.as_deref(), true, panes);
            self.keyboard = pane;
            self.picture.stale = true;
        }
    }

    /// A pane keeps the keyboard when it ends, so the rest of a sentence never turns into commands.
    pub(super) fn type_into(&mut self, id: &str, panes: &mut Panes, encode: impl FnOnce(InputModes) -> Vec<u8>) {
        let Some(pane) = panes.get_mut(id) else { return self.link.send(&ToClient::Unheard) };
        if !pane.type_in(&encode(pane.emulator.input_modes())) {
            self.link.send(&ToClient::Unheard);
        }
        self.echoes = ECHOES;
        if self.picture.window(id).is_some_and(|window| window.view.covered) {
            self.link.send(&ToClient::Typed(id.to_owned()));
        }
    }

    fn route_mouse(&mut self, event: MouseEvent, panes: &mut Panes) {
        let over = self.picture.window_at(event.column, event.row);
        let focused = self.keyboard.as_deref().and_then(|pane| self.picture.window(pane));
        let is_focused = over.is_some_and(|over| Some(&over.view.pane) == self.keyboard.as_ref());
        // A pane gets the wheel from anywhere over it, but buttons only once it has the keyboard.
        let target = match event.kind {
            MouseEventKind::Down(_) | MouseEventKind::Moved => over.filter(|_| is_focused),
            MouseEventKind::Drag(_) | MouseEventKind::Up(_) => focused.filter(|_| self.pane_has_button),
            _ => over,
        };
        let taken = target.and_then(|window| {
            let (view, pane) = (&window.view, panes.get_mut(&window.view.pane)?);
            let modes = pane.emulator.input_modes();
            let column = event.column.saturating_sub(view.left).min(view.size.columns.saturating_sub(1));
            let row = event.row.saturating_sub(view.top).min(view.size.rows.saturating_sub(1));
            // Arrow keys from the wheel are typing, which needs the keyboard.
            (is_focused || modes.term.intersects(TermMode::MOUSE_MODE)).then_some(())?;
            Some(pane.queue(&modes.mouse(MouseEvent { column, row: row + window.first_row as u16, ..event })?))
        });
        let is_press = matches!(event.kind, MouseEventKind::Down(_));
        let in_focused_view = focused.is_some_and(|window| window.view.inside(event.column, event.row).is_some());
        if is_press {
            self.pane_has_button = taken.is_some();
        }
        if taken.is_some() {
            self.echoes = ECHOES;
        } else if is_press && self.keyboard.is_some() && !in_focused_view {
            self.typeahead.push_front(Heard::Mouse(event));
            self.take_keyboard_back(panes);
        } else if event.kind != MouseEventKind::Moved {
            self.give_client(Input::Mouse(event));
        }
    }
}
