//! Weighing a turn once its changes are audited: flags, verdicts, gates.

use super::Rules;
use super::launching::accepting;
use crate::engine::{
    Cause, Duty, Ending, Event, Failure, GateOutcome, GateUse, Handoff, Launch, Next, Phase, Review, Seat, Turn,
    Verdict, Waiting,
};

/// A handoff, and the role that made it.
type Said = (String, Handoff);

impl Rules<'_> {
    pub(super) fn judge(&mut self, turn: Turn) {
        let keep = self.handed_off(&turn);
        let duty = turn.duty.clone();
        if turn.flagged {
            return self.setback(Failure::Flag(self.task.author(&turn)), duty);
        }
        let of = |number: &u32| self.task.launch(*number);
        let has_handoff = |launch: &&Launch| keep.iter().filter_map(of).any(|it| it.order.role == launch.order.role);
        let missing: Vec<_> = turn.launches.iter().filter_map(of).filter(|launch| !has_handoff(launch)).collect();
        let failed = |launch: &&&Launch| matches!(launch.ending(), Some(Ending::Exited { .. } | Ending::TimedOut));
        if let Some(launch) = missing.iter().find(failed) {
            return self.fail(Failure::NoHandoff(launch.order.number), duty, keep);
        }
        if let Some(launch) = missing.last() {
            return match self.route(&launch.order.role, &duty, &turn.launches) {
                Ok(_) => self.go(Next::Launch { duty, keep }),
                Err(none) => self.wait_for_agent(none, duty, keep),
            };
        }
        let with = |verdict| {
            let says = |it: &Handoff| it.verdict == verdict && (verdict != Verdict::Blocked || it.send_to.is_none());
            keep.iter().copied().find(|number| of(number).and_then(Launch::handoff).is_some_and(says))
        };
        let sends = self.said(&keep).iter().any(|(_, handoff)| handoff.send_to.is_some());
        if let Some(launch) = with(Verdict::Blocked) {
            self.raise_unjudged(&keep);
            self.setback(Failure::Blocked(launch), duty);
        } else if duty == Duty::Step && (sends || with(Verdict::Changes).is_some()) {
            self.conclude(&turn);
        } else if duty == Duty::Step && self.lacks_brief(&keep) && self.task.steps[self.task.cursor].changed.is_empty()
        {
            self.fail(Failure::NoBrief, duty, Vec::new());
        } else {
            self.gate(turn);
        }
    }

    pub(super) fn handed_off(&self, turn: &Turn) -> Vec<u32> {
        let has_handoff = |&number: &u32| self.task.launch(number).is_some_and(|it| it.handoff().is_some());
        turn.launches.iter().copied().filter(has_handoff).collect()
    }

    fn said(&self, launches: &[u32]) -> Vec<Said> {
        let launches = launches.iter().filter_map(|&number| self.task.launch(number));
        launches.filter_map(|launch| Some((launch.order.role.clone(), launch.handoff()?.clone()))).collect()
    }

    /// Lists the findings of handoffs whose turn will not be concluded.
    pub(super) fn raise_unjudged(&mut self, launches: &[u32]) {
        for (role, handoff) in self.said(launches) {
            self.raise(&role, &handoff.findings, self.back());
        }
    }

    fn fail(&mut self, failure: Failure, duty: Duty, keep: Vec<u32>) {
        self.emit(Event::TryFailed { seat: duty.seat(), failure });
        self.go(Next::Retry { duty, keep });
    }

    /// A red flag or a `blocked` goes to the lead. With no lead above the role, a flagged try goes
    /// again and `blocked` asks the user.
    fn setback(&mut self, failure: Failure, duty: Duty) {
        let blocked = match failure {
            Failure::Blocked(number) => self.task.launch(number),
            _ => None,
        };
        let why = blocked.and_then(|it| Some(format!("{} is blocked: {}", it.order.role, it.handoff()?.summary)));
        self.emit(Event::TryFailed { seat: duty.seat(), failure });
        let lead = self.task.plan().flow.lead.as_ref();
        let under_lead = duty == Duty::Step && lead.is_some_and(|lead| !self.task.step().roles.contains(lead));
        let again = Next::Retry { duty: duty.clone(), keep: Vec::new() };
        match (why, &duty) {
            (Some(_), _) if under_lead => self.call_lead(Cause::Blocked, again),
            (None, _) if under_lead => self.call_lead(Cause::RedFlag, again),
            (None, _) => self.go(again),
            // The lead has passed a step's trouble up, so the user's answer goes to that step.
            (Some(why), Duty::Lead { cause: Cause::RedFlag | Cause::Blocked, then }) => {
                self.wait(Waiting::Blocked, why, Some((**then).clone()), accepting(&duty));
            }
            (Some(why), _) => self.wait(Waiting::Blocked, why, Some(again), accepting(&duty)),
        }
    }

    pub(super) fn gate(&mut self, turn: Turn) {
        if self.task.to_run(self.task.turn_gates(&turn)).is_empty() {
            self.conclude(&turn);
        } else {
            self.set_phase(Phase::Gating(turn));
        }
    }

    /// Every one of `gates` now has a result on the present tree.
    pub(super) fn weigh_gates(&mut self, turn: Turn, gates: &[GateUse]) {
        let wanted = |gate: &GateUse| if gate.must_fail { GateOutcome::Red } else { GateOutcome::Green };
        let unmet =
            gates.iter().filter_map(|gate| self.task.result(&gate.name).filter(|it| it.outcome != wanted(gate)));
        let unmet: Vec<_> = unmet.cloned().collect();
        if let Some(broken) = unmet.iter().find(|result| result.outcome == GateOutcome::Broken) {
            let why = format!("gate `{}` could not run: {}", broken.name, last_line(&broken.output));
            self.wait(Waiting::Gate, why, Some(Next::Gate(turn)), None);
        } else if unmet.is_empty() {
            self.conclude(&turn);
        } else {
            self.fail(Failure::Gates(unmet), turn.duty, Vec::new());
        }
    }

    fn conclude(&mut self, turn: &Turn) {
        let said = self.said(&turn.launches);
        self.emit(Event::Delivered { seat: turn.duty.seat(), launches: self.handed_off(turn) });
        match (turn.duty.clone(), said.first()) {
            (Duty::Arbiter { review, .. }, Some(ruling)) => self.conclude_arbiter(review, ruling),
            (Duty::Lead { cause, then }, Some(word)) => self.conclude_lead(cause, *then, word),
            _ => self.conclude_step(&said),
        }
    }

    fn conclude_step(&mut self, said: &[Said]) {
        let says = |verdict| said.iter().any(|(_, handoff)| handoff.verdict == verdict);
        let sent = said.iter().find_map(|word| Some((self.send_target(&word.1)?, word)));
        let target = sent.map(|(target, _)| target).or(self.back());
        if !says(Verdict::Changes) && sent.is_none() {
            self.close_own_issues();
        }
        let mut findings = Vec::new();
        for (role, handoff) in said {
            let raised = self.raise(role, &handoff.findings, target);
            if handoff.verdict == Verdict::Changes {
                findings.extend(raised);
                self.pass_on_brief(role, handoff, target);
            }
        }
        let review = Review { findings, upheld: false, to: sent.map(|(target, _)| target) };
        let ends_with_findings = self.task.plan().flow.review_only && target.is_none();
        if let Some((target, word)) = sent {
            self.send_word(word, target);
            self.go(Next::Return(review));
        } else if !says(Verdict::Changes) || ends_with_findings {
            self.confirm_or_pass();
        } else if says(Verdict::Pass) && self.task.step().arbiter.is_some() {
            self.begin_between_steps(Duty::Arbiter { dispute: true, review });
        } else {
            self.go(Next::Return(review));
        }
    }

    fn conclude_arbiter(&mut self, mut review: Review, (role, ruling): &Said) {
        review.findings.extend(self.raise(role, &ruling.findings, self.back()));
        if ruling.verdict == Verdict::Changes {
            self.go(Next::Return(Review { upheld: true, ..review }));
        } else {
            self.confirm_or_pass();
        }
    }

    fn conclude_lead(&mut self, cause: Cause, then: Next, word: &Said) {
        let (lead, handoff) = word;
        let target = self.send_target(handoff);
        self.raise(lead, &handoff.findings, target);
        let about_a_try = matches!(cause, Cause::RedFlag | Cause::Blocked);
        match (target, then) {
            // Sending a step to itself is another try, not a new count.
            (_, then) if about_a_try && target.is_none_or(|it| it == self.task.cursor) => {
                self.send_word(word, self.task.cursor);
                self.go(then);
            }
            (Some(target), then) => {
                self.send_word(word, target);
                // The lead may choose where a review's changes go, but not spare them the round.
                self.go(match then {
                    Next::Return(review) => Next::Return(Review { to: Some(target), ..review }),
                    _ => Next::Enter(target),
                });
            }
            (None, Next::Prove) if handoff.verdict == Verdict::Changes => self.go(Next::Enter(self.task.last_writer())),
            (None, then) => self.go(then),
        }
    }

    pub(super) fn send_target(&self, handoff: &Handoff) -> Option<usize> {
        self.task.plan().flow.position(handoff.send_to.as_ref()?)
    }

    /// Gives a step the lead's summary, and its brief if there is one.
    pub(super) fn send_word(&mut self, (lead, handoff): &Said, step: usize) {
        self.note(lead, step, Seat::Step, handoff.summary.clone());
        self.pass_on_brief(lead, handoff, Some(step));
    }

    /// Only the lead, or a role that wrote a brief in an earlier step, can change a brief's scope.
    fn pass_on_brief(&mut self, role: &str, handoff: &Handoff, step: Option<usize>) {
        let (Some(mut brief), Some(step)) = (handoff.brief.clone(), step) else { return };
        let earlier = self.task.steps[..step].iter().flat_map(|state| &state.handoffs);
        let mut own = earlier.filter_map(|&number| self.task.launch(number)).filter(|it| it.order.role == role);
        let may_rescope = self.task.is_lead(role) || own.any(|it| it.handoff().is_some_and(|it| it.brief.is_some()));
        if let Some(standing) = self.task.brief_for(step).filter(|_| !may_rescope) {
            brief.scope.clone_from(&standing.scope);
        }
        if self.task.steps[step].fix_brief.as_ref() != Some(&brief) {
            self.emit(Event::FixBrief { step, brief });
        }
    }
}

pub(super) fn last_line(output: &str) -> String {
    crate::text::headline(output.trim_end().rsplit('\n').next().unwrap_or_default(), 300)
}
