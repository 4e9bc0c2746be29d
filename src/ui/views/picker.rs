//! A dialog that picks one of many by fuzzy search: the palette, themes, layouts, files.

use crossterm::event::{KeyCode, KeyEvent};
use nucleo_matcher::pattern::{CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Matcher, Utf32Str};
use ratatui::layout::Rect;

use crate::ui::action::Action;
use crate::ui::model::Model;
use crate::ui::theme::Ink;
use crate::ui::view::{Ctx, Offer, View};
use crate::ui::widgets::canvas::{Canvas, Hit, below, beyond, centred, top};
use crate::ui::widgets::cursor::Cursor;
use crate::ui::widgets::input::{Input, Typed};
use crate::ui::widgets::line::{Line, width};

#[derive(Default)]
pub struct Choice {
    pub name: String,
    pub about: String,
    pub aside: String,
    /// Why it cannot be done now.
    pub refusal: Option<String>,
}

type Pick = Box<dyn Fn(usize, &mut Ctx)>;

pub struct Picker {
    title: String,
    choices: Vec<Choice>,
    /// The best match first.
    shown: Vec<usize>,
    query: Input,
    cursor: Cursor,
    pick: Pick,
}

impl Choice {
    pub fn new(name: impl Into<String>, about: impl Into<String>) -> Self {
        Self { name: name.into(), about: about.into(), ..Self::default() }
    }
}

impl Picker {
    pub fn new(title: &str, choices: Vec<Choice>, pick: impl Fn(usize, &mut Ctx) + 'static) -> Self {
        let (title, query, cursor) = (title.to_owned(), Input::line(""), Cursor::default());
        let mut picker = Self { title, choices, shown: Vec::new(), query, cursor, pick: Box::new(pick) };
        picker.rank();
        picker
    }

    fn rank(&mut self) {
        let query = self.query.text();
        let pattern = Pattern::parse(&query, CaseMatching::Ignore, Normalization::Smart);
        let (mut matcher, mut scratch) = (Matcher::default(), Vec::new());
        let mut score = |text: &str| pattern.score(Utf32Str::new(text, &mut scratch), &mut matcher);
        let scored = self.choices.iter().enumerate().filter_map(|(index, choice)| {
            let by_name = score(&choice.name);
            let score = by_name.or_else(|| score(&choice.about))?;
            Some((choice.name != query, by_name.is_none(), std::cmp::Reverse(score), choice.refusal.is_some(), index))
        });
        let mut scored: Vec<_> = scored.collect();
        scored.sort_unstable();
        self.shown = scored.into_iter().map(|(.., index)| index).collect();
        self.cursor.jump(0);
    }

    fn frame(&self, area: Rect) -> Rect {
        centred(area, 96, self.choices.len().clamp(1, 20) as u16 + 3)
    }
}

impl View for Picker {
    fn offers(&self, _: &Model) -> Vec<Offer> {
        vec![
            (Action::Submit, "choose"),
            (Action::Cancel, "cancel"),
            (Action::NextField, "next"),
            (Action::PreviousField, ""),
        ]
    }

    fn arrange(&mut self, area: Rect, _: &mut Ctx) {
        self.cursor.fit(self.shown.len(), self.frame(area).height.saturating_sub(3));
    }

    fn draw(&self, area: Rect, _: &Model, canvas: &mut Canvas) {
        let inside = canvas.dialog(self.frame(area), &self.title);
        canvas.line(inside, Line::of("›", Ink::Key));
        self.query.draw(canvas, beyond(top(inside, 1), 2), true);
        let list = Rect { x: inside.x - 1, width: inside.width + 2, ..below(inside, 1) };
        let column = self.choices.iter().map(|choice| width(&choice.name)).max().unwrap_or(0).min(24);
        canvas.list(list, &self.cursor, 0, true, |row| {
            let choice = &self.choices[self.shown[row]];
            let off = choice.refusal.is_some();
            let name = Line::of(&choice.name, if off { Ink::Muted } else { Ink::Text })
                .padded(column.max(width(&choice.name)));
            let about = choice.refusal.as_ref().map_or(choice.about.clone(), |why| format!("Not now: {why}"));
            (
                name.and(format!("  {about}"), Ink::Muted),
                Line::of(&choice.aside, if off { Ink::Muted } else { Ink::Key }),
            )
        });
        if self.shown.is_empty() {
            canvas.line(below(inside, 1), Line::of("Nothing matches.", Ink::Muted));
        }
    }

    fn act(&mut self, action: Action, cx: &mut Ctx) {
        match action {
            Action::Cancel => cx.close(),
            Action::Submit => self.shown.get(self.cursor.at).into_iter().for_each(|&index| {
                cx.close();
                (self.pick)(index, cx);
            }),
            Action::NextField => self.cursor.step(Action::Down),
            Action::PreviousField => self.cursor.step(Action::Up),
            _ => self.cursor.step(action),
        }
    }

    fn is_typing(&self) -> bool {
        true
    }

    fn type_in(&mut self, typed: &Typed, _: &mut Ctx) {
        match typed {
            Typed::Key(KeyEvent { code: KeyCode::Up, .. }) => self.cursor.step(Action::Up),
            Typed::Key(KeyEvent { code: KeyCode::Down, .. }) => self.cursor.step(Action::Down),
            _ if self.query.take(typed) => self.rank(),
            _ => {}
        }
    }

    fn click(&mut self, hit: Hit, cx: &mut Ctx) {
        if let Hit::Item { index, .. } = hit {
            self.cursor.at = index;
            self.act(Action::Submit, cx);
        }
    }

    fn is_dialog(&self) -> bool {
        true
    }
}
