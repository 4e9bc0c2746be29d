//! The sandbox tiers and the keeper. These tests need both tiers to work on the machine.

mod doctor;
mod keeper;
mod ordinary_work;
mod registry;
mod short_cuts;
mod tasks;
mod view;

use crate::support::{Ran, World};

const SANDBOXES: [&str; 2] = ["bubblewrap", "landlock"];
const TIERS: [&str; 3] = ["bubblewrap", "landlock", "none"];

/// Runs a shell script in the repository, confined as a role with these patterns.
fn as_role(world: &World, tier: &str, writes: &[&str], script: &str) -> Ran {
    let mut args = vec!["sandbox", "--mode", tier];
    args.extend(writes.iter().flat_map(|pattern| ["--writes", pattern]));
    args.extend(writes.is_empty().then_some("--read-only"));
    world.run(&[&args[..], &["sh", "-ec", script]].concat())
}

/// The output of a script that must succeed as a writer.
#[track_caller]
fn works(world: &World, tier: &str, script: &str) -> String {
    let ran = as_role(world, tier, &["**"], script);
    assert_eq!(ran.code, 0, "under {tier}: {script}\n{}{}", ran.stdout, ran.stderr);
    ran.stdout
}

#[track_caller]
fn fails(world: &World, tier: &str, script: &str) {
    let ran = as_role(world, tier, &["**"], script);
    assert!(![0, 125].contains(&ran.code), "under {tier}: {script}\n{}{}", ran.stdout, ran.stderr);
}

/// Puts a shell script on the `PATH` in the place of `bwrap`.
fn fake_bubblewrap(world: &mut World, script: &str) {
    world.write_executable("../bin/bwrap", &format!("#!/bin/sh\n{script}\n"));
    put_on_path(world, &world.root.join("bin"));
}

/// As on a machine that forbids user namespaces.
fn break_bubblewrap(world: &mut World) {
    fake_bubblewrap(world, "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1");
}

fn put_on_path(world: &mut World, folder: &std::path::Path) {
    let path = world.env.get_mut("PATH").unwrap();
    *path = format!("{}:{path}", folder.display());
}

/// Ignores every signal that it can, and leaves its parent and its session. Creates `$OUT/stray` when ready.
const START_A_STRAY: &str = r#"
(setsid sh -c 'trap "" HUP TERM INT; echo up >"$OUT/stray"; while :; do sleep 1; done' "$OUT/stray" </dev/null >/dev/null 2>&1 &)
until [ -s "$OUT/stray" ]; do sleep 0.02; done
"#;

/// Found by its arguments, because a pid from inside a sandbox means nothing outside.
fn stray_is_running(world: &World) -> bool {
    let mark = world.out.join("stray");
    let arguments =
        std::fs::read_dir("/proc").unwrap().flatten().flat_map(|it| std::fs::read(it.path().join("cmdline")));
    arguments.into_iter().any(|all| all.split(|byte| *byte == 0).any(|it| it == mark.as_os_str().as_encoded_bytes()))
}
