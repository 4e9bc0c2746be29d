//! Carrying out what a person tells a task. `permits` has already said that they may.

use super::sign_off::from_feedback;
use super::{Refusal, Rules};
use crate::engine::{
    Approval, Command, Detour, Duty, Event, Finding, GateOutcome, GateResult, Next, Phase, Seat, USER, Wait, Waiting,
};

impl Rules<'_> {
    pub(super) fn command(&mut self, command: Command) -> Result<(), Refusal> {
        self.task.check(&command)?;
        let wait = self.task.open_wait().cloned();
        match command {
            Command::Approve { .. } if self.task.phase == Phase::Publishing => self.resume(),
            Command::Approve { message, land, .. } => {
                let (tree, message) = (self.task.tree.clone(), self.task.commit_message(message));
                self.resume();
                self.sync(Next::Commit(Approval { tree, message, land }));
            }
            Command::Reject { text, comments } => self.reject(&text, comments),
            Command::Accept => self.accept(wait.and_then(|wait| wait.accept).unwrap_or(Next::Pass)),
            Command::Retry { text } => self.retry_for_user(wait, text),
            Command::Send { step, text } => {
                let target = self.task.plan().flow.position(&step).unwrap_or_default();
                self.note(USER, target, Seat::Step, text);
                self.emit(Event::RoundsReset);
                if let Some(wait) = wait {
                    if matches!(wait.kind, Waiting::Gate | Waiting::Tries) {
                        self.pass_on_failed_gates(target);
                    }
                    self.overrule();
                }
                self.divert(Detour::Send(target));
            }
            Command::Waive { gate, why } => {
                // At a step that needs the gate to fail, that need is all that the user is waiving.
                let negated = self.task.step().gates.iter().find(|it| it.must_fail && it.name == gate);
                let before_sign_off = wait.as_ref().is_some_and(|wait| wait.retry == Some(Next::Prove));
                let gate = negated.filter(|_| !before_sign_off).map_or(gate, ToString::to_string);
                self.emit(Event::Waived { gate, why });
                match (wait, &self.task.phase) {
                    (Some(Wait { kind: Waiting::Gate, retry: Some(next), .. }), _) => self.sync(next),
                    (_, Phase::Gating(_) | Phase::Proving) if !self.task.interrupted => self.divert(Detour::Relaunch),
                    _ => {}
                }
            }
            Command::Pause if self.task.waiting().is_some_and(|(kind, _)| kind == Waiting::Paused) => {}
            Command::Pause => self.divert(Detour::Pause),
            Command::Resume => match wait {
                Some(Wait { kind: Waiting::Paused | Waiting::Quota, retry: Some(next), .. }) => self.sync(next),
                Some(_) => self.divert(Detour::Relaunch),
                _ if self.task.phase == Phase::Queued => self.go(Next::Prepare),
                _ => self.resume(),
            },
            Command::Amend { text } => {
                self.emit(Event::Amended(text));
                if wait.is_some() { self.divert(Detour::Relaunch) } else { self.relaunch() }
            }
            Command::Allow { pattern } => {
                self.emit(Event::Allowed(pattern));
                if wait.is_some() { self.divert(Detour::Relaunch) } else { self.relaunch() }
            }
            Command::Triage(triage) => self.triage(USER, &triage)?,
            Command::Talk => {
                let lead = self.task.plan().flow.lead.clone().unwrap_or_default();
                let agent = self.route(&lead, &Duty::Talk, &[]).map_err(|none| Refusal(none.why))?;
                self.order(lead, &Duty::Talk, agent);
            }
            Command::Refresh => self.divert(Detour::Relaunch),
            Command::Abort => {
                self.resume();
                self.end(Phase::Aborted);
            }
            Command::Land if self.task.landed => {}
            Command::Land if self.task.phase == Phase::Landing => self.resume(),
            Command::Land => {
                self.emit(Event::LandingAsked);
                self.emit(Event::RoundsReset);
                self.set_phase(Phase::Landing);
            }
            Command::Attend { ms } => self.emit(Event::Attended { ms }),
        }
        Ok(())
    }

    fn resume(&mut self) {
        if self.task.interrupted {
            self.emit(Event::Resumed);
        }
    }

    /// A running role cannot learn of a new goal or scope, so it starts again with its files.
    fn relaunch(&mut self) {
        if let Phase::Working(turn) = self.task.phase.clone() {
            self.cut_short(turn, Detour::Relaunch);
        }
    }

    /// Changes course from any phase, never skipping an audit or its undoing.
    pub(super) fn divert(&mut self, detour: Detour) {
        self.resume();
        self.go_on_from(self.task.phase.clone(), detour);
    }

    pub(super) fn go_on_from(&mut self, phase: Phase, detour: Detour) {
        match phase {
            Phase::Working(turn) | Phase::Auditing { turn, .. } => self.cut_short(turn, detour),
            Phase::Syncing { then } => self.set_phase(Phase::Syncing { then: redirect(then, detour) }),
            Phase::Restoring { from, then } => self.set_phase(Phase::Restoring { from, then: redirect(then, detour) }),
            Phase::Queued | Phase::Preparing => self.go(redirect(Next::Prepare, detour)),
            Phase::Gating(turn) => self.go(redirect(Next::Gate(turn), detour)),
            Phase::Proving => self.go(redirect(Next::Prove, detour)),
            Phase::Waiting(wait) if wait.kind == Waiting::SignOff => self.sync(redirect(Next::Prove, detour)),
            Phase::Waiting(wait) => self.sync(redirect(Next::Wait(Box::new(wait)), detour)),
            Phase::Committing(_) => self.sync(redirect(Next::Prove, detour)),
            Phase::Publishing | Phase::Landing | Phase::Splitting { .. } | Phase::Done | Phase::Aborted => {}
        }
    }

    fn reject(&mut self, text: &str, comments: Vec<Finding>) {
        self.resume();
        self.emit(Event::Rejected(text.to_owned()));
        self.emit(Event::RoundsReset);
        let general = (!text.trim().is_empty()).then(|| from_feedback(text));
        let feedback: Vec<_> = general.into_iter().chain(comments).collect();
        if self.task.open_wait().is_some_and(|wait| wait.kind == Waiting::Confirm) {
            self.send_feedback(&feedback, self.task.cursor);
            return self.sync(Next::Enter(self.task.cursor));
        }
        let findings = self.raise(USER, &feedback, Some(self.task.last_writer()));
        self.sync(Next::Rework { findings });
    }

    /// A step that is entered anew has no failed try to learn from.
    fn pass_on_failed_gates(&mut self, step: usize) {
        let mut failed = self.task.latest_results();
        failed.retain(|result| result.tree == self.task.tree && result.outcome != GateOutcome::Green);
        for GateResult { name, outcome, output, .. } in failed.into_iter().cloned().collect::<Vec<_>>() {
            self.note(&format!("gate `{name}`"), step, Seat::Step, format!("It {}:\n{output}", outcome.describe()));
        }
    }

    /// The user goes past a wait. Findings that nobody has judged or triaged stay on the list.
    fn overrule(&mut self) {
        let retry = self.task.open_wait().and_then(|wait| wait.retry.clone());
        if let Some(Next::Retry { keep, .. } | Next::Launch { keep, .. }) = retry {
            self.raise_unjudged(&keep);
        }
        self.accept_inbox();
    }

    fn accept(&mut self, next: Next) {
        self.overrule();
        if next == Next::Pass {
            let latest = |role: &String| {
                let mut own = self.task.launches.iter().rev().filter(|launch| {
                    launch.order.step == self.task.cursor
                        && launch.order.duty == Duty::Step
                        && launch.order.role == *role
                });
                own.find(|launch| launch.handoff().is_some()).map(|launch| launch.order.number)
            };
            let launches = self.task.step().roles.iter().filter_map(latest).collect();
            self.emit(Event::Delivered { seat: Seat::Step, launches });
        }
        self.sync(next);
    }

    fn retry_for_user(&mut self, wait: Option<Wait>, text: Option<String>) {
        let seat = match (wait.as_ref().and_then(|wait| wait.retry.as_ref()), &self.task.phase) {
            (Some(Next::Retry { duty, .. } | Next::Launch { duty, .. }), _) => duty.seat(),
            (_, Phase::Working(turn)) => turn.duty.seat(),
            _ => Seat::Step,
        };
        if let Some(text) = text {
            self.note(USER, self.task.cursor, seat, text);
        }
        let Some(Wait { kind, retry: Some(next), .. }) = wait else { return self.relaunch() };
        let (launches, tokens, tries) = (self.task.launch_limit, self.task.token_limit, self.task.tries(seat));
        if kind == Waiting::Launches {
            let launches = launches.saturating_add(self.task.plan().flow.max_launches);
            self.emit(Event::Limits { launches, tokens });
        } else if kind == Waiting::Budget {
            let tokens = self.task.spec.budget.map(|budget| budget.saturating_add(self.task.tokens_used()));
            self.emit(Event::Limits { launches, tokens });
        } else if matches!(next, Next::Retry { .. }) && tries.used >= tries.allowed {
            self.emit(Event::TryGranted(seat));
        }
        self.sync(next);
    }
}

pub(super) fn redirect(next: Next, detour: Detour) -> Next {
    match detour {
        Detour::Relaunch => next,
        Detour::Send(step) => Next::Enter(step),
        Detour::Pause => Next::Wait(Box::new(Wait {
            kind: Waiting::Paused,
            why: "paused; edits to the worktree are now yours".to_owned(),
            retry: Some(next),
            accept: None,
            until: None,
        })),
    }
}
