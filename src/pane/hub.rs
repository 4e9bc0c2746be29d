//! The host's thread: one loop over every PTY, terminal and client.

use std::io;
use std::os::fd::OwnedFd;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use mio::{Events, Poll};

use super::channel::Channel;
use super::live::{Pane, Panes};
use super::palette::Palette;
use super::viewer::{FRAME, Stage, Viewer};
use super::{Host, Listener};
use crate::protocol::display::{PaneInfo, Size, ToClient};

/// The most that is read from one pane before the others, and the keyboard, get their turn.
const READ_SIZE: usize = 16 << 10;
/// The most that is read of what an ended program left behind; a child of its own may write for ever.
const LAST_WORDS: usize = 1 << 20;

/// Work for the host's thread.
pub type Job = Box<dyn FnOnce(&mut Hub) + Send>;

pub struct Hub {
    pub stage: Stage,
    viewers: Vec<Viewer>,
    buffer: Vec<u8>,
    /// When the panes that are not watched are read next.
    next_round: Instant,
    stopping: bool,
    host: Host,
}

impl Hub {
    pub fn run(mut poll: Poll, jobs: &Receiver<Job>, host: Host) -> io::Result<()> {
        let registry = Rc::new(poll.registry().try_clone()?);
        let stage = Stage { panes: Panes::default(), palette: Palette::default(), registry, wanted: Vec::new() };
        let mut hub = Self {
            stage,
            viewers: Vec::new(),
            buffer: vec![0; READ_SIZE],
            next_round: Instant::now(),
            stopping: false,
            host,
        };
        let mut events = Events::with_capacity(64);
        let mut timeout = None;
        while !(hub.stopping && hub.viewers.is_empty()) {
            match poll.poll(&mut events, timeout) {
                Err(error) if error.kind() != io::ErrorKind::Interrupted => return Err(error),
                _ => {}
            }
            for event in events.iter().filter(|event| event.is_readable() || event.is_read_closed() || event.is_error())
            {
                hub.channels().filter(|channel| channel.token == event.token()).for_each(|it| it.readable = true);
            }
            jobs.try_iter().for_each(|job| job(&mut hub));
            timeout = catch_unwind(AssertUnwindSafe(|| hub.turn())).unwrap_or_else(|_| {
                // A fault in drawing costs the clients their link, and the panes nothing.
                hub.viewers.drain(..).for_each(|_| hub.host.client_left());
                Some(FRAME)
            });
        }
        Ok(())
    }

    fn channels(&mut self) -> impl Iterator<Item = &mut Channel> {
        let ptys = self.stage.panes.0.iter_mut().map(|pane| &mut pane.pty);
        ptys.chain(self.viewers.iter_mut().flat_map(Viewer::channels))
    }

    /// Does all that is due, and gives the time until more will be. `None` sleeps until something happens.
    fn turn(&mut self) -> Option<Duration> {
        let now = Instant::now();
        self.viewers.iter_mut().for_each(|viewer| viewer.listen(&mut self.stage, &mut self.buffer, now));
        for shell in std::mem::take(&mut self.stage.wanted) {
            if let Err(error) = self.host.spawn_shell(shell) {
                self.tell_all(&ToClient::Failed(format!("{error:#}")));
            }
        }
        let mut wake = self.tend_panes(now);
        for viewer in &mut self.viewers {
            wake = wake.into_iter().chain(viewer.show(&mut self.stage.panes, now)).min();
        }
        let before = self.viewers.len();
        self.viewers.retain(|viewer| !viewer.is_gone());
        (self.viewers.len()..before).for_each(|_| self.host.client_left());
        // A viewer that has gone leaves panes to be fitted to another.
        if self.viewers.len() < before || self.viewers.iter_mut().flat_map(Viewer::channels).any(|it| it.readable) {
            wake = Some(now);
        }
        wake.map(|wake| wake.saturating_duration_since(Instant::now()))
    }

    fn tend_panes(&mut self, now: Instant) -> Option<Instant> {
        let colours_due = self.viewers.iter().any(|viewer| viewer.colours_due.is_some());
        let (mut wake, is_round) = (None, now >= self.next_round);
        if is_round {
            self.next_round = (self.next_round + FRAME).max(now + FRAME / 2);
        }
        for pane in &mut self.stage.panes.0 {
            let sizes = self.viewers.iter().filter_map(|viewer| Some((viewer.active, viewer.size_for(&pane.info.id)?)));
            if let Some((_, size)) = sizes.max_by_key(|(active, _)| *active) {
                pane.resize(size);
            }
            let waits = |pane: &mut Pane| colours_due && pane.asks_for_colours();
            let hushed = self.viewers.iter().filter_map(|viewer| viewer.hushes(&pane.info.id, now)).max();
            if (pane.pty.readable && hushed.is_none() || is_round && !pane.pty.is_watched()) && !waits(pane) {
                pane.read(&mut self.buffer, now);
            }
            if !waits(pane) {
                for request in pane.carry_out_effects(&self.stage.palette) {
                    self.viewers.iter_mut().for_each(|viewer| viewer.grant(&pane.info.id, &request));
                }
                wake = wake.into_iter().chain(pane.pty.readable.then(|| hushed.unwrap_or(now))).min();
            }
            _ = pane.pty.flush();
            let round = (!pane.pty.is_watched()).then_some(self.next_round);
            wake = [wake, round, pane.settle(now)].into_iter().flatten().min();
        }
        wake
    }

    pub fn add_pane(&mut self, info: PaneInfo, pty: OwnedFd, size: Size, listener: Listener) -> io::Result<()> {
        if self.stage.panes.get(&info.id).is_some() {
            return Err(io::Error::other("a pane of that name is running"));
        }
        self.stage.panes.0.push(Pane::new(info, Channel::new(pty, &self.stage.registry)?, size, listener));
        self.panes_changed();
        Ok(())
    }

    /// Reads the last output of a program that has ended, and gives its lines and its last screen.
    pub fn remains(&mut self, id: &str) -> Option<(Vec<u8>, String)> {
        let pane = self.stage.panes.get_mut(id)?;
        let mut read = 0;
        while read < LAST_WORDS
            && let count @ 1.. = pane.read(&mut self.buffer, Instant::now())
        {
            read += count;
            pane.carry_out_effects(&self.stage.palette);
        }
        Some(pane.emulator.remains())
    }

    pub fn remove_pane(&mut self, id: &str) {
        self.stage.panes.0.retain(|pane| pane.info.id != id);
        self.panes_changed();
    }

    fn panes_changed(&mut self) {
        self.viewers.iter_mut().for_each(|viewer| viewer.panes_changed(&mut self.stage.panes));
    }

    pub fn tell_all(&mut self, message: &ToClient) {
        self.viewers.iter_mut().for_each(|viewer| viewer.tell(message));
    }

    pub fn add_viewer(&mut self, socket: OwnedFd) {
        match Channel::new(socket, &self.stage.registry) {
            Ok(socket) if !self.stopping => self.viewers.push(Viewer::new(socket, &self.stage.panes, Instant::now())),
            _ => self.host.client_left(),
        }
    }

    /// Hangs up on every pane. The loop ends once every terminal has been given back.
    pub fn stop(&mut self) {
        self.stopping = true;
        self.stage.panes.0.clear();
        self.viewers.iter_mut().for_each(Viewer::close);
    }
}
