//! The user's terminal: a command on a real PTY, with a plain alacritty emulator at the other end.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::BorrowedFd;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use alacritty_terminal::Term;
use alacritty_terminal::event::{Event, EventListener};
use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::{Column, Line};
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::term::{Config, TermMode, test::TermSize};
use alacritty_terminal::vte::ansi::{NamedColor, Processor, Rgb};
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::{PATIENCE, TENON, World};

pub const FOCUS_KEY: &str = "\x1c";
pub const ENTER: &str = "\r";
/// As a terminal with kitty keys sends it, so that it never joins the next key as Alt.
pub const ESC: &str = "\x1b[27u";
pub const UP: &str = "\x1b[A";
pub const DOWN: &str = "\x1b[B";

/// What kind of terminal to be.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Manner {
    #[default]
    Dark,
    Light,
    /// Answers no question.
    Silent,
}

pub struct Terminal {
    state: Arc<Mutex<State>>,
    /// `None` once the terminal has been closed.
    pty: Option<Pty>,
    child: Box<dyn Child + Send + Sync>,
}

struct Pty {
    master: Box<dyn MasterPty + Send>,
    keyboard: Arc<Mutex<File>>,
    closing: Arc<AtomicBool>,
    reader: JoinHandle<()>,
}

struct State {
    term: Term<Events>,
    raw: Vec<u8>,
    clipboard: Option<String>,
}

struct Events(mpsc::Sender<Event>);

impl EventListener for Events {
    fn send_event(&self, event: Event) {
        _ = self.0.send(event);
    }
}

impl World {
    /// Runs `tenon` with these arguments in a terminal.
    pub fn terminal(&self, args: &[&str], columns: u16, rows: u16) -> Terminal {
        Terminal::start(self.command(TENON).args(args), columns, rows, Manner::Dark)
    }
}

