//! A dialog that asks, then does. It stays open, with the reason, if the deed fails.

use std::path::PathBuf;

use anyhow::{Context, Result};
use crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::Rect;

use crate::engine::Command;
use crate::ui::action::Action;
use crate::ui::deed::{Deed, Done};
use crate::ui::layout::share_height;
use crate::ui::memo::Memo;
use crate::ui::model::Model;
use crate::ui::programs;
use crate::ui::theme::Ink;
use crate::ui::view::{Ctx, Effect, Offer, View};
use crate::ui::widgets::canvas::{Canvas, Hit, below, beyond, centred, top};
use crate::ui::widgets::doc::Doc;
use crate::ui::widgets::input::{Input, Typed};
use crate::ui::widgets::line::Line;

const WIDTH: u16 = 80;

/// Takes the fields' values. With no deed to wait for, the form closes at once.
type Submit = Box<dyn Fn(&[String], &mut Ctx) -> Result<Option<Deed>>>;
type Sequel = Box<dyn Fn(&mut Ctx)>;

pub struct Form {
    title: String,
    /// What `Enter` does, for the footer.
    verb: &'static str,
    intro: Doc,
    fields: Vec<Field>,
    focus: usize,
    submit: Submit,
    then: Option<Sequel>,
    /// The folder of the memo that keeps the draft.
    draft: Option<PathBuf>,
    error: Doc,
    busy: bool,
}

pub struct Field {
    label: String,
    /// For text, what it means to leave it empty. For a choice, what each option means.
    hints: Vec<String>,
    value: Value,
}

enum Value {
    Text(Box<Input>),
    /// Digits that prove that a person is reading. They cannot be pasted, and are never kept.
    Code(Box<Input>),
    Choice(Vec<String>, usize),
}

impl Field {
    pub fn line(label: &str, text: &str) -> Self {
        Self { label: label.to_owned(), hints: Vec::new(), value: Value::Text(Input::line(text).into()) }
    }

    pub fn lines(label: &str, text: &str) -> Self {
        Self { label: label.to_owned(), hints: Vec::new(), value: Value::Text(Input::lines(text).into()) }
    }

    pub fn code(label: &str) -> Self {
        Self { label: label.to_owned(), hints: Vec::new(), value: Value::Code(Input::line("").into()) }
    }

    pub fn choice(label: &str, options: impl IntoIterator<Item = String>, chosen: usize) -> Self {
        Self { label: label.to_owned(), hints: Vec::new(), value: Value::Choice(options.into_iter().collect(), chosen) }
    }

    pub fn hinting(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(hint.into());
        self
    }

    fn text(&self) -> String {
        match &self.value {
            Value::Text(input) | Value::Code(input) => input.text(),
            Value::Choice(options, chosen) => options.get(*chosen).cloned().unwrap_or_default(),
        }
    }

    fn set(&mut self, text: &str) {
        if let Value::Text(input) = &mut self.value {
            **input = if input.is_multiline() { Input::lines(text) } else { Input::line(text) };
        }
    }

    fn is_multiline(&self) -> bool {
        matches!(&self.value, Value::Text(input) if input.is_multiline())
    }

    fn height(&self) -> u16 {
        match self.value {
            Value::Choice(..) if !self.hints.is_empty() => 3,
            _ if self.is_multiline() => 1 + self.text().split('\n').take(12).count().max(4) as u16,
            _ => 1,
        }
    }
}

impl Form {
    pub fn new(
        title: &str,
        verb: &'static str,
        submit: impl Fn(&[String], &mut Ctx) -> Result<Option<Deed>> + 'static,
    ) -> Self {
        Self {
            title: title.to_owned(),
            verb,
            intro: Doc::default(),
            fields: Vec::new(),
            focus: 0,
            submit: Box::new(submit),
            then: None,
            draft: None,
            error: Doc::default(),
            busy: false,
        }
    }

    /// A form that sends a command to the selected task.
    pub fn command(title: &str, verb: &'static str, make: impl Fn(&[String]) -> Command + 'static) -> Self {
        Self::new(title, verb, move |values, cx| {
            let (task, command) = (cx.model.task().context("the task is gone")?, make(values));
            task.check(&command)?;
            Ok(Some(Deed::command(task, command)))
        })
    }

    pub fn saying(self, intro: Doc) -> Self {
        Self { intro, ..self }
    }

    pub fn with(mut self, mut field: Field) -> Self {
        if let Value::Code(_) = field.value {
            self.focus = self.fields.len();
            self.fields.iter_mut().for_each(|field| {
                if let Value::Text(input) = &mut field.value {
                    input.rewind();
                }
            });
        }
        field.label.push(' ');
        self.fields.push(field);
        self
    }

