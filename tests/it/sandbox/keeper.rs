//! The keeper by itself, through `tenon sandbox`.

use std::io::{Read, Write};
use std::path::Path;

use portable_pty::{CommandBuilder, PtySize, native_pty_system};

use super::{SANDBOXES, START_A_STRAY, TIERS, as_role, fake_bubblewrap, stray_is_running, works};
use crate::support::{TENON, World, put, until};

#[test]
fn the_exit_code_and_a_deadly_signal_pass_through() {
    let world = World::new();
    for tier in TIERS {
        assert_eq!(as_role(&world, tier, &[], "exit 7").code, 7, "{tier}");
        assert_eq!(as_role(&world, tier, &[], "kill -9 $$").code, 137, "{tier}");
        assert_eq!(as_role(&world, tier, &[], "trap '' TERM; kill 0; sleep 0.2; exit 3").code, 3, "{tier}");
    }
}

#[test]
fn what_a_program_leaves_running_ends_with_it() {
    for tier in TIERS {
        let world = World::new();
        works(&world, tier, START_A_STRAY);
        assert!(!stray_is_running(&world), "{tier}");
    }
}

#[test]
fn everything_ends_when_the_process_above_the_keeper_is_killed() {
    for tier in TIERS {
        let world = World::new();
        let script = format!("{START_A_STRAY} sleep 600");
        let mut above = world.command(TENON).args(["sandbox", "--mode", tier, "sh", "-c", &script]).spawn().unwrap();
        world.evidence("stray");
        assert!(stray_is_running(&world));
        above.kill().unwrap();
        above.wait().unwrap();
        until("the stray to end", || (!stray_is_running(&world)).then_some(()));
    }
}

#[test]
fn a_program_that_never_ran_is_told_from_one_that_failed() {
    let world = World::new();
    let failure = |tier, program: &[&str]| {
        let ran = world.run(&[&["sandbox", "--mode", tier], program].concat());
        tenon::process::start_failure(ran.code, &ran.stderr)
    };
    for tier in TIERS {
        assert!(failure(tier, &["no-such-program"]).unwrap().contains("cannot run `no-such-program`"), "{tier}");
        assert_eq!(failure(tier, &["sh", "-c", "echo 'bwrap: no' >&2; exit 125"]), None, "{tier}");
    }
}

#[test]
fn a_sandbox_that_fails_to_stand_is_not_the_programs_failure() {
    let mut world = World::new();
    // Passes the trial, which ends in `:`, and fails the launch.
    fake_bubblewrap(&mut world, "case $* in *:) exit 0;; esac; echo 'bwrap: no room' >&2; exit 1");
    let ran = as_role(&world, "bubblewrap", &[], "true");
    let why = tenon::process::start_failure(ran.code, &ran.stderr).unwrap();
    assert!(why.contains("could not be set up") && why.contains("bwrap: no room"), "{why}");
}

#[test]
fn the_temp_folder_is_private_and_is_removed() {
    let world = World::new();
    for tier in SANDBOXES {
        let script = r#"mkdir "$TMPDIR/locked"; touch "$TMPDIR/locked/a"; chmod 500 "$TMPDIR/locked"
            dirname "$npm_config_userconfig""#;
        let scratch = works(&world, tier, script);
        assert!(scratch.starts_with("/tmp/") && !Path::new(scratch.trim()).exists(), "{tier}: {scratch}");
        works(&world, tier, r#"[ -z "$(ls -A "$TMPDIR" | grep -v '^tenon\.')" ]"#);
    }
}

#[test]
fn keys_and_resizes_reach_the_program_as_in_any_terminal() {
    for tier in TIERS {
        let world = World::new();
        let script = world.out.join("script");
        put(
            &script,
            r#"trap 'echo >"$OUT/interrupted"' INT
            trap 'stty size >"$OUT/resized"' WINCH
            trap 'echo >"$OUT/continued"' CONT
            echo >"$OUT/ready"
            until read -r -t 0.1 line </dev/tty; do :; done
            set -m; sleep 600 & kill %1; wait
            echo "$line" >"$OUT/line""#,
        );
        let size = |cols| PtySize { rows: 24, cols, ..PtySize::default() };
        let pty = native_pty_system().openpty(size(80)).unwrap();
        let mut command = CommandBuilder::new(TENON);
        command.args(["sandbox", "--mode", tier, "bash", script.to_str().unwrap()]);
        command.env_clear();
        world.env.iter().for_each(|(name, value)| command.env(name, value));
        command.cwd(&world.repo);
        let mut child = pty.slave.spawn_command(command).unwrap();
        let (mut keys, mut screen) = (pty.master.take_writer().unwrap(), pty.master.try_clone_reader().unwrap());
        std::thread::spawn(move || screen.read_to_end(&mut Vec::new()));

        world.evidence("ready");
        keys.write_all(b"\x03").unwrap();
        world.evidence("interrupted");
        pty.master.resize(size(100)).unwrap();
        assert_eq!(world.evidence("resized"), "24 100\n", "{tier}");
        keys.write_all(b"\x1a").unwrap();
        world.evidence("continued");
        keys.write_all(b"hello\r").unwrap();
        assert_eq!(world.evidence("line"), "hello\n", "{tier}");
        assert!(child.wait().unwrap().success(), "{tier}");
    }
}
