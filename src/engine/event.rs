//! What the journal stores, and how each event changes a task. Applying an event decides nothing,
//! so a journal folds to the same state after the rules have changed.

use serde::{Deserialize, Serialize};

use super::facts::{BriefCheck, Ending, GateResult, Revision, Snapshot, Start, Time, Usage};
use super::handoff::{Brief, Handoff};
use super::issues::{IssueList, ListChange};
use super::phase::{Approval, Duty, Next, Phase, Turn};
use super::task::{Edit, Failure, Flag, Launch, Merging, Note, Order, Outcome, Seat, Spec, StepState, Task, Tries};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    Created(Box<Spec>),
    /// The sandbox tier in force when the task was created.
    Tier(String),
    Prepared(Start),
    Phase(Phase),
    Interrupted,
    Stalled(String),
    Resumed,
    Amended(String),
    /// The cursor moved to this step.
    Entered(usize),
    /// A seat's tries begin again.
    Seated {
        seat: Seat,
        tries: u32,
    },
    TryBegan(Seat),
    TryFailed {
        seat: Seat,
        failure: Failure,
    },
    TryGranted(Seat),
    /// The seat's duty is done. For a step, these launches hold its handoffs.
    Delivered {
        seat: Seat,
        launches: Vec<u32>,
    },
    Passed,
    RoundSpent,
    RoundsReset,
    Limits {
        launches: u32,
        tokens: Option<u64>,
    },
    Launched(Order),
    NeedsPerson {
        launch: u32,
        why: Option<String>,
    },
    HandedOff {
        launch: u32,
        handoff: Box<Handoff>,
        checks: Vec<BriefCheck>,
    },
    /// The brief check refused this brief, and the role may call again.
    BriefBlocked {
        launch: u32,
        brief: Brief,
        check: BriefCheck,
    },
    Ended {
        launch: u32,
        ending: Ending,
    },
    Used {
        launch: u32,
        usage: Usage,
    },
    /// `launch` is absent when the changes are the user's.
    Snapshot {
        launch: Option<u32>,
        snapshot: Snapshot,
    },
    Baseline(Vec<GateResult>),
    Gated(GateResult),
    Waived {
        gate: String,
        why: String,
    },
    Allowed(String),
    List(ListChange),
    Noted(Note),
    FixBrief {
        step: usize,
        brief: Brief,
    },
    Attended {
        ms: u64,
    },
    Approved(Approval),
    Rejected(String),
    Committed(Revision),
    LandingAsked,
    Merged {
        merging: Merging,
        tree: String,
    },
    Landed,
    /// A commit or a landing failed.
    Trouble(String),
}

/// An event that cannot follow the ones before it.
#[derive(Debug, thiserror::Error)]
#[error("it names a step, launch, role or issue that the task does not have")]
pub struct Misfit;

impl Task {
    pub fn new(spec: Spec, at: Time) -> Result<Self, Misfit> {
        if !spec.plan.is_whole() {
            return Err(Misfit);
        }
        let allowing = |allowed| Tries { allowed, ..Tries::default() };
        let steps = &spec.plan.flow.steps;
        Ok(Self {
            created: at,
            updated: at,
            ended: None,
            amendments: Vec::new(),
            amendments_seen: 0,
            phase: Phase::Queued,
            interrupted: false,
            stall: None,
            cursor: 0,
            steps: steps.iter().map(|step| StepState { tries: allowing(step.tries), ..StepState::default() }).collect(),
            lead_tries: Tries::default(),
            arbiter_tries: Tries::default(),
            launches: Vec::new(),
            launch_limit: spec.plan.flow.max_launches,
            token_limit: spec.budget,
            sandbox: String::new(),
            start: None,
            tree: spec.origin.start.tree.clone(),
            snapshots: 0,
            head: spec.origin.start.head.clone(),
            base: spec.origin.start.base.clone(),
            since: spec.origin.start.base.tree.clone(),
            merging: None,
            aborted_merge: None,
            commits: Vec::new(),
            wants_landing: false,
            landed: false,
            edits: Vec::new(),
            gates: Vec::new(),
            baseline: None,
            waivers: Default::default(),
            flags: Vec::new(),
            allowed: Vec::new(),
            restored: 0,
            list: IssueList::default(),
            notes: Vec::new(),
            attended_ms: 0,
            trouble: None,
            spec,
        })
    }

