//! Starting and ending launches, within the caps.

use super::Rules;
use crate::engine::routing::NoAgent;
use crate::engine::{
    AgentChoice, Cause, Detour, Duty, Ending, Event, Failure, Next, Order, Phase, Task, Turn, Wait, Waiting,
};

impl Rules<'_> {
    pub(super) fn retry(&mut self, duty: Duty, keep: Vec<u32>) {
        let tries = self.task.tries(duty.seat());
        if tries.used < tries.allowed {
            if let Some((kind, why)) = self.cap_reached(self.roles(&duty, &keep).len()) {
                return self.wait(kind, why, Some(Next::Retry { duty: duty.clone(), keep }), accepting(&duty));
            }
            self.emit(Event::TryBegan(duty.seat()));
            return self.go(Next::Launch { duty, keep });
        }
        let last = tries.failure.as_ref().map(|failure| format!(": {}", self.task.explain(failure)));
        let (roles, used) = (self.roles(&duty, &keep).join(" and "), tries.used);
        let why = format!("{roles} failed {used} of {} tries{}", tries.allowed, last.unwrap_or_default());
        let accept = accepting(&duty);
        self.wait(Waiting::Tries, why, Some(Next::Retry { duty, keep }), accept);
    }

    pub(super) fn launch(&mut self, duty: Duty, keep: Vec<u32>) {
        let roles = self.roles(&duty, &keep);
        if let Some((kind, why)) = self.cap_reached(roles.len()) {
            let accept = accepting(&duty);
            return self.wait(kind, why, Some(Next::Launch { duty, keep }), accept);
        }
        match roles.iter().map(|role| self.route(role, &duty, &[])).collect::<Result<Vec<_>, _>>() {
            Err(none) => self.wait_for_agent(none, duty, keep),
            Ok(agents) => {
                let mut launches = keep;
                launches.extend(roles.into_iter().zip(agents).map(|(role, agent)| self.order(role, &duty, agent)));
                self.set_phase(Phase::Working(Turn { duty, launches, flagged: false, wrote: false }));
            }
        }
    }

    pub(super) fn route(&self, role: &str, duty: &Duty, so_far: &[u32]) -> Result<(AgentChoice, String), NoAgent> {
        self.task.route(&self.task.plan().roles[role], duty, so_far, self.outside)
    }

    pub(super) fn order(&mut self, role: String, duty: &Duty, (agent, vendor): (AgentChoice, String)) -> u32 {
        let number = self.task.launches.len() as u32 + 1;
        self.emit(Event::Launched(Order {
            number,
            role,
            step: self.task.cursor,
            duty: duty.clone(),
            attempt: if *duty == Duty::Talk { 1 } else { self.task.tries(duty.seat()).used },
            agent,
            vendor,
            sandbox: self.outside.sandbox.clone(),
            tree: self.task.tree.clone(),
        }));
        number
    }

    pub(super) fn wait_for_agent(&mut self, none: NoAgent, duty: Duty, keep: Vec<u32>) {
        let (kind, accept) = if none.passing { (Waiting::Quota, None) } else { (Waiting::Blocked, accepting(&duty)) };
        let retry = Some(Next::Launch { duty, keep });
        self.set_phase(Phase::Waiting(Wait { kind, why: none.why, retry, accept, until: none.until }));
    }

    /// A launch has handed off or ended. An unavailable agent's step, with its files, goes to the next one.
    pub(super) fn launch_ended(&mut self, number: u32) {
        let Phase::Working(mut turn) = self.task.phase.clone() else { return };
        let Some(launch) = self.task.launch(number).filter(|_| turn.launches.contains(&number)) else { return };
        if matches!(launch.ending(), Some(Ending::Unavailable { .. }))
            && self.cap_reached(1).is_none()
            && let Ok(agent) = self.route(&launch.order.role, &turn.duty, &turn.launches)
        {
            turn.launches.push(self.order(launch.order.role.clone(), &turn.duty, agent));
            self.set_phase(Phase::Working(turn));
        } else if !self.task.live_launches().any(|launch| turn.launches.contains(&launch.order.number)) {
            self.set_phase(Phase::Auditing { turn, detour: None });
        }
    }

    /// Ends the turn's launches at no cost in tries. Their files are kept and audited.
    pub(super) fn cut_short(&mut self, turn: Turn, detour: Detour) {
        self.end_launches(|number| turn.launches.contains(&number));
        self.set_phase(Phase::Auditing { turn, detour: Some(detour) });
    }

    pub(super) fn end_launches(&mut self, which: impl Fn(u32) -> bool) {
        let live: Vec<_> = self.task.live_launches().map(|it| it.order.number).filter(|&it| which(it)).collect();
        live.into_iter().for_each(|launch| self.emit(Event::Ended { launch, ending: Ending::Interrupted }));
    }

    /// Stops all work until `resume`. A task that already waits for a person goes on waiting.
    pub(super) fn interrupt(&mut self, event: Event) {
        if let Phase::Working(turn) = self.task.phase.clone() {
            self.cut_short(turn, Detour::Relaunch);
        }
        self.end_launches(|_| true);
        let at_rest = matches!(self.task.phase, Phase::Queued | Phase::Waiting(_) | Phase::Done | Phase::Aborted);
        if !at_rest && !self.task.interrupted {
            self.emit(event);
        }
    }

    fn cap_reached(&self, more: usize) -> Option<(Waiting, String)> {
        let (launched, limit) = (self.task.counted_launches(), self.task.launch_limit);
        let tokens = self.task.tokens_used();
        if launched as usize + more > limit as usize {
            return Some((Waiting::Launches, format!("the task has used {launched} of its {limit} launches")));
        }
        let budget = self.task.token_limit.filter(|&budget| tokens >= budget)?;
        Some((Waiting::Budget, format!("the task has used {tokens} tokens of a budget of {budget}")))
    }

    /// The duty's roles that have no handoff in `keep`.
    fn roles(&self, duty: &Duty, keep: &[u32]) -> Vec<String> {
        let mut roles: Vec<String> = match duty {
            Duty::Step => self.task.step().roles.clone(),
            Duty::Arbiter { .. } => self.task.step().arbiter.iter().cloned().collect(),
            Duty::Lead { .. } | Duty::Talk => self.task.plan().flow.lead.iter().cloned().collect(),
        };
        roles.retain(|role| {
            !keep.iter().filter_map(|&number| self.task.launch(number)).any(|it| it.order.role == *role)
        });
        roles
    }
}

