//! Questions about a task that the rules, the prompts and the views all ask.

use serde::{Deserialize, Serialize};

use super::facts::{GateOutcome, GateResult};
use super::handoff::{Brief, Tool};
use super::issues::{Issue, IssueList};
use super::phase::{Detour, Duty, Next, Phase, Waiting};
use super::plan::{Gate, GateUse, PatternRule, Plan, Role, Step, Subject};
use super::scope::Scope;
use super::task::{Launch, Note, Order, Seat, Task, Tries};
use crate::text::headline;

/// The gate that Tenon adds while a merge has conflicts.
pub const CONFLICT_GATE: &str = "no-conflict-markers";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Queued,
    Running,
    Waiting,
    Interrupted,
    Done,
    Aborted,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Running => "running",
            Self::Waiting => "waiting",
            Self::Interrupted => "interrupted",
            Self::Done => "done",
            Self::Aborted => "aborted",
        }
    }

    pub fn has_ended(self) -> bool {
        matches!(self, Self::Done | Self::Aborted)
    }
}

pub fn branch_of(task: &str) -> String {
    format!("tenon/{task}")
}

impl Task {
    pub fn id(&self) -> &str {
        &self.spec.id
    }

    pub fn title(&self) -> String {
        headline(self.spec.goal.trim_start().trim_start_matches('#'), 72)
    }

    pub fn plan(&self) -> &Plan {
        &self.spec.plan
    }

    pub fn step(&self) -> &Step {
        &self.plan().flow.steps[self.cursor]
    }

    pub fn role(&self, order: &Order) -> &Role {
        &self.plan().roles[&order.role]
    }

    pub fn is_lead(&self, role: &str) -> bool {
        self.plan().flow.lead.as_deref() == Some(role)
    }

    pub fn launch(&self, number: u32) -> Option<&Launch> {
        self.launches.get((number as usize).checked_sub(1)?)
    }

    pub fn live_launches(&self) -> impl Iterator<Item = &Launch> {
        self.launches.iter().filter(|launch| launch.is_live())
    }

    pub fn tries(&self, seat: Seat) -> &Tries {
        match seat {
            Seat::Step => &self.steps[self.cursor].tries,
            Seat::Lead => &self.lead_tries,
            Seat::Arbiter => &self.arbiter_tries,
        }
    }

    pub fn state(&self) -> State {
        match self.phase {
            Phase::Done => State::Done,
            Phase::Aborted => State::Aborted,
            _ if self.interrupted && self.stall.is_none() => State::Interrupted,
            Phase::Queued => State::Queued,
            _ if self.waiting().is_some() => State::Waiting,
            _ => State::Running,
        }
    }

    /// What the task waits for, and why.
    pub fn waiting(&self) -> Option<(Waiting, &str)> {
        if let Some(why) = &self.stall {
            return Some((Waiting::Paused, why));
        }
        match &self.phase {
            Phase::Waiting(wait) => Some((wait.kind, &wait.why)),
            Phase::Working(turn) if !self.interrupted => {
                let why = turn.launches.iter().find_map(|&number| self.launch(number)?.needs_person.as_deref())?;
                Some((Waiting::Agent, why))
            }
            _ => None,
        }
    }

    /// It is on its way to a launch, so the limit on running tasks may hold it back. A commit or a pause is never held.
    pub fn needs_place(&self) -> bool {
        self.state() == State::Running
            && match &self.phase {
                Phase::Preparing | Phase::Working(_) | Phase::Gating(_) => true,
                Phase::Auditing { detour, .. } => *detour != Some(Detour::Pause),
                Phase::Syncing { then } | Phase::Restoring { then, .. } => {
                    !matches!(then, Next::Commit(_) | Next::Prove | Next::Sync(_) | Next::Wait(_))
                }
                _ => false,
            }
    }

