//! The engine's effects. The work that a task wants is a function of its state: the server starts
//! what is wanted and cancels what no longer is. So every job must be safe to run again after a crash.

use super::facts::{GateOutcome, Revision, Time};
use super::patterns::Patterns;
use super::phase::{Duty, Phase, Turn};
use super::plan::{Gate, GateUse};
use super::query::CONFLICT_GATE;
use super::scope::Scope;
use super::task::{Failure, Task};

/// How long finished work waits for the gates on the starting tree before those are given up.
const BASELINE_PATIENCE_MS: u64 = 5_000;

#[derive(Clone, Debug, PartialEq)]
pub enum Job {
    /// Make the branch and the worktree, and run `setup`.
    Prepare,
    /// Run this launch's process.
    Run(u32),
    Look(Look),
    /// Make the worktree hold `to` where it holds `from`, with `head` checked out.
    Restore {
        from: String,
        to: String,
        head: Revision,
    },
    Gates(GateRun),
    Baseline(GateRun),
    Commit(CommitOrder),
    /// Move the task's branch, and the worktree's `HEAD` and index, to this commit.
    Publish(Revision),
    Land(Revision),
    /// Create the children of this launch's handoff.
    Split(u32),
    /// Carry on at this time.
    WakeAt(Time),
}

/// Snapshot the worktree.
#[derive(Clone, Debug, PartialEq)]
pub struct Look {
    /// The `N` of `refs/tenon/snapshots/ID/N`.
    pub number: u32,
    /// The snapshot before.
    pub before: String,
    /// Where `HEAD` and the task's branch belong.
    pub head: Revision,
    pub author: Author,
}

/// Who made the changes since the snapshot before.
#[derive(Clone, Debug, PartialEq)]
pub enum Author {
    /// Its changes are audited.
    Role { launch: u32, scope: Scope },
    /// All changes count, and then these paths are taken from these trees.
    User { restore: Vec<(String, Vec<String>)> },
}

#[derive(Clone, Debug, PartialEq)]
pub struct GateRun {
    pub gates: Vec<(String, Gate)>,
    pub tree: String,
    /// The gate checkout's `HEAD`.
    pub head: Revision,
    /// Pattern gates read the lines added since this tree.
    pub since: String,
    pub artifact: Option<String>,
    /// No build output from another tree may be in the checkout.
    pub cold: bool,
    pub setup: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CommitOrder {
    pub tree: String,
    pub parent: Revision,
    /// The second parent, when a moved base is being merged.
    pub merges: Option<String>,
    pub message: String,
    /// Hooks may need what it installs.
    pub setup: Option<String>,
}

impl Task {
    /// All the work that should be in progress now.
    pub fn jobs(&self) -> Vec<Job> {
        if self.interrupted || self.ended.is_some() {
            return Vec::new();
        }
        let runs = self.live_launches().map(|launch| Job::Run(launch.order.number));
        runs.chain(self.phase_job()).chain(self.baseline_job()).collect()
    }

    fn phase_job(&self) -> Option<Job> {
        let head = || self.head.clone();
        let look = |author| Look { number: self.snapshots + 1, before: self.tree.clone(), head: head(), author };
        Some(match &self.phase {
            Phase::Queued | Phase::Working(_) | Phase::Done | Phase::Aborted => return None,
            // Two runs of one suite at once would fight over ports and databases. Only a `!gate` is worth a long wait.
            Phase::Gating(_) | Phase::Proving if self.baseline.is_none() => {
                let mut named = self.plan().flow.steps.iter().flat_map(|step| &step.gates);
                return (!named.any(|gate| gate.must_fail)).then(|| Job::WakeAt(self.updated + BASELINE_PATIENCE_MS));
            }
            Phase::Preparing => Job::Prepare,
            Phase::Auditing { turn, .. } => {
                let launch = self.author(turn);
                Job::Look(look(Author::Role { launch, scope: self.scope(&self.launch(launch)?.order) }))
            }
            Phase::Syncing { .. } => Job::Look(look(Author::User { restore: self.to_restore() })),
            Phase::Restoring { from, .. } => Job::Restore { from: from.clone(), to: self.tree.clone(), head: head() },
            Phase::Gating(turn) => {
                let handoffs = turn.launches.iter().filter_map(|&number| self.launch(number)?.handoff());
                let artifact = handoffs.filter_map(|it| it.artifact.clone()).reduce(|all, next| all + "\n" + &next);
                Job::Gates(GateRun { artifact, ..self.gate_run(&self.to_run(self.turn_gates(turn))) })
            }
            Phase::Proving => Job::Gates(GateRun { cold: true, ..self.gate_run(&self.to_prove()) }),
            Phase::Waiting(wait) => Job::WakeAt(wait.until?),
            Phase::Committing(approval) => Job::Commit(CommitOrder {
                tree: approval.tree.clone(),
                parent: head(),
                merges: self.merging.as_ref().map(|merging| merging.base.commit.clone()),
                message: approval.message.clone(),
                setup: self.plan().setup.clone(),
            }),
            Phase::Publishing => Job::Publish(head()),
            Phase::Landing => Job::Land(head()),
            Phase::Splitting { launch } => Job::Split(*launch),
        })
    }

