//! Whether the extra roles and subscriptions pay for themselves, as plain data.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::effort::{self, Purpose, Split, TokenCount};
use crate::config::Config;
use crate::engine::{Ending, Launch, State, Task, Time};

const DAY: u64 = 24 * 60 * 60 * 1000;
const WEEK: u64 = 7 * DAY;
/// What a monthly price buys.
const MONTH: u64 = 30 * DAY;
const WEEKS_SHOWN: u64 = 8;
/// The flow against which the others are judged.
const SOLO: &str = "solo";
/// The share of task time above which coordination costs more than a team is likely to give.
pub const COORDINATION_LIMIT: f64 = 0.2;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Report {
    /// Oldest first.
    pub tasks: Vec<TaskBill>,
    /// `solo` first, even if no task used it.
    pub flows: Vec<FlowBill>,
    /// Over the last 30 days.
    pub subscriptions: Vec<SubscriptionBill>,
    /// Spans of seven days, oldest first. The last ends now.
    pub weeks: Vec<Week>,
    pub warning: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TaskBill {
    pub id: String,
    pub flow: String,
    pub state: State,
    pub accepted: bool,
    pub tokens: TokenCount,
    /// Absent when a launch's count is unknown.
    pub token_split: Option<Split>,
    pub time_split_ms: Split,
    pub coordination_ms: u64,
}

/// A child task's cost counts with the flow that split the goal.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FlowBill {
    pub flow: String,
    pub tasks: usize,
    pub accepted: usize,
    pub tokens: TokenCount,
    /// Over the tasks whose counts are all known.
    pub token_split: Option<Split>,
    pub time_split_ms: Split,
    /// Absent unless every task's count is known.
    pub tokens_per_accepted: Option<u64>,
    pub ms_per_accepted: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SubscriptionBill {
    pub profile: String,
    pub monthly_price: Option<f64>,
    pub launches: usize,
    pub ms: u64,
    pub tokens: TokenCount,
    /// Accepted tasks in which it had a part.
    pub accepted: usize,
    /// Its launches that built, and those of them whose step had to be built again.
    pub builds: usize,
    pub reworked: usize,
    pub cost_per_accepted: Option<f64>,
}

/// The tasks that last moved in one week.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Week {
    pub ends: Time,
    pub coordination_ms: u64,
    pub task_ms: u64,
}

impl Report {
    pub fn of(tasks: &[Task], config: &Config, now: Time) -> Self {
        let mut tasks: Vec<&Task> = tasks.iter().collect();
        tasks.sort_by_key(|task| task.created);
        let weeks: Vec<Week> = (0..WEEKS_SHOWN).rev().map(|ago| Week::of(&tasks, ago, now)).collect();
        Self {
            tasks: tasks.iter().map(|task| TaskBill::of(task, now)).collect(),
            flows: flows(&tasks, now),
            subscriptions: subscriptions(&tasks, config, now),
            warning: warning(&weeks),
            weeks,
        }
    }
}

impl TaskBill {
    fn of(task: &Task, now: Time) -> Self {
        Self {
            id: task.id().to_owned(),
            flow: task.plan().flow.name.clone(),
            state: task.state(),
            accepted: effort::is_accepted(task),
            tokens: TokenCount::of(&task.launches),
            token_split: Split::tokens(task),
            time_split_ms: Split::time([task], now),
            coordination_ms: effort::coordination_ms(task),
        }
    }
}

impl Week {
    fn of(tasks: &[&Task], ago: u64, now: Time) -> Self {
        let moved = || tasks.iter().filter(|task| now.saturating_sub(task.updated) / WEEK == ago);
        Self {
            ends: now.saturating_sub(ago * WEEK),
            coordination_ms: moved().map(|task| effort::coordination_ms(task)).fold(0, u64::saturating_add),
            task_ms: moved().map(|task| effort::task_ms(task, now)).fold(0, u64::saturating_add),
        }
    }

    /// The user's share of task time, from 0 to 1. Absent in a week with no work.
    pub fn coordination(&self) -> Option<f64> {
        (self.task_ms > 0).then(|| (self.coordination_ms as f64 / self.task_ms as f64).min(1.0))
    }
}

