//! Paragraphs that are wrapped once their width is known.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::line::Line;
use crate::ui::theme::Ink;

/// Each paragraph with the indent of its later rows.
#[derive(Clone, Debug, Default)]
pub struct Doc(Vec<(Line, usize)>);

/// What one row holds of a paragraph.
pub struct Fold {
    pub paragraph: usize,
    bytes: Range<usize>,
}

impl Doc {
    pub fn of(text: &str) -> Self {
        let mut doc = Self::default();
        doc.text(text, Ink::Text);
        doc
    }

    pub fn line(&mut self, line: Line) {
        self.0.push((line, 0));
    }

    /// A line whose first two cells are a symbol and a space.
    pub fn item(&mut self, line: Line) {
        self.0.push((line, 2));
    }

    pub fn hanging(&mut self, line: Line, indent: usize) {
        self.0.push((line, indent));
    }

    pub fn field(&mut self, name: &str, value: Line) {
        self.0.push((Line::of(format!("{name:<8} "), Ink::Muted).join(value), 9));
    }

    /// A blank line, unless there is one already.
    pub fn gap(&mut self) {
        if self.0.last().is_some_and(|(last, _)| !last.text().is_empty()) {
            self.line(Line::default());
        }
    }

    pub fn heading(&mut self, text: impl AsRef<str>) {
        self.gap();
        self.line(Line::of(text, Ink::Strong));
    }

    pub fn text(&mut self, text: &str, ink: Ink) {
        self.inked(text, |_| ink);
    }

    /// Markdown as it was written, with its headings brought out.
    pub fn markdown(&mut self, text: &str) {
        self.inked(text, |line| if line.starts_with('#') { Ink::Strong } else { Ink::Text });
    }

    /// What a program printed, without its colours and without what it wrote over.
    pub fn output(&mut self, text: &str) {
        static COLOUR: LazyLock<Regex> =
            LazyLock::new(|| Regex::new("\x1b\\[[0-9;:?]*[A-Za-z]").expect("a valid pattern"));
        for line in COLOUR.replace_all(text, "").lines() {
            self.item(Line::plain(line.rsplit('\r').find(|part| !part.is_empty()).unwrap_or_default()));
        }
    }

    pub fn patch(&mut self, text: &str) {
        self.inked(text, |line| match line.bytes().next() {
            Some(b'+') => Ink::Good,
            Some(b'-') => Ink::Bad,
            Some(b'@') => Ink::Hunk,
            Some(b'd') => Ink::Strong,
            _ => Ink::Text,
        });
    }

    fn inked(&mut self, text: &str, ink: impl Fn(&str) -> Ink) {
        for line in text.trim_end().lines() {
            let indent = line.len() - line.trim_start_matches([' ', '-', '*']).len();
            self.0.push((Line::of(line, ink(line)), indent));
        }
    }

    pub fn rows(&self, width: u16) -> impl Iterator<Item = Line> {
        self.folds(width).map(move |fold| self.row(&fold, width))
    }

    pub fn folds(&self, width: u16) -> impl Iterator<Item = Fold> {
        self.0.iter().enumerate().flat_map(move |(paragraph, (line, hang))| {
            line.breaks(width.into(), *hang).map(move |bytes| Fold { paragraph, bytes })
        })
    }

    pub fn row(&self, fold: &Fold, width: u16) -> Line {
        let (line, hang) = &self.0[fold.paragraph];
        line.row(fold.bytes.clone(), width.into(), *hang)
    }

    /// A match begins on this row, though it may end on the next.
    pub fn begins_match(&self, fold: &Fold, words: &Regex) -> bool {
        let rest = &self.0[fold.paragraph].0.text()[fold.bytes.start..];
        // A letter in another case can have up to three times the bytes.
        let reach = rest.ceil_char_boundary(fold.bytes.len() + 3 * words.as_str().len());
        words.find(&rest[..reach]).is_some_and(|found| found.start() <= fold.bytes.len())
    }

    pub fn plain_text(&self) -> String {
        self.0.iter().flat_map(|(line, _)| [line.text(), "\n"]).collect()
    }
}
