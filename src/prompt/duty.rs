//! Why the role was launched, and how it is to hand off.

use super::cut;
use super::page::Page;
use crate::engine::{Cause, Duty, Need, Seat, Verdict};

const TRIAGE: &str = "Only you and the user change the issue list. Empty the inbox first, with the `triage` tool: \
                      `accept` takes ids, `dismiss` and `close` take {id, why}, `merge` {id, into}, `add` findings.";

impl Page<'_> {
    pub fn duty(&mut self) {
        let (task, step) = (self.task, self.step);
        match &self.order.duty {
            Duty::Step => {
                let tries = task.steps[self.order.step].tries.allowed;
                let at = format!("This is try {} of {}.", self.order.attempt, tries.max(self.order.attempt));
                self.section(format_args!("Your step: {}", step.id), step.ask.as_deref().unwrap_or_default());
                self.say(at);
                if task.converses(self.order) {
                    self.say("The user is at your terminal. Talk with them, and hand off once you agree.");
                }
            }
            Duty::Arbiter { dispute, .. } => {
                let why = if *dispute { "The reviewers disagree" } else { "The review's rounds are spent" };
                let ruling = "Rule on it; make nothing new. Check each open point against the work itself, and \
                              weigh the harm of leaving it against the cost and risk of another round.";
                self.section(format_args!("You arbitrate the step {}", step.id), format_args!("{why}. {ruling}"));
            }
            Duty::Lead { cause, .. } => self.lead(*cause),
            Duty::Talk => {
                let waits = task.waiting().map(|(on, _)| format!(", and waits on {}", on.name())).unwrap_or_default();
                let state = format!("The task is at the step `{}`{waits}.", step.id);
                self.section(
                    "The user wants to talk",
                    format_args!("{state} Say where it stands, briefly, then listen."),
                );
            }
        }
    }

    fn lead(&mut self, cause: Cause) {
        let task = self.task;
        let why = match cause {
            Cause::Inbox => "Findings are in the inbox. Check each against the work, then triage it.",
            Cause::Feedback => {
                "The user rejected the sign-off. Their feedback is in the inbox: record all of it. Close what you \
                 fix yourself; the rest goes to the last step that writes."
            }
            Cause::OpenIssues => {
                "Sign-off is next and issues are open. Close each that the work has fixed. Send the work back for \
                 the others, or leave them open for the user to see."
            }
            Cause::RedFlag => "A role changed what it may not. Decide whether it was wrong, or the earlier work is.",
            Cause::Blocked => "A role says that it cannot go on. Find out who can remove the obstacle.",
        };
        self.section(format_args!("You are called at the step {}", self.step.id), why);
        let mut theirs = task.launches.iter().rev().filter(|launch| launch.order.duty.seat() != Seat::Lead);
        let about = match cause {
            Cause::Blocked => theirs.find(|it| it.handoff().is_some_and(|said| said.verdict == Verdict::Blocked)),
            Cause::Inbox => theirs.next().filter(|launch| launch.order.duty.seat() == Seat::Arbiter),
            Cause::RedFlag | Cause::Feedback | Cause::OpenIssues => None,
        };
        about.into_iter().for_each(|launch| self.handoff_of(launch));
        task.flags.last().filter(|_| cause == Cause::RedFlag).into_iter().for_each(|flag| self.flag(flag));
    }

    pub fn closing(&self) -> String {
        let mut points = self.verdicts();
        if self.leads() {
            points.push(TRIAGE.into());
        }
        format!(
            "End by calling the `handoff` tool; nothing else ends your turn, and you are stopped once it is accepted. \
             Without that tool, run: echo '{{\"verdict\":\"pass\",\"summary\":\"...\"}}' | tenon call handoff\n\n{}",
            cut::bullets(points)
        )
    }

    fn verdicts(&self) -> Vec<String> {
        let steps = &self.task.plan().flow.steps[..=self.order.step];
        let send_to = || {
            let targets = steps.iter().map(|step| format!("{} ({})", step.id, step.roles.join(", ")));
            let targets = cut::head(&targets.collect::<Vec<_>>().join(", "), 600).to_owned();
            format!("`send_to` sends the work to a step instead, with your `summary` and any `brief`: {targets}.")
        };
        let fixed = |points: &[&str]| points.iter().map(|&point| point.to_owned()).collect();
        match self.order.duty {
            Duty::Step => self.step_verdicts(),
            Duty::Arbiter { .. } => fixed(&[
                "`pass` accepts the work as it stands.",
                "`changes` sends it back for one more round; give `findings` for what must change.",
                "Give your reasons in `summary`.",
            ]),
            Duty::Lead { .. } => vec![
                "`pass` lets the flow go on. A role that was flagged or blocked goes again, and reads your `summary`."
                    .into(),
                send_to(),
                "`blocked` asks the user.".into(),
            ],
            Duty::Talk => {
                vec!["Hand off `pass` when the user has finished. The flow goes on as it was.".into(), send_to()]
            }
        }
    }

    fn step_verdicts(&self) -> Vec<String> {
        let (plan, step) = (self.task.plan(), self.step);
        let reviews = step.back.is_some() || step.roles.len() > 1 || plan.flow.review_only;
        let mut points = vec![if reviews {
            "`pass` approves the work. `changes` does not, and needs `findings`: each has `title`, `severity` \
             (blocker, major, minor), `path`, `line` and `repro`."
        } else {
            "`pass` says that the work is done."
        }];
        points.push("`blocked` says that you cannot go on; give the reason in `summary`.");
        points.extend(step.needs.iter().map(|need| match need {
            Need::Artifact => "A `pass` must carry your document in `artifact`, as Markdown. Write no file for it.",
            Need::Repro => "Each finding of a `changes` must have a `repro`.",
            Need::Brief if step.back.is_some() => {
                "`changes` must carry a fix `brief`, which replaces the last: `goal`, `context`, `conventions`, \
                 `pitfalls`, `done`, and `scope` (a list of path patterns)."
            }
            Need::Brief => {
                "A `pass` must carry a `brief`: `goal`, `context`, `conventions`, `pitfalls`, `done`, and `scope` \
                 (a list of path patterns). Leave it out only if you made the whole change yourself."
            }
        }));
        if self.leads() && !reviews && plan.child.is_some() {
            points.push(
                "To split the goal into tasks of their own, give `children`, each with an `id` and a `brief`. Their \
                 scopes must not overlap, unless one comes `after` the other.",
            );
        }
        points.into_iter().map(str::to_owned).collect()
    }
}
