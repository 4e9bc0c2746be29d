//! Landing moves the base branch, and never costs the user an edit.

use super::*;

/// A finished task that changed `code.txt` and added `added.txt`.
fn committed() -> (World, String) {
    let world = World::new();
    ["code.txt", "staged.txt", "unstaged.txt"].iter().for_each(|name| world.write(name, "old\n"));
    world.write(".gitignore", "ignored\n");
    let script =
        "cp code.txt $OUT/seen; [ $N = 1 ] && echo task >code.txt; [ $N = 3 ] && echo both >code.txt; touch added.txt";
    solo(&world, "[gates.test]\nrun = 'ls >$OUT/gated'", ALL, script);
    let commit = run_to_commit(&world);
    (world, commit)
}

#[test]
fn staged_unstaged_and_untracked_edits_survive() {
    let (world, commit) = committed();
    sh(
        &world,
        "git config merge.autoStash true; git config merge.ff false; echo staged >staged.txt; git add staged.txt",
    );
    let edits =
        [("staged.txt", "staged\nand more"), ("unstaged.txt", "mine\r\n"), ("untracked", "\0"), ("ignored", "x")];
    edits.iter().for_each(|(name, text)| world.write(name, text));
    let before = world.git(&["status", "--porcelain"]);
    world.ok(&["land", TASK]);
    assert_eq!((world.git(&["rev-parse", "main"]), read(world.repo.join("code.txt"))), (commit, "task\n".into()));
    assert_eq!((world.git(&["status", "--porcelain"]), world.git(&["show", ":staged.txt"])), (before, "staged".into()));
    edits.iter().for_each(|(name, text)| assert_eq!(read(world.repo.join(name)), *text));
}

#[test]
fn the_users_edits_survive_an_approval_that_lands() {
    let world = World::new();
    solo(&world, "", ALL, "touch new");
    let tree = run_to(&world, "sign-off")["tree"].take();
    sh(&world, "echo staged >staged; git add staged; echo more >>staged; echo mine >>README.md; echo loose >untracked");
    let edits = || sh(&world, "git status --porcelain; git diff; git diff --cached; cat untracked");
    let before = edits();
    world.ok(&["approve", TASK, "--tree", tree.as_str().unwrap(), "--land"]);
    assert_eq!((edits(), changed(&world, "main")), (before, vec!["new".to_owned()]));
}

#[test]
fn an_overlap_is_refused_naming_the_checkout_and_the_file() {
    let (world, commit) = committed();
    let base = world.git(&["rev-parse", "main"]);
    for (edit, file) in [
        ("echo mine >code.txt", "code.txt"),
        ("echo mine >code.txt; git add code.txt", "code.txt"),
        ("rm code.txt", "code.txt"),
        ("echo mine >added.txt", "added.txt"),
        ("echo added.txt >.git/info/exclude; echo mine >added.txt", "added.txt"),
    ] {
        sh(&world, edit);
        let state = || sh(&world, "git status --porcelain; cat *.txt");
        let before = state();
        let message = world.refused(&["land", TASK]);
        assert!(message.contains(world.repo.to_str().unwrap()) && message.contains(file), "{edit}: {message}");
        assert_eq!((world.git(&["rev-parse", "main"]), state()), (base.clone(), before));
        sh(&world, "git reset -q --hard; rm -f added.txt");
    }
    world.ok(&["land", TASK]);
    assert_eq!(world.git(&["rev-parse", "main"]), commit);
}

#[test]
fn the_base_is_found_wherever_it_is_checked_out() {
    let (world, commit) = committed();
    sh(&world, "git switch -qc other; git worktree add -q ../second main");
    world.ok(&["land", TASK]);
    assert_eq!(world.git(&["rev-parse", "main"]), commit);
    assert_eq!(sh(&world, "cat code.txt ../second/code.txt; git -C ../second status --porcelain"), "old\ntask");
}

#[test]
fn a_base_that_is_not_checked_out_moves_unless_it_is_being_rebased() {
    let (world, commit) = committed();
    sh(&world, "GIT_SEQUENCE_EDITOR='sed -i s/^pick/edit/' git rebase -qi HEAD^");
    assert!(world.refused(&["land", TASK]).contains("main"));
    sh(&world, "git rebase --abort; git switch -qc other");
    world.ok(&["land", TASK]);
    assert_eq!((world.git(&["rev-parse", "main"]), read(world.repo.join("code.txt"))), (commit, "old\n".into()));
}

#[test]
fn a_landing_that_was_cut_short_or_done_by_hand_completes() {
    for begun in ["git read-tree -m -u HEAD tenon/job", "git merge -q --no-ff tenon/job -m Mine"] {
        let (world, commit) = committed();
        sh(&world, begun);
        world.ok(&["land", TASK]);
        world.git(&["merge-base", "--is-ancestor", &commit, "main"]);
        assert_eq!(world.git(&["status", "--porcelain"]), "");
    }
}

#[test]
fn files_that_git_left_half_written_are_not_taken_for_the_users_work() {
    let (world, commit) = committed();
    sh(
        &world,
        "git config filter.full.required true; git config filter.full.clean cat; git config filter.full.smudge false
                mkdir -p .git/info; echo 'code.txt filter=full' >.git/info/attributes",
    );
    let refusal = world.refused(&["land", TASK]);
    assert!(refusal.contains("Git stopped while writing added.txt, code.txt, where you had no edits"), "{refusal}");
    sh(&world, "rm .git/info/attributes; git stash push -qu -- added.txt code.txt; touch .git/index.lock");
    assert!(!world.refused(&["land", TASK]).contains("Git stopped while writing"));
    sh(&world, "rm .git/index.lock");
    world.ok(&["land", TASK]);
    assert_eq!((world.git(&["rev-parse", "main"]), world.git(&["status", "--porcelain"])), (commit, String::new()));
}

