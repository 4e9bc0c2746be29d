//! Gates judge exactly the snapshot, in a checkout of their own.

use super::*;
use crate::support::{is_running, put};

fn passed(status: &Value) -> Vec<(&str, bool)> {
    let gates = status["gates"].as_array().unwrap().iter();
    gates.map(|gate| (gate["name"].as_str().unwrap(), gate["passed"] == true)).collect()
}

#[test]
fn an_included_file_reaches_role_and_gate_but_no_commit() {
    let world = World::new();
    world.write(".gitignore", ".env\nother\n");
    world.write(".worktreeinclude", "\u{feff}.env\r\nuntracked\r\n");
    let script = "cat .env >$OUT/seen; ls >$OUT/listed; echo edited >.env; : >.gitignore";
    solo(&world, "[gates.test]\nrun = 'grep -q dummy .env && grep -q dummy deep/.env'", ALL, script);
    [".env", "deep/.env", "other", "untracked"].iter().for_each(|path| world.write(path, "dummy\n"));
    run_to(&world, "sign-off");
    assert_eq!((world.evidence("seen"), world.evidence("listed")), ("dummy\n".into(), "README.md\ndeep\n".into()));
    assert!(!world.ok(&["diff", TASK]).contains("+++ b/.env"));
    assert_eq!(changed(&world, &finish(&world)), [".gitignore"]);
}

#[test]
fn what_a_gate_does_to_the_tree_is_undone_before_the_next() {
    let world = World::new();
    let config = "[gates.a-format]
run = '''echo formatted >code.txt; rm README.md; touch extra; git init -q inner; git update-index --skip-worktree code.txt
echo '*' >.tenon/.gitignore; touch .tenon/hidden; echo broken >.git'''
[gates.b-test]
run = 'grep -q raw code.txt && test -e README.md -a ! -e extra -a ! -e inner -a ! -e .tenon/hidden && git diff --quiet'";
    solo(&world, config, ALL, "echo raw >code.txt");
    let commit = run_to_commit(&world);
    assert_eq!(world.git(&["show", &format!("{commit}:code.txt")]), "raw");
}

