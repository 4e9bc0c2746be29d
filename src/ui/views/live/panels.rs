//! The panels beside the panes: tasks, flow, gates, issues, and their short and long forms.

use ratatui::layout::Rect;

use crate::engine::{Duty, Finding, Phase, Task};
use crate::ui::layout::Panel;
use crate::ui::model::Model;
use crate::ui::theme::Ink;
use crate::ui::widgets::canvas::{Canvas, below, inset};
use crate::ui::widgets::cursor::Cursor;
use crate::ui::widgets::line::Line;
use crate::ui::{describe, story};

/// Where `Enter` leads from a row.
#[derive(Clone, PartialEq)]
pub enum Goal {
    /// To whatever the task needs most.
    Primary,
    Task(String),
    Launch(u32),
    SignOff,
    Gate(String),
    Flag(u32),
    Issue(String),
}

type Row = ((Line, Line), Goal);

pub struct Listed {
    pub panel: Panel,
    pub area: Rect,
    pub cursor: Cursor,
    title: (&'static str, Line),
    rows: Vec<Row>,
    /// The row that stays in view while the user is not moving in the panel.
    present: usize,
}

impl Listed {
    pub fn new(panel: Panel) -> Self {
        Self {
            panel,
            area: Rect::ZERO,
            cursor: Cursor::default(),
            title: ("", Line::default()),
            rows: Vec::new(),
            present: 0,
        }
    }

    pub fn goal(&self) -> Option<&Goal> {
        self.rows.get(self.cursor.at).map(|(_, goal)| goal)
    }

    pub fn fill(&mut self, model: &Model, width: u16) {
        let Some(task) = model.task() else { return self.rows.clear() };
        let (muted, text) =
            (|text: String| Line::of(text, Ink::Muted), |line| ((line, Line::default()), Goal::Primary));
        (self.title, self.rows, self.present) = match self.panel {
            Panel::Tasks => {
                let row = |status| {
                    let (mark, ink) = describe::mark(status);
                    let name = Line::of(format!("{mark} "), ink).and(&status.id, Ink::Text);
                    (
                        (name, Line::of(describe::standing(status), ink).cut(usize::from(width) / 2)),
                        Goal::Task(status.id.clone()),
                    )
                };
                let at = model.position().unwrap_or(0);
                self.cursor.at = at;
                (("Tasks", muted(model.statuses.len().to_string())), model.statuses.iter().map(row).collect(), at)
            }
            Panel::Flow => {
                let (rows, present) = flow(task);
                (("Flow", muted(task.plan().flow.name.clone())), rows, present)
            }
            Panel::Gates => {
                let row = |name| (describe::gate(task, name), Goal::Gate(name.to_owned()));
                let flags = task.flags.iter().rev().map(|flag| {
                    let name = Line::of("⚑ ", Ink::Bad).and("red flag", Ink::Text);
                    ((name, Line::of(&flag.role, Ink::Bad)), Goal::Flag(flag.launch))
                });
                (("Gates", Line::default()), describe::gate_names(task).into_iter().map(row).chain(flags).collect(), 0)
            }
            Panel::Issues => (("Issues", muted(issue_tally(task))), issues(task), 0),
            Panel::Summary => (("", Line::default()), summary(task, width).map(|line| (line, Goal::Primary)).into(), 0),
            Panel::Story => {
                let rows = story::of_task(model, task).rows(width.saturating_sub(2)).map(text).collect();
                (("Story", Line::default()), rows, 0)
            }
            Panel::Pane | Panel::Grid => return,
        };
    }

    pub fn wanted_height(&self) -> Option<u16> {
        let rows = |most: usize| Some(1 + self.rows.len().clamp(1, most) as u16);
        match self.panel {
            Panel::Tasks => rows(10),
            Panel::Flow | Panel::Gates | Panel::Issues => rows(100),
            Panel::Summary => Some(2),
            Panel::Story | Panel::Pane | Panel::Grid => None,
        }
    }

    pub fn place(&mut self, area: Rect, focused: bool) {
        self.area = area;
        if self.panel == Panel::Story {
            return self.cursor.fit_view(self.rows.len(), below(area, 1).height);
        }
        if !focused {
            self.cursor.at = self.present;
        }
        self.cursor.fit(self.rows.len(), below(area, 1).height);
    }

