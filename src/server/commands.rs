//! Clients' requests about tasks. Each is answered once it has taken effect.

use std::os::unix::net::UnixStream;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::Server;
use super::supervisor::{Active, Supervisor};
use crate::engine::{Command, Input, Phase, Spec, State, Task, Waiting, limits};
use crate::journal;
use crate::process::Env;
use crate::protocol::control::Reply;
use crate::text::short;

pub(super) fn status(server: &Arc<Server>, id: Option<&str>) -> Result<Reply> {
    let mut supervisor = server.lock();
    if let Some(id) = id.filter(|&id| !supervisor.statuses.contains_key(id)) {
        // A damaged journal says why, and a mended one is taken up.
        supervisor.feed(server, id, Input::Interrupted)?;
    }
    Ok(Reply::Tasks(match id {
        Some(id) => supervisor.overview(supervisor.statuses.get(id)),
        None => supervisor.overview(supervisor.statuses.values()),
    }))
}

pub(super) fn create(server: &Arc<Server>, specs: Vec<Spec>, env: Env) -> Result<Reply> {
    let ids: Vec<_> = specs.iter().map(|spec| spec.id.clone()).collect();
    ids.iter().try_for_each(|id| limits::check_id(id))?;
    let (mut supervisor, env) = (server.lock(), Arc::new(env));
    ensure!(!supervisor.stopping, "the server is stopping; try again");
    if ids.iter().any(|id| server.places.journal(id).exists()) {
        return Ok(Reply::Taken);
    }
    supervisor.surroundings.refresh(&server.places, &env)?;
    specs.into_iter().try_for_each(|spec| supervisor.create(server, spec, env.clone()))?;
    supervisor.admit(server);
    Ok(Reply::Tasks(supervisor.overview(ids.iter().filter_map(|id| supervisor.statuses.get(id)))))
}

pub(super) fn command(
    server: &Arc<Server>,
    id: &str,
    command: Command,
    env: Env,
    client: &Arc<UnixStream>,
) -> Result<Reply> {
    let mut supervisor = server.lock();
    ensure!(!supervisor.stopping, "the server is stopping; try again");
    if !supervisor.statuses.contains_key(id) {
        supervisor.feed(server, id, Input::Interrupted)?;
    }
    let active = supervisor.load(server, id)?;
    let aim = Aim::of(&command, &active.task);
    let steers = !matches!(command, Command::Attend { .. } | Command::Triage(_));
    if steers && active.task.check(&command).is_ok() {
        active.env = Arc::new(env);
        // This is how the user jumps the queue.
        active.has_place |= command == Command::Resume && (active.task.phase == Phase::Queued || active.is_held_back());
        if matches!(command, Command::Approve { .. } | Command::Resume | Command::Retry { .. }) {
            active.committer = Some(client.clone());
        }
        if active.task.waiting().is_some_and(|(kind, _)| kind == Waiting::Quota) {
            supervisor.surroundings.forget_limits();
        }
    }
    let fed = supervisor.feed(server, id, Input::User(command));
    if fed.is_ok() && steers {
        let unsettled = |supervisor: &Supervisor| supervisor.active.get(id).is_some_and(is_in_transit);
        supervisor = server.wait_while(supervisor, unsettled);
    }
    let task = supervisor.active.get_mut(id).map(|active| {
        active.committer.take_if(|committer| Arc::ptr_eq(committer, client));
        active.task.clone()
    });
    let overview = supervisor.overview(supervisor.statuses.get(id));
    drop(supervisor);
    fed?;
    if steers {
        let ended = || journal::load(&server.places.journal(id)).map(Arc::new);
        aim.check(&*task.map_or_else(ended, Ok)?)?;
    }
    Ok(Reply::Tasks(overview))
}

/// The task is doing the quick work that a command sets off, such as stopping a role or reading the worktree.
fn is_in_transit(active: &Active) -> bool {
    let quick = matches!(
        active.task.phase,
        Phase::Auditing { .. }
            | Phase::Syncing { .. }
            | Phase::Restoring { .. }
            | Phase::Committing(_)
            | Phase::Publishing
            | Phase::Landing
    );
    active.is_winding_down() || (quick && !active.task.interrupted && !active.is_held_back())
}

/// What a command must have brought about to count as a success.
struct Aim {
    /// The approved tree, and the number of commits before it.
    commit: Option<(String, usize)>,
    landing: bool,
}

impl Aim {
    fn of(command: &Command, task: &Task) -> Self {
        let resumes = |phase: bool| phase && *command == Command::Resume && task.interrupted;
        let approves = matches!(command, Command::Approve { .. }) && task.phase != Phase::Publishing;
        let commits = approves || resumes(matches!(task.phase, Phase::Committing(_)));
        Self {
            commit: commits.then(|| (task.tree.clone(), task.commits.len())),
            landing: commits || *command == Command::Land || resumes(task.phase == Phase::Landing),
        }
    }

    fn check(self, task: &Task) -> Result<()> {
        if let Some(why) = &task.stall {
            bail!("{why}; then {}", task.advice());
        }
        if let Some((tree, _)) = self.commit.filter(|(_, before)| task.commits.len() == *before) {
            ensure!(
                task.tree == tree,
                "nothing was committed: the worktree no longer holds {}. Its new tree, {}, is gated again before sign-off{}",
                short(&tree),
                short(&task.tree),
                task.trouble.as_ref().map(|why| format!("\nAt the latest `git commit`, {why}")).unwrap_or_default()
            );
            bail!("{}", task.trouble.clone().unwrap_or_else(|| format!("nothing was committed; {}", task.advice())));
        }
        match &task.trouble {
            Some(why) if self.landing && task.state() == State::Done && !task.landed => {
                bail!("the commit is on tenon/{}, but it did not land: {why}", task.id())
            }
            _ => Ok(()),
        }
    }
}
