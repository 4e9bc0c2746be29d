//! The tasks in memory, and the one path by which they change: input, engine, journal, jobs.

use std::collections::BTreeMap;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, mpsc};

use anyhow::{Context, Result, anyhow};

use super::queue::takes_a_place;
use super::surroundings::Surroundings;
use super::{Server, jobs, log};
use crate::engine::{Duty, Event, Input, Job, Outside, Spec, Task};
use crate::journal::{self, Follower};
use crate::process::{Cancel, Env};
use crate::protocol::status::{Overview, Status};

#[derive(Default)]
pub(super) struct Supervisor {
    pub statuses: BTreeMap<String, Status>,
    /// Tasks that have not ended, or that still have a job. The others are read when a command names them.
    pub active: BTreeMap<String, Active>,
    /// Why a task's journal cannot be read, by its id.
    pub damaged: BTreeMap<String, String>,
    pub surroundings: Surroundings,
    pub watchers: Vec<mpsc::Sender<Option<Status>>>,
    pub stopping: bool,
}

pub(super) struct Active {
    pub task: Arc<Task>,
    /// The environment of the client that last gave it a command.
    pub env: Arc<Env>,
    pub running: Vec<Running>,
    /// The client that waits to run `git commit`.
    pub committer: Option<Arc<UnixStream>>,
    /// It has been let in under the limit on running tasks, until it next stops.
    pub has_place: bool,
    journal_length: u64,
    /// Events that pause the task after a failed write. They go out with the next write that succeeds.
    unsaved: Vec<Event>,
}

pub(super) struct Running {
    pub job: Job,
    pub cancel: Cancel,
}

impl Supervisor {
    /// Reads the journals. What was in progress when the last server ended is now interrupted.
    pub fn recover(&mut self, server: &Arc<Server>) {
        for id in journal::ids(&server.places).inspect_err(|error| log(anyhow!("{error:#}"))).unwrap_or_default() {
            if let Some(status) = journal::summary(&server.places, &id) {
                self.statuses.insert(id, status);
                continue;
            }
            crate::agent::put_back(&server.places, &id);
            if let Err(error) = self.decide(server, &id, Input::Interrupted) {
                self.damaged.extend((!self.statuses.contains_key(&id)).then(|| (id, format!("{error:#}"))));
                log(error);
            }
        }
        self.admit(server);
    }

    pub fn create(&mut self, server: &Arc<Server>, spec: Spec, env: Arc<Env>) -> Result<()> {
        let (id, path) = (spec.id.clone(), server.places.journal(&spec.id));
        Task::new(spec.clone(), 0)?;
        let tier = Event::Tier(self.surroundings.sandbox()?.tier().name().to_owned());
        journal::create(&path, journal::now(), &[Event::Created(Box::new(spec)), tier])
            .with_context(|| format!("cannot write {}", path.display()))?;
        self.load(server, &id)?.env = env;
        self.settle(server, &id);
        Ok(())
    }

    /// Gives a task an input. When this returns, what the engine decided is on disk and its jobs have begun.
    pub fn feed(&mut self, server: &Arc<Server>, id: &str, input: Input) -> Result<()> {
        let decided = self.decide(server, id, input);
        self.admit(server);
        decided
    }

    pub fn decide(&mut self, server: &Arc<Server>, id: &str, input: Input) -> Result<()> {
        let env = self.load(server, id)?.env.clone();
        let decided = self.surroundings.outside(&server.places, &env, &input).and_then(|outside| {
            let active = self.load(server, id)?;
            let events = Arc::make_mut(&mut active.task).handle(input, &outside)?;
            active.store(server, events, &outside)
        });
        self.settle(server, id);
        decided
    }

    pub fn load(&mut self, server: &Server, id: &str) -> Result<&mut Active> {
        if !self.active.contains_key(id) {
            let (task, journal_length) = replay(server, id)?;
            let (env, running, unsaved) = (Arc::new(std::env::vars_os().collect()), Vec::new(), Vec::new());
            self.active.insert(
                id.to_owned(),
                Active { task, env, running, committer: None, has_place: false, journal_length, unsaved },
            );
        }
        self.active.get_mut(id).context("the task is not loaded")
    }

