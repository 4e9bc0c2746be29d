//! The work of others that a launch sees: handoffs, a brief and the diff.

use std::collections::BTreeSet;

use super::cut;
use super::issues::describe;
use super::page::Page;
use crate::brief::body;
use crate::engine::{Duty, Finding, Launch, Need, Order, Seat, Task};
use crate::text::visible;

const SUMMARY_ROOM: usize = 4_000;
const ARTIFACT_ROOM: usize = 20_000;
const DIFF_ROOM: usize = 32_000;

/// An arbiter sees what the reviewers saw. Between steps, the lead sees the diff to judge findings by.
pub fn sees_diff(task: &Task, order: &Order) -> bool {
    match order.duty {
        Duty::Step | Duty::Arbiter { .. } => task.plan().flow.steps[order.step].sees("diff"),
        Duty::Lead { .. } | Duty::Talk => task.base.tree != order.tree,
    }
}

impl Page<'_> {
    pub fn seen_handoffs(&mut self) {
        let (task, flow) = (self.task, &self.task.plan().flow);
        let mut steps: BTreeSet<usize> = self.step.sees.iter().filter_map(|id| flow.position(id)).collect();
        if matches!(self.order.duty, Duty::Lead { .. } | Duty::Talk) {
            // What the lead itself decided, and the answers to the issues that it is to close.
            steps.extend((0..flow.steps.len()).filter(|&at| flow.steps[at].roles.contains(&self.order.role)));
            steps.extend(task.list.open().filter_map(|issue| flow.position(issue.target.as_deref()?)));
        }
        let handoffs = steps.into_iter().flat_map(|at| &task.steps[at].handoffs);
        handoffs.filter_map(|&number| task.launch(number)).for_each(|launch| self.handoff_of(launch));
        match self.order.duty {
            Duty::Arbiter { .. } => {
                for role in &self.step.roles {
                    self.latest_handoff(role).into_iter().for_each(|launch| self.handoff_of(launch));
                }
            }
            // A document lives in no file, so its author could not otherwise revise it.
            Duty::Step => {
                let own = self.latest_handoff(&self.order.role).and_then(|launch| launch.handoff()?.artifact.as_ref());
                if let Some(artifact) = own {
                    self.section("Your last artifact", "Hand off the whole of it again, revised.");
                    self.quote(artifact, ARTIFACT_ROOM, "last-artifact.md");
                }
            }
            Duty::Lead { .. } | Duty::Talk => {}
        }
    }

    pub fn handoff_of(&mut self, launch: &Launch) {
        let (Some(handoff), order) = (launch.handoff(), &launch.order) else { return };
        let step = &self.task.plan().flow.steps[order.step].id;
        let seat = if order.duty.seat() == Seat::Arbiter { ", as arbiter" } else { "" };
        self.section(format_args!("From the {} at {step}{seat}: {}", order.role, handoff.verdict.name()), "");
        self.quote(&handoff.summary, SUMMARY_ROOM, &format!("summary-{}.md", order.number));
        if let Some(artifact) = &handoff.artifact {
            self.quote(artifact, ARTIFACT_ROOM, &format!("artifact-{}.md", order.number));
        }
        let dismissed: Vec<&Finding> = self.task.list.dismissed().map(|raised| &raised.finding).collect();
        let standing = handoff.findings.iter().filter(|finding| !dismissed.contains(finding));
        self.quote(&cut::bullets(standing.map(describe)), SUMMARY_ROOM, &format!("findings-{}.md", order.number));
    }

    pub fn brief(&mut self) {
        let task = self.task;
        if let Some(brief) = task.brief_for(self.order.step) {
            self.section("Brief", "");
            self.quote(&body(brief), ARTIFACT_ROOM, "brief.md");
        }
        let back = self.step.back.as_ref().filter(|_| self.step.needs.contains(&Need::Brief));
        if let Some(fix) = back.and_then(|back| task.steps[task.plan().flow.position(back)?].fix_brief.as_ref()) {
            self.section("The fix brief that was sent back", "");
            self.quote(&body(fix), ARTIFACT_ROOM, "fix-brief.md");
        }
    }

    pub fn diff(&mut self, diff: &str) {
        if !sees_diff(self.task, self.order) {
            return;
        }
        // A reviewer must not miss a character that reverses the text.
        let shown = visible(&diff.replace("\r\n", "\n")).into_owned();
        let (kept, left_out) = cut::diff(&shown, DIFF_ROOM);
        self.section("Diff", if diff.is_empty() { "No file has changed.".to_owned() } else { cut::fenced(&kept) });
        if !left_out.is_empty() {
            let path = self.attach("change.diff", &shown, None);
            self.say(format_args!("Left out for length: {}. Read the whole diff in {path}", cut::few(left_out, 20)));
        }
        let results = self.task.latest_results().into_iter().filter(|result| result.tree == self.order.tree);
        let results: Vec<_> = results.map(|result| format!("{} {}", result.name, result.outcome.describe())).collect();
        if !results.is_empty() {
            self.say(format_args!("Tenon ran the gates on this tree: {}.", results.join(", ")));
        }
    }
}

impl<'a> Page<'a> {
    /// A role's latest handoff for the work of this step.
    fn latest_handoff(&self, role: &str) -> Option<&'a Launch> {
        self.task.launches.iter().rev().filter(|launch| launch.handoff().is_some()).find(|Launch { order, .. }| {
            order.role == role && order.step == self.order.step && order.duty == Duty::Step
        })
    }
}
