//! A pane's lines, held still to be scrolled, searched and selected. An ended pane is always shown through one.

use std::ops::Range;

use alacritty_terminal::term::cell::{Cell, Flags};

use crate::protocol::display::Size;
use crate::protocol::lines;

/// What the user can do in a pane's scrollback.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scroll {
    /// Moves the view; a negative count goes back in time.
    Rows(i32),
    Pages(i32),
    Top,
    Bottom,
    /// Moves the cursor, which appears at the first use.
    Cursor {
        rows: i32,
        columns: i32,
    },
    /// Starts a selection at the cursor, or drops it.
    Select,
    SelectLines,
    /// Finds the newest match above the bottom of the view. Letter case counts only if the text has a capital.
    Search(String),
    Older,
    Newer,
    /// Copies the selection, or else the cursor's line, or else the rows in view.
    Copy,
    Leave,
}

/// How far back a pane is scrolled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// The line at the top of the view, from 1.
    pub line: usize,
    pub lines: usize,
    /// The last search found nothing.
    pub missed: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Spot {
    line: usize,
    cell: usize,
}

pub struct Reader {
    text: Vec<u8>,
    lines: Vec<Range<usize>>,
    pub size: Size,
    /// A spot in the first row of the view. `None` keeps the end in view.
    top: Option<Spot>,
    cursor: Option<Spot>,
    /// The selection's other end.
    anchor: Option<Spot>,
    whole_lines: bool,
    query: String,
    missed: bool,
}

impl Reader {
    pub fn new(mut text: Vec<u8>, size: Size) -> Self {
        if !text.ends_with(b"\n") {
            text.push(b'\n');
        }
        let ends = memchr::memchr_iter(b'\n', &text);
        let lines = ends.scan(0, |start, end| Some(std::mem::replace(start, end + 1)..end)).collect();
        let query = String::new();
        Self { text, lines, size, top: None, cursor: None, anchor: None, whole_lines: false, query, missed: false }
    }

    /// The user has scrolled, selected or searched.
    pub fn is_in_use(&self) -> bool {
        self.top.is_some() || self.cursor.is_some() || !self.query.is_empty()
    }

    pub fn place(&self) -> Place {
        Place { line: self.first_row().line + 1, lines: self.lines.len(), missed: self.missed }
    }

    /// Gives the text to copy, if that was the command.
    pub fn obey(&mut self, command: Scroll) -> Option<String> {
        let height = self.height();
        match command {
            Scroll::Rows(rows) => self.scroll(rows),
            Scroll::Pages(pages) => self.scroll(pages.saturating_mul((height - 1).max(1))),
            Scroll::Top => (self.top, self.cursor) = (Some(Spot::default()), self.cursor.and(Some(Spot::default()))),
            Scroll::Bottom => (self.top, self.cursor) = (None, self.cursor.and(Some(self.last_row()))),
            Scroll::Cursor { rows, columns } => {
                let spot = self.step(self.cursor(), rows);
                self.move_cursor(self.step_sideways(spot, columns));
            }
            Scroll::Select | Scroll::SelectLines => {
                self.cursor = Some(self.cursor());
                self.anchor = self.cursor.filter(|_| self.anchor.is_none());
                self.whole_lines = command == Scroll::SelectLines;
            }
            Scroll::Search(query) => {
                self.query = query;
                let below = self.step(self.first_row(), height - 1);
                self.find(Spot { cell: usize::MAX, ..below }, true);
            }
            Scroll::Older | Scroll::Newer => self.find(self.cursor(), command == Scroll::Older),
            Scroll::Copy => return Some(self.copy()),
            Scroll::Leave => (self.top, self.cursor, self.anchor, self.query) = (None, None, None, String::new()),
        }
        self.missed &= !self.query.is_empty();
        None
    }

