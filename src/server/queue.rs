//! Letting queued tasks begin, and holding back those that would go on past the limit.

use std::sync::Arc;

use super::supervisor::Supervisor;
use super::{Server, log};
use crate::engine::{Input, Spec, State, Task, Waiting};
use crate::protocol::status::Status;

impl Supervisor {
    /// Gives free places to the tasks that were held back, then to queued ones with nothing to wait for, oldest first.
    pub fn admit(&mut self, server: &Arc<Server>) {
        let held = self.active.values().filter(|active| active.is_held_back()).map(|active| &active.task);
        for id in oldest_first(held) {
            self.settle(server, &id);
        }
        let queued = self.active.values().map(|active| &active.task).filter(|task| task.state() == State::Queued);
        let aborted = |id: &&String| self.statuses.get(*id).is_some_and(|status| status.state == State::Aborted);
        let stranded = |task: &Arc<Task>| Some((task.id().to_owned(), task.spec.after.iter().find(aborted)?.clone()));
        let stranded: Vec<_> = queued.clone().filter_map(stranded).collect();
        let ready = oldest_first(queued.filter(|task| self.may_follow(&task.spec)));
        for (id, other) in stranded {
            self.decide(server, &id, Input::Stranded(other)).unwrap_or_else(log);
        }
        for id in ready {
            if !self.has_room_for(&id) {
                return;
            }
            self.decide(server, &id, Input::Admitted).unwrap_or_else(log);
        }
    }

    pub fn has_room_for(&self, id: &str) -> bool {
        let others = self.statuses.values().filter(|status| status.id != id && takes_a_place(status));
        !self.stopping && self.surroundings.tasks().max_running.is_none_or(|limit| others.count() < limit.get())
    }

    /// A task can begin on one predecessor's commit. To follow several, it needs them landed.
    fn may_follow(&self, spec: &Spec) -> bool {
        let finished = |status: &Status| status.state == State::Done && (spec.after.len() == 1 || !is_unlanded(status));
        spec.after.iter().all(|id| self.statuses.get(id).is_some_and(finished))
    }

    /// Where a task that follows others begins, if not where `new` found the repository.
    pub fn start_after(&self, spec: &Spec) -> Option<String> {
        let done = spec.after.iter().filter_map(|id| self.statuses.get(id)).filter(|it| it.state == State::Done);
        let mut committed = done.filter(|status| status.commit.is_some()).peekable();
        committed.peek()?;
        match committed.find(|status| is_unlanded(status)) {
            Some(unlanded) => unlanded.commit.clone(),
            None => spec.origin.branch.as_ref().map(|branch| format!("refs/heads/{branch}")),
        }
    }
}

fn oldest_first<'a>(tasks: impl Iterator<Item = &'a Arc<Task>>) -> Vec<String> {
    let mut tasks: Vec<_> = tasks.map(|task| (task.created, task.id().to_owned())).collect();
    tasks.sort();
    tasks.into_iter().map(|(_, id)| id).collect()
}

fn is_unlanded(status: &Status) -> bool {
    status.commit.is_some() && !status.landed
}

pub(super) fn takes_a_place(status: &Status) -> bool {
    status.state == State::Running || status.waiting == Some(Waiting::Agent)
}
