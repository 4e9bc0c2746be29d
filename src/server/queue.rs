//! Letting queued tasks begin.

use std::sync::Arc;

use super::supervisor::Supervisor;
use super::{Server, log};
use crate::engine::{Input, Spec, State, Task, Waiting};
use crate::protocol::status::Status;

impl Supervisor {
    /// Starts, oldest first, each queued task that has room and nothing to wait for.
    pub fn admit(&mut self, server: &Arc<Server>) {
        let queued = self.active.values().map(|active| &active.task).filter(|task| task.state() == State::Queued);
        let aborted = |id: &&String| self.statuses.get(*id).is_some_and(|status| status.state == State::Aborted);
        let stranded = |task: &Arc<Task>| Some((task.id().to_owned(), task.spec.after.iter().find(aborted)?.clone()));
        let stranded: Vec<_> = queued.clone().filter_map(stranded).collect();
        let mut ready: Vec<_> = queued
            .filter(|task| self.may_follow(&task.spec))
            .map(|task| (task.created, task.id().to_owned()))
            .collect();
        ready.sort();
        for (id, other) in stranded {
            self.decide(server, &id, Input::Stranded(other)).unwrap_or_else(log);
        }
        for (_, id) in ready {
            let limit = self.surroundings.tasks().max_running.map_or(usize::MAX, usize::from);
            if self.stopping || self.statuses.values().filter(|status| takes_a_place(status)).count() >= limit {
                return;
            }
            self.decide(server, &id, Input::Admitted).unwrap_or_else(log);
        }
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

fn is_unlanded(status: &Status) -> bool {
    status.commit.is_some() && !status.landed
}

fn takes_a_place(status: &Status) -> bool {
    status.state == State::Running || status.waiting == Some(Waiting::Agent)
}
