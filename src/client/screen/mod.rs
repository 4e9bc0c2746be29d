//! What an interface draws on and gets its events from. The terminal itself is lent to the server, which puts the
//! live panes into the picture and keeps the keys that are theirs. It is restored when the `Screen` is dropped.

mod alarm;
#[cfg(test)]
pub mod fuzz;
mod link;
mod notice;
mod reader;
mod scene;
mod scrollback;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, VecDeque};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use alacritty_terminal::term::cell::Cell;
use anyhow::{Result, bail};
use crossterm::event::{KeyEvent, MouseEvent};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use rustix::event::{PollFd, PollFlags, poll};

use self::alarm::Alarm;
pub use self::alarm::Sender;
use self::link::Link;
pub use self::link::{has_true_colour, require_terminal};
use self::reader::Reader;
pub use self::reader::{Place, Scroll};
pub use self::scene::{Placed, Scene};
use crate::protocol::display::{Drawing, Input, Shell, Size, ToClient, ToHost, View};
pub use crate::protocol::display::{Options, PaneInfo};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event<M> {
    Key(KeyEvent),
    Mouse(MouseEvent),
    /// Its line breaks are all `\n`.
    Paste(String),
    /// The terminal's window has gained or lost the focus.
    Focus(bool),
    Resize,
    /// Whether the terminal's background is light.
    Light(bool),
    /// The focus key, while Tenon has the keyboard. Answer with [`Screen::give_keyboard`].
    FocusKey,
    /// The focus key, or a click elsewhere, has taken the keyboard from a pane.
    KeyboardBack,
    /// Input was dropped: its pane has ended or does not read, or it was a paste over the limit.
    Unheard,
    /// A pane has started, ended or been scrolled.
    Redraw,
    /// Text for the clipboard, from a selection or from the pane that has the keyboard.
    Copied(String),
    Message(M),
    /// The terminal or the server has gone, or this process was told to end.
    Closed,
}

pub struct Screen<M> {
    link: Link,
    options: Options,
    events: VecDeque<Event<M>>,
    /// The server waits to hear that the last input has been dealt with.
    owes_next: bool,
    /// It will answer that at once.
    more_input: bool,
    keyboard: Option<String>,

    /// What the server was last sent. No cells means that it must start afresh.
    shown: (Vec<Cell>, Vec<View>, Option<(u16, u16)>),
    shown_size: Size,
    placed: Vec<Placed>,
    /// For each cell, whether a pane is seen there.
    holes: Vec<bool>,

    live: Vec<PaneInfo>,
    /// The exit code and lines of each ended pane that saved no file.
    ended: BTreeMap<String, (i32, Vec<u8>)>,
    readers: BTreeMap<String, Reader>,
    press: Option<scrollback::Press>,
    failure: Option<String>,

    alarm: Alarm<M>,
}

impl<M> Screen<M> {
    /// Takes over the terminal. `stream` comes from [`super::display`].
    pub fn open(stream: UnixStream, options: Options) -> Result<Self> {
        let mut screen = Self {
            link: Link::new(stream)?,
            options,
            events: VecDeque::new(),
            owes_next: true,
            more_input: false,
            keyboard: None,
            shown: Default::default(),
            shown_size: Size::default(),
            placed: Vec::new(),
            holes: Vec::new(),
            live: Vec::new(),
            ended: BTreeMap::new(),
            readers: BTreeMap::new(),
            press: None,
            failure: None,
            alarm: Alarm::new()?,
        };
        screen.link.lend(options)?;
        match screen.wait_for(|message| matches!(message, ToClient::Panes(_))) {
            Some(ToClient::Panes(live)) => screen.live = live,
            _ => bail!("the server ended while Tenon was attaching; try again"),
        }
        Ok(screen)
    }

    pub fn area(&self) -> Rect {
        let size = self.link.size();
        Rect::new(0, 0, size.columns, size.rows)
    }

