//! Knows what a terminal shows, and writes few bytes to make it show something else.

use std::io::Write;
use std::ops::Range;

use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::vte::ansi::Color;

use crate::protocol::display::Size;
use crate::protocol::lines::{self, Pen, write_number};

/// Unchanged cells are written again where that is shorter than moving past them.
const BRIDGE: usize = 3;
/// From this many blanks on, erasing is shorter than writing spaces.
const ERASE: usize = 10;
/// The most by which a terminal may draw joined characters wider than their cells.
const SPILL: usize = 8;
/// Up to this many runs, it is worth trying them in the order of their styles.
const FEW_RUNS: usize = 96;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Cursor {
    /// Column and row. A hidden cursor has a place too, because input methods compose there.
    pub at: Option<(usize, usize)>,
    pub visible: bool,
    pub shape: u8,
}

#[derive(Default)]
pub struct Painter {
    only_256_colours: bool,
    columns: usize,
    shown: Vec<Cell>,
    /// Indices of the cells that were set since the last frame.
    changed: Vec<usize>,
    head: Head,
    pub cursor: Cursor,
}

/// Where and how the terminal would write the next character.
#[derive(Clone)]
struct Head {
    at: Option<(usize, usize)>,
    pen: Pen,
}

impl Default for Head {
    fn default() -> Self {
        Self { at: None, pen: Pen::PLAIN }
    }
}

impl Painter {
    pub fn new(true_colour: bool) -> Self {
        Self { only_256_colours: !true_colour, ..Self::default() }
    }

    pub fn reset_style(&mut self, out: &mut Vec<u8>) {
        self.head.pen.change_to(Pen::PLAIN, out);
        out.extend(b"\x1b[m");
    }

    /// Starts again from an empty screen.
    pub fn clear(&mut self, size: Size, out: &mut Vec<u8>) {
        self.reset_style(out);
        out.extend(b"\x1b[2J");
        self.columns = size.columns.into();
        self.shown = vec![Cell::default(); self.columns * usize::from(size.rows)];
        self.changed.clear();
        self.head.at = None;
    }

    #[inline]
    pub fn set(&mut self, index: usize, cell: &Cell) {
        if self.only_256_colours && matches!((cell.fg, cell.bg), (Color::Spec(_), _) | (_, Color::Spec(_))) {
            let [fg, bg] = [cell.fg, cell.bg].map(|colour| match colour {
                Color::Spec(rgb) => Color::Indexed(lines::nearest_of_256(rgb.r, rgb.g, rgb.b)),
                other => other,
            });
            return self.replace(index, &Cell { fg, bg, ..cell.clone() });
        }
        self.replace(index, cell);
    }

    #[inline]
    fn replace(&mut self, index: usize, cell: &Cell) {
        let shown = &mut self.shown[index];
        if shown != cell && !(lines::is_blank(cell) && lines::is_blank(shown)) {
            shown.clone_from(cell);
            self.changed.push(index);
        }
    }

    /// Writes the cells that were set, and places the cursor.
    pub fn finish(&mut self, cursor: Cursor, out: &mut Vec<u8>) {
        let mut body = Vec::new();
        let (mut runs, has_joined) = self.take_runs();
        let mut head = self.head.clone();
        runs.iter().for_each(|run| self.write_run(run.clone(), &mut head, &mut body));
        // Spinners and counters all over the screen are cheaper a colour at a time.
        if !has_joined && (4..=FEW_RUNS).contains(&runs.len()) {
            let mut pens = vec![self.head.pen.clone()];
            let mut ranks: Vec<(usize, Range<usize>)> = Vec::with_capacity(runs.len());
            for run in runs.drain(..) {
                let pen = Pen::of(&self.shown[run.start]);
                let rank = pens.iter().position(|known| *known == pen).unwrap_or(pens.len());
                pens.extend((rank == pens.len()).then_some(pen));
                ranks.push((rank, run));
            }
            ranks.sort_by_key(|(rank, _)| *rank);
            let (mut by_style, mut other_head) = (Vec::with_capacity(body.len()), self.head.clone());
            ranks.into_iter().for_each(|(_, run)| self.write_run(run, &mut other_head, &mut by_style));
            if by_style.len() < body.len() {
                (body, head) = (by_style, other_head);
            }
        }
        self.head = head;

        // A frame that may arrive in pieces is shown whole, and without the cursor flying about.
        let large = body.len() > 1024;
        if large {
            out.extend(b"\x1b[?2026h");
        }
        if self.cursor.visible && (large || !cursor.visible) {
            out.extend(b"\x1b[?25l");
            self.cursor.visible = false;
        }
        out.extend(body);
        if let Some(at) = cursor.at {
            self.head.move_to(at, out);
        }
        if cursor.shape != self.cursor.shape {
            _ = write!(out, "\x1b[{} q", cursor.shape);
        }
        if cursor.visible && !self.cursor.visible {
            out.extend(b"\x1b[?25h");
        }
        if large {
            out.extend(b"\x1b[?2026l");
        }
        self.cursor = cursor;
    }

