//! What wakes a screen besides the server: signals, and messages from other threads.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGWINCH};

pub struct Alarm<M> {
    /// Readable after each signal and each message.
    pub bell: UnixStream,
    pub sender: Sender<M>,
    pub messages: mpsc::Receiver<M>,
    resized: Arc<AtomicBool>,
    ending: Arc<AtomicBool>,
    interrupted: Arc<AtomicBool>,
    /// Signals do what they usually do again.
    dropped: Arc<AtomicBool>,
}

impl<M> Alarm<M> {
    pub fn new() -> io::Result<Self> {
        let (bell, ringer) = UnixStream::pair()?;
        bell.set_nonblocking(true)?;
        ringer.set_nonblocking(true)?;
        let [resized, ending, interrupted, dropped]: [Arc<AtomicBool>; 4] = Default::default();
        let flags = [&resized, &ending, &ending, &interrupted, &interrupted];
        for (signal, flag) in [SIGWINCH, SIGHUP, SIGTERM, SIGINT, SIGQUIT].into_iter().zip(flags) {
            signal_hook::flag::register_conditional_default(signal, dropped.clone())?;
            signal_hook::flag::register(signal, flag.clone())?;
            signal_hook::low_level::pipe::register(signal, ringer.try_clone()?)?;
        }
        let (sender, messages) = mpsc::channel();
        let sender = Sender { messages: sender, ringer: Arc::new(ringer) };
        Ok(Self { bell, sender, messages, resized, ending, interrupted, dropped })
    }

    pub fn silence(&mut self) {
        _ = self.bell.read(&mut [0; 256]);
    }

    pub fn take_resize(&self) -> bool {
        self.resized.swap(false, Ordering::SeqCst)
    }

    pub fn must_end(&self) -> bool {
        self.ending.load(Ordering::SeqCst) || self.interrupted.load(Ordering::SeqCst)
    }

    /// Forgets a Ctrl-c or Ctrl-\ that was meant for another program on the same terminal.
    pub fn forgive_interrupts(&self) {
        self.interrupted.store(false, Ordering::SeqCst);
    }
}

impl<M> Drop for Alarm<M> {
    fn drop(&mut self) {
        self.dropped.store(true, Ordering::SeqCst);
    }
}

/// Wakes [`super::Screen::next`] from another thread.
pub struct Sender<M> {
    messages: mpsc::Sender<M>,
    ringer: Arc<UnixStream>,
}

impl<M> Sender<M> {
    /// Once the screen has gone, nobody is left to hear it.
    pub fn send(&self, message: M) {
        _ = self.messages.send(message);
        _ = (&*self.ringer).write(&[0]);
    }
}

impl<M> Clone for Sender<M> {
    fn clone(&self) -> Self {
        Self { messages: self.messages.clone(), ringer: self.ringer.clone() }
    }
}
