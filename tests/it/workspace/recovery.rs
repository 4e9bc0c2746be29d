//! Each job can be run again, whatever a crash left behind.

use super::*;
use crate::support::put;

#[test]
fn edits_survive_a_crash_an_emptied_temp_folder_and_cleaning() {
    let mut world = World::new();
    let temp = world.root.join("tmp");
    fs::create_dir(&temp).unwrap();
    world.env.insert("TMPDIR".into(), temp.display().to_string());
    solo(&world, "", ALL, "[ $N = 1 ] && echo hours >work && echo >$OUT/begun && await never");
    world.start(TASK);
    world.evidence("begun");
    world.kill_server();
    sh(&world, "rm -rf ../tmp/* ../run/*");
    assert!(world.ok(&["clean"]).contains("in use"));
    assert_eq!(read(world.worktree(TASK).join("work")), "hours\n");
    world.ok(&["resume", TASK]);
    assert_eq!(changed(&world, &finish(&world)), ["work"]);
}

#[test]
fn a_crash_during_setup_leaves_nothing_for_the_role_to_answer_for() {
    let world = World::new();
    let config = "setup = 'echo half >>README.md; touch made; test -e $OUT/begun || { echo >$OUT/begun; sleep 600; }'";
    solo(&world, config, r#"["new"]"#, "touch new");
    world.start(TASK);
    world.evidence("begun");
    world.kill_server();
    world.ok(&["resume", TASK]);
    assert_eq!(changed(&world, &finish(&world)), ["new"]);
}

#[test]
fn stale_locks_an_empty_index_and_a_pruned_worktree_are_mended() {
    let world = World::new();
    solo(&world, "[gates.test]\nrun = 'git status'", ALL, "echo $N >new");
    run_to(&world, "sign-off");
    world.kill_server();
    for number in 1..9 {
        put(&world.repo.join(format!(".git/refs/tenon/snapshots/job/{number}.lock")), "");
    }
    let indexes = format!("find {:?} -name 'index-*' -exec truncate -s 0 {{}} +", state_folder(&world));
    sh(&world, &format!("touch .git/refs/heads/tenon/job.lock; rm -r .git/worktrees; {indexes}"));
    world.ok(&["reject", TASK, "-m", "Again"]);
    assert!(flagged(&world.wait_for(TASK, "sign-off")).is_empty());
    assert_eq!(world.git(&["show", &format!("{}:new", finish(&world))]), "2");
}

#[test]
fn a_deleted_worktree_is_made_again_from_its_snapshot_after_a_garbage_collection() {
    let world = World::new();
    solo(&world, "", ALL, "echo $N >>work");
    run_to(&world, "sign-off");
    sh(&world, &format!("rm -r {:?}; git worktree prune; git gc -q --prune=now", world.worktree(TASK)));
    world.ok(&["reject", TASK, "-m", "Again"]);
    assert_eq!(world.git(&["show", &format!("{}:work", finish(&world))]), "1\n2");
}

#[test]
fn a_commit_that_the_user_makes_in_the_worktree_counts_as_their_edit() {
    let world = World::new();
    solo(&world, "", r#"["new"]"#, "echo $N >new");
    run_to(&world, "sign-off");
    sh(&world, &format!("cd {:?}; touch mine; git add .; git commit -qm Mine", world.worktree(TASK)));
    world.ok(&["reject", TASK, "-m", "Again"]);
    assert!(flagged(&world.wait_for(TASK, "sign-off")).is_empty());
    assert_eq!(changed(&world, &finish(&world)), ["mine", "new"]);
}
