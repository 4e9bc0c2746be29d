//! The review's dialogs: approval, a comment, and the choice of a file or of a part of the change.

use anyhow::{Context, ensure};
use sha2::{Digest, Sha256};

use super::Review;
use super::change::{Change, Span, edits};
use super::summary;
use crate::engine::{Command, Task};
use crate::text::short;
use crate::ui::action::Action;
use crate::ui::deed::Deed;
use crate::ui::describe;
use crate::ui::memo::{Comment, Spot};
use crate::ui::model::Model;
use crate::ui::theme::Ink;
use crate::ui::view::{Ctx, ViewId};
use crate::ui::views::{Choice, Field, Form, Picker};
use crate::ui::widgets::doc::Doc;
use crate::ui::widgets::line::Line;

/// Approves the tree that was on the screen when it opened, and only for the digits that it shows:
/// no stray key, paste or type-ahead can know them.
pub fn approval(change: &Change, task: &Task, land: bool, model: &Model) -> Form {
    let (tree, files) = (change.query.tree.clone(), &change.whole.files);
    let code = code_of(&tree);
    let mut doc = Doc::default();
    let (added, removed) = change.whole.counts();
    let size =
        Line::of(short(&tree), Ink::Accent).and(format!(" {} ", describe::count(files.len(), "file")), Ink::Text);
    doc.line(size.join(summary::counts(added, removed)));
    summary::gates(task).into_iter().for_each(|(line, _)| doc.item(line));
    let unread = files.iter().filter(|file| !model.memo.has_read(file)).count();
    let loose = [
        (describe::unsettled(task).len(), "open issue", ""),
        (task.flags.len(), "red flag", ""),
        (model.memo.comments.len(), "comment", " not sent"),
        (unread, "file", " not marked as read"),
    ];
    let loose = loose
        .into_iter()
        .filter(|(count, ..)| *count > 0)
        .map(|(count, noun, rest)| describe::count(count, noun) + rest);
    if let Some(loose) = loose.reduce(|all, next| format!("{all}, {next}")) {
        doc.item(Line::of("▲ ", Ink::Attention).and(loose, Ink::Text));
    }
    let keep = "keep it on its branch";
    let endings =
        [keep.to_owned()].into_iter().chain(task.spec.origin.branch.iter().map(|base| format!("land it in {base}")));
    let label = format!("Type {code} to approve");
    let submit = move |values: &[String], cx: &mut Ctx| {
        let task = cx.model.task().context("the task is gone")?;
        ensure!(task.tree == tree, "the tree has changed since you opened this; cancel, and read it again");
        ensure!(values[2] == code, "nothing was approved; type {code} first");
        let command =
            Command::Approve { tree: tree.clone(), message: Some(values[0].clone()), land: values[1] != keep };
        task.check(&command)?;
        Ok(Some(Deed::command(task, command)))
    };
    Form::new("Approve and commit", "approve", submit)
        .saying(doc)
        .with(Field::lines("Commit message", &task.draft_message()))
        .with(Field::choice("Then", endings, land.into()))
        .with_draft(model)
        .with(Field::code(&label))
        .then(|cx| {
            cx.remember(|memo| memo.comments.clear());
            cx.act(Action::Live);
        })
}

fn code_of(tree: &str) -> String {
    let digest = Sha256::digest(tree);
    (100 + u16::from_be_bytes([digest[0], digest[1]]) % 900).to_string()
}

pub fn comment(spot: Spot, quote: String, model: &Model) -> Form {
    let earlier = model.memo.comments.iter().find(|comment| comment.spot == spot).map_or("", |comment| &comment.text);
    let mut doc = Doc::default();
    if !quote.trim().is_empty() {
        doc.line(Line::of(quote.trim(), Ink::Muted).cut(200));
    }
    let line = spot.line.map(|line| format!(":{line}")).unwrap_or_default();
    let title = format!("Comment on {}{line}{}", spot.path, if spot.removed { " (removed)" } else { "" });
    let field = Field::lines("It goes out when you reject", earlier);
    let save = move |values: &[String], cx: &mut Ctx| {
        let comment = Comment { spot: spot.clone(), quote: quote.clone(), text: values[0].clone() };
        cx.remember(move |memo| {
            memo.comments.retain(|other| other.spot != comment.spot);
            memo.comments.extend(Some(comment).filter(|comment| !comment.text.is_empty()));
        });
        Ok(None)
    };
    Form::new(&title, "save", save).saying(doc).with(field).with_draft(model)
}

pub fn files(change: &Change, review: ViewId) -> Picker {
    let choices = change.diff.files.iter().zip(&change.callouts).map(|(file, reasons)| Choice {
        aside: summary::counts(file.added, file.removed).text().to_owned(),
        ..Choice::new(&file.path, reasons.join(", "))
    });
    Picker::new("Go to file", choices.collect(), move |file, cx| {
        cx.tell(review, move |review: &mut Review| review.go_to_file(file))
    })
}

pub fn spans(task: &Task, model: &Model, review: ViewId) -> Picker {
    let since = model.memo.look_before(&task.tree).map(|seen| {
        (Choice::new("since your last look", format!("from tree {}", short(seen))), Span::Since(seen.to_owned()))
    });
    let all = (Choice::new("all", "the whole change"), Span::All);
    let each =
        edits(task).map(|(by, edit)| (Choice::new(format!("edit by {by}"), edit.paths.join(", ")), Span::of(by, edit)));
    let (choices, spans): (Vec<_>, Vec<_>) = since.into_iter().chain([all]).chain(each).unzip();
    Picker::new("Which changes", choices, move |index, cx| {
        let span = spans[index].clone();
        cx.tell(review, move |review: &mut Review| review.span = span);
    })
}
