//! Journals at fixed times over real trees, so that every screen has something to show and shows it the same each time.

use tenon::engine::*;
use tenon::journal;
use tenon::places::{Places, Repo};
use tenon::protocol::status::Status;

use crate::support::{World, put};

/// 2026-03-02 09:00 UTC.
pub const MORNING: Time = 1_772_442_000_000;

const CART: &str = "// 장바구니 합계\nexport function total(items) {\n  let sum = 0;\n  for (const item of items) {\n    \
    sum += item.price;\n  }\n  return sum;\n}\n";

pub struct Fixture {
    _world: World,
    pub places: Places,
    pub statuses: Vec<Status>,
}

struct Script<'a> {
    world: &'a World,
    places: &'a Places,
    task: Task,
    offset: u64,
    at: Time,
}

impl Fixture {
    /// Five tasks: `cart` at sign-off, `export` at a confirmation, `login` at work, and two rivals that have ended.
    pub fn new() -> Self {
        Self::with_lines_added(0)
    }

    /// `cart` also adds a file of so many lines, if there are any.
    pub fn with_lines_added(count: usize) -> Self {
        let world = World::new();
        world.write("src/cart.js", CART);
        world.write("AGENTS.md", "- Write small functions.\n- Never compare with a bare amount.\n");
        world.commit_all();
        world.write_user(
            "flows/pair.toml",
            "description = '둘이서: a writer, then a reviewer'\n[[step]]\nid = 'a'\nrole = 'developer'\n",
        );
        let state = world.home.join(".local/state/tenon/repos");
        let here = Places::of(Repo::containing(&world.repo)).unwrap();
        let places = Places {
            home: world.home.clone(),
            config: world.home.join(".config/tenon"),
            state: state.join(here.state.file_name().unwrap()),
            state_root: world.home.join(".local/state/tenon"),
            runtime_root: world.root.join("run/tenon"),
            runtime: world.root.join("run/tenon/none"),
            repo: here.repo,
        };
        let begin = |id, goal, hour: u64| Script::begin(&world, &places, id, goal, MORNING + hour * 3_600_000);
        let tasks = [
            rival(begin("tax-a", "Round the tax half up", 0), "claude", true),
            rival(begin("tax-b", "Round the tax half up", 1), "codex", false),
            login(begin("login", "로그인 실패 횟수를 제한한다", 2)),
            export(begin("export", "Export orders as CSV", 3)),
            cart(begin("cart", "10만 원 이상 주문에 10% 할인\n\nWhole won, rounded down.", 4), count),
        ];
        let statuses = tasks.iter().map(|task| Status::of(task, &places)).collect();
        Self { _world: world, places, statuses }
    }
}

fn plan() -> Plan {
    let role = |name: &str, writes: &[&str]| {
        let writes = writes.iter().map(|&pattern| pattern.to_owned()).collect();
        (name.to_owned(), Role { name: name.into(), writes, ..Role::default() })
    };
    let step = |id: &str, role: &str, gates: &[&str]| Step {
        id: id.into(),
        roles: vec![role.into()],
        gates: gates.iter().map(|&gate| gate.into()).collect(),
        tries: 3,
        rounds: 2,
        ..Step::default()
    };
    let gate = |name: &str| (name.to_owned(), Gate::Command { run: "true".into(), timeout_ms: 1, protects: vec![] });
    let steps = vec![
        step("tests", "qa", &["!test"]),
        step("build", "developer", &["test", "lint"]),
        step("review", "reviewer", &[]),
    ];
    let lead = Some("lead".into());
    Plan {
        flow: Flow { name: "tdd".into(), lead, ceiling: 5, max_rounds: 3, max_launches: 40, review_only: false, steps },
        roles: [role("lead", &["**"]), role("qa", &["tests/"]), role("developer", &["src/"]), role("reviewer", &[])]
            .into(),
        gates: [gate("test"), gate("lint")].into(),
        setup: None,
        child: None,
    }
}

impl<'a> Script<'a> {
    fn begin(world: &'a World, places: &'a Places, id: &str, goal: &str, at: Time) -> Self {
        world.git(&["reset", "-q", "--hard"]);
        let head = Revision { commit: "c0ffee".repeat(6) + "c0de", tree: world.git(&["rev-parse", "HEAD^{tree}"]) };
        let start = Start { tree: head.tree.clone(), base: head.clone(), head };
        let origin =
            Origin { checkout: world.repo.display().to_string(), branch: Some("main".into()), start: start.clone() };
        let rivals =
            ["tax-a", "tax-b"].into_iter().filter(|it| id.starts_with("tax") && *it != id).map(String::from).collect();
        let (id, goal) = (id.to_owned(), goal.to_owned());
        let spec = Spec {
            id,
            goal,
            plan: plan(),
            origin,
            rivals,
            after: vec![],
            parent: None,
            brief: None,
            writer: None,
            budget: None,
        };
        let offset = journal::create(&places.journal(&spec.id), at, &[Event::Created(spec.clone().into())]).unwrap();
        let mut script = Self { world, places, task: Task::new(spec, at).unwrap(), offset, at };
        script.add([Event::Prepared(start)]);
        script
    }

