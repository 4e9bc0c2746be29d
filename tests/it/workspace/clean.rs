//! `clean` and `abort` give disk back and lose no work.

use super::*;

fn ignoring() -> World {
    let world = World::new();
    world.write(".gitignore", "notes/\nnode_modules/\n*.big\n");
    world
}

#[test]
fn a_landed_task_leaves_only_its_records() {
    let world = ignoring();
    solo(&world, "[gates.test]\nrun = 'true'", ALL, "touch new; mkdir node_modules; touch node_modules/dep");
    run_to_commit(&world);
    world.ok(&["land", TASK]);
    let shown = world.json(&["clean", "--dry-run", "--json"]);
    assert!(shown["tasks"][0]["worktree"].as_u64() > Some(0) && shown["checkouts"].as_u64() > Some(0));
    assert!(world.worktree(TASK).exists() && world.ok(&["clean", "-n"]).contains("can be removed"));

    let cleaned = world.json(&["clean", "--json"]);
    assert!(cleaned["freed"].as_u64() > Some(0) && cleaned["tasks"][0]["set_aside"].is_null(), "{cleaned}");
    assert_eq!(sh(&world, "git worktree list | wc -l; git branch --format='%(refname)'"), "1\nrefs/heads/main");
    assert_eq!(world.status(TASK)["state"], "done");
    world.ok(&["clean", "--history"]);
    assert!(!task_folder(&world).join("launches").exists());
    assert_eq!(world.git(&["for-each-ref", "refs/tenon/snapshots/job/[0-9]*"]), "");
    assert!(world.ok(&["diff", TASK]).contains("new"));
}

#[test]
fn a_commit_that_has_not_landed_keeps_its_branch() {
    let world = ignoring();
    solo(&world, "", ALL, "touch new");
    let commit = run_to_commit(&world);
    assert!(world.ok(&["clean", "--history"]).contains("branch kept"));
    assert_eq!(world.git(&["rev-parse", "tenon/job"]), commit);
    world.ok(&["land", TASK]);
    assert!(world.repo.join("new").exists());
}

#[test]
fn an_aborted_tasks_work_is_saved_before_its_worktree_goes() {
    let world = ignoring();
    let script =
        "echo draft >draft; mkdir notes; echo idea >notes/idea; git init -q inner; echo >$OUT/begun; await never";
    solo(&world, "", ALL, script);
    world.start(TASK);
    world.evidence("begun");
    let worktree = world.worktree(TASK);
    assert!(world.refused(&["clean", TASK]).contains("tenon abort job"));
    world.ok(&["abort", TASK]);
    assert_eq!(read(worktree.join("draft")), "draft\n");

    let cleaned = &world.json(&["clean", "--history", "--json"])["tasks"][0];
    assert!(!worktree.exists());
    sh(&world, &format!("git gc -q --prune=now; git restore --source={} .", cleaned["saved"]));
    assert_eq!(read(world.repo.join("draft")), "draft\n");
    let kept = Path::new(cleaned["set_aside"].as_str().unwrap());
    assert_eq!(read(kept.join("1/notes/idea")), "idea\n");
    assert!(kept.join("1/inner/.git/HEAD").exists());
}

#[test]
fn what_cannot_be_saved_keeps_the_worktree_until_forced() {
    for (edit, named) in
        [("head -c 20000000 /dev/zero >data.big", "data.big"), ("echo mine >vendor/lib/lib.txt", "vendor/lib")]
    {
        let world = ignoring();
        add_submodule(&world);
        solo(&world, "", ALL, "touch new");
        run_to_commit(&world);
        let worktree = world.worktree(TASK);
        sh(&world, &format!("cd {worktree:?}; {edit}"));
        let ran = world.run(&["clean"]);
        assert!(ran.code == 1 && ran.stdout.contains(named) && worktree.exists(), "{}", ran.stdout);
        world.ok(&["clean", "--force"]);
        assert!(!worktree.exists());
    }
}

