//! Draws the rows in view. Its cost does not grow with the diff.

use ratatui::layout::Rect;

use super::change::{Change, Span};
use super::rows::{Note, Part, Row, Shape, gutter};
use super::summary::{counts, file_entry};
use super::{CONTEXTS, DIFF, FILES, Review, USUAL_CONTEXT};
use crate::engine::Task;
use crate::ui::describe;
use crate::ui::diff::highlight::{changed_words, run_around};
use crate::ui::diff::{Diff, Kind};
use crate::ui::model::Model;
use crate::ui::theme::Ink;
use crate::ui::widgets::canvas::{Canvas, Hit, beyond, inset};
use crate::ui::widgets::line::Line;

impl Review {
    pub(super) fn draw_change(&self, area: Rect, change: &Change, task: &Task, model: &Model, canvas: &mut Canvas) {
        let (list, body) = self.split(area);
        let (diff, Some(shape)) = (&*change.diff, self.shape) else { return };
        let (title, aside) = self.heading(change, task, model, body.width);
        let inside = canvas.panel(body, title, aside, false);
        for (area, index) in inside.rows().zip(self.cursor.in_view()) {
            let chosen = index == self.cursor.at;
            match &self.rows[index] {
                Row::Summary(text) => _ = canvas.line(inset(area), text.0.clone().with_matches(self.search.pattern())),
                Row::Listed(file) => {
                    let (name, counts) = file_entry(&diff.files[*file], model);
                    let room = usize::from(area.width.min(100)).saturating_sub(counts.width() + 3);
                    let entry = name.cut_start(4, room).padded(room + 1).join(counts);
                    canvas.line(inset(area), entry.with_matches(self.search.pattern()));
                }
                Row::File(file) => {
                    let (name, counts) = file_entry(&diff.files[*file], model);
                    let reasons = change.callouts[*file].iter().copied().filter(|it| *it != counts.text());
                    let reasons = reasons.collect::<Vec<_>>().join(", ");
                    let reasons =
                        if reasons.is_empty() || area.width < 60 { String::new() } else { format!("▲ {reasons}  ") };
                    let right = Line::of(reasons, Ink::Attention).cut(usize::from(area.width) / 2).join(counts);
                    canvas.fill(area, Ink::File);
                    canvas.ends(
                        inset(area),
                        name.cut_start(4, usize::from(area.width).saturating_sub(right.width() + 3)),
                        right,
                    );
                }
                Row::Hunk(line) => _ = canvas.line(inset(area), Line::of(&diff.lines[*line].text, Ink::Hunk)),
                Row::Gap(_) => {}
                Row::Note(note, bytes) => {
                    let (indent, cells) = shape.place_of(diff, note);
                    canvas.fill(area, Ink::Bar);
                    canvas.line(beyond(area, indent), note.text.row(bytes.clone(), cells, Note::HANG));
                }
                row @ Row::Code(parts) => {
                    let shape = row.file(diff).map_or(shape, |file| shape.of(&diff.files[file]));
                    self.draw_code(area, diff, parts, shape, chosen, canvas);
                }
            }
            match &self.rows[index] {
                Row::Code(_) | Row::Gap(_) | Row::Summary(_) if chosen && self.rows[index].link().is_none() => {
                    canvas.line(area, Line::of("▌", Ink::Accent));
                }
                _ if chosen => canvas.choose(area),
                _ => {}
            }
            canvas.hits.push((area, Hit::Item { region: DIFF, index }));
        }
        if let Some(list) = list {
            let (added, removed) = diff.counts();
            let inside = canvas.panel(list, Line::of("Files", Ink::Strong), counts(added, removed), false);
            canvas.list(inside, &self.files, FILES, self.file_index().is_some(), |file| {
                let (name, counts) = file_entry(&diff.files[file], model);
                let mark =
                    Line::of(if change.callouts[file].is_empty() { "" } else { "▲ " }, Ink::Attention).join(counts);
                (name.cut_start(4, usize::from(list.width).saturating_sub(mark.width() + 3)), mark)
            });
            canvas.border(list.right(), list);
        }
        self.search.draw(canvas, area);
    }