    /// Brings the running jobs into line with those that the task wants, and tells whoever watches.
    pub fn settle(&mut self, server: &Arc<Server>, id: &str) {
        let has_room = self.has_room_for(id);
        let Some(active) = self.active.get_mut(id) else { return };
        let status = Status::of(&active.task, &server.places);
        active.has_place = takes_a_place(&status) && (active.has_place || has_room);
        let status = if active.is_held_back() { status.held_back() } else { status };
        let mut wanted = if self.stopping { Vec::new() } else { active.task.jobs() };
        wanted.retain(|job| match job {
            Job::Run(launch) if active.task.launch(*launch).is_some_and(|it| it.order.duty == Duty::Talk) => true,
            Job::WakeAt(_) if status.waiting.is_some() => self.surroundings.tasks().resume_at_reset,
            _ => !active.is_held_back(),
        });
        active.running.iter().filter(|running| !wanted.contains(&running.job)).for_each(|it| it.cancel.cancel());
        // Nothing starts while a role or gate is still ending, so no two ever write in one place.
        if !active.is_winding_down() {
            wanted.retain(|job| active.running.iter().all(|running| running.job != *job));
            for job in wanted {
                let cancel = Cancel::default();
                active.running.push(Running { job: job.clone(), cancel: cancel.clone() });
                jobs::start(server, active, job, cancel);
            }
        }
        if status.state.has_ended() && active.running.is_empty() {
            journal::save_summary(&server.places, &status, active.journal_length);
            self.active.remove(id);
        }
        self.publish(server, status);
    }

    fn publish(&mut self, server: &Arc<Server>, status: Status) {
        server.changed.notify_all();
        self.damaged.remove(&status.id);
        let before = self.statuses.insert(status.id.clone(), status.clone());
        if before.as_ref() == Some(&status) {
            return;
        }
        self.watchers.retain(|watcher| watcher.send(Some(status.clone())).is_ok());
        if let Some(before) = before {
            jobs::announce(server, &before, &status, self.surroundings.tasks().notify);
        }
    }

    pub fn overview<'a>(&self, tasks: impl IntoIterator<Item = &'a Status>) -> Overview {
        let tasks = tasks.into_iter().cloned().collect();
        let mut overview =
            Overview { server_pid: Some(std::process::id()), tasks, damaged: self.damaged.values().cloned().collect() };
        overview.sort();
        overview
    }

    pub fn has_jobs(&self) -> bool {
        self.active.values().any(|active| !active.running.is_empty())
    }

    pub fn interrupt_all(&mut self, server: &Arc<Server>) {
        self.stopping = true;
        for id in self.active.keys().cloned().collect::<Vec<_>>() {
            self.decide(server, &id, Input::Interrupted).unwrap_or_else(log);
        }
    }
}

impl Active {
    pub fn is_held_back(&self) -> bool {
        !self.has_place && self.task.needs_place()
    }

    pub fn is_winding_down(&self) -> bool {
        self.running.iter().any(|running| running.cancel.is_cancelled())
    }

    /// A decision that cannot be stored is taken back, and the task pauses where its journal ends.
    fn store(&mut self, server: &Server, events: Vec<Event>, outside: &Outside) -> Result<()> {
        if events.is_empty() {
            return Ok(());
        }
        let (id, events) = (self.task.id().to_owned(), [std::mem::take(&mut self.unsaved), events].concat());
        let path = server.places.journal(&id);
        crash_point();
        let error = match journal::append(&path, self.journal_length, outside.now, &events) {
            Ok(length) => {
                self.journal_length = length;
                crash_point();
                return Ok(());
            }
            Err(error) => format!("cannot write {}: {error}; make room on the disk", path.display()),
        };
        let replayed = replay(server, &id);
        if let Ok((task, length)) = &replayed {
            (self.task, self.journal_length) = (task.clone(), *length);
        }
        self.unsaved = Arc::make_mut(&mut self.task).handle(Input::Stalled(error.clone()), outside)?;
        Err(anyhow!(error))
    }
}

fn replay(server: &Server, id: &str) -> Result<(Arc<Task>, u64)> {
    let mut follower = Follower::new(&journal::find(&server.places, id)?);
    follower.catch_up()?;
    let length = follower.offset();
    Ok((Arc::new(follower.into_task()?), length))
}

/// In a debug build, `TENON_CRASH_AT=N` kills the server at the Nth boundary of a journal write.
fn crash_point() {
    #[cfg(debug_assertions)]
    {
        use std::sync::atomic::{AtomicU32, Ordering};
        static PASSED: AtomicU32 = AtomicU32::new(1);
        if std::env::var("TENON_CRASH_AT").is_ok_and(|at| at == PASSED.fetch_add(1, Ordering::SeqCst).to_string()) {
            _ = rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL);
        }
    }
}
