//! What stands above the diff: the tree, its gates, and all that the person who signs should know.

use super::change::{Change, Span, edits};
use super::rows::{Link, Row, Shape};
use crate::engine::{Task, branch_of};
use crate::text::{headline, short, some_of};
use crate::ui::action::Action;
use crate::ui::describe;
use crate::ui::diff::File;
use crate::ui::diff::callout::RULES;
use crate::ui::model::Model;
use crate::ui::story;
use crate::ui::theme::Ink;
use crate::ui::widgets::doc::Doc;
use crate::ui::widgets::line::Line;

/// A longer list ends in a count.
const LISTED: usize = 6;
const LABEL: usize = 8;

struct Summary {
    rows: Vec<Row>,
    width: u16,
    /// For the next entry only.
    label: &'static str,
}

impl Summary {
    fn add(&mut self, line: Line, link: Option<Link>) {
        let (label, mut doc) = (Line::of(std::mem::take(&mut self.label), Ink::Muted), Doc::default());
        if self.width >= 60 {
            doc.hanging(label.padded(LABEL).join(line), LABEL + 2);
        } else {
            self.rows.extend((label.width() > 0).then(|| Row::Summary((label, None).into())));
            doc.item(line);
        }
        self.extend(&doc, link);
    }

    fn extend(&mut self, doc: &Doc, link: Option<Link>) {
        self.rows.extend(doc.rows(self.width.saturating_sub(2)).map(|row| Row::Summary((row, link.clone()).into())));
    }

    fn section(&mut self, label: &'static str, entries: impl IntoIterator<Item = (Line, Option<Link>)>) {
        self.label = label;
        entries.into_iter().for_each(|(line, link)| self.add(line, link));
        self.label = "";
    }
}

pub fn rows(change: &Change, task: &Task, model: &Model, shape: Shape) -> Vec<Row> {
    let mut summary = Summary { rows: Vec::new(), width: shape.width, label: "" };
    let mut head = Doc::default();
    head.line(Line::of(headline(task.spec.goal.trim_start().trim_start_matches('#'), 200), Ink::Strong));
    story::trouble(&mut head, task);
    summary.extend(&head, None);
    let onto = task.spec.origin.branch.as_ref().map(|base| format!(", from {base}")).unwrap_or_default();
    let tree =
        Line::of(short(&change.query.tree), Ink::Accent).and(format!(" on {}{onto}", branch_of(task.id())), Ink::Muted);
    summary.section("Tree", [(tree, None)]);
    summary.section("Gates", gates(task));

    let open = describe::unsettled(task);
    let none = open.is_empty().then(|| (Line::of("✓ ", Ink::Good).and("none open", Ink::Text), None));
    let issues = open.iter().take(LISTED).map(|&(id, finding, _)| {
        let line = Line::of("▲ ", describe::severity_ink(finding.severity)).join(describe::finding(id, finding));
        (line.and(format!(" {}", describe::place(finding)), Ink::Muted), Some(Link::Issue(id.to_owned())))
    });
    let more =
        (open.len() > LISTED).then(|| (Line::of(format!("  and {} more", open.len() - LISTED), Ink::Muted), None));
    summary.section("Issues", issues.chain(none).chain(more));
    summary.section("Flags", task.flags.iter().map(|flag| (story::flag(flag), Some(Link::Flag(flag.launch)))));
    summary.section("Check", callouts(change));

    let apart = edits(task).filter(|(by, edit)| edit.launch.is_none() || task.is_lead(by)).map(|(by, edit)| {
        let who = if edit.launch.is_none() { "you" } else { "the lead" };
        (
            Line::of("▲ ", Ink::Attention)
                .and(format!("{who} changed {}", some_of(&edit.paths, LISTED, String::clone)), Ink::Text),
            Some(Link::Span(Span::of(by, edit))),
        )
    });
    summary.section("Apart", apart);
    let since = model
        .memo
        .look_before(&change.query.tree)
        .filter(|seen| *seen != change.query.base && *seen != change.query.from);
    let since = since.map(|seen| {
        let text = format!("You last saw {}. Press {} for what changed since.", short(seen), model.key(Action::Range));
        (Line::of(text, Ink::Muted), Some(Link::Span(Span::Since(seen.to_owned()))))
    });
    summary.section("Since", since);
    let comments = model.memo.comments.iter().map(|comment| {
        let finding = comment.as_finding();
        let line = Line::of(format!("› {} ", describe::place(&finding)), Ink::Accent).and(finding.title, Ink::Text);
        (line, Some(Link::Comment(comment.clone())))
    });
    summary.section("Yours", comments);

    if !shape.listed {
        summary.rows.push(Row::Summary((Line::default(), None).into()));
        summary.rows.extend((0..change.diff.files.len()).map(Row::Listed));
    }
    if change.diff.files.is_empty() {
        summary.add(Line::of("No file differs.", Ink::Muted), None);
    }
    summary.rows
}

/// Whether it is read, its kind and its path; and its counts.
pub fn file_entry(file: &File, model: &Model) -> (Line, Line) {
    let read = model.memo.has_read(file);
    let mark = if read { Line::of("✓ ", Ink::Good) } else { Line::of("○ ", Ink::Muted) };
    let name =
        mark.and(format!("{} ", file.letter()), Ink::Muted).and(&file.path, if read { Ink::Muted } else { Ink::Text });
    (name, if file.binary { Line::of("binary", Ink::Attention) } else { counts(file.added, file.removed) })
}

pub fn counts(added: usize, removed: usize) -> Line {
    Line::of(format!("+{added}"), Ink::Good).and(" ", Ink::Text).and(format!("-{removed}"), Ink::Bad)
}

pub fn gates(task: &Task) -> Vec<(Line, Option<Link>)> {
    let entry = |name: &str, line: Line| (line, Some(Link::Gate(name.to_owned())));
    let mut entries = Vec::new();
    for name in task.sign_off_gates() {
        let (gate, state) = describe::gate(task, &name);
        let why = task.waivers.get(&name).map(|why| format!(": {why}")).unwrap_or_default();
        let before = if task.was_red(&name) { " (it was red before the task began)" } else { "" };
        entries.push(entry(&name, gate.and(" ", Ink::Text).join(state).and(why, Ink::Text).and(before, Ink::Muted)));
    }
    for name in task.unproven_gates() {
        let text = format!("!{name} proves nothing: it was red before the tests were written");
        entries.push(entry(name, Line::of("▲ ", Ink::Attention).and(text, Ink::Text)));
    }
    entries.extend(
        entries
            .is_empty()
            .then(|| (Line::of("▲ ", Ink::Attention).and("no gate has checked this tree", Ink::Text), None)),
    );
    entries
}

fn callouts(change: &Change) -> Vec<(Line, Option<Link>)> {
    let entry = |what: &str, text: String, path: &str| {
        (
            Line::of(format!("▲ {what}: "), Ink::Attention).and(text, Ink::Text),
            change.diff.file_at(path).map(Link::File),
        )
    };
    if change.is_cut {
        return vec![(Line::of("Reading the rest of the diff…", Ink::Muted), None)];
    }
    let by_reason = change.called_out.iter().filter(|(reason, _)| **reason != RULES);
    let mut entries: Vec<_> =
        by_reason.map(|(reason, paths)| entry(reason, some_of(paths, LISTED, String::clone), &paths[0])).collect();
    entries.extend(change.rules.iter().map(|(path, before, after)| {
        let growth = *after as i64 - *before as i64;
        entry(RULES, format!("{path} {} → {} ({growth:+} B)", describe::bytes(*before), describe::bytes(*after)), path)
    }));
    entries
}
