//! Reads what a terminal sends: keys, the mouse, pastes, and its answers to the host's questions.

use std::time::Duration;

use alacritty_terminal::vte::ansi::{NamedColor, Rgb};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};

use crate::pane::keys::{FUNCTION_KEYS, MODIFIER_BITS};
use crate::text::latin;

/// A longer paste is dropped whole.
pub const PASTE_LIMIT: usize = 16 << 20;
const SEQUENCE_LIMIT: usize = 256;
const PASTE_END: &[u8] = b"\x1b[201~";

#[derive(Debug, PartialEq, Eq)]
pub enum Heard {
    Key(KeyEvent),
    Mouse(MouseEvent),
    Paste(Vec<u8>),
    PasteTooLong,
    Focus(bool),
    /// The terminal has shown all that came before one `CSI 5 n`.
    Acknowledged,
    /// A colour of its palette, by alacritty's index.
    Colour(usize, Rgb),
    Light(bool),
}

#[derive(Default)]
pub struct InputParser {
    /// The start of a sequence, a character or the end of a paste.
    pending: Vec<u8>,
    /// The paste so far. It stops growing once it is over the limit.
    paste: Option<Vec<u8>>,
}

impl InputParser {
    pub fn feed(&mut self, bytes: &[u8], heard: &mut Vec<Heard>) {
        self.pending.extend_from_slice(bytes);
        let mut rest = &self.pending[..];
        while !rest.is_empty() {
            if let Some(paste) = &mut self.paste {
                let end = memchr::memmem::find(rest, PASTE_END);
                let (text, after) = rest.split_at(end.unwrap_or(rest.len().saturating_sub(PASTE_END.len())));
                if paste.len() <= PASTE_LIMIT {
                    paste.extend_from_slice(text);
                }
                rest = after;
                if end.is_none() {
                    break;
                }
                rest = &rest[PASTE_END.len()..];
                heard.extend(self.paste.take().map(finish_paste));
            } else if let Some(after) = rest.strip_prefix(b"\x1b[200~") {
                (self.paste, rest) = (Some(Vec::new()), after);
            } else if let Some((length, event)) = parse(rest) {
                heard.extend(event);
                rest = &rest[length..];
            } else {
                break;
            }
        }
        let used = self.pending.len() - rest.len();
        self.pending.drain(..used);
    }

    /// How long to wait for the rest of what has begun, before calling [`Self::give_up`].
    pub fn patience(&self) -> Option<Duration> {
        match (&self.paste, &self.pending[..]) {
            // The rest of a paste must not be taken for keys just because a link stalled.
            (Some(_), _) => Some(Duration::from_secs(30)),
            (None, []) => None,
            (None, [0x1b]) => Some(Duration::from_millis(25)),
            (None, [0x1b, _]) => Some(Duration::from_millis(100)),
            (None, _) => Some(Duration::from_secs(2)),
        }
    }

    pub fn give_up(&mut self) -> Option<Heard> {
        let pending = std::mem::take(&mut self.pending);
        match (self.paste.take(), &pending[..]) {
            (Some(paste), _) => Some(finish_paste([paste, pending].concat())),
            (None, [0x1b]) => Some(Heard::Key(KeyCode::Esc.into())),
            (None, &[0x1b, byte @ ..0x80]) => Some(key(byte.into(), KeyModifiers::ALT)),
            (None, _) => None,
        }
    }
}

fn finish_paste(text: Vec<u8>) -> Heard {
    if text.len() > PASTE_LIMIT { Heard::PasteTooLong } else { Heard::Paste(text) }
}