    /// Selects between two places in the view, as a drag does. Beyond its top or bottom, the view scrolls.
    pub fn drag(&mut self, from: (u16, u16), (column, row): (i32, i32)) {
        let at = |column: i32, row| {
            let start = self.step(self.first_row(), row);
            Spot { cell: start.cell + column.clamp(0, i32::from(self.size.columns) - 1).max(0) as usize, ..start }
        };
        let (anchor, cursor) = (at(from.0.into(), from.1.into()), at(column, row.clamp(-1, self.height())));
        (self.anchor, self.whole_lines) = (self.anchor.or(Some(anchor)), false);
        self.move_cursor(cursor);
    }

    /// Drops the selection and the cursor.
    pub fn release(&mut self) {
        (self.anchor, self.cursor) = (None, None);
    }

    /// The rows in view, each as wide as the view.
    pub fn rows(&self) -> Vec<Vec<Cell>> {
        let (first, columns) = (self.first_row(), usize::from(self.size.columns));
        let (selection, mut rows) = (self.selection(), Vec::new());
        for line in first.line..self.lines.len().min(first.line + usize::from(self.size.rows)) {
            let mut cells = self.cells(line);
            for found in self.matches(&cells) {
                cells[found]
                    .iter_mut()
                    .for_each(|cell| cell.flags.insert(Flags::BOLD | Flags::UNDERLINE | Flags::INVERSE));
            }
            let spans = lines::wrap(&cells, columns);
            for span in spans.into_iter().filter(|span| line > first.line || span.start >= first.cell) {
                let mut row = cells[span.clone()].to_vec();
                let goes_on = span.end < cells.len();
                row.resize(columns, Cell::default());
                for (column, cell) in row.iter_mut().enumerate().take(if goes_on { span.len() } else { columns }) {
                    let spot = Spot { line, cell: span.start + column };
                    if self.cursor == Some(spot) || selection.is_some_and(|(from, to)| (from..=to).contains(&spot)) {
                        cell.flags.toggle(Flags::INVERSE);
                    }
                }
                rows.push(row);
            }
        }
        rows.resize(self.size.rows.into(), vec![Cell::default(); columns]);
        rows
    }

    fn height(&self) -> i32 {
        i32::from(self.size.rows).max(1)
    }

    fn cells(&self, line: usize) -> Vec<Cell> {
        lines::decode(&self.text[self.lines[line].clone()])
    }

    /// Where each row of a line starts.
    fn row_starts(&self, line: usize) -> Vec<usize> {
        lines::wrap(&self.cells(line), self.size.columns.into()).into_iter().map(|span| span.start).collect()
    }

    fn row_start(&self, spot: Spot) -> Spot {
        Spot { cell: self.row_starts(spot.line).into_iter().rfind(|&start| start <= spot.cell).unwrap_or(0), ..spot }
    }

    fn last_row(&self) -> Spot {
        self.row_start(Spot { line: self.lines.len() - 1, cell: usize::MAX })
    }

    /// The first row when the end is in view.
    fn last_top(&self) -> Spot {
        self.step(self.last_row(), 1 - self.height())
    }

    fn first_row(&self) -> Spot {
        self.top.map_or_else(|| self.last_top(), |top| self.row_start(top).min(self.last_top()))
    }

    fn cursor(&self) -> Spot {
        self.cursor.unwrap_or_else(|| self.step(self.first_row(), self.height() - 1))
    }

    /// The same column, some rows away.
    fn step(&self, from: Spot, rows: i32) -> Spot {
        let (mut line, mut starts) = (from.line, self.row_starts(from.line));
        let within = starts.iter().rposition(|&start| start <= from.cell).unwrap_or(0);
        let column = from.cell - starts[within];
        let mut row = within as i64 + i64::from(rows);
        while row < 0 && line > 0 {
            line -= 1;
            starts = self.row_starts(line);
            row += starts.len() as i64;
        }
        while row >= starts.len() as i64 && line + 1 < self.lines.len() {
            row -= starts.len() as i64;
            line += 1;
            starts = self.row_starts(line);
        }
        Spot { line, cell: starts[row.clamp(0, starts.len() as i64 - 1) as usize] + column }
    }

