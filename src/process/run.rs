//! Running a program to its end with no terminal, as gates and `setup` do.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::Stdio;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};

use super::{Cancel, Program, kept, start_failure, stop};
use crate::places::create_private;

const TAIL_BYTES: usize = 64 * 1024;
/// How long to wait for the output's end, which a process that has escaped could hold open for ever.
const DRAIN: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub time: Option<Duration>,
    /// The log keeps this much of the start, and then the last 64 KiB.
    pub log_bytes: u64,
}

#[derive(Clone, Debug)]
pub struct Ran {
    pub end: End,
    /// The last 64 KiB of standard output and error together.
    pub tail: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum End {
    /// As a shell gives it: 128 and more for a signal.
    Exited(i32),
    TimedOut,
    Cancelled,
    /// The program never ran: it is missing, or its sandbox failed.
    CannotStart(String),
}

/// Runs the program under a keeper, with its output in `log`. Returns when all its processes are gone.
pub fn run(program: Program, log: &Path, limits: Limits, cancel: &Cancel) -> Result<Ran> {
    let cannot_write = || format!("cannot write {}", log.display());
    let output = SharedLog(Arc::new(Mutex::new(Log::create(log, limits.log_bytes).with_context(cannot_write)?)));
    let (mut reader, writer) = io::pipe()?;
    let mut command = kept(program.clone()).command();
    command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
    // SAFETY: `setsid` is safe after `fork`. Without a terminal, a prompt for a password fails at once.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
    let mut keeper = command.spawn().with_context(|| format!("cannot run a command in {}", program.cwd.display()))?;
    drop(command);
    let pid = keeper.id();

    let (drained, is_drained) = mpsc::channel();
    let mut sink = output.clone();
    thread::spawn(move || drained.send(io::copy(&mut reader, &mut sink).is_ok()));
    let (ended, has_ended) = mpsc::channel();
    let cancelled = ended.clone();
    cancel.on_cancel(move || _ = cancelled.send(End::Cancelled));
    thread::spawn(move || {
        let code = keeper.wait().ok().and_then(|status| status.code().or(status.signal().map(|signal| 128 + signal)));
        ended.send(End::Exited(code.unwrap_or(1)))
    });

    let end = has_ended.recv_timeout(limits.time.unwrap_or(Duration::MAX)).unwrap_or(End::TimedOut);
    stop(pid);
    _ = is_drained.recv_timeout(DRAIN);
    let tail = output.0.lock().unwrap_or_else(PoisonError::into_inner).finish().with_context(cannot_write)?;
    let end = match end {
        End::Exited(code) => start_failure(code, &tail).map_or(end, End::CannotStart),
        _ => end,
    };
    Ok(Ran { end, tail })
}

struct Log {
    file: File,
    room: u64,
    /// Bytes that came after the file was full.
    beyond: u64,
    tail: VecDeque<u8>,
    failure: Option<io::Error>,
}

#[derive(Clone)]
struct SharedLog(Arc<Mutex<Log>>);

impl Log {
    fn create(path: &Path, room: u64) -> io::Result<Self> {
        path.parent().map_or(Ok(()), create_private)?;
        let file = File::options().write(true).create(true).truncate(true).mode(0o600).open(path)?;
        Ok(Self { file, room, beyond: 0, tail: VecDeque::new(), failure: None })
    }

    /// A failure waits for `finish`: closing the pipe now would make it look like the program's own.
    fn add(&mut self, bytes: &[u8]) {
        let fits = self.room.min(bytes.len() as u64);
        if let Err(failure) = self.file.write_all(&bytes[..fits as usize]) {
            self.failure = Some(failure);
        }
        self.room -= fits;
        self.beyond += bytes.len() as u64 - fits;
        self.tail.extend(bytes);
        self.tail.drain(..self.tail.len().saturating_sub(TAIL_BYTES));
    }

    fn finish(&mut self) -> io::Result<String> {
        self.failure.take().map_or(Ok(()), Err)?;
        let tail = self.tail.make_contiguous();
        let unwritten = self.beyond.min(tail.len() as u64);
        if self.beyond > unwritten {
            writeln!(self.file, "\n[{} bytes left out]", self.beyond - unwritten)?;
        }
        self.file.write_all(&tail[tail.len() - unwritten as usize..])?;
        Ok(String::from_utf8_lossy(tail).into_owned())
    }
}

impl Write for SharedLog {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).add(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn logged(room: u64, bytes: &[u8]) -> (String, String) {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut log = Log::create(file.path(), room).unwrap();
        bytes.chunks(1000).for_each(|chunk| log.add(chunk));
        let tail = log.finish().unwrap();
        (std::fs::read_to_string(file.path()).unwrap(), tail)
    }

    #[test]
    fn a_long_log_keeps_its_start_and_its_end() {
        assert_eq!(logged(3, b"abcdef"), ("abcdef".to_owned(), "abcdef".to_owned()));
        let end = "z".repeat(TAIL_BYTES);
        let (file, tail) = logged(3, format!("abc{}{end}", "-".repeat(5000)).as_bytes());
        assert_eq!((file, tail), (format!("abc\n[5000 bytes left out]\n{end}"), end));
    }
}
