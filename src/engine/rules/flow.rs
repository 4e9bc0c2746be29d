//! Moving through a flow: steps, rounds, and the lead between them.

use super::Rules;
use crate::engine::{Cause, Duty, Event, IssueState, Need, Next, Phase, Review, Waiting};

/// The lead's and the arbiter's tries; a flow sets only its steps'.
const TRIES_BETWEEN_STEPS: u32 = 3;

impl Rules<'_> {
    pub(super) fn go(&mut self, next: Next) {
        let launches_or_proves = matches!(next, Next::Launch { .. } | Next::Prove);
        if launches_or_proves && self.task.restored < self.task.allowed.len() {
            return self.sync(next);
        }
        let moves_on = matches!(next, Next::Enter(_) | Next::Return(_) | Next::Rework { .. });
        if moves_on && self.lead_has_findings() {
            let cause = if matches!(next, Next::Rework { .. }) { Cause::Feedback } else { Cause::Inbox };
            return self.call_lead(cause, next);
        }
        match next {
            Next::Prepare => self.set_phase(Phase::Preparing),
            Next::Enter(step) => {
                self.emit(Event::Entered(step));
                self.begin(Duty::Step, self.task.step().tries);
            }
            Next::Retry { duty, keep } => self.retry(duty, keep),
            Next::Launch { duty, keep } => self.launch(duty, keep),
            Next::Judge(turn) => self.judge(turn),
            Next::Gate(turn) => self.gate(turn),
            Next::Return(review) => self.send_back(review),
            Next::Rework { findings } => self.rework(&findings),
            Next::Pass => self.pass(),
            Next::Advance if self.task.step().sign_off || self.at_last_step() => self.go(Next::SignOff),
            Next::Advance => self.go(Next::Enter(self.task.cursor + 1)),
            Next::SignOff => self.head_for_sign_off(),
            Next::Prove => self.prove(),
            Next::Commit(approval) => self.commit(approval),
            Next::Sync(then) => self.sync(*then),
            Next::Wait(wait) => self.set_phase(Phase::Waiting(*wait)),
        }
    }

    /// Takes in the user's edits, then goes on. Every role's changes must have been audited by now.
    pub(super) fn sync(&mut self, then: Next) {
        if self.task.start.is_some() { self.set_phase(Phase::Syncing { then }) } else { self.go(then) }
    }

    pub(super) fn call_lead(&mut self, cause: Cause, then: Next) {
        self.begin_between_steps(Duty::Lead { cause, then: Box::new(then) });
    }

    pub(super) fn begin_between_steps(&mut self, duty: Duty) {
        self.begin(duty, TRIES_BETWEEN_STEPS.min(self.task.plan().flow.ceiling));
    }

    fn begin(&mut self, duty: Duty, tries: u32) {
        self.emit(Event::Seated { seat: duty.seat(), tries });
        self.go(Next::Retry { duty, keep: Vec::new() });
    }

    pub(super) fn lead_has_findings(&self) -> bool {
        self.task.plan().flow.lead.is_some() && self.task.list.inbox().next().is_some()
    }

    pub(super) fn at_last_step(&self) -> bool {
        self.task.cursor + 1 == self.task.steps.len()
    }

    /// The step's work stands, once the user has confirmed it where the flow asks for that.
    pub(super) fn confirm_or_pass(&mut self) {
        if self.task.step().confirm && !self.did_it_itself() {
            let launches = self.task.steps[self.task.cursor].handoffs.iter().filter_map(|&it| self.task.launch(it));
            let warnings = launches.flat_map(|launch| &launch.brief_checks).flat_map(|check| &check.warnings);
            let warnings: String = warnings.map(|warning| format!(". Warning: {warning}")).collect();
            let why = format!("confirm the handoff of `{}`{warnings}", self.task.step().id);
            self.wait(Waiting::Confirm, why, None, Some(Next::Pass));
        } else {
            self.go(Next::Pass);
        }
    }

    fn pass(&mut self) {
        self.emit(Event::Passed);
        let splits = |&&number: &&u32| !self.task.children(number).is_empty();
        if let Some(&launch) = self.task.steps[self.task.cursor].handoffs.iter().find(splits) {
            self.set_phase(Phase::Splitting { launch });
        } else if self.did_it_itself() {
            self.skip_to_sign_off();
        } else {
            self.go(Next::Advance);
        }
    }

    /// The step was to delegate, and its role made the change itself.
    fn did_it_itself(&self) -> bool {
        let state = &self.task.steps[self.task.cursor];
        self.lacks_brief(&state.handoffs) && !state.changed.is_empty()
    }

    pub(super) fn lacks_brief(&self, launches: &[u32]) -> bool {
        let step = self.task.step();
        let mut handoffs = launches.iter().filter_map(|&number| self.task.launch(number)?.handoff());
        step.needs.contains(&Need::Brief)
            && step.back.is_none()
            && handoffs.all(|handoff| handoff.brief.is_none() && handoff.children.is_empty())
    }

    pub(super) fn skip_to_sign_off(&mut self) {
        self.emit(Event::Entered(self.task.steps.len() - 1));
        self.go(Next::SignOff);
    }

    /// The finding is neither dismissed nor fixed.
    pub(super) fn stands(&self, finding: &str) -> bool {
        let list = &self.task.list;
        list.finding(finding).is_some_and(|raised| raised.fate.is_none())
            || list.issue_of(finding).is_some_and(|issue| issue.state == IssueState::Open)
    }

    pub(super) fn back(&self) -> Option<usize> {
        self.task.plan().flow.position(self.task.step().back.as_ref()?)
    }

    fn send_back(&mut self, review: Review) {
        if review.to.is_none() && !review.findings.iter().any(|finding| self.stands(finding)) {
            return self.confirm_or_pass();
        }
        let (step, rounds) = (self.task.step(), self.task.steps[self.task.cursor].rounds);
        let below_cap = rounds < self.task.plan().flow.max_rounds;
        let why = match review.to.or(self.back()) {
            None => format!("`{}` wants changes, and has no step to send them back to", step.id),
            Some(target) if rounds < step.rounds || (review.upheld && below_cap) => {
                self.emit(Event::RoundSpent);
                return self.go(Next::Enter(target));
            }
            Some(_) if step.arbiter.is_some() && !review.upheld && below_cap => {
                return self.begin_between_steps(Duty::Arbiter { dispute: false, review });
            }
            Some(_) => format!("`{}` still wants changes after {rounds} rounds", step.id),
        };
        self.wait(Waiting::Rounds, why, None, Some(Next::Pass));
    }
}