    /// Names the file whose name has scrolled away, and whatever hides part of the change.
    fn heading(&self, change: &Change, task: &Task, model: &Model, width: u16) -> (Line, Line) {
        let diff = &change.diff;
        let mut title = match &self.span {
            Span::All => Line::default(),
            Span::Since(_) => Line::of("Since your last look · ", Ink::Attention),
            Span::Edit { by, .. } => Line::of(format!("Edit by {by} · "), Ink::Attention),
        };
        title = title.and(if change.query.ignore_whitespace { "No whitespace · " } else { "" }, Ink::Attention);
        let scrolled = self.rows.get(self.cursor.top).and_then(|row| row.file(diff)).map(|file| &diff.files[file].path);
        title = match scrolled {
            Some(path) => title.join(Line::of(path, Ink::Strong).cut_start(0, usize::from(width) / 2)),
            None if !describe::is_signing(task) => title.and("Changes", Ink::Strong),
            None => {
                let which = describe::which_sign_off(task).map(|which| format!(" {which}: {}", task.step().id));
                title.and(format!("Sign-off{}", which.unwrap_or_default()), Ink::Strong)
            }
        };
        let read = diff.files.iter().filter(|file| model.memo.has_read(file)).count();
        let context = match change.query.context {
            usual if usual == CONTEXTS[USUAL_CONTEXT as usize] => String::new(),
            lines if lines < 1000 => format!("context {lines} · "),
            _ => "whole files · ".to_owned(),
        };
        let progress = Some(self.cursor.progress()).filter(|it| !it.is_empty() && width >= 60);
        let progress = progress.map(|it| format!(" · scroll {it}"));
        (
            title,
            Line::of(format!("{context}{read}/{} read{}", diff.files.len(), progress.unwrap_or_default()), Ink::Muted),
        )
    }

    fn draw_code(
        &self,
        row: Rect,
        diff: &Diff,
        parts: &[Option<Part>; 2],
        shape: Shape,
        chosen: bool,
        canvas: &mut Canvas,
    ) {
        let left = Rect { width: shape.column(), ..beyond(row, 1) };
        let right = if shape.sides { beyond(row, left.width + 2) } else { left };
        if shape.sides {
            canvas.line(beyond(row, left.width + 1), Line::of("│", Ink::Border));
        }
        for (part, area, is_old) in [(&parts[0], left, true), (&parts[1], right, false)] {
            let Some(Part { line: index, bytes }) = part else { continue };
            let line = &diff.lines[*index];
            let (sign, ink, tint, word) = match line.kind {
                Kind::Added => ("+", Ink::Good, Ink::Added, Ink::AddedWord),
                Kind::Removed => ("-", Ink::Bad, Ink::Removed, Ink::RemovedWord),
                Kind::Remark => ("\\", Ink::Muted, Ink::Muted, Ink::Muted),
                Kind::Same | Kind::Hunk => (" ", Ink::Text, Ink::Text, Ink::Text),
            };
            let number = match line.kind {
                Kind::Remark => String::new(),
                _ if bytes.start > 0 => "↪".to_owned(),
                kind => if is_old || kind == Kind::Removed { line.old } else { line.new }.to_string(),
            };
            let gutter = gutter(diff, line.file);
            let digits = usize::from(gutter) - 3;
            canvas.fill(area, tint);
            canvas.line(area, Line::of(format!("{number:>digits$} "), Ink::Muted).and(sign, ink));
            if chosen
                && self.line_index() == Some(*index)
                && (line.kind != Kind::Same || is_old == self.on_old_side || !shape.sides)
            {
                canvas.fill(Rect { width: gutter - 1, ..area }, Ink::Tab);
            }
            let mut text = Line::plain(&line.text[bytes.clone()]);
            let run = run_around(diff, *index).start;
            let syntax = self.syntax.get(&run).into_iter().flat_map(|marks| marks[index - run].iter().cloned());
            let words = changed_words(diff, *index).into_iter().map(|range| (range, word));
            for (range, ink) in syntax.chain(words) {
                text.mark(range.start.saturating_sub(bytes.start)..range.end.saturating_sub(bytes.start), ink);
            }
            let shown = &line.text[bytes.clone()];
            shown
                .match_indices("<U+")
                .filter(|_| line.has_hidden)
                .for_each(|(at, _)| text.mark(at..at + 8, Ink::Hidden));
            if line.kind == Kind::Added && bytes.end == line.text.len() {
                text.mark(shown.trim_end_matches(' ').len()..shown.len(), Ink::Hidden);
            }
            canvas.code(beyond(area, gutter), &text.with_matches(self.search.pattern()));
        }
    }
}
