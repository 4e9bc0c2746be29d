//! The public summary of a task: what `tenon status --json` prints, and what the task list shows.

use serde::{Deserialize, Serialize};

use crate::engine::{Duty, GateOutcome, IssueList, Phase, State, Task, Time, Waiting, branch_of};
use crate::places::Places;

const NO_PLACE: &str = "waiting for a free place";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Overview {
    pub server_pid: Option<u32>,
    /// Oldest first.
    pub tasks: Vec<Status>,
    /// A message for each journal that cannot be read.
    pub damaged: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub id: String,
    pub title: String,
    pub flow: String,
    pub state: State,
    pub waiting: Option<Waiting>,
    /// What the task is doing, or why it stopped.
    pub why: String,
    /// What the user can do next, as commands.
    pub advice: String,
    pub step: String,
    pub branch: String,
    pub worktree: String,
    pub tree: String,
    pub commit: Option<String>,
    pub landed: bool,
    pub sandbox: String,
    pub steps: Vec<StepStatus>,
    pub gates: Vec<GateStatus>,
    /// Gates that a step needs to fail, but that were red before the task began.
    pub proves_nothing: Vec<String>,
    pub flags: Vec<FlagStatus>,
    pub open_issues: usize,
    pub parent: Option<String>,
    pub rivals: Vec<String>,
    pub created: Time,
    pub updated: Time,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepStatus {
    pub id: String,
    pub tries: u32,
    pub tries_allowed: u32,
    pub rounds: u32,
    pub agent: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GateStatus {
    pub name: String,
    pub passed: bool,
    pub outcome: GateOutcome,
    pub tree: String,
    pub waived: Option<String>,
    /// It failed on the starting tree.
    pub was_red: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FlagStatus {
    pub role: String,
    pub paths: Vec<String>,
    /// The file that holds what was undone.
    pub patch: String,
}

impl Overview {
    pub fn sort(&mut self) {
        self.tasks.sort_by(|a, b| (a.created, &a.id).cmp(&(b.created, &b.id)));
    }
}

impl Status {
    /// Nothing more happens until a person acts, or ever.
    pub fn has_stopped(&self) -> bool {
        !matches!(self.state, State::Queued | State::Running)
    }

    /// The state, or for a waiting task what it waits for.
    pub fn label(&self) -> &'static str {
        self.waiting.map_or(self.state.name(), Waiting::name)
    }

    /// What to tell the user, if the task has newly come to need them or has finished.
    pub fn notice(&self, before: Option<&Self>) -> Option<String> {
        let unchanged = before.is_some_and(|before| (before.state, before.waiting) == (self.state, self.waiting));
        let why = crate::text::headline(&self.why, 200);
        match self.state {
            _ if unchanged => None,
            State::Waiting | State::Interrupted => Some(format!("{} needs you ({}): {why}", self.id, self.label())),
            State::Done => Some(format!("{} is done: {why}", self.id)),
            State::Queued | State::Running | State::Aborted => None,
        }
    }

    /// The status of a task that the limit on running tasks holds back.
    pub fn held_back(self) -> Self {
        Self { state: State::Queued, why: NO_PLACE.to_owned(), ..self }
    }

    pub fn of(task: &Task, places: &Places) -> Self {
        let id = task.id();
        let agent_at = |index| {
            let mut orders = task.launches.iter().rev().map(|launch| &launch.order);
            orders
                .find(|order| order.step == index && order.duty == Duty::Step)
                .map(|order| order.agent.profile.clone())
        };
        let steps =
            task.plan().flow.steps.iter().zip(&task.steps).enumerate().map(|(index, (step, state))| StepStatus {
                id: step.id.clone(),
                tries: state.tries.used,
                tries_allowed: state.tries.allowed,
                rounds: state.rounds,
                agent: agent_at(index),
            });
        let gates = task.latest_results().into_iter().map(|result| GateStatus {
            name: result.name.clone(),
            passed: result.outcome == GateOutcome::Green,
            outcome: result.outcome,
            tree: result.tree.clone(),
            waived: task.waivers.get(&result.name).cloned(),
            was_red: task.was_red(&result.name),
        });
        let flags = task.flags.iter().map(|flag| FlagStatus {
            role: flag.role.clone(),
            paths: flag.violations.iter().map(|violation| violation.path.clone()).collect(),
            patch: places.flag_patch(id, flag.launch).display().to_string(),
        });
        Self {
            id: id.to_owned(),
            title: task.title(),
            flow: task.plan().flow.name.clone(),
            state: task.state(),
            waiting: task.waiting().map(|(kind, _)| kind),
            why: why(task),
            advice: task.advice(),
            step: task.step().id.clone(),
            branch: branch_of(id),
            worktree: places.worktree(id).display().to_string(),
            tree: task.tree.clone(),
            commit: task.commits.last().map(|revision| revision.commit.clone()),
            landed: task.landed,
            sandbox: task.sandbox.clone(),
            steps: steps.collect(),
            gates: gates.collect(),
            proves_nothing: task.unproven_gates().into_iter().map(str::to_owned).collect(),
            flags: flags.collect(),
            open_issues: task.list.open().count(),
            parent: task.spec.parent.clone(),
            rivals: task.spec.rivals.clone(),
            created: task.created,
            updated: task.updated,
        }
    }
}

/// What `tenon issues --json` and the `issues` tool answer.
pub fn issues_json(list: &IssueList) -> serde_json::Value {
    let (inbox, dismissed): (Vec<_>, Vec<_>) = (list.inbox().collect(), list.dismissed().collect());
    serde_json::json!({ "inbox": inbox, "issues": list.issues, "dismissed": dismissed })
}

fn why(task: &Task) -> String {
    if let Some((_, why)) = task.waiting() {
        return why.to_owned();
    }
    let doing = match &task.phase {
        Phase::Aborted => "ended early",
        Phase::Done if task.landed => "landed",
        Phase::Done if task.commits.is_empty() => "ended with no commit",
        Phase::Done => return task.trouble.clone().unwrap_or_else(|| "committed, not landed".to_owned()),
        _ if task.interrupted => "stopped before it finished",
        Phase::Queued if task.spec.after.is_empty() => NO_PLACE,
        Phase::Queued => return format!("waiting for {}", task.spec.after.join(", ")),
        Phase::Preparing => "making the worktree",
        Phase::Working(_) if task.has_conflicts() => "not landed yet: the merge has conflicts, and the work went back",
        Phase::Working(_) => {
            let live = task.live_launches().filter(|launch| launch.order.duty != Duty::Talk);
            return format!("{} at work", live.map(|it| it.order.role.as_str()).collect::<Vec<_>>().join(" and "));
        }
        Phase::Auditing { .. } => "auditing the changes",
        Phase::Syncing { .. } | Phase::Waiting(_) => "reading the worktree",
        Phase::Restoring { .. } => "updating the worktree",
        Phase::Gating(_) | Phase::Proving if task.baseline.is_none() => "running the gates on the starting tree",
        Phase::Proving if task.merging.is_some() => "not landed yet: the base has moved, so the merge is being gated",
        Phase::Gating(_) | Phase::Proving => "running the gates",
        Phase::Committing(_) | Phase::Publishing => "committing",
        Phase::Landing => "landing",
        Phase::Splitting { .. } => "creating child tasks",
    };
    doing.to_owned()
}
