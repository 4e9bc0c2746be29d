//! The commit is the user's own, with their hooks and signing, and holds exactly the approved tree.

use super::*;
use crate::support::{TENON, is_running, until};

fn with_hook(name: &str, script: &str) -> World {
    let world = World::new();
    solo(&world, "", ALL, "echo raw >code.txt");
    world.write_executable(&format!(".git/hooks/{name}"), &format!("#!/bin/sh\n{script}\n"));
    world
}

/// Approves, which must fail and leave the task open, and gives the message.
#[track_caller]
fn refused_approval(world: &World) -> String {
    let status = world.wait_for(TASK, "sign-off");
    let message = world.refused(&["approve", TASK, "--tree", status["tree"].as_str().unwrap()]);
    assert_eq!(world.wait_for(TASK, "sign-off")["commit"], Value::Null);
    assert_eq!(world.git(&["rev-parse", "tenon/job"]), world.git(&["rev-parse", "main"]));
    assert_eq!(world.git(&["rev-list", "--all", "--not", "main"]), "");
    message
}

#[test]
fn a_failing_hook_shows_its_output_and_the_task_stays_open() {
    let world = with_hook("pre-commit", "test -e $OUT/fixed && exit; echo on stdout; echo on stderr >&2; exit 1");
    world.start(TASK);
    assert!(refused_approval(&world).contains("on stdout\non stderr"));
    world.release("fixed");
    assert_eq!(changed(&world, &finish(&world)), ["code.txt"]);
}

#[test]
fn a_hook_that_rewrites_a_file_brings_its_version_back_for_sign_off() {
    for then in ["git add code.txt", "true", "exit 1"] {
        let world = with_hook("pre-commit", &format!("grep -q tidy code.txt && exit; echo tidy >code.txt; {then}"));
        world.start(TASK);
        assert!(refused_approval(&world).contains("a hook rewrote code.txt"), "{then}");
        assert!(world.ok(&["diff", TASK]).contains("+tidy"), "{then}");
        assert_eq!(world.git(&["show", &format!("{}:code.txt", finish(&world))]), "tidy");
    }
}

#[test]
fn a_hook_that_adds_a_commit_commits_nothing() {
    let world = with_hook("post-commit", "git -c core.hooksPath=/dev/null commit -q --allow-empty -m More");
    world.start(TASK);
    assert!(refused_approval(&world).contains("a commit of its own"));
}

#[test]
fn a_message_hook_may_add_to_the_message() {
    let world = with_hook("commit-msg", "echo 'Change-Id: 1' >>$1");
    world.git(&["config", "commit.cleanup", "strip"]);
    let tree = run_to(&world, "sign-off")["tree"].as_str().unwrap().to_owned();
    world.ok(&["approve", TASK, "--tree", &tree, "-m", "#12 Fix $(it)"]);
    assert_eq!(
        world.git(&["log", "-1", "--format=%an: %B", "tenon/job"]),
        "Test: #12 Fix $(it)\n\nTenon-Task: job\nChange-Id: 1"
    );
}

#[test]
fn hooks_meet_nothing_that_a_role_or_a_gate_left_in_ignored_files() {
    let world = World::new();
    world.write(".gitignore", "tools/\n");
    let config = "setup = 'mkdir -p tools; echo \"echo installed\" >tools/lint'\n[gates.test]\nrun = 'echo \"echo gate\" >tools/lint'";
    solo(&world, config, ALL, "echo 'echo role' >tools/lint; touch new");
    world.write_executable(".git/hooks/pre-commit", "#!/bin/sh\nsh tools/lint >$OUT/linted\n");
    run_to_commit(&world);
    assert_eq!(world.evidence("linted"), "installed\n");
}

#[test]
fn hooks_in_a_folder_named_from_the_git_folder_run() {
    let world = with_hook("pre-commit", "echo ran >$OUT/hook");
    world.git(&["config", "core.hooksPath", ".git/hooks"]);
    run_to_commit(&world);
    assert_eq!(world.evidence("hook"), "ran\n");
}

