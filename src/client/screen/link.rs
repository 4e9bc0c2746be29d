//! The client's end of the display link, and the terminal that it lends to the server.

use std::io::{self, IoSlice, IsTerminal, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, Once, Weak};

use anyhow::{Context, Result, ensure};
use rustix::fs::{Mode, OFlags};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use rustix::termios::{self, OptionalActions, Termios};

use crate::protocol::display::{self, LEAVE, Options, Size, ToClient, ToHost};

/// Refuses unless a person can be at the other end of both standard input and output.
pub fn require_terminal() -> Result<()> {
    ensure!(
        io::stdin().is_terminal() && io::stdout().is_terminal(),
        "this needs a terminal; over ssh, use `ssh -t`, and in a script, `tenon status` or `tenon wait`"
    );
    Ok(())
}

pub fn has_true_colour() -> bool {
    matches!(std::env::var("COLORTERM").as_deref(), Ok("truecolor" | "24bit"))
}

pub struct Link {
    pub socket: UnixStream,
    /// The server has ended the link.
    pub closed: bool,
    tty: OwnedFd,
    /// The terminal's own settings, while the server has it.
    lent: Option<Termios>,
    received: Vec<u8>,
    unsent: Vec<u8>,
    /// Lets the panic hook know that there is a screen.
    _alive: Arc<()>,
}

impl Link {
    pub fn new(socket: UnixStream) -> Result<Self> {
        require_terminal()?;
        // Opened anew, the server can make it non-blocking without the user's shell noticing. After `su` it cannot be.
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let reopened =
            termios::ttyname(io::stdout(), []).and_then(|name| rustix::fs::open(&name, flags, Mode::empty()));
        let tty = reopened.or_else(|_| io::stdout().as_fd().try_clone_to_owned())?;
        let alive = Arc::new(());
        hold_back_panics(Arc::downgrade(&alive));
        Ok(Self { socket, closed: false, tty, lent: None, received: Vec::new(), unsent: Vec::new(), _alive: alive })
    }

    pub fn size(&self) -> Size {
        let size = termios::tcgetwinsize(&self.tty).ok().filter(|size| size.ws_col > 0 && size.ws_row > 0);
        size.map_or(Size { columns: 80, rows: 24 }, |size| Size { columns: size.ws_col, rows: size.ws_row }).usable()
    }

    pub fn lend(&mut self, options: Options) -> Result<()> {
        let own = termios::tcgetattr(&self.tty).context("cannot read the terminal's settings")?;
        let mut raw = own.clone();
        raw.make_raw();
        termios::tcsetattr(&self.tty, OptionalActions::Now, &raw).context("cannot set up the terminal")?;
        self.lent = Some(own);
        self.flush();
        let mut message = Vec::new();
        display::encode(&ToHost::Attach { options, true_colour: has_true_colour() }, &mut message);
        let (mut space, fds) = ([MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))], [self.tty.as_fd()]);
        let mut ancillary = SendAncillaryBuffer::new(&mut space);
        ancillary.push(SendAncillaryMessage::ScmRights(&fds));
        self.closed |= sendmsg(&self.socket, &[IoSlice::new(&message)], &mut ancillary, SendFlags::empty()).is_err();
        Ok(())
    }

    /// Has the server restore the terminal, or does so itself if the server is gone. Gives what came meanwhile.
    pub fn take_back(&mut self) -> Vec<ToClient> {
        let Some(own) = self.lent.take() else { return Vec::new() };
        self.send(&ToHost::Release);
        // A server that hangs must not hold the terminal hostage.
        _ = self.socket.set_read_timeout(Some(std::time::Duration::from_secs(5)));
        let mut meanwhile = Vec::new();
        let released = self.wait_for(|message| matches!(message, ToClient::Released), &mut meanwhile);
        _ = self.socket.set_read_timeout(None);
        _ = rustix::io::ioctl_fionbio(&self.tty, false);
        if released.is_none() {
            _ = rustix::io::write(&self.tty, LEAVE.as_bytes());
            _ = termios::tcflush(&self.tty, termios::QueueSelector::IFlush);
        }
        _ = termios::tcsetattr(&self.tty, OptionalActions::Now, &own);
        meanwhile
    }

    /// Messages go together, at the next flush.
    pub fn send(&mut self, message: &ToHost) {
        display::encode(message, &mut self.unsent);
    }

    pub fn flush(&mut self) {
        self.closed |= self.socket.write_all(&std::mem::take(&mut self.unsent)).is_err();
    }

    /// Blocks until some bytes have come.
    pub fn read(&mut self) {
        let mut buffer = [0; 16 << 10];
        match self.socket.read(&mut buffer) {
            Ok(count @ 1..) => self.received.extend_from_slice(&buffer[..count]),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            _ => self.closed = true,
        }
    }

    /// The next message that has come whole.
    pub fn take(&mut self) -> Option<ToClient> {
        let message = display::decode(&mut self.received);
        self.closed |= message.is_err();
        message.ok().flatten()
    }

    /// `None` if the link closes first.
    pub fn wait_for(&mut self, wanted: impl Fn(&ToClient) -> bool, others: &mut Vec<ToClient>) -> Option<ToClient> {
        self.flush();
        loop {
            match self.take() {
                Some(message) if wanted(&message) => return Some(message),
                Some(message) => others.push(message),
                None if self.closed => return None,
                None => self.read(),
            }
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.take_back();
        if let Ok(held) = HELD.lock() {
            _ = io::stderr().write_all(held.1.as_bytes());
        }
    }
}

/// The screen that is up, and the messages of panics that it would hide.
static HELD: Mutex<(Weak<()>, String)> = Mutex::new((Weak::new(), String::new()));

/// A panic's message is printed once unwinding has restored the terminal, where it can be read.
fn hold_back_panics(screen: Weak<()>) {
    static HOOK: Once = Once::new();
    if let Ok(mut held) = HELD.lock() {
        *held = (screen, String::new());
    }
    HOOK.call_once(|| {
        let usual = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| match HELD.try_lock() {
            Ok(mut held) if held.0.strong_count() > 0 => held.1 += &format!("tenon: {panic}\n"),
            _ => usual(panic),
        }));
    });
}
