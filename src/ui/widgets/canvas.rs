//! What screens draw on: cells, plus where the panes, the cursor and the clickable things are.

use std::path::PathBuf;

use ratatui::buffer::{Buffer, CellWidth};
use ratatui::layout::{Margin, Position, Rect};
use ratatui::widgets::{Clear, Widget};
use unicode_segmentation::UnicodeSegmentation;

use super::cursor::Cursor;
use super::line::Line;
use crate::client::screen::Scene;
use crate::ui::action::Action;
use crate::ui::theme::{Ink, Theme};

/// Every symbol of the interface, over what stands for it in ASCII.
const SYMBOLS: &str = "─━│┬├┤┼╭╮╰╯▌▲●○✓✗■↺⚑·…↑↓←→‹›█▓▒░↪␍\u{a0}";
const IN_ASCII: &str = "-=|++++++++>!*o+x#@F-~^v<><>#%=.>$ ";

pub struct Canvas<'a> {
    pub buffer: &'a mut Buffer,
    pub theme: &'a Theme,
    pub ascii: bool,
    pub scene: Scene,
    /// Later ones lie on top.
    pub hits: Vec<(Rect, Hit)>,
}

/// What a click means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hit {
    Action(Action),
    /// An item in one of a view's regions, both as the view numbers them.
    Item {
        region: usize,
        index: usize,
    },
    Region(usize),
    /// The border to the right of this column.
    Border(usize),
}

impl Canvas<'_> {
    /// Draws the interface's own text on the area's first row, and gives the column after it.
    pub fn line(&mut self, area: Rect, line: Line) -> u16 {
        self.put(area, &line.cut(area.width.into()), self.ascii)
    }

    /// Draws a file's text, in which no symbol is ever replaced.
    pub fn code(&mut self, area: Rect, line: &Line) {
        self.put(area, line, false);
    }

    fn put(&mut self, area: Rect, line: &Line, ascii: bool) -> u16 {
        let (area, mut x) = (area.intersection(self.buffer.area), area.x);
        if area.is_empty() {
            return x;
        }
        for (byte, grapheme) in line.text().grapheme_indices(true) {
            let cells = grapheme.cell_width();
            if x + cells > area.right() {
                break;
            }
            let plain = ascii.then(|| SYMBOLS.chars().position(|symbol| grapheme.starts_with(symbol))).flatten();
            for covered in x..x + cells {
                let cell = &mut self.buffer[(covered, area.y)];
                cell.set_symbol(if covered > x { " " } else { plain.map_or(grapheme, |at| &IN_ASCII[at..=at]) });
                line.inks_at(byte).for_each(|ink| _ = cell.set_style(self.theme.style(ink)));
            }
            x += cells;
        }
        x
    }

    /// One line at each end of a row. The left one gives way.
    pub fn ends(&mut self, area: Rect, left: Line, right: Line) {
        let right_width = right.width().min(area.width.into()) as u16;
        let gap = u16::from(right_width > 0);
        self.line(Rect { width: area.width.saturating_sub(right_width + gap), ..area }, left);
        self.line(Rect { x: area.right() - right_width, width: right_width, ..area }, right);
    }

    pub fn lines(&mut self, area: Rect, lines: impl IntoIterator<Item = Line>) {
        area.rows().zip(lines).for_each(|(row, line)| _ = self.line(row, line));
    }

    pub fn fill(&mut self, area: Rect, ink: Ink) {
        self.buffer.set_style(area, self.theme.style(ink));
    }

    pub fn clear(&mut self, area: Rect) {
        Clear.render(area, self.buffer);
        self.buffer.set_style(area, self.theme.ground);
    }

    /// Draws a rule with a title on the area's first row, and gives the rest. Focus makes the rule heavy.
    pub fn panel(&mut self, area: Rect, title: Line, aside: Line, focused: bool) -> Rect {
        let (rule, ink) = if focused { ("━", Ink::Focus) } else { ("─", Ink::Border) };
        let room = usize::from(area.width).saturating_sub(4);
        let mut line = Line::of(rule, ink).and(" ", Ink::Text).join(title.cut(room)).and(" ", Ink::Text);
        let spare = usize::from(area.width).saturating_sub(line.width());
        line = match spare.checked_sub(aside.width() + 3).filter(|_| aside.width() > 0) {
            Some(fill) => {
                line.and(rule.repeat(fill), ink).and(" ", Ink::Text).join(aside).and(" ", Ink::Text).and(rule, ink)
            }
            None => line.and(rule.repeat(spare), ink),
        };
        self.line(area, line);
        below(area, 1)
    }

    /// A vertical border, joined to the rules that meet it. Draw it after the panels on both sides.
    pub fn border(&mut self, x: u16, area: Rect) {
        for y in area.top()..area.bottom() {
            let ruled = |x: Option<u16>| {
                let symbol = x.and_then(|x| self.buffer.cell((x, y))).map(|cell| cell.symbol());
                matches!(symbol, Some("─" | "━"))
            };
            let symbol = match (ruled(x.checked_sub(1)), ruled(Some(x + 1))) {
                (true, true) if y == area.top() => "┬",
                (true, true) => "┼",
                (true, false) => "┤",
                (false, true) => "├",
                (false, false) => "│",
            };
            self.line(Rect::new(x, y, 1, 1), Line::of(symbol, Ink::Border));
        }
    }

    /// Draws a framed box over whatever is there, and gives its inside.
    pub fn dialog(&mut self, area: Rect, title: &str) -> Rect {
        // A wide character that the frame cuts in two would push the frame aside.
        for y in (area.top()..area.bottom()).filter(|_| area.x > 0) {
            let cut = self.buffer.cell_mut((area.x - 1, y)).filter(|cell| cell.symbol().cell_width() > 1);
            cut.into_iter().for_each(|cell| _ = cell.set_symbol(" "));
        }
        self.clear(area);
        let inner = usize::from(area.width).saturating_sub(2);
        let title = Line::of(format!(" {title} "), Ink::Strong).cut(inner.saturating_sub(1));
        let rest = "─".repeat(inner.saturating_sub(title.width() + 1));
        let top = Line::of("╭─", Ink::Accent).join(title).and(rest + "╮", Ink::Accent);
        let side = Line::of("│", Ink::Accent).and(" ".repeat(inner), Ink::Text).and("│", Ink::Accent);
        let sides = std::iter::repeat_n(side, usize::from(area.height).saturating_sub(2));
        let bottom = Line::of(format!("╰{}╯", "─".repeat(inner)), Ink::Accent);
        self.lines(area, [top].into_iter().chain(sides).chain([bottom]));
        area.inner(Margin::new(2, 1))
    }

    /// Draws the rows of a list that are in view. `row` gives the two ends of one.
    pub fn list(
        &mut self,
        area: Rect,
        cursor: &Cursor,
        region: usize,
        focused: bool,
        row: impl Fn(usize) -> (Line, Line),
    ) {
        for (area, index) in area.rows().zip(cursor.in_view()) {
            let ((left, right), chosen) = (row(index), index == cursor.at);
            self.ends(area.inner(Margin::new(1, 0)), left, right);
            if chosen && focused {
                self.choose(area);
            }
            self.hits.push((area, Hit::Item { region, index }));
        }
    }

    /// Shows a row as the selected one, in a way that needs no colour.
    pub fn choose(&mut self, row: Rect) {
        self.line(row, Line::of("▌", Ink::Accent));
        self.fill(row, Ink::Selection);
    }

    /// Leaves the area to a pane, which the server draws.
    pub fn pane(&mut self, area: Rect, id: &str, saved: PathBuf) {
        if !area.is_empty() {
            self.scene.pane(self.buffer, area, id, Some(saved));
        }
    }

    pub fn place_cursor(&mut self, at: Position) {
        self.scene.cursor = Some(at);
    }
}

