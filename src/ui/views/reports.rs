//! The reports, as charts: where tokens and time went, what each subscription gave, and what coordination cost.

use anyhow::Result;
use ratatui::layout::Rect;

use super::Reader;
use crate::config::Config;
use crate::engine::Time;
use crate::journal;
use crate::places::Places;
use crate::report::{COORDINATION_LIMIT, Report, Split};
use crate::text::span;
use crate::ui::action::Action;
use crate::ui::describe;
use crate::ui::model::Model;
use crate::ui::theme::Ink;
use crate::ui::view::{Ctx, Offer, View};
use crate::ui::widgets::canvas::Canvas;
use crate::ui::widgets::doc::Doc;
use crate::ui::widgets::input::Typed;
use crate::ui::widgets::line::Line;

/// Each part has a texture of its own, so the bars read without colour.
const PARTS: [(&str, &str, Ink); 4] = [
    ("building", "█", Ink::Good),
    ("planning", "▓", Ink::Accent),
    ("review", "▒", Ink::Attention),
    ("handoffs", "░", Ink::Muted),
];

pub struct Reports {
    asked: bool,
    /// With what could not be read.
    report: Option<(Report, Vec<String>)>,
    /// What the charts were drawn for.
    width: Option<u16>,
    reader: Reader,
}

impl Default for Reports {
    fn default() -> Self {
        Self { asked: false, report: None, width: None, reader: Reader::new("Reports", Doc::of("Adding up…")) }
    }
}

fn load(places: &Places, now: Time) -> Result<(Report, Vec<String>)> {
    let (tasks, errors) = journal::load_all(places)?;
    let report = Report::of(&tasks, &Config::of_user(places)?, now);
    Ok((report, errors.iter().map(|error| format!("{error:#}")).collect()))
}

struct Charts {
    doc: Doc,
    label: usize,
    bar: usize,
}

impl Charts {
    fn row(&mut self, label: &str, bar: Line, figure: String) {
        let bar = bar.padded(self.bar).and(format!(" {figure}"), Ink::Text);
        self.doc.hanging(Line::plain(label).padded(self.label).and(" ", Ink::Text).join(bar), self.label + 1);
    }

    fn note(&mut self, text: String) {
        self.doc.hanging(Line::plain(" ".repeat(self.label + 1)).and(text, Ink::Muted), self.label + 1);
    }

    /// A bar for tokens and one for time, under one name.
    fn splits(&mut self, name: &str, tokens: Option<Split>, time: Split) {
        self.doc.line(Line::plain(name));
        self.split("  tokens", tokens);
        self.split("  time", Some(time));
    }

    fn split(&mut self, label: &str, split: Option<Split>) {
        let Some((split, tax)) = split.and_then(|split| Some((split, split.tax()?))) else {
            return self.row(label, Line::of("unknown", Ink::Muted), String::new());
        };
        let (mut bar, mut sum) = (Line::default(), 0);
        for (amount, (_, texture, ink)) in
            [split.building, split.planning, split.review, split.handoffs].into_iter().zip(PARTS)
        {
            sum += amount;
            let cells = self.cells(sum as f64 / split.total() as f64).saturating_sub(bar.width());
            bar = bar.and(texture.repeat(cells), ink);
        }
        self.row(label, bar, format!("tax {}", percent(tax).trim()));
    }

    fn share(&mut self, label: &str, share: f64, ink: Ink, figure: String) {
        let cells = self.cells(share);
        self.row(label, Line::of("█".repeat(cells), ink).and("·".repeat(self.bar - cells), Ink::Border), figure);
    }

    fn cells(&self, share: f64) -> usize {
        ((share * self.bar as f64).round() as usize).min(self.bar)
    }
}

fn percent(share: f64) -> String {
    format!("{:>3.0}%", share * 100.0)
}

