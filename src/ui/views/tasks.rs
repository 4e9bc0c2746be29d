//! Every task at a glance: what needs the user, what is running, and why something stopped.

use ratatui::layout::Rect;

use crate::engine::{State, branch_of};
use crate::protocol::status::Status;
use crate::ui::action::Action;
use crate::ui::app::Request;
use crate::ui::describe;
use crate::ui::model::{Model, needs_person};
use crate::ui::theme::Ink;
use crate::ui::view::{Ctx, Offer, View, searching};
use crate::ui::widgets::canvas::{Canvas, Hit, below, beyond, inset, top};
use crate::ui::widgets::cursor::Cursor;
use crate::ui::widgets::input::{Search, Typed};
use crate::ui::widgets::line::{Line, width};

/// From this width on, a task takes one row and not two.
const WIDE: u16 = 140;

#[derive(Default)]
pub struct Tasks {
    /// Indices into the model's list.
    shown: Vec<usize>,
    cursor: Cursor,
    search: Search,
}

impl Tasks {
    fn select(&self, cx: &mut Ctx) {
        self.shown.get(self.cursor.at).into_iter().for_each(|&index| cx.select(&cx.model.statuses[index].id));
    }
}

fn rows_each(area: Rect) -> u16 {
    if area.width >= WIDE { 1 } else { 2 }
}

impl View for Tasks {
    fn offers(&self, _: &Model) -> Vec<Offer> {
        let mut offers = vec![(Action::Open, "open"), (Action::Filter, "filter")];
        offers.extend(self.search.is_shown().then_some((Action::Back, "clear")));
        offers.extend([(Action::New, "new task"), (Action::Copy, "copy its branch")]);
        if self.search.typing { searching() } else { offers }
    }

    fn arrange(&mut self, area: Rect, cx: &mut Ctx) {
        let tasks = &cx.model.statuses;
        let passes = |&index: &usize| {
            let it = &tasks[index];
            !self.search.is_shown()
                || self
                    .search
                    .passes([&it.id, &it.title, &it.flow, &it.why, &describe::standing(it)].map(String::as_str))
        };
        self.shown = (0..tasks.len()).filter(passes).collect();
        let selected = cx.model.position();
        self.cursor.at = self.shown.iter().position(|&index| Some(index) == selected).unwrap_or(0);
        self.cursor.fit(self.shown.len(), below(self.search.above(area), 1).height / rows_each(area));
    }

    fn draw(&self, area: Rect, model: &Model, canvas: &mut Canvas) {
        let needing = model.statuses.iter().filter(|status| needs_person(status)).count();
        let in_state = |state| model.statuses.iter().filter(|status| status.state == state).count();
        let tally =
            format!("{needing} waiting · {} running · {} done", in_state(State::Running), in_state(State::Done));
        let mut rest =
            canvas.panel(self.search.above(area), Line::of("Tasks", Ink::Strong), Line::of(tally, Ink::Muted), false);
        if self.shown.is_empty() {
            let text = format!("No task to show. Press {} to start one.", model.key(Action::New));
            super::empty(canvas, rest, &text);
        }
        let widest = |text: fn(&Status) -> &str| {
            model.statuses.iter().map(|status| width(text(status))).max().unwrap_or(0).min(usize::from(area.width) / 3)
        };
        let (column, titles) = (widest(|status| &status.id), widest(|status| &status.title));
        for row in self.cursor.in_view() {
            let (status, entry) = (&model.statuses[self.shown[row]], top(rest, rows_each(area)));
            let (mark, ink) = describe::mark(status);
            let id = Line::of(format!("{mark} "), ink).join(Line::of(&status.id, Ink::Strong).padded(column + 1));
            let (standing, title) =
                (Line::of(describe::standing(status), ink), Line::plain(format!(" {}", status.title)));
            let why = Line::of(describe::why(status), if needs_person(status) { Ink::Text } else { Ink::Muted });
            let issues = if status.open_issues > 0 {
                format!("{} · ", describe::count(status.open_issues, "issue"))
            } else {
                String::new()
            };
            let issues =
                issues + &status.parent.as_ref().map(|parent| format!("part of {parent} · ")).unwrap_or_default();
            let aside = Line::of(
                format!("{issues}{} · {}", status.flow, model.clock(status.updated, "%b %d %H:%M")),
                Ink::Muted,
            );
            if entry.height == 1 {
                let title = title.padded(titles + 1).and("  ", Ink::Text);
                canvas.ends(inset(entry), id.join(title).join(standing.padded(16)).join(why), aside);
            } else {
                canvas.ends(inset(entry), id.join(title), standing);
                canvas.ends(
                    beyond(inset(below(entry, 1)), 2),
                    why,
                    if area.width >= 70 { aside } else { Line::default() },
                );
            }
            entry.rows().filter(|_| row == self.cursor.at).for_each(|row| canvas.choose(row));
            canvas.hits.push((entry, Hit::Item { region: 0, index: row }));
            rest = below(rest, entry.height);
        }
        self.search.draw(canvas, area);
    }

    fn act(&mut self, action: Action, cx: &mut Ctx) {
        self.search.act(action);
        self.cursor.step(action);
        self.select(cx);
        match (action, self.shown.get(self.cursor.at)) {
            (Action::Open, Some(_)) => cx.act(Action::Live),
            (Action::Copy, Some(&index)) => cx.request(Request::Copy(branch_of(&cx.model.statuses[index].id))),
            _ => {}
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
            let again = std::mem::replace(&mut self.cursor.at, index) == index;
            if again { self.act(Action::Open, cx) } else { self.select(cx) }
        }
    }

    fn wheel(&mut self, _: Option<usize>, action: Action, cx: &mut Ctx) {
        self.act(action, cx);
    }
}
