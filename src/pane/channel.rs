//! A file descriptor that the host watches, and never blocks on: a PTY, a terminal or a client's socket.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering};

use mio::unix::SourceFd;
use mio::{Interest, Registry, Token};
use rustix::io::Errno;

/// The token that no channel has.
pub const WAKER: Token = Token(0);

pub struct Channel {
    pub fd: OwnedFd,
    pub token: Token,
    /// There may be something to read.
    pub readable: bool,
    /// Bytes to write, of which the first `written` have gone.
    pub out: Vec<u8>,
    written: usize,
    /// The host watches for room only after a write found none; every read at the other end would wake it.
    blocked: bool,
    watched: bool,
    registry: Rc<Registry>,
}

impl Channel {
    pub fn new(fd: OwnedFd, registry: &Rc<Registry>) -> io::Result<Self> {
        static TOKENS: AtomicUsize = AtomicUsize::new(WAKER.0 + 1);
        let token = Token(TOKENS.fetch_add(1, Ordering::Relaxed));
        rustix::io::ioctl_fionbio(&fd, true)?;
        registry.register(&mut SourceFd(&fd.as_raw_fd()), token, Interest::READABLE)?;
        Ok(Self {
            fd,
            token,
            readable: false,
            out: Vec::new(),
            written: 0,
            blocked: false,
            watched: true,
            registry: registry.clone(),
        })
    }

    /// What there is to read, which may be nothing. The other end having gone is an error.
    pub fn read<'a>(&mut self, buffer: &'a mut [u8]) -> io::Result<&'a [u8]> {
        self.readable = false;
        let count = match rustix::io::retry_on_intr(|| rustix::io::read(&self.fd, &mut *buffer)) {
            Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
            Err(Errno::AGAIN) => 0,
            count => count?,
        };
        // A short read has emptied the terminal's queue, which holds a kilobyte or more.
        self.readable = count >= 1000;
        Ok(&buffer[..count])
    }

    pub fn is_watched(&self) -> bool {
        self.watched
    }

    /// While it is not watched, the channel does not wake the host. It must have nothing to write.
    pub fn watch(&mut self, watched: bool) {
        if std::mem::replace(&mut self.watched, watched) != watched {
            let source = &mut SourceFd(&self.fd.as_raw_fd());
            _ = match watched {
                true => self.registry.register(source, self.token, Interest::READABLE),
                false => self.registry.deregister(source),
            };
        }
    }

    pub fn unwritten(&self) -> usize {
        self.out.len() - self.written
    }

    /// Writes what fits. After an error, nothing is left to write.
    pub fn flush(&mut self) -> io::Result<()> {
        let mut outcome = Ok(());
        while self.unwritten() > 0 {
            match rustix::io::retry_on_intr(|| rustix::io::write(&self.fd, &self.out[self.written..])) {
                Ok(count) => self.written += count,
                Err(Errno::AGAIN) => break,
                Err(error) => (self.written, outcome) = (self.out.len(), Err(error.into())),
            }
        }
        if self.written > self.unwritten() {
            self.out.drain(..std::mem::take(&mut self.written));
            self.out.shrink_to(32 << 10);
        }
        if self.blocked != (self.unwritten() > 0) {
            self.blocked = !self.blocked;
            let interest = if self.blocked { Interest::READABLE | Interest::WRITABLE } else { Interest::READABLE };
            self.registry.reregister(&mut SourceFd(&self.fd.as_raw_fd()), self.token, interest)?;
        }
        outcome
    }
}

impl Drop for Channel {
    /// Closing is not enough where another process has the same file open, as a client has its terminal.
    fn drop(&mut self) {
        _ = self.registry.deregister(&mut SourceFd(&self.fd.as_raw_fd()));
        _ = rustix::io::ioctl_fionbio(&self.fd, false);
    }
}
