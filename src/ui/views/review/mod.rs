//! The task's change as a code review, and the only place where a tree is approved.

mod change;
mod dialogs;
mod draw;
mod rows;
mod summary;

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use ratatui::layout::Rect;

pub use self::change::Span;
use self::change::{Change, Query};
use self::rows::{Link, Notes, Row, Shape};
use super::Reader;
use crate::engine::Task;
use crate::ui::action::{Action, Group};
use crate::ui::app::Request;
use crate::ui::diff::highlight::{self, Marks};
use crate::ui::diff::{File, Kind};
use crate::ui::memo::Spot;
use crate::ui::model::{Model, Seen};
use crate::ui::view::{Ctx, Offer, Target, View, searching};
use crate::ui::widgets::canvas::{Canvas, Hit, below, beyond};
use crate::ui::widgets::cursor::{Cursor, seek};
use crate::ui::widgets::input::{Search, Typed};
use crate::ui::{answers, describe, programs};

/// From these widths on, the screen has room for the file list, and the diff for two columns.
const LIST_FROM: u16 = 120;
const SIDES_FROM: u16 = 150;

const CONTEXTS: [u32; 6] = [0, 1, 3, 10, 40, 1_000_000];
const USUAL_CONTEXT: isize = 2;

/// The regions that can be clicked.
const DIFF: usize = 0;
const FILES: usize = 1;

#[derive(Default)]
pub struct Review {
    seen: Seen,
    area: Rect,
    span: Span,
    /// Steps away from the usual context.
    context: isize,
    ignore_whitespace: bool,
    /// The user's choices, where they have overruled the width.
    sides: Option<bool>,
    list: Option<bool>,
    /// The cursor is in the old file's column.
    on_old_side: bool,
    asked: Option<Query>,
    change: Option<Change>,
    failure: Option<String>,
    /// Absent once they are out of date.
    notes: Option<Notes>,
    rows: Vec<Row>,
    /// What `rows` were made for.
    shape: Option<Shape>,
    cursor: Cursor,
    files: Cursor,
    /// Where to go once the rows are made.
    wanted: Option<Spot>,
    /// By the first line of each run.
    syntax: HashMap<usize, Vec<Marks>>,
    highlighting: bool,
    search: Search,
}

impl Review {
    pub fn go_to(&mut self, path: String, line: Option<u32>) {
        (self.wanted, self.span, self.shape) = (Some(Spot { path, line, removed: false }), Span::All, None);
    }

    pub fn narrow_to(&mut self, span: Span) {
        self.span = span;
    }

    /// The file list, if it is shown, and the diff.
    fn split(&self, area: Rect) -> (Option<Rect>, Rect) {
        let (area, width) = (self.search.above(area), (area.width / 4).clamp(24, 44));
        match self.list.unwrap_or(area.width >= LIST_FROM) && area.width >= 60 {
            true => (Some(Rect { width, ..area }), beyond(area, width + 1)),
            false => (None, area),
        }
    }

    fn file_index(&self) -> Option<usize> {
        self.rows.get(self.cursor.at)?.file(&self.change.as_ref()?.diff)
    }

    fn file(&self) -> Option<&File> {
        self.change.as_ref()?.diff.files.get(self.file_index()?)
    }

    fn line_index(&self) -> Option<usize> {
        self.rows.get(self.cursor.at)?.line(self.on_old_side)
    }

    /// What the cursor is on, in terms that outlast this diff.
    fn spot(&self) -> Option<Spot> {
        let line = self.line_index().and_then(|index| self.change.as_ref()?.diff.lines.get(index));
        let removed = line.is_some_and(|line| line.kind == Kind::Removed);
        let line = line.map(|line| if removed { line.old } else { line.new });
        Some(Spot { path: self.file()?.path.clone(), line, removed })
    }

    fn ask(&mut self, task: &Task, cx: &mut Ctx) {
        let query =
            Query::new(task, &self.span, CONTEXTS[(USUAL_CONTEXT + self.context) as usize], self.ignore_whitespace);
        if self.asked.as_ref() != Some(&query) {
            self.load(query, self.change.is_none() && self.wanted.is_none(), cx);
        }
    }

    fn load(&mut self, query: Query, start_only: bool, cx: &mut Ctx) {
        self.asked = Some(query.clone());
        let asked = query.clone();
        cx.load(
            move |places| Change::load(places, query, start_only),
            move |review: &mut Self, loaded, cx| {
                if review.asked == Some(asked) {
                    review.take(loaded, cx);
                }
            },
        );
    }

