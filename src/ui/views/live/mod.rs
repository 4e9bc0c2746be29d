//! The main screen: the panes, among the panels that the layout names.

mod history;
mod panels;
mod panes;

use ratatui::layout::Rect;

use self::history::History;
use self::panels::{Goal, Listed};
use super::Reader;
use crate::engine::{Launch, Task};
use crate::ui::action::Action;
use crate::ui::app::Request;
use crate::ui::layout::{Layout, Panel, share_height};
use crate::ui::model::{Model, Seen};
use crate::ui::view::{Ctx, Offer, Target, View};
use crate::ui::widgets::canvas::{Canvas, Hit, below, top};
use crate::ui::widgets::input::Typed;
use crate::ui::{answers, describe};

#[derive(Default)]
pub struct Live {
    seen: Seen,
    /// The task that `pinned` is of.
    task: Option<String>,
    /// The layout's name, and the layout as the user has dragged it.
    layout: Option<(String, Layout)>,
    area: Rect,
    columns: Vec<Rect>,
    panels: Vec<Listed>,
    focus: Option<Panel>,
    /// The launch that the user chose to look at. Otherwise the view follows the work.
    pinned: Option<u32>,
    /// `pinned`, for as long as it runs.
    watched: Option<u32>,
    zoomed: bool,
    history: History,
}

impl Live {
    pub fn pin(&mut self, launch: u32) {
        self.pinned = Some(launch);
    }

    pub fn unpin(&mut self) {
        self.pinned = None;
    }

    pub fn give_keyboard(&mut self, cx: &mut Ctx) {
        let live = |task| self.launch(cx.model, task).filter(|it| it.is_live()).or_else(|| panes::at_work(task));
        match cx.model.task().and_then(|task| Some((task, live(task)?))) {
            Some((task, launch)) => {
                self.pinned = self.pinned.filter(|&number| number == launch.order.number);
                cx.request(Request::Keyboard(Some(describe::pane_id(task, launch))));
            }
            None => cx.say("No agent is running in this task."),
        }
    }

    /// The launch whose pane is shown. The one that has the keyboard never gives way to another.
    fn launch<'a>(&self, model: &'a Model, task: &'a Task) -> Option<&'a Launch> {
        let chosen = model.typed_to().or_else(|| task.launch(self.pinned?));
        chosen.or_else(|| panes::at_work(task)).or(task.launches.last())
    }

    fn pane(&self, model: &Model) -> Option<String> {
        model.task().and_then(|task| Some(describe::pane_id(task, self.launch(model, task)?)))
    }

    fn scrolled_pane(&self, model: &Model) -> Option<String> {
        self.pane(model).filter(|pane| model.scrolled.contains_key(pane))
    }

    fn focused(&self) -> Option<&Listed> {
        let chosen = self.panels.iter().find(|listed| Some(listed.panel) == self.focus);
        chosen.or_else(|| self.panels.iter().find(|listed| listed.panel != Panel::Summary))
    }

    fn goal(&self) -> &Goal {
        self.focused().and_then(Listed::goal).unwrap_or(&Goal::Primary)
    }

    fn open(&mut self, cx: &mut Ctx) {
        let Some(task) = cx.model.task() else { return cx.act(Action::New) };
        match self.goal().clone() {
            Goal::Primary | Goal::Task(_) => cx.act(answers::primary(task).0),
            Goal::Launch(number) => self.show_launch(number, cx),
            Goal::SignOff => cx.act(Action::Review),
            Goal::Issue(id) => cx.reveal(Target::Issue(id)),
            Goal::Flag(launch) => cx.open(Reader::undone(cx.model, task, launch)),
            Goal::Gate(name) => match describe::latest_result(task, &name) {
                Some(result) => cx.open(Reader::gate(cx.model, task, result)),
                None => cx.say(format!("The gate `{name}` has not run yet.")),
            },
        }
    }

    /// A live pane gets the keyboard too.
    fn show_launch(&mut self, number: u32, cx: &mut Ctx) {
        let Some(task) = cx.model.task() else { return };
        if self.launch(cx.model, task).is_none_or(|shown| shown.order.number != number) {
            self.pin(number);
        }
        if task.launch(number).is_some_and(Launch::is_live) {
            self.give_keyboard(cx);
        }
    }