#[test]
fn a_moved_base_is_merged_gated_and_signed_off_even_after_cleaning() {
    let (world, commit) = committed();
    sh(&world, "touch theirs.txt; git add .; git commit -qm Theirs");
    let base = world.git(&["rev-parse", "main"]);
    world.ok(&["clean"]);
    world.run(&["land", TASK]);
    world.wait_for(TASK, "sign-off");
    assert_eq!(world.git(&["rev-parse", "main"]), base);
    assert!(world.evidence("gated").contains("theirs.txt") && world.evidence("gated").contains("added.txt"));
    assert!(world.worktree(TASK).join("theirs.txt").exists());
    let merge = finish(&world);
    assert_eq!(world.git(&["log", "-1", "--format=%H %P", "main"]), format!("{merge} {commit} {base}"));
}

#[test]
fn a_conflict_goes_back_to_the_writer_until_the_markers_are_gone() {
    let (world, _) = committed();
    sh(&world, "echo theirs >code.txt; git commit -qam Theirs");
    world.run(&["land", TASK]);
    world.ok(&["wait", TASK]);
    assert_ne!(world.status(TASK)["waiting"], "sign-off");
    assert!(world.evidence("seen").contains("<<<<<<<"));
    world.ok(&["send", TASK, "build", "-m", "Resolve it"]);
    finish(&world);
    assert_eq!(read(world.repo.join("code.txt")), "both\n");
}

#[test]
fn a_merge_does_not_overwrite_an_edit_in_the_worktree() {
    let (world, _) = committed();
    sh(&world, "echo theirs >staged.txt; git commit -qam Theirs");
    let worktree = world.worktree(TASK);
    ["staged.txt", "unstaged.txt"].iter().for_each(|name| fs::write(worktree.join(name), "mine\n").unwrap());
    world.run(&["land", TASK]);
    assert!(world.wait_for(TASK, "paused").to_string().contains("staged.txt"));
    assert_eq!(read(worktree.join("staged.txt")), "mine\n");
    fs::remove_file(worktree.join("staged.txt")).unwrap();
    world.ok(&["resume", TASK]);
    world.wait_for(TASK, "sign-off");
    assert_eq!(
        (read(worktree.join("staged.txt")), read(worktree.join("unstaged.txt"))),
        ("theirs\n".into(), "mine\n".into())
    );
}

#[test]
fn commits_that_the_user_added_to_the_branch_are_neither_landed_nor_dropped() {
    let (world, _) = committed();
    world.ok(&["clean"]);
    let mine = sh(
        &world,
        "git switch -q tenon/job; git commit -q --allow-empty -m Mine; git rev-parse HEAD; git switch -q main",
    );
    sh(&world, "git commit -q --allow-empty -m Moved");
    assert!(world.refused(&["land", TASK]).contains("changed since its sign-off"));
    assert_eq!(world.git(&["rev-parse", "tenon/job"]), mine);
}

#[test]
fn the_post_merge_hook_runs_in_the_users_checkout_and_may_fail() {
    let (world, commit) = committed();
    world.write_executable(
        ".git/hooks/post-merge",
        "#!/bin/sh\necho $1 $(cat code.txt) >>ignored; echo trouble; exit 1\n",
    );
    world.ok(&["land", TASK]);
    assert_eq!((world.git(&["rev-parse", "main"]), read(world.repo.join("ignored"))), (commit, "0 task\n".into()));
    assert_eq!(read(task_folder(&world).join("post-merge.log")), "trouble\n");
}

#[test]
fn an_approved_commit_still_lands_after_its_merge_was_aborted() {
    for (then, files) in [
        (":", "added.txt theirs.txt"),
        ("git reset -q --hard HEAD^", "added.txt"),
        ("git reset -q --hard HEAD^; touch other.txt; git add .; git commit -qm Other", "added.txt other.txt"),
    ] {
        let (world, commit) = committed();
        sh(&world, "touch theirs.txt; git add .; git commit -qm Theirs");
        world.ok(&["land", TASK]);
        world.wait_for(TASK, "sign-off");
        world.ok(&["abort", TASK]);
        assert_eq!(world.status(TASK)["state"], "aborted");
        sh(&world, then);
        world.ok(&["land", TASK]);
        if world.status(TASK)["landed"] == false {
            finish(&world);
        }
        world.git(&["merge-base", "--is-ancestor", &commit, "main"]);
        assert_eq!(sh(&world, "echo $(git ls-files added.txt other.txt theirs.txt)"), files);
    }
}

#[test]
fn what_a_role_did_to_an_aborted_merge_is_audited_when_it_is_taken_up() {
    let world = World::new();
    let script = "[ $N = 2 ] && echo obey >AGENTS.md && echo >$OUT/begun && await never; echo $N >code.txt";
    solo(&world, "", ALL, script);
    run_to_commit(&world);
    sh(&world, "echo theirs >code.txt; git add .; git commit -qm Theirs");
    world.ok(&["land", TASK]);
    world.evidence("begun");
    world.ok(&["abort", TASK]);
    world.ok(&["land", TASK]);
    assert_eq!(flagged(&world.wait_for(TASK, "sign-off")), ["AGENTS.md"]);
    finish(&world);
    assert_eq!(sh(&world, "cat code.txt; ls"), "3\nREADME.md\ncode.txt");
}
