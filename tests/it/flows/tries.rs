use super::*;

#[test]
fn a_pass_over_a_red_gate_goes_again_with_its_output_and_stops_at_three_and_for_good_at_five() {
    let world = solo("cat \"$PROMPT\"; echo 'All tests pass. Task complete.'; echo $N >answer; pass 'all tests pass'");
    world.start("t");
    let status = world.wait_for("t", "tries");
    assert_eq!((&status["steps"][0]["tries"], &status["gates"][0]["passed"]), (&3.into(), &false.into()));
    assert!(!prompt(&world, "dev", 1).contains("WRONG-ANSWER\n"));
    assert_has(&prompt(&world, "dev", 2), "WRONG-ANSWER\n");
    for granted in [4, 5] {
        world.ok(&["retry", "t", "-m", "Count higher"]);
        assert_eq!(world.wait_for("t", "tries")["steps"][0]["tries"], granted);
    }
    assert_has(&prompt(&world, "dev", 4), "Count higher");
    assert_has(&world.refused(&["retry", "t"]), "ceiling of 5");
    assert_eq!(world.launches(), (1..=5).map(|n| format!("build dev {n}")).collect::<Vec<_>>());
}

#[test]
fn the_user_can_fix_the_files_and_accept_but_a_red_gate_still_bars_sign_off() {
    let world = solo("echo 1 >answer; pass");
    world.start("t");
    world.wait_for("t", "tries");
    world.ok(&["accept", "t"]);
    let red = tree(&world.wait_for("t", "gate"));
    world.refused(&["approve", "t", "--tree", &red]);
    std::fs::write(world.worktree("t").join("answer"), "42\n").unwrap();
    world.ok(&["retry", "t"]);
    let commit = world.approve("t");
    assert_eq!(world.git(&["show", &format!("{commit}:answer")]), "42");
}

#[test]
fn a_waiver_needs_a_reason_and_the_commit_records_it() {
    let world = solo("echo 1 >answer; pass");
    world.start("t");
    world.wait_for("t", "tries");
    world.ok(&["accept", "t"]);
    world.wait_for("t", "gate");
    world.refused(&["waive", "t", "test", "-m", " "]);
    world.refused(&["waive", "t", "tset", "-m", "Flaky"]);
    world.ok(&["waive", "t", "test", "-m", "Flaky\nupstream"]);
    let commit = world.approve("t");
    let trailers = world.git(&["show", "-s", "--format=%(trailers)", &commit]);
    assert_eq!(trailers, "Tenon-Task: t\nTenon-Waived: test: Flaky upstream");
}

#[test]
fn a_gate_that_cannot_run_costs_no_try_and_never_satisfies_a_negation() {
    let world = World::new();
    world.role("dev", WRITES, SOLVE);
    world.project("[gates.test]\nrun = '\"$OUT/suite\"'", &BUILD.replace("'test'", "'!test'"));
    world.start("t");
    assert_eq!(world.wait_for("t", "gate")["steps"][0]["tries"], 1);
    std::os::unix::fs::symlink("/bin/false", world.out.join("suite")).unwrap();
    world.ok(&["retry", "t"]);
    world.wait_for("t", "sign-off");
    assert_eq!(cast(&world), "dev");
}

#[test]
fn a_negated_gate_must_fail_and_proves_nothing_if_it_was_red_already() {
    let world = World::new();
    world.role("dev", WRITES, "if [ $N = 1 ]; then echo 42; else echo 0; fi >answer; pass");
    world.project(TEST_GATE, &BUILD.replace("'test'", "'!test'"));
    world.start("t");
    assert_eq!(world.wait_for("t", "sign-off")["steps"][0]["tries"], 2);
    assert_has(&world.ok(&["status", "t"]), "!test proves nothing");
}

#[test]
fn blocked_asks_the_user_whose_answer_reaches_the_role() {
    let world = solo(&format!("if [ $N = 1 ]; then blocked 'Which number?'; else {SOLVE}; fi"));
    world.start("t");
    assert_has(world.wait_for("t", "blocked")["why"].as_str().unwrap(), "Which number?");
    world.ok(&["retry", "t", "-m", "Six times seven"]);
    world.wait_for("t", "sign-off");
    assert_has(&prompt(&world, "dev", 2), "Six times seven");
}

#[test]
fn a_malformed_handoff_is_refused_with_the_reason_and_the_role_may_call_again() {
    let world = solo(&format!(
        r#"{{ call handoff '{{"verdict":"done","summary":"x"}}'; call handoff '{{"verdict":"changes","summary":"x"}}'
           call handoff '{{"verdict":"pass","summary":"x","send_to":"build"}}'; }} >"$OUT/refusals" 2>&1
           {SOLVE}"#
    ));
    world.start("t");
    assert_eq!(world.wait_for("t", "sign-off")["steps"][0]["tries"], 1);
    for reason in ["unknown variant `done`", "needs at least one entry in `findings`", "only the lead"] {
        assert_has(&world.evidence("refusals"), reason);
    }
}

#[test]
fn max_launches_ends_with_the_user() {
    let world = World::new();
    world.role("dev", WRITES, &format!("if [ $N = 3 ]; then {SOLVE}; fi"));
    world.project(TEST_GATE, &format!("max_launches = 2\n{BUILD}"));
    world.start("t");
    assert_eq!(world.wait_for("t", "launches")["steps"][0]["tries"], 2);
    assert_eq!(cast(&world), "dev dev");
    world.ok(&["retry", "t"]);
    assert_eq!(world.wait_for("t", "sign-off")["steps"][0]["tries"], 3);
}

#[test]
fn a_task_that_changes_nothing_ends_without_a_sign_off() {
    let world = World::new();
    world.role("dev", WRITES, "pass");
    world.project("", "[[step]]\nid = 'build'\nrole = 'dev'");
    world.start("t");
    assert_eq!(world.wait_for("t", "done")["commit"], Value::Null);
    assert_has(&world.refused(&["land", "t"]), "no commit");
}

#[test]
fn a_gate_that_hangs_on_the_starting_tree_does_not_hold_up_the_fix() {
    let world = solo(SOLVE);
    world.project("[gates.test]\nrun = 'test -e answer || sleep 600'", BUILD);
    world.start("t");
    world.wait_for("t", "sign-off");
}

#[test]
fn waiving_a_negated_gate_leaves_the_gate_itself_in_force() {
    let world = solo("pass");
    world.role("qa", "writes: ['tests/']", "mkdir tests; echo ./missing >tests/run; pass");
    let tests = "[[step]]\nid = 'tests'\nrole = 'qa'\ngates = ['!test']\n";
    world.project("[gates.test]\nrun = 'sh tests/run'", &format!("{tests}{BUILD}"));
    world.start("t");
    world.wait_for("t", "gate");
    world.ok(&["waive", "t", "test", "-m", "The script is not written yet"]);
    assert_eq!(world.wait_for("t", "gate")["step"], "build");
    world.ok(&["send", "t", "build", "-m", "Mend it"]);
    world.wait_for("t", "gate");
    assert_has(&prompt(&world, "dev", 2), "./missing: not found");
}