#[test]
fn a_worktree_can_be_cleaned_from_inside_it() {
    let world = ignoring();
    solo(&world, "[gates.test]\nrun = 'true'", ALL, "touch new");
    run_to_commit(&world);
    let worktree = world.worktree(TASK);
    let output = world.command(crate::support::TENON).arg("clean").current_dir(&worktree).output().unwrap();
    assert!(output.status.success() && !worktree.exists(), "{output:?}");
}

#[test]
fn a_checkout_in_use_is_left_alone() {
    let world = ignoring();
    let config = "[gates.test]\nrun = 'echo >$OUT/begun; until [ -e $OUT/go ]; do sleep 0.02; done; test -e README.md'";
    solo(&world, config, ALL, "touch new");
    world.start(TASK);
    world.evidence("begun");
    world.ok(&["clean"]);
    world.release("go");
    world.wait_for(TASK, "sign-off");
}

#[test]
fn only_the_latest_ended_tasks_keep_their_worktrees() {
    let world = ignoring();
    solo(&world, "", ALL, "echo $TENON_TASK >name");
    for id in (0..=11).map(|number| format!("t{number}")) {
        world.start(&id);
        world.wait_for(&id, "sign-off");
        world.ok(&["abort", &id]);
    }
    let worktrees = state_folder(&world).join("worktrees");
    crate::support::until("the oldest to go", || (!worktrees.join("t0").exists()).then_some(()));
    assert!(worktrees.join("t2").exists());
    assert_eq!(
        sh(&world, "git show $(git for-each-ref --format='%(refname)' 'refs/tenon/snapshots/t0/saved-*'):name"),
        "t0"
    );
}

#[test]
fn the_files_are_deleted_in_the_background_even_from_closed_folders() {
    let mut world = ignoring();
    let script =
        "touch new; mkdir -p node_modules/a/b; touch node_modules/a/b/c; chmod 500 node_modules/a/b node_modules/a";
    solo(
        &world,
        "[gates.test]\nrun = 'mkdir -p notes/a/b; touch notes/a/b/c; chmod 0 notes/a/b notes/a; true'",
        ALL,
        script,
    );
    world.hand_to_ordinary_user();
    world.start(TASK);
    let tree = world.wait_for(TASK, "sign-off")["tree"].take();
    world.ok(&["approve", TASK, "--tree", tree.as_str().unwrap()]);
    world.ok(&["clean"]);
    let left =
        || walkdir::WalkDir::new(state_folder(&world)).into_iter().any(|it| it.is_ok_and(|it| it.file_name() == "a"));
    crate::support::until("the files to go", || (!left()).then_some(()));
}

#[test]
fn what_could_not_be_deleted_in_the_background_is_reported_and_holds_up_nothing_else() {
    let mut world = World::new();
    let trash = state_folder(&world).join("trash");
    ('a'..='z').for_each(|name| crate::support::put(&trash.join(format!("{name}/file")), ""));
    world.hand_to_ordinary_user();
    // As a container leaves its files. Only root can give one away, so others close the trash itself.
    let is_root = rustix::process::geteuid().is_root();
    let first = fs::read_dir(&trash).unwrap().next().unwrap().unwrap().path();
    let set_mode = |mode| fs::set_permissions(&trash, std::os::unix::fs::PermissionsExt::from_mode(mode)).unwrap();
    if is_root {
        std::os::unix::fs::chown(&first, Some(0), None).unwrap()
    } else {
        set_mode(0o500)
    }

    let ran = world.run(&["clean"]);
    assert!(ran.code == 1 && ran.stdout.contains(&format!("cannot remove {}", first.display())), "{}", ran.stdout);
    let files = walkdir::WalkDir::new(&trash).into_iter().flatten().filter(|it| it.file_name() == "file");
    assert_eq!(files.count(), usize::from(is_root));

    set_mode(0o700);
    world.hand_to_ordinary_user();
    world.ok(&["clean"]);
    assert!(!first.exists());
}