    /// What follows once the deed has succeeded.
    pub fn then(self, then: impl Fn(&mut Ctx) + 'static) -> Self {
        Self { then: Some(Box::new(then)), ..self }
    }

    /// Starts from what the user last left in this form, and keeps what they write until it is sent.
    pub fn with_draft(self, model: &Model) -> Self {
        self.with_draft_in(model.memo_folder())
    }

    /// As `with_draft`, for a form that belongs to no task.
    pub fn with_project_draft(self, model: &Model) -> Self {
        self.with_draft_in(model.places.state.clone())
    }

    fn with_draft_in(mut self, folder: PathBuf) -> Self {
        // An unreadable memo is reported at the first key, when it is to be saved.
        let draft = Memo::load(&folder).ok().and_then(|mut memo| memo.drafts.remove(&self.title)).unwrap_or_default();
        self.fields
            .iter_mut()
            .zip(draft)
            .filter(|(_, text)| !text.is_empty())
            .for_each(|(field, text)| field.set(&text));
        Self { draft: Some(folder), ..self }
    }

    pub fn hear(&mut self, outcome: &Result<Done>, cx: &mut Ctx) {
        self.busy = false;
        match outcome {
            Err(error) => self.complain(error),
            Ok(Done { text: Some(text), .. }) => {
                self.fields[self.focus].set(text);
                self.keep_draft(cx);
            }
            Ok(_) => self.finish(cx),
        }
    }

    fn complain(&mut self, error: &anyhow::Error) {
        self.error = Doc::default();
        self.error.text(&format!("✗ {error:#}"), Ink::Bad);
        for field in &mut self.fields {
            if let Value::Code(input) = &mut field.value {
                **input = Input::line("");
            }
        }
    }

    fn finish(&self, cx: &mut Ctx) {
        if let Some(folder) = self.draft.clone() {
            let title = self.title.clone();
            cx.effects.push(Effect::Remember(folder, Box::new(move |memo| _ = memo.drafts.remove(&title))));
        }
        cx.close();
        self.then.iter().for_each(|then| then(cx));
    }

    fn keep_draft(&self, cx: &mut Ctx) {
        if let Some(folder) = self.draft.clone().filter(|_| matches!(self.fields[self.focus].value, Value::Text(_))) {
            let kept = |field: &Field| if matches!(field.value, Value::Text(_)) { field.text() } else { String::new() };
            let (title, texts) = (self.title.clone(), self.fields.iter().map(kept).collect());
            cx.effects.push(Effect::Remember(folder, Box::new(move |memo| _ = memo.drafts.insert(title, texts))));
        }
    }

    fn draw_field(&self, index: usize, area: Rect, canvas: &mut Canvas) {
        let (field, focused) = (&self.fields[index], index == self.focus && !self.busy);
        let label = Line::of(&field.label, if focused { Ink::Focus } else { Ink::Muted });
        let inline = self.fields.iter().filter(|it| !it.is_multiline()).map(|it| Line::plain(&it.label).width());
        let column = (inline.max().unwrap_or(0) as u16).min(area.width.saturating_sub(6));
        let entry = if field.is_multiline() { below(area, 1) } else { beyond(area, column) };
        canvas.line(area, label);
        canvas.hits.push((area, Hit::Region(index)));
        match &field.value {
            Value::Text(input) | Value::Code(input) => {
                canvas.clear(entry);
                canvas.lines(
                    entry,
                    entry.rows().map(|_| {
                        Line::of(if focused { "▌" } else { "│" }, if focused { Ink::Accent } else { Ink::Border })
                    }),
                );
                canvas.fill(entry, Ink::Bar);
                input.draw(canvas, beyond(entry, 1), focused);
                if let Some(hint) = field.hints.first().filter(|_| input.text().is_empty()) {
                    canvas.line(beyond(entry, 1), Line::of(hint, Ink::Muted));
                }
            }
            Value::Choice(_, index) => {
                let about = below(entry, 1);
                canvas.lines(
                    about,
                    field
                        .hints
                        .get(*index)
                        .into_iter()
                        .flat_map(|it| Line::of(it, Ink::Muted).wrap(about.width.into(), 0)),
                );
                let chosen = Line::of("‹ ", Ink::Muted).and(field.text(), if focused { Ink::Tab } else { Ink::Text });
                let chosen = chosen.and(" ›", Ink::Muted);
                let short = chosen.width().saturating_sub(entry.width.into()) as u16;
                let start = column.saturating_sub(short).max(Line::plain(&field.label).width() as u16);
                canvas.line(beyond(area, start), chosen);
            }
        }
    }
}

