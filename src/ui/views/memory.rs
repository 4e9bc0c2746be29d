//! Searching team memory.

use ratatui::layout::Rect;

use super::Reader;
use crate::memory::{self, Hit as Found};
use crate::ui::action::Action;
use crate::ui::app::Request;
use crate::ui::describe;
use crate::ui::model::Model;
use crate::ui::theme::Ink;
use crate::ui::view::{Ctx, Offer, View};
use crate::ui::widgets::canvas::{Canvas, Hit, below, beyond, inset, top};
use crate::ui::widgets::cursor::Cursor;
use crate::ui::widgets::doc::Doc;
use crate::ui::widgets::input::{Search, Typed};
use crate::ui::widgets::line::Line;

const MOST: usize = 200;

#[derive(Default)]
pub struct Memory {
    search: Search,
    /// Absent before the first search.
    found: Option<Result<Vec<Found>, String>>,
    cursor: Cursor,
}

impl Memory {
    fn hits(&self) -> &[Found] {
        self.found.as_ref().and_then(|found| found.as_deref().ok()).unwrap_or_default()
    }
}

impl View for Memory {
    fn offers(&self, _: &Model) -> Vec<Offer> {
        match (self.search.typing, self.hits().is_empty()) {
            (true, _) => vec![(Action::Submit, "search"), (Action::Cancel, "cancel")],
            (false, true) => vec![(Action::Filter, "search")],
            (false, false) => vec![(Action::Open, "read"), (Action::Filter, "search"), (Action::Copy, "copy its id")],
        }
    }

    fn arrange(&mut self, area: Rect, _: &mut Ctx) {
        self.cursor.fit(self.hits().len(), below(self.search.above(area), 1).height / 2);
    }

    fn draw(&self, area: Rect, model: &Model, canvas: &mut Canvas) {
        let count = match self.hits().len() {
            _ if self.found.is_none() => String::new(),
            MOST => format!("the best {MOST} results"),
            found => describe::count(found, "result"),
        };
        let mut rest = canvas.panel(
            self.search.above(area),
            Line::of("Team memory", Ink::Strong),
            Line::of(count, Ink::Muted),
            false,
        );
        let (search, ingest) = (model.key(Action::Filter), model.key(Action::Ingest));
        match &self.found {
            None => super::empty(
                canvas,
                rest,
                &format!("Press {search} to search past tasks and conversations. {ingest} reads new ones in."),
            ),
            Some(Err(why)) => super::empty(canvas, rest, why),
            Some(Ok(hits)) if hits.is_empty() => {
                super::empty(canvas, rest, &format!("Nothing was found. {ingest} reads new logs in."))
            }
            Some(Ok(_)) => {}
        }
        for index in self.cursor.in_view() {
            let (hit, entry) = (&self.hits()[index], top(rest, 2));
            canvas.ends(
                inset(entry),
                Line::of(&hit.title, Ink::Strong),
                Line::of(&hit.id, Ink::Muted).cut(usize::from(area.width) / 3),
            );
            canvas
                .line(beyond(inset(below(entry, 1)), 2), Line::plain(&hit.excerpt).with_matches(self.search.pattern()));
            entry.rows().filter(|_| index == self.cursor.at).for_each(|row| canvas.choose(row));
            canvas.hits.push((entry, Hit::Item { region: 0, index }));
            rest = below(rest, 2);
        }
        self.search.draw(canvas, area);
    }

    fn act(&mut self, action: Action, cx: &mut Ctx) {
        self.search.act(if action == Action::Open && self.hits().is_empty() { Action::Filter } else { action });
        match (action, self.hits().get(self.cursor.at)) {
            (Action::Submit, _) => {
                let (text, asked) = (self.search.text(), self.search.text());
                cx.load(
                    move |places| memory::search(places, &text, MOST),
                    move |view: &mut Self, found, _| {
                        if view.search.text() == asked {
                            view.found = Some(found.map_err(|error| format!("{error:#}")));
                            view.cursor.jump(0);
                        }
                    },
                );
            }
            (Action::Open, Some(hit)) => {
                let (id, title, line) = (hit.id.clone(), hit.title.clone(), hit.line);
                cx.load(
                    move |places| memory::read(places, &id),
                    move |_: &mut Self, text, cx| match text {
                        Err(error) => cx.fail(error),
                        Ok(text) => {
                            let mut doc = Doc::default();
                            doc.markdown(&text);
                            cx.open(Reader::new(title, doc).opened_at(line.saturating_sub(3)));
                        }
                    },
                );
            }
            (Action::Copy, Some(hit)) => cx.request(Request::Copy(hit.id.clone())),
            _ => self.cursor.step(action),
        }
    }

    fn is_typing(&self) -> bool {
        self.search.typing
    }

    fn type_in(&mut self, typed: &Typed, _: &mut Ctx) {
        self.search.take(typed);
    }

    fn click(&mut self, hit: Hit, cx: &mut Ctx) {
        if let Hit::Item { index, .. } = hit {
            self.cursor.at = index;
            self.act(Action::Open, cx);
        }
    }
}
