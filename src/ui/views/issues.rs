//! The inbox, the issues and what was dismissed, with the user's power to overrule the lead.

use ratatui::layout::Rect;

use super::{Choice, Field, Form, Picker, Reader};
use crate::engine::{Command, Fate, Finding, IssueState, Merge, Reasoned, Severity, Task, Triage};
use crate::ui::action::{Action, Group};
use crate::ui::app::Request;
use crate::ui::deed::Deed;
use crate::ui::model::{Model, Seen};
use crate::ui::theme::Ink;
use crate::ui::view::{Ctx, Offer, Target, View, searching};
use crate::ui::widgets::canvas::{Canvas, Hit, below, inset, list_and_detail};
use crate::ui::widgets::cursor::Cursor;
use crate::ui::widgets::doc::Doc;
use crate::ui::widgets::input::{Search, Typed};
use crate::ui::widgets::line::Line;
use crate::ui::{describe, programs};

#[derive(Default)]
pub struct Issues {
    seen: Seen,
    /// The ids in the list, by state and then by severity.
    shown: Vec<String>,
    cursor: Cursor,
    search: Search,
    /// Only what is open, or only what is settled.
    only_open: Option<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Inbox,
    Open,
    Closed,
    Dismissed,
}

/// A finding or an issue.
struct Entry<'a> {
    id: &'a str,
    finding: &'a Finding,
    standing: Standing,
    by: &'a str,
    step: &'a str,
    /// Why it was closed or dismissed.
    why: Option<&'a str>,
    dismissed_by: Option<&'a str>,
}

impl Standing {
    fn shown(self) -> (&'static str, Ink) {
        match self {
            Self::Inbox => ("inbox", Ink::Accent),
            Self::Open => ("open", Ink::Text),
            Self::Closed => ("closed", Ink::Good),
            Self::Dismissed => ("dismissed", Ink::Muted),
        }
    }

    fn is_open(self) -> bool {
        self <= Self::Open
    }
}

impl<'a> Entry<'a> {
    /// Nothing for a finding that has become an issue.
    fn of(task: &'a Task, id: &str) -> Option<Self> {
        if let Some(issue) = task.list.issue(id) {
            let standing = if issue.state == IssueState::Open { Standing::Open } else { Standing::Closed };
            let (id, finding, by, step) = (&issue.id, &issue.finding, &issue.by, &issue.step);
            return Some(Self { id, finding, standing, by, step, why: issue.why.as_deref(), dismissed_by: None });
        }
        let raised = task.list.finding(id)?;
        let (standing, why, dismissed_by) = match &raised.fate {
            None => (Standing::Inbox, None, None),
            Some(Fate::Dismissed { by, why }) => (Standing::Dismissed, Some(why.as_str()), Some(by.as_str())),
            Some(Fate::Accepted { .. } | Fate::Merged { .. }) => return None,
        };
        Some(Self {
            id: &raised.id,
            finding: &raised.finding,
            standing,
            by: &raised.by,
            step: &raised.step,
            why,
            dismissed_by,
        })
    }

    fn detail(&self, task: &Task) -> Doc {
        let (mut doc, place) = (Doc::default(), describe::place(self.finding));
        doc.line(describe::finding(self.id, self.finding));
        if !place.is_empty() {
            doc.field("where", Line::of(place, Ink::Accent));
        }
        doc.field("raised", Line::plain(format!("by {} at {}", self.by, self.step)));
        match (self.why, self.dismissed_by) {
            (Some(why), Some(by)) => doc.field("why not", Line::plain(why).and(format!(" ({by})"), Ink::Muted)),
            (Some(why), None) => doc.field("closed", Line::plain(why)),
            (None, _) => {}
        }
        let merged = |fate: &Fate| matches!(fate, Fate::Merged { issue } if issue == self.id);
        for raised in task.list.findings.iter().filter(|raised| raised.fate.as_ref().is_some_and(merged)) {
            doc.field(
                "merged",
                describe::finding(&raised.id, &raised.finding).and(format!(" ({})", raised.by), Ink::Muted),
            );
        }
        if let Some(repro) = &self.finding.repro {
            doc.gap();
            doc.text(repro, Ink::Text);
        }
        doc
    }
}

impl Issues {
    pub fn go_to(&mut self, id: String) {
        *self = Self { shown: vec![id], ..Self::default() };
    }

