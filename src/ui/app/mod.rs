//! The stack of views, and what carries out their wishes. Input goes to the top view alone.

mod chrome;
mod input;
mod shared;

use std::any::Any;
use std::collections::BTreeMap;

use anyhow::Result;
use ratatui::layout::Rect;

use super::action::Action;
use super::deed::{Deed, Done};
use super::model::Model;
use super::theme::Ink;
use super::view::{Ctx, Effect, Target, View, ViewId};
use super::views::{Form, Issues, Live, Reader, Review, Screen};
use super::widgets::canvas::Hit;
use crate::client::screen::Scroll;
use crate::journal::Follower;
use crate::protocol::status::Status;

/// What is left to do on the interface's thread once a job is done.
pub type Then = Box<dyn FnOnce(&mut App) + Send>;
pub type Job = Box<dyn FnOnce() -> Then + Send>;

/// What only the owner of the terminal can do.
pub enum Request {
    /// Run this on another thread. It only reads.
    Load(Job),
    /// Run this on another thread.
    Work(Job),
    /// Leave the terminal to this until it returns.
    Suspend(Job),
    Keyboard(Option<String>),
    Scroll(String, Scroll),
    SendFocusKey(String),
    DropTypeahead,
    Copy(String),
    Notify(String),
    /// The settings have changed.
    Configure,
    Redraw,
    Detach,
}

struct Layer {
    id: ViewId,
    view: Box<dyn View>,
}

pub struct App {
    pub model: Model,
    /// The main screens that have been opened, by the action that shows each.
    screens: BTreeMap<Action, Layer>,
    screen: Action,
    /// Over the main screen, the top one last.
    stack: Vec<Layer>,
    views_made: u64,
    /// Shown until the next key.
    notice: Option<(String, Ink)>,
    area: Rect,
    /// Of the top view and the chrome, in the latest frame.
    hits: Vec<(Rect, Hit)>,
    dragged: Option<usize>,
    light: bool,
    /// The terminal's window is in front, as far as it has said.
    watched: bool,
    /// The first list of tasks has arrived.
    listed: bool,
    requests: Vec<Request>,
}

impl App {
    pub fn new(model: Model, area: Rect) -> Self {
        let live = Layer { id: ViewId(0), view: Box::new(Live::default()) };
        Self {
            model,
            screens: [(Action::Live, live)].into(),
            screen: Action::Live,
            stack: Vec::new(),
            views_made: 0,
            notice: None,
            area,
            hits: Vec::new(),
            dragged: None,
            light: false,
            watched: true,
            listed: false,
            requests: Vec::new(),
        }
    }

    pub fn take_requests(&mut self) -> Vec<Request> {
        std::mem::take(&mut self.requests)
    }

    pub(super) fn has_requests(&self) -> bool {
        !self.requests.is_empty()
    }

    /// Takes in the tasks that changed. The first call gives them all.
    pub fn tasks_changed(&mut self, changed: &[Status]) {
        let before = self.model.merge(changed);
        let telling = std::mem::replace(&mut self.listed, true) && self.model.look.settings.notify;
        for (status, before) in changed.iter().zip(before) {
            let selected = self.model.selected() == Some(&status.id);
            if selected {
                let followed = self.model.follow();
                self.report(followed);
            }
            let in_view = selected && self.watched && chrome::shows_task(self.screen);
            let notice = status.notice(before.as_ref()).filter(|_| telling && !in_view);
            self.requests.extend(notice.map(Request::Notify));
        }
        self.select_any();
    }

    fn select_any(&mut self) {
        let first = self.model.statuses.first().filter(|_| self.model.selected().is_none());
        if let Some(id) = first.map(|status| status.id.clone()) {
            self.select(&id);
        }
    }

    pub fn select(&mut self, id: &str) {
        if self.model.selected() == Some(id) {
            return;
        }
        if self.model.selected().is_some() {
            self.stack.clear();
        }
        self.screens.retain(|&screen, _| screen == Action::Live || !chrome::shows_task(screen));
        self.make_screen(self.screen);
        let selected = self.model.select(id);
        self.report(selected);
        if self.model.is_reading() {
            let (id, mut follower) = (id.to_owned(), Follower::new(&self.model.places.journal(id)));
            self.requests.push(Request::Load(Box::new(move || -> Then {
                let read = follower.catch_up();
                Box::new(move |app: &mut App| {
                    let followed = app.model.hand_in(&id, follower);
                    app.report(read.and(followed));
                })
            })));
        }
    }

    fn show(&mut self, screen: Action) {
        self.stack.clear();
        // Reports are worked out when they are opened.
        self.screens.remove(&Action::Reports);
        self.make_screen(screen);
        self.screen = screen;
    }

    fn make_screen(&mut self, screen: Action) {
        if let Some(new) = Screen::shown_by(screen).filter(|_| !self.screens.contains_key(&screen)) {
            let layer = self.layer((new.make)());
            self.screens.insert(screen, layer);
        }
    }

    fn layer(&mut self, view: Box<dyn View>) -> Layer {
        self.views_made += 1;
        Layer { id: ViewId(self.views_made), view }
    }

    fn top(&self) -> &Layer {
        self.stack.last().unwrap_or_else(|| &self.screens[&self.screen])
    }

