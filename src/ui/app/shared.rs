//! The actions that work on every screen.

use std::env;

use super::{App, Request};
use crate::engine::Waiting;
use crate::ui::action::{Action, Group, TABLE};
use crate::ui::model::needs_person;
use crate::ui::view::Effect;
use crate::ui::views::{Choice, Live, Picker, Reader, Review, Screen};
use crate::ui::widgets::cursor::seek;
use crate::ui::widgets::doc::Doc;
use crate::ui::widgets::line::Line;
use crate::ui::{answers, programs, project, theme::Ink};

impl App {
    pub(super) fn act_shared(&mut self, action: Action) {
        match action {
            Action::Focus => self.at(Action::Live, Live::give_keyboard),
            Action::NextNeed => self.go_to_next_need(),
            _ if Screen::shown_by(action).is_some() => self.show(action),
            Action::PreviousTask | Action::NextTask => {
                let (tasks, at) = (&self.model.statuses, self.model.position().unwrap_or(0));
                if let Some(next) = seek(tasks.len(), at, action == Action::NextTask, |_| true) {
                    self.select(&tasks[next].id.clone());
                }
            }
            Action::Redraw => self.requests.push(Request::Redraw),
            Action::Palette => self.apply(Effect::Open(Box::new(self.palette()))),
            Action::Help => self.apply(Effect::Open(Box::new(Reader::new("Keys", self.help())))),
            Action::Back | Action::Close if !self.stack.is_empty() => _ = self.stack.pop(),
            Action::Back => self.show(Action::Live),
            Action::Close | Action::Detach => self.requests.push(Request::Detach),
            // A tree is approved where its diff is.
            Action::Approve | Action::ApproveAndLand => self.at(Action::Review, |_: &mut Review, cx| {
                cx.say(format!("Read the change, then press {} to approve it.", cx.model.key(action)));
            }),
            _ if action.group() == Group::Task => self.on_top(|_, cx| answers::begin(action, cx)),
            _ => self.on_top(|_, cx| project::begin(action, cx)),
        }
    }

    /// Offers to write `.tenon/` in a repository that has none.
    pub fn greet(&mut self) {
        if project::is_unset(&self.model) && self.model.statuses.is_empty() {
            self.act(Action::Init);
        }
    }

    /// The selected task comes first, unless what it needs is already in view.
    fn go_to_next_need(&mut self) {
        let (tasks, at) = (&self.model.statuses, self.model.position().unwrap_or(0));
        let at_need = !self.stack.is_empty() || self.screen == Action::Review;
        let here =
            tasks.get(at).filter(|status| needs_person(status) && !at_need && status.waiting != Some(Waiting::Agent));
        let Some(next) =
            here.or_else(|| Some(&tasks[seek(tasks.len(), at, true, |index| needs_person(&tasks[index]))?]))
        else {
            return self.say("Nothing needs you now.".into());
        };
        let waiting = next.waiting;
        self.select(&next.id.clone());
        self.at(Action::Live, |live: &mut Live, _| live.unpin());
        match waiting {
            Some(Waiting::SignOff) => self.show(Action::Review),
            Some(Waiting::Agent) => {}
            _ => self.act(Action::Details),
        }
    }

    pub(super) fn copy(&mut self, text: String) {
        let remote = env::var_os("SSH_CONNECTION").is_some();
        match self.model.look.settings.copy_command.clone().filter(|_| !remote) {
            Some(script) => self.perform(programs::copy_with(script, text), self.top().id),
            None => {
                self.say(format!("Copied {} characters", text.chars().count()));
                self.requests.push(Request::Copy(text));
            }
        }
    }

    fn palette(&self) -> Picker {
        let actions: Vec<_> =
            self.offered().into_iter().filter(|it| it.group() != Group::Move && *it != Action::Palette).collect();
        let choices = actions.iter().map(|&action| Choice {
            name: action.entry().name.to_owned(),
            about: action.entry().about.to_owned(),
            aside: self.model.look.keymap.labels(action),
            refusal: self.refusal(action),
        });
        Picker::new("Actions", choices.collect(), move |index, cx| cx.act(actions[index]))
    }

    fn help(&self) -> Doc {
        let (mut doc, offered) = (Doc::default(), self.offered());
        let own = offered.iter().map(|action| action.group()).filter(|group| !Group::SHARED.contains(group));
        let mut groups: Vec<Group> = Vec::new();
        for group in own.chain(Group::SHARED).chain(TABLE.iter().map(|entry| entry.group)) {
            if !groups.contains(&group) {
                groups.push(group);
                doc.heading(group.title());
                let keys = |action| {
                    let keys = Some(self.model.look.keymap.labels(action)).filter(|keys| !keys.is_empty());
                    Line::of(keys.unwrap_or_else(|| self.model.key(action)), Ink::Key)
                };
                let column = group.actions().map(|action| keys(action).width()).max().unwrap_or(0).min(15) + 2;
                for action in group.actions() {
                    let (keys, about) = (keys(action).and(" ", Ink::Text), action.entry().about);
                    let line = match self.refusal(action).filter(|_| offered.contains(&action)) {
                        Some(why) => Line::of(format!("{about} ({why})"), Ink::Muted),
                        None => Line::plain(about),
                    };
                    let cells = column.max(keys.width());
                    doc.hanging(keys.padded(cells).join(line), column);
                }
            }
        }
        doc
    }
}
