//! Plays the server, the roles and the user, at random.

use std::collections::BTreeSet;

use fastrand::Rng;
use tenon::engine::*;

use super::plans::{self, one_in};
use super::promises::Promises;

/// Far above what the caps allow between two words from the user.
const MOST_INPUTS_UNATTENDED: u32 = 1_000;
const USER_PATIENCE: u32 = 40;

pub struct Simulation {
    pub task: Task,
    pub reached: BTreeSet<&'static str>,
    rng: Rng,
    journal: Vec<String>,
    promises: Promises,
    now: Time,
}

impl Simulation {
    pub fn run(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let task = Task::new(plans::spec(&mut rng), 0).unwrap();
        let mut it =
            Self { task, rng, reached: BTreeSet::new(), journal: Vec::new(), promises: Promises::default(), now: 0 };
        it.feed(Input::Admitted);
        let (mut answers, mut unattended) = (0, 0);
        while answers < USER_PATIENCE && (it.task.state() != State::Aborted || it.task.aborted_merge.is_some()) {
            let (jobs, state) = (it.task.jobs(), it.task.state());
            assert!(state != State::Running || !jobs.is_empty(), "stuck in {:?}", it.task.phase);
            if jobs.is_empty() || one_in(&mut it.rng, if state == State::Running { 25 } else { 2 }) {
                let command = it.command();
                let finished = it.task.state() == State::Done && (it.task.landed || it.task.commits.is_empty());
                if finished {
                    break;
                } else if it.feed(Input::User(command)) {
                    (answers, unattended) = (answers + 1, 0);
                }
            } else {
                let job = jobs[it.rng.usize(..jobs.len())].clone();
                let input = if one_in(&mut it.rng, 60) { Input::Interrupted } else { it.outcome(job) };
                unattended += u32::from(it.feed(input));
                assert!(unattended < MOST_INPUTS_UNATTENDED, "no end in sight");
            }
        }
        it
    }

    /// The state that the stored events fold to.
    pub fn replay(&self) -> Task {
        let mut task = Task::new(self.task.spec.clone(), 0).unwrap();
        for line in &self.journal {
            let (at, events): (Time, Vec<Event>) = serde_json::from_str(line).unwrap();
            events.iter().for_each(|event| task.apply(event, at).unwrap());
        }
        task
    }

    fn feed(&mut self, input: Input) -> bool {
        self.now += 10;
        let outside = plans::outside(self.now);
        let before = matches!(input, Input::User(_) | Input::Role(..)).then(|| self.task.clone());
        let Ok(events) = self.task.handle(input.clone(), &outside) else {
            assert_eq!(Some(&self.task), before.as_ref(), "a refusal changed the task");
            return false;
        };
        self.promises.watch(self.task.plan(), &input, &events);
        self.journal.push(serde_json::to_string(&(self.now, &events)).unwrap());
        self.reached.insert(self.task.waiting().map_or(self.task.state().name(), |(kind, _)| kind.name()));
        let marks = [
            (!self.task.commits.is_empty(), "commit"),
            (self.task.merging.is_some(), "merge"),
            (self.task.landed, "landed"),
        ];
        self.reached.extend(marks.into_iter().filter_map(|(holds, mark)| holds.then_some(mark)));
        true
    }

    fn fresh(&mut self, what: &str) -> String {
        format!("{what}-{:08}", self.rng.u32(..))
    }

    fn some_step(&mut self) -> String {
        format!("s{}", self.rng.usize(..self.task.steps.len()))
    }

    fn outcome(&mut self, job: Job) -> Input {
        let fails = !matches!(job, Job::Run(_) | Job::Baseline(_) | Job::WakeAt(_)) && one_in(&mut self.rng, 30);
        Input::Finished(match job {
            _ if fails => Finished::Failed("the disk is full".into()),
            Job::Run(launch) => return Input::Role(launch, self.report()),
            Job::Baseline(run) => return Input::Baseline(self.results(&run)),
            Job::Prepare => Finished::Prepared(self.task.spec.origin.start.clone()),
            Job::Look(look) => Finished::Snapshot(self.snapshot(look)),
            Job::Gates(run) => Finished::Gates(self.results(&run)),
            Job::Commit(order) => {
                let tree = if one_in(&mut self.rng, 8) { self.fresh("rewritten") } else { order.tree };
                Finished::Committed(Revision { commit: self.fresh("commit"), tree })
            }
            Job::Land(_) if self.rng.bool() => Finished::Landing(Landing::Landed),
            Job::Land(_) => Finished::Landing(Landing::Moved {
                base: Revision { commit: self.fresh("commit"), tree: self.fresh("tree") },
                tree: self.fresh("tree"),
                conflicts: Vec::from_iter(self.rng.bool().then(|| "a".to_owned())),
            }),
            Job::Restore { .. } | Job::Publish(_) | Job::Split(_) | Job::WakeAt(_) => Finished::Done,
        })
    }