impl Terminal {
    /// The command gets the variables that were set on it, and no others.
    pub fn start(command: &Command, columns: u16, rows: u16, manner: Manner) -> Self {
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.env_clear();
        command
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?)))
            .for_each(|(name, value)| builder.env(name, value));
        builder.cwd(command.get_current_dir().expect("a folder to run in"));
        let pair = native_pty_system().openpty(PtySize { rows, cols: columns, ..PtySize::default() }).unwrap();
        let child = pair.slave.spawn_command(builder).unwrap();
        // SAFETY: `pair.master` keeps the descriptor open until this function returns.
        let master = unsafe { BorrowedFd::borrow_raw(pair.master.as_raw_fd().unwrap()) };
        let duplicate = || File::from(master.try_clone_to_owned().unwrap());

        let (events, inbox) = mpsc::channel();
        let config = Config { scrolling_history: 0, kitty_keyboard: true, ..Config::default() };
        let term = Term::new(config, &TermSize::new(columns.into(), rows.into()), Events(events));
        let state = Arc::new(Mutex::new(State { term, raw: Vec::new(), clipboard: None }));
        let (keyboard, closing) = (Arc::new(Mutex::new(duplicate())), Arc::new(AtomicBool::new(false)));
        // Answers have a thread of their own, so that the screen is still read while a long paste holds the keyboard.
        let (answers, unanswered) = mpsc::channel::<String>();
        let answerer = keyboard.clone();
        std::thread::spawn(move || {
            unanswered.iter().for_each(|answer| _ = answerer.lock().unwrap().write_all(answer.as_bytes()))
        });
        let (output, shared, closed) = (duplicate(), state.clone(), closing.clone());
        let reader = std::thread::spawn(move || emulate(output, &shared, &inbox, &answers, manner, &closed));
        Self { state, pty: Some(Pty { master: pair.master, keyboard, closing, reader }), child }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn pty(&self) -> &Pty {
        self.pty.as_ref().expect("an open terminal")
    }

    /// Types, or sends any other bytes.
    pub fn send(&self, bytes: impl AsRef<[u8]>) {
        self.pty().keyboard.lock().unwrap().write_all(bytes.as_ref()).unwrap();
    }

    /// Pastes as a terminal does: between markers only if they were asked for.
    pub fn paste(&self, text: &str) {
        let marked = self.has_mode(TermMode::BRACKETED_PASTE);
        self.send(if marked { format!("\x1b[200~{text}\x1b[201~") } else { text.to_owned() });
    }

    /// An SGR mouse report at a column and row counted from 0. `last` is `M`, or `m` for a release.
    pub fn mouse(&self, code: u8, (column, row): (usize, usize), last: char) {
        assert!(self.has_mode(TermMode::MOUSE_MODE), "the mouse is off");
        self.send(format!("\x1b[<{code};{};{}{last}", column + 1, row + 1));
    }

    pub fn click(&self, at: (usize, usize)) {
        self.mouse(0, at, 'M');
        self.mouse(0, at, 'm');
    }

    pub fn wheel_up(&self, at: (usize, usize)) {
        self.mouse(64, at, 'M');
    }

    pub fn resize(&self, columns: u16, rows: u16) {
        self.state().term.resize(TermSize::new(columns.into(), rows.into()));
        self.pty().master.resize(PtySize { rows, cols: columns, ..PtySize::default() }).unwrap();
    }

    /// One line for each row, without blanks at its end.
    pub fn text(&self) -> String {
        let state = self.state();
        let grid = state.term.grid();
        let row = |row| grid[Line::from(row)][..].iter().map(cell_text).collect::<String>().trim_end().to_owned();
        (0..grid.screen_lines()).map(row).collect::<Vec<_>>().join("\n")
    }

    pub fn cell(&self, (column, row): (usize, usize)) -> Cell {
        self.state().term.grid()[Line::from(row)][Column(column)].clone()
    }

    /// The column and row at which the text first shows.
    pub fn find(&self, text: &str) -> Option<(usize, usize)> {
        let state = self.state();
        let grid = state.term.grid();
        (0..grid.screen_lines()).find_map(|row| {
            let cells: Vec<String> = grid[Line::from(row)][..].iter().map(cell_text).collect();
            let at = cells.concat().find(text)?;
            let mut passed = 0;
            let column = cells.iter().position(|cell| {
                passed += cell.len();
                passed > at
            });
            Some((column?, row))
        })
    }

    /// The cursor's column and row, if it shows.
    pub fn cursor(&self) -> Option<(usize, usize)> {
        let state = self.state();
        let point = state.term.grid().cursor.point;
        state.term.mode().contains(TermMode::SHOW_CURSOR).then_some((point.column.0, point.line.0 as usize))
    }

    pub fn has_mode(&self, mode: TermMode) -> bool {
        self.state().term.mode().intersects(mode)
    }

    /// The line discipline echoes and edits lines, as a shell leaves it.
    pub fn is_cooked(&self) -> bool {
        let settings = rustix::termios::tcgetattr(&*self.pty().keyboard.lock().unwrap()).unwrap();
        settings.local_modes.contains(rustix::termios::LocalModes::ICANON | rustix::termios::LocalModes::ECHO)
    }

    /// All that was written to the terminal.
    pub fn raw(&self) -> String {
        String::from_utf8_lossy(&self.state().raw).into_owned()
    }

    /// What OSC 52 last copied.
    pub fn clipboard(&self) -> Option<String> {
        self.state().clipboard.clone()
    }

    pub fn pid(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    /// Waits until the text shows on one row, and gives its column and row.
    #[track_caller]
    pub fn wait_for(&self, text: &str) -> (usize, usize) {
        self.until(&format!("{text:?}"), |terminal| terminal.find(text))
    }

    #[track_caller]
    pub fn wait_until_gone(&self, text: &str) {
        self.until(&format!("{text:?} to go"), |terminal| terminal.find(text).is_none().then_some(()));
    }

    /// Polls until `look` finds something. A failure shows the screen.
    #[track_caller]
    pub fn until<T>(&self, what: &str, mut look: impl FnMut(&Self) -> Option<T>) -> T {
        let began = Instant::now();
        super::until(what, || {
            let in_time = began.elapsed() < PATIENCE - Duration::from_secs(1);
            look(self).or_else(|| {
                assert!(in_time, "gave up waiting for {what}; the screen shows:\n{}", self.text());
                None
            })
        })
    }

    /// Waits for the command to end, and for its last output, and gives its exit code.
    #[track_caller]
    pub fn exit_code(&mut self) -> u32 {
        let status = super::until("the terminal's command to end", || self.child.try_wait().unwrap());
        self.until("the last output", |terminal| {
            terminal.pty.as_ref().is_none_or(|pty| pty.reader.is_finished()).then_some(())
        });
        status.exit_code()
    }

    /// Closes the window, as a dropped link does too. The screen can still be read.
    pub fn close(&mut self) {
        if let Some(pty) = self.pty.take() {
            pty.closing.store(true, Ordering::SeqCst);
            _ = pty.reader.join();
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.close();
        if matches!(self.child.try_wait(), Ok(None)) {
            super::kill(self.pid());
            _ = self.child.wait();
        }
    }
}

fn cell_text(cell: &Cell) -> String {
    let characters = [cell.c].into_iter().chain(cell.zerowidth().unwrap_or_default().iter().copied());
    characters
        .filter(|_| !cell.flags.contains(Flags::WIDE_CHAR_SPACER))
        .map(|c| if c == '\t' { ' ' } else { c })
        .collect()
}

fn emulate(
    mut output: File,
    state: &Mutex<State>,
    events: &mpsc::Receiver<Event>,
    answers: &mpsc::Sender<String>,
    manner: Manner,
    closing: &AtomicBool,
) {
    let (mut parser, mut buffer) = (Processor::<alacritty_terminal::vte::ansi::StdSyncHandler>::new(), [0; 1 << 16]);
    while !closing.load(Ordering::SeqCst) {
        if poll(&mut [PollFd::new(&output, PollFlags::IN)], Some(&Timespec { tv_sec: 0, tv_nsec: 50_000_000 })) != Ok(1)
        {
            continue;
        }
        let Ok(count @ 1..) = output.read(&mut buffer) else { return };
        let mut state = state.lock().unwrap();
        state.raw.extend(&buffer[..count]);
        parser.advance(&mut state.term, &buffer[..count]);
        for event in events.try_iter() {
            match event {
                Event::ClipboardStore(_, text) => state.clipboard = Some(text),
                _ if manner == Manner::Silent => {}
                Event::PtyWrite(answer) => _ = answers.send(answer),
                Event::ColorRequest(index, answer) => {
                    let is_pale = (index == NamedColor::Background as usize) == (manner == Manner::Light);
                    let colour =
                        if is_pale { Rgb { r: 0xfd, g: 0xf6, b: 0xe3 } } else { Rgb { r: 0, g: 0x2b, b: 0x36 } };
                    _ = answers.send(answer(colour));
                }
                _ => {}
            }
        }
    }
}
