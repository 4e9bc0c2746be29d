//! Random valid flows.

use fastrand::Rng;
use tenon::engine::*;

pub fn spec(rng: &mut Rng) -> Spec {
    let head = Revision { commit: "c0".into(), tree: "tree-start".into() };
    let start = Start { tree: head.tree.clone(), base: head.clone(), head };
    Spec {
        id: "t".into(),
        goal: "A goal".into(),
        plan: plan(rng),
        origin: Origin { checkout: "/repo".into(), branch: Some("main".into()), start },
        after: Vec::new(),
        parent: None,
        brief: None,
        writer: None,
        rivals: Vec::new(),
        budget: one_in(rng, 5).then(|| rng.u64(100..2000)),
    }
}

/// Two agents, `x` and `y`, from two vendors.
pub fn outside(now: Time) -> Outside {
    let agent = |profile: &str| Agent {
        profile: profile.into(),
        vendor: profile.into(),
        usable: Ok(()),
        by_default: true,
        low: false,
        limited_until: None,
    };
    Outside { now, sandbox: "none".into(), agents: vec![agent("x"), agent("y")] }
}

pub fn one_in(rng: &mut Rng, odds: u32) -> bool {
    rng.u32(..odds) == 0
}

fn plan(rng: &mut Rng) -> Plan {
    let role = |name: &str, writes: bool| {
        let writes = if writes { vec!["**".to_owned()] } else { Vec::new() };
        (name.to_owned(), Role { name: name.into(), writes, ..Role::default() })
    };
    let command = Gate::Command { run: "true".into(), timeout_ms: 1, protects: Vec::new() };
    let flow = Flow {
        name: "random".into(),
        lead: rng.bool().then(|| "lead".into()),
        ceiling: rng.u32(3..=5),
        max_rounds: rng.u32(2..=3),
        max_launches: rng.u32(4..=40),
        review_only: one_in(rng, 20),
        steps: (0..rng.usize(1..=5)).map(|index| step(rng, index)).collect(),
    };
    Plan {
        flow,
        roles: [role("lead", true), role("writer", true), role("a", false), role("b", false), role("judge", false)]
            .into(),
        gates: [("test".into(), command.clone()), ("lint".into(), command)].into(),
        setup: None,
        child: None,
    }
}

fn step(rng: &mut Rng, index: usize) -> Step {
    let reviews = index > 0 && rng.bool();
    let casts: &[&[&str]] =
        if reviews { &[&["a"], &["a", "b"], &["lead"]] } else { &[&["writer"], &["writer"], &["lead"], &["a"]] };
    let gates: &[&[&str]] = &[&[], &["test"], &["test", "lint"], &["!test"]];
    Step {
        id: format!("s{index}"),
        roles: casts[rng.usize(..casts.len())].iter().map(|&role| role.to_owned()).collect(),
        gates: gates[rng.usize(..gates.len())].iter().map(|&gate| gate.into()).collect(),
        needs: [Need::Brief, Need::Artifact, Need::Repro].into_iter().filter(|_| one_in(rng, 8)).collect(),
        tries: rng.u32(1..=3),
        freeze: one_in(rng, 4),
        back: reviews.then(|| format!("s{}", rng.usize(..index))),
        rounds: rng.u32(0..=2),
        arbiter: (reviews && rng.bool()).then(|| "judge".into()),
        confirm: one_in(rng, 6),
        sign_off: one_in(rng, 6),
        ..Step::default()
    }
}