    fn add(&mut self, events: impl Into<Vec<Event>>) {
        let events = events.into();
        self.at += 45_000;
        events.iter().for_each(|event| self.task.apply(event, self.at).unwrap());
        self.offset = journal::append(&self.places.journal(self.task.id()), self.offset, self.at, &events).unwrap();
    }

    fn launch(&mut self, step: usize, role: &str, agent: &str) -> u32 {
        let number = self.task.launches.len() as u32 + 1;
        let lead = Duty::Lead { cause: Cause::Inbox, then: Next::SignOff.into() };
        let duty = if role == "lead" { lead } else { Duty::Step };
        self.add([Event::Entered(step), Event::TryBegan(duty.seat())]);
        let (attempt, tree) = (self.task.tries(duty.seat()).used, self.task.tree.clone());
        let (vendor, sandbox) = (agent.to_owned(), "bubblewrap".to_owned());
        let order = Order {
            number,
            role: role.into(),
            step,
            duty: duty.clone(),
            attempt,
            agent: agent.into(),
            vendor,
            sandbox,
            tree,
        };
        self.add([
            Event::Launched(order),
            Event::Phase(Phase::Working(Turn { duty, launches: vec![number], flagged: false, wrote: false })),
        ]);
        put(
            &self.places.prompt(self.task.id(), number),
            format!("# You are the {role}\n\n## Goal\n{}\n", self.task.spec.goal),
        );
        number
    }

    fn hand_off(&mut self, launch: u32, handoff: serde_json::Value, checks: Vec<BriefCheck>) {
        let tokens = [("model".to_owned(), Tokens { input: 9000 * u64::from(launch), cached: 0, output: 800 })].into();
        let handoff = serde_json::from_value(handoff).unwrap();
        self.add([
            Event::HandedOff { launch, handoff, checks },
            Event::Used { launch, usage: Usage { tokens, ..Usage::default() } },
        ]);
    }

    /// A launch that writes these files and passes.
    fn work(&mut self, step: usize, role: &str, agent: &str, files: &[(&str, &str)], undone: &[&str]) {
        let launch = self.launch(step, role, agent);
        self.hand_off(
            launch,
            serde_json::json!({"verdict": "pass", "summary": "완료. The tests should pass now."}),
            vec![],
        );
        files.iter().for_each(|(path, text)| self.world.write(path, text));
        self.world.git(&["add", "-A"]);
        let (tree, changed) = (self.world.git(&["write-tree"]), files.iter().map(|&(path, _)| path.into()).collect());
        let violations = undone.iter().map(|&path| Violation { path: path.into(), why: "frozen".into() }).collect();
        let snapshot = Snapshot { found: tree.clone(), tree, changed, violations };
        self.add([Event::Snapshot { launch: Some(launch), snapshot }, Event::Passed]);
    }

    fn result(&self, name: &str, outcome: GateOutcome) -> GateResult {
        let output =
            if outcome == GateOutcome::Red { "\x1b[31mFAIL\x1b[0m 할인: wanted 90000, got 100000\n" } else { "ok\n" };
        GateResult {
            name: name.into(),
            tree: self.task.tree.clone(),
            outcome,
            output: output.into(),
            ms: 4200,
            warm: false,
        }
    }

    fn gate(&mut self, name: &str, outcome: GateOutcome) {
        self.add([Event::Gated(self.result(name, outcome))]);
    }

    fn raise(&mut self, title: &str, severity: Severity, line: u32, fate: Option<Fate>) {
        let repro = Some("total([{price: 100000}]) gives 100000.".to_owned());
        let finding =
            Finding { title: title.into(), severity, path: Some("src/cart.js".into()), line: Some(line), repro };
        let (id, by, step) =
            (format!("F{}", self.task.list.findings.len() + 1), "reviewer".to_owned(), "review".to_owned());
        if let Some(Fate::Accepted { issue }) = fate.clone() {
            let (finding, by, step) = (finding.clone(), by.clone(), step.clone());
            let issue = Issue { id: issue, finding, by, step, target: None, state: IssueState::Open, why: None };
            self.add([Event::List(ListChange::Opened(issue))]);
        }
        self.add([Event::List(ListChange::Raised(Raised { id, finding, by, step, target: None, fate }))]);
    }