fn charts(report: &Report, left_out: &[String], model: &Model, width: u16) -> Doc {
    let label = usize::from(width / 5).clamp(8, 24);
    let mut charts =
        Charts { doc: Doc::default(), label, bar: usize::from(width).saturating_sub(label + 16).clamp(4, 60) };
    report.warning.iter().for_each(|warning| charts.doc.item(Line::of("▲ ", Ink::Attention).and(warning, Ink::Text)));
    left_out.iter().for_each(|why| charts.doc.item(Line::of("✗ Left out: ", Ink::Bad).and(why, Ink::Text)));
    if report.tasks.is_empty() {
        charts.doc.text("There is nothing to report before the first task.", Ink::Muted);
        return charts.doc;
    }
    charts.doc.heading("Joining tax by flow: the share that did not go to building");
    let legend = PARTS.iter().fold(Line::default(), |line, (name, texture, ink)| {
        line.and(texture, *ink).and(format!("\u{a0}{name}  "), Ink::Muted)
    });
    charts.doc.line(legend);
    for flow in &report.flows {
        if flow.tasks == 0 {
            charts.doc.line(Line::plain(&flow.flow).padded(label + 1).and("no task to compare with", Ink::Muted));
            continue;
        }
        charts.splits(&flow.flow, flow.token_split, flow.time_split_ms);
        let tokens = flow.tokens_per_accepted.map(|count| format!(" and {} tokens", describe::tokens(count)));
        let each = flow.ms_per_accepted.map(|ms| format!(", each for {}{}", span(ms), tokens.unwrap_or_default()));
        charts.note(format!("{} of {} accepted{}", flow.accepted, flow.tasks, each.unwrap_or_default()));
    }
    charts.doc.heading("Subscriptions, last 30 days: share of agent time");
    let all_ms: u64 = report.subscriptions.iter().map(|bill| bill.ms).sum();
    for bill in &report.subscriptions {
        let money = |amount: Option<f64>| amount.map_or("unknown".to_owned(), |amount| format!("{amount:.2}"));
        charts.share(&bill.profile, bill.ms as f64 / all_ms.max(1) as f64, Ink::Accent, span(bill.ms));
        charts.note(format!(
            "{} accepted, {} of {} builds reworked, tokens {}",
            bill.accepted, bill.reworked, bill.builds, bill.tokens
        ));
        charts.note(format!(
            "price {}, per accepted task {}",
            money(bill.monthly_price),
            money(bill.cost_per_accepted)
        ));
    }
    charts.doc.heading(format!("Your coordination by week: keep it under {}", percent(COORDINATION_LIMIT).trim()));
    for (week, share) in report.weeks.iter().filter_map(|week| Some((week, week.coordination()?))) {
        let (ink, mark) = if share > COORDINATION_LIMIT { (Ink::Attention, " ▲") } else { (Ink::Good, "") };
        charts.share(&model.clock(week.ends, "%b %d"), share, ink, percent(share) + mark);
    }
    charts.doc.heading("Joining tax by task, the latest first");
    for task in report.tasks.iter().rev() {
        charts.splits(&task.id, task.token_split, task.time_split_ms);
    }
    charts.doc
}

impl View for Reports {
    fn offers(&self, model: &Model) -> Vec<Offer> {
        let mut offers = self.reader.offers(model);
        offers.extend((!self.is_typing()).then_some((Action::ExportCsv, "save as CSV")));
        offers
    }

    fn arrange(&mut self, area: Rect, cx: &mut Ctx) {
        if !std::mem::replace(&mut self.asked, true) {
            let now = (cx.model.now)();
            cx.load(
                move |places| load(places, now),
                |view: &mut Self, loaded, _| match loaded {
                    Ok(report) => view.report = Some(report),
                    Err(error) => view.reader.show(Doc::of(&format!("{error:#}"))),
                },
            );
        }
        if let Some((report, left_out)) = self.report.as_ref().filter(|_| self.width != Some(area.width)) {
            self.reader.show(charts(report, left_out, cx.model, area.width));
            self.width = Some(area.width);
        }
        self.reader.arrange(area, cx);
    }

    fn draw(&self, area: Rect, model: &Model, canvas: &mut Canvas) {
        self.reader.draw(area, model, canvas);
    }

    fn act(&mut self, action: Action, cx: &mut Ctx) {
        self.reader.act(action, cx);
    }

    fn is_typing(&self) -> bool {
        self.reader.is_typing()
    }

    fn type_in(&mut self, typed: &Typed, cx: &mut Ctx) {
        self.reader.type_in(typed, cx);
    }
}
