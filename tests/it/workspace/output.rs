//! Build output keeps tries quick, and never carries a tree to its sign-off.

use super::*;

/// A gate that builds `dist/` as most tools do, removing nothing, and then needs `dist/answer`.
fn building(config: &str, script: &str) -> World {
    let world = World::new();
    world.write(".gitignore", "dist\ndeps/\n");
    world.write("src/answer", "42\n");
    world.write("build.sh", "mkdir -p dist; cp src/* dist/\n");
    let run = "{ test -e dist/answer && echo warm || echo cold; } >>$OUT/runs; sh build.sh; test -e dist/answer";
    solo(&world, &format!("{config}\n[gates.test]\nrun = '{run}'"), ALL, &after_baseline(script));
    world
}

fn after_baseline(script: &str) -> String {
    format!("await runs; {script}")
}

fn runs(world: &World) -> String {
    world.evidence("runs").trim().replace('\n', " ")
}

#[test]
fn tries_and_later_tasks_are_warm_and_each_sign_off_is_proved_cold() {
    let config = "setup = 'echo $PWD >>$OUT/setups; mkdir -p deps; touch deps/a'\n[gates.deps]\nrun = 'test -e deps/a'";
    let world = building(config, "[ $N = 3 ] && echo {} >package.json; echo $N >>src/answer");
    let gate_setups = || world.evidence("setups").matches("/checkouts/").count();
    world.start("first");
    world.wait_for("first", "sign-off");
    assert_eq!(runs(&world), "cold warm cold");
    run_to(&world, "sign-off");
    assert_eq!((runs(&world).as_str(), gate_setups()), ("cold warm cold warm warm cold", 1));
    world.ok(&["reject", TASK, "-m", "Add the manifest"]);
    world.wait_for(TASK, "sign-off");
    assert_eq!((runs(&world).as_str(), gate_setups()), ("cold warm cold warm warm cold cold", 2));
}

#[test]
fn what_was_built_from_a_renamed_source_does_not_pass_the_try() {
    let world = building("", "mv src/answer src/renamed");
    run_to(&world, "tries");
}

#[test]
fn a_green_that_rests_on_an_earlier_trees_output_reaches_no_sign_off() {
    // In the second, the gate builds into a folder of `setup`'s.
    for config in ["", "setup = 'mkdir -p deps; ln -sfn deps dist'"] {
        let world = building(config, "echo 'mkdir -p dist' >build.sh");
        let status = run_to(&world, "gate");
        assert!(status["why"].as_str().unwrap().contains("output from another tree"), "{status}");
        world.refused(&["approve", TASK, "--tree", status["tree"].as_str().unwrap()]);
    }
}

#[test]
fn what_setup_built_from_the_starting_tree_is_built_again_before_sign_off() {
    for (answer, waiting) in [("0", "gate"), ("42.0", "sign-off")] {
        let world = World::new();
        world.write(".gitignore", "dist/\n");
        world.write("answer", "42\n");
        let config =
            "setup = 'mkdir -p dist; cp a* dist/'\n[gates.test]\nrun = 'echo >>$OUT/runs; grep 42 dist/answer'";
        solo(&world, config, ALL, &after_baseline(&format!("echo {answer} >answer")));
        run_to(&world, waiting);
    }
}

#[test]
fn output_of_an_aborted_task_proves_nothing_for_the_next_even_in_a_tagged_cache() {
    let world = World::new();
    world.write(".gitignore", "cache/\n");
    world.write("code.sh", ":\n");
    let config = "[gates.test]\nrun = 'mkdir -p cache; touch cache/CACHEDIR.TAG; sh code.sh; test -e cache/built'";
    solo(&world, config, ALL, "[ $N = 1 ] && echo 'touch cache/built' >code.sh; touch task-$N");
    world.start("first");
    world.wait_for("first", "sign-off");
    world.ok(&["abort", "first"]);
    run_to(&world, "gate");
}

#[test]
fn the_cold_run_keeps_included_files_and_dependencies_and_repeats_the_gates_that_build() {
    let world = World::new();
    world.write(".gitignore", "local/\nnode_modules/\n");
    world.write(".worktreeinclude", "local/key\n");
    world.write("local/key", "dummy\n");
    let config = "setup = 'echo >>$OUT/setups; mkdir -p node_modules; touch node_modules/a'
[gates.build]\nrun = 'echo >>local/built; echo >>$OUT/runs'
[gates.test]\nrun = 'test -e local/key -a -e node_modules/a && wc -l <local/built'";
    solo(&world, config, ALL, &after_baseline("touch new"));
    run_to(&world, "sign-off");
    assert_eq!((gate_log(&world, "test").trim(), world.evidence("setups").len()), ("1", 2));
}

#[test]
fn gates_that_leave_only_bytecode_do_not_run_twice() {
    let world = World::new();
    world.write(".gitignore", "__pycache__/\n");
    world.write("cart.py", "");
    solo(
        &world,
        "[gates.test]\nrun = 'python3 -c \"import cart\" && ls __pycache__ >>$OUT/runs'",
        ALL,
        &after_baseline("touch new"),
    );
    run_to(&world, "sign-off");
    assert_eq!(world.evidence("runs").lines().count(), 2);
}

#[test]
fn a_warm_gate_reads_the_coverage_that_the_gate_before_it_wrote() {
    let world = World::new();
    world.write(".gitignore", ".coverage\n.mypy_cache/\n");
    let config = "[gates.test]\nrun = 'mkdir -p .mypy_cache; touch .mypy_cache/a .coverage'
[gates.report]\nrun = 'echo >>$OUT/runs; test -e .coverage'";
    solo(&world, config, ALL, &after_baseline("touch new"));
    run_to(&world, "sign-off");
}

#[test]
fn a_waived_gate_that_builds_although_it_is_red_also_builds_for_the_cold_run() {
    let world = World::new();
    world.write(".gitignore", "dist/\n");
    let config = "[gates.build]\nrun = 'mkdir -p dist; touch dist/a; false'
[gates.test]\nrun = 'echo >>$OUT/runs; test -e dist/a'";
    solo(&world, config, ALL, &after_baseline("touch new"));
    run_to(&world, "tries");
    world.ok(&["waive", TASK, "build", "-m", "Old type errors"]);
    world.ok(&["accept", TASK]);
    world.wait_for(TASK, "sign-off");
    assert_eq!(world.evidence("runs").len(), 3);
}