/// The length of the first thing in `bytes`, and its meaning if it has one. `None` if it is unfinished.
fn parse(bytes: &[u8]) -> Option<(usize, Option<Heard>)> {
    let unfinished = (bytes.len() >= SEQUENCE_LIMIT).then_some((SEQUENCE_LIMIT, None));
    let near = &bytes[..bytes.len().min(SEQUENCE_LIMIT)];
    match *near {
        [] | [0x1b] | [0x1b, b'[' | b'O' | b']'] | [0x1b, b'[', b'['] => None,
        // Esc, then a sequence or the focus key, is likelier than Alt with either.
        [0x1b, 0x1b | 0x1c, ..] => Some((1, Some(Heard::Key(KeyCode::Esc.into())))),
        [0x1b, b'[', b'M', ref rest @ ..] => {
            let [code, column, row] = rest.first_chunk()?.map(|byte: u8| u32::from(byte.saturating_sub(32)));
            Some((6, mouse(code, column, row, false)))
        }
        // The Linux console's F1 to F5.
        [0x1b, b'[', b'[', last @ b'A'..=b'E', ..] => Some((4, Some(Heard::Key(KeyCode::F(last - b'@').into())))),
        [0x1b, b'[', ref rest @ ..] => match rest.iter().position(|byte| !(0x20..0x40).contains(byte)) {
            Some(at) if (0x40..0x7f).contains(&rest[at]) => Some((at + 3, control_sequence(&rest[..at], rest[at]))),
            Some(at) => Some((at + 2, None)),
            None => unfinished,
        },
        [0x1b, b'O', b'M', ..] => Some((3, Some(Heard::Key(KeyCode::Enter.into())))),
        [0x1b, b'O', last @ b'A'..=b'S', ..] => Some((3, function_key(1, last, KeyModifiers::NONE))),
        [0x1b, b']', b'0'..=b'9', ..] => match near[2..].iter().position(|&byte| byte < 0x20).map(|at| at + 2) {
            Some(end) => match near[end..] {
                [0x1b] => unfinished,
                [0x1b, b'\\', ..] => Some((end + 2, colour(&near[2..end]))),
                [7, ..] => Some((end + 1, colour(&near[2..end]))),
                _ => Some((end, None)),
            },
            None => unfinished,
        },
        [0x1b, ref rest @ ..] => character(rest, KeyModifiers::ALT).map(|(length, heard)| (length + 1, heard)),
        _ => character(near, KeyModifiers::NONE),
    }
}

fn character(bytes: &[u8], held: KeyModifiers) -> Option<(usize, Option<Heard>)> {
    let start = &bytes[..bytes.len().min(4)];
    let Some(c) = start.utf8_chunks().next()?.valid().chars().next() else {
        return str::from_utf8(start).err()?.error_len().map(|length| (length, None));
    };
    let heard = match c {
        '\t' | '\r' => key(c, held),
        '\0' => key(' ', held | KeyModifiers::CONTROL),
        '\x01'..='\x1a' => key(char::from(c as u8 + 0x60), held | KeyModifiers::CONTROL),
        '\x1c'..='\x1f' => key(char::from(c as u8 + 0x40), held | KeyModifiers::CONTROL),
        _ => key(c, held),
    };
    Some((c.len_utf8(), Some(heard)))
}

/// As crossterm reports keys: a capital comes with Shift, and other shifted characters without.
fn key(c: char, mut held: KeyModifiers) -> Heard {
    let shift = held.contains(KeyModifiers::SHIFT);
    let code = match c {
        '\r' => KeyCode::Enter,
        '\t' if shift => KeyCode::BackTab,
        '\t' => KeyCode::Tab,
        '\x7f' | '\x08' => KeyCode::Backspace,
        '\x1b' => KeyCode::Esc,
        ' ' => KeyCode::Char(' '),
        _ => {
            let c = if shift { c.to_ascii_uppercase() } else { c };
            held.set(KeyModifiers::SHIFT, c.is_ascii_uppercase());
            KeyCode::Char(c)
        }
    };
    Heard::Key(KeyEvent::new(code, held))
}

fn control_sequence(parameters: &[u8], last: u8) -> Option<Heard> {
    let parameters = str::from_utf8(parameters).ok()?;
    let numbers = parameters.trim_start_matches(['<', '?']);
    let part = |at, within| numbers.split(';').nth(at)?.split(':').nth(within)?.parse::<u32>().ok();
    let held = modifiers(part(1, 0).unwrap_or(1).saturating_sub(1));
    match (parameters, last) {
        ("0", b'n') => Some(Heard::Acknowledged),
        ("?997;1" | "?997;2", b'n') => Some(Heard::Light(parameters.ends_with('2'))),
        ("", b'I' | b'O') => Some(Heard::Focus(last == b'I')),
        (_, b'M' | b'm') if parameters.starts_with('<') => mouse(part(0, 0)?, part(1, 0)?, part(2, 0)?, last == b'm'),
        // Answers that the host did not ask for, and key releases.
        _ if parameters.starts_with(['?', '>', '<']) || part(1, 1) == Some(3) => None,
        (_, b'Z') => Some(key('\t', held | KeyModifiers::SHIFT)),
        (_, b'u') => extended_key([part(0, 0)?, part(0, 1).unwrap_or(0), part(0, 2).unwrap_or(0)], held),
        (_, b'~') if part(0, 0) == Some(27) => extended_key([part(2, 0)?, 0, 0], held),
        _ => function_key(part(0, 0).unwrap_or(1), last, held),
    }
}

