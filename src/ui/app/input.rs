//! From keys and clicks to actions.

use crossterm::event::{KeyEvent, KeyEventKind, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::{App, Request, Then, chrome};
use crate::client::screen::Event;
use crate::ui::action::{Action, Group};
use crate::ui::answers;
use crate::ui::theme::Ink;
use crate::ui::widgets::canvas::Hit;
use crate::ui::widgets::input::Typed;

impl App {
    pub fn handle(&mut self, event: Event<Then>) {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.press(key),
            Event::Paste(text) => self.paste(text),
            Event::Mouse(mouse) => self.mouse(mouse),
            Event::FocusKey => {
                self.notice = None;
                self.act(Action::Focus);
                // The screen holds back later keys until it knows where they go.
                if !self.requests.iter().any(|request| matches!(request, Request::Keyboard(_))) {
                    self.requests.push(Request::Keyboard(None));
                }
            }
            Event::Unheard => {
                let text = format!(
                    "That did not reach the agent. Press {} to go back to Tenon.",
                    self.model.key(Action::Focus)
                );
                self.notice = Some((text, Ink::Attention));
            }
            Event::KeyboardBack => self.notice = None,
            Event::Focus(watched) => self.watched = watched,
            Event::Light(light) => self.light = light,
            Event::Copied(text) => self.copy(text),
            Event::Message(then) => then(self),
            Event::Closed => self.requests.push(Request::Detach),
            Event::Key(_) | Event::Resize | Event::Redraw => {}
        }
    }

    fn press(&mut self, key: KeyEvent) {
        self.notice = None;
        self.arrange();
        match self.model.look.keymap.action(key.into(), &self.offered()) {
            // Nothing may be done that the user cannot see.
            Some(Action::Close | Action::Detach) if chrome::is_too_small(self.area) => self.act(Action::Detach),
            _ if chrome::is_too_small(self.area) => {}
            Some(action) => self.act(action),
            None if self.top().view.is_typing() => self.on_top(|view, cx| view.type_in(&Typed::Key(key), cx)),
            None => {}
        }
    }

    fn paste(&mut self, text: String) {
        if self.top().view.is_typing() {
            self.on_top(|view, cx| view.type_in(&Typed::Paste(text), cx));
        } else {
            self.say(format!(
                "Nothing here takes text. To paste to an agent, press {} first.",
                self.model.key(Action::Focus)
            ));
        }
    }

    fn mouse(&mut self, mouse: MouseEvent) {
        self.arrange();
        let at = Position::new(mouse.column, mouse.row);
        let hit = self.hits.iter().rev().find(|(area, _)| area.contains(at)).map(|(_, hit)| *hit);
        let region = match hit {
            Some(Hit::Item { region, .. } | Hit::Region(region)) => Some(region),
            _ => None,
        };
        match (mouse.kind, hit, self.dragged) {
            (MouseEventKind::Down(MouseButton::Left), Some(hit), _) => {
                self.notice = None;
                match hit {
                    Hit::Action(action) => self.act(action),
                    Hit::Border(border) => self.dragged = Some(border),
                    Hit::Item { .. } | Hit::Region(_) => self.on_top(|view, cx| view.click(hit, cx)),
                }
            }
            (MouseEventKind::Drag(_), _, Some(border)) => self.on_top(|view, _| view.drag(border, at.x)),
            (MouseEventKind::Up(_), ..) => self.dragged = None,
            (MouseEventKind::ScrollUp, ..) => self.on_top(|view, cx| view.wheel(region, Action::Up, cx)),
            (MouseEventKind::ScrollDown, ..) => self.on_top(|view, cx| view.wheel(region, Action::Down, cx)),
            _ => {}
        }
    }

    /// The actions that a key can mean now; of two with one key, the first counts.
    pub(super) fn offered(&self) -> Vec<Action> {
        let view = &self.top().view;
        let mut offered: Vec<Action> = view.offers(&self.model).into_iter().map(|(action, _)| action).collect();
        if !view.is_typing() {
            let shared: Vec<_> =
                Group::SHARED.into_iter().flat_map(Group::actions).filter(|it| !offered.contains(it)).collect();
            offered.extend(shared);
        }
        offered
    }

    pub(super) fn refusal(&self, action: Action) -> Option<String> {
        let of_task = || (action.group() == Group::Task).then(|| answers::refusal(action, &self.model))?;
        of_task().or_else(|| self.top().view.refusal(action, &self.model))
    }

    pub(super) fn act(&mut self, action: Action) {
        self.arrange();
        let view = &self.top().view;
        let is_offered = view.offers(&self.model).iter().any(|(offered, _)| *offered == action);
        if !is_offered && view.is_typing() {
            return;
        }
        // A view names shared actions to have them in the footer. It takes over only these.
        let takes_over = matches!(action, Action::Back | Action::Close | Action::Approve | Action::ApproveAndLand);
        let is_own = is_offered && (takes_over || !Group::SHARED.contains(&action.group()));
        if let Some(why) = self.refusal(action) {
            self.notice = Some((format!("Cannot {}: {why}", action.entry().name.replace('-', " ")), Ink::Attention));
        } else if is_own || action.group() == Group::Move {
            self.on_top(|view, cx| view.act(action, cx));
        } else {
            self.act_shared(action);
        }
    }
}
