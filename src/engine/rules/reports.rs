//! What launches report, and what a handoff must hold to be taken.

use super::{Refusal, Rules, ensure};
use crate::engine::limits::{self, check_brief, check_findings, check_size, check_text};
use crate::engine::split::check_children;
use crate::engine::{BriefCheck, Detour, Duty, Event, Handoff, Need, Order, Report, Task, Tool, Verdict};

impl Rules<'_> {
    pub(super) fn report(&mut self, launch: u32, report: Report) -> Result<(), Refusal> {
        let known = self.task.launch(launch).ok_or_else(|| Refusal(format!("there is no launch {launch}")))?;
        let (order, needed) = (known.order.clone(), known.needs_person.clone());
        ensure!(known.is_live() || matches!(report, Report::Used(_)), "this launch has ended; stop work");
        match report {
            Report::Used(usage) => self.emit(Event::Used { launch, usage }),
            Report::NeedsPerson(why) if why == needed => {}
            Report::NeedsPerson(why) => self.emit(Event::NeedsPerson { launch, why }),
            Report::BriefBlocked(brief, check) => self.emit(Event::BriefBlocked { launch, brief: *brief, check }),
            Report::Triage(triage) => {
                ensure!(self.task.tools(&order).contains(&Tool::Triage), "only the lead may change the issue list");
                self.triage(&order.role, &triage)?;
            }
            Report::Ended(ending) => {
                self.emit(Event::Ended { launch, ending });
                self.launch_ended(launch);
            }
            Report::Handoff { handoff, checks } => {
                self.task.check_handoff(&order, &handoff, &[])?;
                refuse_blocked(&checks)?;
                self.emit(Event::HandedOff { launch, handoff: handoff.clone(), checks });
                if order.duty == Duty::Talk {
                    self.end_talk(order.role, *handoff);
                } else {
                    self.launch_ended(launch);
                }
            }
        }
        Ok(())
    }

    fn end_talk(&mut self, lead: String, handoff: Handoff) {
        let target = self.send_target(&handoff);
        self.raise(&lead, &handoff.findings, target);
        if let Some(target) = target {
            self.send_word(&(lead, handoff), target);
            self.divert(Detour::Send(target));
        }
    }
}

fn refuse_blocked(checks: &[BriefCheck]) -> Result<(), Refusal> {
    let blocks: Vec<_> = checks.iter().flat_map(|check| &check.blocks).map(String::as_str).collect();
    ensure!(blocks.is_empty(), "the brief is blocked: {}", blocks.join("; "));
    Ok(())
}

impl Task {
    /// Whether a handoff has the shape that its launch's duty asks for. With the tree's `files`, children
    /// are also refused for sharing one of those.
    pub fn check_handoff(&self, order: &Order, handoff: &Handoff, files: &[String]) -> Result<(), Refusal> {
        let Handoff { verdict, summary, artifact, brief, send_to, findings, children } = handoff;
        check_text("`summary`", summary, limits::TEXT)?;
        check_size("`artifact`", artifact.as_deref().unwrap_or_default(), limits::ARTIFACT)?;
        check_findings(findings, self.list.findings.len() + self.list.issues.len())?;
        brief.iter().try_for_each(check_brief)?;
        let (lead, flow) = (self.is_lead(&order.role), &self.plan().flow);
        let needs_no_finding = send_to.is_some() || matches!(order.duty, Duty::Arbiter { .. });
        ensure!(
            *verdict != Verdict::Changes || !findings.is_empty() || needs_no_finding,
            "the verdict `changes` needs at least one entry in `findings`"
        );
        if let Some(target) = send_to {
            ensure!(
                lead,
                "only the lead may use `send_to`; if you cannot go on, give the verdict `blocked` and say why"
            );
            let open = &flow.steps[..self.cursor + usize::from(order.duty != Duty::Step)];
            let ids: Vec<_> = open.iter().map(|step| step.id.as_str()).collect();
            ensure!(ids.contains(&target.as_str()), "`send_to` must name an earlier step: [{}]", ids.join(", "));
            self.check_divertible()?;
        }
        if lead && order.duty != Duty::Talk {
            let inbox: Vec<_> = self.list.inbox().map(|raised| raised.id.as_str()).collect();
            ensure!(
                inbox.is_empty(),
                "the inbox still holds {}; accept, merge or dismiss each with `triage`, then hand off",
                crate::text::headline(&inbox.join(", "), 400)
            );
        }
        if !children.is_empty() {
            ensure!(lead && order.duty == Duty::Step, "only the lead, in a step of its own, may hand off `children`");
            ensure!(self.plan().child.is_some(), "this flow has no usable `child_flow`; hand off without `children`");
            ensure!(*verdict == Verdict::Pass, "`children` go with the verdict `pass`");
            check_children(self.id(), children, files)?;
        }
        if order.duty == Duty::Step {
            let step = &flow.steps[order.step];
            let given = |text: &Option<String>| text.as_ref().is_some_and(|text| !text.trim().is_empty());
            let needs = |need, when| step.needs.contains(&need) && *verdict == when;
            ensure!(
                !needs(Need::Artifact, Verdict::Pass) || given(artifact) || !children.is_empty() || send_to.is_some(),
                "this step's `pass` needs an `artifact`"
            );
            ensure!(
                !needs(Need::Brief, Verdict::Changes) || brief.is_some(),
                "this step's `changes` needs a fix `brief` with goal, context, conventions, pitfalls, done and scope"
            );
            ensure!(
                !needs(Need::Repro, Verdict::Changes) || findings.iter().all(|finding| given(&finding.repro)),
                "sending work back needs evidence: give each finding a `repro`"
            );
        }
        Ok(())
    }
}
