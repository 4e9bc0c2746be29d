//! A text to scroll, search and copy: a prompt, a gate's output, the keys, or why a task stopped.

use std::path::Path;

use ratatui::layout::Rect;

use crate::engine::{GateResult, Task};
use crate::text::short;
use crate::ui::action::Action;
use crate::ui::app::Request;
use crate::ui::model::{Model, Seen};
use crate::ui::theme::Ink;
use crate::ui::view::{Ctx, Offer, View, searching};
use crate::ui::widgets::canvas::{Canvas, below, inset};
use crate::ui::widgets::cursor::{Cursor, seek};
use crate::ui::widgets::doc::{Doc, Fold};
use crate::ui::widgets::input::{Search, Typed};
use crate::ui::widgets::line::Line;
use crate::ui::{answers, describe, story};

#[derive(Default)]
pub struct Reader {
    title: String,
    doc: Doc,
    /// The text is the selected task's story, and follows the task.
    follows: Option<Seen>,
    /// The doc, wrapped to `width`.
    rows: Vec<Fold>,
    width: Option<u16>,
    /// The paragraph to open at.
    first_line: Option<usize>,
    cursor: Cursor,
    search: Search,
}

impl Reader {
    pub fn new(title: impl Into<String>, doc: Doc) -> Self {
        Self { title: title.into(), doc, ..Self::default() }
    }

    pub fn story() -> Self {
        Self { follows: Some(Seen::default()), ..Self::default() }
    }

    pub fn output(title: String, text: &str) -> Self {
        let mut doc = Doc::default();
        doc.output(text);
        Self::new(title, doc)
    }

    pub fn prompt(model: &Model, task: &Task, launch: u32) -> Self {
        let role = task.launch(launch).map_or("", |launch| &launch.order.role);
        let (mut doc, mut title) = (Doc::default(), format!("Prompt of {role}"));
        match read(&model.places.prompt(task.id(), launch)) {
            Ok(text) => {
                title += &format!(" · {}", prompt_size(text.len() as u64));
                doc.markdown(&text);
            }
            Err(why) => doc.text(&why, Ink::Muted),
        }
        Self::new(title, doc)
    }

    /// Opens at the end, where a test run says what failed.
    pub fn gate(model: &Model, task: &Task, result: &GateResult) -> Self {
        let log = read(&model.places.gate_log(task.id(), &result.name, &result.tree));
        let title = format!("Gate {} · {} on {}", result.name, result.outcome.name(), short(&result.tree));
        let mut reader = Self::output(title, log.as_ref().unwrap_or(&result.output));
        reader.doc.gap();
        reader.doc.item(story::gate_line(result));
        reader.opened_at(usize::MAX)
    }

    pub fn undone(model: &Model, task: &Task, launch: u32) -> Self {
        let mut doc = Doc::default();
        task.flags.iter().filter(|flag| flag.launch == launch).for_each(|flag| doc.item(story::flag(flag)));
        doc.gap();
        doc.patch(&read(&model.places.flag_patch(task.id(), launch)).unwrap_or_default());
        Self::new("What the audit undid", doc)
    }

    pub fn opened_at(self, line: usize) -> Self {
        Self { first_line: Some(line), ..self }
    }

    pub fn show(&mut self, doc: Doc) {
        (self.doc, self.rows, self.width) = (doc, Vec::new(), None);
    }

    fn go_to_match(&mut self, from: usize, forward: bool, cx: &mut Ctx) {
        let Some(words) = self.search.pattern() else { return };
        match seek(self.rows.len(), from, forward, |row| self.doc.begins_match(&self.rows[row], words)) {
            Some(row) => (self.cursor.at, self.cursor.top) = (row, row.saturating_sub(2)),
            None => cx.say(self.search.miss()),
        }
    }
}

pub fn prompt_size(bytes: u64) -> String {
    format!("{}, about {} tokens", describe::bytes(bytes), describe::tokens(bytes / 4))
}

fn read(path: &Path) -> Result<String, String> {
    let bytes = std::fs::read(path).map_err(|error| format!("Cannot read {}: {error}", path.display()))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

impl View for Reader {
    fn offers(&self, model: &Model) -> Vec<Offer> {
        if self.search.typing {
            return searching();
        }
        let mut offers = model.task().filter(|_| self.follows.is_some()).map(answers::hints).unwrap_or_default();
        if self.follows.is_some() && model.task().is_some_and(describe::is_signing) {
            offers.insert(0, (Action::Review, "review"));
        }
        if self.search.is_shown() {
            offers.extend([(Action::NextMatch, "next"), (Action::PreviousMatch, "previous"), (Action::Back, "clear")]);
        }
        if !self.cursor.progress().is_empty() {
            offers.extend([(Action::Down, "scroll"), (Action::Filter, "search")]);
        }
        offers.push((Action::Copy, "copy"));
        offers
    }

    fn arrange(&mut self, area: Rect, cx: &mut Ctx) {
        if let Some(task) = cx.model.task().filter(|_| self.follows.as_mut().is_some_and(|it| it.is_behind(cx.model))) {
            self.title = format!("{} · {}", task.id(), task.plan().flow.name);
            self.show(story::of_task(cx.model, task));
        }
        let text = inset(below(self.search.above(area), 1));
        if self.width.replace(text.width) != Some(text.width) {
            self.rows = self.doc.folds(text.width).collect();
        }
        if let Some(line) = self.first_line.take() {
            self.cursor.top = self.rows.partition_point(|row| row.paragraph < line);
        }
        self.cursor.fit_view(self.rows.len(), text.height);
    }

    fn draw(&self, area: Rect, _: &Model, canvas: &mut Canvas) {
        let (title, progress) = (Line::of(&self.title, Ink::Strong), Line::of(self.cursor.progress(), Ink::Muted));
        let text = inset(canvas.panel(self.search.above(area), title, progress, false));
        canvas.lines(
            text,
            self.rows[self.cursor.in_view()]
                .iter()
                .map(|row| self.doc.row(row, text.width).with_matches(self.search.pattern())),
        );
        self.search.draw(canvas, area);
    }

    fn act(&mut self, action: Action, cx: &mut Ctx) {
        self.search.act(action);
        match action {
            Action::Submit => self.go_to_match(self.cursor.top + self.rows.len().saturating_sub(1), true, cx),
            Action::NextMatch | Action::PreviousMatch => {
                self.go_to_match(self.cursor.at, action == Action::NextMatch, cx)
            }
            Action::Copy => cx.request(Request::Copy(self.doc.plain_text())),
            _ => self.cursor.scroll(action),
        }
    }

    fn is_typing(&self) -> bool {
        self.search.typing
    }

    fn type_in(&mut self, typed: &Typed, _: &mut Ctx) {
        self.search.take(typed);
    }
}