    pub fn apply(&mut self, event: &Event, at: Time) -> Result<(), Misfit> {
        if !matches!(event, Event::Attended { .. }) {
            self.updated = at;
        }
        match event {
            Event::Created(_) => return Err(Misfit),
            Event::Tier(tier) => self.sandbox.clone_from(tier),
            Event::Prepared(start) => {
                (self.tree, self.head, self.base) = (start.tree.clone(), start.head.clone(), start.base.clone());
                self.since = start.base.tree.clone();
                self.start = Some(start.clone());
            }
            Event::Phase(phase) => {
                if let Phase::Working(turn) | Phase::Auditing { turn, .. } | Phase::Gating(turn) = phase {
                    self.check_launches(&turn.launches)?;
                }
                self.ended = matches!(phase, Phase::Done | Phase::Aborted).then_some(at);
                let left = std::mem::replace(&mut self.phase, phase.clone());
                match phase {
                    Phase::Aborted if self.merging.is_some() => _ = self.aborted_merge.get_or_insert(left),
                    Phase::Landing | Phase::Done => {}
                    _ => self.aborted_merge = None,
                }
            }
            Event::Interrupted => self.interrupted = true,
            Event::Stalled(why) => (self.interrupted, self.stall) = (true, Some(why.clone())),
            Event::Resumed => (self.interrupted, self.stall) = (false, None),
            Event::Amended(text) => self.amendments.push(text.clone()),
            Event::Entered(step) => self.cursor = self.checked_step(*step)?,
            Event::Seated { seat, tries } => *self.tries_mut(*seat) = Tries { allowed: *tries, ..Tries::default() },
            Event::TryBegan(seat) => self.tries_mut(*seat).used += 1,
            Event::TryFailed { seat, failure } => self.tries_mut(*seat).failure = Some(failure.clone()),
            Event::TryGranted(seat) => self.tries_mut(*seat).allowed += 1,
            Event::Delivered { seat, launches } => self.deliver(*seat, launches)?,
            Event::Passed => self.steps[self.cursor].passed = true,
            Event::RoundSpent => self.steps[self.cursor].rounds += 1,
            Event::RoundsReset => self.steps.iter_mut().for_each(|step| step.rounds = 0),
            Event::Limits { launches, tokens } => (self.launch_limit, self.token_limit) = (*launches, *tokens),
            Event::Launched(order) => self.add_launch(order, at)?,
            Event::NeedsPerson { launch, why } => self.launch_mut(*launch)?.needs_person = why.clone(),
            Event::HandedOff { launch, handoff, checks } => {
                self.end_launch(*launch, Outcome::Handoff(handoff.clone()), at)?.brief_checks = checks.clone();
            }
            Event::BriefBlocked { launch, .. } => self.check_launches(&[*launch])?,
            Event::Ended { launch, ending } => _ = self.end_launch(*launch, Outcome::Ended(ending.clone()), at)?,
            Event::Used { launch, usage } => self.launch_mut(*launch)?.usage = Some(usage.clone()),
            Event::Snapshot { launch, snapshot } => self.add_snapshot(*launch, snapshot)?,
            Event::Baseline(results) => self.baseline = Some(results.clone()),
            Event::Gated(result) => self.gates.push(result.clone()),
            Event::Waived { gate, why } => _ = self.waivers.insert(gate.clone(), why.clone()),
            Event::Allowed(pattern) => self.allowed.push(pattern.clone()),
            Event::List(change) => self.list.apply(change).ok_or(Misfit)?,
            Event::Noted(note) => {
                self.checked_step(note.step)?;
                self.notes.push(note.clone());
            }
            Event::FixBrief { step, brief } => self.steps.get_mut(*step).ok_or(Misfit)?.fix_brief = Some(brief.clone()),
            Event::Attended { ms } => self.attended_ms = self.attended_ms.saturating_add(*ms),
            Event::Approved(_) | Event::Rejected(_) => self.trouble = None,
            Event::Committed(revision) => {
                (self.head, self.base, self.merging) = (revision.clone(), revision.clone(), None);
                self.commits.push(revision.clone());
                self.wants_landing |= matches!(self.phase, Phase::Committing(Approval { land: true, .. }));
            }
            Event::LandingAsked => (self.wants_landing, self.trouble) = (true, None),
            Event::Merged { merging, tree } => {
                (self.base, self.tree) = (merging.base.clone(), tree.clone());
                self.since = merging.base.tree.clone();
                self.merging = Some(merging.clone());
            }
            Event::Landed => (self.landed, self.wants_landing) = (true, false),
            Event::Trouble(what) => self.trouble = Some(what.clone()),
        }
        Ok(())
    }