fn tool(path: &str) -> String {
    format!("{}/target/tools/{path}", env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn husky_hooks_run_although_its_scripts_are_untracked() {
    let world = World::new();
    solo(&world, "", ALL, " mkdir -p .husky/_; echo '*' >.husky/_/.gitignore; touch .husky/_/h new");
    world.write(".husky/pre-commit", "git diff --cached --name-only >$OUT/staged; test -e $OUT/fixed\n");
    world.commit_all();
    let mut husky = world.command(which::which("node").unwrap());
    assert!(husky.arg(tool("husky/node_modules/husky/bin.js")).status().unwrap().success());
    world.start(TASK);
    assert!(refused_approval(&world).contains("husky - pre-commit script failed"));
    world.release("fixed");
    finish(&world);
    assert_eq!(world.evidence("staged"), "new\n");
}

#[test]
fn the_pre_commit_framework_checks_and_fixes_the_staged_files() {
    let world = World::new();
    let hooks =
        "repos:\n- repo: local\n  hooks:\n  - {id: trim, name: trim, language: system, entry: \"sed -i 's/ *$//'\"}\n";
    world.write(".pre-commit-config.yaml", hooks);
    solo(&world, "", ALL, "echo 'loose  ' >code.txt");
    sh(&world, &format!("{:?} install", tool("pre-commit/bin/pre-commit")));
    world.start(TASK);
    assert!(refused_approval(&world).contains("files were modified by this hook"));
    assert_eq!(sh(&world, &format!("git show {}:code.txt | wc -c", finish(&world))), "6");
}

#[test]
fn the_commit_is_signed_with_the_users_key() {
    let world = World::new();
    solo(&world, "", ALL, "touch new");
    sh(
        &world,
        "git config gpg.format ssh; git config commit.gpgSign true; git config user.signingKey $HOME/key
         git config gpg.ssh.allowedSignersFile $HOME/signers",
    );
    world.start(TASK);
    assert!(refused_approval(&world).contains("key"));
    sh(
        &world,
        "ssh-keygen -q -t ed25519 -N '' -f $HOME/key; echo \"test@example.invalid $(cat $HOME/key.pub)\" >$HOME/signers",
    );
    world.git(&["verify-commit", &finish(&world)]);
}

#[test]
fn the_users_checkout_is_untouched_and_the_worktree_is_clean_after_a_commit() {
    let world = World::new();
    solo(&world, "", ALL, "echo more >>README.md");
    let users = || (fs::read(world.repo.join(".git/index")).unwrap(), world.git(&["rev-parse", "HEAD"]));
    let before = users();
    run_to_commit(&world);
    assert_eq!(users(), before);
    assert_eq!(sh(&world, &format!("cd {:?}; git status --porcelain --branch", world.worktree(TASK))), "## tenon/job");
    world.git(&["fsck", "--no-dangling"]);
}

#[test]
fn hooks_see_the_tasks_branch() {
    let world =
        with_hook("commit-msg", "echo \"On: $(git symbolic-ref --short HEAD) $(git branch --show-current)\" >>$1");
    let commit = run_to_commit(&world);
    assert!(world.git(&["log", "-1", "--format=%B", &commit]).ends_with("On: tenon/job tenon/job"));
    assert_eq!(world.git(&["rev-list", "main..tenon/job"]), commit);
}

#[test]
fn a_server_that_dies_during_the_commit_leaves_none_and_a_repeat_makes_one() {
    let world = with_hook("post-commit", "echo >$OUT/committed; until test -e $OUT/go; do sleep 0.05; done");
    let tree = run_to(&world, "sign-off")["tree"].as_str().unwrap().to_owned();
    std::thread::scope(|scope| {
        scope.spawn(|| world.run(&["approve", TASK, "--tree", &tree]));
        world.evidence("committed");
        world.kill_server();
        world.release("go");
    });
    assert_eq!(world.git(&["rev-list", "main..tenon/job"]), "");
    world.ok(&["resume", TASK]);
    world.wait_for(TASK, "done");
    assert_eq!(world.git(&["rev-list", "--count", "main..tenon/job"]), "1");
}

#[test]
fn a_client_that_dies_during_the_commit_leaves_none_and_a_repeat_makes_one() {
    let world = with_hook("post-commit", "echo >$OUT/committed; until test -e $OUT/go; do sleep 0.05; done");
    let tree = run_to(&world, "sign-off")["tree"].as_str().unwrap().to_owned();
    let mut client = world.command(TENON).args(["approve", TASK, "--tree", &tree]).spawn().unwrap();
    world.evidence("committed");
    client.kill().unwrap();
    client.wait().unwrap();
    world.wait_for(TASK, "interrupted");
    assert_eq!(world.git(&["rev-list", "main..tenon/job"]), "");
    world.release("go");
    world.ok(&["resume", TASK]);
    world.wait_for(TASK, "done");
    assert_eq!(world.git(&["rev-list", "--count", "main..tenon/job"]), "1");
}

#[test]
fn client_and_server_that_both_die_during_the_commit_leave_one_commit_or_none_if_it_is_rejected() {
    for (hook, answer, commits) in [
        ("pre-commit", &["resume", TASK][..], "1"),
        ("post-commit", &["resume", TASK], "1"),
        ("post-commit", &["reject", TASK, "-m", "Again"], "0"),
    ] {
        let world = with_hook(
            hook,
            "test -e $OUT/git && exit; echo $PPID >$OUT/git; until test -e $OUT/go; do sleep 0.05; done",
        );
        let tree = run_to(&world, "sign-off")["tree"].as_str().unwrap().to_owned();
        let mut client = world.command(TENON).args(["approve", TASK, "--tree", &tree]).spawn().unwrap();
        let git = world.evidence("git").trim().parse().unwrap();
        // The client waits for git, and so does nothing about the server's death.
        world.kill_server();
        client.kill().unwrap();
        client.wait().unwrap();
        world.release("go");
        until("the orphaned git to end", || (!is_running(git)).then_some(()));
        assert_eq!(world.wait_for(TASK, "interrupted")["commit"], Value::Null);

        world.ok(answer);
        let status = world.wait_for(TASK, if commits == "1" { "done" } else { "sign-off" });
        assert_eq!(world.git(&["rev-list", "--count", "--all", "--not", "main"]), commits, "{hook} {answer:?}");
        assert_eq!(world.git(&["rev-list", "main..tenon/job"]), status["commit"].as_str().unwrap_or_default());
        assert!(flagged(&status).is_empty());
    }
}
