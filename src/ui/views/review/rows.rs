//! The review as rows of the screen. Long lines are folded here, never cut, so no code can hide past the edge.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use super::change::{Change, Span};
use super::summary;
use crate::engine::Task;
use crate::ui::describe;
use crate::ui::diff::{Diff, File, Kind};
use crate::ui::memo::{Comment, Spot};
use crate::ui::model::Model;
use crate::ui::theme::Ink;
use crate::ui::widgets::line::{Line, next_row};

pub enum Row {
    Summary(Box<(Line, Option<Link>)>),
    /// A file's entry in the summary.
    Listed(usize),
    /// The blank row above a file.
    Gap(usize),
    File(usize),
    Hunk(usize),
    /// The old column and the new. With one column, only the second is used.
    Code([Option<Part>; 2]),
    /// What fits on one row of a note.
    Note(Rc<Note>, Range<usize>),
}

/// A finding or a comment, under a line or under the file's name.
pub struct Note {
    pub file: usize,
    pub line: Option<usize>,
    pub text: Line,
    link: Option<Link>,
}

/// For each file, in the order of their lines.
pub type Notes = Vec<Vec<Rc<Note>>>;

impl Note {
    /// The indent of its later rows.
    pub const HANG: usize = 2;
}

/// What fits on one row of a line of the diff.
pub struct Part {
    pub line: usize,
    pub bytes: Range<usize>,
}

/// Where `Enter` leads from a row.
#[derive(Clone)]
pub enum Link {
    File(usize),
    Gate(String),
    Issue(String),
    Flag(u32),
    Span(Span),
    Comment(Comment),
}

#[derive(Clone, Copy, PartialEq)]
pub struct Shape {
    pub width: u16,
    pub sides: bool,
    /// The file list stands beside the diff.
    pub listed: bool,
}

impl Shape {
    /// A file that is new or deleted has one side.
    pub fn of(self, file: &File) -> Self {
        Self { sides: self.sides && file.old_mode.is_some() && file.new_mode.is_some(), ..self }
    }

    /// Where a note's text begins, in the column of its line, and the cells that it has from there.
    pub fn place_of(self, diff: &Diff, note: &Note) -> (u16, usize) {
        let shape = self.of(&diff.files[note.file]);
        let on_right = shape.sides && note.line.is_some_and(|line| diff.lines[line].kind != Kind::Removed);
        let indent = gutter(diff, note.file) - 1 + if on_right { shape.column() + 1 } else { 0 };
        (indent, self.width.saturating_sub(indent + 1).into())
    }

    /// The cells of one column, beside the cursor's mark.
    pub fn column(self) -> u16 {
        if self.sides { self.width.saturating_sub(2) / 2 } else { self.width.saturating_sub(1) }
    }
}

/// The cells before a file's code: its line numbers, a space, the sign and a space.
pub fn gutter(diff: &Diff, file: usize) -> u16 {
    let highest = diff.lines_of(&diff.files[file]).last().map_or(0, |line| line.old.max(line.new));
    (highest.max(10).ilog10() + 1) as u16 + 3
}

impl Row {
    pub fn file(&self, diff: &Diff) -> Option<usize> {
        match self {
            Self::Summary(_) | Self::Listed(_) => None,
            Self::Gap(file) => file.checked_sub(1),
            Self::File(file) => Some(*file),
            Self::Note(note, _) => Some(note.file),
            Self::Hunk(line) => Some(diff.lines[*line].file),
            Self::Code(_) => Some(diff.lines[self.line(false)?].file),
        }
    }

    pub fn line(&self, prefer_old: bool) -> Option<usize> {
        match self {
            Self::Code([old, new]) => {
                if prefer_old { old.as_ref().or(new.as_ref()) } else { new.as_ref().or(old.as_ref()) }.map(|it| it.line)
            }
            Self::Note(note, _) => note.line,
            Self::Hunk(line) => Some(*line + 1),
            Self::Summary(_) | Self::Listed(_) | Self::Gap(_) | Self::File(_) => None,
        }
    }

    pub fn link(&self) -> Option<Link> {
        match self {
            Self::Summary(text) => text.1.clone(),
            Self::Note(note, _) => note.link.clone(),
            Self::Listed(file) => Some(Link::File(*file)),
            Self::Gap(_) | Self::File(_) | Self::Hunk(_) | Self::Code(_) => None,
        }
    }

    /// What a search reads. A folded line is found whole, at its first row.
    pub fn texts<'a>(&'a self, diff: &'a Diff) -> impl Iterator<Item = &'a str> {
        let whole = |part: &Option<Part>| {
            part.as_ref().filter(|it| it.bytes.start == 0).map(|it| diff.lines[it.line].text.as_str())
        };
        let texts = match self {
            Self::Summary(text) => [Some(text.0.text()), None],
            Self::Note(note, bytes) => [(bytes.start == 0).then(|| note.text.text()), None],
            Self::File(file) | Self::Listed(file) => [Some(diff.files[*file].path.as_str()), None],
            Self::Gap(_) | Self::Hunk(_) => [None, None],
            Self::Code(parts) => parts.each_ref().map(whole),
        };
        texts.into_iter().flatten()
    }
}