    fn step_sideways(&self, from: Spot, characters: i32) -> Spot {
        let cells = self.cells(from.line);
        let starts: Vec<usize> = (0..cells.len()).filter(|&cell| !lines::is_spacer(&cells[cell])).collect();
        let at = starts.partition_point(|&start| start <= from.cell).saturating_sub(1);
        let to = at.saturating_add_signed(characters as isize).min(starts.len().saturating_sub(1));
        Spot { cell: starts.get(to).copied().unwrap_or(0), ..from }
    }

    fn scroll(&mut self, rows: i32) {
        let top = self.step(self.first_row(), rows);
        self.top = (top < self.last_top()).then_some(top);
        let (first, last) = (self.first_row(), self.step(self.first_row(), self.height() - 1));
        let outside = |cursor: &Spot| !(first..=last).contains(&self.row_start(*cursor));
        self.cursor = self.cursor.filter(outside).map(|cursor| cursor.clamp(first, last)).or(self.cursor);
    }

    fn move_cursor(&mut self, to: Spot) {
        let row = self.row_start(to);
        let top = self.first_row().clamp(self.step(row, 1 - self.height()), row);
        (self.cursor, self.top) = (Some(to), (top < self.last_top()).then_some(top));
    }

    fn selection(&self) -> Option<(Spot, Spot)> {
        let (anchor, cursor) = self.anchor.zip(self.cursor)?;
        let (from, to) = (anchor.min(cursor), anchor.max(cursor));
        Some(if self.whole_lines { (Spot { cell: 0, ..from }, Spot { cell: usize::MAX, ..to }) } else { (from, to) })
    }

    fn copy(&mut self) -> String {
        let (first, last) = self.cursor.map_or_else(|| (self.first_row(), self.cursor()), |cursor| (cursor, cursor));
        let (from, to) = self.selection().unwrap_or((Spot { cell: 0, ..first }, Spot { cell: usize::MAX, ..last }));
        let part = |line| {
            let cells = self.cells(line);
            let end = if line == to.line { to.cell.saturating_add(1).min(cells.len()) } else { cells.len() };
            let start = if line == from.line { from.cell.min(end) } else { 0 };
            let halved = cells.get(start).is_some_and(lines::is_spacer) && start > 0;
            lines::plain(&cells[start - usize::from(halved)..end]).trim_end().to_owned()
        };
        let text = (from.line..=to.line).map(part).collect::<Vec<_>>().join("\n");
        self.anchor = None;
        text.trim_end().to_owned()
    }

    /// Goes to the nearest match before or after `from`, round the end if need be.
    fn find(&mut self, from: Spot, older: bool) {
        let count = self.lines.len();
        let found = (0..=count).find_map(|distance| {
            let line = if older { from.line + count - distance } else { from.line + distance } % count;
            let spots = self.matches(&self.cells(line)).into_iter().map(|found| Spot { line, cell: found.start });
            let mut spots = spots.filter(|&spot| distance > 0 || if older { spot < from } else { spot > from });
            if older { spots.next_back() } else { spots.next() }
        });
        self.missed = found.is_none();
        if let Some(spot) = found {
            self.move_cursor(spot);
        }
    }

    fn matches(&self, cells: &[Cell]) -> Vec<Range<usize>> {
        if self.query.is_empty() {
            return Vec::new();
        }
        let exact = self.query.contains(char::is_uppercase);
        // The line's text, and the cell of each of its bytes.
        let (mut text, mut origins) = (String::new(), Vec::new());
        for (index, cell) in cells.iter().enumerate().filter(|(_, cell)| !lines::is_spacer(cell)) {
            lines::characters(cell).for_each(|c| if exact { text.push(c) } else { text.extend(c.to_lowercase()) });
            origins.resize(text.len(), index);
        }
        text.match_indices(&self.query).map(|(at, found)| origins[at]..origins[at + found.len() - 1] + 1).collect()
    }
}