    fn entry<'a>(&self, model: &'a Model) -> Option<Entry<'a>> {
        Entry::of(model.task()?, self.shown.get(self.cursor.at)?)
    }

    /// The cursor stays on its entry while that is open, and otherwise on its row, for the next to triage.
    fn list(&mut self, task: &Task) {
        let ids = task.list.findings.iter().map(|it| &it.id).chain(task.list.issues.iter().map(|it| &it.id));
        let mut entries: Vec<_> = ids.filter_map(|id| Entry::of(task, id)).collect();
        entries.retain(|it| {
            let path = it.finding.path.as_deref().unwrap_or_default();
            let texts = [it.id, &it.finding.title, path, it.by, it.finding.severity.name(), it.standing.shown().0];
            self.only_open.is_none_or(|open| it.standing.is_open() == open) && self.search.passes(texts)
        });
        entries.sort_by_key(|entry| (entry.standing, entry.finding.severity));
        let chosen = self.shown.get(self.cursor.at);
        let kept = entries.iter().position(|it| Some(it.id) == chosen.map(String::as_str) && it.standing.is_open());
        self.cursor.at = kept.unwrap_or(self.cursor.at);
        self.shown = entries.iter().map(|entry| entry.id.to_owned()).collect();
    }

    fn triage(&self, action: Action, task: &Task, entry: &Entry, cx: &mut Ctx) {
        let (id, finding) = (entry.id.to_owned(), entry.finding);
        match action {
            Action::Take => {
                cx.perform(Deed::command(task, Command::Triage(Triage { accept: vec![id], ..Triage::default() })))
            }
            Action::Dismiss => {
                let title = format!("{} {id}", if entry.standing == Standing::Inbox { "Dismiss" } else { "Close" });
                let dismiss = move |values: &[String]| {
                    let dismiss = vec![Reasoned { id: id.clone(), why: values[0].clone() }];
                    Command::Triage(Triage { dismiss, ..Triage::default() })
                };
                let form = Form::command(&title, "settle it", dismiss).saying(Doc::of(&finding.title));
                cx.open(form.with(Field::lines("Why", "")).with_draft(cx.model));
            }
            Action::Merge => {
                let others = task.list.open().filter(|issue| issue.id != id);
                let (ids, choices): (Vec<_>, _) =
                    others.map(|it| (it.id.clone(), Choice::new(&it.id, &it.finding.title))).unzip();
                cx.open(Picker::new(&format!("Merge {id} into"), choices, move |index, cx| {
                    let merge =
                        Triage { merge: vec![Merge { id: id.clone(), into: ids[index].clone() }], ..Triage::default() };
                    cx.model
                        .task()
                        .into_iter()
                        .for_each(|task| cx.perform(Deed::command(task, Command::Triage(merge.clone()))));
                }));
            }
            Action::EditIssue => finding.path.iter().for_each(|path| {
                cx.perform(programs::edit_file(cx.model, task, path.into(), finding.line.unwrap_or(1)));
            }),
            Action::Open => cx.open(Reader::new(entry.id, entry.detail(task))),
            Action::Right => finding.path.iter().for_each(|path| cx.reveal(Target::Line(path.clone(), finding.line))),
            Action::Copy => cx.request(Request::Copy(entry.detail(task).plain_text())),
            _ => {}
        }
    }
}

fn add_form(model: &Model) -> Form {
    const SEVERITIES: [Severity; 3] = [Severity::Blocker, Severity::Major, Severity::Minor];
    let add = |values: &[String]| {
        let given = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
        let numbered = values[2].rsplit_once(':').and_then(|(path, line)| Some((path, Some(line.parse().ok()?))));
        let (path, line) = numbered.unwrap_or((&values[2], None));
        let severity = SEVERITIES.into_iter().find(|it| it.name() == values[1]).unwrap_or_default();
        let finding = Finding { title: values[0].clone(), severity, path: given(path), line, repro: given(&values[3]) };
        Command::Triage(Triage { add: vec![finding], ..Triage::default() })
    };
    Form::command("Add an issue", "add", add)
        .with(Field::line("Title", ""))
        .with(Field::choice("Severity", SEVERITIES.map(|it| it.name().to_owned()), 1))
        .with(Field::line("File:line", ""))
        .with(Field::lines("How to see it (optional)", ""))
        .with_draft(model)
}

fn export_form(task: &Task) -> Form {
    let page = crate::report::issue_list::markdown(task);
    let save = move |values: &[String], cx: &mut Ctx| {
        let page = page.clone();
        if values[0].is_empty() {
            cx.request(Request::Copy(page));
            return Ok(None);
        }
        Ok(Some(programs::save(&values[0], move |_| Ok(page.into_bytes()))))
    };
    Form::new("Export as Markdown", "export", save)
        .saying(Doc::of("With no file name, the list goes to the clipboard."))
        .with(Field::line("File", &format!("{}-issues.md", task.id())))
}

impl View for Issues {
    fn offers(&self, model: &Model) -> Vec<Offer> {
        let standing = self.entry(model).map(|entry| entry.standing);
        let mut offers: Vec<Offer> = self.search.is_shown().then_some((Action::Back, "clear")).into_iter().collect();
        offers.extend([
            (Action::Take, if standing == Some(Standing::Closed) { "reopen" } else { "accept" }),
            (Action::Dismiss, if standing == Some(Standing::Inbox) { "dismiss" } else { "close" }),
            (Action::Right, "see in diff"),
            (Action::Filter, "filter"),
            (Action::AddIssue, "add"),
            (Action::Export, "export"),
            (Action::Merge, "merge"),
            (Action::ShowState, "open or settled"),
        ]);
        offers.extend(Group::Issues.actions().map(|action| (action, "")));
        if self.search.typing { searching() } else { offers }
    }

