//! The host's end of a client's socket.

use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;

use rustix::io::{Errno, FdFlags};
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};

use crate::pane::channel::Channel;
use crate::protocol::display::{self, ToClient, ToHost};

/// A client that leaves this much unread is dropped.
const UNREAD_LIMIT: usize = 128 << 20;

pub struct Link {
    pub channel: Channel,
    /// The terminal that came with the last `Attach`.
    pub lent: Option<OwnedFd>,
    pub closed: bool,
    received: Vec<u8>,
}

impl Link {
    pub fn new(channel: Channel) -> Self {
        Self { channel, lent: None, closed: false, received: Vec::new() }
    }

    pub fn send(&mut self, message: &ToClient) {
        self.closed |= self.channel.unwritten() > UNREAD_LIMIT;
        if !self.closed {
            display::encode(message, &mut self.channel.out);
        }
    }

    pub fn flush(&mut self) {
        self.closed |= self.channel.flush().is_err();
    }

    pub fn receive(&mut self, buffer: &mut [u8]) -> Option<ToHost> {
        while !self.closed {
            match display::decode(&mut self.received) {
                Ok(None) if self.channel.readable => self.closed = self.read(buffer).is_err(),
                Ok(message) => return message,
                Err(_) => self.closed = true,
            }
        }
        None
    }

    fn read(&mut self, buffer: &mut [u8]) -> io::Result<()> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut ancillary = RecvAncillaryBuffer::new(&mut space);
        #[cfg(target_os = "linux")]
        let flags = RecvFlags::CMSG_CLOEXEC;
        #[cfg(not(target_os = "linux"))]
        let flags = RecvFlags::empty();
        match recvmsg(&self.channel.fd, &mut [IoSliceMut::new(buffer)], &mut ancillary, flags).map(|got| got.bytes) {
            Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
            Err(Errno::AGAIN) => self.channel.readable = false,
            Err(Errno::INTR) => {}
            count => self.received.extend_from_slice(&buffer[..count?]),
        }
        if let Some(RecvAncillaryMessage::ScmRights(mut fds)) = ancillary.drain().next()
            && let Some(fd) = fds.next()
        {
            rustix::io::fcntl_setfd(&fd, FdFlags::CLOEXEC)?;
            self.lent = Some(fd);
        }
        Ok(())
    }
}
