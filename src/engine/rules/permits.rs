//! Which commands a task takes in its present state, and why not the others.

use super::{Refusal, ensure};
use crate::engine::limits::{self, check_findings, check_patterns, check_size, check_text};
use crate::engine::{Command, Next, Phase, State, Task, USER, Wait, Waiting};
use crate::text::short;

/// The fewest digits of a tree's hash that name it in an approval.
const SHORTEST_HASH: usize = 7;

impl Task {
    /// Whether the task would take this command now. Views use it to say why an action is off.
    pub fn check(&self, command: &Command) -> Result<(), Refusal> {
        let (id, wait) = (self.id(), self.open_wait());
        let kind = self.waiting().map(|(kind, _)| kind);
        if !matches!(command, Command::Land | Command::Attend { .. } | Command::Triage(_)) {
            ensure!(!self.state().has_ended(), "task {id} is {}; start a new one", self.state().name());
        }
        match command {
            Command::Approve { tree, message, land } => {
                let approved = self.is_uncommitted() || (self.phase == Phase::Publishing && self.interrupted);
                self.expect(kind == Some(Waiting::SignOff) || approved, "approve")?;
                ensure!(
                    tree.len() >= SHORTEST_HASH && self.tree.starts_with(&tree.to_ascii_lowercase()),
                    "the tree to sign off is {}, not {}; look at `tenon diff {id}`, then approve that tree",
                    self.tree,
                    short(tree)
                );
                message.iter().try_for_each(|message| check_text("the commit message", message, limits::GOAL))?;
                if *land {
                    self.check_has_base()?;
                }
            }
            Command::Reject { text, comments } => {
                self.expect(
                    matches!(kind, Some(Waiting::SignOff | Waiting::Confirm)) || self.is_uncommitted(),
                    "reject",
                )?;
                check_findings(comments, 0)?;
                if comments.is_empty() {
                    check_text("the feedback", text, limits::TEXT)
                } else {
                    check_size("the feedback", text, limits::TEXT)
                }?;
            }
            Command::Accept => self.expect(wait.is_some_and(|wait| wait.accept.is_some()), "accept")?,
            Command::Retry { text } => {
                self.expect(kind == Some(Waiting::Agent) || wait.is_some_and(|wait| wait.retry.is_some()), "retry")?;
                ensure!(
                    !self.is_at_ceiling(),
                    "the ceiling of {} tries is reached; {}",
                    self.plan().flow.ceiling,
                    self.advice()
                );
                text.iter().try_for_each(|text| check_text("the message", text, limits::TEXT))?;
            }
            Command::Send { step, text } => {
                let ids: Vec<_> = self.plan().flow.steps.iter().map(|step| step.id.as_str()).collect();
                ensure!(ids.contains(&step.as_str()), "there is no step `{step}`; the steps are {}", ids.join(", "));
                self.expect(self.start.is_some(), "send")?;
                self.check_divertible()?;
                check_text("the message", text, limits::TEXT)?;
            }
            Command::Waive { gate, why } => {
                let names: Vec<_> = self.plan().gates.keys().map(String::as_str).collect();
                ensure!(
                    self.gate(gate.strip_prefix('!').unwrap_or(gate)).is_some(),
                    "there is no gate `{gate}`; the gates are {}",
                    names.join(", ")
                );
                check_text("the reason", why, limits::TEXT)?;
            }
            Command::Pause => {
                self.expect(self.phase != Phase::Queued, "pause")?;
                self.check_divertible()?;
            }
            Command::Resume => {}
            Command::Amend { text } => check_text("the amendment", text, limits::TEXT)?,
            Command::Allow { pattern } => {
                ensure!(!pattern.starts_with('!'), "`allow` only widens a scope; leave out the `!`");
                check_patterns(std::slice::from_ref(pattern))?;
            }
            Command::Triage(triage) => _ = self.triage_changes(USER, triage)?,
            Command::Talk => {
                ensure!(self.plan().flow.lead.is_some(), "the flow `{}` has no lead", self.plan().flow.name);
                self.expect(self.start.is_some() && !self.interrupted, "talk to the lead of")?;
                let present = self.live_launches().any(|launch| self.is_lead(&launch.order.role));
                ensure!(!present, "the lead is already running; type in its pane");
            }
            Command::Refresh => self.expect(wait.is_some(), "refresh")?,
            Command::Abort if self.interrupted => {}
            Command::Abort => self.check_divertible()?,
            Command::Land => {
                let has_finished = matches!(self.phase, Phase::Done | Phase::Landing) || self.aborted_merge.is_some();
                self.expect(has_finished, "land")?;
                ensure!(!self.commits.is_empty(), "task {id} made no commit, so there is nothing to land");
                self.check_has_base()?;
            }
            Command::Attend { .. } => {}
        }
        Ok(())
    }

