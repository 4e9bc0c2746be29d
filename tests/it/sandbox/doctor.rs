use serde_json::{Value, json};

use super::break_bubblewrap;
use crate::support::World;

fn ready_world() -> World {
    let world = World::new();
    world.stand_in("mine", "pass");
    world.user_config("auto", "");
    world
}

#[test]
fn it_names_the_tier_in_force_and_what_each_stops() {
    let world = ready_world();
    let found = world.json(&["doctor", "--json"]);
    assert_eq!((&found["sandbox"], &found["problems"]), (&json!("bubblewrap"), &json!([])));
    assert!(found["tiers"].as_array().unwrap().iter().all(|tier| tier["works"] == true), "{found:#}");
    assert!(found["tiers"][1]["does_not_stop"].to_string().contains("frozen"));
    assert_eq!(found["tiers"][2]["stops"], json!([]));
    let text = world.ok(&["doctor"]);
    assert!(["bubblewrap  in force", "git version", "mine", "ready"].iter().all(|part| text.contains(part)), "{text}");
}

#[test]
fn it_says_how_to_get_a_better_tier() {
    let mut world = ready_world();
    break_bubblewrap(&mut world);
    let text = world.ok(&["doctor"]);
    assert!(["setting up uid map", "To get it, ", "landlock    in force"].iter().all(|it| text.contains(it)), "{text}");
    world.user_config("bubblewrap", "");
    assert!(world.refused(&["doctor"]).contains("the bubblewrap sandbox does not work here"));
}

#[test]
fn it_notices_a_sandbox_that_confines_nothing() {
    let mut world = ready_world();
    super::fake_bubblewrap(
        &mut world,
        r#"while [ $# -gt 0 ] && [ "$1" != -- ]; do shift; done; [ $# = 0 ] || { shift; exec "$@"; }"#,
    );
    assert!(world.refused(&["doctor"]).contains("did not confine as it should"));
}

#[test]
fn with_nothing_installed_it_lists_every_problem() {
    let mut world = World::bare();
    world.env.insert("PATH".into(), world.out.to_str().unwrap().to_owned());
    let ran = world.run(&["doctor", "--json"]);
    let found: Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(ran.code, 1);
    assert!(
        ran.stderr.contains("git is not on the PATH") && ran.stderr.contains("no agent is ready"),
        "{}",
        ran.stderr
    );
    assert!(found["tiers"][0]["remedy"].as_str().unwrap().contains("install the package `bubblewrap`"));
}