    fn step(&mut self, panel: Option<Panel>, action: Action, cx: &mut Ctx) {
        let Some(listed) = self.panels.iter_mut().find(|listed| Some(listed.panel) == panel) else { return };
        match (listed.panel, action) {
            (Panel::Pane | Panel::Grid | Panel::Summary, Action::Up) => cx.act(Action::PreviousTask),
            (Panel::Pane | Panel::Grid | Panel::Summary, Action::Down) => cx.act(Action::NextTask),
            (Panel::Story, _) => listed.cursor.scroll(action),
            _ => listed.cursor.step(action),
        }
        if let Some(Goal::Task(id)) = listed.goal() {
            cx.select(id);
        }
    }

    fn go_to_launch(&mut self, forward: bool, model: &Model) {
        let Some((task, launch)) = model.task().and_then(|task| Some((task, self.launch(model, task)?))) else {
            return;
        };
        let (number, count) = (launch.order.number, task.launches.len() as u32);
        let first_live = task.live_launches().next().map(|launch| launch.order.number);
        let number = match forward {
            true if number == count => first_live.unwrap_or(number),
            true => number + 1,
            false => (number - 1).max(1),
        };
        let followed = panes::at_work(task).or(task.launches.last()).map(|launch| launch.order.number);
        self.pinned = Some(number).filter(|&number| Some(number) != followed);
    }
}

impl View for Live {
    fn offers(&self, model: &Model) -> Vec<Offer> {
        let Some(task) = model.task() else {
            return if model.is_reading() { Vec::new() } else { vec![(Action::Open, "start a task")] };
        };
        if self.scrolled_pane(model).is_some() || self.history.is_typing() {
            return self.history.offers();
        }
        let open = match self.goal() {
            Goal::Primary | Goal::Task(_) => answers::primary(task).1,
            Goal::Launch(number) if task.launch(*number).is_some_and(Launch::is_live) => "type in its pane",
            Goal::Launch(_) => "show its pane",
            Goal::SignOff => "review",
            Goal::Issue(_) => "open issue",
            Goal::Gate(_) => "output",
            Goal::Flag(_) => "what was undone",
        };
        let mut offers = vec![(Action::Open, open)];
        offers.extend((self.pinned.is_some() || self.zoomed).then_some((Action::Back, "back")));
        offers.extend(task.live_launches().nth(1).map(|_| (Action::Right, "other pane")));
        offers.extend(answers::hints(task));
        let own = [Action::Zoom, Action::History, Action::Prompt, Action::Narrower, Action::Wider, Action::SendKey];
        offers.extend(own.map(|action| (action, "")));
        offers
    }

    fn arrange(&mut self, area: Rect, cx: &mut Ctx) {
        let (model, look) = (cx.model, &cx.model.look);
        let behind = self.seen.is_behind_any_task(model) || self.area != area;
        self.area = area;
        if self.task.as_deref() != model.selected() {
            (self.task, self.pinned) = (model.selected().map(str::to_owned), None);
        }
        // A pane that was watched to its end gives way to the work that follows.
        let pinned = self.pinned.and_then(|number| model.task()?.launch(number));
        let watched = std::mem::replace(&mut self.watched, pinned.filter(|it| it.is_live()).and(self.pinned));
        self.pinned.take_if(|number| watched == Some(*number) && self.watched.is_none());
        self.layout.take_if(|(name, _)| *name != look.settings.layout);
        let (_, dragged) = self.layout.get_or_insert_with(|| (look.settings.layout.clone(), look.layout.clone()));
        let layout = if area.width < dragged.min_width { &look.narrow } else { &*dragged };
        let columns: Vec<(Rect, Vec<Panel>)> = match model.task() {
            Some(_) if !self.zoomed => {
                layout.split(area).into_iter().zip(layout.columns.iter().map(|it| it.panels.clone())).collect()
            }
            _ => vec![(area, vec![Panel::Pane])],
        };
        let focus = self.focused().map(|listed| listed.panel);
        let mut before = std::mem::take(&mut self.panels);
        for (column, panels) in &columns {
            let first = self.panels.len();
            for &panel in panels {
                let kept = before.iter().position(|listed| listed.panel == panel).map(|at| before.swap_remove(at));
                let mut listed = kept.unwrap_or_else(|| Listed::new(panel));
                if behind || listed.area.width != column.width {
                    listed.fill(model, column.width);
                }
                self.panels.push(listed);
            }
            let (listed, mut rest) = (&mut self.panels[first..], *column);
            let heights = share_height(column.height, &listed.iter().map(Listed::wanted_height).collect::<Vec<_>>());
            for (listed, height) in listed.iter_mut().zip(heights) {
                listed.place(top(rest, height), focus == Some(listed.panel));
                rest = below(rest, height);
            }
        }
        self.columns = columns.into_iter().map(|(column, _)| column).collect();
    }