    fn deliver(&mut self, seat: Seat, launches: &[u32]) -> Result<(), Misfit> {
        self.check_launches(launches)?;
        let cursor = self.cursor;
        let addressed = |note: &&mut Note| note.seat == seat && (seat == Seat::Lead || note.step == cursor);
        self.notes.iter_mut().filter(addressed).for_each(|note| note.settled = true);
        if seat == Seat::Step {
            self.steps[cursor].handoffs = launches.to_vec();
            // A new brief from an earlier step replaces the fixes to the old one.
            if launches.iter().filter_map(|&number| self.launch(number)?.handoff()).any(|it| it.brief.is_some()) {
                self.steps[cursor + 1..].iter_mut().for_each(|later| later.fix_brief = None);
            }
        }
        Ok(())
    }

    fn add_launch(&mut self, order: &Order, at: Time) -> Result<(), Misfit> {
        self.checked_step(order.step)?;
        if order.number as usize != self.launches.len() + 1 || !self.plan().roles.contains_key(&order.role) {
            return Err(Misfit);
        }
        self.sandbox.clone_from(&order.sandbox);
        if order.duty == Duty::Step {
            self.amendments_seen = self.amendments.len();
        }
        self.launches.push(Launch {
            order: order.clone(),
            started: at,
            ended: None,
            outcome: None,
            needs_person: None,
            usage: None,
            brief_checks: Vec::new(),
        });
        Ok(())
    }

    fn end_launch(&mut self, number: u32, outcome: Outcome, at: Time) -> Result<&mut Launch, Misfit> {
        let launch = self.launch_mut(number)?;
        (launch.outcome, launch.ended, launch.needs_person) = (Some(outcome), Some(at), None);
        Ok(launch)
    }

    fn add_snapshot(&mut self, launch: Option<u32>, snapshot: &Snapshot) -> Result<(), Misfit> {
        self.snapshots += 1;
        match launch {
            None => {
                self.restored = self.allowed.len();
                // What the user adds to a step that freezes, before it has passed, is frozen with the rest.
                let within_step = matches!(
                    self.phase,
                    Phase::Syncing {
                        then: Next::Pass | Next::Retry { duty: Duty::Step, .. } | Next::Launch { duty: Duty::Step, .. }
                    }
                );
                if within_step && self.step().freeze {
                    self.steps[self.cursor].changed.extend(snapshot.changed.iter().cloned());
                }
            }
            Some(number) => {
                let Order { role, step, duty, .. } = self.launch_mut(number)?.order.clone();
                if duty == Duty::Step {
                    self.steps[step].changed.extend(snapshot.changed.iter().cloned());
                }
                if !snapshot.violations.is_empty() {
                    let (violations, found) = (snapshot.violations.clone(), snapshot.found.clone());
                    self.flags.push(Flag { launch: number, role: self.suspects().unwrap_or(role), violations, found });
                }
            }
        }
        let from = std::mem::replace(&mut self.tree, snapshot.tree.clone());
        if from != self.tree {
            self.edits.push(Edit { launch, from, to: self.tree.clone(), paths: snapshot.changed.clone() });
        }
        Ok(())
    }

    /// Readers side by side share one worktree, so the audit cannot tell which of them wrote.
    fn suspects(&self) -> Option<String> {
        let Phase::Auditing { turn: Turn { duty: Duty::Step, .. }, .. } = self.phase else { return None };
        let roles = &self.step().roles;
        roles.iter().all(|role| !self.plan().roles[role].is_writer()).then(|| roles.join(" or "))
    }

    fn tries_mut(&mut self, seat: Seat) -> &mut Tries {
        match seat {
            Seat::Step => &mut self.steps[self.cursor].tries,
            Seat::Lead => &mut self.lead_tries,
            Seat::Arbiter => &mut self.arbiter_tries,
        }
    }

    fn launch_mut(&mut self, number: u32) -> Result<&mut Launch, Misfit> {
        self.launches.get_mut((number as usize).wrapping_sub(1)).ok_or(Misfit)
    }

    fn check_launches(&self, numbers: &[u32]) -> Result<(), Misfit> {
        numbers.iter().all(|&number| self.launch(number).is_some()).then_some(()).ok_or(Misfit)
    }

    fn checked_step(&self, step: usize) -> Result<usize, Misfit> {
        (step < self.steps.len()).then_some(step).ok_or(Misfit)
    }
}
