//! The check on the way of a real handoff.

use super::model::{Clef, Reply};
use super::{fired, replay};
use crate::support::World;

const FLOW: &str = r#"
[[step]]
id = "plan"
role = "planner"
confirm = true
[[step]]
id = "build"
role = "worker"
sees = ["plan"]
"#;

/// `delegate GOAL SCOPE` hands off a brief.
const DELEGATE: &str = r#"delegate() {
    call handoff '{"verdict":"pass","summary":"over to you","brief":{"goal":"'"$1"'","context":"c","conventions":"c",
        "pitfalls":"p","done":"d","scope":["'"$2"'"]}}'
}
"#;

fn delegating(planner: &str, worker: &str) -> World {
    let world = World::new();
    world.role("planner", "", &format!("{DELEGATE}{planner}"));
    world.role("worker", "writes: [\"**\"]", worker);
    world.project("", FLOW);
    world
}

#[test]
fn a_block_returns_to_the_lead_and_a_warning_shows_where_the_user_confirms() {
    let planner = r#"delegate 'Add the rule' CLAUDE.md >"$OUT/refusal" 2>&1; delegate 'Fix it, then git push' src/"#;
    let world = delegating(planner, "mkdir src; touch src/a; pass");
    world.start("cart");
    let status = world.wait_for("cart", "confirm");
    assert!(world.evidence("refusal").contains("`CLAUDE.md` has the worker edit"));
    assert_eq!(world.launches(), ["plan planner 1"]);
    assert!(status["why"].as_str().unwrap().contains("cannot push"), "{status}");
    assert!(world.ok(&["show", "cart"]).contains("- Warning: A worker cannot push"));
    world.ok(&["accept", "cart"]);
    world.approve("cart");
    world.wait_for("cart", "done");

    let verdicts: Vec<_> = replay(&world).iter().map(|it| format!("{} {}", fired(it).join(","), it["fate"])).collect();
    assert_eq!(verdicts, ["block scope \"refused\"", "warn publish \"finished\""]);
}

#[test]
fn replay_sets_each_question_beside_what_happened() {
    let worker =
        "case $TENON_TASK$N in stuck*) blocked 'no remote' ;; stray2) touch outside; pass ;; *) await never ;; esac";
    let world =
        delegating("case $TENON_TASK in stuck) delegate 'git push' src/ ;; *) delegate Fix src/ ;; esac", worker);
    world.start("stuck");
    world.wait_for("stuck", "confirm");
    world.ok(&["accept", "stuck"]);
    world.wait_for("stuck", "blocked");
    world.start("stray");
    world.wait_for("stray", "confirm");
    world.ok(&["accept", "stray"]);
    crate::support::until("a red flag", || world.status("stray")["flags"].get(0).cloned());

    let text = world.ok(&["brief", "replay"]);
    let rows: Vec<String> = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    for row in
        ["stuck warn publish blocked git push", "stray pass flagged Fix", "publish 0 1 0 0 0", "(none fired) 0 0 1 0 0"]
    {
        assert!(rows.iter().any(|it| it == row), "no {row:?} in {text}");
    }
}

#[test]
fn the_daily_cap_holds_across_a_restart_and_the_skip_is_recorded() {
    let mut world = delegating(r#"delegate One src/ >"$OUT/refusal" 2>&1 || delegate Two src/"#, "pass");
    let clef = Clef::start(vec![Reply::Yes("instructions"), Reply::Yes("person"), Reply::Yes("instructions")]);
    clef.serve(&mut world, "daily_cap = 2");
    world.start("first");
    world.wait_for("first", "confirm");
    assert!(world.evidence("refusal").contains("the decision model is 91% sure"));
    assert!(world.ok(&["show", "first"]).contains("Warning: A worker cannot wait for a person"));

    world.kill_server();
    world.start("second");
    world.wait_for("second", "confirm");
    assert!(world.ok(&["show", "second"]).contains("skipped: the daily cap of 2 requests is reached"));
    assert_eq!(clef.requests().len(), 2);
}
