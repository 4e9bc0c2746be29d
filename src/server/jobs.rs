//! Doing the work that the engine wants, each job on a thread of its own.

use std::io::BufReader;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::{Command, Stdio};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};

use super::desk::LaunchDesk;
use super::supervisor::Active;
use super::{Server, log};
use crate::agent::{self, Assignment};
use crate::engine::{CommitOrder, Duty, Ending, Finished, Input, Job, Report, Task, Time, Unavailable};
use crate::process::{Cancel, Env};
use crate::protocol::control::{CommitReport, MESSAGE_LIMIT, Reply, read_line, write_line};
use crate::protocol::status::Status;
use crate::sandbox::Sandbox;
use crate::workspace::{Site, path_text};
use crate::{gate, journal, memory, prompt};

/// A sleeping machine's timers stand still, so a long wait looks at the clock this often.
const LONGEST_NAP: Duration = Duration::from_secs(300);

struct Work {
    server: Arc<Server>,
    site: Site,
    env: Arc<Env>,
    committer: Option<Arc<UnixStream>>,
    cancel: Cancel,
}

pub(super) fn start(server: &Arc<Server>, active: &Active, job: Job, cancel: Cancel) {
    let (task, id) = (active.task.clone(), active.task.id().to_owned());
    let (places, origin, env) = (server.places.clone(), task.spec.origin.clone(), active.env.clone());
    let site = Site { places, task: id.clone(), origin, env: (*env).clone() };
    let committer = active.committer.clone().filter(|_| matches!(job, Job::Commit(_)));
    let work = Work { server: server.clone(), site, env, committer, cancel };
    server.spawn(move |server| {
        let done = catch_unwind(AssertUnwindSafe(|| work.perform(&job, task)));
        let done = done.unwrap_or_else(|_| Err(anyhow!("Tenon failed; see {}", server.places.server_log().display())));
        let input = done.unwrap_or_else(|error| failure(&job, format!("{error:#}")));
        let mut supervisor = server.lock();
        supervisor.active.entry(id.clone()).and_modify(|active| active.running.retain(|running| running.job != job));
        if work.cancel.is_cancelled() {
            supervisor.settle(server, &id);
        } else {
            supervisor.feed(server, &id, input).unwrap_or_else(log);
        }
    });
}

fn failure(job: &Job, why: String) -> Input {
    match job {
        Job::Run(launch) => {
            let ending = Ending::Unavailable { cause: Unavailable::CannotStart, detail: why, until: None };
            Input::Role(*launch, Report::Ended(ending))
        }
        // Nothing is known of the starting tree; the first real gate run will say what is wrong.
        Job::Baseline(_) => Input::Baseline(Vec::new()),
        _ => Input::Finished(Finished::Failed(why)),
    }
}

impl Work {
    fn perform(&self, job: &Job, task: Arc<Task>) -> Result<Input> {
        let (site, cancel) = (&self.site, &self.cancel);
        let finished = match job {
            Job::Run(launch) => return self.run(task, *launch),
            Job::Commit(order) => return self.commit(order),
            Job::Prepare => {
                let follows = self.server.lock().start_after(&task.spec);
                let setup = task.plan().setup.as_deref();
                Finished::Prepared(site.prepare(follows.as_deref(), setup, &*self.sandbox()?, cancel)?)
            }
            Job::Look(look) => Finished::Snapshot(site.look(look)?),
            Job::Restore { from, to, head } => site.restore(from, to, head).map(|()| Finished::Done)?,
            Job::Gates(run) => Finished::Gates(gate::run(site, run, &*self.sandbox()?, cancel)?),
            Job::Baseline(run) => return Ok(Input::Baseline(gate::run(site, run, &*self.sandbox()?, cancel)?)),
            Job::Publish(revision) => site.publish(revision).map(|()| Finished::Done)?,
            Job::Land(revision) => Finished::Landing(site.land(revision)?),
            Job::Split(launch) => self.split(&task, *launch).map(|()| Finished::Done)?,
            Job::WakeAt(time) => {
                self.sleep_until(*time);
                Finished::Done
            }
        };
        Ok(Input::Finished(finished))
    }

    fn sandbox(&self) -> Result<Arc<Sandbox>> {
        let mut supervisor = self.server.lock();
        let surroundings = &mut supervisor.surroundings;
        surroundings
            .sandbox()
            .or_else(|_| surroundings.refresh(&self.site.places, &self.env).and(surroundings.sandbox()))
    }

