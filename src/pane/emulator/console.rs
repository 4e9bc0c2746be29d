//! The state that a program's output acts on: alacritty's screen, with scrollback and more modes beside it.

use alacritty_terminal::Term;
use alacritty_terminal::event::VoidListener;
use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::{Column, Line};
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::term::{Config, TermMode, test::TermSize};
use alacritty_terminal::vte::ansi::{
    CharsetIndex, CursorShape, CursorStyle, Handler, KeyboardModes, NamedPrivateMode, StandardCharset,
};

use super::Effect;
use super::history::{self, History};
use crate::protocol::display::Size;
use crate::protocol::lines;

/// The shape that stands for "the program has not chosen one". No sequence selects it.
pub const NO_SHAPE: CursorShape = CursorShape::HollowBlock;

pub struct Console {
    pub term: Term<VoidListener>,
    pub history: History,
    pub effects: Vec<Effect>,
    pub modes: Modes,
    /// The main screen, while the alternate one hides it.
    pub hidden_screen: Vec<u8>,
    /// The alternate screen as the program left it, until something scrolls. Agents leave it as they exit.
    pub left_screen: Vec<u8>,
    /// The rows that scroll. Alacritty does not tell.
    pub region: std::ops::Range<usize>,
}

/// Modes that alacritty does not keep.
#[derive(Default)]
pub struct Modes {
    /// The program is in the middle of a frame (mode 2026).
    pub drawing: bool,
    /// It wants to hear of changes between light and dark (mode 2031).
    pub hears_theme: bool,
    pub other_keys: bool,
    pub shifted_out: bool,
    /// The stacks of kitty key modes, for the main and the alternate screen.
    pub kitty: [Vec<KeyboardModes>; 2],
}

impl Console {
    pub fn new(size: Size) -> Self {
        let default_cursor_style = CursorStyle { shape: NO_SHAPE, blinking: false };
        let config = Config { scrolling_history: 0, default_cursor_style, ..Config::default() };
        let mut term = Term::new(config, &TermSize::new(size.columns.into(), size.rows.into()), VoidListener);
        term.unset_private_mode(NamedPrivateMode::AlternateScroll.into());
        Self {
            term,
            history: History::default(),
            effects: Vec::new(),
            modes: Modes::default(),
            hidden_screen: Vec::new(),
            left_screen: Vec::new(),
            region: 0..size.rows.into(),
        }
    }

    pub fn has(&self, mode: TermMode) -> bool {
        self.term.mode().intersects(mode)
    }

    pub fn row(&self, row: usize) -> &[Cell] {
        &self.term.grid()[Line::from(row)][..]
    }

    pub fn cursor(&self) -> (usize, usize) {
        let point = self.term.grid().cursor.point;
        (point.column.0, point.line.0 as usize)
    }

    /// The number of rows down to the last that shows anything.
    pub fn used_rows(&self) -> usize {
        (0..self.term.screen_lines()).rfind(|&row| !lines::trimmed(self.row(row)).is_empty()).map_or(0, |row| row + 1)
    }

    pub fn screen_lines(&self, rows: usize) -> Vec<u8> {
        let mut text = Vec::new();
        (0..rows).for_each(|row| history::write_row(self.row(row), &mut text));
        if text.last().is_some_and(|&last| last != b'\n') {
            text.extend(b"\r\n");
        }
        text
    }

    pub fn kitty(&self) -> KeyboardModes {
        self.modes.kitty[usize::from(self.has(TermMode::ALT_SCREEN))].last().copied().unwrap_or_default()
    }

    pub fn kitty_stack(&mut self) -> &mut Vec<KeyboardModes> {
        let alternate = self.has(TermMode::ALT_SCREEN);
        &mut self.modes.kitty[usize::from(alternate)]
    }

    pub fn reply(&mut self, text: impl Into<String>) {
        self.effects.push(Effect::Reply(text.into()));
    }

    /// Copies the top rows into scrollback, just before they leave the main screen.
    pub fn keep_rows(&mut self, count: usize) {
        if !self.has(TermMode::ALT_SCREEN) {
            self.left_screen = Vec::new();
            (0..count).for_each(|row| self.history.push_row(&self.term.grid()[Line::from(row)][..]));
        }
    }

    pub fn before_line_feed(&mut self) {
        if self.region.start == 0 && self.cursor().1 + 1 == self.region.end {
            self.keep_rows(1);
        }
    }

    pub fn put(&mut self, c: char, width: usize) {
        let cursor = &self.term.grid().cursor;
        let overflows = cursor.input_needs_wrap || cursor.point.column.0 + width.min(2) > self.term.columns();
        if overflows && self.has(TermMode::LINE_WRAP) {
            self.before_line_feed();
        }
        self.term.input(c);
    }

    /// A character would replace the cursor's cell, as itself.
    pub fn writes_plainly(&self) -> bool {
        !self.has(TermMode::INSERT)
            && !self.modes.shifted_out
            && self.term.grid().cursor.charsets[CharsetIndex::G0] == StandardCharset::Ascii
    }

    /// Writes printable ASCII up to the last column or a wide character, and gives how much.
    pub fn write_ascii(&mut self, text: &[u8]) -> usize {
        let grid = self.term.grid_mut();
        let (template, start) = (grid.cursor.template.clone(), grid.cursor.point);
        let end = grid.last_column().min(start.column + text.len());
        let is_plain =
            |(cell, byte): &(&mut Cell, &u8)| (b' '..=b'~').contains(byte) && !cell.flags.intersects(lines::LAYOUT);
        let cells = grid[start.line][start.column..end].iter_mut().zip(text).take_while(is_plain);
        let mut count = 0;
        for (cell, &byte) in cells {
            *cell = Cell { c: byte.into(), ..template.clone() };
            count += 1;
        }
        grid.cursor.point.column += count;
        count
    }

    /// The column of the character that was written last.
    pub fn column_before(&self) -> Option<Column> {
        let (column, row) = self.cursor();
        let column = column.checked_sub(usize::from(!self.term.grid().cursor.input_needs_wrap))?;
        column.checked_sub(usize::from(self.row(row)[column].flags.contains(Flags::WIDE_CHAR_SPACER))).map(Column)
    }

    /// Repeats the last character, for one row at most: eight bytes could otherwise write 65,535.
    pub fn repeat(&mut self, count: usize) {
        if let Some(c) = self.column_before().map(|column| self.row(self.cursor().1)[column.0].c) {
            (0..count.clamp(1, self.term.columns())).for_each(|_| self.input(c));
        }
    }

    /// Writes a wide stand-in over the cell, so that wrapping is as usual, then puts the cell in its place.
    pub fn widen(&mut self, column: Column) {
        let grid = self.term.grid_mut();
        (grid.cursor.point.column, grid.cursor.input_needs_wrap) = (column, false);
        let mut cell = grid.cursor_cell().clone();
        cell.flags = (cell.flags - lines::LAYOUT) | Flags::WIDE_CHAR;
        if self.has(TermMode::INSERT) {
            self.delete_chars(1);
        }
        self.put('가', 2);
        let line = self.term.grid().cursor.point.line;
        if let Some(column) = self.column_before().filter(|&column| self.term.grid()[line][column].c == '가') {
            self.term.grid_mut()[line][column] = cell;
        }
    }
}
