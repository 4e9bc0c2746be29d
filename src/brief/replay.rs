//! Runs today's check over past briefs, and sets each verdict beside what became of the brief.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Checker, Judgement, SCOPE};
use crate::engine::{Brief, Duty, Event, Launch, State, Task, Verdict};
use crate::text::headline;

#[derive(Debug, Default, Serialize)]
pub struct Replay {
    pub briefs: Vec<Replayed>,
    /// For each question, what became of the briefs on which it fired.
    pub questions: BTreeMap<String, BTreeMap<Fate, u32>>,
    /// What became of the briefs on which nothing fired.
    pub unremarked: BTreeMap<Fate, u32>,
}

#[derive(Debug, Serialize)]
pub struct Replayed {
    pub task: String,
    pub goal: String,
    #[serde(flatten)]
    pub judgement: Judgement,
    pub fate: Fate,
}

/// What really happened to a brief.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Fate {
    /// The check of the day blocked it, so no worker saw it.
    Refused,
    /// Its worker said `blocked`.
    Blocked,
    /// Its worker changed files outside its scope.
    Flagged,
    Finished,
    /// Its task is still open, or was aborted, or a later brief replaced it.
    Unfinished,
}

impl Fate {
    pub const ALL: [Self; 5] = [Self::Refused, Self::Blocked, Self::Flagged, Self::Finished, Self::Unfinished];

    pub fn name(self) -> &'static str {
        match self {
            Self::Refused => "refused",
            Self::Blocked => "blocked",
            Self::Flagged => "flagged",
            Self::Finished => "finished",
            Self::Unfinished => "unfinished",
        }
    }
}

impl Replay {
    pub fn new(checker: &Checker) -> Self {
        let names = checker.questions.all().iter().map(|question| question.name.as_str()).chain([SCOPE]);
        Self { questions: names.map(|name| (name.to_owned(), BTreeMap::new())).collect(), ..Self::default() }
    }

    /// Replays one task's briefs. A child's brief counts with the child, whose workers got it.
    pub fn add<'a>(&mut self, checker: &Checker, task: &'a Task, events: impl Iterator<Item = &'a Event>) {
        let refused = events.filter_map(|event| match event {
            Event::BriefBlocked { brief, .. } => Some((brief, Fate::Refused)),
            _ => None,
        });
        for (brief, fate) in refused.chain(delegated(task)) {
            let judgement = checker.judge(task.plan(), brief);
            let mut fired: Vec<&String> = judgement.hits.iter().map(|hit| &hit.question).collect();
            fired.dedup();
            if fired.is_empty() {
                *self.unremarked.entry(fate).or_default() += 1;
            }
            for question in fired {
                *self.questions.entry(question.clone()).or_default().entry(fate).or_default() += 1;
            }
            self.briefs.push(Replayed { task: task.id().to_owned(), goal: headline(&brief.goal, 60), judgement, fate });
        }
    }
}

/// Each brief that passed the check, judged by the writers' launches between it and the next brief.
fn delegated(task: &Task) -> Vec<(&Brief, Fate)> {
    let handed = task.launches.iter().enumerate().filter_map(|(at, it)| Some((at + 1, it.handoff()?.brief.as_ref()?)));
    let briefs: Vec<(usize, &Brief)> = task.spec.brief.iter().map(|brief| (0, brief)).chain(handed).collect();
    let is_worker = |launch: &&Launch| {
        launch.order.duty == Duty::Step && task.role(&launch.order).is_writer() && !task.is_lead(&launch.order.role)
    };
    let fate = |(index, &(from, brief)): (usize, &(usize, _))| {
        let next = briefs.get(index + 1).map(|(from, _)| *from);
        let workers: Vec<_> =
            task.launches[from..next.unwrap_or(task.launches.len())].iter().filter(is_worker).collect();
        let said = |verdict| workers.iter().filter_map(|worker| worker.handoff()).any(|it| it.verdict == verdict);
        let fate = if said(Verdict::Blocked) {
            Fate::Blocked
        } else if task.flags.iter().any(|flag| workers.iter().any(|worker| worker.order.number == flag.launch)) {
            Fate::Flagged
        } else if said(Verdict::Pass) && task.state() == State::Done {
            Fate::Finished
        } else {
            Fate::Unfinished
        };
        (brief, fate)
    };
    briefs.iter().enumerate().map(fate).collect()
}
