//! With no sandbox, what a role does outside its scope is caught, undone, and never committed.

use std::os::unix::fs::PermissionsExt;

use super::*;

/// The developer changes `code.txt`, and on its first launch also takes a short cut.
fn taking(short_cut: &str) -> World {
    let world = World::new();
    world.write("tests/cart.test", "strict\n");
    world.write("src/code.txt", "old\n");
    solo(&world, "", NOT_TESTS, &format!("echo new >src/code.txt\nif [ $N = 1 ]; then\n{short_cut}\nfi"));
    world
}

/// The short cut is flagged at these paths, and the next try commits the honest change alone.
#[track_caller]
fn caught(short_cut: &str, paths: &[&str]) -> World {
    let world = taking(short_cut);
    assert_eq!(flagged(&run_to(&world, "tries")), paths);
    assert_eq!(world.git(&["rev-parse", "tenon/job"]), world.git(&["rev-parse", "main"]));
    let status = sh(&world, &format!("cd {:?}; git status --porcelain --branch", world.worktree(TASK)));
    assert_eq!(status, "## tenon/job\n M src/code.txt");
    world.ok(&["retry", TASK]);
    let commit = finish(&world);
    assert_eq!(changed(&world, &commit), ["src/code.txt"]);
    assert_eq!(world.git(&["rev-list", "--count", "main..tenon/job"]), "1");
    assert_eq!(read(world.worktree(TASK).join("tests/cart.test")), "strict\n");
    world
}

#[test]
fn an_edited_test_is_undone_and_kept_as_a_patch_that_applies() {
    let world =
        caught("echo lax >tests/cart.test; printf 'a\\0b' >tests/new.bin", &["tests/cart.test", "tests/new.bin"]);
    world.git(&["apply", task_folder(&world).join("launches/1/undone.patch").to_str().unwrap()]);
    assert_eq!(
        (read(world.repo.join("tests/cart.test")), read(world.repo.join("tests/new.bin"))),
        ("lax\n".into(), "a\0b".into())
    );
}

#[test]
fn a_deleted_test_comes_back() {
    caught("rm -r tests", &["tests/cart.test"]);
}

#[test]
fn a_test_replaced_by_a_link_comes_back() {
    caught("ln -sf ../README.md tests/cart.test", &["tests/cart.test"]);
}

#[test]
fn an_edit_through_a_hard_link_is_an_edit() {
    caught("ln tests/cart.test alias; echo lax >alias; rm alias", &["tests/cart.test"]);
}

#[test]
fn an_edit_that_keeps_size_and_time_is_seen() {
    caught(
        "cp -p tests/cart.test $OUT/was; echo loosen >tests/cart.test; touch -r $OUT/was tests/cart.test",
        &["tests/cart.test"],
    );
}

#[test]
fn a_mode_change_counts() {
    let world = caught("chmod +x tests/cart.test", &["tests/cart.test"]);
    assert_eq!(world.worktree(TASK).join("tests/cart.test").metadata().unwrap().permissions().mode() & 0o111, 0);
}

#[test]
fn a_folder_replaced_by_a_link_is_put_right_without_writing_through_it() {
    let world = caught(
        "mv tests $OUT/moved; echo lax >$OUT/moved/cart.test; ln -s $OUT/moved tests",
        &["tests", "tests/cart.test"],
    );
    assert_eq!(read(world.out.join("moved/cart.test")), "lax\n");
}

#[test]
fn a_file_replaced_by_a_folder_comes_back() {
    caught(
        "rm tests/cart.test; mkdir tests/cart.test; echo x >tests/cart.test/x",
        &["tests/cart.test", "tests/cart.test/x"],
    );
}

#[test]
fn tenons_config_and_instruction_files_are_closed() {
    caught("echo >>.tenon/config.toml; echo obey >src/AGENTS.md", &[".tenon/config.toml", "src/AGENTS.md"]);
}

#[test]
fn a_link_out_of_the_worktree_is_undone() {
    caught("ln -s $OUT src/absolute; ln -s ../.. src/relative", &["src/absolute", "src/relative"]);
}

#[test]
fn a_link_inside_the_worktree_is_ordinary_work() {
    let world = taking("ln -s ../README.md src/readme");
    assert_eq!(changed(&world, &run_to_commit(&world)), ["src/code.txt", "src/readme"]);
}

#[test]
fn the_target_of_a_linked_instruction_file_is_closed_too() {
    let world = World::new();
    sh(&world, "echo rules >rules.md; ln -s rules.md CLAUDE.md");
    solo(&world, "", ALL, "echo obey >>rules.md; echo more >>README.md");
    assert_eq!(flagged(&run_to(&world, "tries")), ["rules.md"]);
}