    /// Shows a buffer that covers [`Self::area`]. Only what has changed is sent.
    pub fn show(&mut self, buffer: &Buffer, scene: &Scene) {
        let size = scene::size_of(buffer.area);
        let mut cells = scene::cells(buffer);
        let views = self.cover(&scene.panes, &mut cells, size.columns.into());
        let cursor = scene.cursor.map(|at| (at.x, at.y));
        if std::mem::replace(&mut self.shown_size, size) != size {
            self.shown.0.clear();
        }
        let (fresh, runs) = (self.shown.0.is_empty(), scene::changes(&self.shown.0, &cells));
        if fresh || !runs.is_empty() || views != self.shown.1 || cursor != self.shown.2 {
            self.link.send(&ToHost::Draw(Drawing { size, fresh, runs, views: views.clone(), cursor }));
            self.link.flush();
        }
        crate::process::shed_start_up_pages();
        self.shown = (cells, views, cursor);
    }

    /// Makes the next `show` draw everything, as after another program has written to the terminal.
    pub fn invalidate(&mut self) {
        self.shown.0.clear();
    }

    /// Waits for an event. `None` means that the time is up.
    pub fn next(&mut self, timeout: Option<Duration>) -> Result<Option<Event<M>>> {
        let deadline = timeout.map(|timeout| Instant::now() + timeout);
        let mut polled = false;
        loop {
            if let Some(failure) = self.failure.take() {
                bail!(failure);
            }
            match self.events.pop_front() {
                Some(Event::Mouse(event)) => return Ok(Some(self.mouse(event))),
                Some(event) => return Ok(Some(event)),
                None => {}
            }
            if std::mem::take(&mut self.owes_next) {
                self.link.send(&ToHost::Next);
            }
            self.link.flush();
            if let Some(message) = self.link.take() {
                self.note(message);
            } else if self.link.closed || self.alarm.must_end() {
                return Ok(Some(Event::Closed));
            } else if self.more_input {
                self.link.read();
            } else if self.alarm.take_resize() {
                self.invalidate();
                return Ok(Some(Event::Resize));
            } else if let Ok(message) = self.alarm.messages.try_recv() {
                return Ok(Some(Event::Message(message)));
            } else {
                let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
                if polled && left == Some(Duration::ZERO) {
                    return Ok(None);
                }
                self.sleep(left)?;
                polled = true;
            }
        }
    }

    fn sleep(&mut self, timeout: Option<Duration>) -> Result<()> {
        let mut watched = [&self.link.socket, &self.alarm.bell].map(|fd| PollFd::new(fd, PollFlags::IN));
        match poll(&mut watched, timeout.map(TryInto::try_into).transpose()?.as_ref()) {
            Err(rustix::io::Errno::INTR) => return Ok(()),
            outcome => outcome?,
        };
        let [server, alarm] = watched.map(|watched| !watched.revents().is_empty());
        if server {
            self.link.read();
        }
        if alarm {
            self.alarm.silence();
        }
        Ok(())
    }

    fn wait_for(&mut self, wanted: impl Fn(&ToClient) -> bool) -> Option<ToClient> {
        let mut others = Vec::new();
        let found = self.link.wait_for(wanted, &mut others);
        others.into_iter().for_each(|message| self.note(message));
        found
    }