    fn run(&self, task: Arc<Task>, launch: u32) -> Result<Input> {
        let (places, order) = (&self.site.places, task.launch(launch).context("no such launch")?.order.clone());
        let step = &task.plan().flow.steps[order.step];
        let (sandbox, talks) = (self.sandbox()?, order.duty == Duty::Talk);
        if let Some(setup) = task.plan().setup.as_deref().filter(|_| !talks) {
            // The role starts even so: it may be there to mend what broke `setup`.
            self.site.refresh(setup, &order.tree, &task.head, &sandbox, &self.cancel).unwrap_or_else(log);
            ensure!(!self.cancel.is_cancelled(), "it was cancelled");
        }
        let copy = talks.then(|| self.site.copy(&order.tree, &task.head, &sandbox, &self.cancel)).transpose()?;
        let assignment = Assignment {
            copy: copy.as_ref().map(|copy| copy.path().to_owned()),
            task: task.id().to_owned(),
            step: step.id.clone(),
            role: task.role(&order).clone(),
            scope: task.scope(&order),
            tools: task.tools(&order),
            converses: task.converses(&order),
            timeout: step.timeout_ms.filter(|_| !talks).map(Duration::from_millis),
            prompt: prompt::compose(&task, &order, places)?,
            env: (*self.env).clone(),
            order: order.clone(),
        };
        let desk = Arc::new(LaunchDesk { server: self.server.clone(), task: task.id().to_owned(), order });
        drop(task);
        agent::run(assignment, places, &self.server.host, &sandbox, desk, &self.cancel);
        // A launch that has reported its end is cancelled by then, and this is dropped.
        Err(anyhow!("it ended without saying how"))
    }

    /// If the approving client has gone, the approval stands and the next `resume` makes the commit.
    fn commit(&self, order: &CommitOrder) -> Result<Input> {
        let Some(client) = self.committer.clone() else { return Ok(Input::Interrupted) };
        let staged = self.site.stage_commit(order, &*self.sandbox()?, &self.cancel)?;
        let on_cancel = client.clone();
        self.cancel.on_cancel(move || _ = on_cancel.shutdown(Shutdown::Read));
        let request = Reply::Commit { checkout: path_text(staged.path()), message: order.message.clone() };
        let report = write_line(&*client, &request)
            .and_then(|()| read_line::<CommitReport>(&mut BufReader::new(&*client), MESSAGE_LIMIT));
        let Ok(Some(report)) = report else { return Ok(Input::Interrupted) };
        if let Err(output) = report {
            return Err(anyhow!(staged.failed(&output)));
        }
        Ok(Input::Finished(Finished::Committed(staged.verify()?)))
    }

    fn split(&self, task: &Task, launch: u32) -> Result<()> {
        let mut supervisor = self.server.lock();
        // Some may be there from before a crash.
        let mut missing = task.children(launch).into_iter().filter(|spec| !self.site.places.journal(&spec.id).exists());
        missing.try_for_each(|spec| supervisor.create(&self.server, spec, self.env.clone()))
    }

    fn sleep_until(&self, time: Time) {
        let (wake, woken) = mpsc::channel();
        self.cancel.on_cancel(move || _ = wake.send(()));
        while let Some(left) = time.checked_sub(journal::now())
            && woken.recv_timeout(Duration::from_millis(left + 1).min(LONGEST_NAP)).is_err()
        {}
    }
}

/// Tells the user's notify command, while nobody is attached, and team memory what has become of a task.
pub(super) fn announce(server: &Arc<Server>, before: &Status, status: &Status, notify: Option<String>) {
    if let (Some(message), Some(command)) = (status.notice(Some(before)), notify)
        && !server.host.has_clients()
    {
        let mut shell = Command::new("sh");
        shell.args(["-c", &command]).stdin(Stdio::null());
        shell.env("TENON_TASK", &status.id).env("TENON_STATE", status.label());
        shell.env("TENON_MESSAGE", &*crate::text::visible(&message));
        server.spawn(move |_| shell.status().map(drop).context("cannot run the notify command").unwrap_or_else(log));
    }
    if status.state.has_ended() && !before.state.has_ended() {
        let id = status.id.clone();
        server.spawn(move |server| {
            let winding_down = |it: &super::Supervisor| it.active.get(&id).is_some_and(Active::is_winding_down);
            drop(server.wait_while(server.lock(), winding_down));
            let task = journal::load(&server.places.journal(&id));
            task.and_then(|task| memory::task_ended(&server.places, &task)).unwrap_or_else(log);
        });
    }
}
