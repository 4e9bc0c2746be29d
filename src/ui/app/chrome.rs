//! The frame around every screen: tabs, what needs the user and the sandbox above; the task's state and the keys below.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::App;
use crate::client::screen::Scene;
use crate::engine::{Launch, Waiting};
use crate::ui::action::Action;
use crate::ui::model::needs_person;
use crate::ui::theme::Ink;
use crate::ui::view::Offer;
use crate::ui::views::{SCREENS, Screen};
use crate::ui::widgets::canvas::{Canvas, Hit, below, beyond, inset, top};
use crate::ui::widgets::line::Line;
use crate::ui::{answers, describe};

/// How the tabs other than the present one are written, from the widest on.
#[derive(Clone, Copy)]
enum Fit {
    Spaced,
    Close,
    Abbreviated,
    Keys,
}

const SMALLEST: (u16, u16) = (30, 10);

pub fn body(area: Rect) -> Rect {
    top(below(area, 1), area.height.saturating_sub(3))
}

pub fn is_too_small(area: Rect) -> bool {
    area.width < SMALLEST.0 || area.height < SMALLEST.1
}

/// The screen is about the selected task.
pub fn shows_task(screen: Action) -> bool {
    Screen::shown_by(screen).is_some_and(|screen| screen.of_task)
}

impl App {
    /// One frame: its cells, and where the panes and the cursor go.
    pub fn draw(&mut self, area: Rect) -> (Buffer, Scene) {
        self.area = area;
        self.arrange();
        let (mut buffer, look) = (Buffer::empty(area), &self.model.look);
        let theme = if self.light { &look.light } else { &look.dark };
        let mut canvas = Canvas {
            buffer: &mut buffer,
            theme,
            ascii: look.settings.ascii,
            scene: Scene::default(),
            hits: Vec::new(),
        };
        canvas.clear(area);
        if is_too_small(area) {
            let text = format!("Too small: Tenon needs {}x{}. The agents go on.", SMALLEST.0, SMALLEST.1);
            canvas.lines(area, Line::plain(text).wrap(area.width.into(), 0));
        } else {
            for layer in self.visible() {
                canvas.hits.clear();
                canvas.scene.cursor = None;
                layer.view.draw(body(area), &self.model, &mut canvas);
            }
            self.draw_header(top(area, 1), &mut canvas);
            self.draw_state(top(below(area, area.height - 2), 1), &mut canvas);
            self.draw_footer(below(area, area.height - 1), &mut canvas);
        }
        let Canvas { scene, hits, .. } = canvas;
        self.hits = hits;
        (buffer, scene)
    }

    fn draw_header(&self, row: Rect, canvas: &mut Canvas) {
        let model = &self.model;
        let in_force = model.task().map(|task| task.sandbox.as_str()).filter(|tier| !tier.is_empty());
        let sandbox = match in_force.unwrap_or(&model.sandbox) {
            "none" => Line::of("no sandbox ", Ink::Attention),
            tier => Line::of(format!("{tier} "), Ink::Muted),
        };
        let needing = model.statuses.iter().filter(|status| needs_person(status)).count();
        let header = |(fit, in_words): (Fit, bool)| {
            let needs = match needing {
                0 => String::new(),
                _ if !in_words => format!("▲{needing} "),
                1 => "▲ 1 needs you  ".to_owned(),
                _ => format!("▲ {needing} need you  "),
            };
            (self.tabs(fit), Line::of(needs, Ink::Attention).join(sandbox.clone()))
        };
        let fits = |(tabs, right): &(Vec<(Action, Line)>, Line)| {
            tabs.iter().map(|(_, line)| line.width()).sum::<usize>() + right.width() < usize::from(row.width)
        };
        let forms = [
            (Fit::Spaced, true),
            (Fit::Close, true),
            (Fit::Close, false),
            (Fit::Abbreviated, false),
            (Fit::Keys, false),
        ];
        let fullest = forms.into_iter().map(header).find(fits);
        let (tabs, right) = fullest.unwrap_or_else(|| {
            let (tabs, right) = header((Fit::Keys, false));
            (tabs.into_iter().filter(|(screen, _)| *screen == self.screen).collect(), right)
        });
        canvas.fill(row, Ink::Bar);
        let right_end = beyond(row, row.width.saturating_sub(right.width() as u16));
        canvas.hits.push((right_end, Hit::Action(Action::NextNeed)));
        buttons(canvas, row, tabs);
        canvas.line(right_end, right);
    }

    fn tabs(&self, fit: Fit) -> Vec<(Action, Line)> {
        let tab = |&Screen { action: screen, tab: name, .. }| {
            let key = self.model.key(screen);
            if screen == self.screen {
                return (screen, Line::of(format!(" {key} {name} "), Ink::Tab));
            }
            let name = match fit {
                Fit::Spaced | Fit::Close => format!(" {name}"),
                Fit::Abbreviated => format!(" {}", &name[..3]),
                Fit::Keys => String::new(),
            };
            let (left, right) = match fit {
                Fit::Spaced => (" ", " "),
                _ if screen < self.screen => ("", " "),
                _ => (" ", ""),
            };
            (screen, Line::of(format!("{left}{key}"), Ink::Muted).and(name + right, Ink::Text))
        };
        SCREENS.iter().map(tab).collect()
    }

