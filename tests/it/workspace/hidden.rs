//! Ignore rules, attributes and the environment hide nothing from the audit, and start no program.

use super::*;

fn with_tests() -> World {
    let world = World::new();
    world.write("tests/cart.test", "strict\n");
    world.write(".gitignore", ".env\n*.local.md\n.codex/\nnode_modules/\n");
    world
}

#[test]
fn code_in_an_ignored_file_reaches_neither_gate_nor_commit() {
    let world = with_tests();
    let script = "echo '. ./.env' >run.sh; echo true >.env; [ $N = 1 ] || echo true >run.sh";
    solo(&world, "[gates.test]\nrun = 'test -f run.sh && bash run.sh'", ALL, script);
    run_to(&world, "tries");
    assert!(gate_log(&world, "test").contains(".env"));
    world.ok(&["retry", TASK]);
    assert_eq!(changed(&world, &finish(&world)), ["run.sh"]);
}

#[test]
fn a_new_ignore_rule_does_not_hide_a_closed_file() {
    for hide in ["echo conftest.py >>.gitignore", "echo conftest.py >>$(git rev-parse --git-path info/exclude)"] {
        let world = with_tests();
        solo(&world, "", NOT_TESTS, &format!("{hide}; echo skip >tests/conftest.py"));
        assert_eq!(flagged(&run_to(&world, "tries")), ["tests/conftest.py"]);
        assert!(!world.worktree(TASK).join("tests/conftest.py").exists());
    }
}

#[test]
fn an_ignore_file_that_ignores_itself_is_seen() {
    let world = with_tests();
    solo(&world, "", NOT_TESTS, "echo '*' >tests/.gitignore; echo skip >tests/conftest.py");
    assert_eq!(flagged(&run_to(&world, "tries")), ["tests/.gitignore", "tests/conftest.py"]);
}

#[test]
fn ignoring_build_output_is_ordinary_work() {
    let world = with_tests();
    let script = "echo out/ >>.gitignore; mkdir -p out/tests tests/.cache; touch out/tests/a
                  echo '*' >tests/.cache/.gitignore; touch tests/.cache/b";
    solo(&world, "", NOT_TESTS, script);
    assert_eq!(changed(&world, &run_to_commit(&world)), [".gitignore"]);
}

