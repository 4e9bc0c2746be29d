//! The order of a prompt's parts, and the page on which they are written.

use std::fmt::{Display, Write};
use std::path::PathBuf;

use super::cut;
use crate::engine::{Duty, Order, Step, Task};
use crate::places::Places;
use crate::text::visible;

pub struct Draft {
    pub text: String,
    pub attachments: Vec<Attachment>,
}

/// A file to which the prompt points.
pub struct Attachment {
    pub path: PathBuf,
    pub text: String,
    /// A file to copy in place of `text`. The sandbox hides the original.
    pub fuller: Option<PathBuf>,
}

pub(super) struct Page<'a> {
    pub task: &'a Task,
    pub order: &'a Order,
    pub step: &'a Step,
    pub places: &'a Places,
    text: String,
    attachments: Vec<Attachment>,
}

/// `diff` is the task's diff, and is read only where `sees_diff` holds.
pub fn draft(task: &Task, order: &Order, places: &Places, diff: &str) -> Draft {
    let step = &task.plan().flow.steps[order.step];
    let mut page = Page { task, order, step, places, text: String::new(), attachments: Vec::new() };
    page.role();
    page.goal();
    page.duty();
    page.seen_handoffs();
    page.brief();
    page.diff(diff);
    page.history();
    page.scope();
    page.gates();
    // The issues get less room than the rest, so a prompt never doubles as they pile up.
    let closing = page.closing();
    let issues_end = page.text.len() + (page.text.len() + closing.len()) * 4 / 5;
    page.notes();
    page.issues(issues_end.saturating_sub(page.text.len()));
    page.conflicts();
    page.failure();
    page.section("Handing off", closing);
    Draft { text: without_controls(&page.text), attachments: page.attachments }
}

impl Page<'_> {
    pub fn section(&mut self, title: impl Display, body: impl Display) {
        _ = write!(self.text, "\n## {title}\n");
        self.say(body);
    }

    /// Adds a paragraph.
    pub fn say(&mut self, paragraph: impl Display) {
        let paragraph = paragraph.to_string();
        if !paragraph.trim().is_empty() {
            _ = writeln!(self.text, "\n{}", paragraph.trim_end());
        }
    }

    /// Gives the path at which the role will find `text`.
    pub fn attach(&mut self, name: &str, text: &str, fuller: Option<PathBuf>) -> String {
        let path = self.places.launch(self.task.id(), self.order.number).join("attachments").join(name);
        let shown = path.display().to_string();
        self.attachments.push(Attachment { path, text: text.to_owned(), fuller });
        shown
    }

    /// Quotes the first `most` bytes of someone's text, and points to the rest.
    pub fn quote(&mut self, text: &str, most: usize, name: &str) {
        let kept = cut::head(text, most);
        self.say(cut::fenced(kept));
        if kept.len() < text.len() {
            let path = self.attach(name, text, None);
            self.say(format_args!("Cut short. Read the whole in {path}"));
        }
    }

    /// The launch does a step's own work.
    pub fn plays_step(&self) -> bool {
        self.order.duty == Duty::Step
    }

    pub fn leads(&self) -> bool {
        self.task.is_lead(&self.order.role)
    }

    /// The first words are fixed, because a CLI takes a leading `/` or `!` for a command.
    fn role(&mut self) {
        let role = self.task.role(self.order);
        _ = writeln!(self.text, "You are the {} in a team that Tenon supervises.", role.name);
        self.say(&role.text);
        if !role.priorities.is_empty() {
            self.say(format_args!("Your priorities, in order: {}.", role.priorities.join("; ")));
        }
    }

    /// The user's words are never cut.
    fn goal(&mut self) {
        let task = self.task;
        self.section("Goal", &task.spec.goal);
        if !task.amendments.is_empty() {
            self.say("The user has since amended it. Where these disagree, the later wins.");
            self.say(cut::bullets(&task.amendments));
        }
    }
}

/// A prompt passes through an argument or a terminal, where a NUL or an escape would end it.
fn without_controls(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        if c.is_control() {
            plain.push_str(&visible(c.encode_utf8(&mut [0; 4])));
        } else {
            plain.push(c);
        }
    }
    plain
}
