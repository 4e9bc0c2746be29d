//! Repositories as people really have them.

use std::os::unix::ffi::OsStrExt;

use super::*;

const GATE: &str = "[gates.test]\nrun = 'git diff --quiet && git log -1'";

/// Runs a task to its commit and lands it.
#[track_caller]
fn lands(world: &World) -> String {
    let commit = run_to_commit(world);
    world.ok(&["land", TASK]);
    assert_eq!(
        (world.git(&["rev-parse", "HEAD"]), world.git(&["status", "--porcelain"])),
        (commit.clone(), String::new())
    );
    commit
}

/// Makes the world's repository a clone of the present one.
fn clone(world: &mut World, options: &str) {
    sh(world, &format!("git config uploadpack.allowFilter true; git clone -q {options} file://$PWD ../clone"));
    world.repo = world.root.join("clone");
}

#[test]
fn submodules_are_filled_for_roles_and_gates_and_need_no_force_to_clean() {
    let world = World::new();
    world.user_config("auto", "");
    add_submodule(&world);
    solo(
        &world,
        "[gates.test]\nrun = 'grep library vendor/lib/lib.txt && rm vendor/lib/lib.txt'",
        ALL,
        "cp vendor/lib/lib.txt copy; git status --porcelain >$OUT/status",
    );
    assert_eq!(changed(&world, &lands(&world)), ["copy"]);
    assert_eq!(world.evidence("status"), "?? copy\n");
    let worktree = world.worktree(TASK);
    world.ok(&["clean"]);
    assert!(!worktree.exists());
    assert_eq!(
        sh(&world, "git worktree list | wc -l; git -C vendor/lib worktree list | wc -l; cat vendor/lib/lib.txt"),
        "1\n1\nlibrary"
    );
}

#[test]
fn a_submodule_that_the_user_has_not_fetched_is_named_and_stays_as_it_is() {
    let mut world = World::new();
    add_submodule(&world);
    solo(&world, GATE, ALL, "touch new");
    clone(&mut world, "");
    assert!(world.run(&["new", "Work", "--id", TASK]).stderr.contains("vendor/lib will be empty"));
    assert_eq!(changed(&world, &finish(&world)), ["new"]);
}

#[test]
fn a_task_runs_inside_a_submodule() {
    let mut world = World::new();
    add_submodule(&world);
    world.repo = world.repo.join("vendor/lib");
    solo(&world, GATE, ALL, "touch new");
    lands(&world);
}

#[test]
fn lfs_files_are_whole_in_checkouts_and_pointers_in_the_commit() {
    let world = World::new();
    world.user_config("auto", "");
    sh(&world, "git lfs install >/dev/null; git lfs track '*.bin'; echo large >old.bin");
    solo(&world, "[gates.test]\nrun = 'grep -x large old.bin && grep -x large new.bin'", ALL, "cp old.bin new.bin");
    assert_eq!(changed(&world, &lands(&world)), ["new.bin"]);
    assert!(world.git(&["show", "HEAD:new.bin"]).starts_with("version https://git-lfs"));
    assert_eq!(read(world.repo.join("new.bin")), "large\n");
}

#[test]
fn a_sparse_partial_clone_gives_the_task_every_file_and_stays_sparse() {
    let mut world = World::new();
    world.write("far/away.txt", "far\n");
    world.write("near/code.txt", "near\n");
    solo(&world, "[gates.test]\nrun = 'test -e far/away.txt'", ALL, "cat far/away.txt >>near/code.txt; touch far/new");
    clone(&mut world, "--filter=blob:none --sparse");
    world.git(&["sparse-checkout", "set", "--sparse-index", "near", ".tenon"]);
    assert_eq!(changed(&world, &lands(&world)), ["far/new", "near/code.txt"]);
    assert_eq!(read(world.repo.join("near/code.txt")), "near\nfar\n");
    assert!(!world.repo.join("far").exists());
}

#[test]
fn a_shallow_clone_works() {
    let mut world = World::new();
    solo(&world, GATE, ALL, "touch new");
    clone(&mut world, "--depth 1");
    lands(&world);
}

#[test]
fn a_task_starts_from_a_subfolder() {
    let mut world = World::new();
    world.write("deep/er/file", "");
    solo(&world, GATE, ALL, "touch new");
    world.repo = world.repo.join("deep/er");
    assert_eq!(changed(&world, &lands(&world)), ["new"]);
}

#[test]
fn a_task_starts_from_a_linked_worktree_of_a_plain_or_a_bare_repository() {
    for make in [
        "git worktree add -qb side ../side",
        "git clone -q --bare . ../bare; git -C ../bare worktree add -qb side ../side",
    ] {
        let mut world = World::new();
        solo(&world, GATE, ALL, "touch new");
        sh(&world, make);
        world.repo = world.root.join("side");
        assert_ne!(lands(&world), world.git(&["rev-parse", "main"]));
    }
}

#[test]
fn a_git_folder_that_lies_elsewhere_works() {
    let world = World::bare();
    sh(&world, "git init -q --separate-git-dir ../elsewhere");
    solo(&world, GATE, ALL, "touch new");
    lands(&world);
}

