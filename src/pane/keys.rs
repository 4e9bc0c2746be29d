//! Writes keys, pastes and mouse events as the program in a pane has asked to get them.

use alacritty_terminal::term::TermMode;
use alacritty_terminal::vte::ansi::KeyboardModes;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};

/// Modifiers in the order of their bits in a key sequence.
pub const MODIFIER_BITS: [KeyModifiers; 6] = [
    KeyModifiers::SHIFT,
    KeyModifiers::ALT,
    KeyModifiers::CONTROL,
    KeyModifiers::SUPER,
    KeyModifiers::HYPER,
    KeyModifiers::META,
];

/// Keys that are sent as `CSI number ; modifiers last`.
pub const FUNCTION_KEYS: [(KeyCode, u32, u8); 24] = [
    (KeyCode::Up, 1, b'A'),
    (KeyCode::Down, 1, b'B'),
    (KeyCode::Right, 1, b'C'),
    (KeyCode::Left, 1, b'D'),
    (KeyCode::KeypadBegin, 1, b'E'),
    (KeyCode::End, 1, b'F'),
    (KeyCode::Home, 1, b'H'),
    (KeyCode::Insert, 2, b'~'),
    (KeyCode::Delete, 3, b'~'),
    (KeyCode::PageUp, 5, b'~'),
    (KeyCode::PageDown, 6, b'~'),
    (KeyCode::F(1), 1, b'P'),
    (KeyCode::F(2), 1, b'Q'),
    (KeyCode::F(3), 1, b'R'),
    (KeyCode::F(4), 1, b'S'),
    (KeyCode::F(5), 15, b'~'),
    (KeyCode::F(6), 17, b'~'),
    (KeyCode::F(7), 18, b'~'),
    (KeyCode::F(8), 19, b'~'),
    (KeyCode::F(9), 20, b'~'),
    (KeyCode::F(10), 21, b'~'),
    (KeyCode::F(11), 23, b'~'),
    (KeyCode::F(12), 24, b'~'),
    (KeyCode::Menu, 29, b'~'),
];

#[derive(Clone, Copy)]
pub struct InputModes {
    pub term: TermMode,
    pub kitty: KeyboardModes,
    /// xterm's modifyOtherKeys.
    pub other_keys: bool,
}

impl InputModes {
    pub fn key(self, key: KeyEvent) -> Vec<u8> {
        let mut held = key.modifiers;
        held.set(KeyModifiers::SHIFT, held.contains(KeyModifiers::SHIFT) || key.code == KeyCode::BackTab);
        let mask = 1 + MODIFIER_BITS.iter().zip(0..).map(|(&bit, at)| u8::from(held.contains(bit)) << at).sum::<u8>();
        let all_keys = self.kitty.contains(KeyboardModes::REPORT_ALL_KEYS_AS_ESC);
        let kitty = all_keys || self.kitty.contains(KeyboardModes::DISAMBIGUATE_ESC_CODES);
        let c = match key.code {
            KeyCode::Char(c) => c,
            KeyCode::Enter => '\r',
            KeyCode::Tab | KeyCode::BackTab => '\t',
            KeyCode::Backspace => '\x7f',
            KeyCode::Esc => '\x1b',
            code => return self.function_key(code, mask, kitty).unwrap_or_default().into(),
        };
        let is_text = !c.is_control() && (held - KeyModifiers::SHIFT).is_empty();
        // An input method's text has no key behind it, so it stays text in every mode.
        if kitty && if is_text { all_keys && c.is_ascii() } else { all_keys || mask > 1 || c == '\x1b' } {
            let (unshifted, mut shifted, mut text) = (c.to_ascii_lowercase(), String::new(), String::new());
            if unshifted != c && self.kitty.contains(KeyboardModes::REPORT_ALTERNATE_KEYS) {
                shifted = format!(":{}", u32::from(c));
            }
            if is_text && self.kitty.contains(KeyboardModes::REPORT_ASSOCIATED_TEXT) {
                text = format!(";{}", u32::from(c));
            }
            let mask = if mask > 1 || !text.is_empty() { format!(";{mask}") } else { String::new() };
            return format!("\x1b[{}{shifted}{mask}{text}u", u32::from(unshifted)).into();
        }
        let control = held.contains(KeyModifiers::CONTROL);
        let has_no_old_form = if c.is_control() {
            control || (held.contains(KeyModifiers::SHIFT) && c != '\t')
        } else {
            control && (held.contains(KeyModifiers::SHIFT) || with_control(c).is_none())
        };
        if self.other_keys && has_no_old_form {
            return format!("\x1b[27;{mask};{}~", u32::from(c)).into();
        }
        if held.intersects(KeyModifiers::SUPER | KeyModifiers::HYPER) {
            return Vec::new();
        }
        let escape = if held.intersects(KeyModifiers::ALT | KeyModifiers::META) { "\x1b" } else { "" };
        match c {
            '\t' if held.contains(KeyModifiers::SHIFT) => format!("{escape}\x1b[Z").into(),
            _ => format!("{escape}{}", with_control(c).filter(|_| control).unwrap_or(c)).into(),
        }
    }

