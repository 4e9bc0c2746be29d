use super::*;

const REVISE: &str = "echo $N >revision; echo 42 >answer; pass 'DEV-ACCOUNT'";

fn pair(rev: &str, more: &str) -> World {
    let world = World::new();
    world.role("dev", WRITES, REVISE);
    world.role("rev", "", rev);
    world.role("other", "", "pass");
    world.role("judge", "", r#"call handoff "{\"verdict\":\"$(cat "$OUT/ruling")\",\"summary\":\"ruled\"}""#);
    world.project(TEST_GATE, &format!("{BUILD}{REVIEW}{more}"));
    world
}

fn side_by_side(world: &World, more: &str) {
    world.project(TEST_GATE, &format!("{BUILD}{}{more}", REVIEW.replace("'rev'", "['rev', 'other']")));
}

fn rule(world: &World, verdict: &str) {
    std::fs::write(world.out.join("ruling"), verdict).unwrap();
}

#[test]
fn findings_become_issues_that_the_developer_sees_and_a_passing_review_closes() {
    let world = pair("if [ $N = 1 ]; then changes 'Off by one'; else pass; fi", "");
    world.start("t");
    assert_eq!(world.wait_for("t", "sign-off")["steps"][1]["rounds"], 1);
    assert_eq!(cast(&world), "dev rev dev rev");
    assert_has(&prompt(&world, "dev", 2), "Off by one");
    assert!(!prompt(&world, "rev", 1).contains("DEV-ACCOUNT"));
    let list = world.json(&["issues", "t", "--json"]);
    assert_eq!((&list["issues"][0]["id"], &list["issues"][0]["state"]), (&"I1".into(), &"closed".into()));
    assert_has(&world.ok(&["issues", "t"]), "## Closed\n\n- **I1** (major) Off by one, raised by rev");
}

#[test]
fn findings_on_a_pass_are_listed_and_send_nothing_back() {
    let world =
        pair(r#"call handoff '{"verdict":"pass","summary":"ok","findings":[{"title":"Nit","severity":"minor"}]}'"#, "");
    world.start("t");
    assert_eq!(world.wait_for("t", "sign-off")["open_issues"], 1);
    assert_eq!(cast(&world), "dev rev");
}

#[test]
fn a_reviewer_who_is_never_content_gets_two_rounds_a_third_from_the_arbiter_and_then_the_user() {
    let world = pair("changes 'Never'", "arbiter = 'judge'");
    rule(&world, "changes");
    world.start("t");
    assert_eq!(world.wait_for("t", "rounds")["steps"][1]["rounds"], 3);
    assert_eq!(cast(&world), "dev rev dev rev dev rev judge dev rev");
    world.refused(&["retry", "t"]);
    world.ok(&["accept", "t"]);
    world.wait_for("t", "sign-off");
}

#[test]
fn with_no_arbiter_the_user_decides_and_only_the_user_resets_the_rounds() {
    let world = pair("changes 'Never'", "rounds = 1");
    world.start("t");
    world.wait_for("t", "rounds");
    assert_eq!(cast(&world), "dev rev dev rev");
    world.ok(&["send", "t", "build", "-m", "Try it my way"]);
    world.wait_for("t", "rounds");
    assert_eq!(cast(&world), "dev rev dev rev dev rev dev rev");
    assert_has(&prompt(&world, "dev", 3), "Try it my way");
    assert!(!prompt(&world, "dev", 4).contains("Try it my way"));
}

#[test]
fn reviewers_run_side_by_side_and_the_arbiter_rules_between_them() {
    let world = pair("touch \"$OUT/rev-up\"; await other-up; changes 'Rewrite it'", "");
    world.role("other", "", "touch \"$OUT/other-up\"; await rev-up; pass");
    side_by_side(&world, "arbiter = 'judge'");
    rule(&world, "pass");
    world.start("t");
    assert_eq!(world.wait_for("t", "sign-off")["steps"][1]["rounds"], 0);
    assert_eq!(world.launches().last().unwrap(), "review judge 1");
    assert_has(&prompt(&world, "judge", 1), "Rewrite it");
}

#[test]
fn with_no_arbiter_changes_wins_a_dispute() {
    let world = pair("if [ $N = 1 ]; then changes 'Rewrite it'; else pass; fi", "");
    side_by_side(&world, "");
    world.start("t");
    assert_eq!(world.wait_for("t", "sign-off")["steps"][1]["rounds"], 1);
}

#[test]
fn a_reviewer_that_fails_goes_again_alone() {
    let world = pair("[ $N = 1 ] || pass", "");
    side_by_side(&world, "");
    world.start("t");
    world.wait_for("t", "sign-off");
    assert_eq!((cast(&world).matches("rev").count(), cast(&world).matches("other").count()), (2, 1));
}

#[test]
fn changes_with_no_back_asks_the_user() {
    let world = pair("changes 'No'", "");
    world.project(TEST_GATE, &format!("{BUILD}{}", REVIEW.replace("back = 'build'", "")));
    world.start("t");
    world.wait_for("t", "rounds");
    assert_eq!(cast(&world), "dev rev");
}

#[test]
fn a_review_flow_judges_uncommitted_work_and_ends_with_findings_and_no_commit() {
    let world = pair("changes 'Misses the spec'", "");
    world.project("", "review_only = true\n[[step]]\nid = 'review'\nrole = 'rev'\nsees = ['diff']");
    world.write("draft.txt", "UNCOMMITTED-LINE\n");
    world.start("t");
    let status = world.wait_for("t", "done");
    assert_eq!((&status["commit"], &status["open_issues"]), (&Value::Null, &1.into()));
    assert_has(&prompt(&world, "rev", 1), "+UNCOMMITTED-LINE");
    assert_eq!(world.git(&["status", "--porcelain"]), "?? draft.txt");
}

#[test]
fn going_past_a_failed_reviewer_keeps_the_other_ones_findings() {
    let world = pair("changes 'SQL injection'", "");
    world.role("other", "", "exit 1");
    side_by_side(&world, "tries = 1");
    world.start("t");
    assert!(world.wait_for("t", "tries")["why"].as_str().unwrap().starts_with("other failed"));
    world.ok(&["accept", "t"]);
    assert_eq!(world.wait_for("t", "sign-off")["open_issues"], 1);
}

#[test]
fn a_flag_among_reviewers_side_by_side_names_them_all() {
    let world = pair("[ $N != 1 ] || touch junk; pass", "");
    side_by_side(&world, "");
    world.start("t");
    assert_eq!(world.wait_for("t", "sign-off")["flags"][0]["role"], "rev or other");
}

#[test]
fn the_issues_tool_shows_a_reviewer_its_own_findings_and_not_its_neighbours() {
    let look = r#"call issues '{}' >"$OUT/$TENON_ROLE-saw""#;
    let world = pair(&format!("if [ $N = 1 ]; then changes 'MINE'; else {look}; pass; fi"), "");
    world.role("other", "", &format!("{look}; pass"));
    let review = REVIEW.replace("'rev'", "['rev', 'other']").replace("'diff'", "'issues'");
    world.project(TEST_GATE, &format!("{BUILD}{review}"));
    world.start("t");
    world.wait_for("t", "sign-off");
    assert_eq!(["rev-saw", "other-saw"].map(|seen| world.evidence(seen).contains("MINE")), [true, false]);
}
