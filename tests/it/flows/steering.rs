use super::*;
use crate::support::is_running;

/// The first launch writes a file and waits; later ones finish.
fn slow_start(first: &str) -> (World, u32) {
    let world = solo(&format!("if [ $N = 1 ]; then {first}; echo $$ >\"$OUT/pid\"; await never; fi; {SOLVE}"));
    world.start("t");
    let pid = world.evidence("pid").trim().parse().unwrap();
    (world, pid)
}

#[test]
fn edits_made_while_paused_are_the_users_and_the_roles_own_are_still_audited() {
    let (world, pid) = slow_start("echo half >draft; mkdir tests; echo role >tests/theirs");
    world.ok(&["pause", "t"]);
    assert!(!is_running(pid));
    assert_eq!(world.status("t")["waiting"], "paused");
    crate::support::put(&world.worktree("t").join("tests/mine"), "user\n");
    world.ok(&["resume", "t"]);
    let status = world.wait_for("t", "sign-off");
    assert_eq!(world.launches(), ["build dev 1", "build dev 1"]);
    assert_eq!(world.git(&["diff", "--name-only", "main", &tree(&status)]), "answer\ndraft\ntests/mine");
}

#[test]
fn an_amendment_reaches_the_role_at_no_cost_in_tries() {
    let (world, _) = slow_start("true");
    world.ok(&["amend", "t", "-m", "Only on Tuesdays"]);
    assert_eq!(world.wait_for("t", "sign-off")["steps"][0]["tries"], 1);
    assert_has(&prompt(&world, "dev", 2), "Only on Tuesdays");
    assert_has(&world.ok(&["prompt", "t", "2"]), "Only on Tuesdays");
    assert_has(&world.ok(&["prompt", "t"]), &format!("{} bytes  dev at build", prompt(&world, "dev", 2).len()));
}

#[test]
fn allow_widens_one_tasks_scope_and_restores_what_was_undone_there() {
    let world = solo(&format!("mkdir -p tests; echo needed >tests/a; echo other >tests/b; {SOLVE}"));
    world.start("t");
    world.wait_for("t", "tries");
    world.refused(&["allow", "t", "../outside"]);
    let worktree = world.worktree("t");
    world.ok(&["allow", "t", worktree.join("tests/a").to_str().unwrap()]);
    assert_eq!((worktree.join("tests/a").exists(), worktree.join("tests/b").exists()), (true, false));
    world.ok(&["allow", "t", "tests/"]);
    world.ok(&["retry", "t"]);
    assert_eq!(world.wait_for("t", "sign-off")["flags"].as_array().unwrap().len(), 3);
    world.start("other");
    world.wait_for("other", "tries");
}

#[test]
fn abort_stops_the_role_and_keeps_its_files() {
    let (world, pid) = slow_start("echo half >draft");
    world.ok(&["abort", "t"]);
    assert!(!is_running(pid) && world.worktree("t").join("draft").exists());
    assert_has(&world.refused(&["resume", "t"]), "aborted");
}

#[test]
fn wait_times_out_with_124_and_wrong_usage_exits_2() {
    let (world, _) = slow_start("true");
    assert_eq!(world.run(&["wait", "t", "--timeout", "0.1"]).code, 124);
    assert_eq!(world.run(&["wait", "t", "--timeout", "soon"]).code, 2);
    assert_has(&world.refused(&["accept", "t"]), "it is running");
    assert_has(&world.refused(&["send", "t", "biuld", "-m", "x"]), "the steps are build");
    assert_has(&world.refused(&["status", "../t"]), "no task");
}

#[test]
fn a_running_task_is_not_changed_by_later_edits_to_its_flow() {
    let world = solo(&format!("echo up >\"$OUT/up\"; await go; {SOLVE}"));
    world.start("t");
    world.evidence("up");
    world.project("[gates.test]\nrun = 'false'", &format!("{BUILD}{REVIEW}"));
    world.release("go");
    assert_eq!(world.wait_for("t", "sign-off")["steps"].as_array().unwrap().len(), 1);
}

#[test]
fn the_notify_command_hears_of_a_task_while_nobody_is_attached() {
    let world = solo("blocked 'Need `a` key'");
    world.user_config("none", "[tasks]\nnotify = 'echo \"$TENON_TASK $TENON_STATE $TENON_MESSAGE\" >>\"$OUT/told\"'");
    world.start("t");
    assert_eq!(world.evidence("told"), "t blocked t needs you (blocked): dev is blocked: Need `a` key\n");
}
