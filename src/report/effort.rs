//! What a task's launches cost, and what each was for.

use serde::Serialize;

use crate::engine::{Duty, Ending, Launch, Task, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// A step before the first that builds.
    Planning,
    Building,
    /// A step after one that builds, or an arbiter's ruling.
    Review,
    /// The lead's work between steps.
    Handoffs,
}

/// Tokens or milliseconds, by purpose.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Split {
    pub planning: u64,
    pub building: u64,
    pub review: u64,
    pub handoffs: u64,
}

/// A sum of tokens, and how many launches it leaves out because their CLI gave no count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct TokenCount {
    /// Absent if no launch has a count.
    pub known: Option<u64>,
    pub unknown_launches: u32,
}

impl Purpose {
    pub fn of(task: &Task, launch: &Launch) -> Self {
        let (order, plan) = (&launch.order, task.plan());
        let builds = |role: &String| plan.roles[role].is_writer() && !task.is_lead(role) && !plan.flow.review_only;
        let follows_building = plan.flow.steps[..order.step].iter().any(|step| step.roles.iter().any(builds));
        let wrote = task.role(order).is_writer() && task.edits.iter().any(|edit| edit.launch == Some(order.number));
        match order.duty {
            _ if wrote => Self::Building,
            Duty::Lead { .. } | Duty::Talk => Self::Handoffs,
            Duty::Arbiter { .. } => Self::Review,
            Duty::Step if builds(&order.role) => Self::Building,
            Duty::Step if follows_building || plan.flow.review_only => Self::Review,
            Duty::Step => Self::Planning,
        }
    }
}

impl Split {
    pub fn total(&self) -> u64 {
        [self.planning, self.building, self.review, self.handoffs].into_iter().fold(0, u64::saturating_add)
    }

    /// The joining tax: the share, from 0 to 1, that did not go to building.
    pub fn tax(&self) -> Option<f64> {
        (self.total() > 0).then(|| 1.0 - self.building as f64 / self.total() as f64)
    }

    pub(super) fn time<'a>(tasks: impl IntoIterator<Item = &'a Task>, now: Time) -> Self {
        let launches = tasks.into_iter().flat_map(|task| task.launches.iter().map(move |launch| (task, launch)));
        launches.map(|(task, launch)| (Purpose::of(task, launch), duration(task, launch, now))).collect()
    }

    /// Absent unless every launch that worked has a count: a share of some of them would mislead.
    pub(super) fn tokens(task: &Task) -> Option<Self> {
        let worked = task.launches.iter().filter(|launch| has_worked(launch));
        let split: Option<Self> = worked.map(|launch| Some((Purpose::of(task, launch), tokens(launch)?))).collect();
        split.filter(|split| split.total() > 0)
    }

    /// Each purpose with its amount.
    pub fn parts(self) -> [(Purpose, u64); 4] {
        [
            (Purpose::Planning, self.planning),
            (Purpose::Building, self.building),
            (Purpose::Review, self.review),
            (Purpose::Handoffs, self.handoffs),
        ]
    }
}

impl FromIterator<(Purpose, u64)> for Split {
    fn from_iter<I: IntoIterator<Item = (Purpose, u64)>>(amounts: I) -> Self {
        let mut split = Self::default();
        for (purpose, amount) in amounts {
            let sum = match purpose {
                Purpose::Planning => &mut split.planning,
                Purpose::Building => &mut split.building,
                Purpose::Review => &mut split.review,
                Purpose::Handoffs => &mut split.handoffs,
            };
            *sum = sum.saturating_add(amount);
        }
        split
    }
}

impl TokenCount {
    pub fn of<'a>(launches: impl IntoIterator<Item = &'a Launch>) -> Self {
        launches.into_iter().fold(Self::default(), |sum, launch| match tokens(launch) {
            Some(count) => Self { known: Some(sum.known.unwrap_or(0).saturating_add(count)), ..sum },
            None => Self { unknown_launches: sum.unknown_launches + 1, ..sum },
        })
    }
}

impl std::fmt::Display for TokenCount {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match (self.known, self.unknown_launches) {
            (None, _) => out.write_str("unknown"),
            (Some(known), 0) => write!(out, "{known}"),
            (Some(known), _) => write!(out, "{known} + unknown"),
        }
    }
}

/// The launch was not turned away at once by a limit, an outage or a failed login.
pub fn has_worked(launch: &Launch) -> bool {
    tokens(launch).is_some() || !matches!(launch.ending(), Some(Ending::Unavailable { .. }))
}

fn tokens(launch: &Launch) -> Option<u64> {
    launch.usage.as_ref()?.total_tokens()
}

/// An interrupted launch counts for nothing: the journal knows when that was noticed, which may be days later.
pub fn duration(task: &Task, launch: &Launch, now: Time) -> u64 {
    let is_cut = launch.ending() == Some(&Ending::Interrupted) || (launch.is_live() && task.interrupted);
    if is_cut { 0 } else { launch.ended.unwrap_or(now).saturating_sub(launch.started) }
}

/// The user's active time, in Tenon's own views and in the panes.
pub fn coordination_ms(task: &Task) -> u64 {
    let in_panes = task.launches.iter().filter_map(|launch| launch.usage.as_ref()).map(|usage| usage.attended_ms);
    in_panes.fold(task.attended_ms, u64::saturating_add)
}

/// The time in which a role, a gate or the user worked on the task. Waiting does not count.
pub fn task_ms(task: &Task, now: Time) -> u64 {
    let (mut roles, mut covered) = (0, 0);
    // Launches are in order of their start, and those that ran side by side count once.
    for launch in &task.launches {
        let end = launch.started + duration(task, launch, now);
        roles += end.saturating_sub(launch.started.max(covered));
        covered = covered.max(end);
    }
    task.gates.iter().map(|gate| gate.ms).chain([task.attended_ms]).fold(roles, u64::saturating_add)
}

/// A person approved a tree of the task, and it was committed.
pub fn is_accepted(task: &Task) -> bool {
    !task.commits.is_empty()
}

/// The profiles that worked for one purpose, in the order of their first launch.
pub fn agents(task: &Task, purpose: Purpose) -> Vec<&str> {
    let mut profiles = Vec::new();
    for launch in task.launches.iter().filter(|launch| has_worked(launch) && Purpose::of(task, launch) == purpose) {
        if !profiles.contains(&launch.order.agent.profile.as_str()) {
            profiles.push(launch.order.agent.profile.as_str());
        }
    }
    profiles
}
