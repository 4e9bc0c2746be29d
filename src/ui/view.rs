//! What a screen or dialog is. It owns its state, reads the model, and asks for everything else through [`Ctx`].

use std::any::Any;
use std::path::PathBuf;

use ratatui::layout::Rect;

use super::action::Action;
use super::app::{App, Request, Then};
use super::deed::Deed;
use super::memo::Memo;
use super::model::Model;
use super::widgets::canvas::{Canvas, Hit};
use super::widgets::input::Typed;
use crate::config::UiSettings;
use crate::places::Places;

/// An action that a view handles, with its word for the footer, or none to stay out of it.
pub type Offer = (Action, &'static str);

pub trait View: Any {
    /// The most useful first. A view gets the actions of its own group that it offers, and those that move.
    fn offers(&self, model: &Model) -> Vec<Offer>;

    /// Catches up with the model and the size. It runs before each action and each frame.
    fn arrange(&mut self, area: Rect, cx: &mut Ctx);

    fn draw(&self, area: Rect, model: &Model, canvas: &mut Canvas);

    fn act(&mut self, action: Action, cx: &mut Ctx);

    /// Why one of its actions cannot be done now.
    fn refusal(&self, _action: Action, _model: &Model) -> Option<String> {
        None
    }

    /// While it takes text, only its own offers work, and all other keys go to `type_in`.
    fn is_typing(&self) -> bool {
        false
    }

    fn type_in(&mut self, _typed: &Typed, _cx: &mut Ctx) {}

    fn click(&mut self, _hit: Hit, _cx: &mut Ctx) {}

    fn drag(&mut self, _border: usize, _x: u16) {}

    /// `action` is `Up` or `Down`.
    fn wheel(&mut self, _region: Option<usize>, action: Action, cx: &mut Ctx) {
        (0..3).for_each(|_| self.act(action, cx));
    }

    /// What lies under it is drawn first.
    fn is_dialog(&self) -> bool {
        false
    }
}

/// The offers of a view while its `/` line takes text.
pub fn searching() -> Vec<Offer> {
    vec![(Action::Submit, "done"), (Action::Cancel, "clear")]
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ViewId(pub u64);

pub struct Ctx<'a> {
    pub model: &'a Model,
    pub view: ViewId,
    pub effects: Vec<Effect>,
}

pub enum Effect {
    Open(Box<dyn View>),
    Close(ViewId),
    Act(Action),
    /// From a dialog to the view that opened it.
    Tell(Box<dyn FnOnce(&mut App)>),
    Select(String),
    /// Go to a main screen, at this place in it.
    Reveal(Target),
    Say(String),
    Fail(anyhow::Error),
    Remember(PathBuf, Box<dyn FnOnce(&mut Memo)>),
    Restyle(Box<UiSettings>),
    /// The view, if it is a form, hears how the deed went.
    Do(Deed, ViewId),
    Request(Request),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Launch(u32),
    Issue(String),
    Line(String, Option<u32>),
    Span(super::views::Span),
}

impl Ctx<'_> {
    pub fn open(&mut self, view: impl View) {
        self.effects.push(Effect::Open(Box::new(view)));
    }

    pub fn close(&mut self) {
        self.effects.push(Effect::Close(self.view));
    }

    pub fn act(&mut self, action: Action) {
        self.effects.push(Effect::Act(action));
    }

    pub fn tell<V: View>(&mut self, view: ViewId, what: impl FnOnce(&mut V) + 'static) {
        self.effects.push(Effect::Tell(Box::new(move |app| _ = app.with(view, |view, _| what(view)))));
    }

    pub fn select(&mut self, task: &str) {
        self.effects.push(Effect::Select(task.to_owned()));
    }

    pub fn reveal(&mut self, target: Target) {
        self.effects.push(Effect::Reveal(target));
    }

    pub fn say(&mut self, text: impl Into<String>) {
        self.effects.push(Effect::Say(text.into()));
    }

    pub fn fail(&mut self, error: anyhow::Error) {
        self.effects.push(Effect::Fail(error));
    }

    /// Changes the selected task's memo.
    pub fn remember(&mut self, change: impl FnOnce(&mut Memo) + 'static) {
        self.effects.push(Effect::Remember(self.model.memo_folder(), Box::new(change)));
    }

    pub fn perform(&mut self, deed: Deed) {
        self.effects.push(Effect::Do(deed, self.view));
    }

    pub fn request(&mut self, request: Request) {
        self.effects.push(Effect::Request(request));
    }

    /// Does slow work on another thread, and gives its result to this view if it is still open.
    pub fn load<V: View, T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&Places) -> T + Send + 'static,
        then: impl FnOnce(&mut V, T, &mut Ctx) + Send + 'static,
    ) {
        let (places, id) = (self.model.places.clone(), self.view);
        self.request(Request::Load(Box::new(move || -> Then {
            let result = work(&places);
            Box::new(move |app: &mut App| _ = app.with(id, |view, cx| then(view, result, cx)))
        })));
    }
}
