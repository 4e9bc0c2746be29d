//! Each try with its prompt, handoff, diff, gates and last screen. All of it comes from disk, so it outlasts a restart.

use std::collections::HashMap;

use jiff::tz::TimeZone;
use ratatui::layout::Rect;

use super::reader::prompt_size;
use super::review::Span;
use super::{Choice, Picker, Reader};
use crate::engine::{Duty, GateOutcome, GateResult, GateUse, Launch, Task};
use crate::journal::Follower;
use crate::places::Places;
use crate::report::history;
use crate::text::{headline, span};
use crate::ui::action::Action;
use crate::ui::app::Request;
use crate::ui::model::{Model, Seen, clock};
use crate::ui::theme::Ink;
use crate::ui::view::{Ctx, Offer, Target, View, searching};
use crate::ui::widgets::canvas::{Canvas, Hit, below, inset, list_and_detail};
use crate::ui::widgets::cursor::Cursor;
use crate::ui::widgets::doc::Doc;
use crate::ui::widgets::input::{Search, Typed};
use crate::ui::widgets::line::{Line, width};
use crate::ui::{describe, story};

#[derive(Default)]
pub struct Timeline {
    seen: Seen,
    /// The launches in the list, each with what it was started for.
    shown: Vec<(u32, String)>,
    cursor: Cursor,
    search: Search,
    /// Of the selected launch.
    detail: Option<(u32, Doc)>,
}

impl Timeline {
    fn launch<'a>(&self, model: &'a Model) -> Option<(&'a Task, &'a Launch)> {
        let task = model.task()?;
        Some((task, task.launch(self.shown.get(self.cursor.at)?.0)?))
    }
}

/// Each launch with its duty. Tries count from 1 again when work comes back to a step, so those name their round.
fn duties(task: &Task) -> impl Iterator<Item = (&Launch, String)> {
    let mut latest: HashMap<_, (&Launch, u32)> = HashMap::new();
    task.launches.iter().map(move |launch| {
        let (order, duty) = (&launch.order, describe::duty(task, launch));
        if order.duty != Duty::Step {
            return (launch, duty);
        }
        let seat = (order.step, &order.role);
        let round = latest.get(&seat).map_or(0, |&(before, round)| {
            round + u32::from(order.attempt == 1 && (before.order.attempt > 1 || before.handoff().is_some()))
        });
        latest.insert(seat, (launch, round));
        (launch, if round == 0 { duty } else { format!("{duty}, round {round}") })
    })
}

/// The gates that ran on the tree that a writer left.
fn gates_after<'a>(task: &'a Task, launch: &Launch) -> Vec<&'a GateResult> {
    let edit = task.edits.iter().rfind(|edit| edit.launch == Some(launch.order.number));
    let tree = edit.map_or(&launch.order.tree, |edit| &edit.to);
    let gated =
        edit.is_some() || (launch.handoff().is_some() && !task.plan().flow.steps[launch.order.step].gates.is_empty());
    let mut results: Vec<&GateResult> =
        task.gates.iter().rev().filter(|result| gated && result.tree == *tree).collect();
    results.sort_by_key(|result| &result.name);
    results.dedup_by_key(|result| &result.name);
    results
}

fn prompt_bytes(model: &Model, task: &Task, launch: &Launch) -> Option<u64> {
    Some(model.places.prompt(task.id(), launch.order.number).metadata().ok()?.len())
}

fn detail(model: &Model, task: &Task, launch: &Launch) -> Doc {
    let (mut doc, order) = (Doc::default(), &launch.order);
    let took =
        launch.ended.map(|ended| format!(" for {}", span(ended.saturating_sub(launch.started)))).unwrap_or_default();
    doc.field(
        "agent",
        Line::plain(format!("{}{took}", order.agent)).and(format!(", sandbox {}", order.sandbox), Ink::Muted),
    );
    doc.field("prompt", Line::plain(prompt_bytes(model, task, launch).map_or("not written".into(), prompt_size)));
    if let Some(usage) = launch.usage.as_ref().filter(|usage| !usage.tokens.is_empty()) {
        let each =
            usage.tokens.iter().map(|(model, tokens)| format!("{} on {model}", describe::tokens(tokens.total())));
        let swapped = if usage.swapped_model { " ▲ not the model that was asked for" } else { "" };
        doc.field("tokens", Line::plain(each.collect::<Vec<_>>().join(", ")).and(swapped, Ink::Attention));
    }
    for edit in task.edits.iter().filter(|edit| edit.launch == Some(order.number)) {
        doc.field("changed", Line::plain(headline(&edit.paths.join(", "), 300)));
    }
    gates_after(task, launch).into_iter().for_each(|result| doc.item(story::gate_line(result)));
    task.flags.iter().filter(|flag| flag.launch == order.number).for_each(|flag| doc.item(story::flag(flag)));
    story::handoff(&mut doc, task, launch);
    doc
}