fn modifiers(bits: u32) -> KeyModifiers {
    MODIFIER_BITS.into_iter().zip(0..).filter(|(_, at)| bits >> at & 1 == 1).map(|(modifier, _)| modifier).collect()
}

fn function_key(number: u32, last: u8, held: KeyModifiers) -> Option<Heard> {
    let code = match (number, last) {
        (1 | 7, b'~') => KeyCode::Home,
        (4 | 8, b'~') => KeyCode::End,
        (11..=14, b'~') => KeyCode::F(number as u8 - 10),
        _ => FUNCTION_KEYS.iter().find(|known| (known.1, known.2) == (number, last))?.0,
    };
    Some(Heard::Key(KeyEvent::new(code, held)))
}

/// A key by its code, its code with Shift, and the code of the same key on a US keyboard; 0 where not given.
fn extended_key([code, shifted, base]: [u32; 3], held: KeyModifiers) -> Option<Heard> {
    use KeyCode::{Delete, Down, End, Home, Insert, Left, PageDown, PageUp, Right, Up};
    const KEYPAD: u32 = 57399;
    const KEYPAD_TEXT: &[u8] = b"0123456789./*-+\r=,";
    const KEYPAD_MOVES: [KeyCode; 10] = [Left, Right, Up, Down, PageUp, PageDown, Home, End, Insert, Delete];
    if (0xe000..0xf900).contains(&code) {
        let at = code.checked_sub(KEYPAD)? as usize;
        return match KEYPAD_TEXT.get(at) {
            Some(&byte) => Some(key(byte.into(), held)),
            None => Some(Heard::Key(KeyEvent::new(*KEYPAD_MOVES.get(at - KEYPAD_TEXT.len())?, held))),
        };
    }
    let given = |code| char::from_u32(code).filter(|&c| c != '\0');
    let c = given(shifted).or(given(code))?;
    // Ctrl-c must interrupt whichever layout is active.
    let is_shortcut = !c.is_ascii() && held.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT);
    Some(key(if is_shortcut { given(base).unwrap_or(latin(c)) } else { c }, held))
}

fn mouse(code: u32, column: u32, row: u32, released: bool) -> Option<Heard> {
    let button = [MouseButton::Left, MouseButton::Middle, MouseButton::Right].get(code as usize & 3).copied();
    let kind = match (code & !0b1_1111, button) {
        (0, Some(button)) if !released => MouseEventKind::Down(button),
        (0, _) => MouseEventKind::Up(button.unwrap_or(MouseButton::Left)),
        (32, _) => button.map_or(MouseEventKind::Moved, MouseEventKind::Drag),
        (64, Some(MouseButton::Left)) => MouseEventKind::ScrollUp,
        (64, Some(MouseButton::Middle)) => MouseEventKind::ScrollDown,
        (64, Some(MouseButton::Right)) => MouseEventKind::ScrollLeft,
        (64, None) => MouseEventKind::ScrollRight,
        _ => return None,
    };
    let from_zero = |number: u32| u16::try_from(number.checked_sub(1)?).ok();
    let modifiers = modifiers(code >> 2 & 0b111);
    Some(Heard::Mouse(MouseEvent { kind, column: from_zero(column)?, row: from_zero(row)?, modifiers }))
}

/// Reads `11;rgb:ffff/ffff/ffff`, and the like for the foreground and the palette.
fn colour(report: &[u8]) -> Option<Heard> {
    let (slot, value) = str::from_utf8(report).ok()?.rsplit_once(';')?;
    let index = match slot {
        "10" => NamedColor::Foreground as usize,
        "11" => NamedColor::Background as usize,
        _ => slot.strip_prefix("4;")?.parse::<u8>().ok()?.into(),
    };
    let mut channels =
        value.split_once(':')?.1.split('/').map(|hex| u8::from_str_radix(hex.repeat(2).get(..2)?, 16).ok());
    Some(Heard::Colour(index, Rgb { r: channels.next()??, g: channels.next()??, b: channels.next()?? }))
}
