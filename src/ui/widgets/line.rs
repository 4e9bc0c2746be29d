//! A line of styled text. All text enters through here, and is made safe to show as it does.

use std::ops::Range;

use ratatui::buffer::CellWidth;
use unicode_segmentation::UnicodeSegmentation;

use crate::text::visible;
use crate::ui::theme::Ink;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line {
    text: String,
    /// Later marks are laid over earlier ones.
    marks: Vec<(Range<usize>, Ink)>,
}

impl Line {
    pub fn of(text: impl AsRef<str>, ink: Ink) -> Self {
        Self::default().and(text, ink)
    }

    pub fn plain(text: impl AsRef<str>) -> Self {
        Self::of(text, Ink::Text)
    }

    pub fn and(mut self, text: impl AsRef<str>, ink: Ink) -> Self {
        let (start, text) = (self.text.len(), text.as_ref());
        if is_plain(text.as_bytes()) {
            self.text.push_str(text);
        } else {
            self.text.push_str(&visible(text).replace('\t', "    ").replace('\n', " "));
        }
        if ink != Ink::Text {
            self.marks.push((start..self.text.len(), ink));
        }
        self
    }

    pub fn join(mut self, other: Self) -> Self {
        let shift = self.text.len();
        self.text.push_str(&other.text);
        self.marks.extend(other.marks.into_iter().map(|(range, ink)| (range.start + shift..range.end + shift, ink)));
        self
    }

    pub fn mark(&mut self, range: Range<usize>, ink: Ink) {
        self.marks.push((range, ink));
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn width(&self) -> usize {
        width(&self.text)
    }

    pub fn inks_at(&self, byte: usize) -> impl Iterator<Item = Ink> {
        self.marks.iter().filter(move |(range, _)| range.contains(&byte)).map(|(_, ink)| *ink)
    }

    fn slice(&self, part: Range<usize>) -> Self {
        let inside = |at: usize| at.clamp(part.start, part.end) - part.start;
        let marks = self.marks.iter().map(|(range, ink)| (inside(range.start)..inside(range.end), *ink));
        Self { text: self.text[part.clone()].to_owned(), marks: marks.filter(|(range, _)| !range.is_empty()).collect() }
    }

    /// At most this wide, with a sign where it was cut.
    pub fn cut(self, most: usize) -> Self {
        if fitting(&self.text, most) == self.text.len() {
            return self;
        }
        self.slice(0..fitting(&self.text, most.saturating_sub(1))).and(if most > 0 { "…" } else { "" }, Ink::Muted)
    }

    /// At most this wide, keeping so many characters of its start and as much of its end as fits. For paths.
    pub fn cut_start(self, kept: usize, most: usize) -> Self {
        let mut excess = (self.width() + 1).saturating_sub(most);
        let head = self.text.char_indices().nth(kept).map_or(0, |(at, _)| at);
        if excess <= 1 {
            return self;
        }
        let tail = self.text[head..].grapheme_indices(true).find(|(_, grapheme)| {
            let spare = excess == 0;
            excess = excess.saturating_sub(grapheme.cell_width().into());
            spare
        });
        let tail = tail.map_or(self.text.len(), |(at, _)| head + at);
        self.slice(0..head).and("…", Ink::Muted).join(self.slice(tail..self.text.len()))
    }

    /// Exactly this wide.
    pub fn padded(self, cells: usize) -> Self {
        let line = self.cut(cells);
        let missing = cells.saturating_sub(line.width());
        line.and(" ".repeat(missing), Ink::Text)
    }

    /// Breaks at spaces where it can. Rows after the first are indented by `hang`.
    pub fn wrap(&self, cells: usize, hang: usize) -> Vec<Self> {
        self.breaks(cells, hang).map(|bytes| self.row(bytes, cells, hang)).collect()
    }

    /// The bytes of each row of `wrap`, which cost far less to keep than the rows.
    pub fn breaks(&self, cells: usize, hang: usize) -> impl Iterator<Item = Range<usize>> {
        let from = move |start: usize| {
            let rest = &self.text[start..];
            let mut end = next_row(rest, cells - indent(start, cells, hang));
            if end < rest.len() && !rest[end..].starts_with(' ') {
                end = rest[..end].rfind(' ').filter(|&space| space > end / 3).map_or(end, |space| space + 1);
            }
            start..start + end
        };
        std::iter::successors(Some(from(0)), move |row| {
            let next = row.end + usize::from(self.text[row.end..].starts_with(' '));
            (next < self.text.len()).then(|| from(next))
        })
    }

    /// The row that one of its `breaks` stands for.
    pub fn row(&self, bytes: Range<usize>, cells: usize, hang: usize) -> Self {
        Self::plain(" ".repeat(indent(bytes.start, cells, hang))).join(self.slice(bytes))
    }

    /// Marks each place that the search finds.
    pub fn with_matches(mut self, search: Option<&regex::Regex>) -> Self {
        let found = search.into_iter().flat_map(|search| search.find_iter(&self.text));
        self.marks.extend(found.map(|it| (it.range(), Ink::Match)));
        self
    }
}

fn indent(start: usize, cells: usize, hang: usize) -> usize {
    if start == 0 { 0 } else { hang.min(cells / 2) }
}

pub fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.graphemes(true).map(|it| usize::from(it.cell_width())).sum() }
}

/// Printable ASCII, which shows as it is.
pub fn is_plain(text: &[u8]) -> bool {
    // Unlike `all`, this does not stop early, and so is vectorised.
    text.iter().fold(true, |plain, byte| plain & (b' '..=b'~').contains(byte))
}

/// How many bytes go on one row: what fits, and at least one character.
pub fn next_row(text: &str, cells: usize) -> usize {
    match fitting(text, cells) {
        0 => text.graphemes(true).next().map_or(0, str::len),
        bytes => bytes,
    }
}

/// How many bytes from the start fit in so many cells.
fn fitting(text: &str, cells: usize) -> usize {
    // No character has more cells than bytes.
    if text.len() <= cells || text.as_bytes()[..=cells].is_ascii() {
        return text.len().min(cells);
    }
    // Segmenting is slow, so it begins at the last ASCII character, to which the next may be joined.
    let start = text.bytes().take_while(u8::is_ascii).count().saturating_sub(1);
    let mut used = start;
    let over = text[start..].grapheme_indices(true).find(|(_, grapheme)| {
        used += usize::from(grapheme.cell_width());
        used > cells
    });
    over.map_or(text.len(), |(at, _)| start + at)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wrapped(text: &str, cells: usize) -> Vec<String> {
        Line::plain(text).wrap(cells, 2).iter().map(|row| row.text().trim_end().to_owned()).collect()
    }

    #[test]
    fn text_is_measured_in_cells() {
        assert_eq!(Line::plain("가나다").padded(4).text(), "가… ");
        assert_eq!(wrapped("가나다라마", 6), ["가나다", "  라마"]);
        assert_eq!(wrapped("one two three", 8), ["one two", "  three"]);
        assert_eq!(Line::plain("M src/가나/b.rs").cut_start(2, 11).text(), "M …나/b.rs");
        assert_eq!(wrapped("가나", 0), ["가", "나"]);
    }

    #[test]
    fn no_control_character_gets_in() {
        assert_eq!(Line::plain("a\x1b]52;\x07\n\tb").text(), "a<U+001B>]52;<U+0007>     b");
    }
}