    fn take(&mut self, loaded: anyhow::Result<Change>, cx: &mut Ctx) {
        let queries = self.change.as_ref().zip(loaded.as_ref().ok()).map(|(old, new)| (&old.query, &new.query));
        let queries = queries.filter(|(old, new)| old.from == new.from);
        let by_user = cx.model.task().and_then(|task| task.edits.last()).is_some_and(|edit| edit.launch.is_none());
        if queries.is_some_and(|(old, new)| old.tree != new.tree) {
            cx.say(format!("The tree has changed. Press {} to see only what is new.", cx.model.key(Action::Range)));
        }
        // New work from a role is read from its summary on.
        if queries.is_some_and(|(old, new)| old.tree == new.tree || by_user) {
            self.wanted = self.wanted.take().or_else(|| self.spot());
        } else {
            self.cursor.jump(0);
        }
        self.failure = loaded.as_ref().err().map(|error| format!("{error:#}"));
        (self.change, self.notes, self.rows, self.syntax) = (loaded.ok(), None, Vec::new(), HashMap::new());
        match self.change.as_ref().map(|change| (change.query.clone(), change.is_cut)) {
            Some((query, true)) => self.load(query, false, cx),
            Some((query, false)) => cx.remember(move |memo| memo.look_at(&query.tree)),
            None => {}
        }
    }

    fn make_rows(&mut self, shape: Shape, task: &Task, model: &Model) {
        let Some(change) = &self.change else { return };
        let (here, count) = (self.spot(), self.rows.len());
        let notes = self.notes.get_or_insert_with(|| rows::notes(&change.diff, task, model));
        rows::make(&mut self.rows, change, notes, task, model, shape);
        let wanted = self.wanted.take_if(|_| !change.is_cut).or(here.filter(|_| self.rows.len() != count));
        if let Some(row) = wanted.and_then(|spot| rows::find(&self.rows, &change.diff, &spot)) {
            (self.cursor.top, self.cursor.at) =
                (row.saturating_sub(self.cursor.at.saturating_sub(self.cursor.top)), row);
        }
        self.shape = Some(shape);
    }

    /// Has the first run in view that lacks colours highlighted, one run at a time.
    fn highlight(&mut self, cx: &mut Ctx) {
        let Some(diff) = self.change.as_ref().map(|change| change.diff.clone()).filter(|_| !self.highlighting) else {
            return;
        };
        let lines = self.rows[self.cursor.in_view()].iter().flat_map(|row| [row.line(true), row.line(false)]).flatten();
        let Some(run) =
            lines.map(|line| highlight::run_around(&diff, line)).find(|run| !self.syntax.contains_key(&run.start))
        else {
            return;
        };
        self.highlighting = true;
        cx.load(
            move |_| (highlight::syntax(&diff, run.clone()), run.start, diff),
            |review: &mut Self, (marks, start, diff), _| {
                review.highlighting = false;
                if review.change.as_ref().is_some_and(|change| std::sync::Arc::ptr_eq(&change.diff, &diff)) {
                    review.syntax.insert(start, marks);
                }
            },
        );
    }

    fn jump(&mut self, forward: bool, wanted: impl Fn(&Row) -> bool) -> bool {
        let found = seek(self.rows.len(), self.cursor.at, forward, |row| wanted(&self.rows[row]));
        found.inspect(|&row| self.cursor.jump(row)).is_some()
    }

    fn go_to_file(&mut self, file: usize) {
        self.jump(true, |row| matches!(row, Row::File(index) if *index == file));
    }

    fn go_to_match(&mut self, forward: bool, cx: &mut Ctx) {
        let (Some(change), Some(pattern)) = (&self.change, self.search.pattern().cloned()) else { return };
        let diff = change.diff.clone();
        if !self.jump(forward, |row| row.texts(&diff).any(|text| pattern.is_match(text))) {
            cx.say(self.search.miss());
        }
    }

    /// Goes on to the next file that is not read.
    fn mark_read(&mut self, cx: &mut Ctx) {
        let Some(diff) = self.change.as_ref().map(|change| change.diff.clone()) else { return };
        let (here, memo) = (self.file_index(), &cx.model.memo);
        if let Some(file) = here.map(|index| &diff.files[index]) {
            let (path, version) = (file.path.clone(), file.version());
            if memo.has_read(file) {
                return cx.remember(move |memo| _ = memo.read.remove(&path));
            }
            cx.remember(move |memo| _ = memo.read.insert(path, version));
        }
        if !self.jump(
            true,
            |row| matches!(row, Row::File(file) if Some(*file) != here && !memo.has_read(&diff.files[*file])),
        ) {
            self.cursor.jump(0);
            cx.say("You have read every file.");
        }
    }

