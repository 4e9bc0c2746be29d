//! Rival tasks beside each other, and the choice of one.

use anyhow::Result;
use ratatui::layout::Rect;

use super::Form;
use crate::places::Places;
use crate::report::Rival;
use crate::ui::action::Action;
use crate::ui::deed::{Deed, Done};
use crate::ui::model::{Model, Seen};
use crate::ui::theme::Ink;
use crate::ui::view::{Ctx, Offer, View};
use crate::ui::widgets::canvas::{Canvas, Hit, below, beyond, inset, top};
use crate::ui::widgets::cursor::seek;
use crate::ui::widgets::doc::Doc;
use crate::ui::widgets::line::Line;
use crate::{client, journal};

const LABELS: u16 = 10;
const NARROWEST: u16 = 26;

#[derive(Default)]
pub struct Compare {
    seen: Seen,
    rivals: Vec<Rival>,
    chosen: usize,
    /// One reading at a time, so that an older one never replaces a newer.
    reading: bool,
}

fn rivals(places: &Places, ids: &[String]) -> Result<Vec<Rival>> {
    let rival = |id: &String| Rival::of(places, &journal::load(&places.journal(id))?, journal::now());
    // Most of the time goes to git's count of each one's lines.
    std::thread::scope(|scope| {
        let reading: Vec<_> = ids.iter().map(|id| scope.spawn(|| rival(id))).collect();
        reading.into_iter().map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    })
}

impl View for Compare {
    fn offers(&self, _: &Model) -> Vec<Offer> {
        vec![(Action::Open, "read its diff"), (Action::Adopt, "adopt"), (Action::Right, "next rival")]
    }

    fn arrange(&mut self, _: Rect, cx: &mut Ctx) {
        let Some(task) = cx.model.task().filter(|_| !self.reading && self.seen.is_behind_any_task(cx.model)) else {
            return;
        };
        self.reading = true;
        let mut ids: Vec<_> = task.spec.rivals.iter().chain([&task.spec.id]).cloned().collect();
        ids.sort();
        ids.dedup();
        if self.rivals.is_empty() {
            self.chosen = ids.iter().position(|id| id == task.id()).unwrap_or(0);
        }
        cx.load(
            move |places| rivals(places, &ids),
            |compare: &mut Self, rivals, cx| {
                compare.reading = false;
                match rivals {
                    Ok(rivals) => compare.rivals = rivals,
                    Err(error) => cx.fail(error),
                }
            },
        );
    }

    fn draw(&self, area: Rect, _: &Model, canvas: &mut Canvas) {
        let Some(first) = self.rivals.first() else { return super::empty(canvas, area, "Reading the rivals…") };
        let place = Line::of(format!("‹{}/{}›", self.chosen + 1, self.rivals.len()), Ink::Muted);
        let inside = inset(canvas.panel(area, Line::of("Compare", Ink::Strong), place, false));
        canvas.lines(inside, first.facts().map(|(label, _)| Line::of(label, Ink::Muted)));
        let room = beyond(inside, LABELS);
        let across = usize::from(room.width / NARROWEST).clamp(1, self.rivals.len());
        let width = (room.width / across as u16).min(60);
        let shown = self.rivals.iter().enumerate().skip((self.chosen + 1).saturating_sub(across)).take(across);
        for (column, (index, rival)) in (0..).zip(shown) {
            let area = Rect { width: width.saturating_sub(1), ..beyond(room, column * width) };
            let [facts @ .., _] = rival.facts();
            let summary = Doc::of(rival.summary.as_deref().unwrap_or_default());
            canvas.lines(below(beyond(area, 1), facts.len() as u16), summary.rows(area.width.saturating_sub(1)));
            canvas.lines(
                beyond(area, 1),
                facts.map(|(label, text)| Line::of(text, if label == "task" { Ink::Strong } else { Ink::Text })),
            );
            if index == self.chosen {
                canvas.choose(top(area, 1));
            }
            canvas.hits.push((area, Hit::Region(index)));
        }
    }

    fn act(&mut self, action: Action, cx: &mut Ctx) {
        let Some(id) = self.rivals.get(self.chosen).map(|rival| rival.id.clone()) else { return };
        match action {
            Action::Open => {
                cx.select(&id);
                cx.act(Action::Review);
            }
            Action::Adopt => {
                let question = Doc::of(&format!("Keep {id} and abort its rivals? It still needs your sign-off."));
                let adopt = move |_: &[String], _: &mut Ctx| {
                    let id = id.clone();
                    Ok(Some(Deed::new("Adopting", move |places| {
                        let aborted = client::adopt(places, &id)?.join(", ");
                        Ok(Done { select: Some(id), ..Done::saying(format!("Aborted {aborted}")) })
                    })))
                };
                cx.open(Form::new("Adopt", "adopt", adopt).saying(question));
            }
            Action::Left | Action::Right | Action::NextPanel => {
                self.chosen = seek(self.rivals.len(), self.chosen, action != Action::Left, |_| true).unwrap_or(0);
            }
            _ => {}
        }
    }

    fn click(&mut self, hit: Hit, _: &mut Ctx) {
        if let Hit::Region(index) = hit {
            self.chosen = index;
        }
    }
}