/// What follows when the user takes the work as it stands, in place of this duty.
pub(super) fn accepting(duty: &Duty) -> Option<Next> {
    Some(match duty {
        Duty::Step | Duty::Arbiter { .. } | Duty::Lead { cause: Cause::RedFlag | Cause::Blocked, .. } => Next::Pass,
        Duty::Lead { then, .. } if matches!(**then, Next::Return(_)) => Next::Pass,
        Duty::Lead { then, .. } => (**then).clone(),
        Duty::Talk => return None,
    })
}

impl Task {
    /// The launches that count towards `max_launches`: all but the conversations that the user opened.
    pub fn counted_launches(&self) -> u32 {
        self.launches.iter().filter(|launch| launch.order.duty != Duty::Talk).count() as u32
    }

    /// Why a try failed, in a line.
    pub fn explain(&self, failure: &Failure) -> String {
        match failure {
            Failure::Gates(results) => {
                let each = results.iter().map(|result| format!("gate `{}` {}", result.name, result.outcome.describe()));
                each.collect::<Vec<_>>().join(", ")
            }
            Failure::Flag(launch) => {
                let violations = self.flags.iter().filter(|flag| flag.launch == *launch).flat_map(|it| &it.violations);
                let each = violations.take(3).map(|violation| format!("{} ({})", violation.path, violation.why));
                format!("red flag: it changed {}", each.collect::<Vec<_>>().join(", "))
            }
            Failure::NoHandoff(launch) => match self.launch(*launch).and_then(|launch| launch.ending()) {
                Some(Ending::Exited { code, screen }) => {
                    let lines: Vec<_> = screen.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
                    let last = lines[lines.len().saturating_sub(3)..].join(" / ");
                    let output = if last.is_empty() { last } else { format!("; its last output: {last}") };
                    format!("it exited with code {code} and no handoff{output}")
                }
                _ => "it ran past the step's time limit".to_owned(),
            },
            Failure::Blocked(launch) => {
                let handoff = self.launch(*launch).and_then(|launch| launch.handoff());
                format!("it is blocked: {}", handoff.map_or("", |handoff| &handoff.summary))
            }
            Failure::NoBrief => "it gave no brief and made no change".to_owned(),
        }
    }
}
