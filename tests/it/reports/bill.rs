use serde_json::{Value, json};
use tenon::engine::{Ending, Event, Merging, Revision, Spec, Unavailable, Usage};

use super::past::{BUILD, DAY, MINUTE, PLAN, Past, REVIEW, spec, state, tokens};
use crate::support::World;

fn report(world: &World) -> Value {
    world.json(&["report", "--json"])
}

#[track_caller]
fn row(text: &str, first: &str) -> String {
    let line = text.lines().find(|line| line.starts_with(first)).unwrap_or_else(|| panic!("no {first} in {text}"));
    line.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn the_joining_tax_stands_beside_solo() {
    let world = World::new();
    let team = Past::new(&world, spec("cart", "relay"), DAY).launch(PLAN, "gemini", 1, tokens(100));
    team.launch(BUILD, "codex", 6, tokens(600)).launch(REVIEW, "claude", 1, tokens(300)).accepted();
    Past::new(&world, spec("typo", "solo"), DAY).launch(BUILD, "codex", 2, tokens(250)).accepted();

    let text = world.ok(&["report"]);
    assert_eq!(row(&text, "cart"), "cart relay done 1000 40% 8m 00s 25% 0s");
    assert_eq!(row(&text, "solo"), "solo 1 1 0% 0% 250 2m 00s");
    assert_eq!(row(&text, "relay"), "relay 1 1 40% 25% 1000 8m 00s");
    let split = json!({"planning": 100, "building": 600, "review": 300, "handoffs": 0});
    assert_eq!(report(&world)["flows"][1]["token_split"], split);
}

#[test]
fn a_child_is_billed_to_the_flow_that_split_the_goal() {
    let world = World::new();
    Past::new(&world, spec("big", "team"), DAY).launch(PLAN, "claude", 1, tokens(100));
    let child = Spec { parent: Some("big".into()), ..spec("part", "solo") };
    Past::new(&world, child, DAY).launch(BUILD, "codex", 1, tokens(300)).accepted();
    let text = world.ok(&["report"]);
    assert_eq!((row(&text, "solo"), row(&text, "team")), ("solo 0 0".into(), "team 2 1 25% 50% 400 2m 00s".into()));
}

#[test]
fn unknown_usage_is_never_shown_as_zero() {
    let world = World::new();
    let part = Past::new(&world, spec("part", "pair"), DAY).launch(BUILD, "codex", 1, tokens(500));
    part.launch(REVIEW, "mine", 1, Usage::default()).accepted();
    let text = world.ok(&["report"]);
    assert_eq!(row(&text, "part"), "part pair done 500 + unknown unknown 2m 00s 50% 0s");
    assert_eq!(row(&text, "pair"), "pair 1 1 unknown 50% unknown 2m 00s");
    assert_eq!(row(&text, "mine"), "mine unknown 1 unknown 1m 00s 1 0 of 0 unknown");
    assert_eq!(report(&world)["tasks"][0]["token_split"], Value::Null);
}

#[test]
fn each_subscription_has_its_use_rework_and_cost() {
    let world = World::new();
    let prices = "[subscriptions.codex]\nmonthly_price = 20\n[subscriptions.kimi]\nmonthly_price = 19.5\n";
    world.user_config("none", prices);
    let twice = Past::new(&world, spec("twice", "pair"), 2 * DAY).launch(BUILD, "codex", 1, tokens(10));
    twice.launch(BUILD, "codex", 1, tokens(10)).accepted();
    let limit = Ending::Unavailable { cause: Unavailable::Limit, detail: String::new(), until: None };
    let moved = Past::new(&world, spec("moved", "pair"), DAY).start(BUILD, "kimi");
    moved.then(Event::Ended { launch: 1, ending: limit }).launch(BUILD, "codex", 1, tokens(10)).accepted();
    Past::new(&world, spec("open", "pair"), DAY).launch(BUILD, "codex", 1, tokens(10));
    Past::new(&world, spec("old", "pair"), 40 * DAY).launch(BUILD, "codex", 1, tokens(10)).accepted();

    let text = world.ok(&["report"]);
    assert_eq!(row(&text, "codex"), "codex 20.00 4 40 4m 00s 2 1 of 4 10.00");
    assert_eq!(row(&text, "kimi"), "kimi 19.50 0 none 0s 0 0 of 0 none accepted");

    world.user_config("none", "[subscriptions.codex]\nmonthly_price = -1\n");
    assert!(world.refused(&["report"]).contains("a price is a number from 0 up"));
}

#[test]
fn two_weeks_of_heavy_coordination_bring_a_warning() {
    let week = |world: &World, id: &str, ago: u64, minutes: u64| {
        let usage = Usage { attended_ms: minutes * MINUTE, ..tokens(1) };
        let past = Past::new(world, spec(id, "pair"), ago).launch(BUILD, "codex", 9, usage);
        past.then(Event::Attended { ms: MINUTE }).accepted();
    };
    let world = World::new();
    week(&world, "now", DAY, 2);
    assert_eq!(report(&world)["warning"], Value::Null);
    week(&world, "before", 8 * DAY, 1);
    assert_eq!(report(&world)["warning"], Value::Null, "exactly 20% is not above it");
    week(&world, "heavy", 9 * DAY, 5);
    let warning = row(&world.ok(&["report"]), "Warning");
    assert!(warning.contains("(40%, then 30%)"), "{warning}");
    assert!(warning.find("review optional").unwrap() < warning.find("drop a subscription").unwrap());
}

#[test]
fn the_csv_has_exactly_its_columns_and_a_formula_stays_text() {
    let world = World::new();
    let ran = |commands: &[&str]| Usage { commands: commands.iter().map(|&it| it.into()).collect(), ..tokens(1) };
    let merging = Merging { base: Revision::default(), conflicts: vec!["a".into(), "b".into()] };
    Past::new(&world, spec("cart", "relay"), 2 * DAY)
        .launch(PLAN, "=HYPERLINK(\"x\",1)", 1, ran(&["rg total", "ls"]))
        .launch(BUILD, "codex", 1, ran(&["rg  total", "npm test", "npm test"]))
        .launch(BUILD, "kimi", 1, ran(&["npm test"]))
        .launch(REVIEW, "@claude", 1, Usage { attended_ms: 30_000, ..ran(&["rg total"]) })
        .then(Event::Attended { ms: 2 * MINUTE })
        .then(Event::Merged { merging, tree: String::new() })
        .accepted();
    Past::new(&world, spec("open", "solo"), DAY).launch(BUILD, "-x", 1, tokens(1));
    assert_eq!(
        world.ok(&["report", "--csv"]),
        "task_id,explorer,implementer,reviewer,duplicate_commands,handoff_turns,merge_conflicts,\
         human_coordination_minutes,accepted\n\
         cart,\"'=HYPERLINK(\"\"x\"\",1)\",codex+kimi,'@claude,1,4,2,2.50,true\n\
         open,,'-x,,0,1,0,0.00,false\n"
    );
}

#[test]
fn all_counts_the_other_repositories_too() {
    let mut world = World::new();
    Past::new(&world, spec("here", "solo"), DAY).launch(BUILD, "codex", 1, tokens(1));
    world.git(&["init", "-q", "../other"]);
    world.repo = world.root.join("other");
    assert!(world.ok(&["report"]).starts_with("No tasks yet"));
    assert_eq!(world.json(&["report", "--all", "--json"])["tasks"][0]["id"], "here");
}

#[test]
fn a_damaged_journal_is_named_and_the_rest_is_reported() {
    let world = World::new();
    Past::new(&world, spec("whole", "solo"), DAY);
    crate::support::put(&state(&world).join("tasks/broken/journal.jsonl"), "nonsense\nmore\n");
    let ran = world.run(&["report", "--csv"]);
    assert!(ran.code == 1 && ran.stdout.contains("whole") && ran.stderr.contains("broken"), "{}", ran.stderr);
}