    fn snapshot(&mut self, look: Look) -> Snapshot {
        let (writes, audited) = match &look.author {
            Author::Role { scope, .. } => (!scope.is_read_only() && !one_in(&mut self.rng, 4), true),
            Author::User { .. } => (one_in(&mut self.rng, 6), false),
        };
        let tree = if writes { self.fresh("tree") } else { look.before };
        let violation =
            (audited && one_in(&mut self.rng, 10)).then(|| Violation { path: "b".into(), why: "frozen".into() });
        let found = if violation.is_some() { self.fresh("tree") } else { tree.clone() };
        let changed = Vec::from_iter(writes.then(|| "a".to_owned()));
        Snapshot { found, tree, changed, violations: Vec::from_iter(violation) }
    }

    fn results(&mut self, run: &GateRun) -> Vec<GateResult> {
        let result = |(name, _): &(String, Gate)| {
            let outcome = match self.rng.u32(..20) {
                0 => GateOutcome::Broken,
                1 => GateOutcome::TimedOut,
                2..=7 => GateOutcome::Red,
                _ => GateOutcome::Green,
            };
            let warm = !run.cold && self.rng.bool();
            GateResult { name: name.clone(), tree: run.tree.clone(), outcome, output: String::new(), ms: 1, warm }
        };
        run.gates.iter().map(result).collect()
    }

    fn report(&mut self) -> Report {
        let until = self.rng.bool().then_some(self.now + 1_000);
        let tokens = [("model".to_owned(), Tokens { input: 100, cached: 0, output: 50 })].into();
        match self.rng.u32(..20) {
            0 => Report::Ended(Ending::Exited { code: 1, screen: String::new() }),
            1 => Report::Ended(Ending::TimedOut),
            2 | 3 => Report::Ended(Ending::Unavailable { cause: Unavailable::Limit, detail: String::new(), until }),
            4 => Report::NeedsPerson(self.rng.bool().then(|| "a question".into())),
            5 | 6 => Report::Used(Usage { tokens, ..Usage::default() }),
            7..=9 => Report::Triage(self.triage()),
            _ => Report::Handoff { handoff: Box::new(self.handoff()), checks: Vec::new() },
        }
    }

    fn handoff(&mut self) -> Handoff {
        let verdict = match self.rng.u32(..12) {
            0 => Verdict::Blocked,
            1..=6 if self.task.step().back.is_some() => Verdict::Changes,
            _ => Verdict::Pass,
        };
        let text = || "text".to_owned();
        let brief = Brief {
            goal: text(),
            context: text(),
            conventions: text(),
            pitfalls: text(),
            done: text(),
            scope: vec![text()],
        };
        let finding = Finding { title: text(), repro: self.rng.bool().then(text), ..Finding::default() };
        let findings = if verdict == Verdict::Changes || one_in(&mut self.rng, 6) { self.rng.usize(..3) } else { 0 };
        Handoff {
            verdict,
            summary: text(),
            artifact: self.rng.bool().then(text),
            brief: self.rng.bool().then_some(brief),
            send_to: one_in(&mut self.rng, 8).then(|| self.some_step()),
            findings: vec![finding; findings],
            children: Vec::new(),
        }
    }

    fn triage(&mut self) -> Triage {
        let mut triage = Triage::default();
        let reasoned = |id: &String| Reasoned { id: id.clone(), why: "because".into() };
        for raised in self.task.list.inbox() {
            match self.rng.u32(..6) {
                0 => triage.dismiss.push(reasoned(&raised.id)),
                1 => triage.merge.push(Merge { id: raised.id.clone(), into: "I1".into() }),
                _ => triage.accept.push(raised.id.clone()),
            }
        }
        triage.close = self.task.list.open().filter(|_| one_in(&mut self.rng, 3)).map(|it| reasoned(&it.id)).collect();
        triage
    }

    fn command(&mut self) -> Command {
        let text = || "text".to_owned();
        let tree = if one_in(&mut self.rng, 5) { self.fresh("stale") } else { self.task.tree.clone() };
        match self.rng.u32(..60) {
            0 if one_in(&mut self.rng, 3) => Command::Abort,
            58 | 59 if self.task.merging.is_some() => Command::Abort,
            1 => Command::Pause,
            2 => Command::Amend { text: text() },
            3 => Command::Allow { pattern: "b".into() },
            4 => Command::Talk,
            5 => Command::Triage(self.triage()),
            6 => Command::Waive { gate: "test".into(), why: text() },
            7 => Command::Refresh,
            8 | 9 => Command::Send { step: self.some_step(), text: text() },
            10..=13 => Command::Reject { text: text(), comments: Vec::new() },
            14..=17 => Command::Resume,
            18..=25 => Command::Accept,
            26..=37 => Command::Retry { text: self.rng.bool().then(text) },
            38..=43 => Command::Land,
            _ => Command::Approve { tree, message: None, land: one_in(&mut self.rng, 4) },
        }
    }
}