    pub fn draw(&self, region: usize, focused: bool, canvas: &mut Canvas) {
        if self.panel == Panel::Summary {
            let rows = inset(self.area).rows().zip(&self.rows);
            return rows.for_each(|(row, ((left, right), _))| canvas.ends(row, left.clone(), right.clone()));
        }
        let title = Line::of(self.title.0, if focused { Ink::Focus } else { Ink::Strong });
        let inside = canvas.panel(self.area, title, self.title.1.clone(), focused);
        if self.rows.is_empty() {
            canvas.line(inset(inside), Line::of("none", Ink::Muted));
        }
        let chosen = (focused && self.panel != Panel::Story) || self.panel == Panel::Tasks;
        canvas.list(inside, &self.cursor, region, chosen, |index| self.rows[index].0.clone());
    }
}

/// The steps, with whoever works beside the present one, and the row of the present one.
fn flow(task: &Task) -> (Vec<Row>, usize) {
    let (steps, mut rows, mut present) = (&task.plan().flow.steps, Vec::new(), 0);
    for (index, step) in steps.iter().enumerate() {
        let latest = task.launches.iter().rfind(|launch| launch.order.step == index && launch.order.duty == Duty::Step);
        if index == task.cursor {
            present = rows.len();
        }
        rows.push((
            describe::step(task, index),
            latest.map_or(Goal::Primary, |launch| Goal::Launch(launch.order.number)),
        ));
        let beside = task.live_launches().filter(|launch| launch.order.duty != Duty::Step || step.roles.len() > 1);
        for launch in beside.filter(|_| index == task.cursor) {
            let (mark, _, ink) = describe::outcome(task, launch);
            let name = Line::of(format!("  {mark} "), ink).and(&launch.order.role, Ink::Text);
            rows.push(((name, Line::default()), Goal::Launch(launch.order.number)));
        }
        if step.sign_off || (index + 1 == steps.len() && !task.plan().flow.review_only) {
            let (mark, ink) = match &task.phase {
                _ if index > task.cursor => ("○", Ink::Muted),
                Phase::Done => ("✓", Ink::Good),
                _ if index < task.cursor => ("✓", Ink::Good),
                Phase::Waiting(_) if describe::is_signing(task) => ("▲", Ink::Attention),
                phase if *phase == Phase::Proving || describe::is_signing(task) => ("●", Ink::Running),
                _ => ("○", Ink::Muted),
            };
            if matches!(ink, Ink::Attention | Ink::Running) {
                present = rows.len();
            }
            rows.push(((Line::of(format!("{mark} "), ink).and("sign-off", Ink::Text), Line::default()), Goal::SignOff));
        }
    }
    (rows, present)
}

fn issues(task: &Task) -> Vec<Row> {
    let row = |(id, finding, _): (&str, &Finding, _)| {
        let line = Line::of(format!("{id} "), describe::severity_ink(finding.severity)).and(&finding.title, Ink::Text);
        ((line, Line::default()), Goal::Issue(id.to_owned()))
    };
    describe::unsettled(task).into_iter().map(row).collect()
}

fn issue_tally(task: &Task) -> String {
    match (task.list.open().count(), task.list.inbox().count()) {
        (0, 0) => String::new(),
        (open, 0) => format!("{open} open"),
        (open, inbox) => format!("{open} open {inbox} new"),
    }
}

/// The whole flow if it fits, else the present step; then the gates and the count of issues.
fn summary(task: &Task, width: u16) -> [(Line, Line); 2] {
    let spaced =
        |parts: Vec<Line>, gap: &str| parts.into_iter().reduce(|all, next| all.and(gap, Ink::Muted).join(next));
    let counted =
        |(name, counter): (Line, Line)| if counter.width() > 0 { name.and(" ", Ink::Text).join(counter) } else { name };
    let (rows, present) = flow(task);
    let mut steps: Vec<_> = rows.into_iter().map(|(row, _)| counted(row)).collect();
    let position = Line::of(format!("step {} of {}", task.cursor + 1, task.steps.len()), Ink::Muted);
    let first = match spaced(steps.clone(), " › ").filter(|all| all.width() + 2 <= usize::from(width)) {
        Some(all) => (all, Line::default()),
        None => (steps.swap_remove(present), position),
    };
    let gates = spaced(describe::gate_names(task).into_iter().map(|name| describe::gate(task, name).0).collect(), "  ");
    let open = describe::unsettled(task).len();
    let flags = if task.flags.is_empty() { String::new() } else { format!("⚑ {}  ", task.flags.len()) };
    let issues = Line::of(flags, Ink::Bad)
        .and(describe::count(open, "issue"), if open > 0 { Ink::Attention } else { Ink::Muted });
    [first, (gates.unwrap_or_else(|| Line::of("no gates", Ink::Muted)), issues)]
}