/// Fills `rows` anew. Their memory is used again, since fresh pages would cost more than the work.
pub fn make(rows: &mut Vec<Row>, change: &Change, notes: &Notes, task: &Task, model: &Model, shape: Shape) {
    let diff = &*change.diff;
    rows.clear();
    rows.extend(summary::rows(change, task, model, shape));
    rows.reserve(diff.lines.len());
    for ((file, content), notes) in diff.files.iter().enumerate().zip(notes) {
        let shape = shape.of(content);
        let room = shape.column().saturating_sub(gutter(diff, file));
        let add_notes = |rows: &mut Vec<Row>, line: Option<usize>| {
            let from_line = &notes[notes.partition_point(|note| note.line < line)..];
            for note in from_line.iter().take_while(|note| note.line == line) {
                let breaks = note.text.breaks(shape.place_of(diff, note).1, Note::HANG);
                rows.extend(breaks.map(|bytes| Row::Note(note.clone(), bytes)));
            }
        };
        rows.extend([Row::Gap(file), Row::File(file)]);
        add_notes(rows, None);
        for index in content.lines.clone() {
            let line = &diff.lines[index];
            let columns = match line.kind {
                Kind::Hunk => {
                    rows.extend((index + 1 < content.lines.end).then_some(Row::Hunk(index)));
                    continue;
                }
                _ if !shape.sides => [None, Some(index)],
                Kind::Removed => [Some(index), line.partner],
                Kind::Added if line.partner.is_some() => continue,
                Kind::Added => [None, Some(index)],
                Kind::Remark if index > 0 && diff.lines[index - 1].kind == Kind::Removed => [Some(index), None],
                Kind::Remark => [None, Some(index)],
                Kind::Same => [Some(index), Some(index)],
            };
            let part = |line: usize, start: usize| Part {
                line,
                bytes: start..start + next_row(&diff.lines[line].text[start..], room.into()),
            };
            let goes_on = |it: &&Part| it.bytes.end < diff.lines[it.line].text.len();
            let mut parts = columns.map(|line| Some(part(line?, 0)));
            while parts.iter().any(Option::is_some) {
                let next = parts.each_ref().map(|it| it.as_ref().filter(goes_on).map(|it| part(it.line, it.bytes.end)));
                rows.push(Row::Code(std::mem::replace(&mut parts, next)));
            }
            let [old, new] = columns;
            old.filter(|_| old != new).into_iter().chain(new).for_each(|line| add_notes(rows, Some(line)));
        }
    }
}

/// What has no line in the diff stands under its file's name.
pub fn notes(diff: &Diff, task: &Task, model: &Model) -> Notes {
    let mut notes = vec![Vec::new(); diff.files.len()];
    let mut add = |note: Note| notes[note.file].push(Rc::new(note));
    let files: HashMap<&str, usize> =
        diff.files.iter().enumerate().map(|(index, file)| (file.path.as_str(), index)).collect();
    for (file, content) in diff.files.iter().enumerate() {
        let modes = content.old_mode.as_ref().zip(content.new_mode.as_ref()).filter(|(old, new)| old != new);
        let remarks = [
            content.renamed_from.as_ref().map(|from| format!("Renamed from {from}.")),
            modes.map(|(old, new)| format!("The mode changed from {old} to {new}.")),
            content.binary.then(|| "A binary file. Its content is not shown.".to_owned()),
        ];
        for remark in remarks.into_iter().flatten() {
            add(Note { file, line: None, text: Line::of(remark, Ink::Attention), link: None });
        }
    }
    for (id, finding, by) in describe::unsettled(task) {
        let Some(&file) = finding.path.as_ref().and_then(|path| files.get(path.trim_start_matches("./"))) else {
            continue;
        };
        let line = finding.line.and_then(|number| diff.line_at(file, number, false));
        let lost = finding.line.filter(|_| line.is_none()).map(|number| format!(", line {number}")).unwrap_or_default();
        let text = Line::of("▲ ", describe::severity_ink(finding.severity)).join(describe::finding(id, finding));
        let text = text.and(format!(" ({by}{lost})"), Ink::Muted);
        add(Note { file, line, text, link: Some(Link::Issue(id.to_owned())) });
    }
    for comment in &model.memo.comments {
        let Some(&file) = files.get(comment.spot.path.as_str()) else { continue };
        let text = Line::of("› you: ", Ink::Accent).and(&comment.text, Ink::Text);
        add(Note { file, line: line_of(diff, file, comment), text, link: Some(Link::Comment(comment.clone())) });
    }
    notes.iter_mut().for_each(|notes| notes.sort_by_key(|note| note.line));
    notes
}

/// The nearest line that still reads as it did.
fn line_of(diff: &Diff, file: usize, comment: &Comment) -> Option<usize> {
    let (number, removed) = (comment.spot.line?, comment.spot.removed);
    let is_it = |&index: &usize| {
        diff.lines[index].text == comment.quote && (diff.lines[index].kind == Kind::Removed) == removed
    };
    let number_of = |index: usize| if removed { diff.lines[index].old } else { diff.lines[index].new };
    diff.files[file].lines.clone().filter(is_it).min_by_key(|&index| number_of(index).abs_diff(number))
}

/// The row of a spot, or the nearest in its file.
pub fn find(rows: &[Row], diff: &Diff, spot: &Spot) -> Option<usize> {
    let file = diff.file_at(&spot.path)?;
    let near = |number| diff.line_near(file, number, spot.removed).min(diff.files[file].lines.end.saturating_sub(1));
    let line = spot.line.map(|number| diff.line_at(file, number, spot.removed).unwrap_or_else(|| near(number)));
    let holds = |row: &Row| match row {
        Row::Code(parts) => {
            parts.iter().flatten().any(|part| Some(part.line) == line && diff.lines[part.line].file == file)
        }
        Row::Hunk(hunk) => Some(*hunk) == line,
        _ => false,
    };
    rows.iter()
        .position(holds)
        .or_else(|| rows.iter().position(|row| matches!(row, Row::File(index) if *index == file)))
}
