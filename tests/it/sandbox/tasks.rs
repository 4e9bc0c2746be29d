//! The keeper and the peer check in real tasks.

use std::fs;

use super::{SANDBOXES, START_A_STRAY, TIERS, break_bubblewrap, stray_is_running};
use crate::support::{TENON, World, put, until};

const ONE_STEP: &str = "step = [{ id = 'build', role = 'developer' }]";
const GATED_STEP: &str = "step = [{ id = 'build', role = 'developer', gates = ['test'] }]";

fn world_with(tier: &str, developer: &str) -> World {
    let world = World::new();
    world.user_config(tier, "");
    world.role("developer", "writes: ['**', '!docs/']", developer);
    world.project("", ONE_STEP);
    world
}

fn with_gate(world: &World, script: &str) {
    world.project(&format!("[gates.test]\nrun = {}", toml::Value::from(script)), GATED_STEP);
}

fn await_no_stray(world: &World) {
    until("the stray to end", || (!stray_is_running(world)).then_some(()));
}

#[test]
fn no_descendant_outlives_a_stopped_run() {
    for (tier, command) in TIERS.into_iter().zip([&["abort", "task"][..], &["stop"], &["pause", "task"]]) {
        // The grace lets the role tidy up, and then runs out for its stray.
        let script = format!(
            "trap 'sleep 0.1; echo >\"$OUT/tidied\"; exit' TERM; {START_A_STRAY} echo >\"$OUT/ready\"; sleep 600 & wait"
        );
        let world = world_with(tier, &script);
        world.start("task");
        world.evidence("ready");
        assert!(stray_is_running(&world));
        world.ok(command);
        world.evidence("tidied");
        await_no_stray(&world);
    }
}

#[test]
fn no_role_or_gate_outlives_a_killed_server() {
    let lingers = format!("trap '' HUP TERM; {START_A_STRAY} exec sh -c 'sleep 600; :' \"$OUT/stray\"");
    for (tier, is_gate) in TIERS.into_iter().flat_map(|tier| [(tier, false), (tier, true)]) {
        let world = world_with(tier, if is_gate { "echo >a; pass" } else { &lingers });
        if is_gate {
            with_gate(&world, &lingers);
        }
        world.start("task");
        world.evidence("stray");
        assert!(stray_is_running(&world));
        world.kill_server();
        await_no_stray(&world);
    }
}

#[test]
fn a_role_that_kills_its_keeper_is_still_refused_and_still_ended() {
    let world = world_with("none", "echo >a; pass");
    world.start("first");
    let tree = world.wait_for("first", "sign-off")["tree"].as_str().unwrap().to_owned();
    // The orphan ignores SIGTERM, and tries only once nothing above it is left.
    let orphan = format!(
        r#"trap '' HUP TERM; kill -9 "$1"; while kill -0 "$1"; do sleep 0.01; done
        cd {:?}; {TENON:?} approve first --tree {tree} 2>"$OUT/refusal"; sleep 600"#,
        world.repo
    );
    put(&world.out.join("stray"), orphan);
    world.role(
        "developer",
        "writes: ['**']",
        r#"[ "$N" = 2 ] || { pass; exit; }; setsid sh "$OUT/stray" $PPID & wait"#,
    );
    world.start("second");
    let refusal = world.evidence("refusal");
    assert!(refusal.contains("role"), "{refusal}");
    world.wait_for("second", "done");
    assert!(!stray_is_running(&world));
    world.approve("first");
}

#[test]
fn a_tenon_inside_a_gate_has_its_own_server_and_its_own_roles() {
    for (tier, inner_tier) in [("bubblewrap", "auto"), ("landlock", "auto"), ("bubblewrap", "none"), ("none", "none")] {
        let world = world_with(tier, "echo >a; pass");
        let inner = world_with(inner_tier, "echo >b; ! tenon abort inner && pass");
        let script = format!(
            r#"[ -e a ] || exit 0
            set -e; copy=$(mktemp -d); cp -r {:?} "$copy/w"; cd "$copy/w/repo"
            export HOME="$copy/w/home" XDG_RUNTIME_DIR="$copy/w/run" OUT="$copy/w/out"
            printf '[sandbox]\nmode = "{inner_tier}"\nwritable = ["%s"]' "$OUT" >"$HOME/.config/tenon/config.toml"
            tenon() {{ {TENON:?} "$@"; }}
            tenon new Work --id inner; tenon wait inner
            tenon approve inner --tree "$(tenon status inner --json | sed -n 's/.*"tree": *"\([0-9a-f]*\)".*/\1/p' | head -1)"
            git cat-file -e tenon/inner:b; tenon stop; rm -rf "$copy""#,
            inner.root
        );
        with_gate(&world, &script);
        world.start("task");
        world.approve("task");
    }
}

#[test]
fn launches_go_on_after_the_binary_is_replaced() {
    for tier in TIERS {
        let world = world_with(tier, r#"[ "$N" = 1 ] && { await replaced; exit 1; }; echo >a; pass"#);
        with_gate(&world, "true");
        let installed = world.lend(std::path::Path::new(TENON));
        assert!(world.command(&installed).args(["new", "Work", "--id", "task"]).output().unwrap().status.success());
        world.evidence("launches");
        // The first launch has begun, so only later ones depend on the file.
        fs::remove_file(&installed).unwrap();
        put(&installed, "another version");
        world.release("replaced");
        world.approve("task");
    }
}

#[test]
fn git_reads_work_for_a_scoped_role_and_its_prompt_explains_the_rest() {
    let script = r#"echo more >>README.md
        { git status --short; git diff --stat; git log --format=%s -1; } >"$OUT/reads"
        git add README.md 2>"$OUT/add"; git commit -am Early; pass"#;
    for tier in SANDBOXES {
        let world = world_with(tier, script);
        world.start("task");
        world.wait_for("task", "sign-off");
        let reads = world.evidence("reads");
        assert!([" M README.md", "1 insertion", "Set up"].iter().all(|part| reads.contains(part)), "{tier}: {reads}");
        assert!(world.evidence("add").contains("index.lock"), "{tier}");
        let prompt = fs::read_to_string(world.out.join("prompt-developer-1")).unwrap();
        assert!(
            ["Do not commit, stage", "Tenon commits", "!docs/"].iter().all(|part| prompt.contains(part)),
            "{prompt}"
        );
        assert_eq!(world.git(&["rev-parse", "tenon/task"]), world.git(&["rev-parse", "main"]));
    }
}

#[test]
fn a_task_runs_as_an_ordinary_user() {
    for tier in SANDBOXES {
        let mut world = world_with(tier, "echo >a; ! touch ~/a && pass");
        with_gate(&world, "git status && git log && touch built && ! touch ~/a");
        world.hand_to_ordinary_user();
        world.start("task");
        world.approve("task");
    }
}

#[test]
fn a_task_is_refused_when_the_named_tier_does_not_work() {
    let mut world = world_with("bubblewrap", "echo >a; pass");
    break_bubblewrap(&mut world);
    assert!(world.refused(&["new", "Work", "--id", "task"]).contains("the bubblewrap sandbox does not work here"));
    assert_eq!(world.git(&["branch", "--list", "tenon/*"]), "");
    world.user_config("auto", "");
    world.start("task");
    assert_eq!(world.wait_for("task", "sign-off")["sandbox"], "landlock");
}
