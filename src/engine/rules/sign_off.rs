//! From the last step to a commit in the base branch.

use super::Rules;
use super::judge::last_line;
use crate::engine::{
    Approval, Cause, Detour, Event, Finding, GateOutcome, Landing, Merging, Next, Phase, Revision, Seat, Task, USER,
    Waiting,
};
use crate::text::{headline, short};

impl Rules<'_> {
    pub(super) fn head_for_sign_off(&mut self) {
        let has_lead = self.task.plan().flow.lead.is_some();
        if self.lead_has_findings() {
            self.call_lead(Cause::Inbox, Next::Prove);
        } else if has_lead && self.has_changes() && self.task.list.open().next().is_some() {
            self.call_lead(Cause::OpenIssues, Next::Prove);
        } else {
            self.go(Next::Prove);
        }
    }

    fn has_changes(&self) -> bool {
        let task = &self.task;
        !task.plan().flow.review_only && (task.tree != task.head.tree || task.merging.is_some())
    }

    pub(super) fn prove(&mut self) {
        if !self.has_changes() {
            self.leave_sign_off();
        } else if let Some(gate) = self.task.failed_artifact_gate() {
            let why =
                format!("gate `{gate}` failed on a step's artifact; send the task to that step, or waive the gate");
            self.wait(Waiting::Gate, why, Some(Next::Prove), None);
        } else if self.task.unproven().is_empty() {
            let why = self.task.trouble.clone().unwrap_or_else(|| self.task.why_sign_off());
            self.wait(Waiting::SignOff, why, None, None);
        } else {
            self.set_phase(Phase::Proving);
        }
    }

    /// The gates before sign-off have run.
    pub(super) fn weigh_proof(&mut self) {
        let Some(gate) = self.task.unproven().into_iter().next() else { return self.go(Next::Prove) };
        let why = match self.task.result(&gate) {
            Some(result) if result.outcome != GateOutcome::Broken => {
                let mut earlier = self.task.gates.iter().filter(|it| it.name == gate && it.tree == result.tree);
                let was_green = earlier.any(|it| it.warm && it.outcome == GateOutcome::Green);
                let hint = if was_green { "; it had passed beside build output from another tree" } else { "" };
                format!("gate `{gate}` {} on the tree to be signed off{hint}", result.outcome.describe())
            }
            result => format!("gate `{gate}` could not run: {}", last_line(result.map_or("", |it| &it.output))),
        };
        self.wait(Waiting::Gate, why, Some(Next::Prove), None);
    }

    /// The worktree has just been read. An approval of any other tree is void.
    pub(super) fn commit(&mut self, approval: Approval) {
        if approval.tree != self.task.tree {
            return self.go(Next::Prove);
        }
        self.emit(Event::Approved(approval.clone()));
        self.set_phase(Phase::Committing(approval));
    }

    pub(super) fn committed(&mut self, revision: Revision) {
        self.emit(Event::Committed(revision));
        self.close_issues(USER, "approved at sign-off", |issue| issue.by == USER);
        self.set_phase(Phase::Publishing);
    }

    pub(super) fn leave_sign_off(&mut self) {
        if !self.at_last_step() {
            self.go(Next::Enter(self.task.cursor + 1));
        } else if self.task.wants_landing && !self.task.commits.is_empty() {
            self.set_phase(Phase::Landing);
        } else {
            self.end(Phase::Done);
        }
    }

    pub(super) fn end(&mut self, phase: Phase) {
        self.end_launches(|_| true);
        self.set_phase(phase);
    }

    /// Feedback that the lead has neither dismissed nor fixed goes to the writer.
    pub(super) fn rework(&mut self, findings: &[String]) {
        let standing = findings.iter().filter(|id| self.stands(id)).filter_map(|id| self.task.list.finding(id));
        let feedback: Vec<_> = standing.map(|raised| raised.finding.clone()).collect();
        if feedback.is_empty() {
            return self.go(Next::Prove);
        }
        let writer = self.task.last_writer();
        self.send_feedback(&feedback, writer);
        self.go(Next::Enter(writer));
    }

    pub(super) fn send_feedback(&mut self, feedback: &[Finding], step: usize) {
        self.note(USER, step, Seat::Step, feedback.iter().map(as_feedback).collect::<Vec<_>>().join("\n"));
    }

    pub(super) fn landed(&mut self, landing: Landing) {
        match landing {
            Landing::Landed => self.emit(Event::Landed),
            Landing::Refused(why) => self.emit(Event::Trouble(why)),
            Landing::Moved { base, tree, conflicts } => {
                // An aborted merge is taken up again if it is of this base, or if its work is still to be audited.
                let is_same = self.task.merging.as_ref().is_some_and(|merging| merging.base == base);
                let is_at_rest = |phase: &Phase| {
                    matches!(phase, Phase::Waiting(_) | Phase::Proving | Phase::Gating(_) | Phase::Committing(_))
                };
                if let Some(phase) = self.task.aborted_merge.clone().filter(|phase| is_same || !is_at_rest(phase)) {
                    return self.go_on_from(phase, Detour::Relaunch);
                }
                let from = self.task.tree.clone();
                let then = if conflicts.is_empty() { Next::Prove } else { Next::Enter(self.task.last_writer()) };
                // Edits that the user left in the worktree are theirs, not the writer's.
                let then = Next::Sync(Box::new(then));
                self.emit(Event::Merged { merging: Merging { base, conflicts }, tree });
                return self.set_phase(Phase::Restoring { from, then });
            }
        }
        self.end(Phase::Done);
    }
}