    fn arrange(&mut self, area: Rect, cx: &mut Ctx) {
        if let Some(task) = cx.model.task().filter(|_| self.seen.is_behind(cx.model)) {
            self.list(task);
        }
        self.cursor
            .fit(self.shown.len(), below(list_and_detail(self.search.above(area), self.shown.len()).0, 1).height);
    }

    fn draw(&self, area: Rect, model: &Model, canvas: &mut Canvas) {
        let Some(task) = model.task() else { return super::empty(canvas, area, "A task's issues will show here.") };
        let (list, detail) = list_and_detail(self.search.above(area), self.shown.len());
        let title = ["Issues", "Open issues", "Settled issues"][self.only_open.map_or(0, |open| 2 - usize::from(open))];
        let tally = format!("{} in the inbox · {} open", task.list.inbox().count(), task.list.open().count());
        let inside = canvas.panel(list, Line::of(title, Ink::Strong), Line::of(tally, Ink::Muted), false);
        let column = 2 + task.list.findings.len().max(task.list.issues.len()).max(1).ilog10() as usize;
        canvas.list(inside, &self.cursor, 0, true, |row| {
            let Some(Entry { id, finding, standing, .. }) = Entry::of(task, &self.shown[row]) else {
                return Default::default();
            };
            let faded = |ink| if standing.is_open() { ink } else { Ink::Muted };
            let severity = Line::of(finding.severity.name(), faded(describe::severity_ink(finding.severity)));
            let line = Line::of(id, faded(Ink::Strong)).padded(column + 1).join(severity.padded(8));
            let place = if list.width >= 76 {
                Line::of(describe::place(finding), Ink::Muted).cut_start(0, 24)
            } else {
                Line::default()
            };
            let (word, ink) = standing.shown();
            let state = if list.width >= 76 { format!(" {word:>9}") } else { word.to_owned() };
            (line.and(&finding.title, faded(Ink::Text)).with_matches(self.search.pattern()), place.and(state, ink))
        });
        if self.shown.is_empty() {
            let filtered = self.search.is_shown() || self.only_open.is_some();
            super::empty(canvas, inside, if filtered { "Nothing matches." } else { "Nobody has raised a finding." });
        }
        let text = inset(canvas.panel(detail, Line::of("Detail", Ink::Strong), Line::default(), false));
        self.entry(model).into_iter().for_each(|entry| canvas.lines(text, entry.detail(task).rows(text.width)));
        if detail.x > list.x {
            canvas.border(list.right(), list);
        }
        self.search.draw(canvas, area);
    }

    fn act(&mut self, action: Action, cx: &mut Ctx) {
        match action {
            _ if self.search.act(action) => {}
            Action::ShowState => self.only_open = self.only_open.map_or(Some(true), |open| open.then_some(false)),
            Action::AddIssue => cx.open(add_form(cx.model)),
            Action::Export => cx.model.task().into_iter().for_each(|task| cx.open(export_form(task))),
            _ => {
                self.cursor.step(action);
                let chosen = cx.model.task().zip(self.entry(cx.model));
                return chosen.into_iter().for_each(|(task, entry)| self.triage(action, task, &entry, cx));
            }
        }
        self.seen = Seen::default();
    }

    fn refusal(&self, action: Action, model: &Model) -> Option<String> {
        let why = match (action, self.entry(model)) {
            (Action::AddIssue | Action::Export, _) if model.task().is_none() => "there is no task yet",
            (Action::Take | Action::Dismiss | Action::Merge | Action::EditIssue | Action::Right, None) => {
                "nothing is selected"
            }
            (Action::Take, Some(entry)) if entry.standing == Standing::Open => "it is an open issue already",
            (Action::Dismiss, Some(entry)) if !entry.standing.is_open() => "it is settled already",
            (Action::Merge, Some(entry)) if model.task()?.list.open().all(|issue| issue.id == entry.id) => {
                "no other issue is open"
            }
            (Action::EditIssue | Action::Right, Some(entry)) if entry.finding.path.is_none() => "it names no file",
            _ => return None,
        };
        Some(why.to_owned())
    }

    fn is_typing(&self) -> bool {
        self.search.typing
    }

    fn type_in(&mut self, typed: &Typed, _: &mut Ctx) {
        self.search.take(typed);
        self.seen = Seen::default();
    }

    fn click(&mut self, hit: Hit, _: &mut Ctx) {
        if let Hit::Item { index, .. } = hit {
            self.cursor.at = index;
        }
    }
}