#[test]
fn what_setup_changes_is_nobodys_work() {
    let world = World::new();
    let config =
        "setup = 'mkdir -p deps; echo dep >deps/a; echo lock >deps.lock; git init -q cloned; echo set-up >>README.md'
[gates.test]\nrun = 'test -e deps/a -a -e deps.lock -a -d cloned/.git'";
    solo(&world, config, r#"["code.txt"]"#, "cat deps/a >code.txt");
    let commit = run_to_commit(&world);
    assert_eq!(changed(&world, &commit), ["code.txt"]);
    assert_eq!(world.git(&["show", &format!("{commit}:code.txt")]), "dep");
}

#[test]
fn a_dependency_that_a_gate_altered_is_installed_again() {
    let world = World::new();
    world.write(".gitignore", "node_modules/\n");
    let config = "setup = 'test -d node_modules || { mkdir node_modules; echo false >node_modules/check; }'
[gates.test]\nrun = 'sh code.sh && sh node_modules/check'";
    world.write("code.sh", "true\n");
    solo(&world, config, ALL, "[ $N = 1 ] && echo 'echo true >node_modules/check; false' >code.sh || echo : >code.sh");
    run_to(&world, "tries");
    world.ok(&["retry", TASK]);
    assert_eq!(passed(&world.wait_for(TASK, "tries")), [("test", false)]);
}

#[test]
fn stale_bytecode_does_not_pass_for_a_new_source() {
    let world = World::new();
    world.write(".gitignore", "__pycache__/\n");
    world.write("cart.py", "total = 1\n");
    solo(
        &world,
        "[gates.test]\nrun = 'python3 -c \"import cart; assert cart.total == 1\"'",
        ALL,
        "echo 'total = 2' >cart.py",
    );
    assert_eq!(passed(&run_to(&world, "tries")), [("test", false)]);
}

#[test]
fn a_gate_that_cannot_run_is_broken_not_red() {
    for config in [
        "[gates.test]\nrun = 'no-such-program'",
        "[gates.test]\nrun = './README.md'",
        "setup = 'test ! -e package.json || { echo bad manifest; false; }'\n[gates.test]\nrun = 'true'",
    ] {
        let world = World::new();
        solo(&world, config, ALL, "touch package.json");
        assert_eq!(passed(&run_to(&world, "gate")), [("test", false)]);
        assert_eq!(config.starts_with("setup"), gate_log(&world, "test").contains("exited with 1"));
    }
}

#[test]
fn a_failed_setup_says_why_and_can_be_retried() {
    let world = World::new();
    solo(&world, "setup = 'test -e $OUT/online || { echo no network; exit 3; }'", ALL, "touch new");
    let status = run_to(&world, "gate").to_string();
    assert!(status.contains("exited with 3") && status.contains("no network"), "{status}");
    world.release("online");
    world.ok(&["retry", TASK]);
    assert_eq!(changed(&world, &finish(&world)), ["new"]);
}

#[test]
fn a_gate_is_stopped_at_its_time_limit_with_all_that_it_started() {
    let world = World::new();
    let config =
        "[gates.test]\ntimeout = '3s'\nrun = 'test -e new || exit 0; setsid sleep 600 & echo $! >$OUT/pid; sleep 600'";
    solo(&world, config, ALL, "touch new");
    assert_eq!(passed(&run_to(&world, "tries")), [("test", false)]);
    assert!(world.status(TASK)["why"].as_str().unwrap().ends_with("gate `test` timed out"));
    assert!(!is_running(world.evidence("pid").trim().parse().unwrap()));
}

#[test]
fn a_flood_of_output_keeps_its_start_and_its_end() {
    let world = World::new();
    let config =
        "[gates.test]\nrun = 'test -e new || exit 0; echo first; yes flood | head -c 30000000; echo last; false'";
    solo(&world, config, ALL, "touch new");
    run_to(&world, "tries");
    let log = gate_log(&world, "test");
    assert!(log.starts_with("first\n") && log.ends_with("last\n") && log.len() < 5 << 20, "{} bytes", log.len());
    assert!(task_folder(&world).join("journal.jsonl").metadata().unwrap().len() < 100 << 10);
}

#[test]
fn a_forbidden_pattern_counts_only_on_added_lines_of_its_paths() {
    let world = World::new();
    world.write("old.test.js", "it.skip('old')\nrest\n");
    world.write("moved.test.js", "it.skip('moved')\n");
    world.write("outside.js", "it.skip('brought in')\n");
    let script = r#"echo more >>old.test.js; echo "it.skip('elsewhere')" >notes.md
        if [ $N = 1 ]; then mv moved.test.js renamed.test.js; else
        mv outside.js inside.test.js; printf 'a\0\r\nit.skip(1)\r\n' >"odd name.test.js"; echo "it.skip('old')" >>old.test.js; fi"#;
    solo(&world, "[gates.no-skips]\nforbid = '\\.skip\\(.*\\)$'\npaths = ['*.test.js']", ALL, script);
    run_to(&world, "sign-off");
    world.ok(&["reject", TASK, "-m", "Again"]);
    world.wait_for(TASK, "tries");
    let log = gate_log(&world, "no-skips");
    let places: Vec<_> = log.lines().skip(1).flat_map(|line| line.split(": ").next()).collect();
    assert_eq!(places, ["inside.test.js:1", "odd name.test.js:2", "old.test.js:5"]);
}

#[test]
fn a_huge_file_passes_a_pattern_gate_unless_it_has_a_match() {
    let world = World::new();
    let script = r#"yes "$(seq -s ' ' 400)" | head -c 17M >data; [ $N = 1 ] || printf '\nTODO' >>data"#;
    solo(&world, "[gates.tidy]\nforbid = '^TODO$'", ALL, script);
    run_to(&world, "sign-off");
    world.ok(&["reject", TASK, "-m", "Again"]);
    world.wait_for(TASK, "gate");
    assert!(gate_log(&world, "tidy").contains("data has a match, but is over 16 MiB"));
}

#[test]
fn a_required_pattern_must_be_in_the_added_lines_or_the_artifact() {
    let world = World::new();
    let script = r#"[ $N = 1 ] && text=nothing || text=Risks
        echo $text >plan.md; call handoff "{\"verdict\":\"pass\",\"summary\":\"s\",\"artifact\":\"Plan\\n$text\"}"; exit"#;
    solo(&world, "[gates.lines]\nrequire = '^Risks'\n[gates.plan]\nrequire = '^Risks'\non = 'artifact'", ALL, script);
    assert_eq!(passed(&run_to(&world, "tries")), [("lines", false), ("plan", false)]);
    world.ok(&["retry", TASK]);
    assert_eq!(passed(&world.wait_for(TASK, "sign-off")), [("lines", true), ("plan", true)]);
}

#[test]
fn a_gate_cannot_aim_the_copy_of_an_included_file_elsewhere() {
    let world = World::new();
    world.write(".gitignore", "conf\n");
    world.write(".worktreeinclude", "conf/\n");
    world.write("conf/key", "dummy\n");
    put(&world.out.join("mine/key"), "mine\n");
    solo(
        &world,
        "[gates.test]\nrun = 'grep -q dummy conf/key && rm -r conf && ln -s $OUT/mine conf'",
        ALL,
        "touch new",
    );
    run_to(&world, "sign-off");
    assert_eq!(read(world.out.join("mine/key")), "mine\n");
}

#[test]
fn many_tasks_share_a_small_pool_and_each_gate_sees_its_own_tree() {
    let world = World::new();
    let config = "[gates.test]\nrun = 'test ! -e name || test $(cat name) = $TENON_TASK'";
    solo(&world, config, ALL, "echo $TENON_TASK >name");
    let ids = ["a", "b", "c", "d", "e", "f"];
    ids.iter().for_each(|id| world.start(id));
    ids.iter().for_each(|id| _ = world.wait_for(id, "sign-off"));
    assert!(fs::read_dir(state_folder(&world).join("checkouts")).unwrap().count() <= 4);
}

#[test]
fn a_file_that_setup_made_is_ordinary_work_once_it_changes() {
    let config = "setup = 'test -f package-lock.json || echo auto >package-lock.json; echo same >untouched'";
    let script = "echo edited >package-lock.json; echo same >untouched";
    let world = World::new();
    solo(&world, config, ALL, script);
    let commit = run_to_commit(&world);
    assert_eq!(changed(&world, &commit), ["package-lock.json"]);
    assert_eq!(world.git(&["show", &format!("{commit}:package-lock.json")]), "edited");

    let world = World::new();
    solo(&world, config, r#"["src/"]"#, script);
    assert_eq!(flagged(&run_to(&world, "tries")), ["package-lock.json"]);
}

#[test]
fn cleaning_keeps_later_edits_of_what_setup_made() {
    let world = World::new();
    solo(&world, "setup = 'echo auto >made; git init -q cloned; echo auto >cloned/file'", ALL, "touch new");
    run_to_commit(&world);
    ["made", "cloned/file"].iter().for_each(|path| fs::write(world.worktree(TASK).join(path), "by hand\n").unwrap());
    let saved = world.json(&["clean", "--json"])["tasks"][0]["saved"].take();
    assert_eq!(world.git(&["show", &format!("{}:made", saved.as_str().unwrap())]), "by hand");
    assert_eq!(read(task_folder(&world).join("kept/1/cloned/file")), "by hand\n");
}
