//! Terminal cells as text, the format of scrollback and of a saved screen: one line for each line that
//! the program wrote, however it wrapped, with SGR styles and OSC 8 links. Each line starts unstyled
//! and ends in CR LF.

use std::cell::RefCell;
use std::io::Write;
use std::ops::Range;
use std::time::Duration;

use alacritty_terminal::Term;
use alacritty_terminal::event::VoidListener;
use alacritty_terminal::term::cell::{Cell, Flags, Hyperlink};
use alacritty_terminal::term::{Config, test::TermSize};
use alacritty_terminal::vte::ansi::{self, Attr, Color, Handler, NamedColor, Processor, Timeout};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub const FOREGROUND: Color = Color::Named(NamedColor::Foreground);
pub const BACKGROUND: Color = Color::Named(NamedColor::Background);

/// Flags that say where a cell is, not how it looks.
pub const LAYOUT: Flags =
    Flags::WRAPLINE.union(Flags::WIDE_CHAR).union(Flags::WIDE_CHAR_SPACER).union(Flags::LEADING_WIDE_CHAR_SPACER);

const SHOWN_ON_BLANKS: Flags = Flags::INVERSE.union(Flags::ALL_UNDERLINES).union(Flags::STRIKEOUT);

/// More characters than this in one cell are dropped. The longest emoji has ten.
const JOINED_LIMIT: usize = 24;

const ATTRIBUTES: [(Flags, &str); 11] = [
    (Flags::BOLD, "1"),
    (Flags::DIM, "2"),
    (Flags::ITALIC, "3"),
    (Flags::UNDERLINE, "4"),
    (Flags::DOUBLE_UNDERLINE, "4:2"),
    (Flags::UNDERCURL, "4:3"),
    (Flags::DOTTED_UNDERLINE, "4:4"),
    (Flags::DASHED_UNDERLINE, "4:5"),
    (Flags::INVERSE, "7"),
    (Flags::HIDDEN, "8"),
    (Flags::STRIKEOUT, "9"),
];

/// The style that a terminal, or a line of text, is in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pen {
    foreground: Color,
    background: Color,
    underline: Option<Color>,
    flags: Flags,
    link: Option<Hyperlink>,
}

impl Pen {
    pub const PLAIN: Self =
        Self { foreground: FOREGROUND, background: BACKGROUND, underline: None, flags: Flags::empty(), link: None };

    #[inline]
    pub fn of(cell: &Cell) -> Self {
        Self {
            foreground: cell.fg,
            background: cell.bg,
            underline: cell.underline_color(),
            flags: cell.flags - LAYOUT,
            link: cell.hyperlink(),
        }
    }

    /// A space in this style looks like an empty cell.
    pub fn hides_blanks(&self) -> bool {
        self.background == BACKGROUND && self.link.is_none() && !self.flags.intersects(SHOWN_ON_BLANKS)
    }

    /// Writes the cell's characters in its style. No control character gets through.
    pub fn write(&mut self, cell: &Cell, out: &mut Vec<u8>) {
        self.change_to(Self::of(cell), out);
        for c in characters(cell) {
            match c {
                ' '..='~' => out.push(c as u8),
                _ if c.is_control() => out.push(b' '),
                _ => out.extend(c.encode_utf8(&mut [0; 4]).as_bytes()),
            }
        }
    }

    #[inline]
    pub fn change_to(&mut self, next: Self, out: &mut Vec<u8>) {
        if *self != next {
            self.write_change(next, out);
        }
    }

    fn write_change(&mut self, next: Self, out: &mut Vec<u8>) {
        if self.link != next.link {
            let target = next.link.as_ref().map_or("", Hyperlink::uri);
            out.extend(b"\x1b]8;;");
            for byte in target.bytes() {
                if byte.is_ascii_graphic() { out.push(byte) } else { _ = write!(out, "%{byte:02X}") }
            }
            out.extend(b"\x1b\\");
            self.link.clone_from(&next.link);
            if *self == next {
                return;
            }
        }
        out.extend(b"\x1b[");
        let loses_something =
            !next.flags.contains(self.flags) || (self.underline.is_some() && next.underline.is_none());
        if loses_something || next == Self::PLAIN {
            *self = Self::PLAIN;
            out.push(b';');
        }
        let gained = next.flags - self.flags;
        for (_, code) in ATTRIBUTES.iter().filter(|(flag, _)| gained.contains(*flag)) {
            out.extend(code.as_bytes());
            out.push(b';');
        }
        if next.foreground != self.foreground {
            write_colour(next.foreground, 30, out);
        }
        if next.background != self.background {
            write_colour(next.background, 40, out);
        }
        // With colons, a terminal that has no underline colours skips the whole parameter.
        match next.underline.filter(|_| next.underline != self.underline) {
            Some(Color::Spec(rgb)) => _ = write!(out, "58:2::{}:{}:{};", rgb.r, rgb.g, rgb.b),
            Some(Color::Indexed(index)) => _ = write!(out, "58:5:{index};"),
            Some(Color::Named(name)) => _ = write!(out, "58:5:{};", name as usize % 16),
            None => {}
        }
        out.pop_if(|last| *last == b';');
        out.push(b'm');
        *self = next;
    }
}