    fn draw(&self, _: Rect, model: &Model, canvas: &mut Canvas) {
        let focus = self.focused().map(|listed| listed.panel).filter(|_| model.keyboard.is_none());
        for (region, listed) in self.panels.iter().enumerate() {
            canvas.hits.push((listed.area, Hit::Region(region)));
            if listed.panel.holds_panes() {
                self.draw_panes(listed, region, model, canvas);
            } else {
                listed.draw(region, focus == Some(listed.panel) && self.scrolled_pane(model).is_none(), canvas);
            }
        }
        for (index, column) in self.columns.iter().enumerate().rev().skip(1) {
            canvas.border(column.right(), *column);
            canvas.hits.push((Rect { x: column.right(), width: 1, ..*column }, Hit::Border(index)));
        }
    }

    fn act(&mut self, action: Action, cx: &mut Ctx) {
        let pane = self.pane(cx.model);
        let begins = matches!(action, Action::History | Action::PageUp | Action::Filter);
        if let Some(pane) =
            pane.as_ref().filter(|pane| begins || self.history.is_typing() || cx.model.scrolled.contains_key(*pane))
        {
            return self.history.act(action, pane, cx);
        }
        let focus = self.focused().map(|listed| listed.panel);
        match action {
            Action::Open if cx.model.is_reading() => {}
            Action::Open => self.open(cx),
            Action::Back => (self.pinned, self.zoomed) = (None, false),
            Action::Zoom => self.zoomed = !self.zoomed,
            Action::Left | Action::Right => self.go_to_launch(action == Action::Right, cx.model),
            Action::NextPanel | Action::PreviousPanel => {
                let at = self.panels.iter().position(|listed| Some(listed.panel) == focus).unwrap_or(0);
                let takes_focus = |index: usize| self.panels[index].panel != Panel::Summary;
                let next =
                    crate::ui::widgets::cursor::seek(self.panels.len(), at, action == Action::NextPanel, takes_focus);
                self.focus = next.map(|index| self.panels[index].panel);
            }
            Action::Narrower | Action::Wider => {
                let edge = self.columns[0].right();
                self.drag(0, if action == Action::Wider { edge + 4 } else { edge.saturating_sub(4) });
            }
            Action::Prompt => {
                if let Some((task, launch)) =
                    cx.model.task().and_then(|task| Some((task, self.launch(cx.model, task)?)))
                {
                    cx.open(Reader::prompt(cx.model, task, launch.order.number));
                }
            }
            Action::SendKey => pane.into_iter().for_each(|pane| cx.request(Request::SendFocusKey(pane))),
            _ => self.step(focus, action, cx),
        }
    }

    fn refusal(&self, action: Action, model: &Model) -> Option<String> {
        let needs_pane = matches!(action, Action::History | Action::Prompt | Action::SendKey);
        (needs_pane && self.pane(model).is_none()).then(|| "no role has started yet".to_owned())
    }

    fn is_typing(&self) -> bool {
        self.history.is_typing()
    }

    fn type_in(&mut self, typed: &Typed, _: &mut Ctx) {
        self.history.search.take(typed);
    }

    fn click(&mut self, hit: Hit, cx: &mut Ctx) {
        let (Hit::Item { region, .. } | Hit::Region(region)) = hit else { return };
        let focus = self.focused().map(|listed| listed.panel);
        let Some(listed) = self.panels.get_mut(region).filter(|listed| listed.panel != Panel::Summary) else { return };
        self.focus = Some(listed.panel);
        let Hit::Item { index, .. } = hit else { return };
        if listed.panel.holds_panes() {
            return self.show_launch(index as u32, cx);
        }
        let again = std::mem::replace(&mut listed.cursor.at, index) == index && focus == self.focus;
        match listed.goal() {
            Some(Goal::Task(id)) if !again => cx.select(id),
            _ => self.open(cx),
        }
    }

    fn drag(&mut self, border: usize, x: u16) {
        if let (Some((_, layout)), Some(column)) =
            (&mut self.layout, self.columns.get(border).filter(|_| self.columns.len() > 1))
        {
            layout.resize(border, x.saturating_sub(column.x));
        }
    }

    fn wheel(&mut self, region: Option<usize>, action: Action, cx: &mut Ctx) {
        let panel = region.and_then(|region| self.panels.get(region)).map(|listed| listed.panel);
        if panel.is_some_and(|panel| !panel.holds_panes() && panel != Panel::Summary) {
            self.focus = panel;
            self.step(panel, action, cx);
        }
    }
}
