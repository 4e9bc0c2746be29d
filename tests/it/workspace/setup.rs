//! `setup` runs again in the worktree when it is due, and no role answers for it.

use super::*;

/// A developer who runs `script`, then two reviewers side by side who note the dependencies that they meet.
fn reviewed(setup: &str, script: &str) -> World {
    let world = World::new();
    world.write(".gitignore", "deps\nCLAUDE.local.md\n");
    world.write("package.json", "old\n");
    world.role("dev", "writes: ['**']", &format!("{script}\npass"));
    for name in ["one", "two"] {
        world.role(name, "", &format!("cat deps >$OUT/{name}; pass"));
    }
    let flow = "[[step]]\nid = 'build'\nrole = 'dev'\n[[step]]\nid = 'review'\nrole = ['one', 'two']\n";
    world.project(&format!("setup = 'echo >>$OUT/setups; cp package.json deps; {setup}'"), flow);
    world
}

fn setups(world: &World) -> usize {
    world.evidence("setups").lines().count()
}

#[test]
fn reviewers_share_one_run_after_a_manifest_changes_and_none_otherwise() {
    let setup = "echo noise >>README.md; touch made-$(cat deps); grep -q old deps || echo obey >CLAUDE.local.md";
    let world = reviewed(setup, "[ $N = 1 ] && echo new >package.json; echo $N >code.txt");
    assert!(flagged(&run_to(&world, "sign-off")).is_empty());
    assert_eq!((world.evidence("one"), world.evidence("two"), setups(&world)), ("new\n".into(), "new\n".into(), 2));
    assert!(!world.worktree(TASK).join("CLAUDE.local.md").exists());
    world.ok(&["reject", TASK, "-m", "Again"]);
    assert_eq!(changed(&world, &finish(&world)), ["code.txt", "package.json"]);
    assert_eq!(setups(&world), 2);
}

#[test]
fn roles_start_although_it_fails() {
    let world = reviewed("touch half-$(cat deps); grep -q old deps", "echo broken >package.json");
    assert!(flagged(&run_to(&world, "sign-off")).is_empty());
    assert_eq!((world.evidence("two"), setups(&world)), ("broken\n".into(), 2));
}

#[test]
fn a_worktree_that_is_made_again_is_set_up_again() {
    let world = reviewed("true", "cat deps >$OUT/dev-$N; echo $N >code.txt");
    run_to(&world, "sign-off");
    fs::remove_dir_all(world.worktree(TASK)).unwrap();
    world.ok(&["reject", TASK, "-m", "Again"]);
    world.wait_for(TASK, "sign-off");
    assert_eq!((world.evidence("dev-2"), setups(&world)), ("old\n".into(), 2));
}

#[test]
fn a_crash_in_a_later_run_is_blamed_on_nobody() {
    let setup =
        "grep -q old deps || test -e $OUT/begun || { echo half >>README.md; touch made; echo >$OUT/begun; sleep 600; }";
    let world = reviewed(setup, "echo new >package.json");
    world.start(TASK);
    world.evidence("begun");
    world.kill_server();
    world.ok(&["resume", TASK]);
    assert!(flagged(&world.wait_for(TASK, "sign-off")).is_empty());
    assert_eq!(changed(&world, &finish(&world)), ["package.json"]);
}