    fn wait(mut self, kind: Waiting, why: &str, accept: Option<Next>) -> Task {
        self.add([Event::Phase(Phase::Waiting(Wait { kind, why: why.into(), retry: None, accept, until: None }))]);
        self.task
    }
}

fn cart(mut script: Script, lines_added: usize) -> Task {
    if lines_added > 0 {
        script.world.write("src/large.txt", "a line of twenty bytes\n".repeat(lines_added));
    }
    script.add([Event::Baseline(vec![script.result("test", GateOutcome::Red)])]);
    script.work(
        0,
        "qa",
        "claude",
        &[("tests/cart.test.js", "test('할인', () => expect(total(big)).toBe(90000));\n")],
        &[],
    );
    let discounted = CART.replace("item.price", "item.price * item.count").replace(
        "  return sum;",
        "  // 10만 원 이상이면 할인\u{202e}\x1b[2J\n  return sum >= 100000 ? Math.floor((sum * 90) / 100) : sum;",
    );
    script.work(
        1,
        "developer",
        "codex",
        &[("src/cart.js", &discounted), ("src/logo.png", "\0PNG")],
        &["tests/cart.test.js"],
    );
    script.gate("test", GateOutcome::Red);
    script.work(1, "developer", "codex", &[("package.json", "{\"type\": \"module\"}\n")], &[]);
    let review = script.launch(2, "reviewer", "claude");
    script.hand_off(review, serde_json::json!({"verdict": "pass", "summary": "Right, but for names."}), vec![]);
    let accepted = |issue: &str| Some(Fate::Accepted { issue: issue.into() });
    script.raise("할인 기준에 이름을 붙일 것", Severity::Major, 8, accepted("I1"));
    script.raise("An empty cart throws", Severity::Blocker, 4, accepted("I2"));
    script.raise(
        "Use reduce",
        Severity::Minor,
        3,
        Some(Fate::Dismissed { by: "lead".into(), why: "A matter of taste.".into() }),
    );
    script.raise("The count may be missing", Severity::Minor, 5, None);
    let closed = ListChange::Closed { issue: "I2".into(), by: "lead".into(), why: "Fixed.".into() };
    script.add([Event::List(closed), Event::RoundSpent, Event::Attended { ms: 400_000 }]);
    script.work(2, "lead", "claude", &[("AGENTS.md", "- Write small functions.\n")], &[]);
    script.gate("test", GateOutcome::Green);
    script.gate("lint", GateOutcome::Red);
    script.add([Event::Waived { gate: "lint".into(), why: "the linter is out of date".into() }]);
    script.wait(Waiting::SignOff, "ready for your review", None)
}

fn login(mut script: Script) -> Task {
    script.work(0, "qa", "claude", &[("tests/login.test.js", "test();\n")], &[]);
    script.work(1, "developer", "codex", &[("src/login.js", "export const LIMIT = 5;\n")], &[]);
    script.gate("test", GateOutcome::Red);
    script.gate("lint", GateOutcome::Green);
    script.raise("잠금이 풀리지 않음", Severity::Major, 1, Some(Fate::Accepted { issue: "I1".into() }));
    script.launch(1, "developer", "codex");
    script.task
}

fn export(mut script: Script) -> Task {
    let launch = script.launch(0, "qa", "claude");
    let brief = serde_json::json!({"goal": "주문을 CSV로 내보낸다", "context": "See src/orders.js.", "conventions": "RFC 4180",
        "pitfalls": "Commas in names.", "done": "Push the branch.", "scope": ["src/"]});
    let check = BriefCheck { warnings: vec!["a worker cannot push".into()], ..BriefCheck::default() };
    script.hand_off(
        launch,
        serde_json::json!({"verdict": "pass", "summary": "One file.", "brief": brief}),
        vec![check],
    );
    script.wait(Waiting::Confirm, "confirm the handoff of `tests`", Some(Next::Advance))
}

fn rival(mut script: Script, agent: &str, wins: bool) -> Task {
    script.work(1, "developer", agent, &[("src/tax.js", &format!("// by {agent}\n"))], &[]);
    script.gate("test", if wins { GateOutcome::Green } else { GateOutcome::Red });
    script.work(2, "reviewer", "gemini", &[], &[]);
    let commit = Revision { commit: "abc123".repeat(6) + "abcd", tree: script.task.tree.clone() };
    script.add(if wins {
        vec![Event::Committed(commit), Event::Phase(Phase::Done)]
    } else {
        vec![Event::Phase(Phase::Aborted)]
    });
    script.task
}
