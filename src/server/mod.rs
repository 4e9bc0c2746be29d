//! One server for each repository. It feeds the engine, journals what the engine decides, and runs
//! the jobs that follow. Decisions are made one at a time under one lock; each job and each
//! connection has a thread of its own, and none holds the lock while it works or waits.

mod commands;
mod connection;
mod desk;
mod jobs;
mod queue;
mod supervisor;
mod surroundings;

use std::fs::{self, File};
use std::os::unix::net::UnixListener;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGUSR1};
use signal_hook::iterator::Signals;

use crate::pane::Host;
use crate::places::{Places, create_private};
use crate::protocol::lock::Lock;
use supervisor::Supervisor;

/// How long an idle server stays, so that a run of commands shares one.
const LINGER: Duration = Duration::from_secs(3);

/// The log begins anew when a server finds it larger than this.
const LOG_LIMIT: u64 = 1 << 20;

struct Server {
    places: Places,
    host: Host,
    supervisor: Mutex<Supervisor>,
    /// A task or one of its jobs has changed.
    changed: Condvar,
    /// Jobs and connections in progress.
    threads: AtomicUsize,
    main: mpsc::Sender<Wake>,
}

/// One of [`Server::threads`], until it is dropped.
struct Counted(Arc<Server>);

impl Drop for Counted {
    fn drop(&mut self) {
        if self.0.threads.fetch_sub(1, Ordering::SeqCst) == 1 {
            _ = self.0.main.send(Wake::MaybeIdle);
        }
    }
}

/// Why the main thread wakes.
enum Wake {
    MaybeIdle,
    Signal(i32),
}

/// Serves until nothing runs and nobody is attached. Returns at once if another server runs.
pub fn serve(places: Places) -> Result<()> {
    _ = rustix::process::setsid();
    close_inherited();
    crate::process::share_one_heap();
    create_private(&places.state).with_context(|| format!("cannot create {}", places.state.display()))?;
    let Some(mut lock) = Lock::take(&places).context("cannot lock the state folder")? else { return Ok(()) };
    let (main, wakes) = mpsc::channel();
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGTERM, SIGUSR1])?;
    let (on_signal, on_idle) = (main.clone(), main.clone());
    thread::spawn(move || signals.forever().try_for_each(|signal| on_signal.send(Wake::Signal(signal))));
    let host = Host::start(move || _ = on_idle.send(Wake::MaybeIdle))?;
    let server = Arc::new(Server {
        places,
        host,
        supervisor: Mutex::default(),
        changed: Condvar::new(),
        threads: 0.into(),
        main,
    });

    let mut supervisor = server.lock();
    server.listen()?;
    lock.announce(&server.places);
    leave_the_client(&server.places)?;
    supervisor.recover(&server);
    drop(supervisor);

    loop {
        let wake = if server.is_idle() { wakes.recv_timeout(LINGER).ok() } else { wakes.recv().ok() };
        match wake {
            Some(Wake::MaybeIdle | Wake::Signal(SIGHUP)) => {}
            Some(Wake::Signal(SIGUSR1)) if server.places.control_socket().exists() => {}
            Some(Wake::Signal(SIGUSR1)) => server.listen().unwrap_or_else(log),
            Some(Wake::Signal(_)) => server.exit(server.stop()),
            None => {
                let supervisor = server.lock();
                if server.is_idle() {
                    server.exit(supervisor);
                }
            }
        }
    }
}

impl Server {
    /// A panic on one thread must not cost the user every pane, so a poisoned lock is taken as it is.
    fn lock(&self) -> MutexGuard<'_, Supervisor> {
        self.supervisor.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wait_while<'a>(
        &self,
        supervisor: MutexGuard<'a, Supervisor>,
        mut holds: impl FnMut(&Supervisor) -> bool,
    ) -> MutexGuard<'a, Supervisor> {
        self.changed.wait_while(supervisor, |it| holds(it)).unwrap_or_else(PoisonError::into_inner)
    }

    fn listen(self: &Arc<Self>) -> Result<()> {
        self.places.create_runtime()?;
        let socket = self.places.control_socket();
        // We hold the lock, so any socket here is a dead server's.
        _ = fs::remove_file(&socket);
        let listener = UnixListener::bind(&socket).with_context(|| format!("cannot listen on {}", socket.display()))?;
        let server = self.clone();
        thread::spawn(move || {
            for stream in listener.incoming() {
                match stream {
                    Ok(stream) => server.spawn(move |server| connection::serve(server, stream)),
                    Err(error) => {
                        log(error.into());
                        // Out of descriptors, most likely: give others time to close theirs.
                        thread::sleep(Duration::from_millis(100));
                    }
                }
            }
        });
        Ok(())
    }

    /// Runs work on a thread of its own. The server does not go idle before it ends.
    fn spawn(self: &Arc<Self>, work: impl FnOnce(&Arc<Self>) + Send + 'static) {
        self.threads.fetch_add(1, Ordering::SeqCst);
        let counted = Counted(self.clone());
        let spawned = thread::Builder::new().spawn(move || {
            let counted = counted;
            work(&counted.0);
        });
        spawned.map(drop).context("cannot start a thread").unwrap_or_else(log);
    }

    fn is_idle(&self) -> bool {
        self.threads.load(Ordering::SeqCst) == 0 && !self.host.is_busy()
    }

    /// Ends every role and gate. The tasks stay resumable.
    fn stop(self: &Arc<Self>) -> MutexGuard<'_, Supervisor> {
        let mut supervisor = self.lock();
        supervisor.interrupt_all(self);
        self.wait_while(supervisor, Supervisor::has_jobs)
    }

    /// Takes the lock with it, so that no request is read and left half done.
    fn exit(&self, _supervisor: MutexGuard<'_, Supervisor>) -> ! {
        _ = fs::remove_file(self.places.control_socket());
        self.host.shutdown();
        _ = fs::remove_dir_all(&self.places.runtime);
        std::process::exit(0)
    }
}

/// A pipe or a lock that the client's own caller left open would stay so for as long as we run, and reach the roles.
fn close_inherited() {
    let entries = fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let open: Vec<i32> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|&descriptor| descriptor > 2) {
        // SAFETY: this runs before the process has opened anything or started a thread.
        unsafe { libc::close(descriptor) };
    }
}

/// The client that started us reads our stderr until it closes, and takes silence as success.
fn leave_the_client(places: &Places) -> Result<()> {
    let path = places.server_log();
    if fs::metadata(&path).is_ok_and(|log| log.len() > LOG_LIMIT) {
        _ = fs::rename(&path, path.with_extension("log.old"));
    }
    let file = File::options().append(true).create(true).open(&path).or_else(|_| File::create("/dev/null"))?;
    rustix::stdio::dup2_stderr(file)?;
    // The user may remove the folder in which we were started.
    Ok(std::env::set_current_dir("/")?)
}

fn log(error: anyhow::Error) {
    use std::io::Write;
    _ = writeln!(std::io::stderr(), "{} {error:#}", jiff::Timestamp::now());
}
