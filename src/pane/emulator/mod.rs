//! One pane's terminal: bytes in; a screen, scrollback and effects out. No I/O and no clock.
//!
//! A flood of simple lines never becomes cells. Once a screenful has gone by unseen, the screen is lifted
//! into scrollback, further lines are appended there as they are, and the screen is refilled from the end
//! of scrollback when somebody looks or other output comes.

mod console;
mod history;
mod reflow;
mod scanner;
mod sequences;
#[cfg(test)]
pub mod tests;

use std::panic::{AssertUnwindSafe, catch_unwind};

use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::term::cell::Cell;
use alacritty_terminal::term::{TermDamage, TermMode};
use alacritty_terminal::vte::ansi::{CursorShape, Processor};
use base64::prelude::{BASE64_STANDARD, Engine};

use self::console::Console;
use self::scanner::{Line, Scanner, Token};
use super::ProgramStatus;
use super::keys::InputModes;
use crate::protocol::display::Size;
use crate::protocol::lines::{self, Unbuffered};

/// What output does besides drawing.
#[derive(Debug, PartialEq, Eq)]
pub enum Effect {
    Reply(String),
    /// To be answered with a colour of the user's terminal. `index` is alacritty's.
    AskColour {
        index: usize,
        prefix: String,
        terminator: String,
    },
    AskTheme,
    Status(ProgramStatus),
    Title(String),
    Copy(String),
    Bell,
}

pub struct Emulator {
    console: Console,
    scanner: Scanner,
    parser: Processor<Unbuffered>,
    /// The first bytes of a character. The parser would keep them too, but can then lose the character after it.
    cut_character: Vec<u8>,
    /// Lines of nothing but text and styles, at the bottom, since the screen was last looked at.
    simple_lines: usize,
    /// While the screen is lifted: the line that has not ended yet.
    lifted: Option<Vec<u8>>,
}

impl Emulator {
    pub fn new(size: Size) -> Self {
        let console = Console::new(size.usable());
        Self {
            console,
            scanner: Scanner::default(),
            parser: Processor::new(),
            cut_character: Vec::new(),
            simple_lines: 0,
            lifted: None,
        }
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        let joined = (!self.cut_character.is_empty()).then(|| [&self.cut_character[..], bytes].concat());
        let (whole, cut) = scanner::split_off_cut_character(joined.as_deref().unwrap_or(bytes));
        cut.clone_into(&mut self.cut_character);
        self.guarded(|emulator| emulator.feed_unguarded(whole));
    }

    /// Brings the screen up to date. Whatever reads rows or the cursor comes after this.
    pub fn settle(&mut self) {
        self.simple_lines = 0;
        if self.lifted.is_some() {
            self.guarded(Self::lower);
        }
    }

    pub fn resize(&mut self, size: Size) {
        self.settle();
        self.guarded(|emulator| emulator.console.resize(size.usable()));
    }

    /// A fault in emulation costs that pane its screen, and nothing else.
    fn guarded(&mut self, work: impl FnOnce(&mut Self)) {
        let size = self.size();
        if cfg!(test) {
            work(self);
        } else if catch_unwind(AssertUnwindSafe(|| work(self))).is_err() {
            *self = Self::new(size);
        }
    }