    fn note(&mut self, message: ToClient) {
        let event = match message {
            ToClient::Input { input, more } => {
                (self.owes_next, self.more_input) = (true, more);
                match input {
                    Input::Key(key) => Event::Key(key),
                    Input::Mouse(event) => Event::Mouse(event),
                    Input::Paste(text) => Event::Paste(text),
                    Input::FocusKey => Event::FocusKey,
                    Input::KeyboardBack => {
                        // Said again, in case a `give_keyboard` crossed it on the way.
                        self.give_keyboard(None);
                        Event::KeyboardBack
                    }
                }
            }
            ToClient::Quiet => return self.more_input = false,
            ToClient::Focus(focused) => Event::Focus(focused),
            ToClient::Light(light) => Event::Light(light),
            ToClient::Unheard => Event::Unheard,
            ToClient::Copied(text) => Event::Copied(text),
            ToClient::Typed(pane) => {
                self.readers.remove(&pane);
                Event::Redraw
            }
            ToClient::Panes(live) => {
                // A reader made before its pane started is out of date; one that the user is reading stays.
                let started = |id: &String| live.iter().any(|pane| pane.id == *id && !self.live.contains(pane));
                self.readers.retain(|id, _| !started(id));
                self.live = live;
                Event::Redraw
            }
            ToClient::Ended { pane, code, lines } => {
                self.readers.remove(&pane);
                self.ended.insert(pane, (code, lines));
                return;
            }
            ToClient::Failed(message) => return self.failure = Some(message),
            ToClient::Lines(_) | ToClient::Released => return,
        };
        self.events.push_back(event);
    }

    /// The pane that gets what is typed. It stays so when that pane ends, until the user or the interface moves on.
    pub fn keyboard(&self) -> Option<&str> {
        self.keyboard.as_deref()
    }

    /// Moves the keyboard to a pane, or to Tenon. All that was typed after the last event goes there.
    pub fn give_keyboard(&mut self, pane: Option<&str>) {
        self.keyboard = pane.map(str::to_owned);
        self.link.send(&ToHost::Keyboard(self.keyboard.clone()));
    }

    /// Forgets what was typed after the last event, as before a question that must not be answered blind.
    pub fn drop_typeahead(&mut self) {
        self.link.send(&ToHost::DropTypeahead);
        self.link.flush();
    }

    pub fn send_key(&mut self, pane: &str, key: KeyEvent) {
        self.link.send(&ToHost::SendKey(pane.to_owned(), key));
    }

    pub fn is_live(&self, pane: &str) -> bool {
        self.live.iter().any(|live| live.id == pane)
    }

    /// Oldest first.
    pub fn live_panes(&self) -> &[PaneInfo] {
        &self.live
    }

    /// Runs a shell command in a new pane, in this process's folder and environment.
    pub fn spawn(&mut self, id: &str, command: &std::ffi::OsStr, area: Rect) -> Result<()> {
        let (env, cwd) = (std::env::vars_os().collect(), std::env::current_dir()?.into());
        let shell = Shell { id: id.to_owned(), command: command.to_owned(), env, cwd, size: scene::size_of(area) };
        self.link.send(&ToHost::Spawn(Box::new(shell)));
        self.link.flush();
        Ok(())
    }

    /// The exit code of a pane from [`Self::spawn`] that has ended.
    pub fn exit_code(&self, pane: &str) -> Option<i32> {
        self.ended.get(pane).map(|(code, _)| *code)
    }

    pub fn sender(&self) -> Sender<M> {
        self.alarm.sender.clone()
    }

    pub fn configure(&mut self, options: Options) {
        self.options = options;
        self.link.send(&ToHost::Configure(options));
    }

    /// Gives the terminal, as it was, to an editor, a shell or a passphrase prompt. Panes run on meanwhile.
    pub fn suspend<T>(&mut self, work: impl FnOnce() -> T) -> Result<T> {
        self.link.take_back().into_iter().for_each(|message| self.note(message));
        let outcome = work();
        self.alarm.forgive_interrupts();
        self.link.lend(self.options)?;
        self.invalidate();
        self.events.push_back(Event::Resize);
        Ok(outcome)
    }

    pub fn notify(&mut self, title: &str, body: &str) {
        self.link.send(&ToHost::Emit(notice::Terminal::current().notification(title, body)));
    }

    /// Puts text on the clipboard of the machine that the user sits at.
    pub fn copy(&mut self, text: &str) {
        self.link.send(&ToHost::Emit(notice::Terminal::current().clipboard(text)));
    }
}
