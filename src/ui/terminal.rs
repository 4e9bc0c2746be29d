//! The event loop: the one place that holds the terminal and starts threads. It sleeps until something happens.

use std::io::{self, Write};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use super::app::{App, Request, Then};
use super::look::Display;
use super::model::Model;
use crate::client::screen::{Event, Placed, Screen, require_terminal};
use crate::client::{self, Watch};
use crate::config::Config;
use crate::engine::Command;
use crate::places::Places;
use crate::sandbox::Sandbox;

pub fn run(places: Places) -> Result<()> {
    places.repo()?;
    require_terminal()?;
    let config = Config::of_user(&places)?;
    let mut model = Model::new(places.clone(), config.ui.clone(), Display::from_env())?;
    model.is_demo = std::env::var_os(super::DEMO_MARKER).is_some();
    let display = client::display(&places)?;
    let mut watch = Watch::open(&places)?;
    let first = watch.changes()?;
    let mut screen = Screen::<Then>::open(display, model.look.keymap.options(&model.look.settings))?;

    let sender = screen.sender();
    thread::spawn(move || {
        while let Ok(changed) = watch.changes() {
            sender.send(Box::new(move |app: &mut App| app.tasks_changed(&changed.tasks)));
        }
    });
    let sender = screen.sender();
    thread::spawn(move || {
        let tier = Sandbox::choose(&places, &config.sandbox).map(|sandbox| sandbox.tier().name());
        sender.send(Box::new(move |app: &mut App| {
            app.model.sandbox = tier.as_deref().unwrap_or("sandbox broken").to_owned();
            app.report(tier.map(drop));
        }));
    });

    let mut app = App::new(model, screen.area());
    app.tasks_changed(&first.tasks);
    app.report(if first.damaged.is_empty() { Ok(()) } else { Err(anyhow!(first.damaged.join("\n"))) });
    app.greet();
    let mut attention = Attention::default();
    let outcome = serve(&mut app, &mut screen, &mut attention);
    drop(screen);
    let working = app.model.statuses.iter().filter(|status| !status.state.has_ended()).count();
    match outcome? {
        Parting::Closed => _ = writeln!(io::stderr(), "The server has stopped, or the link has ended."),
        Parting::Detached => {
            attention.take().into_iter().for_each(|(id, ms)| attend(&app.model.places, &id, ms));
            if working > 0 && !app.model.is_demo {
                writeln!(io::stderr(), "Detached from {}.", super::describe::count(working, "open task"))?;
            }
        }
    }
    Ok(())
}

enum Parting {
    Detached,
    Closed,
}

fn serve(app: &mut App, screen: &mut Screen<Then>, attention: &mut Attention) -> Result<Parting> {
    let mut in_view = Vec::new();
    loop {
        observe(app, screen, &in_view);
        let (buffer, scene) = app.draw(screen.area());
        let requests = app.take_requests();
        // Before the question shows, or the start of its answer could be dropped too.
        if requests.iter().any(|request| matches!(request, Request::DropTypeahead)) {
            screen.drop_typeahead();
        }
        screen.show(&buffer, &scene);
        in_view = scene.panes;
        if !requests.is_empty() {
            for request in requests {
                if carry_out(request, app, screen)?.is_break() {
                    return Ok(Parting::Detached);
                }
            }
            continue;
        }
        // Keys that arrived together cost one frame, unless one of them asks for something.
        let mut wait = None;
        while let Some(event) = screen.next(wait)? {
            match event {
                Event::Closed => return Ok(Parting::Closed),
                Event::Key(_) | Event::Mouse(_) | Event::Paste(_) => {
                    if let Some((id, ms)) = attention.note(app.model.selected(), Instant::now()) {
                        let places = app.model.places.clone();
                        thread::spawn(move || attend(&places, &id, ms));
                    }
                }
                // Time in a pane is counted with its launch.
                Event::KeyboardBack => attention.latest.iter_mut().for_each(|(_, then)| *then = Instant::now()),
                _ => {}
            }
            observe(app, screen, &in_view);
            app.handle(event);
            if app.has_requests() {
                break;
            }
            wait = Some(Duration::ZERO);
        }
    }
}

/// Tells the model what the screen knows of the panes.
fn observe(app: &mut App, screen: &Screen<Then>, in_view: &[Placed]) {
    app.model.keyboard = screen.keyboard().map(str::to_owned);
    app.model.scrolled =
        in_view.iter().filter_map(|pane| Some((pane.id.clone(), screen.position(&pane.id)?))).collect();
}

fn carry_out(request: Request, app: &mut App, screen: &mut Screen<Then>) -> Result<std::ops::ControlFlow<()>> {
    match request {
        Request::Load(job) | Request::Work(job) => {
            let sender = screen.sender();
            thread::spawn(move || sender.send(job()));
        }
        Request::Suspend(job) => screen.suspend(job)?(app),
        Request::Keyboard(pane) => screen.give_keyboard(pane.as_deref()),
        Request::Scroll(pane, scroll) => screen.scrollback(&pane, scroll),
        Request::SendFocusKey(pane) => screen.send_key(&pane, app.model.look.keymap.focus().into()),
        Request::DropTypeahead => {}
        Request::Copy(text) => screen.copy(&text),
        Request::Notify(text) => screen.notify("Tenon", &text),
        Request::Configure => screen.configure(app.model.look.keymap.options(&app.model.look.settings)),
        Request::Redraw => screen.invalidate(),
        Request::Detach => return Ok(std::ops::ControlFlow::Break(())),
    }
    Ok(std::ops::ControlFlow::Continue(()))
}

fn attend(places: &Places, task: &str, ms: u64) {
    // The figure only feeds a report, so losing some is no reason to disturb the user.
    _ = client::command(places, task, Command::Attend { ms });
}

/// The user's active time on the selected task: the gaps between their inputs, unless a gap is a break.
#[derive(Default)]
struct Attention {
    latest: Option<(String, Instant)>,
    unsent: Duration,
}

impl Attention {
    const BREAK: Duration = Duration::from_secs(60);
    const BATCH: Duration = Duration::from_secs(20);

    /// Gives a task and its milliseconds when a batch is due.
    fn note(&mut self, task: Option<&str>, now: Instant) -> Option<(String, u64)> {
        let gap = self.latest.as_ref().map(|(_, then)| now - *then).filter(|gap| *gap <= Self::BREAK);
        self.unsent += gap.unwrap_or_default();
        let moved = self.latest.as_ref().map(|(id, _)| id.as_str()) != task;
        let due = (moved || self.unsent >= Self::BATCH).then(|| self.take()).flatten();
        self.latest = task.map(|id| (id.to_owned(), now));
        due
    }

    /// Passing over a task in the list is not time spent on it.
    fn take(&mut self) -> Option<(String, u64)> {
        let ms = std::mem::take(&mut self.unsent).as_millis() as u64;
        self.latest.take().filter(|_| ms >= 1000).map(|(id, _)| (id, ms))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn active_time_leaves_out_breaks_and_goes_to_the_task_in_view() {
        let (mut attention, start) = (Attention::default(), Instant::now());
        let inputs = [("a", 0), ("a", 15), ("a", 500), ("a", 510), ("b", 513)];
        let batches = inputs.map(|(task, at)| attention.note(Some(task), start + Duration::from_secs(at)));
        assert_eq!(batches, [None, None, None, Some(("a".into(), 25_000)), Some(("a".into(), 3_000))]);
    }
}
