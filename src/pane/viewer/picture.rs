//! What one client wants on its screen: its own cells, with holes through which panes show.

use alacritty_terminal::term::cell::{Cell, Flags};

use super::paint::{Cursor, Painter};
use crate::pane::live::{Pane, Panes};
use crate::protocol::display::{Drawing, HOLE, Size, View};

#[derive(Default)]
pub struct Picture {
    pub size: Size,
    chrome: Vec<Cell>,
    /// The chrome or the set of panes has changed since the last frame.
    pub stale: bool,
    pub windows: Vec<Window>,
    cursor: Option<(u16, u16)>,
}

/// A view, and how much of its pane the terminal has been shown.
pub struct Window {
    pub view: View,
    /// The pane's version when it was last painted; 0 if it must be painted whole.
    pub seen: u64,
    /// The pane's row at the top of the view. Not 0 where another client has made the pane taller.
    pub first_row: usize,
}

impl Picture {
    pub fn apply(&mut self, drawing: Drawing) {
        let size = drawing.size.usable();
        if drawing.fresh || size != self.size {
            self.size = size;
            self.chrome = vec![Cell::default(); usize::from(size.columns) * usize::from(size.rows)];
        }
        for run in drawing.runs {
            self.chrome.iter_mut().skip(run.start).take(run.count).for_each(|cell| cell.clone_from(&run.cell));
        }
        let fits = |view: &View| {
            view.left.saturating_add(view.size.columns) <= size.columns
                && view.top.saturating_add(view.size.rows) <= size.rows
        };
        self.windows =
            drawing.views.into_iter().filter(fits).map(|view| Window { view, seen: 0, first_row: 0 }).collect();
        self.cursor = drawing.cursor.filter(|&(column, row)| column < size.columns && row < size.rows);
        self.stale = true;
    }

    pub fn window(&self, pane: &str) -> Option<&Window> {
        self.windows.iter().find(|window| window.view.pane == pane)
    }

    /// The window that is seen at this place, where no chrome covers it.
    pub fn window_at(&self, column: u16, row: u16) -> Option<&Window> {
        let window = self.windows.iter().find(|window| window.view.inside(column, row).is_some())?;
        self.is_hole(column.into(), row.into()).then_some(window)
    }

    fn is_hole(&self, column: usize, row: usize) -> bool {
        self.chrome[row * usize::from(self.size.columns) + column].c == HOLE
    }

    /// Paints the chrome, and blanks the holes that have no pane behind them.
    pub fn paint_chrome(&mut self, panes: &Panes, painter: &mut Painter) {
        let columns = usize::from(self.size.columns);
        let live: Vec<&View> =
            self.windows.iter().map(|window| &window.view).filter(|view| panes.get(&view.pane).is_some()).collect();
        for (index, cell) in self.chrome.iter().enumerate() {
            if cell.c != HOLE {
                painter.set(index, cell);
            } else if !live.iter().any(|view| view.inside((index % columns) as u16, (index / columns) as u16).is_some())
            {
                painter.set(index, &Cell::default());
            }
        }
        self.windows.iter_mut().for_each(|window| window.seen = 0);
        self.stale = false;
    }

    /// Paints the rows of a pane that have changed.
    pub fn paint_pane(&mut self, window: usize, pane: &mut Pane, painter: &mut Painter) {
        let window = &mut self.windows[window];
        pane.collect_damage();
        let (view, emulator) = (&window.view, &pane.emulator);
        let (width, height) = (usize::from(view.size.columns), usize::from(view.size.rows));
        let pane_height = usize::from(emulator.size().rows);
        let mut first_row = 0;
        if pane_height > height {
            let cursor_row = emulator.cursor().1;
            first_row = emulator.used_rows().max(cursor_row + 1).saturating_sub(height).min(cursor_row);
        }
        let seen = if first_row == window.first_row { window.seen } else { 0 };
        let blank = Cell::default();
        for row in 0..height {
            let source = first_row + row;
            if seen > 0 && pane.row_version(source) <= seen {
                continue;
            }
            let cells = if source < pane_height { emulator.row(source) } else { &[] };
            let start = (usize::from(view.top) + row) * usize::from(self.size.columns) + usize::from(view.left);
            let chrome = &self.chrome[start..start + width];
            let shows = |column: usize, flag| {
                chrome.get(column).is_some_and(|cell| cell.c == HOLE)
                    && cells.get(column).is_some_and(|cell| cell.flags.contains(flag))
            };
            for column in (0..width).filter(|&column| chrome[column].c == HOLE) {
                let cell = cells.get(column).unwrap_or(&blank);
                // Half of a wide character would push the border or a dialog aside.
                let whole = if cell.flags.contains(Flags::WIDE_CHAR) {
                    shows(column + 1, Flags::WIDE_CHAR_SPACER)
                } else {
                    !cell.flags.contains(Flags::WIDE_CHAR_SPACER) || shows(column.wrapping_sub(1), Flags::WIDE_CHAR)
                };
                painter.set(start + column, if whole { cell } else { &blank });
            }
        }
        (window.seen, window.first_row) = (pane.version, first_row);
    }

    /// The cursor of the pane that has the keyboard, or else the client's own.
    pub fn cursor(&self, keyboard: Option<&str>, panes: &Panes) -> Cursor {
        let Some(id) = keyboard else {
            let at = self.cursor.map(|(column, row)| (column.into(), row.into()));
            return Cursor { at, visible: at.is_some(), shape: 0 };
        };
        let in_pane = || {
            let (window, emulator) = (self.window(id)?, &panes.get(id)?.emulator);
            let (column, row) = emulator.cursor();
            let column = window.view.left + column as u16;
            let row = window.view.top + row.checked_sub(window.first_row)? as u16;
            window.view.inside(column, row)?;
            let at = Some((column.into(), row.into())).filter(|&(column, row)| self.is_hole(column, row));
            Some(Cursor { at, visible: at.is_some() && emulator.shows_cursor(), shape: emulator.cursor_shape() })
        };
        in_pane().unwrap_or_default()
    }
}
