//! Flow files, and how `check` draws them.

use serde_json::json;

use super::{assert_has, plan, project};
use crate::support::World;

const BUILD: &str = "[[step]]\nid = \"build\"\nrole = \"developer\"\n";
const REVIEW: &str = "[[step]]\nid = \"review\"\nrole = \"reviewer\"\n";

#[test]
fn every_built_in_flow_works_with_just_a_test_gate() {
    let world = project();
    let names = world.ok(&["defaults", "flow"]);
    assert_eq!(names, "advisor\npair\nrelay\nreview\nsolo\nteam\n");
    let mut unused: Vec<_> = world.ok(&["defaults", "role"]).lines().map(str::to_owned).collect();
    for name in names.lines() {
        assert_eq!(world.run(&["check", name]).stderr, "No errors.\n", "{name}");
        let roles = plan(&world, name)["roles"].take();
        unused.retain(|role| roles.get(role).is_none());
        for (name, role) in roles.as_object().unwrap() {
            let text = role["text"].as_str().unwrap();
            assert_has(text, &["**Yours to decide:**", "**Your handoff**"]);
            assert!(text.split_whitespace().count() < 350 && role["priorities"][0].is_string(), "{name}");
        }
    }
    assert_eq!(unused, [""; 0]);
}

#[test]
fn a_built_in_flow_says_what_to_do_when_there_is_no_test_gate() {
    let world = World::new();
    assert_has(&world.refused(&["check", "pair"]), &["needs a gate named `test`", "run `tenon init`", "[gates.test]"]);
    world.ok(&["check", "review"]);
}

#[test]
fn check_draws_a_flow() {
    insta::assert_snapshot!(project().ok(&["check", "team"]));
}

#[test]
fn ways_back_that_overlap_are_drawn_side_by_side() {
    let world = project();
    let step = |id: &str, back: &str| format!("[[step]]\nid = {id:?}\nrole = \"reviewer\"\nback = {back:?}\n");
    world.write(".tenon/flows/f.toml", [BUILD, &step("가", "build"), &step("b", "build"), &step("c", "가")].concat());
    insta::assert_snapshot!(world.ok(&["check", "f"]));
}

#[test]
fn each_mistake_in_a_flow_is_marked_and_explained() {
    let world = project();
    for (text, expected) in [
        (String::new(), "a flow needs from 1 to 200 steps"),
        (BUILD.replace("step", "steps"), ":1:3: unknown key `steps`; did you mean `step`?"),
        (BUILD.replace("developer", "develper"), ":3:8: unknown role `develper`; did you mean `developer`?"),
        (BUILD.replace("\"developer\"", "[]"), "needs a role"),
        (BUILD.replace("developer", "user"), "stands for you"),
        (BUILD.replace("developer", "../roles/x"), "cannot be a name"),
        (BUILD.replace("build", "a b"), ":2:6: `a b` cannot be a name"),
        (BUILD.replace("build", "diff"), "a meaning of its own"),
        (BUILD.replace("\"developer\"", "[\"developer\", \"qa\"]"), ":3:8: `developer` and `qa` both write"),
        (REVIEW.replace("\"reviewer\"", "[\"reviewer\", \"reviewer\"]"), "`reviewer` twice"),
        ("[[step]]\nid = \"a\"".to_owned(), "missing key `role`"),
        (format!("{BUILD}{BUILD}"), ":5:6: an earlier step has the id `build`"),
        (format!("{BUILD}gates = [\"test\", \"!tset\"]"), ":4:18: unknown gate `tset`; did you mean `test`?"),
        (format!("{BUILD}gates = [\"test\", \"!test\"]"), "`test` twice"),
        (format!("{BUILD}back = \"review\"\n{REVIEW}"), ":4:8: `back` must name an earlier step"),
        (format!("{BUILD}back = \"build\""), "`back` must name an earlier step"),
        (format!("{BUILD}{REVIEW}back = \"biuld\""), "did you mean `build`?"),
        (format!("{BUILD}sees = [\"review\"]\n{REVIEW}"), ":4:9: `sees` must name an earlier step"),
        (format!("{BUILD}sees = [\"issue\"]"), "did you mean `issues`?"),
        (format!("{BUILD}tries = 0"), "expected a whole number from 1 up"),
        (format!("{BUILD}tries = 6"), "set `ceiling = 6`"),
        (format!("max_rounds = 1\n{BUILD}rounds = 2"), "set `max_rounds = 2`"),
        (format!("{BUILD}arbiter = \"nobody\""), ":4:11: unknown role `nobody`"),
        (format!("lead = \"leed\"\n{BUILD}"), ":1:8: unknown role `leed`; did you mean `lead`?"),
        (format!("{BUILD}sign-off = true"), "did you mean `sign_off`?"),
    ] {
        world.write(".tenon/flows/f.toml", text);
        assert_has(&world.refused(&["check"]), &["flows/f.toml:", expected]);
    }
}

#[test]
fn unusual_flows_are_accepted() {
    let world = project();
    for (text, pointer, expected) in [
        (BUILD.to_owned(), "/steps/0/gates", json!([])),
        (REVIEW.to_owned(), "/steps/0/back", json!(null)),
        (format!("ceiling = 9\n{BUILD}tries = 8"), "/steps/0/tries", json!(8)),
        (format!("ceiling = 2\n{BUILD}"), "/steps/0/tries", json!(2)),
        (format!("{BUILD}{REVIEW}back = \"build\"\nrounds = 0"), "/steps/1/rounds", json!(0)),
        (format!("{BUILD}{REVIEW}back = \"build\"\nrounds = 10"), "/steps/1/rounds", json!(10)),
        (format!("max_rounds = 1\n{BUILD}{REVIEW}back = \"build\""), "/steps/1/rounds", json!(1)),
        (format!("{BUILD}timeout = \"1h 30m\""), "/steps/0/timeout_ms", json!(5_400_000)),
        (format!("{BUILD}sees = \"diff\""), "/steps/0/sees", json!(["diff"])),
    ] {
        world.write(".tenon/flows/f.toml", &text);
        assert_eq!(plan(&world, "f")["flow"].pointer(pointer), Some(&expected), "{text}");
    }
}

#[test]
fn a_flow_of_the_users_need_not_fit_this_project_until_it_is_chosen() {
    let world = project();
    world.write_user("flows/mine.toml", format!("{BUILD}gates = [\"lint\"]"));
    let ran = world.run(&["check"]);
    assert_eq!(ran.code, 0);
    assert_has(&ran.stderr, &["warning: ", "unknown gate `lint`"]);
    assert_has(&world.refused(&["check", "mine"]), &["error: ", "unknown gate `lint`"]);
}