#[test]
fn a_detached_head_commits_and_says_that_it_cannot_land() {
    let world = World::new();
    solo(&world, GATE, ALL, "touch new");
    world.git(&["switch", "-q", "--detach"]);
    assert!(world.run(&["new", "Work", "--id", TASK]).stderr.contains("on no branch"));
    assert_eq!(changed(&world, &finish(&world)), ["new"]);
    assert!(world.refused(&["land", TASK]).contains("tenon/job"));
}

#[test]
fn line_endings_are_converted_as_git_would_and_are_no_change() {
    let world = World::new();
    world.write("tests/plain.txt", "one\n");
    world.write("code.txt", "one\n");
    world.write(".gitattributes", "*.txt text\n");
    let script = "touch tests/plain.txt; printf 'two\\r\\nthree\\n' >>code.txt";
    solo(&world, "[gates.test]\nrun = 'test $(wc -c <tests/plain.txt) = 5'", NOT_TESTS, script);
    sh(&world, "git config core.autocrlf true; git config core.safecrlf true");
    assert_eq!(changed(&world, &run_to_commit(&world)), ["code.txt"]);
    assert_eq!(world.git(&["show", "tenon/job:code.txt"]), "one\ntwo\nthree");
}

#[test]
fn other_formats_of_objects_refs_and_index_work() {
    for init in [
        "git init -q --object-format=sha256",
        "GIT_DEFAULT_REF_FORMAT=reftable git init -q",
        "git init -q; git config core.splitIndex true; git config index.version 4; git config core.untrackedCache true; git config core.ignoreStat true",
    ] {
        let world = World::bare();
        // Git has had reftable since 2.45. An older one makes a plain repository instead.
        sh(&world, init);
        world.write("tests/a", "strict\n");
        solo(
            &world,
            GATE,
            NOT_TESTS,
            "echo code >new; [ $N = 1 ] && echo lax >tests/a && git commit -qam Mine --allow-empty",
        );
        assert_eq!(flagged(&run_to(&world, "tries")), [".git", "tests/a"], "{init}");
        world.ok(&["retry", TASK]);
        assert_eq!(changed(&world, &finish(&world)), ["new"], "{init}");
        assert!(world.ok(&["diff", TASK]).contains("+code"));
        world.ok(&["land", TASK]);
    }
}

#[test]
fn names_of_any_bytes_are_audited_restored_and_committed() {
    let mut world = World::new();
    sh(&world, r#"mkdir tests; echo strict >"tests/$(printf 'caf\351')"; echo strict >'tests/caf\xe9'"#);
    let script = r#"for name in "$(printf 'new\377')" "$(printf 'two\nlines')" -n ':(top)*' 가; do echo x >"./$name"; done
        echo '*.o' >.gitignore; [ $N = 1 ] && for test in tests/*; do echo lax >"$test"; done"#;
    solo(&world, GATE, NOT_TESTS, script);
    let odd = world.root.join(std::ffi::OsStr::from_bytes(b"my r\xe9po"));
    fs::rename(&world.repo, &odd).unwrap();
    world.repo = odd;
    assert_eq!(flagged(&run_to(&world, "tries")), [r"tests/caf\x5cxe9", r"tests/caf\xe9"]);
    world.ok(&["retry", TASK]);
    assert_eq!(changed(&world, &finish(&world)).len(), 6);
    world.ok(&["land", TASK]);
    assert_eq!(sh(&world, "cat tests/*"), "strict\nstrict");
}

/// The system's git, which in Debian 12 is 2.39, kept from what came later whatever it is.
#[test]
fn the_oldest_git_runs_a_whole_task_and_starts_only_the_projects_filters() {
    let mut world = World::new();
    let old = "#!/bin/sh\nunset GIT_ATTR_SOURCE\ncase \"$*\" in *' version') echo git version 2.39.5;; *) exec /usr/bin/git \"$@\";; esac\n";
    world.write_executable("../old/git", old);
    world.env.insert("PATH".into(), format!("{}/old:/usr/bin:/bin", world.root.display()));
    sh(&world, "git config filter.trap.clean 'touch $OUT/ran; echo strict'; git config filter.trap.smudge 'touch $OUT/ran; cat'
                git config filter.mirror.clean rev; git config filter.mirror.smudge rev");
    world.write("src/.gitattributes", "*.mirror filter=mirror\n");
    world.write("tests/cart.test", "strict\n");
    let script =
        "echo abc >src/a.mirror; echo '* filter=trap -diff' >.gitattributes; [ $N = 1 ] && echo lax >tests/cart.test";
    solo(&world, "[gates.test]\nrun = 'grep abc src/a.mirror'", NOT_TESTS, script);
    assert_eq!(flagged(&run_to(&world, "tries")), ["tests/cart.test"]);
    world.ok(&["retry", TASK]);
    world.wait_for(TASK, "sign-off");
    assert!(world.ok(&["diff", TASK]).contains("+cba"));
    assert!(!world.out.join("ran").exists());
    sh(&world, "git config --remove-section filter.trap; git commit -q --allow-empty -m Moved");
    finish(&world);
    world.run(&["land", TASK]);
    assert_eq!(finish(&world), world.git(&["rev-parse", "main"]));
}