fn warning(weeks: &[Week]) -> Option<String> {
    let [before, latest] = weeks.last_chunk()?;
    let too_much = |week: &Week| week.coordination().filter(|share| *share > COORDINATION_LIMIT).map(|it| it * 100.0);
    Some(format!(
        "Coordination has taken more than {:.0}% of task time for two weeks ({:.0}%, then {:.0}%). \
         First make review optional, by using `solo` for routine tasks. If that does not help, drop a subscription.",
        COORDINATION_LIMIT * 100.0,
        too_much(before)?,
        too_much(latest)?
    ))
}

fn flows(tasks: &[&Task], now: Time) -> Vec<FlowBill> {
    // With several repositories, an id alone is not unique.
    let by_id: BTreeMap<_, _> = tasks.iter().map(|&task| ((&task.spec.origin.checkout, task.id()), task)).collect();
    let mut by_flow: BTreeMap<&str, Vec<&Task>> = BTreeMap::from([(SOLO, Vec::new())]);
    for &task in tasks {
        let parent = task.spec.parent.as_deref().and_then(|id| by_id.get(&(&task.spec.origin.checkout, id)));
        by_flow.entry(&parent.unwrap_or(&task).plan().flow.name).or_default().push(task);
    }
    let bill = |(flow, tasks): (&str, Vec<&Task>)| {
        let accepted = tasks.iter().filter(|task| effort::is_accepted(task)).count();
        let splits: Vec<Split> = tasks.iter().filter_map(|task| Split::tokens(task)).collect();
        let token_split: Option<Split> =
            (!splits.is_empty()).then(|| splits.iter().flat_map(|it| it.parts()).collect());
        let all_known = splits.len() == tasks.iter().filter(|it| it.launches.iter().any(effort::has_worked)).count();
        let time_split_ms = Split::time(tasks.iter().copied(), now);
        let per_accepted = |split: Split| split.total().checked_div(accepted as u64);
        FlowBill {
            flow: flow.to_owned(),
            tasks: tasks.len(),
            accepted,
            tokens: TokenCount::of(tasks.iter().flat_map(|task| &task.launches)),
            token_split,
            time_split_ms,
            tokens_per_accepted: token_split.filter(|_| all_known).and_then(per_accepted),
            ms_per_accepted: per_accepted(time_split_ms),
        }
    };
    let mut flows: Vec<FlowBill> = by_flow.into_iter().map(bill).collect();
    flows.sort_by_key(|bill| bill.flow != SOLO);
    flows
}

fn subscriptions(tasks: &[&Task], config: &Config, now: Time) -> Vec<SubscriptionBill> {
    // One that is paid for and never used belongs in the bill most of all.
    let mut by_profile: BTreeMap<&String, Vec<(usize, &Launch)>> =
        config.subscriptions.keys().map(|profile| (profile, Vec::new())).collect();
    for (index, task) in tasks.iter().enumerate() {
        for launch in task.launches.iter().filter(|it| now.saturating_sub(it.started) < MONTH && effort::has_worked(it))
        {
            by_profile.entry(&launch.order.agent.profile).or_default().push((index, launch));
        }
    }
    let bill = |(profile, launches): (&String, Vec<(usize, &Launch)>)| {
        let monthly_price = config.subscriptions.get(profile).and_then(|it| it.monthly_price).map(|price| price.0);
        let took_part: BTreeSet<usize> = launches.iter().map(|(index, _)| *index).collect();
        let accepted = took_part.iter().filter(|&&index| effort::is_accepted(tasks[index])).count();
        let each = || launches.iter().map(|&(index, launch)| (tasks[index], launch));
        let builds = || each().filter(|(task, launch)| Purpose::of(task, launch) == Purpose::Building);
        SubscriptionBill {
            profile: profile.clone(),
            monthly_price,
            launches: launches.len(),
            ms: each().map(|(task, launch)| effort::duration(task, launch, now)).sum(),
            tokens: TokenCount::of(each().map(|(_, launch)| launch)),
            accepted,
            builds: builds().count(),
            reworked: builds().filter(|(task, launch)| was_redone(task, launch)).count(),
            cost_per_accepted: monthly_price.filter(|_| accepted > 0).map(|price| price / accepted as f64),
        }
    };
    by_profile.into_iter().map(bill).collect()
}

/// The launch had its chance, and its step was built again.
pub(super) fn was_redone(task: &Task, launch: &Launch) -> bool {
    let mut later = task.launches.iter().skip(launch.order.number as usize);
    !matches!(launch.ending(), Some(Ending::Unavailable { .. } | Ending::Interrupted))
        && later.any(|it| it.order.step == launch.order.step && Purpose::of(task, it) == Purpose::Building)
}
