//! Panes: programs on pseudo-terminals, and the users' terminals that show them. One thread owns them all, so a
//! key goes to its pane, and the echo comes back, without passing through another thread or process.
//! Nothing here knows of tasks or of ratatui.

mod channel;
mod emulator;
#[cfg(test)]
pub mod fuzz;
mod hub;
mod keys;
mod live;
mod palette;
mod spawn;
mod throttle;
mod trickle;
mod viewer;

use std::io::Write;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Instant;

use anyhow::{Context, Result};

use self::hub::{Hub, Job};
use self::live::Pane;
use crate::process::Program;

/// A handle on the thread that owns the panes.
#[derive(Clone)]
pub struct Host(Arc<Shared>);

struct Shared {
    jobs: mpsc::Sender<Job>,
    waker: mio::Waker,
    thread: Mutex<Option<JoinHandle<()>>>,
    panes: AtomicUsize,
    clients: AtomicUsize,
    on_idle_change: Box<dyn Fn() + Send + Sync>,
}

pub struct PaneSpec {
    pub id: String,
    pub program: Program,
    /// Where the scrollback and the last screen are written when the program ends.
    pub save_screen: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PaneEvent {
    Status(ProgramStatus),
    Title(String),
    /// The user typed or pasted into the pane.
    Typed,
    /// The program wrote something, and then nothing for a second.
    Settled,
    /// Always the last. A signal's code is 128 plus its number.
    Exited {
        code: i32,
        screen: String,
    },
}

/// What a program says of itself with OSC 7501.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProgramStatus {
    /// `idle`, `working`, `blocked`, `done`, `error` or `clear`.
    pub state: String,
    pub kind: Option<String>,
    pub message: Option<String>,
}

type Listener = Arc<dyn Fn(PaneEvent) + Send + Sync>;

impl Host {
    /// `on_idle_change` is called, on any thread, after a pane has ended or a client has come or gone.
    pub fn start(on_idle_change: impl Fn() + Send + Sync + 'static) -> Result<Self> {
        let poll = mio::Poll::new().context("cannot start the pane host")?;
        let (jobs, inbox) = mpsc::channel();
        let host = Self(Arc::new(Shared {
            jobs,
            waker: mio::Waker::new(poll.registry(), channel::WAKER)?,
            thread: Mutex::default(),
            panes: AtomicUsize::new(0),
            clients: AtomicUsize::new(0),
            on_idle_change: Box::new(on_idle_change),
        }));
        let own = host.clone();
        let thread = thread::Builder::new().name("panes".into()).spawn(move || {
            if let Err(error) = Hub::run(poll, &inbox, own) {
                _ = writeln!(std::io::stderr(), "the pane host has failed: {error}");
            }
        })?;
        if let Ok(mut slot) = host.0.thread.lock() {
            *slot = Some(thread);
        }
        Ok(host)
    }

    /// The text on a live pane's screen, with wrapped rows joined.
    pub fn text(&self, id: &str) -> Option<String> {
        self.with_pane(id, |pane| pane.emulator.text())
    }

    /// When the pane's program last wrote anything, or else when it started.
    pub fn last_output(&self, id: &str) -> Option<Instant> {
        self.with_pane(id, |pane| pane.last_output)
    }

    /// Pastes as a terminal would. Escapes are made visible, since one could end the paste early.
    pub fn paste(&self, id: &str, text: &str) {
        let text = text.replace('\x1b', "␛");
        self.with_pane(id, move |pane| pane.queue(&pane.emulator.input_modes().paste(text.as_bytes())));
    }

    pub fn write(&self, id: &str, bytes: &[u8]) {
        let bytes = bytes.to_vec();
        self.with_pane(id, move |pane| pane.queue(&bytes));
    }

    /// Takes over a connection that speaks [`crate::protocol::display`].
    pub fn attach(&self, stream: UnixStream) {
        self.0.clients.fetch_add(1, Ordering::SeqCst);
        (self.0.on_idle_change)();
        self.post(move |hub| hub.add_viewer(stream.into()));
    }

    pub fn has_clients(&self) -> bool {
        self.0.clients.load(Ordering::SeqCst) > 0
    }

    /// A pane runs or a client is attached.
    pub fn is_busy(&self) -> bool {
        self.has_clients() || self.0.panes.load(Ordering::SeqCst) > 0
    }

    /// Hangs up on the panes that are left, and returns once every terminal has been given back.
    pub fn shutdown(&self) {
        self.post(Hub::stop);
        if let Some(thread) = self.0.thread.lock().ok().and_then(|mut slot| slot.take()) {
            _ = thread.join();
        }
    }

    fn client_left(&self) {
        self.0.clients.fetch_sub(1, Ordering::SeqCst);
        (self.0.on_idle_change)();
    }

    fn with_pane<T: Send + 'static>(&self, id: &str, work: impl FnOnce(&mut Pane) -> T + Send + 'static) -> Option<T> {
        let id = id.to_owned();
        self.ask(move |hub| hub.stage.panes.get_mut(&id).map(work)).flatten()
    }

    /// `None` once the host has stopped.
    fn ask<T: Send + 'static>(&self, work: impl FnOnce(&mut Hub) -> T + Send + 'static) -> Option<T> {
        let (answer, answered) = mpsc::sync_channel(1);
        self.post(move |hub| _ = answer.send(work(hub)));
        answered.recv().ok()
    }

    fn post(&self, job: impl FnOnce(&mut Hub) + Send + 'static) {
        _ = self.0.jobs.send(Box::new(job));
        _ = self.0.waker.wake();
    }
}