    /// What a launch may change.
    pub fn scope(&self, order: &Order) -> Scope {
        if matches!(order.duty, Duty::Talk | Duty::Arbiter { .. }) || self.plan().flow.review_only {
            return Scope::default();
        }
        let role = self.role(order);
        let own_step = (order.duty == Duty::Step).then_some(order.step);
        let steps = self.plan().flow.steps.iter().zip(&self.steps).enumerate();
        let frozen = steps.filter(|(index, (step, _))| step.freeze && Some(*index) != own_step);
        let conflicts = self.merging.iter().flat_map(|merging| &merging.conflicts);
        Scope {
            writes: role.writes.clone(),
            edits_only: role.edits_only,
            // A child's own scope keeps it clear of its siblings, so no later brief replaces it.
            brief: self.spec.brief.as_ref().or_else(|| self.brief_for(own_step?)).map(|brief| brief.scope.clone()),
            frozen: frozen.flat_map(|(_, (_, state))| state.changed.iter().cloned()).collect(),
            protects: self.plan().protects(),
            allowed: self.allowed.iter().cloned().chain(conflicts.map(|path| exact_pattern(path))).collect(),
        }
    }

    /// The brief that a step works to: the latest fix brief, else one from a step that it sees, else the task's own.
    pub fn brief_for(&self, step: usize) -> Option<&Brief> {
        let flow = &self.plan().flow;
        let seen = flow.steps[step].sees.iter().filter_map(|id| flow.position(id));
        let latest_seen = seen
            .flat_map(|index| &self.steps[index].handoffs)
            .filter_map(|&number| Some((number, self.launch(number)?.handoff()?.brief.as_ref()?)))
            .max_by_key(|(number, _)| *number);
        self.steps[step].fix_brief.as_ref().or(latest_seen.map(|(_, brief)| brief)).or(self.spec.brief.as_ref())
    }

    /// The notes that a launch is to act on.
    pub fn notes_for<'a>(&'a self, order: &'a Order) -> impl Iterator<Item = &'a Note> {
        let seat = order.duty.seat();
        self.notes
            .iter()
            .filter(move |note| !note.settled && note.seat == seat && (seat == Seat::Lead || note.step == order.step))
    }

    pub fn tools(&self, order: &Order) -> Vec<Tool> {
        let (lead, step) = (self.is_lead(&order.role), &self.plan().flow.steps[order.step]);
        let offered = |tool: &Tool| match tool {
            Tool::Handoff => true,
            Tool::Issues => lead || step.sees("issues") || matches!(order.duty, Duty::Arbiter { .. }),
            Tool::Triage => lead,
            Tool::MemorySearch | Tool::MemoryRead => match order.duty {
                Duty::Step => step.sees("memory"),
                Duty::Arbiter { .. } => false,
                Duty::Lead { .. } | Duty::Talk => {
                    self.plan().flow.steps.iter().any(|own| own.roles.contains(&order.role) && own.sees("memory"))
                }
            },
        };
        Tool::ALL.into_iter().filter(offered).collect()
    }

    /// The list as a launch may see it. Only those who rule on findings see the inbox and the dismissed.
    pub fn list_for(&self, order: &Order) -> IssueList {
        if self.is_lead(&order.role) || matches!(order.duty, Duty::Arbiter { .. }) {
            return self.list.clone();
        }
        let issues = self.list.issues.iter().filter(|issue| self.concerns(order, issue));
        IssueList { issues: issues.cloned().collect(), ..IssueList::default() }
    }

    /// Leaves out what a reviewer beside this one raised, and what is wrong with another step's document.
    pub fn concerns(&self, order: &Order, issue: &Issue) -> bool {
        let (plan, step) = (self.plan(), &self.plan().flow.steps[order.step]);
        if issue.step == step.id && step.roles.contains(&issue.by) {
            return issue.by == order.role;
        }
        let other =
            plan.flow.steps.iter().find(|other| other.id != step.id && Some(&other.id) == issue.target.as_ref());
        other.is_none_or(|other| other.roles.iter().any(|role| plan.roles[role].is_writer()))
    }

    /// The launch is in conversation with the user, so its turn may end without a handoff.
    pub fn converses(&self, order: &Order) -> bool {
        match order.duty {
            Duty::Talk => true,
            Duty::Step => self.plan().flow.steps[order.step].converse,
            Duty::Arbiter { .. } | Duty::Lead { .. } => false,
        }
    }

    pub fn gate(&self, name: &str) -> Option<Gate> {
        self.plan().gates.get(name).cloned().or_else(|| {
            let conflicts = &self.merging.as_ref().filter(|_| name == CONFLICT_GATE)?.conflicts;
            Some(Gate::Pattern {
                rule: PatternRule::Forbid,
                regex: "^(<{7}|>{7}) ".to_owned(),
                paths: conflicts.iter().map(|path| exact_pattern(path)).collect(),
                on: Subject::Diff,
            })
        })
    }