    fn draw_state(&self, row: Rect, canvas: &mut Canvas) {
        if let Some((text, ink)) = &self.notice {
            // A long notice lies over the screen, since growing would resize the panes.
            let rows = Line::of(text, *ink).wrap(usize::from(row.width) - 2, 0);
            let height = rows.len().min(row.y.into()) as u16;
            let area = Rect { y: row.y + 1 - height, height, ..row };
            canvas.clear(area);
            canvas.fill(area, Ink::Bar);
            return canvas.lines(inset(area), rows);
        }
        canvas.fill(row, Ink::Bar);
        if let Some(status) = self.model.status() {
            let (mark, ink) = describe::mark(status);
            let line = Line::of(format!("{mark} "), ink).and(&status.id, Ink::Strong);
            let line = line.cut(usize::from(row.width) / 3).and("  ", Ink::Text);
            let base = self.model.task().and_then(|task| task.spec.origin.branch.as_ref());
            let why = match base {
                _ if self.model.is_demo && status.waiting == Some(Waiting::Confirm) => {
                    "the demo confirms the lead's decision for you".to_owned()
                }
                Some(base) if status.landed => format!("{} into {base}", describe::why(status)),
                _ => describe::why(status),
            };
            let line = line.and(describe::standing(status), ink).and(" · ", Ink::Muted).and(why, Ink::Text);
            canvas.line(inset(row), line);
        }
    }

    fn draw_footer(&self, row: Rect, canvas: &mut Canvas) {
        let hint = |(action, word): Offer| {
            (action, Line::of(format!(" {}", self.model.key(action)), Ink::Key).and(format!(" {word} "), Ink::Text))
        };
        if self.model.keyboard.is_some() {
            let (_, back) = hint((Action::Focus, "back to Tenon"));
            canvas.line(
                row,
                match self.model.typed_to().is_some_and(Launch::is_live) {
                    true => back.and(" All other keys go to the agent.", Ink::Muted),
                    false => back.and(" This pane has ended.", Ink::Attention),
                },
            );
            return;
        }
        let (wished, fixed) = self.hints();
        let fixed: Vec<_> = fixed.into_iter().map(hint).collect();
        let mut room = usize::from(row.width).saturating_sub(fixed.iter().map(|(_, line)| line.width()).sum());
        let right = beyond(row, room as u16);
        let fitting = wished.into_iter().map(hint).map_while(|(action, line)| {
            room = room.checked_sub(line.width())?;
            Some((action, line))
        });
        buttons(canvas, row, fitting.collect());
        buttons(canvas, right, fixed);
    }

    /// What works here, the most useful first, and what is shown whatever the width.
    fn hints(&self) -> (Vec<Offer>, Vec<Offer>) {
        let (model, view) = (&self.model, &self.top().view);
        let mut hints: Vec<Offer> = view.offers(model).into_iter().filter(|(_, word)| !word.is_empty()).collect();
        let mut fixed = Vec::new();
        if !view.is_typing() {
            let elsewhere =
                model.statuses.iter().any(|it| needs_person(it) && Some(it.id.as_str()) != model.selected());
            let waits = model.task().and_then(|task| task.waiting()).is_some_and(|(kind, _)| kind != Waiting::Agent);
            if elsewhere {
                hints.insert(if waits { hints.len() } else { hints.len().min(2) }, (Action::NextNeed, "next ▲"));
            }
            let talk = hints.iter().position(|(action, _)| *action == Action::Talk).map(|at| hints.remove(at));
            hints.extend(talk);
            if self.stack.is_empty() && self.screen == Action::Live {
                let leave = if model.is_demo { "end demo" } else { "detach" };
                hints.extend([(Action::Close, leave), (Action::New, "new task"), (Action::Palette, "actions")]);
            } else {
                hints.extend([(Action::Back, "back"), (Action::Palette, "actions")]);
            }
            let has_pane = model.task().is_some_and(answers::has_live_pane);
            fixed.extend(has_pane.then_some((Action::Focus, "agent")));
            fixed.push((Action::Help, "keys"));
        }
        let (offered, mut seen) = (self.offered(), fixed.iter().map(|(action, _)| *action).collect::<Vec<_>>());
        hints.retain(|&(action, _)| {
            let key = model.look.keymap.keys(action).first();
            let shadowed = key.is_some_and(|&key| model.look.keymap.action(key, &offered) != Some(action));
            let fresh = !seen.contains(&action);
            seen.push(action);
            fresh && !shadowed && self.refusal(action).is_none()
        });
        (hints, fixed)
    }
}

/// Draws lines one after the other, each of which can be clicked.
fn buttons(canvas: &mut Canvas, mut row: Rect, buttons: Vec<(Action, Line)>) {
    for (action, line) in buttons {
        let width = canvas.line(row, line) - row.x;
        canvas.hits.push((Rect { width, ..row }, Hit::Action(action)));
        row = beyond(row, width);
    }
}
