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

/// A `git` that kills the server, once, when it is about to run `command` on the task's worktree.
fn crash_at(world: &mut World, command: &str) {
    let script = format!(
        "#!/bin/sh\ncase \"$PWD $*\" in */worktrees/job\\ *'{command}'*) if rm $OUT/armed 2>/dev/null; then
        exec 2>/dev/null; kill -9 $PPID; echo half >tests/a; touch $GIT_INDEX_FILE.lock; echo >$OUT/crashed; exit 1; fi;; esac
        PATH=${{PATH#*:}} exec git \"$@\"\n"
    );
    world.write_executable("../bin/git", &script);
    world.env.insert("PATH".into(), format!("{}/bin:{}", world.root.display(), world.env["PATH"]));
}

#[test]
fn a_crash_in_the_middle_of_a_checkout_an_audit_or_a_restore_is_mended() {
    for (command, armed_by_role) in [("read-tree", false), ("write-tree", true), ("read-tree --reset -u", true)] {
        let mut world = World::new();
        world.write("tests/a", "strict\n");
        let arm = if armed_by_role { "touch $OUT/armed" } else { ":" };
        solo(&world, "", NOT_TESTS, &format!("echo work >new; [ $N = 1 ] && echo lax >tests/a && {arm}"));
        crash_at(&mut world, command);
        if !armed_by_role {
            world.release("armed");
        }
        world.run(&["new", "Work", "--id", TASK]);
        world.evidence("crashed");
        world.wait_for(TASK, "interrupted");
        world.ok(&["resume", TASK]);
        assert_eq!(flagged(&world.wait_for(TASK, "tries")), ["tests/a"], "{command}");
        assert_eq!(read(world.worktree(TASK).join("tests/a")), "strict\n", "{command}");
        world.ok(&["retry", TASK]);
        assert_eq!(changed(&world, &finish(&world)), ["new"], "{command}");
    }
}