    fn open(&mut self, task: &Task, cx: &mut Ctx) {
        match self.rows.get(self.cursor.at).and_then(Row::link) {
            Some(Link::File(file)) => self.go_to_file(file),
            Some(Link::Issue(id)) => cx.reveal(Target::Issue(id)),
            Some(Link::Flag(launch)) => cx.open(Reader::undone(cx.model, task, launch)),
            Some(Link::Span(span)) => self.span = span,
            Some(Link::Comment(comment)) => cx.open(dialogs::comment(comment.spot, comment.quote, cx.model)),
            Some(Link::Gate(name)) => {
                describe::latest_result(task, &name)
                    .into_iter()
                    .for_each(|result| cx.open(Reader::gate(cx.model, task, result)));
            }
            None if self.file().is_some() => self.comment(cx),
            None => _ = self.jump(true, |row| matches!(row, Row::File(_))),
        }
    }

    fn comment(&self, cx: &mut Ctx) {
        let line = self.line_index().and_then(|index| self.change.as_ref()?.diff.lines.get(index));
        if let Some(spot) = self.spot() {
            cx.open(dialogs::comment(spot, line.map(|line| line.text.clone()).unwrap_or_default(), cx.model));
        }
    }
}

impl View for Review {
    fn offers(&self, model: &Model) -> Vec<Offer> {
        if self.search.typing {
            return searching();
        }
        let mut offers = Vec::new();
        if self.search.is_shown() {
            offers.extend([(Action::NextMatch, "next"), (Action::PreviousMatch, "previous"), (Action::Back, "clear")]);
        }
        offers.extend((self.span != Span::All).then_some((Action::Back, "all changes")));
        offers
            .extend(self.line_index().filter(|_| model.memo.comments.is_empty()).map(|_| (Action::Comment, "comment")));
        let has_link = self.rows.get(self.cursor.at).and_then(Row::link).is_some();
        let (approve, reject) = ((Action::Approve, "approve"), (Action::Reject, "reject"));
        offers.extend(if model.memo.comments.is_empty() {
            [approve, reject]
        } else {
            [(Action::Reject, "send comments"), approve]
        });
        offers.extend(has_link.then_some((Action::Open, "open")));
        offers.extend([
            (Action::Comment, "comment"),
            (Action::MarkRead, if self.file().is_some() { "mark read" } else { "start reading" }),
        ]);
        offers.extend(
            model
                .task()
                .map(answers::hints)
                .unwrap_or_default()
                .into_iter()
                .filter(|(it, _)| !matches!(it, Action::Pause | Action::Talk | Action::Review)),
        );
        offers.extend([
            (Action::NextHunk, "hunk"),
            (Action::Edit, "edit"),
            (Action::Range, "which changes"),
            (Action::ApproveAndLand, "approve and land"),
        ]);
        offers.extend(Group::Review.actions().map(|action| (action, "")));
        offers
    }

    fn arrange(&mut self, area: Rect, cx: &mut Ctx) {
        let Some(task) = cx.model.task() else { return };
        self.area = area;
        self.ask(task, cx);
        let (list, diff) = self.split(area);
        let shape =
            Shape { width: diff.width, sides: self.sides.unwrap_or(diff.width >= SIDES_FROM), listed: list.is_some() };
        if self.seen.is_behind(cx.model) {
            self.notes = None;
        }
        if self.notes.is_none() || self.shape != Some(shape) {
            self.make_rows(shape, task, cx.model);
        }
        self.cursor.fit(self.rows.len(), below(diff, 1).height);
        self.files.at = self.file_index().unwrap_or(0);
        let count = self.change.as_ref().map_or(0, |change| change.diff.files.len());
        self.files.fit(count, list.map_or(0, |list| below(list, 1).height));
        self.highlight(cx);
    }

    fn draw(&self, area: Rect, model: &Model, canvas: &mut Canvas) {
        match (&self.change, model.task()) {
            (Some(change), Some(task)) => self.draw_change(area, change, task, model, canvas),
            (None, Some(_)) => super::empty(canvas, area, self.failure.as_deref().unwrap_or("Reading the diff…")),
            (_, None) => super::empty(canvas, area, "A task's change will show here."),
        }
    }

