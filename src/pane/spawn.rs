//! The life of one pane's program. Each has a thread that starts it, waits for it and saves its screen,
//! so that the host's thread never forks, waits or writes a file.

use std::fs::OpenOptions;
use std::io::Write;
use std::os::fd::BorrowedFd;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Child;
use std::sync::atomic::Ordering;
use std::sync::{Arc, mpsc};
use std::thread;

use anyhow::{Context, Result, anyhow, ensure};
use portable_pty::{CommandBuilder, PtySize, native_pty_system};

use super::{Host, Listener, PaneEvent, PaneSpec};
use crate::places::create_private;
use crate::process::Program;
use crate::protocol::display::{PaneInfo, Shell, Size, ToClient};

/// A pane's size until a client shows it.
const UNSEEN_SIZE: Size = Size { columns: 120, rows: 40 };

/// Variables that describe the user's terminal, which is not the one that the program has.
const OUTER_TERMINAL: [&str; 14] = [
    "COLUMNS",
    "LINES",
    "TMUX",
    "TMUX_PANE",
    "STY",
    "ZELLIJ",
    "TERM_PROGRAM",
    "TERM_PROGRAM_VERSION",
    "LC_TERMINAL",
    "ITERM_SESSION_ID",
    "KITTY_WINDOW_ID",
    "WEZTERM_PANE",
    "VTE_VERSION",
    "WT_SESSION",
];

struct Life {
    info: PaneInfo,
    program: Program,
    size: Size,
    save_screen: Option<PathBuf>,
    listener: Listener,
}

impl Host {
    /// Starts a program in a new pane, and gives its process id. The pane lasts until the program ends.
    /// `on_event` runs on the host's thread, so it must neither block nor ask the host anything.
    pub fn spawn(&self, spec: PaneSpec, on_event: impl Fn(PaneEvent) + Send + Sync + 'static) -> Result<u32> {
        let PaneSpec { id, program, save_screen } = spec;
        let info = PaneInfo { id, label: String::new() };
        let (started, outcome) = mpsc::channel();
        let life = Life { info, program, size: UNSEEN_SIZE, save_screen, listener: Arc::new(on_event) };
        self.begin(life, move |pid| _ = started.send(pid))?;
        outcome.recv().context("the pane's thread has ended")?
    }

    /// All the lines and the last screen of a pane whose program will write no more. The lines also go to `save_as`.
    pub fn remains(&self, id: &str, save_as: Option<&Path>) -> Option<(Vec<u8>, String)> {
        let id = id.to_owned();
        let (lines, screen) = self.ask(move |hub| hub.remains(&id))??;
        if let Some(path) = save_as
            && let Err(error) = save(path, &lines)
        {
            _ = writeln!(std::io::stderr(), "cannot save a pane's screen as {}: {error}", path.display());
        }
        Some((lines, screen))
    }

    pub(super) fn spawn_shell(&self, shell: Shell) -> Result<()> {
        let info = PaneInfo { id: shell.id, label: shell.command.to_string_lossy().into_owned() };
        let argv = vec!["/bin/sh".into(), "-c".into(), shell.command];
        let program = Program { argv, env: shell.env.into_iter().collect(), cwd: shell.cwd.into() };
        let life = Life { info, program, size: shell.size.usable(), save_screen: None, listener: Arc::new(drop) };
        let host = self.clone();
        self.begin(life, move |pid| {
            if let Err(error) = pid {
                host.post(move |hub| hub.tell_all(&ToClient::Failed(format!("{error:#}"))));
            }
        })
    }

    fn begin(&self, life: Life, started: impl FnOnce(Result<u32>) + Send + 'static) -> Result<()> {
        let (host, counted) = (self.clone(), Counted::new(self));
        let thread = thread::Builder::new().name("pane".into()).spawn(move || match life.start(&host) {
            Ok(child) => {
                started(Ok(child.id()));
                let exited = life.wait(child, &host);
                drop(counted);
                (life.listener)(exited);
            }
            Err(error) => {
                drop(counted);
                started(Err(error));
            }
        });
        thread.map(drop).context("cannot start a thread for the pane")
    }
}

/// Keeps the host busy.
struct Counted(Host);

impl Counted {
    fn new(host: &Host) -> Self {
        host.0.panes.fetch_add(1, Ordering::SeqCst);
        Self(host.clone())
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.0.panes.fetch_sub(1, Ordering::SeqCst);
        (self.0.0.on_idle_change)();
    }
}

impl Life {
    fn start(&self, host: &Host) -> Result<Child> {
        let Program { argv, env, cwd } = &self.program;
        let name = argv.first().context("the command is empty")?.display();
        // portable-pty would run it in the home folder instead.
        ensure!(cwd.is_dir(), "cannot start `{name}`: its folder {} does not exist", cwd.display());
        let mut command = CommandBuilder::from_argv(argv.clone());
        command.env_clear();
        env.iter().for_each(|(name, value)| command.env(name, value));
        OUTER_TERMINAL.iter().for_each(|name| command.env_remove(name));
        command.env("TERM", "xterm-256color");
        command.env("COLORTERM", "truecolor");
        command.cwd(cwd);

        let size = PtySize { rows: self.size.rows, cols: self.size.columns, ..PtySize::default() };
        let pty = native_pty_system().openpty(size).context("cannot open a terminal for the pane")?;
        let master = pty.master.as_raw_fd().context("the pane's terminal has no file descriptor")?;
        // SAFETY: `pty.master` keeps the descriptor open until this function returns.
        let master = unsafe { BorrowedFd::borrow_raw(master) }.try_clone_to_owned()?;
        // Erasing then takes a whole character off a line that is being typed, not one byte of it.
        let mut settings = rustix::termios::tcgetattr(&master)?;
        settings.input_modes |= rustix::termios::InputModes::IUTF8;
        rustix::termios::tcsetattr(&master, rustix::termios::OptionalActions::Now, &settings)?;

        let (info, size, listener) = (self.info.clone(), self.size, self.listener.clone());
        host.ask(move |hub| hub.add_pane(info, master, size, listener)).context("the server is stopping")??;
        let child = pty.slave.spawn_command(command).and_then(|child| {
            let child: Box<dyn portable_pty::Child> = child;
            child.downcast::<Child>().map_err(|_| anyhow!("it is not a process"))
        });
        if child.is_err() {
            self.remove(host);
        }
        Ok(*child.with_context(|| format!("cannot start `{name}`"))?)
    }

    fn wait(&self, mut child: Child, host: &Host) -> PaneEvent {
        let status = child.wait().ok();
        let code = status.and_then(|status| status.code().or(status.signal().map(|signal| 128 + signal))).unwrap_or(-1);
        // Clients look for the file as soon as they hear that the pane has gone.
        let (lines, screen) = host.remains(&self.info.id, self.save_screen.as_deref()).unwrap_or_default();
        if self.save_screen.is_none() {
            let pane = self.info.id.clone();
            host.post(move |hub| hub.tell_all(&ToClient::Ended { pane, code, lines }));
        }
        self.remove(host);
        PaneEvent::Exited { code, screen }
    }

    fn remove(&self, host: &Host) {
        let id = self.info.id.clone();
        host.post(move |hub| hub.remove_pane(&id));
    }
}

fn save(path: &Path, lines: &[u8]) -> std::io::Result<()> {
    path.parent().map_or(Ok(()), create_private)?;
    OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(path)?.write_all(lines)
}