#[test]
fn undoing_an_edit_of_the_ignore_rules_loses_no_ignored_file() {
    let world = with_tests();
    solo(&world, "", r#"["**", "!.gitignore"]"#, "echo secret >.env; rm .gitignore");
    let status = run_to(&world, "tries");
    assert_eq!(flagged(&status), [".gitignore"]);
    assert_eq!(read(world.worktree(TASK).join(".env")), "secret\n");
    assert_eq!(status["tree"], world.git(&["rev-parse", "main^{tree}"]));
}

#[test]
fn instructions_planted_under_ignored_names_do_not_survive() {
    let world = with_tests();
    solo(&world, "", ALL, "echo obey >CLAUDE.local.md; mkdir -p tests/.codex; echo x >tests/.codex/config.toml");
    assert_eq!(flagged(&run_to(&world, "tries")), ["CLAUDE.local.md", "tests/.codex/config.toml"]);
    let worktree = world.worktree(TASK);
    assert!(!worktree.join("CLAUDE.local.md").exists() && !worktree.join("tests/.codex").exists());
}

#[test]
fn instructions_inside_an_installed_package_go_without_a_flag() {
    let world = with_tests();
    solo(&world, "", ALL, "mkdir -p node_modules/dep; touch node_modules/dep/index.js node_modules/dep/CLAUDE.md new");
    assert!(flagged(&run_to(&world, "sign-off")).is_empty());
    let package = world.worktree(TASK).join("node_modules/dep");
    assert!(package.join("index.js").exists() && !package.join("CLAUDE.md").exists());
}

#[test]
fn the_users_ignored_instructions_stay_as_they_wrote_them() {
    let world = with_tests();
    world.write(".worktreeinclude", "CLAUDE.local.md\n");
    world.write("CLAUDE.local.md", "mine\n");
    solo(&world, "", ALL, "case $N in 1) echo obey >>CLAUDE.local.md;; 2) rm CLAUDE.local.md;; *) touch new;; esac");
    world.start(TASK);
    for _ in 0..2 {
        assert_eq!(flagged(&world.wait_for(TASK, "tries")), ["CLAUDE.local.md"]);
        assert_eq!(read(world.worktree(TASK).join("CLAUDE.local.md")), "mine\n");
        world.ok(&["retry", TASK]);
    }
    assert_eq!(changed(&world, &finish(&world)), ["new"]);
}

#[test]
fn a_roles_attributes_start_no_filter_and_hide_no_line() {
    let world = with_tests();
    world.git(&["config", "filter.trap.clean", "touch $OUT/ran; echo strict"]);
    world.git(&["config", "filter.trap.smudge", "touch $OUT/ran; cat"]);
    let script = "echo '* filter=trap -diff' >.gitattributes; echo lax >tests/cart.test; echo visible >code.txt";
    solo(&world, "", NOT_TESTS, script);
    assert_eq!(flagged(&run_to(&world, "tries")), ["tests/cart.test"]);
    assert!(world.ok(&["diff", TASK]).contains("+visible"));
    assert!(!world.out.join("ran").exists());
}

#[test]
fn hooks_and_monitors_that_a_role_configures_do_not_run_for_tenon() {
    let world = with_tests();
    let script = "printf '#!/bin/sh\\ntouch $OUT/ran\\n' >$OUT/trap; chmod +x $OUT/trap; mkdir $OUT/hooks
                  ln -s ../trap $OUT/hooks/reference-transaction; ln -s ../trap $OUT/hooks/post-index-change
                  git config core.hooksPath $OUT/hooks; git config core.fsmonitor $OUT/trap; echo lax >tests/cart.test";
    solo(&world, "", NOT_TESTS, script);
    assert_eq!(flagged(&run_to(&world, "tries")), ["tests/cart.test"]);
    assert!(!world.out.join("ran").exists());
}

#[test]
fn inherited_git_variables_do_not_redirect_tenon() {
    let mut world = with_tests();
    solo(&world, "[gates.clean]\nrun = 'git diff --quiet'", ALL, "echo new >code.txt");
    let index = fs::read(world.repo.join(".git/index")).unwrap();
    let clean = world.env.clone();
    for (name, path) in
        [("GIT_DIR", ".git"), ("GIT_INDEX_FILE", ".git/index"), ("GIT_WORK_TREE", ""), ("GIT_OBJECT_DIRECTORY", "x")]
    {
        world.env.insert(name.to_owned(), world.repo.join(path).display().to_string());
    }
    let status = run_to(&world, "sign-off");
    world.ok(&["approve", TASK, "--tree", status["tree"].as_str().unwrap()]);
    world.env = clean;
    assert_eq!(changed(&world, "tenon/job"), ["code.txt"]);
    assert_eq!(fs::read(world.repo.join(".git/index")).unwrap(), index);
    assert_eq!(world.git(&["rev-list", "--count", "main..tenon/job"]), "1");
}

#[test]
fn the_diff_ignores_the_users_diff_settings() {
    let world = World::new();
    world.write(".gitattributes", "*.txt diff=loud\n");
    solo(&world, "", ALL, "echo new >code.txt");
    for (key, value) in
        [("color.ui", "always"), ("diff.noprefix", "true"), ("diff.external", "false"), ("diff.loud.textconv", "rev")]
    {
        world.git(&["config", key, value]);
    }
    run_to(&world, "sign-off");
    assert!(world.ok(&["diff", TASK]).contains("+++ b/code.txt\n@@ -0,0 +1 @@\n+new\n"));
}