    /// The gates that must be green, or waived, for a sign-off at the present step.
    pub fn sign_off_gates(&self) -> Vec<String> {
        let plan = self.plan();
        // Work that was sent back to an earlier step still holds what later steps wrote.
        let furthest = self.steps.iter().rposition(|step| !step.changed.is_empty()).unwrap_or(0).max(self.cursor);
        let named = plan.flow.steps[..=furthest].iter().flat_map(|step| &step.gates);
        let mut names = Vec::new();
        for gate in named.filter(|gate| !gate.must_fail && !plan.gates[&gate.name].reads_artifact()) {
            if !names.contains(&gate.name) {
                names.push(gate.name.clone());
            }
        }
        names.extend(self.has_conflicts().then(|| CONFLICT_GATE.to_owned()));
        names
    }

    /// The last step so far that writes. The lead's small fixes count only where nobody else writes.
    pub(super) fn last_writer(&self) -> usize {
        let plan = self.plan();
        let last = |lead_counts: bool| {
            let writes = |role: &String| plan.roles[role].is_writer() && (lead_counts || !self.is_lead(role));
            plan.flow.steps[..=self.cursor].iter().rposition(|step| step.roles.iter().any(writes))
        };
        last(false).or_else(|| last(true)).unwrap_or(0)
    }

    /// A waiver of `!test` lifts only the need to fail; one of `test` lifts both.
    pub fn is_waived(&self, gate: &GateUse) -> bool {
        self.waivers.contains_key(&gate.name) || self.waivers.contains_key(&gate.to_string())
    }

    pub fn has_conflicts(&self) -> bool {
        self.merging.as_ref().is_some_and(|merging| !merging.conflicts.is_empty())
    }

    /// A gate's latest result on the present tree.
    pub fn result(&self, gate: &str) -> Option<&GateResult> {
        self.gates.iter().rev().find(|result| result.name == gate && result.tree == self.tree)
    }

    /// Each gate's latest result on any tree, in the order in which the gates first ran.
    pub fn latest_results(&self) -> Vec<&GateResult> {
        let mut latest: Vec<&GateResult> = Vec::new();
        for result in &self.gates {
            match latest.iter_mut().find(|known| known.name == result.name) {
                Some(known) => *known = result,
                None => latest.push(result),
            }
        }
        latest
    }

    /// The gate failed on the starting tree.
    pub fn was_red(&self, gate: &str) -> bool {
        self.baseline.iter().flatten().any(|result| result.name == gate && result.outcome == GateOutcome::Red)
    }

    /// Gates that a step needs to fail, but that failed before the task began: their failing proves nothing.
    pub fn unproven_gates(&self) -> Vec<&str> {
        let named = self.plan().flow.steps.iter().flat_map(|step| &step.gates);
        named.filter(|gate| gate.must_fail && self.was_red(&gate.name)).map(|gate| gate.name.as_str()).collect()
    }

    pub fn tokens_used(&self) -> u64 {
        let known = self.launches.iter().filter_map(|launch| launch.usage.as_ref()?.total_tokens());
        known.fold(0, u64::saturating_add)
    }

    /// The commit message that the user is offered, without Tenon's trailers.
    pub fn draft_message(&self) -> String {
        let (title, goal) = (self.title(), self.spec.goal.trim());
        if self.merging.is_some() {
            let base = self.spec.origin.branch.as_deref().unwrap_or("the base");
            return format!("Merge {base} into {}", branch_of(self.id()));
        }
        if !self.commits.is_empty() {
            let mut handoffs =
                self.steps[self.last_writer()].handoffs.iter().filter_map(|&it| self.launch(it)?.handoff());
            let summary = handoffs.next().map_or(goal, |handoff| &handoff.summary);
            return format!("{}\n\n{summary}", headline(&format!("{}: {title}", self.step().id), 72));
        }
        let body =
            if title.ends_with('…') { goal } else { goal.split_once('\n').map_or("", |(_, rest)| rest.trim()) };
        let parts = [title.as_str(), body]
            .into_iter()
            .chain(self.amendments[..self.amendments_seen].iter().map(String::as_str));
        parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
    }
}

/// The pattern that matches this one path.
pub fn exact_pattern(path: &str) -> String {
    format!("/{}", globset::escape(path).replace('\\', "\\\\"))
}