    fn act(&mut self, action: Action, cx: &mut Ctx) {
        // These need no diff on the screen, and are the way back from one that is too large.
        match action {
            Action::Back if !self.search.is_shown() => self.span = Span::All,
            Action::MoreContext => self.context = (self.context + 1).min(CONTEXTS.len() as isize - 1 - USUAL_CONTEXT),
            Action::LessContext => self.context = (self.context - 1).max(-USUAL_CONTEXT),
            Action::Whitespace => self.ignore_whitespace = !self.ignore_whitespace,
            Action::Range => cx.model.task().into_iter().for_each(|it| cx.open(dialogs::spans(it, cx.model, cx.view))),
            _ => {}
        }
        self.search.act(action);
        let (Some(task), Some(change)) = (cx.model.task(), &self.change) else { return };
        let (diff, forward) = (
            change.diff.clone(),
            !matches!(action, Action::PreviousHunk | Action::PreviousFile | Action::PreviousPanel),
        );
        let line = self.line_index().map(|index| &diff.lines[index]);
        match action {
            Action::Approve | Action::ApproveAndLand => {
                cx.open(dialogs::approval(change, task, action == Action::ApproveAndLand, cx.model));
                cx.request(Request::DropTypeahead);
            }
            Action::Open => self.open(task, cx),
            Action::Comment => self.comment(cx),
            Action::MarkRead => self.mark_read(cx),
            Action::NextHunk | Action::PreviousHunk => _ = self.jump(forward, |row| matches!(row, Row::Hunk(_))),
            Action::NextFile | Action::PreviousFile | Action::NextPanel | Action::PreviousPanel => {
                self.jump(forward, |row| matches!(row, Row::File(_)));
            }
            Action::NextNote => match self.jump(true, |row| matches!(row, Row::Note(_, bytes) if bytes.start == 0)) {
                true => {}
                false => cx.say("No finding or comment stands in this diff."),
            },
            Action::GoToFile => cx.open(dialogs::files(change, cx.view)),
            Action::SideBySide => self.sides = self.shape.map(|shape| !shape.sides),
            Action::FileList => self.list = Some(self.split(self.area).0.is_none()),
            Action::Left | Action::Right => self.on_old_side = action == Action::Left,
            Action::Edit => self.file().into_iter().for_each(|file| {
                let path = OsStr::from_bytes(&file.raw_path).into();
                cx.perform(programs::edit_file(cx.model, task, path, line.map_or(1, |line| line.new)));
            }),
            Action::Viewer => {
                cx.perform(programs::viewer(cx.model, task, change.query.from.clone(), change.query.to.clone()))
            }
            Action::Why => self.file().into_iter().for_each(|file| {
                let line = line.filter(|line| line.kind != Kind::Added).map(|line| format!(":{}", line.old.max(1)));
                let path = file.renamed_from.as_ref().unwrap_or(&file.path);
                cx.perform(programs::tenon(&["why", "--", &format!("{path}{}", line.unwrap_or_default())]));
            }),
            Action::Copy => {
                let text =
                    line.map(|line| &line.text).or(self.file().map(|file| &file.path)).unwrap_or(&change.query.tree);
                cx.request(Request::Copy(text.clone()));
            }
            Action::Submit | Action::NextMatch | Action::PreviousMatch => {
                self.go_to_match(action != Action::PreviousMatch, cx);
            }
            _ => self.cursor.step(action),
        }
    }

    fn refusal(&self, action: Action, model: &Model) -> Option<String> {
        let shown = self
            .change
            .as_ref()
            .filter(|it| !it.is_cut && !matches!(self.span, Span::Edit { .. }))
            .map(|it| &it.query.to);
        let why = match action {
            Action::Approve | Action::ApproveAndLand if shown != model.task().map(|task| &task.tree) => {
                "the diff of the tree to sign off is not on the screen"
            }
            Action::MarkRead | Action::NextHunk if self.change.is_none() => "no diff is on the screen",
            Action::GoToFile if self.change.as_ref().is_some_and(|it| it.is_cut) => "the diff is still being read",
            Action::Comment | Action::Edit | Action::Why if self.file().is_none() => "move to a line of the diff first",
            _ => return None,
        };
        Some(why.to_owned())
    }

    fn is_typing(&self) -> bool {
        self.search.typing
    }

    fn type_in(&mut self, typed: &Typed, _: &mut Ctx) {
        self.search.take(typed);
    }

    fn click(&mut self, hit: Hit, cx: &mut Ctx) {
        match hit {
            Hit::Item { region: FILES, index } => self.go_to_file(index),
            Hit::Item { index, .. } if index == self.cursor.at => self.act(Action::Open, cx),
            Hit::Item { index, .. } => self.cursor.at = index,
            _ => {}
        }
    }

    fn wheel(&mut self, region: Option<usize>, action: Action, cx: &mut Ctx) {
        if region == Some(FILES) {
            return self.act(if action == Action::Up { Action::PreviousFile } else { Action::NextFile }, cx);
        }
        for _ in 0..3 {
            self.cursor.scroll(action);
            self.cursor.step(action);
        }
    }
}
