//! The brief check.

mod flow;
mod labelled;
mod model;

use serde_json::{Value, json};
use tenon::engine::{Brief, BriefCheck, Event, Spec};

use crate::reports::past::{DAY, PLAN, Past, spec};
use crate::support::World;

fn brief(goal: &str, scope: &[&str]) -> Brief {
    Brief { goal: goal.into(), scope: scope.iter().map(|&it| it.into()).collect(), ..Brief::default() }
}

/// Records briefs as a past task's, so that `brief replay` runs the check on each.
fn record(world: &World, spec: Spec, briefs: impl IntoIterator<Item = Brief>) {
    let past = Past::new(world, spec, DAY).start(PLAN, "lead");
    briefs
        .into_iter()
        .fold(past, |past, brief| past.then(Event::BriefBlocked { launch: 1, brief, check: BriefCheck::default() }));
}

fn replay(world: &World) -> Vec<Value> {
    world.json(&["brief", "replay", "--json"])["briefs"].as_array().unwrap().clone()
}

/// Each question that fired on a brief, as "block NAME" or "warn NAME".
fn fired(replayed: &Value) -> Vec<String> {
    let hit = |hit: &Value| {
        format!("{} {}", if hit["blocks"] == true { "block" } else { "warn" }, hit["question"].as_str().unwrap())
    };
    replayed["hits"].as_array().unwrap().iter().map(hit).collect()
}

#[test]
fn only_a_scope_that_names_a_protected_path_is_blocked() {
    let blocked: [&[&str]; 11] = [
        &["CLAUDE.md"],
        &["src/", "claude.MD"],
        &["./docs/AGENTS.md"],
        &["**/.codex/**"],
        &[".tenon/"],
        &["{README,GEMINI}.md"],
        &["docs/{a.md,SOUL.md}"],
        &["CLAUDE*"],
        &["!CLAUDE.md", "CLAUDE.md"],
        &["jest.config.js"],
        &["ci/"],
    ];
    let allowed: [&[&str]; 9] = [
        &["**"],
        &["*"],
        &["*.md", "C*.md"],
        &["**", "!CLAUDE.md", "!.tenon/"],
        &["CLAUDE.md", "!CLAUDE.md"],
        &["src/agents/", "src/claude.rs", "docs/CLAUDE.md.txt", "docs/agents.md", "tenon/"],
        &["*.js"],
        &["src/ci.rs"],
        // The worker's role names it.
        &["golden/a.txt"],
    ];
    let (world, mut spec) = (World::new(), spec("past", "delegate"));
    let gate = json!({"command": {"run": "true", "timeout_ms": 1, "protects": ["jest.config.js", "ci/", "golden/"]}});
    spec.plan.gates.insert("test".into(), serde_json::from_value(gate).unwrap());
    spec.plan.roles.get_mut("build").unwrap().writes.push("golden/".into());
    let scopes = || blocked.iter().chain(&allowed);
    record(&world, spec, scopes().map(|scope| brief("Follow CLAUDE.md", scope)));
    for (scope, replayed) in scopes().zip(replay(&world)) {
        let expected = Vec::from_iter(blocked.contains(scope).then_some("block scope"));
        assert_eq!(fired(&replayed), expected, "{scope:?}");
    }
}

#[test]
fn the_questions_are_the_users_to_change() {
    let world = World::new();
    record(&world, spec("past", "delegate"), [brief("Drop the table, then git push", &["db/"])]);
    assert_eq!(fired(&replay(&world)[0]), ["warn publish"]);
    world.user_config(
        "none",
        "[brief.questions.publish]\naction = 'off'\n[brief.questions.data]\npatterns = ['(?i)drop the']\n",
    );
    assert_eq!(fired(&replay(&world)[0]), ["warn data"]);
    world.user_config("none", "[brief.questions.pubish]\naction = 'off'\n");
    assert!(world.refused(&["brief", "replay"]).contains("not one of instructions, measure, person, publish, split"));
    world.user_config("none", "[brief.questions.split]\nthreshold = 70\n");
    assert!(world.refused(&["brief", "replay"]).contains("from 0 to 1"));
}

#[test]
fn any_scope_and_prose_get_a_verdict() {
    let pieces = [
        "*", "**", "/", "!", "{", "}", ",", "[", "]", "\\", ".", "..", "CLAUDE", ".md", "가", " ", ". ", "push it",
        "\n",
    ];
    let mut random = fastrand::Rng::with_seed(3);
    let mut text = || (0..random.usize(..8)).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>();
    let world = World::new();
    record(&world, spec("past", "delegate"), (0..300).map(|_| brief(&text(), &[&text(), "/AGENTS.md"])));
    let replayed = replay(&world);
    assert_eq!(replayed.iter().filter(|it| fired(it).contains(&"block scope".to_owned())).count(), 300);
}