impl View for Form {
    fn offers(&self, _: &Model) -> Vec<Offer> {
        let mut offers = vec![(Action::Submit, self.verb), (Action::Cancel, "cancel")];
        if self.fields.len() > 1 {
            offers.extend([(Action::NextField, "next field"), (Action::PreviousField, "")]);
        }
        if self.fields.get(self.focus).is_some_and(Field::is_multiline) {
            offers.extend([(Action::NewLine, "new line"), (Action::EditText, "editor")]);
        }
        offers
    }

    fn arrange(&mut self, _: Rect, _: &mut Ctx) {}

    fn draw(&self, area: Rect, _: &Model, canvas: &mut Canvas) {
        let width = WIDTH.min(area.width) - 4;
        let [mut intro, mut error] =
            [&self.intro, &self.error].map(|doc| doc.rows(width).take(200).collect::<Vec<_>>());
        let texts = [intro.len() + usize::from(!intro.is_empty() && !self.fields.is_empty()), error.len()];
        let wanted: Vec<_> =
            texts.map(|rows| rows as u16).into_iter().chain(self.fields.iter().map(Field::height)).collect();
        let mut rest = canvas.dialog(centred(area, WIDTH, wanted.iter().sum::<u16>() + 2), &self.title);
        let heights = share_height(rest.height, &wanted.into_iter().map(Some).collect::<Vec<_>>());
        for (rows, height) in [&mut intro, &mut error].into_iter().zip(&heights) {
            if let Some(cut) = rows.get_mut(usize::from(*height).wrapping_sub(1)..).filter(|cut| cut.len() > 1) {
                cut[0] = Line::of(format!("… {} more lines", cut.len()), Ink::Muted);
            }
        }
        canvas.lines(top(rest, heights[0]), intro);
        rest = below(rest, heights[0]);
        for (index, &height) in heights[2..].iter().enumerate() {
            self.draw_field(index, top(rest, height), canvas);
            rest = below(rest, height);
        }
        canvas.lines(rest, error);
    }

    fn act(&mut self, action: Action, cx: &mut Ctx) {
        let count = self.fields.len().max(1);
        match action {
            Action::Cancel => cx.close(),
            _ if self.busy => {}
            Action::NextField => self.focus = (self.focus + 1) % count,
            Action::PreviousField => self.focus = (self.focus + count - 1) % count,
            Action::NewLine => self.type_in(&Typed::Paste("\n".into()), cx),
            Action::EditText => cx.perform(programs::edit_text(cx.model, self.fields[self.focus].text())),
            Action::Submit => {
                let values: Vec<_> = self.fields.iter().map(|field| field.text().trim().to_owned()).collect();
                match (self.submit)(&values, cx) {
                    Ok(Some(deed)) => {
                        (self.busy, self.error) = (true, Doc::default());
                        cx.perform(deed);
                    }
                    Ok(None) => self.finish(cx),
                    Err(error) => self.complain(&error),
                }
            }
            _ => {}
        }
    }

    fn is_typing(&self) -> bool {
        true
    }

    fn type_in(&mut self, typed: &Typed, cx: &mut Ctx) {
        let Some(field) = self.fields.get_mut(self.focus).filter(|_| !self.busy) else { return };
        let code = if let Typed::Key(KeyEvent { code, .. }) = typed { *code } else { KeyCode::Null };
        let taken = match (&mut field.value, code) {
            (Value::Code(_), KeyCode::Null) => false,
            (Value::Text(input) | Value::Code(input), _) => input.take(typed),
            (Value::Choice(options, chosen), KeyCode::Left | KeyCode::Right | KeyCode::Char(' ')) => {
                let count = options.len().max(1);
                *chosen = (*chosen + if code == KeyCode::Left { count - 1 } else { 1 }) % count;
                true
            }
            (Value::Choice(..), _) => false,
        };
        match code {
            _ if taken => self.keep_draft(cx),
            KeyCode::Up => self.focus = self.focus.saturating_sub(1),
            KeyCode::Down => self.focus = (self.focus + 1).min(self.fields.len() - 1),
            _ => {}
        }
    }

    fn click(&mut self, hit: Hit, cx: &mut Ctx) {
        if let Hit::Region(index) = hit {
            self.focus = index;
            if let Value::Choice(..) = self.fields[index].value {
                self.type_in(&Typed::Key(KeyCode::Right.into()), cx);
            }
        }
    }

    fn is_dialog(&self) -> bool {
        true
    }
}
