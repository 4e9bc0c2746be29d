//! Lays lines out on the main screen: after a resize, and after a flood has gone past it into scrollback.

use std::collections::VecDeque;

use alacritty_terminal::grid::{Dimensions, Grid};
use alacritty_terminal::index::{Column, Line, Point};
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::term::{TermMode, test::TermSize};
use alacritty_terminal::vte::ansi::{ClearMode, Handler};

use super::console::Console;
use super::history::wraps;
use crate::protocol::display::Size;
use crate::protocol::lines;

/// What the main screen holds, free of its width.
struct Content {
    lines: Vec<Vec<Cell>>,
    /// The cursor's line, and the cell in it.
    cursor: (usize, usize),
    /// Room left over is filled from scrollback.
    fills_screen: bool,
}

impl Console {
    pub fn resize(&mut self, size: Size) {
        let (columns, rows) = (usize::from(size.columns), usize::from(size.rows));
        // Alacritty would allocate a thousand spare rows to grow a grid, so it only gets blank ones to narrow.
        let blank = || Grid::<Cell>::new(rows, columns + 1, 0);
        let alternate = self.has(TermMode::ALT_SCREEN);
        let shown = alternate.then(|| std::mem::replace(self.term.grid_mut(), blank()));
        if alternate {
            self.term.swap_alt();
        }
        let content = self.take_content();
        let main = std::mem::replace(self.term.grid_mut(), blank());
        self.term.swap_alt();
        *self.term.grid_mut() = blank();
        self.term.swap_alt();
        self.term.resize(TermSize::new(columns, rows));
        self.region = 0..rows;
        self.adopt_cursors(&main);
        self.lay_out(content);
        if let Some(shown) = shown {
            self.hidden_screen = self.screen_lines(self.used_rows());
            self.term.swap_alt();
            self.adopt_cursors(&shown);
            let kept = Column(columns.min(shown.columns()));
            for line in (0..rows.min(shown.screen_lines())).map(Line::from) {
                self.term.grid_mut()[line][..kept].clone_from_slice(&shown[line][..kept]);
            }
        }
    }

    /// Fills the screen with the end of scrollback, above the cursor on an empty last row.
    pub fn refill(&mut self) {
        self.lay_out(Content { lines: vec![Vec::new()], cursor: (0, 0), fills_screen: true });
    }

    fn adopt_cursors(&mut self, old: &Grid<Cell>) {
        let grid = self.term.grid_mut();
        let (last_line, last_column) = (grid.bottommost_line(), grid.last_column());
        for (cursor, old) in [(&mut grid.cursor, &old.cursor), (&mut grid.saved_cursor, &old.saved_cursor)] {
            cursor.clone_from(old);
            cursor.point = Point::new(old.point.line.min(last_line), old.point.column.min(last_column));
            cursor.input_needs_wrap = false;
        }
    }

    fn take_content(&mut self) -> Content {
        let (cursor_column, cursor_row) = self.cursor();
        let cursor_column = cursor_column + usize::from(self.term.grid().cursor.input_needs_wrap);
        let used = self.used_rows().max(cursor_row + 1);
        let mut content = Content { lines: Vec::new(), cursor: (0, 0), fills_screen: used == self.term.screen_lines() };
        let mut line = self.history.take_open();
        for index in 0..used {
            if index == cursor_row {
                content.cursor = (content.lines.len(), line.len() + cursor_column);
            }
            let row = self.row(index);
            let goes_on = wraps(row) && index + 1 < used;
            let cells = if goes_on { row } else { lines::trimmed(row) };
            let cells = cells.iter().filter(|cell| !cell.flags.contains(Flags::LEADING_WIDE_CHAR_SPACER));
            line.extend(cells.map(|cell| Cell { flags: cell.flags - Flags::WRAPLINE, ..cell.clone() }));
            if !goes_on {
                content.lines.push(std::mem::take(&mut line));
            }
        }
        content
    }

    fn lay_out(&mut self, mut content: Content) {
        let (columns, height) = (self.term.columns(), self.term.screen_lines());
        let (cursor_line, cursor_cell) = content.cursor;
        let reach = content.lines[cursor_line].len().max(cursor_cell);
        content.lines[cursor_line].resize(reach, Cell::default());

        let mut rows = VecDeque::new();
        let (mut cursor_row, mut cursor_column) = (0, 0);
        for (index, line) in content.lines.into_iter().enumerate() {
            if index == cursor_line {
                let spans = lines::wrap(&line, columns);
                let within = spans.iter().rposition(|span| span.start <= cursor_cell).unwrap_or(0);
                (cursor_row, cursor_column) = (rows.len() + within, cursor_cell - spans[within].start);
            }
            rows.extend(into_rows(line, columns));
        }
        while content.fills_screen
            && rows.len() < height
            && let Some(line) = self.history.pop_line()
        {
            for row in into_rows(line, columns).into_iter().rev() {
                rows.push_front(row);
                cursor_row += 1;
            }
        }
        let excess = rows.len().saturating_sub(height).min(cursor_row);
        rows.drain(..excess).for_each(|row| self.history.push_row(&row));

        let template = std::mem::take(&mut self.term.grid_mut().cursor.template);
        self.term.grid_mut().cursor.point = Point::default();
        self.term.clear_screen(ClearMode::Below);
        let grid = self.term.grid_mut();
        for (index, mut row) in rows.into_iter().take(height).enumerate() {
            grid[Line::from(index)][..Column(row.len())].swap_with_slice(&mut row);
        }
        grid.cursor.template = template;
        grid.cursor.point = Point::new(Line::from(cursor_row - excess), Column(cursor_column.min(columns - 1)));
        grid.cursor.input_needs_wrap = cursor_column >= columns;
    }
}

/// Every row but the last is full and marked as wrapped.
fn into_rows(line: Vec<Cell>, columns: usize) -> Vec<Vec<Cell>> {
    if line.len() <= columns {
        return vec![line];
    }
    let mut rows: Vec<Vec<Cell>> = lines::wrap(&line, columns).into_iter().map(|span| line[span].to_vec()).collect();
    for row in rows.iter_mut().rev().skip(1) {
        row.resize(columns, Cell { flags: Flags::LEADING_WIDE_CHAR_SPACER, ..Cell::default() });
        row[columns - 1].flags.insert(Flags::WRAPLINE);
    }
    rows
}
