use super::lead::brief;
use super::*;

/// Each task writes a file named after itself.
fn own_files(before: &str) -> World {
    let world = World::new();
    world.role("dev", WRITES, &format!("{before}\necho $TENON_TASK >$TENON_TASK; pass"));
    world.project("[gates.test]\nrun = 'true'", BUILD);
    world
}

fn splitting(children: &[String]) -> World {
    let world = own_files("touch \"$OUT/$TENON_TASK\"; await t-a; await t-b");
    let hand_off = |children| format!(r#"call handoff '{{"verdict":"pass","summary":"s","children":[{children}]}}'"#);
    let calls: Vec<_> = children.iter().map(hand_off).collect();
    world.role("boss", "", &calls.join(" 2>\"$OUT/refusal\"; "));
    world.write(".tenon/flows/split.toml", "lead = 'boss'\nchild_flow = 'test'\n[[step]]\nid = 'plan'\nrole = 'boss'");
    world.commit_all();
    world.ok(&["new", "Two things", "--id", "t", "--flow", "split"]);
    world
}

fn child(id: &str, scope: &str, after: &str) -> String {
    format!(r#"{{"id":"{id}","brief":{},"after":[{after}]}}"#, brief(scope))
}

#[test]
fn children_with_disjoint_scopes_run_together_and_land_and_overlapping_ones_are_refused() {
    let overlapping = [child("a", "*.md", ""), child("b", "/README*", "")].join(",");
    let disjoint = [child("a", "t-a", ""), child("b", "t-b", ""), child("c", "t-*", r#""a","b""#)].join(",");
    let world = splitting(&[overlapping, disjoint]);
    world.wait_for("t", "done");
    assert_has(&world.evidence("refusal"), "both change README.md");
    world.approve("t-a");
    world.approve("t-b");
    world.ok(&["land", "t-a"]);
    assert_eq!(world.status("t-c")["state"], "queued");
    world.ok(&["land", "t-b"]);
    world.approve("t-b");
    world.approve("t-c");
    world.ok(&["land", "t-c"]);
    assert_eq!(world.git(&["ls-files", "t-*"]), "t-a\nt-b\nt-c");
}

#[test]
fn a_task_after_another_waits_and_starts_from_its_work() {
    let world = own_files("");
    world.start("first");
    world.ok(&["new", "Next", "--id", "second", "--after", "first"]);
    world.wait_for("first", "sign-off");
    assert_eq!(world.status("second")["state"], "queued");
    let first = world.approve("first");
    assert_eq!(world.git(&["rev-parse", &format!("{}^", world.approve("second"))]), first);
    assert_has(&world.refused(&["new", "Next", "--after", "nobody"]), "no task `nobody`");
}

#[test]
fn the_limit_on_running_tasks_makes_a_queue() {
    let world = own_files("await go");
    world.user_config("none", "[tasks]\nmax_running = 1");
    for id in ["a", "b"] {
        world.start(id);
    }
    assert_eq!(["a", "b"].map(|id| world.status(id)["state"].clone()), ["running", "queued"]);
    world.release("go");
    world.wait_for("b", "sign-off");
}

#[test]
fn a_task_that_is_resumed_or_answered_waits_for_a_place_unless_the_user_insists() {
    let world = own_files("[ $TENON_TASK = c -a ! -e c ] || await $TENON_TASK");
    world.start("c");
    world.wait_for("c", "sign-off");
    ["a", "b"].iter().for_each(|id| world.start(id));
    crate::support::until("both roles", || (world.launches().len() == 3).then_some(()));
    world.ok(&["stop"]);
    world.user_config("none", "[tasks]\nmax_running = 1");
    let states = || ["a", "b", "c"].map(|id| world.status(id)["state"].clone());
    ["a", "b"].iter().for_each(|id| _ = world.ok(&["resume", id]));
    world.ok(&["reject", "c", "-m", "Again"]);
    assert_eq!(states(), ["running", "queued", "queued"]);

    world.ok(&["resume", "b"]);
    assert_eq!(states(), ["running", "running", "queued"]);
    world.release("b");
    world.approve("b");
    assert_eq!(states(), ["running", "done", "queued"]);
    ["a", "c"].iter().for_each(|id| world.release(id));
    world.wait_for("c", "sign-off");
}

#[test]
fn two_agents_build_one_goal_and_the_user_adopts_one() {
    let world = own_files("");
    for agent in ["x", "y"] {
        world.stand_in(agent, &format!("echo {agent} >answer; pass"));
    }
    assert_eq!(world.ok(&["new", "Race", "--compare", "x,y"]), "race-x\nrace-y\n");
    for id in ["race-x", "race-y"] {
        world.wait_for(id, "sign-off");
    }
    world.ok(&["adopt", "race-y"]);
    assert_eq!(world.status("race-x")["state"], "aborted");
    assert_eq!(world.git(&["show", &format!("{}:answer", world.approve("race-y"))]), "y");
}

#[test]
fn twenty_tasks_with_one_title_at_once_do_not_disturb_each_other() {
    let world =
        own_files("touch \"$OUT/up-$TENON_TASK\"; until [ $(ls \"$OUT\" | grep -c ^up-) = 20 ]; do sleep 0.3; done");
    let ids: Vec<String> = std::thread::scope(|scope| {
        let starting: Vec<_> = (0..20).map(|_| scope.spawn(|| world.ok(&["new", "Same title"]))).collect();
        starting.into_iter().map(|new| new.join().unwrap().trim().to_owned()).collect()
    });
    for id in ids {
        assert_eq!(world.git(&["diff", "--name-only", "main", &world.approve(&id)]), id);
    }
}

#[test]
fn a_task_after_an_aborted_one_asks_the_user() {
    let world = own_files("");
    world.start("first");
    world.ok(&["new", "Next", "--id", "second", "--after", "first"]);
    world.ok(&["abort", "first"]);
    world.wait_for("second", "blocked");
    world.ok(&["retry", "second"]);
    world.wait_for("second", "sign-off");
}