/// All that can be opened for a launch.
fn parts(model: &Model, task: &Task, launch: &Launch) -> Picker {
    type Opener = Box<dyn Fn(&Task, &mut Ctx)>;
    let (number, title) = (launch.order.number, format!("{}, {}", launch.order.role, describe::duty(task, launch)));
    let (doc, heading) = (detail(model, task, launch), title.clone());
    let size = prompt_bytes(model, task, launch).map(prompt_size).unwrap_or_default();
    let mut parts: Vec<(Choice, Opener)> = vec![
        (
            Choice::new("handoff", describe::outcome(task, launch).1),
            Box::new(move |_, cx| cx.open(Reader::new(&heading, doc.clone()))),
        ),
        (Choice::new("prompt", size), Box::new(move |task, cx| cx.open(Reader::prompt(cx.model, task, number)))),
        (Choice::new("screen", "its pane, with the history"), Box::new(move |_, cx| cx.reveal(Target::Launch(number)))),
    ];
    for edit in task.edits.iter().filter(|edit| edit.launch == Some(number)) {
        let (span, files) = (Span::of(&launch.order.role, edit), describe::count(edit.paths.len(), "file"));
        parts.push((Choice::new("diff", files), Box::new(move |_, cx| cx.reveal(Target::Span(span.clone())))));
    }
    for result in gates_after(task, launch).into_iter().cloned() {
        let choice = Choice::new(format!("gate {}", result.name), result.outcome.name());
        parts.push((choice, Box::new(move |task, cx| cx.open(Reader::gate(cx.model, task, &result)))));
    }
    if task.flags.iter().any(|flag| flag.launch == number) {
        let choice = Choice::new("red flag", "what the audit undid");
        parts.push((choice, Box::new(move |task, cx| cx.open(Reader::undone(cx.model, task, number)))));
    }
    let (choices, openers): (_, Vec<_>) = parts.into_iter().unzip();
    Picker::new(&title, choices, move |index, cx| cx.model.task().into_iter().for_each(|task| openers[index](task, cx)))
}

fn log(places: &Places, id: &str, zone: &TimeZone) -> anyhow::Result<Doc> {
    let mut doc = Doc::default();
    Follower::new(&places.journal(id)).catch_up_with(|task, record| {
        for text in record.events.iter().filter_map(|event| history::describe(task, event)) {
            let mut time = clock(zone, record.at, "%T");
            text.lines().for_each(|line| doc.field(&std::mem::take(&mut time), Line::plain(line)));
        }
    })?;
    Ok(doc)
}

impl View for Timeline {
    fn offers(&self, _: &Model) -> Vec<Offer> {
        let mut offers =
            vec![(Action::Open, "prompt, diff, screen…"), (Action::AllEvents, "full log"), (Action::Filter, "filter")];
        offers.extend(self.search.is_shown().then_some((Action::Back, "clear")));
        if self.search.typing { searching() } else { offers }
    }

    fn arrange(&mut self, area: Rect, cx: &mut Ctx) {
        if let Some(task) = cx.model.task().filter(|_| self.seen.is_behind(cx.model)) {
            let at_end = self.cursor.at + 1 >= self.shown.len();
            let passes = |(launch, duty): &(&Launch, String)| {
                let (order, summary) = (&launch.order, launch.handoff().map_or("", |handoff| &handoff.summary));
                self.search.passes([
                    &order.role,
                    &order.agent.profile,
                    duty.as_str(),
                    describe::outcome(task, launch).1,
                    summary,
                ])
            };
            self.shown = duties(task).filter(passes).map(|(launch, duty)| (launch.order.number, duty)).collect();
            (self.cursor.at, self.detail) = (if at_end { usize::MAX } else { self.cursor.at }, None);
        }
        self.cursor
            .fit(self.shown.len(), below(list_and_detail(self.search.above(area), self.shown.len()).0, 1).height);
        let chosen = self.launch(cx.model);
        if self.detail.as_ref().map(|(number, _)| *number) != chosen.map(|(_, launch)| launch.order.number) {
            self.detail = chosen.map(|(task, launch)| (launch.order.number, detail(cx.model, task, launch)));
        }
    }

