//! Journals of tasks that ran in the past, for what a test cannot wait for: weeks, and token counts.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::{Value, json};
use tenon::engine::{Duty, Event, Flow, Order, Phase, Plan, Revision, Role, Spec, Step, Time, Tokens, Usage};
use tenon::journal;

use crate::support::World;

pub const MINUTE: u64 = 60_000;
pub const DAY: u64 = 24 * 60 * MINUTE;

/// The steps of every such task, by index. Each has a role of its name, and `build` writes.
pub const PLAN: usize = 0;
pub const BUILD: usize = 1;
pub const REVIEW: usize = 2;
const STEPS: [&str; 3] = ["plan", "build", "review"];

pub struct Past {
    path: PathBuf,
    length: u64,
    clock: Time,
    launches: u32,
}

pub fn state(world: &World) -> PathBuf {
    world.json(&["paths", "--json"])["state"].as_str().unwrap().into()
}

pub fn spec(id: &str, flow: &str) -> Spec {
    let step = |id: &str| Step { id: id.into(), roles: vec![id.into()], tries: 3, ..Step::default() };
    let role = |name: &str| {
        let writes = Vec::from_iter((name == "build").then(|| "**".to_owned()));
        (name.to_owned(), Role { name: name.into(), writes, ..Role::default() })
    };
    let steps = STEPS.map(step).into();
    let flow =
        Flow { name: flow.into(), lead: None, ceiling: 5, max_rounds: 3, max_launches: 40, review_only: false, steps };
    let plan = Plan { flow, roles: STEPS.map(role).into(), gates: BTreeMap::new(), setup: None, child: None };
    let origin = tenon::engine::Origin::default();
    serde_json::from_value(json!({"id": id, "goal": "Do the work", "plan": plan, "origin": origin})).unwrap()
}

/// `count` input tokens of one model.
pub fn tokens(count: u64) -> Usage {
    Usage { tokens: [("model".to_owned(), Tokens { input: count, ..Tokens::default() })].into(), ..Usage::default() }
}

impl Past {
    pub fn new(world: &World, spec: Spec, ago: u64) -> Self {
        let (path, clock) = (state(world).join("tasks").join(&spec.id).join("journal.jsonl"), journal::now() - ago);
        let length = journal::create(&path, clock, &[Event::Created(Box::new(spec))]).unwrap();
        Self { path, length, clock, launches: 0 }
    }

    pub fn then(mut self, event: Event) -> Self {
        self.length = journal::append(&self.path, self.length, self.clock, &[event]).unwrap();
        self
    }

    /// A launch that passes after this many minutes.
    pub fn launch(self, step: usize, profile: &str, minutes: u64, usage: Usage) -> Self {
        self.launch_saying(step, profile, minutes, usage, json!({"verdict": "pass", "summary": "done"}))
    }

    pub fn launch_saying(self, step: usize, profile: &str, minutes: u64, usage: Usage, handoff: Value) -> Self {
        let mut past = self.start(step, profile);
        past.clock += minutes * MINUTE;
        let (launch, handoff) = (past.launches, serde_json::from_value(handoff).unwrap());
        past.then(Event::HandedOff { launch, handoff, checks: Vec::new() }).then(Event::Used { launch, usage })
    }

    pub fn start(mut self, step: usize, profile: &str) -> Self {
        self.launches += 1;
        let (number, role, agent, none) = (self.launches, STEPS[step].to_owned(), profile.into(), String::new);
        let order = Order {
            number,
            role,
            step,
            duty: Duty::Step,
            attempt: 1,
            agent,
            vendor: none(),
            sandbox: none(),
            tree: none(),
        };
        self.then(Event::Launched(order))
    }

    pub fn accepted(self) -> Self {
        self.then(Event::Committed(Revision::default())).then(Event::Phase(Phase::Done))
    }
}
