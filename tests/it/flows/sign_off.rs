use super::*;

#[test]
fn nothing_is_committed_before_approval_and_the_commit_is_the_approved_tree() {
    let (world, tree) = at_sign_off();
    assert_eq!(world.git(&["rev-list", "--count", "--branches"]), world.git(&["rev-list", "--count", "main"]));
    assert_has(&world.ok(&["diff", "t"]), "+42");
    let commit = world.ok(&["approve", "t", "--tree", &tree, "-m", "--answer $(touch pwned)"]);
    assert_eq!(
        world.git(&["show", "-s", "--format=%T %an %s", commit.trim()]),
        format!("{tree} Test --answer $(touch pwned)")
    );
    assert_eq!((commits(&world, "t"), &world.status("t")["state"]), (1, &"done".into()));
    assert!(!world.repo.join("answer").exists());
    world.refused(&["approve", "t", "--tree", &tree]);
    world.ok(&["land", "t"]);
    assert_eq!((world.git(&["rev-parse", "main"]).as_str(), world.repo.join("answer").exists()), (commit.trim(), true));
    assert_has(&world.ok(&["diff", "t"]), "+42");
}

#[test]
fn a_stale_hash_is_refused_and_an_edited_tree_is_gated_again() {
    let (world, reviewed) = at_sign_off();
    for wrong in [world.git(&["rev-parse", "main^{tree}"]), reviewed[..3].to_owned(), String::new()] {
        assert_has(&world.refused(&["approve", "t", "--tree", &wrong]), &reviewed);
    }
    std::fs::write(world.worktree("t").join("extra"), "mine\n").unwrap();
    assert_has(&world.refused(&["approve", "t", "--tree", &reviewed]), "no longer holds");
    let status = world.wait_for("t", "sign-off");
    assert_eq!((commits(&world, "t"), &status["gates"][0]["tree"]), (0, &status["tree"]));
    assert_ne!(tree(&status), reviewed);
    assert_eq!(world.git(&["show", &format!("{}:extra", world.approve("t"))]), "mine");
}

#[test]
fn a_role_and_its_orphaned_background_job_cannot_approve() {
    let (world, tree) = at_sign_off();
    let approve = format!("env -u TENON_TASK -u TENON_ROLE tenon approve t --tree {tree}");
    let orphan = format!("(setsid sh -c 'sleep 0.1; {approve} 2>\"$OUT/tmp\"; mv \"$OUT/tmp\" \"$OUT/orphan\"' &)");
    world.role("dev", WRITES, &format!("{approve} 2>\"$OUT/direct\"; {orphan}; await orphan; {SOLVE}"));
    world.start("second");
    world.wait_for("second", "sign-off");
    for attempt in ["direct", "orphan"] {
        assert_has(&world.evidence(attempt), "started by a role or a gate");
    }
    assert_eq!(commits(&world, "t"), 0);
    world.approve("t");
    assert_eq!(commits(&world, "t"), 1);
}

#[test]
fn a_rejection_goes_to_the_last_step_that_writes() {
    let world = World::new();
    world.role("dev", WRITES, &format!("echo $N >revision; {SOLVE}"));
    world.role("rev", "", "pass");
    world.project(TEST_GATE, &format!("{BUILD}{REVIEW}"));
    world.start("t");
    world.wait_for("t", "sign-off");
    world.refused(&["reject", "t", "-m", ""]);
    world.ok(&["reject", "t", "-m", "- 이름을 바꿔 주세요\n- and test it"]);
    world.approve("t");
    assert_eq!(cast(&world), "dev rev dev rev");
    assert_has(&prompt(&world, "dev", 2), "- 이름을 바꿔 주세요\n- and test it");
    assert_eq!(world.status("t")["open_issues"], 0);
}

#[test]
fn a_step_can_have_a_sign_off_of_its_own_and_later_diffs_start_there() {
    let world = solo(SOLVE);
    world.role("docs", WRITES, "echo how >guide; pass");
    world.project(TEST_GATE, &format!("{BUILD}sign_off = true\n[[step]]\nid = 'docs'\nrole = 'docs'"));
    world.start("t");
    world.approve("t");
    let tree = tree(&world.wait_for("t", "sign-off"));
    let diff = world.ok(&["diff", "t"]);
    assert!(diff.contains("+how") && !diff.contains("+42"), "{diff}");
    world.ok(&["approve", "t", "--tree", &tree, "--land"]);
    assert_eq!(world.git(&["log", "-2", "--format=%s"]), "docs: Do the work\nDo the work");
}

#[test]
fn work_sent_back_to_an_early_sign_off_still_faces_the_gates_of_what_later_steps_wrote() {
    let world = solo("echo 0 >answer; blocked 'Lost'");
    world.role("spec", WRITES, "echo $N >spec; pass");
    world.project(TEST_GATE, &format!("[[step]]\nid = 'spec'\nrole = 'spec'\nsign_off = true\n{BUILD}"));
    world.start("t");
    world.approve("t");
    world.wait_for("t", "blocked");
    world.ok(&["send", "t", "spec", "-m", "Be clearer"]);
    world.wait_for("t", "gate");
}

#[test]
fn accepting_a_step_does_not_waive_the_gate_on_its_artifact() {
    let world = solo(SOLVE);
    world.project("[gates.test]\nrequire = 'Risks'\non = 'artifact'", &format!("{BUILD}tries = 1"));
    world.start("t");
    world.wait_for("t", "tries");
    world.ok(&["accept", "t"]);
    world.wait_for("t", "gate");
    world.ok(&["waive", "t", "test", "-m", "No risks"]);
    world.approve("t");
}

#[test]
fn a_wish_to_land_ends_with_the_approval_that_failed() {
    let (world, tree) = at_sign_off();
    world.write_executable(".git/hooks/pre-commit", "#!/bin/sh\ntest -e \"$OUT/lenient\"\n");
    world.refused(&["approve", "t", "--tree", &tree, "--land"]);
    world.release("lenient");
    world.approve("t");
    assert_eq!((commits(&world, "t"), &world.status("t")["landed"]), (1, &false.into()));
}

#[test]
fn an_amendment_that_no_role_has_seen_stays_out_of_the_commit_message() {
    let (world, _) = at_sign_off();
    assert_has(&world.run(&["amend", "t", "-m", "Add dark mode"]).stderr, "no role has seen");
    assert!(!world.git(&["show", "-s", "--format=%B", &world.approve("t")]).contains("dark mode"));
}

#[test]
fn resume_takes_in_edits_made_at_sign_off() {
    let (world, _) = at_sign_off();
    std::fs::write(world.worktree("t").join("extra"), "mine\n").unwrap();
    world.ok(&["resume", "t"]);
    assert_has(&world.ok(&["diff", "t"]), "+mine");
}