    fn baseline_job(&self) -> Option<Job> {
        let start = self.start.as_ref().filter(|_| self.baseline.is_none())?;
        let run = self.gate_run(&self.command_gates());
        Some(Job::Baseline(GateRun { tree: start.tree.clone(), head: start.head.clone(), ..run }))
    }

    fn gate_run(&self, names: &[String]) -> GateRun {
        GateRun {
            gates: names.iter().filter_map(|name| Some((name.clone(), self.gate(name)?))).collect(),
            tree: self.tree.clone(),
            head: self.head.clone(),
            since: self.since.clone(),
            artifact: None,
            cold: false,
            setup: self.plan().setup.clone(),
        }
    }

    /// The command gates that the flow names.
    pub(super) fn command_gates(&self) -> Vec<String> {
        let named =
            |name: &String| self.plan().flow.steps.iter().flat_map(|step| &step.gates).any(|it| it.name == *name);
        let commands = self.plan().gates.iter().filter(|(_, gate)| gate.has_baseline());
        commands.map(|(name, _)| name.clone()).filter(named).collect()
    }

    /// The launch that answers for a turn's changes: its writer, where it has one.
    pub(super) fn author(&self, turn: &Turn) -> u32 {
        let writes = |&&number: &&u32| self.launch(number).is_some_and(|it| self.role(&it.order).is_writer());
        turn.launches.iter().rfind(writes).or(turn.launches.last()).copied().unwrap_or_default()
    }

    /// A step's gates. Once later steps have built on the tests, reopened tests need not be red again.
    pub fn step_gates(&self, step: usize) -> impl Iterator<Item = &GateUse> {
        let built_on = self.steps[step + 1..].iter().any(|later| !later.changed.is_empty());
        self.plan().flow.steps[step].gates.iter().filter(move |gate| !(gate.must_fail && built_on))
    }

    /// The gates that a turn must satisfy.
    pub(super) fn turn_gates(&self, turn: &Turn) -> Vec<GateUse> {
        let mut gates = match turn.duty {
            Duty::Step => {
                let writes = self.step().roles.iter().any(|role| self.plan().roles[role].is_writer());
                let resolves = writes && self.has_conflicts() && self.cursor == self.last_writer();
                self.step_gates(self.cursor).cloned().chain(resolves.then(|| CONFLICT_GATE.into())).collect()
            }
            // The lead's edits must leave green what was green.
            Duty::Lead { .. } => match &self.lead_tries.failure {
                Some(Failure::Gates(results)) => results.iter().map(|result| result.name.as_str().into()).collect(),
                _ if turn.wrote => {
                    let green = self.latest_results().into_iter().filter(|it| it.outcome == GateOutcome::Green);
                    let wanted = self.sign_off_gates();
                    green.filter(|it| wanted.contains(&it.name)).map(|it| it.name.as_str().into()).collect()
                }
                _ => Vec::new(),
            },
            Duty::Arbiter { .. } | Duty::Talk => Vec::new(),
        };
        gates.retain(|gate: &GateUse| !self.is_waived(gate));
        gates
    }

    /// Those of `gates` that have no green result on this tree to stand on.
    pub(super) fn to_run(&self, gates: Vec<GateUse>) -> Vec<String> {
        let stands = |gate: &GateUse| {
            !gate.must_fail
                && self.gate(&gate.name).is_some_and(|it| !it.reads_artifact())
                && self.result(&gate.name).is_some_and(|result| result.outcome == GateOutcome::Green)
        };
        gates.into_iter().filter(|gate| !stands(gate)).map(|gate| gate.name).collect()
    }

    /// The gates that still stand between this tree and its sign-off.
    pub(super) fn unproven(&self) -> Vec<String> {
        let is_proven = |name: &str| self.result(name).is_some_and(|it| it.outcome == GateOutcome::Green && !it.warm);
        self.sign_off_gates().into_iter().filter(|name| !self.waivers.contains_key(name) && !is_proven(name)).collect()
    }

    /// The unproven gates and those before them, which may build what they need. So may a waived one that was red.
    fn to_prove(&self) -> Vec<String> {
        let (mut gates, last) = (self.sign_off_gates(), self.unproven().pop());
        gates.truncate(gates.iter().position(|name| Some(name) == last.as_ref()).map_or(0, |at| at + 1));
        let loses_output = |name: &str| self.result(name).is_some_and(|it| it.warm && it.outcome == GateOutcome::Red);
        gates.retain(|name| !self.waivers.contains_key(name) || loses_output(name));
        gates
    }

    /// What audits undid in paths that the user has since allowed. A read-only role's changes stay undone.
    fn to_restore(&self) -> Vec<(String, Vec<String>)> {
        let fresh = Patterns::new(&self.allowed[self.restored..]).unwrap_or_default();
        let restorable = self.flags.iter().filter_map(|flag| {
            let scope = self.scope(&self.launch(flag.launch)?.order);
            let fence = scope.fence().ok()?;
            let paths = flag.violations.iter().map(|violation| &violation.path);
            let opened = paths.filter(|path| *path != ".git" && fresh.covers(path) && fence.change(path).is_ok());
            Some((flag.found.clone(), opened.cloned().collect::<Vec<_>>()))
        });
        restorable.filter(|(_, paths)| !paths.is_empty()).collect()
    }
}
