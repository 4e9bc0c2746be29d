//! Quota and budget, which stand-ins cannot report.

use tenon::engine::*;

use super::plans;

struct Bench {
    task: Task,
    outside: Outside,
}

impl Bench {
    /// Two steps for one role, whose agents are `x`, then `y`.
    fn new(budget: Option<u64>) -> Self {
        let mut spec = plans::spec(&mut fastrand::Rng::with_seed(0));
        let step = |id: &str| Step { id: id.into(), roles: vec!["writer".into()], tries: 3, ..Step::default() };
        let steps = vec![step("one"), step("two")];
        spec.plan.flow = Flow { lead: None, review_only: false, max_launches: 40, steps, ..spec.plan.flow };
        spec.budget = budget;
        let (start, outside) = (spec.origin.start.clone(), plans::outside(0));
        let mut bench = Self { task: Task::new(spec, 0).unwrap(), outside };
        bench.feed(Input::Admitted);
        bench.feed(Input::Finished(Finished::Prepared(start)));
        bench
    }

    /// Takes an input, and then every look at the worktree that follows, which finds no change.
    fn feed(&mut self, input: Input) {
        self.task.handle(input, &self.outside).unwrap();
        if let [Job::Look(Look { before, .. })] = &self.task.jobs()[..] {
            let snapshot = Snapshot { found: before.clone(), tree: before.clone(), ..Snapshot::default() };
            self.feed(Input::Finished(Finished::Snapshot(snapshot)));
        }
    }

    fn report(&mut self, report: Report) {
        self.feed(Input::Role(self.task.launches.len() as u32, report));
    }

    fn pass(&mut self) {
        let handoff = serde_json::from_str(r#"{"verdict": "pass", "summary": "done"}"#).unwrap();
        self.report(Report::Handoff { handoff, checks: Vec::new() });
    }

    fn limit(&mut self, until: Time) {
        self.report(Report::Ended(Ending::Unavailable {
            cause: Unavailable::Limit,
            detail: String::new(),
            until: Some(until),
        }));
    }

    /// Each launch's agent and try.
    fn launches(&self) -> Vec<String> {
        self.task.launches.iter().map(|it| format!("{}{}", it.order.agent, it.order.attempt)).collect()
    }
}

#[test]
fn low_quota_sends_only_new_steps_elsewhere() {
    let mut bench = Bench::new(None);
    bench.outside.agents[0].low = true;
    bench.report(Report::Ended(Ending::TimedOut));
    bench.pass();
    assert_eq!(bench.launches(), ["x1", "x2", "y1"]);
}

#[test]
fn with_every_agent_limited_the_task_carries_on_at_the_first_reset() {
    let mut bench = Bench::new(None);
    bench.limit(9_000);
    bench.limit(5_000);
    assert_eq!((bench.task.waiting().unwrap().0, bench.task.jobs()), (Waiting::Quota, vec![Job::WakeAt(5_000)]));
    (bench.outside.now, bench.outside.agents[0].limited_until) = (5_001, Some(9_000));
    bench.feed(Input::Finished(Finished::Done));
    assert_eq!(bench.launches(), ["x1", "y1", "y1"]);
}

#[test]
fn a_spent_budget_asks_the_user_who_can_grant_as_much_again() {
    for (budget, asks) in [(100, true), (101, false)] {
        let mut bench = Bench::new(Some(budget));
        let tokens = [("model".to_owned(), Tokens { input: 60, cached: 10, output: 30 })].into();
        bench.report(Report::Used(Usage { tokens, ..Usage::default() }));
        bench.pass();
        assert_eq!(bench.task.waiting().map(|(kind, _)| kind), asks.then_some(Waiting::Budget));
        if asks {
            bench.feed(Input::User(Command::Retry { text: None }));
            assert_eq!(bench.task.token_limit, Some(200));
        }
        assert_eq!(bench.launches(), ["x1", "x1"]);
    }
}
