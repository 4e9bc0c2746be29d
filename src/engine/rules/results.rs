//! Taking in the result of the present phase's job.

use super::Rules;
use super::commands::redirect;
use crate::engine::{
    Detour, Ending, Event, Failure, Finished, GateResult, Landing, Next, Phase, Snapshot, Turn, Wait, Waiting,
};

impl Rules<'_> {
    pub(super) fn finished(&mut self, finished: Finished) {
        if self.task.interrupted {
            return;
        }
        match (self.task.phase.clone(), finished) {
            (Phase::Preparing, Finished::Prepared(start)) => {
                self.emit(Event::Prepared(start));
                if self.task.command_gates().is_empty() {
                    self.emit(Event::Baseline(Vec::new()));
                }
                self.go(Next::Enter(0));
            }
            (Phase::Auditing { turn, detour }, Finished::Snapshot(snapshot)) => self.audited(turn, detour, snapshot),
            (Phase::Syncing { then }, Finished::Snapshot(snapshot)) => self.take_snapshot(None, snapshot, then),
            (Phase::Restoring { then, .. }, Finished::Done) => self.go(then),
            (Phase::Gating(turn), Finished::Gates(results)) => {
                let gates = self.task.turn_gates(&turn);
                self.record(results);
                self.weigh_gates(turn, &gates);
            }
            (Phase::Gating(_) | Phase::Proving, Finished::Done) => self.emit(Event::Baseline(Vec::new())),
            (Phase::Proving, Finished::Gates(results)) => {
                self.record(results);
                self.weigh_proof();
            }
            (Phase::Waiting(Wait { until: Some(_), retry: Some(next), .. }), Finished::Done) => self.sync(next),
            (Phase::Committing(approval), Finished::Committed(revision)) if revision.tree == approval.tree => {
                self.committed(revision);
            }
            (Phase::Committing(_), Finished::Committed(_)) => {
                self.commit_failed("the commit did not hold the approved tree".to_owned());
            }
            (Phase::Committing(_), Finished::Failed(why)) => self.commit_failed(why),
            (Phase::Publishing, Finished::Done) => self.leave_sign_off(),
            (Phase::Landing, Finished::Landing(landing)) => self.landed(landing),
            (Phase::Landing, Finished::Failed(why)) => self.landed(Landing::Refused(why)),
            (Phase::Splitting { .. }, Finished::Done) => self.skip_to_sign_off(),
            (Phase::Preparing, Finished::Failed(why)) => self.wait(Waiting::Gate, why, Some(Next::Prepare), None),
            (Phase::Gating(turn), Finished::Failed(why)) => self.wait(Waiting::Gate, why, Some(Next::Gate(turn)), None),
            (Phase::Proving, Finished::Failed(why)) => self.wait(Waiting::Gate, why, Some(Next::Prove), None),
            // The phase stays, so that no answer can go round an audit that has not been made.
            (_, Finished::Failed(why)) => self.interrupt(Event::Stalled(why)),
            // A result for a phase that has passed.
            _ => {}
        }
    }

    fn commit_failed(&mut self, why: String) {
        self.emit(Event::Trouble(format!("nothing was committed: {why}")));
        self.sync(Next::Prove);
    }

    fn record(&mut self, results: Vec<GateResult>) {
        results.into_iter().for_each(|result| self.emit(Event::Gated(result)));
    }

    fn audited(&mut self, mut turn: Turn, detour: Option<Detour>, snapshot: Snapshot) {
        let author = self.task.author(&turn);
        turn.flagged = !snapshot.violations.is_empty();
        turn.wrote = snapshot.tree != self.task.tree;
        let was_cut = |&number: &u32| self.task.launch(number).and_then(|it| it.ending()) == Some(&Ending::Interrupted);
        let next = if turn.launches.iter().any(was_cut) {
            // An interrupted try is free, but the role is still told what was undone.
            if turn.flagged {
                self.emit(Event::TryFailed { seat: turn.duty.seat(), failure: Failure::Flag(author) });
            }
            Next::Launch { keep: if turn.flagged { Vec::new() } else { self.handed_off(&turn) }, duty: turn.duty }
        } else {
            Next::Judge(turn)
        };
        self.take_snapshot(Some(author), snapshot, redirect(next, detour.unwrap_or(Detour::Relaunch)));
    }

    fn take_snapshot(&mut self, launch: Option<u32>, snapshot: Snapshot, then: Next) {
        let from = snapshot.found.clone();
        let in_order = from == snapshot.tree && snapshot.violations.is_empty();
        self.emit(Event::Snapshot { launch, snapshot });
        if in_order { self.go(then) } else { self.set_phase(Phase::Restoring { from, then }) }
    }
}
