//! Where the panes go, and the rule above each.

use ratatui::layout::{Constraint, Layout, Rect};

use super::Live;
use super::panels::Listed;
use crate::engine::{Duty, Launch, Task};
use crate::ui::action::Action;
use crate::ui::layout::Panel;
use crate::ui::model::Model;
use crate::ui::theme::Ink;
use crate::ui::widgets::canvas::{Canvas, Hit, centred, inset};
use crate::ui::widgets::doc::Doc;
use crate::ui::widgets::line::Line;
use crate::ui::{describe, project, story};

/// Panes that run at once stand side by side if each gets this many columns.
const ROOMY: u16 = 72;

/// The least size of a pane in a grid.
const TILE: (u16, u16) = (39, 8);

/// The live launch that most deserves the screen.
pub fn at_work(task: &Task) -> Option<&Launch> {
    task.live_launches().min_by_key(|launch| (launch.needs_person.is_none(), launch.order.duty != Duty::Talk))
}

impl Live {
    pub(super) fn draw_panes(&self, listed: &Listed, region: usize, model: &Model, canvas: &mut Canvas) {
        if model.is_reading() {
            return crate::ui::views::empty(canvas, listed.area, "Reading the task's journal…");
        }
        let Some(task) = model.task() else { return welcome(listed.area, model, canvas) };
        let Some(current) = self.launch(model, task) else {
            let text = inset(canvas.panel(listed.area, Line::of(task.id(), Ink::Strong), Line::default(), false));
            return canvas.lines(text, story::of_task(model, task).rows(text.width));
        };
        let (area, focused) = (listed.area, self.focused().is_some_and(|it| it.panel == listed.panel));
        let (others, columns, rows): (Vec<&Launch>, _, _) = match listed.panel {
            Panel::Grid => (task.launches.iter().rev().collect(), area.width / TILE.0, area.height / TILE.1),
            _ if self.zoomed || !current.is_live() => (Vec::new(), 1, 1),
            _ => (task.live_launches().collect(), area.width / ROOMY, 1),
        };
        let mut shown = vec![current];
        for launch in others {
            let is_new = |it: &&Launch| it.order.role != launch.order.role;
            if shown.len() < usize::from(columns * rows) && shown.iter().all(is_new) {
                shown.push(launch);
            }
        }
        shown.sort_by_key(|launch| task.launches.iter().position(|first| first.order.role == launch.order.role));
        let across = if listed.panel == Panel::Grid { (shown.len() - 1).isqrt() + 1 } else { shown.len() };
        let across = across.min(columns.max(1).into()).max(shown.len().div_ceil(rows.max(1).into()));
        let is_shown = |launch: &&Launch| shown.iter().any(|it| it.order.number == launch.order.number);
        let unseen = task.live_launches().filter(|launch| !is_shown(launch)).count();
        let even = |count| vec![Constraint::Fill(1); count];
        let bands = Layout::vertical(even(shown.len().div_ceil(across))).split(area);
        for (band, launches) in bands.iter().zip(shown.chunks(across)) {
            let tiles = Layout::horizontal(even(launches.len())).spacing(1).split(*band);
            for (&tile, &launch) in tiles.iter().zip(launches) {
                let is_current = launch.order.number == current.order.number;
                draw_pane(tile, launch, focused && is_current, unseen, model, canvas);
                canvas.hits.push((tile, Hit::Item { region, index: launch.order.number as usize }));
                if is_current {
                    self.draw_search(tile, model, canvas);
                }
            }
            tiles[1..].iter().for_each(|tile| canvas.border(tile.x - 1, *tile));
        }
    }

    /// Over the pane's last row, so that the pane keeps its size.
    fn draw_search(&self, area: Rect, model: &Model, canvas: &mut Canvas) {
        let shown = self.history.is_typing() || (self.history.search.is_shown() && self.scrolled_pane(model).is_some());
        if let Some(row) = area.rows().next_back().filter(|_| shown) {
            canvas.clear(row);
            canvas.fill(row, Ink::Bar);
            self.history.search.draw(canvas, row);
        }
    }
}

/// `unseen` counts the live panes that are not on the screen.
fn draw_pane(area: Rect, launch: &Launch, chosen: bool, unseen: usize, model: &Model, canvas: &mut Canvas) {
    let Some(task) = model.task() else { return };
    let (pane, order) = (describe::pane_id(task, launch), &launch.order);
    let (typing, place) = (model.keyboard.as_ref() == Some(&pane), model.scrolled.get(&pane));
    let focused = typing || (model.keyboard.is_none() && (chosen || place.is_some()));
    let (mark, word, ink) = describe::outcome(task, launch);
    let mut title = Line::of(format!("{mark} "), ink).and(&order.role, if focused { Ink::Focus } else { Ink::Strong });
    if area.width >= 50 {
        title = title.and(format!(" {}", order.agent), Ink::Muted);
    }
    let aside = match place {
        Some(place) if place.missed => Line::of("no match", Ink::Attention),
        Some(place) => Line::of(format!("line {} of {}", place.line, place.lines), Ink::Accent),
        None if typing && launch.is_live() => Line::of("typing here", Ink::Focus),
        None if task.launches.len() == 1 => Line::of(word, ink),
        None => {
            let more = if unseen > 0 && area.width >= 50 { format!(", +{unseen} live") } else { String::new() };
            Line::of(word, ink).and(format!("{more} ‹{}/{}›", order.number, task.launches.len()), Ink::Muted)
        }
    };
    let inside = canvas.panel(area, title, aside, focused);
    canvas.pane(inside, &pane, model.places.screen(task.id(), order.number));
}

fn welcome(area: Rect, model: &Model, canvas: &mut Canvas) {
    let mut doc = Doc::default();
    doc.heading("Tenon");
    doc.text("Give a goal. A team of agents works on it in a worktree of its own, and nothing is committed until you approve it.", Ink::Text);
    doc.gap();
    let setup = project::is_unset(model).then_some((Action::Init, "write .tenon/, with this project's gates"));
    let first = [
        (Action::New, "start a task"),
        (Action::Doctor, "see which agents are ready"),
        (Action::Help, "list the keys"),
    ];
    for (action, what) in setup.into_iter().chain(first) {
        doc.hanging(Line::of(model.key(action), Ink::Key).padded(9).and(what, Ink::Text), 9);
    }
    let rows: Vec<_> = doc.rows(inset(area).width.min(56)).collect();
    canvas.lines(centred(inset(area), 56, rows.len() as u16), rows);
}
