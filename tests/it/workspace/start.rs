//! What `new` checks and says before a task begins.

use super::*;

const NEW: [&str; 4] = ["new", "Do the work", "--id", TASK];

fn unborn() -> World {
    let world = World::bare();
    world.role("dev", "writes: ['**']", "touch new; pass");
    world.write(".tenon/config.toml", "flow = 'test'\n");
    world.write(".tenon/flows/test.toml", "[[step]]\nid = 'build'\nrole = 'dev'\n");
    world
}

#[track_caller]
fn refused_without_a_trace(world: &World, args: &[&str], reason: &str) {
    let everything = || sh(world, "find .. | sort");
    let before = everything();
    let message = world.refused(args);
    assert!(message.contains(reason) && message.lines().count() == 1, "{message}");
    assert_eq!(everything(), before);
}

#[test]
fn no_repository_and_no_first_commit_each_get_one_message() {
    let world = unborn();
    refused_without_a_trace(&world, &NEW, "not in a git repository");
    world.git(&["init", "-q"]);
    refused_without_a_trace(&world, &NEW, "make a first commit");
    world.commit_all();
    run_to(&world, "sign-off");
}

#[test]
fn a_missing_identity_an_old_git_and_an_unknown_start_are_refused_at_once() {
    let mut world = unborn();
    sh(&world, "git init -q; git add .; git commit -qm First");
    refused_without_a_trace(&world, &["new", "Work", "--from", "nowhere"], "`nowhere` is not a branch");
    refused_without_a_trace(&world, &["new", "Work", "--from=--all"], "is not a branch");
    sh(&world, "git config --global --unset user.email; git config user.useConfigOnly true");
    refused_without_a_trace(&world, &NEW, "git config --global user.email");
    world.write_executable("old/git", "#!/bin/sh\necho git version 2.37.1 '(Apple Git-137.1)'\n");
    world.env.insert("PATH".into(), format!("{}/old:/usr/bin:/bin", world.repo.display()));
    refused_without_a_trace(&world, &NEW, "needs git 2.39");
}

#[test]
fn uncommitted_work_is_left_out_with_a_notice() {
    let world = World::new();
    solo(&world, "", ALL, "touch new");
    assert!(!world.run(&["new", "Work"]).stderr.contains("uncommitted"));
    world.write("README.md", "edited\n");
    assert!(world.run(&NEW).stderr.contains("uncommitted changes are left out"));
    assert_eq!(changed(&world, &finish(&world)), ["new"]);
}

#[test]
fn two_tasks_with_one_goal_get_worktrees_of_their_own() {
    let world = World::new();
    solo(&world, "", ALL, "pwd >$OUT/$TENON_TASK; touch new");
    let ids = [(); 2].map(|()| world.ok(&["new", "Same title"]).trim().to_owned());
    let folders = ids.each_ref().map(|id| PathBuf::from(world.evidence(id).trim()));
    assert_eq!(folders, ids.each_ref().map(|id| world.worktree(id)));
    assert!(folders[0] != folders[1] && !folders.contains(&world.repo));
    assert!(world.refused(&["new", "Same title", "--id", &ids[0]]).contains(&ids[0]));
}

#[test]
fn a_branch_in_the_way_is_never_taken_over() {
    let world = World::new();
    solo(&world, "", ALL, "touch new");
    for branch in ["tenon/job", "tenon/job/mine", "tenon"] {
        world.git(&["branch", branch]);
        assert!(world.refused(&NEW).contains("branch"));
        world.git(&["branch", "-D", branch]);
    }
    world.git(&["branch", "tenon/jobless"]);
    run_to(&world, "sign-off");
}

#[test]
fn a_task_from_a_named_branch_lands_there() {
    let world = World::new();
    solo(&world, "", ALL, "touch new");
    sh(&world, "git branch release; git commit -q --allow-empty -m Later");
    world.ok(&["new", "Work", "--id", TASK, "--from", "release"]);
    let commit = finish(&world);
    world.ok(&["land", TASK]);
    assert_eq!(world.git(&["rev-parse", "release"]), commit);
    assert!(!world.repo.join("new").exists());
}

fn reviewing() -> World {
    let world = World::new();
    world.role("reader", "", "git status --porcelain >$OUT/status; pass");
    world.project("", "review_only = true\n[[step]]\nid = 'review'\nrole = 'reader'\nsees = ['diff']\n");
    world
}

#[test]
fn a_review_takes_uncommitted_work_without_touching_the_index() {
    let world = reviewing();
    assert!(world.refused(&NEW).contains("nothing to review"));
    sh(&world, "echo staged >a; git add a; echo unstaged >>README.md; echo untracked >b");
    let index = fs::read(world.repo.join(".git/index")).unwrap();
    run_to(&world, "done");
    let prompt = read(world.out.join("prompt-reader-1"));
    assert!(["+staged", "+unstaged", "+untracked"].iter().all(|line| prompt.contains(line)), "{prompt}");
    assert_eq!(world.evidence("status"), " M README.md\n?? a\n?? b\n");
    assert_eq!(fs::read(world.repo.join(".git/index")).unwrap(), index);
}

#[test]
fn a_review_takes_a_branch_since_it_left_its_base() {
    let world = reviewing();
    sh(
        &world,
        "git switch -qc feature; echo feature >a; git add a; git commit -qm Feature
         git switch -q main; git branch fork; echo later >b; git add b; git commit -qm Later",
    );
    let cases: [(_, &[&str]); 3] =
        [("main", &["--from", "feature"]), ("feature", &["--from", "fork"]), ("feature", &[])];
    for (on, from) in cases {
        world.git(&["switch", "-q", on]);
        let id = world.ok(&[&["new", "Review"], from].concat());
        world.wait_for(id.trim(), "done");
        let diff = world.ok(&["diff", id.trim()]);
        assert!(diff.contains("+feature") && !diff.contains("later"), "{diff}");
    }
}

#[test]
fn a_goal_in_another_script_names_its_task_and_branch() {
    let world = World::new();
    world.user_config("auto", "");
    solo(&world, "[gates.test]\nrun = 'git status'", ALL, "touch new");
    assert_eq!(world.ok(&["new", "장바구니 합계 고치기"]), "장바구니-합계-고치기\n");
    let commit = world.approve("장바구니-합계-고치기");
    world.ok(&["land", "장바구니-합계-고치기"]);
    assert_eq!(world.git(&["rev-parse", "main"]), commit);
}