    /// What the user can do about the task's present state, as commands.
    pub fn advice(&self) -> String {
        let id = self.id();
        let (retry, send) = (format!("`tenon retry {id}`"), format!("`tenon send {id} STEP -m TEXT`"));
        let Some((kind, _)) = self.waiting() else {
            return match self.state() {
                State::Interrupted => format!("carry on with `tenon resume {id}`"),
                State::Done if !self.commits.is_empty() && !self.landed => format!("merge it with `tenon land {id}`"),
                State::Aborted if self.aborted_merge.is_some() => {
                    format!("what you approved can still be merged with `tenon land {id}`")
                }
                State::Aborted if !self.commits.is_empty() => format!("what you approved is on the branch tenon/{id}"),
                State::Done | State::Aborted => format!("see `tenon log {id}`"),
                State::Queued | State::Running | State::Waiting => {
                    format!("watch it with `tenon`, or `tenon wait {id}`")
                }
            };
        };
        match kind {
            Waiting::SignOff => format!(
                "read `tenon diff {id}`, then `tenon approve {id} --tree {}` or `tenon reject {id} -m TEXT`",
                short(&self.tree)
            ),
            Waiting::Confirm => {
                format!("read `tenon show {id}`, then `tenon accept {id}` or `tenon reject {id} -m TEXT`")
            }
            Waiting::Gate | Waiting::Blocked if self.start.is_none() => format!("use {retry} or `tenon abort {id}`"),
            Waiting::Tries | Waiting::Blocked | Waiting::Launches | Waiting::Budget => {
                let retry = if self.is_at_ceiling() { String::new() } else { format!("{retry}, ") };
                format!("use {retry}{send}, or edit the files and `tenon accept {id}`")
            }
            Waiting::Rounds => format!("use `tenon accept {id}` or {send}"),
            Waiting::Gate => format!("use {retry}, {send} or `tenon waive {id} GATE -m REASON`"),
            Waiting::Agent => format!("run `tenon` and type in the pane, or start it again with {retry}"),
            Waiting::Quota => format!("wait for the reset, or use {retry}"),
            Waiting::Paused => format!("carry on with `tenon resume {id}`"),
        }
    }

    /// The wait that a person can answer. A pane that needs a person is not one: its role is still running.
    pub(super) fn open_wait(&self) -> Option<&Wait> {
        match &self.phase {
            Phase::Waiting(wait) => Some(wait),
            _ => None,
        }
    }

    pub(super) fn check_divertible(&self) -> Result<(), Refusal> {
        let busy =
            matches!(self.phase, Phase::Committing(_) | Phase::Publishing | Phase::Landing | Phase::Splitting { .. });
        ensure!(
            !busy || self.is_uncommitted(),
            "task {} is in the middle of a commit, a landing or a split; {}",
            self.id(),
            self.advice()
        );
        Ok(())
    }

    /// The approving client went away before it had committed, so the approval can still be changed or withdrawn.
    fn is_uncommitted(&self) -> bool {
        self.interrupted && matches!(self.phase, Phase::Committing(_))
    }

    fn is_at_ceiling(&self) -> bool {
        let Some(Next::Retry { duty, .. }) = self.open_wait().and_then(|wait| wait.retry.as_ref()) else {
            return false;
        };
        let tries = self.tries(duty.seat());
        tries.used >= tries.allowed.max(self.plan().flow.ceiling)
    }

    fn check_has_base(&self) -> Result<(), Refusal> {
        let id = self.id();
        ensure!(
            self.spec.origin.branch.is_some(),
            "task {id} did not start from a branch, so it has no base; merge it yourself with `git merge tenon/{id}`"
        );
        Ok(())
    }

    fn expect(&self, holds: bool, verb: &str) -> Result<(), Refusal> {
        let state =
            self.waiting().map_or(self.state().name().to_owned(), |(kind, _)| format!("waiting on {}", kind.name()));
        ensure!(holds, "cannot {verb} task {}: it is {state}; {}", self.id(), self.advice());
        Ok(())
    }
}