fn write_colour(colour: Color, base: usize, out: &mut Vec<u8>) {
    let parameters: &[usize] = match colour {
        Color::Named(name) => match name as usize {
            index @ 0..8 => &[base + index],
            index @ 8..16 => &[base + 52 + index],
            _ => &[base + 9],
        },
        Color::Indexed(index) => &[base + 8, 5, index.into()],
        Color::Spec(rgb) => &[base + 8, 2, rgb.r.into(), rgb.g.into(), rgb.b.into()],
    };
    for &parameter in parameters {
        write_number(parameter, out);
        out.push(b';');
    }
}

/// The nearest of the 256 colours. A clear tint is kept, or added and removed lines would be the same grey.
pub fn nearest_of_256(r: u8, g: u8, b: u8) -> u8 {
    let (low, high) = (r.min(g).min(b), r.max(g).max(b));
    if high - low < 20 || (high == b && high - low < 36) {
        let grey = (u16::from(low) + u16::from(high)) / 2;
        return match grey {
            0..4 => 16,
            247.. => 231,
            _ => 232 + ((grey - 4) / 10).min(23) as u8,
        };
    }
    let level = |value: u8| if value < 48 { 0 } else { (value.saturating_sub(35) / 40).max(1) };
    let top = level(high).max(1);
    let [r, g, b] = [r, g, b].map(|value| if high - value < 12 { top } else { level(value).min(top - 1) });
    16 + 36 * r + 6 * g + b
}

/// Several times quicker than `write!`, which shows when every word has its own colour.
pub fn write_number(number: usize, out: &mut Vec<u8>) {
    if number >= 10 {
        write_number(number / 10, out);
    }
    out.push(b'0' + (number % 10) as u8);
}

pub fn characters(cell: &Cell) -> impl Iterator<Item = char> {
    std::iter::once(cell.c).chain(cell.zerowidth().unwrap_or_default().iter().copied())
}

/// The cell only makes room for a wide character.
pub fn is_spacer(cell: &Cell) -> bool {
    cell.flags.intersects(Flags::WIDE_CHAR_SPACER | Flags::LEADING_WIDE_CHAR_SPACER)
}

/// The cell looks like one that was never written.
#[inline]
pub fn is_blank(cell: &Cell) -> bool {
    cell.c == ' '
        && cell.bg == BACKGROUND
        && (cell.extra.is_none() || (cell.zerowidth() == Some(&[]) && cell.hyperlink().is_none()))
        && !cell.flags.intersects(SHOWN_ON_BLANKS | Flags::WIDE_CHAR_SPACER)
}

pub fn trimmed(cells: &[Cell]) -> &[Cell] {
    &cells[..cells.iter().rposition(|cell| !is_blank(cell)).map_or(0, |last| last + 1)]
}

/// Appends part of a line, and leaves it unstyled.
pub fn encode(cells: &[Cell], out: &mut Vec<u8>) {
    let mut pen = Pen::PLAIN;
    cells.iter().filter(|cell| !is_spacer(cell)).for_each(|cell| pen.write(cell, out));
    pen.change_to(Pen::PLAIN, out);
}

/// The cells of one line. Whatever is not text, a style or a link is ignored.
pub fn decode(line: &[u8]) -> Vec<Cell> {
    thread_local! {
        static DECODER: RefCell<(Processor<Unbuffered>, Decoder)> = RefCell::new((
            Processor::new(),
            Decoder { styles: Term::new(Config::default(), &TermSize::new(2, 1), VoidListener), cells: Vec::new() },
        ));
    }
    DECODER.with_borrow_mut(|(parser, decoder)| {
        decoder.styles.grid_mut().cursor.template = Cell::default();
        decoder.cells.reserve(line.len().min(256));
        parser.advance(decoder, line);
        // CAN ends whatever a damaged line left unfinished.
        parser.advance(decoder, b"\x18");
        std::mem::take(&mut decoder.cells)
    })
}