    /// Lets a view act, if it is still open, and carries out what it asks for.
    fn visit<T>(&mut self, id: ViewId, visit: impl FnOnce(&mut dyn View, &mut Ctx) -> Option<T>) -> Option<T> {
        let layer = self.stack.iter_mut().chain(self.screens.values_mut()).find(|layer| layer.id == id)?;
        let mut cx = Ctx { model: &self.model, view: id, effects: Vec::new() };
        let result = visit(layer.view.as_mut(), &mut cx);
        cx.effects.into_iter().for_each(|effect| self.apply(effect));
        result
    }

    fn on_top(&mut self, visit: impl FnOnce(&mut dyn View, &mut Ctx)) {
        self.visit(self.top().id, |view, cx| {
            visit(view, cx);
            Some(())
        });
    }

    pub(super) fn with<V: View, T>(&mut self, id: ViewId, visit: impl FnOnce(&mut V, &mut Ctx) -> T) -> Option<T> {
        self.visit(id, |view, cx| Some(visit((view as &mut dyn Any).downcast_mut()?, cx)))
    }

    /// Goes to a main screen, and lets it act.
    fn at<V: View>(&mut self, screen: Action, visit: impl FnOnce(&mut V, &mut Ctx)) {
        self.show(screen);
        self.arrange();
        self.with(self.top().id, visit);
    }

    /// The main screen, or the nearest view that covers it, and the dialogs over that.
    /// What opens while the user types in a pane waits for the keyboard to come back.
    fn visible(&self) -> impl Iterator<Item = &Layer> {
        let stack = if self.model.keyboard.is_some() { &[] } else { self.stack.as_slice() };
        let cover = stack.iter().rposition(|layer| !layer.view.is_dialog());
        cover.is_none().then(|| &self.screens[&self.screen]).into_iter().chain(&stack[cover.unwrap_or(0)..])
    }

    fn arrange(&mut self) {
        let body = chrome::body(self.area);
        for id in self.visible().map(|layer| layer.id).collect::<Vec<_>>() {
            self.visit(id, |view, cx| {
                view.arrange(body, cx);
                Some(())
            });
        }
    }

    fn apply(&mut self, effect: Effect) {
        match effect {
            Effect::Open(view) => {
                let layer = self.layer(view);
                self.stack.push(layer);
            }
            Effect::Close(id) => self.stack.retain(|layer| layer.id != id),
            Effect::Act(action) => self.act(action),
            Effect::Tell(tell) => tell(self),
            Effect::Select(id) => self.select(&id),
            Effect::Reveal(Target::Launch(number)) => self.at(Action::Live, |live: &mut Live, _| live.pin(number)),
            Effect::Reveal(Target::Issue(id)) => self.at(Action::Issues, |issues: &mut Issues, _| issues.go_to(id)),
            Effect::Reveal(Target::Line(path, line)) => {
                self.at(Action::Review, |review: &mut Review, _| review.go_to(path, line));
            }
            Effect::Reveal(Target::Span(span)) => {
                self.at(Action::Review, |review: &mut Review, _| review.narrow_to(span))
            }
            Effect::Say(text) => self.say(text),
            Effect::Fail(error) => self.report(Err(error)),
            Effect::Remember(folder, change) => {
                let remembered = self.model.remember(folder, change);
                self.report(remembered);
            }
            Effect::Restyle(settings) => {
                let restyled = self.model.restyle(*settings);
                self.report(restyled);
                self.requests.push(Request::Configure);
            }
            Effect::Do(deed, asker) => self.perform(deed, asker),
            Effect::Request(Request::Copy(text)) => self.copy(text),
            Effect::Request(request) => self.requests.push(request),
        }
    }

    fn perform(&mut self, deed: Deed, asker: ViewId) {
        self.notice = Some((format!("{}…", deed.doing), Ink::Muted));
        let places = self.model.places.clone();
        let job = Box::new(move || -> Then {
            let outcome = (deed.run)(&places);
            Box::new(move |app: &mut App| app.finish(outcome, asker))
        });
        self.requests.push(if deed.takes_terminal { Request::Suspend(job) } else { Request::Work(job) });
    }

    fn finish(&mut self, outcome: Result<Done>, asker: ViewId) {
        self.notice = None;
        self.model.prune();
        self.select_any();
        // The watch may tell of the deed later, and until then the footer would offer what is past.
        let followed = self.model.follow();
        self.report(followed);
        let in_form = self.with(asker, |form: &mut Form, cx| form.hear(&outcome, cx)).is_some();
        match outcome {
            Err(_) if in_form => {}
            Err(error) => self.report(Err(error)),
            Ok(done) => {
                if let Some(id) = done.select.filter(|_| self.model.keyboard.is_none()) {
                    self.select(&id);
                    self.show(Action::Live);
                }
                match done.page {
                    Some(page) => self.apply(Effect::Open(Box::new(Reader::new(done.say, page)))),
                    None => self.say(done.say),
                }
                done.then.into_iter().for_each(|deed| self.perform(deed, asker));
            }
        }
    }

    fn say(&mut self, text: String) {
        self.notice = Some((text, Ink::Accent)).filter(|(text, _)| !text.is_empty());
    }

    pub(super) fn report(&mut self, outcome: Result<()>) {
        let Err(error) = outcome else { return };
        let text = format!("{error:#}");
        if text.trim_end().contains('\n') {
            self.apply(Effect::Open(Box::new(Reader::output("That did not work".into(), &text))));
        } else {
            self.notice = Some((text, Ink::Bad));
        }
    }
}