/// The area without its first rows.
pub fn below(area: Rect, rows: u16) -> Rect {
    let rows = rows.min(area.height);
    Rect { y: area.y + rows, height: area.height - rows, ..area }
}

/// The area's first rows.
pub fn top(area: Rect, rows: u16) -> Rect {
    Rect { height: rows.min(area.height), ..area }
}

/// The area without its first columns.
pub fn beyond(area: Rect, columns: u16) -> Rect {
    let columns = columns.min(area.width);
    Rect { x: area.x + columns, width: area.width - columns, ..area }
}

/// The area without a column at each side.
pub fn inset(area: Rect) -> Rect {
    area.inner(Margin::new(1, 0))
}

/// A box of at most this size, a little above the middle.
pub fn centred(area: Rect, width: u16, height: u16) -> Rect {
    let (width, height) = (width.min(area.width), height.min(area.height));
    Rect::new(area.x + (area.width - width) / 2, area.y + (area.height - height) / 3, width, height)
}

/// A list and its detail: side by side, a cell apart, on a wide screen; else one above the other.
pub fn list_and_detail(area: Rect, entries: usize) -> (Rect, Rect) {
    if area.width >= 120 {
        let width = area.width / 2;
        (Rect { width, ..area }, beyond(area, width + 1))
    } else {
        let height = (area.height * 3 / 5).min(entries.clamp(4, 1000) as u16 + 2);
        (top(area, height), below(area, height))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_symbol_has_an_ascii_form() {
        assert_eq!(SYMBOLS.chars().count(), IN_ASCII.len());
    }
}
