//! Text entry. The terminal's real cursor stands where the text goes, because input methods compose there.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::widgets::Widget;
use ratatui_textarea::{CursorMove, TextArea, WrapMode};
use regex::{Regex, RegexBuilder};

use super::canvas::{Canvas, beyond};
use super::line::Line;
use crate::ui::action::Action;
use crate::ui::theme::Ink;

pub enum Typed {
    Key(KeyEvent),
    Paste(String),
}

pub struct Input {
    area: TextArea<'static>,
    multiline: bool,
}

impl Input {
    pub fn line(text: &str) -> Self {
        Self::new(text, false)
    }

    pub fn lines(text: &str) -> Self {
        Self::new(text, true)
    }

    fn new(text: &str, multiline: bool) -> Self {
        let mut input = Self { area: TextArea::default(), multiline };
        input.area.set_cursor_style(Style::new());
        input.area.set_cursor_line_style(Style::new());
        input.area.set_selection_style(Style::new().reversed());
        input.area.set_wrap_mode(if multiline { WrapMode::WordOrGlyph } else { WrapMode::None });
        input.insert(text);
        input
    }

    pub fn text(&self) -> String {
        self.area.lines().join("\n")
    }

    pub fn is_multiline(&self) -> bool {
        self.multiline
    }

    fn insert(&mut self, text: &str) {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let text = if self.multiline { text } else { text.trim_end_matches('\n').replace('\n', " ") };
        // Joiners and direction marks are part of what people write, so only controls are left out.
        self.area.insert_str(text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), ""));
    }

    pub fn rewind(&mut self) {
        self.area.move_cursor(CursorMove::Jump(0, 0));
    }

    /// Whether the text changed or the cursor moved.
    pub fn take(&mut self, typed: &Typed) -> bool {
        let before = self.area.cursor();
        match typed {
            Typed::Paste(text) => self.insert(text),
            Typed::Key(key) => match (key.code, key.modifiers - KeyModifiers::SHIFT) {
                (KeyCode::Char(c), KeyModifiers::NONE) => self.insert(c.encode_utf8(&mut [0; 4])),
                (KeyCode::Char('u'), KeyModifiers::CONTROL) => _ = self.area.delete_line_by_head(),
                (KeyCode::Char('z'), KeyModifiers::CONTROL) => return self.area.undo(),
                (KeyCode::Enter | KeyCode::Tab, _) | (KeyCode::Char('m'), KeyModifiers::CONTROL) => {}
                _ if self.area.input(*key) => return true,
                _ => {}
            },
        }
        self.area.cursor() != before
    }

    pub fn draw(&self, canvas: &mut Canvas, area: Rect, focused: bool) {
        if area.is_empty() {
            return;
        }
        self.area.render(area, canvas.buffer);
        if focused {
            let (cursor, (top, left)) = (self.area.screen_cursor(), self.area.scroll_offset());
            let x = cursor.col.saturating_sub(left.into()).min(usize::from(area.width) - 1) as u16;
            let y = cursor.row.saturating_sub(top.into()).min(usize::from(area.height) - 1) as u16;
            canvas.place_cursor(Position::new(area.x + x, area.y + y));
        }
    }
}

/// The `/` line of a list or a text.
pub struct Search {
    input: Input,
    pattern: Option<Regex>,
    pub typing: bool,
}

impl Default for Search {
    fn default() -> Self {
        Self { input: Input::line(""), pattern: None, typing: false }
    }
}

impl Search {
    pub fn take(&mut self, typed: &Typed) {
        self.input.take(typed);
        let text = self.input.text();
        let pattern = RegexBuilder::new(&regex::escape(&text)).case_insensitive(true).build();
        self.pattern = pattern.ok().filter(|_| !text.is_empty());
    }

    /// Begins, ends or clears the search. Tells whether the action was one of those.
    pub fn act(&mut self, action: Action) -> bool {
        match action {
            Action::Filter => *self = Self { typing: true, ..Self::default() },
            Action::Submit => self.typing = false,
            Action::Cancel | Action::Back => *self = Self::default(),
            _ => return false,
        }
        true
    }

    pub fn text(&self) -> String {
        self.input.text()
    }

    /// What to say when it finds nothing.
    pub fn miss(&self) -> String {
        format!("No line holds `{}`.", self.text())
    }

    pub fn pattern(&self) -> Option<&Regex> {
        self.pattern.as_ref()
    }

    /// As a filter: with nothing typed, everything passes.
    pub fn passes<'a>(&self, texts: impl IntoIterator<Item = &'a str>) -> bool {
        self.pattern.as_ref().is_none_or(|pattern| texts.into_iter().any(|text| pattern.is_match(text)))
    }

    pub fn is_shown(&self) -> bool {
        self.typing || self.pattern.is_some()
    }

    /// The area that is left above the search line.
    pub fn above(&self, area: Rect) -> Rect {
        Rect { height: area.height.saturating_sub(self.is_shown().into()), ..area }
    }

    /// Draws on the area's last row.
    pub fn draw(&self, canvas: &mut Canvas, area: Rect) {
        if let Some(row) = area.rows().next_back().filter(|_| self.is_shown()) {
            canvas.line(row, Line::of(" / ", Ink::Key));
            self.input.draw(canvas, beyond(row, 3), self.typing);
        }
    }
}