    fn draw(&self, area: Rect, model: &Model, canvas: &mut Canvas) {
        let Some(task) = model.task() else { return super::empty(canvas, area, "A task's tries will show here.") };
        let (list, detail) = list_and_detail(self.search.above(area), self.shown.len());
        let used = format!("{} of {} launches", task.counted_launches(), task.launch_limit);
        let inside = canvas.panel(list, Line::of("Timeline", Ink::Strong), Line::of(used, Ink::Muted), false);
        let roles = task.plan().roles.keys().map(|role| width(role)).max().unwrap_or(0).min(20);
        let duties = self.shown[self.cursor.in_view()].iter().map(|(_, duty)| width(duty)).fold(23, usize::max).min(36);
        canvas.list(inside, &self.cursor, 0, true, |row| {
            let (number, duty) = &self.shown[row];
            let Some(launch) = task.launch(*number) else { return Default::default() };
            let (mark, word, ink) = describe::outcome(task, launch);
            let is_red = |result: &GateResult| {
                let must_fail = |gate: &GateUse| gate.must_fail && gate.name == result.name;
                result.outcome != GateOutcome::Green
                    && !task.plan().flow.steps[launch.order.step].gates.iter().any(must_fail)
            };
            let red = gates_after(task, launch).into_iter().any(is_red);
            let mark = if red { Line::of("✗ ", Ink::Bad) } else { Line::of(format!("{mark} "), ink) };
            let who = mark.join(Line::plain(&launch.order.role).padded(roles)).and(" ", Ink::Text);
            let outcome = Line::of(word, ink).and(if red { ", gate red" } else { "" }, Ink::Bad);
            if list.width < 70 {
                return (who.and(duty, Ink::Muted), outcome);
            }
            let when = Line::of(model.clock(launch.started, "%H:%M "), Ink::Muted);
            let size = prompt_bytes(model, task, launch).map(|size| format!("prompt {}", describe::bytes(size)));
            let what = Line::plain(duty).padded(duties).and(" ", Ink::Text);
            (when.join(who).join(what).join(outcome), Line::of(size.unwrap_or_default(), Ink::Muted))
        });
        if self.shown.is_empty() {
            super::empty(canvas, inside, "No role has been launched.");
        }
        let text = inset(canvas.panel(detail, Line::of("Detail", Ink::Strong), Line::default(), false));
        self.detail.iter().for_each(|(_, doc)| canvas.lines(text, doc.rows(text.width)));
        if detail.x > list.x {
            canvas.border(list.right(), list);
        }
        self.search.draw(canvas, area);
    }

    fn act(&mut self, action: Action, cx: &mut Ctx) {
        match action {
            _ if self.search.act(action) => self.seen = Seen::default(),
            Action::Open => {
                self.launch(cx.model).into_iter().for_each(|(task, launch)| cx.open(parts(cx.model, task, launch)))
            }
            Action::Copy => self.detail.iter().for_each(|(_, doc)| cx.request(Request::Copy(doc.plain_text()))),
            Action::AllEvents => {
                let Some(id) = cx.model.selected().map(str::to_owned) else { return };
                let zone = cx.model.zone.clone();
                cx.load(
                    move |places| log(places, &id, &zone),
                    |_: &mut Self, log, cx| match log {
                        Ok(log) => cx.open(Reader::new("Log", log)),
                        Err(error) => cx.fail(error),
                    },
                );
            }
            _ => self.cursor.step(action),
        }
    }

    fn is_typing(&self) -> bool {
        self.search.typing
    }

    fn type_in(&mut self, typed: &Typed, _: &mut Ctx) {
        self.search.take(typed);
        self.seen = Seen::default();
    }

    fn click(&mut self, hit: Hit, cx: &mut Ctx) {
        if let Hit::Item { index, .. } = hit
            && std::mem::replace(&mut self.cursor.at, index) == index
        {
            self.act(Action::Open, cx);
        }
    }
}