    fn function_key(self, code: KeyCode, mask: u8, kitty: bool) -> Option<String> {
        let (_, number, last) = match code {
            // Its old form looks like a cursor report.
            KeyCode::F(3) if kitty => (code, 13, b'~'),
            _ => *FUNCTION_KEYS.iter().find(|(known, ..)| *known == code)?,
        };
        let application = matches!(code, KeyCode::F(_)) || self.term.contains(TermMode::APP_CURSOR);
        Some(match (char::from(last), mask) {
            ('~', 1) => format!("\x1b[{number}~"),
            (last, 1) if application && !kitty => format!("\x1bO{last}"),
            (last, 1) => format!("\x1b[{last}"),
            (last, _) => format!("\x1b[{number};{mask}{last}"),
        })
    }

    /// `text` must not hold the marker that ends a paste.
    pub fn paste(self, text: &[u8]) -> Vec<u8> {
        if self.term.contains(TermMode::BRACKETED_PASTE) {
            [b"\x1b[200~", text, b"\x1b[201~"].concat()
        } else {
            text.into()
        }
    }

    pub fn focus(self, focused: bool) -> &'static [u8] {
        match (self.term.contains(TermMode::FOCUS_IN_OUT), focused) {
            (false, _) => b"",
            (true, true) => b"\x1b[I",
            (true, false) => b"\x1b[O",
        }
    }

    /// `None` if the program has not asked for this event, whose position counts from the pane's corner.
    pub fn mouse(self, event: MouseEvent) -> Option<Vec<u8>> {
        if !self.term.intersects(TermMode::MOUSE_MODE) {
            let code = match event.kind {
                MouseEventKind::ScrollUp => KeyCode::Up,
                MouseEventKind::ScrollDown => KeyCode::Down,
                _ => return None,
            };
            let wants_arrows = self.term.contains(TermMode::ALT_SCREEN | TermMode::ALTERNATE_SCROLL);
            return wants_arrows.then(|| self.key(code.into()).repeat(3));
        }
        let number = |button| match button {
            MouseButton::Left => 0,
            MouseButton::Middle => 1,
            MouseButton::Right => 2,
        };
        let sgr = self.term.contains(TermMode::SGR_MOUSE);
        let mut code: u16 = match event.kind {
            MouseEventKind::Up(_) if !sgr => 3,
            MouseEventKind::Down(button) | MouseEventKind::Up(button) => number(button),
            MouseEventKind::Drag(button) if !self.term.contains(TermMode::MOUSE_REPORT_CLICK) => 32 + number(button),
            MouseEventKind::Moved if self.term.contains(TermMode::MOUSE_MOTION) => 35,
            MouseEventKind::Drag(_) | MouseEventKind::Moved => return Some(Vec::new()),
            MouseEventKind::ScrollUp => 64,
            MouseEventKind::ScrollDown => 65,
            MouseEventKind::ScrollLeft => 66,
            MouseEventKind::ScrollRight => 67,
        };
        code += (0..3).map(|at| u16::from(event.modifiers.contains(MODIFIER_BITS[at])) << (at + 2)).sum::<u16>();
        let (column, row) = (event.column + 1, event.row + 1);
        if sgr {
            let last = if matches!(event.kind, MouseEventKind::Up(_)) { 'm' } else { 'M' };
            return Some(format!("\x1b[<{code};{column};{row}{last}").into());
        }
        Some(b"\x1b[M".iter().copied().chain([code, column, row].map(|value| (value + 32).min(255) as u8)).collect())
    }
}

/// The control character that terminals have always sent for Ctrl and this key.
pub fn with_control(c: char) -> Option<char> {
    Some(match c {
        ' ' | '2' => '\0',
        '3'..='7' => char::from(c as u8 - b'3' + 0x1b),
        '8' | '?' => '\x7f',
        '/' | '-' => '\x1f',
        '\x7f' => '\x08',
        '@'..='_' | 'a'..='z' => char::from(c as u8 & 0x1f),
        _ => return None,
    })
}

/// The same key press, or one that a terminal without extended keys cannot tell from it, as Ctrl-4 from Ctrl-\.
pub fn same_key(one: KeyEvent, other: KeyEvent) -> bool {
    let old_form =
        |key: KeyEvent| key.code.as_char().filter(|_| key.modifiers == KeyModifiers::CONTROL).and_then(with_control);
    one == other || old_form(one).is_some_and(|form| Some(form) == old_form(other))
}