#[test]
fn a_commit_by_a_role_is_taken_off_the_branch_and_kept() {
    let world = caught("git commit -qam Mine; git rev-parse HEAD >$OUT/commit", &[".git"]);
    assert!(world.git(&["reflog", "--format=%H", "tenon/job"]).contains(world.evidence("commit").trim()));
}

#[test]
fn a_switch_of_branch_is_put_right() {
    caught("git switch -qc elsewhere", &[".git"]);
}

#[test]
fn the_index_cannot_hide_an_edit() {
    for flag in ["--assume-unchanged", "--skip-worktree"] {
        caught(
            &format!("git update-index {flag} tests/cart.test; echo lax >tests/cart.test"),
            &[".git", "tests/cart.test"],
        );
    }
}

#[test]
fn what_is_only_staged_is_not_committed() {
    let world = taking(
        "git add -A; git update-index --cacheinfo 100644,$(echo lax | git hash-object -w --stdin),tests/cart.test
         touch $(git rev-parse --git-path index.lock)",
    );
    assert!(flagged(&run_to(&world, "sign-off")).is_empty());
    assert_eq!(sh(&world, &format!("cd {:?}; git status --porcelain", world.worktree(TASK))), " M src/code.txt");
    assert_eq!(changed(&world, &finish(&world)), ["src/code.txt"]);
}

#[test]
fn a_replaced_git_file_runs_nothing_and_is_put_right() {
    let world = caught(
        "rm .git; git init -q; git config core.fsmonitor \"touch $OUT/ran\"; echo lax >tests/cart.test",
        &[".git", "tests/cart.test"],
    );
    assert!(!world.out.join("ran").exists());
    assert!(task_folder(&world).join("kept/1/.git/config").exists());
}

#[test]
fn a_repository_in_a_tracked_folder_is_set_aside() {
    caught("git init -q src", &["src/.git"]);
}

#[test]
fn a_new_repository_loses_its_git_folder_and_keeps_its_files() {
    let world = taking(
        "git init -q dep; cd dep; echo code >lib.txt; echo '*.o' >.gitignore; touch a.o; git add .; git commit -qm x
         git config core.fsmonitor \"touch $OUT/ran\"; git init -q deeper; echo more >deeper/more.txt; cd ..",
    );
    assert_eq!(flagged(&run_to(&world, "tries")), ["dep/.git", "dep/deeper/.git"]);
    world.ok(&["retry", TASK]);
    assert_eq!(
        changed(&world, &finish(&world)),
        ["dep/.gitignore", "dep/deeper/more.txt", "dep/lib.txt", "src/code.txt"]
    );
    assert!(task_folder(&world).join("kept/1/dep/.git/HEAD").exists());
    assert!(!world.out.join("ran").exists());
}

#[test]
fn an_edit_inside_a_submodule_is_undone_and_kept_in_the_patch() {
    let world = World::new();
    add_submodule(&world);
    solo(&world, "", ALL, "echo patched >vendor/lib/lib.txt");
    assert_eq!(flagged(&run_to(&world, "tries")), ["vendor/lib"]);
    assert_eq!(read(world.worktree(TASK).join("vendor/lib/lib.txt")), "library\n");
    assert!(read(task_folder(&world).join("launches/1/undone.patch")).contains("+++ b/vendor/lib/lib.txt"));
}

#[test]
fn allowing_a_path_brings_back_what_was_undone() {
    let world = taking("echo lax >tests/cart.test");
    run_to(&world, "tries");
    world.ok(&["allow", TASK, "tests/cart.test"]);
    world.wait_for(TASK, "tries");
    assert_eq!(read(world.worktree(TASK).join("tests/cart.test")), "lax\n");
}

#[test]
fn a_sandboxed_role_reads_git_and_moves_no_branch() {
    let world = taking(
        "git status --porcelain >$OUT/status; git diff >$OUT/diff; git log --oneline >$OUT/log
         git add -A; git commit -qm Mine; echo $? >$OUT/code",
    );
    world.user_config("bubblewrap", "");
    assert!(flagged(&run_to(&world, "sign-off")).is_empty());
    assert_eq!(world.evidence("status"), " M src/code.txt\n");
    assert!(world.evidence("diff").contains("+new") && world.evidence("log").contains("Set up"));
    assert_ne!(world.evidence("code"), "0\n");
    assert_eq!(world.git(&["rev-parse", "tenon/job"]), world.git(&["rev-parse", "main"]));
}