    /// Stretches of one row to write, and whether any holds joined characters.
    fn take_runs(&mut self) -> (Vec<Range<usize>>, bool) {
        self.changed.sort();
        let (mut runs, mut has_joined) = (Vec::<Range<usize>>::new(), false);
        let mut row_end = 0;
        for &index in &self.changed {
            let same_row = index < row_end;
            if !same_row {
                row_end = (index / self.columns + 1) * self.columns;
            }
            let start = index - usize::from(self.shown[index].flags.contains(Flags::WIDE_CHAR_SPACER) && index > 0);
            let mut end = start + 1 + usize::from(self.shown[start].flags.contains(Flags::WIDE_CHAR));
            if is_joined(&self.shown[start]) {
                (end, has_joined) = (end + SPILL, true);
            }
            let end = end.clamp(index + 1, row_end);
            match runs.last_mut() {
                Some(run) if same_row && start <= run.end + BRIDGE && self.is_cheap(run.end..start) => {
                    run.end = run.end.max(end);
                }
                _ => runs.push(start..end),
            }
        }
        self.changed.clear();
        (runs, has_joined)
    }

    fn is_cheap(&self, gap: Range<usize>) -> bool {
        let pen = Pen::of(&self.shown[gap.start - 1]);
        gap.map(|index| &self.shown[index]).all(|cell| match lines::is_blank(cell) {
            true => pen.hides_blanks(),
            false => cell.c.is_ascii() && !is_joined(cell) && Pen::of(cell) == pen,
        })
    }

    fn write_run(&self, run: Range<usize>, head: &mut Head, out: &mut Vec<u8>) {
        let row = run.start / self.columns;
        let cells = &self.shown[row * self.columns..][..self.columns];
        let (mut column, mut end) = (run.start % self.columns, run.end - row * self.columns);
        while column < end {
            let cell = &cells[column];
            if cell.flags.contains(Flags::WIDE_CHAR_SPACER) {
                column += 1;
                continue;
            }
            head.move_to((column, row), out);
            if lines::is_blank(cell) {
                let blanks = cells[column..end].iter().take_while(|cell| lines::is_blank(cell)).count();
                let to_edge = blanks > 3 && cells[column + blanks..].iter().all(lines::is_blank);
                head.write_blanks(blanks, to_edge, column + blanks == end, out);
                column += blanks;
            } else {
                let width = 1 + usize::from(cell.flags.contains(Flags::WIDE_CHAR));
                // Terminals disagree on how wide joined characters are. Clear their cells first, place what
                // follows by its column, and write over whatever they spilt on.
                if is_joined(cell) && width == 2 {
                    head.pen.change_to(Pen::of(cell), out);
                    out.extend(b"\x1b[2X");
                }
                head.pen.write(cell, out);
                // A joiner that joins nothing would draw the next cell into this emoji.
                while is_joined(cell) && lines::is_emoji(cell.c) && out.ends_with("\u{200d}".as_bytes()) {
                    out.truncate(out.len() - '\u{200d}'.len_utf8());
                }
                column += width;
                head.at = (!is_joined(cell) && cell.c < '\u{1f000}').then_some((column, row));
                if is_joined(cell) {
                    end = end.max(column + SPILL).min(self.columns);
                }
            }
            head.at = head.at.filter(|(column, _)| *column < self.columns);
        }
    }
}

impl Head {
    fn write_blanks(&mut self, count: usize, to_edge: bool, ends_run: bool, out: &mut Vec<u8>) {
        if !self.pen.hides_blanks() {
            self.pen.change_to(Pen::PLAIN, out);
        }
        if to_edge {
            out.extend(b"\x1b[K");
        } else if count >= if ends_run { ERASE / 2 } else { ERASE } {
            sequence(count, b'X', out);
        } else {
            out.resize(out.len() + count, b' ');
            self.at = self.at.map(|(column, row)| (column + count, row));
        }
    }

    fn move_to(&mut self, (column, row): (usize, usize), out: &mut Vec<u8>) {
        match self.at {
            Some(at) if at == (column, row) => {}
            Some((_, from)) if column == 0 && (from..=from + 2).contains(&row) => {
                out.extend(&b"\r\n\n"[..1 + row - from]);
            }
            Some((from, same)) if same == row && column > from => sequence(column - from, b'C', out),
            Some((from, same)) if same == row && from - column <= 3 => out.resize(out.len() + from - column, 8),
            Some((_, same)) if same == row => sequence(column + 1, b'G', out),
            _ if column == 0 => sequence(row + 1, b'H', out),
            _ => {
                out.extend(b"\x1b[");
                write_number(row + 1, out);
                out.push(b';');
                write_number(column + 1, out);
                out.push(b'H');
            }
        }
        self.at = Some((column, row));
    }
}

fn sequence(number: usize, last: u8, out: &mut Vec<u8>) {
    out.extend(b"\x1b[");
    if number != 1 {
        write_number(number, out);
    }
    out.push(last);
}

fn is_joined(cell: &Cell) -> bool {
    cell.zerowidth().is_some_and(|joined| !joined.is_empty())
}