pub fn split(lines: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    lines.split_inclusive(|&byte| byte == b'\n')
}

pub fn plain(cells: &[Cell]) -> String {
    cells.iter().filter(|cell| !is_spacer(cell)).flat_map(characters).collect()
}

/// The lines without their styles, and without blank lines at the end.
pub fn plain_text(lines: &[u8]) -> String {
    let lines: Vec<String> = split(lines).map(|line| plain(&decode(line)).trim_end().to_owned()).collect();
    lines.join("\n").trim_end().to_owned()
}

/// The rows that a line fills. There is always one, and no wide character is split.
pub fn wrap(cells: &[Cell], columns: usize) -> Vec<Range<usize>> {
    let columns = columns.max(2);
    let (mut rows, mut start) = (Vec::new(), 0);
    while cells.len() - start > columns {
        let end = start + columns - usize::from(cells[start + columns - 1].flags.contains(Flags::WIDE_CHAR));
        rows.push(start..end);
        start = end;
    }
    rows.push(start..cells.len());
    rows
}

pub fn is_emoji(c: char) -> bool {
    matches!(c, '\u{2190}'..='\u{24ff}' | '\u{25a0}'..='\u{2bff}' | '\u{1f000}'..='\u{1faff}')
}

/// What a character does to the cell before it.
#[derive(PartialEq, Eq)]
pub enum Joining {
    Apart,
    Joined,
    /// Joined, and the cell now needs two columns.
    Widened,
}

/// Adds `c` to `cell` if the two are one character to a reader. Agents measure text that way.
pub fn join(cell: &mut Cell, c: char) -> Joining {
    let is_flag_half = |c| matches!(c, '\u{1f1e6}'..='\u{1f1ff}');
    let wide = cell.flags.contains(Flags::WIDE_CHAR);
    let joined = cell.zerowidth().unwrap_or_default();
    let continues_emoji = is_emoji(c)
        && is_emoji(cell.c)
        && (matches!(c, '\u{1f3fb}'..='\u{1f3ff}') || joined.last() == Some(&'\u{200d}'));
    let ends_flag = is_flag_half(c) && is_flag_half(cell.c) && joined.is_empty();
    if !(continues_emoji || ends_flag || c.width() == Some(0)) {
        return Joining::Apart;
    }
    if joined.len() < JOINED_LIMIT {
        cell.push_zerowidth(c);
    }
    let widens = continues_emoji || ends_flag || (c == '\u{fe0f}' && plain(std::slice::from_ref(cell)).width() == 2);
    if widens && !wide { Joining::Widened } else { Joining::Joined }
}

/// Stops the parser from holding back synchronized updates; the host holds back frames instead.
#[derive(Default)]
pub struct Unbuffered;

impl Timeout for Unbuffered {
    fn set_timeout(&mut self, _: Duration) {}

    fn clear_timeout(&mut self) {}

    fn pending_timeout(&self) -> bool {
        false
    }
}

struct Decoder {
    /// Only its cursor is used, so that styles mean here what they mean in a pane.
    styles: Term<VoidListener>,
    cells: Vec<Cell>,
}

impl Handler for Decoder {
    fn input(&mut self, c: char) {
        let Some(width) = c.width() else { return };
        let before = self.cells.iter_mut().rfind(|cell| !is_spacer(cell)).filter(|_| !c.is_ascii());
        let template = &self.styles.grid().cursor.template;
        let wide = match before.map_or(Joining::Apart, |cell| join(cell, c)) {
            Joining::Apart if width > 0 => {
                self.cells.push(Cell { c, ..template.clone() });
                width > 1
            }
            joining => joining == Joining::Widened,
        };
        if let Some(last) = self.cells.last_mut().filter(|_| wide) {
            last.flags.insert(Flags::WIDE_CHAR);
            self.cells.push(Cell { c: ' ', flags: template.flags | Flags::WIDE_CHAR_SPACER, ..template.clone() });
        }
    }

    fn terminal_attribute(&mut self, attribute: Attr) {
        self.styles.terminal_attribute(attribute);
    }

    fn set_hyperlink(&mut self, link: Option<ansi::Hyperlink>) {
        self.styles.set_hyperlink(link.map(anonymous));
    }
}

/// Links to one target are equal whatever ids they came with, so that redrawing one changes no cell.
pub fn anonymous(link: ansi::Hyperlink) -> ansi::Hyperlink {
    ansi::Hyperlink { id: Some(String::new()), uri: link.uri }
}
