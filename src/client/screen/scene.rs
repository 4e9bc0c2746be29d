//! From what the interface drew with ratatui to the cells that the pane host takes.

use std::path::PathBuf;

use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::vte::ansi::{self, NamedColor, Rgb};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::{Color, Modifier};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::protocol::display::{HOLE, Run, Size};
use crate::protocol::lines;

/// Where the panes and the cursor are in a drawn buffer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scene {
    pub panes: Vec<Placed>,
    /// Where text goes while Tenon has the keyboard.
    pub cursor: Option<Position>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placed {
    pub id: String,
    pub area: Rect,
    /// The file from which the pane is shown once it has ended.
    pub saved: Option<PathBuf>,
}

impl Scene {
    /// Shows a pane in `area`. Whatever is written there afterwards covers it; a change of style alone does not.
    pub fn pane(&mut self, buffer: &mut Buffer, area: Rect, id: impl Into<String>, saved: Option<PathBuf>) {
        let area = area.intersection(buffer.area);
        if !area.is_empty() {
            let mut hole = ratatui::buffer::Cell::EMPTY;
            hole.set_char(HOLE);
            area.positions().for_each(|position| buffer[position].clone_from(&hole));
            self.panes.push(Placed { id: id.into(), area, saved });
        }
    }
}

pub fn size_of(area: Rect) -> Size {
    Size { columns: area.width, rows: area.height }
}

/// The buffer's cells. None holds a control character, and every wide one has its spacer.
pub fn cells(buffer: &Buffer) -> Vec<Cell> {
    let mut cells = Vec::with_capacity(buffer.content.len());
    for row in buffer.content.chunks(usize::from(buffer.area.width).max(1)) {
        let mut row = row.iter().peekable();
        while let Some(drawn) = row.next() {
            let mut cell = style(drawn);
            let symbol = drawn.symbol();
            let mut characters = symbol
                .chars()
                .filter(|c| !c.is_control() && !matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}'));
            cell.c = characters.next().filter(|c| c.width() > Some(0)).unwrap_or(' ');
            if cell.c == HOLE {
                cells.push(Cell { c: HOLE, ..Cell::default() });
                continue;
            }
            characters.for_each(|c| cell.push_zerowidth(c));
            if symbol.len() == 1 || cell.c == ' ' || symbol.width() < 2 {
                cells.push(cell);
            } else if row.next_if(|next| next.symbol() == " ").is_some() {
                cell.flags.insert(Flags::WIDE_CHAR);
                cells.extend([cell, Cell { flags: Flags::WIDE_CHAR_SPACER, ..Cell::default() }]);
            } else {
                // Something was drawn over its second half.
                cells.push(style(drawn));
            }
        }
    }
    cells
}

/// Fills the holes in `chrome`, one row of a view, from a row of a pane.
pub fn fill_holes(chrome: &mut [Cell], row: Vec<Cell>) {
    let open: Vec<bool> = chrome.iter().map(|cell| cell.c == HOLE).collect();
    for (column, cell) in row.into_iter().enumerate().filter(|(column, _)| open[*column]) {
        let other_half = match cell.flags {
            flags if flags.contains(Flags::WIDE_CHAR) => column + 1,
            flags if flags.contains(Flags::WIDE_CHAR_SPACER) => column.wrapping_sub(1),
            _ => column,
        };
        chrome[column] = if open.get(other_half) == Some(&true) && cell.c != HOLE { cell } else { Cell::default() };
    }
}

/// The cells that differ from `before`, which is blank where it is too short.
pub fn changes(before: &[Cell], after: &[Cell]) -> Vec<Run> {
    let (mut runs, blank) = (Vec::<Run>::new(), Cell::default());
    for (index, cell) in after.iter().enumerate().filter(|(index, cell)| before.get(*index).unwrap_or(&blank) != *cell)
    {
        match runs.last_mut() {
            Some(run) if run.start + run.count == index && run.cell == *cell => run.count += 1,
            _ => runs.push(Run { start: index, count: 1, cell: cell.clone() }),
        }
    }
    runs
}

/// A blank in the style of a drawn cell.
fn style(drawn: &ratatui::buffer::Cell) -> Cell {
    const FLAGS: [(Modifier, Flags); 7] = [
        (Modifier::BOLD, Flags::BOLD),
        (Modifier::DIM, Flags::DIM),
        (Modifier::ITALIC, Flags::ITALIC),
        (Modifier::UNDERLINED, Flags::UNDERLINE),
        (Modifier::REVERSED, Flags::INVERSE),
        (Modifier::HIDDEN, Flags::HIDDEN),
        (Modifier::CROSSED_OUT, Flags::STRIKEOUT),
    ];
    let mut cell = Cell {
        fg: colour(drawn.fg).unwrap_or(lines::FOREGROUND),
        bg: colour(drawn.bg).unwrap_or(lines::BACKGROUND),
        flags: FLAGS.iter().filter(|(modifier, _)| drawn.modifier.contains(*modifier)).map(|(_, flag)| *flag).collect(),
        ..Cell::default()
    };
    cell.set_underline_color(colour(drawn.underline_color));
    cell
}

fn colour(colour: Color) -> Option<ansi::Color> {
    Some(ansi::Color::Named(match colour {
        Color::Reset => return None,
        Color::Rgb(r, g, b) => return Some(ansi::Color::Spec(Rgb { r, g, b })),
        Color::Indexed(index) => return Some(ansi::Color::Indexed(index)),
        Color::Black => NamedColor::Black,
        Color::Red => NamedColor::Red,
        Color::Green => NamedColor::Green,
        Color::Yellow => NamedColor::Yellow,
        Color::Blue => NamedColor::Blue,
        Color::Magenta => NamedColor::Magenta,
        Color::Cyan => NamedColor::Cyan,
        Color::Gray => NamedColor::White,
        Color::DarkGray => NamedColor::BrightBlack,
        Color::LightRed => NamedColor::BrightRed,
        Color::LightGreen => NamedColor::BrightGreen,
        Color::LightYellow => NamedColor::BrightYellow,
        Color::LightBlue => NamedColor::BrightBlue,
        Color::LightMagenta => NamedColor::BrightMagenta,
        Color::LightCyan => NamedColor::BrightCyan,
        Color::White => NamedColor::BrightWhite,
    }))
}