impl Task {
    fn why_sign_off(&self) -> String {
        match self.commits.last() {
            _ if self.amendments_seen < self.amendments.len() => {
                "no role has seen your latest amendment; reject to have it done".to_owned()
            }
            _ if self.merging.is_some() => "the base has moved; the merge lands when you approve it".to_owned(),
            Some(last) => format!("committed {}; now review the change of `{}`", short(&last.commit), self.step().id),
            None => "ready for your review".to_owned(),
        }
    }

    /// Such a gate reads no tree, so it cannot be run again before sign-off: its latest result stands.
    fn failed_artifact_gate(&self) -> Option<String> {
        let named = self.plan().flow.steps.iter().flat_map(|step| &step.gates).filter(|gate| !gate.must_fail);
        let mut names = named.map(|gate| &gate.name).filter(|&name| self.plan().gates[name].reads_artifact());
        let failed = |name: &str| {
            self.gates.iter().rfind(|it| it.name == name).is_some_and(|it| it.outcome != GateOutcome::Green)
        };
        names.find(|&name| failed(name) && !self.waivers.contains_key(name)).cloned()
    }

    /// The user's message, or the draft, with the trailers that tie a commit to its task and its waivers.
    pub(super) fn commit_message(&self, message: Option<String>) -> String {
        let message = message.unwrap_or_else(|| self.draft_message());
        let one_line = |why: &str| why.split_whitespace().collect::<Vec<_>>().join(" ");
        let waivers = self.waivers.iter().map(|(gate, why)| format!("Tenon-Waived: {gate}: {}\n", one_line(why)));
        format!("{}\n\nTenon-Task: {}\n{}", message.trim(), self.id(), waivers.collect::<String>())
    }
}

/// The user's words as a finding: a title, and the whole text when the title does not hold it.
pub(super) fn from_feedback(text: &str) -> Finding {
    let title = headline(text, 200);
    Finding { repro: (title != text.trim()).then(|| text.trim().to_owned()), title, ..Finding::default() }
}

fn as_feedback(finding: &Finding) -> String {
    let words = match &finding.repro {
        Some(whole) if headline(whole, 200) == finding.title => whole.clone(),
        Some(more) => format!("{}\n{more}", finding.title),
        None => finding.title.clone(),
    };
    finding.place().map(|place| format!("{place}: {words}")).unwrap_or(words)
}