    fn feed_unguarded(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            if self.lifted.is_some() {
                bytes = self.take_simple_lines(bytes);
            } else if self.emulate_line(&mut bytes) && self.can_lift() {
                self.console.keep_rows(self.console.cursor().1);
                self.console.history.close_line();
                self.lifted = Some(Vec::new());
            }
        }
    }

    /// Emulates up to the first line feed, and tells whether there was one.
    fn emulate_line(&mut self, bytes: &mut &[u8]) -> bool {
        while let Some(token) = self.scanner.next(bytes) {
            match token {
                Token::Text(text) => {
                    print(&mut self.parser, &mut self.console, text);
                    if text.contains(&b'\t') {
                        self.simple_lines = 0;
                    } else if text.ends_with(b"\n") {
                        // Higher up, a line feed passes over old rows, which might not wrap the same way again.
                        self.simple_lines += usize::from(self.console.cursor().1 + 1 == self.console.region.end);
                        return true;
                    }
                }
                Token::Sequence(sequence) => {
                    if !sequence.ends_with(b"m") {
                        self.simple_lines = 0;
                    }
                    match sequence {
                        b"\x1b[>q" | b"\x1b[>0q" => {
                            self.console.reply(concat!("\x1bP>|tenon ", env!("CARGO_PKG_VERSION"), "\x1b\\"));
                        }
                        b"\x1b[?996n" => self.console.effects.push(Effect::AskTheme),
                        b"\x1b[>4m" | b"\x1b[>m" => self.console.modes.other_keys = false,
                        [0x1b, b'[', count @ .., b'b'] => {
                            self.console.repeat(String::from_utf8_lossy(count).parse().unwrap_or(1));
                        }
                        _ => match sequence.strip_prefix(b"\x1b]7501;") {
                            Some(report) => self.console.effects.extend(program_status(report)),
                            None => self.parser.advance(&mut self.console, sequence),
                        },
                    }
                }
            }
        }
        false
    }

    /// A simple line would do nothing here but scroll the main screen.
    fn can_lift(&self) -> bool {
        let (console, rows) = (&self.console, self.console.term.screen_lines());
        let cursor = &console.term.grid().cursor;
        self.simple_lines > rows
            && self.scanner.is_between_sequences()
            && console.cursor() == (0, rows - 1)
            && console.region == (0..rows)
            && console.has(TermMode::LINE_WRAP)
            && !console.has(TermMode::ALT_SCREEN)
            && console.writes_plainly()
            && cursor.template == Cell::default()
            && lines::trimmed(console.row(rows - 1)).is_empty()
    }

    /// Moves simple lines into scrollback. Gives back the rest, if the screen had to be lowered for it.
    fn take_simple_lines<'a>(&mut self, mut bytes: &'a [u8]) -> &'a [u8] {
        let Some(unfinished) = &mut self.lifted else { return bytes };
        let history = &mut self.console.history;
        while !bytes.is_empty() {
            if unfinished.is_empty()
                && let Line::Simple(length @ ..history::LINE_LIMIT) = scanner::classify(bytes)
            {
                history.push_line(&bytes[..length]);
                bytes = &bytes[length..];
                continue;
            }
            let (part, rest) = bytes.split_at(memchr::memchr(b'\n', bytes).map_or(bytes.len(), |at| at + 1));
            unfinished.extend_from_slice(part);
            bytes = rest;
            match scanner::classify(unfinished) {
                Line::Simple(..history::LINE_LIMIT) => history.push_line(unfinished),
                Line::Unfinished if unfinished.len() < history::LINE_LIMIT => break,
                _ => {
                    self.lower();
                    break;
                }
            }
            unfinished.clear();
        }
        bytes
    }

    fn lower(&mut self) {
        let unfinished = self.lifted.take().unwrap_or_default();
        self.console.refill();
        self.simple_lines = 0;
        let mut bytes = &unfinished[..];
        while self.emulate_line(&mut bytes) {}
    }

    pub fn size(&self) -> Size {
        Size { columns: self.console.term.columns() as u16, rows: self.console.term.screen_lines() as u16 }
    }

    pub fn row(&self, row: usize) -> &[Cell] {
        self.console.row(row)
    }

    /// Column and row.
    pub fn cursor(&self) -> (usize, usize) {
        self.console.cursor()
    }

    pub fn used_rows(&self) -> usize {
        self.console.used_rows()
    }

    pub fn shows_cursor(&self) -> bool {
        self.console.has(TermMode::SHOW_CURSOR)
    }

    /// As DECSCUSR numbers it.
    pub fn cursor_shape(&self) -> u8 {
        let style = self.console.term.cursor_style();
        let steady = u8::from(!style.blinking);
        match style.shape {
            CursorShape::Block => 1 + steady,
            CursorShape::Underline => 3 + steady,
            CursorShape::Beam => 5 + steady,
            console::NO_SHAPE | CursorShape::Hidden => 0,
        }
    }

    pub fn input_modes(&self) -> InputModes {
        let console = &self.console;
        InputModes { term: *console.term.mode(), kitty: console.kitty(), other_keys: console.modes.other_keys }
    }

    /// The program has begun a frame and not ended it.
    pub fn is_drawing(&self) -> bool {
        self.console.modes.drawing
    }

    pub fn hears_theme(&self) -> bool {
        self.console.modes.hears_theme
    }

    pub fn effects(&mut self) -> &mut Vec<Effect> {
        &mut self.console.effects
    }

    /// Names each row that may have changed since the last call.
    pub fn take_damage(&mut self, changed: impl FnMut(usize)) {
        self.settle();
        let rows = self.console.term.screen_lines();
        match self.console.term.damage() {
            TermDamage::Full => (0..rows).for_each(changed),
            TermDamage::Partial(lines) => lines.map(|damage| damage.line).for_each(changed),
        }
        self.console.term.reset_damage();
    }

    /// Scrollback, then every row of the screen.
    pub fn lines(&mut self) -> Vec<u8> {
        self.settle();
        let console = &self.console;
        [&console.history.text()[..], &console.hidden_screen, &console.screen_lines(console.term.screen_lines())]
            .concat()
    }

    /// The screen's text, with wrapped rows joined.
    pub fn text(&mut self) -> String {
        self.settle();
        lines::plain_text(&self.console.screen_lines(self.console.used_rows()))
    }

    /// What stays readable of a program that has ended: all of its lines, and the text of its last screen.
    pub fn remains(&mut self) -> (Vec<u8>, String) {
        self.settle();
        let console = &self.console;
        let last = [&console.left_screen[..], &console.screen_lines(console.used_rows())].concat();
        ([&console.history.text()[..], &console.hidden_screen, &last].concat(), lines::plain_text(&last))
    }
}

/// Stretches of ASCII go straight into their row, and the byte after each through the parser.
fn print(parser: &mut Processor<Unbuffered>, console: &mut Console, mut text: &[u8]) {
    let is_ascii = text.is_ascii();
    while is_ascii && !text.is_empty() && console.writes_plainly() {
        let (next, rest) = text[console.write_ascii(text)..].split_at_checked(1).unwrap_or_default();
        parser.advance(console, next);
        text = rest;
    }
    parser.advance(console, text);
}

/// Reads the rest of an OSC 7501: a probe, or `state=S:kind=K:msg=BASE64`.
fn program_status(report: &[u8]) -> Option<Effect> {
    let report = String::from_utf8_lossy(report);
    let report = report.strip_suffix('\x07').or_else(|| report.strip_suffix("\x1b\\"))?;
    if report == "?" {
        return Some(Effect::Reply("\x1b]7501;?\x1b\\".to_owned()));
    }
    let field = |name: &str| report.split(':').find_map(|field| field.strip_prefix(name)?.strip_prefix('='));
    let message = field("msg").and_then(|base64| BASE64_STANDARD.decode(base64).ok());
    Some(Effect::Status(ProgramStatus {
        state: field("state")?.to_owned(),
        kind: field("kind").map(str::to_owned),
        message: message.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()),
    }))
}
