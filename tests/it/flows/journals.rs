use std::fs;
use std::path::{Path, PathBuf};

use super::*;

pub fn journal(world: &World, id: &str) -> PathBuf {
    Path::new(world.json(&["paths", "--json"])["state"].as_str().unwrap()).join("tasks").join(id).join("journal.jsonl")
}

/// A task `t` at sign-off with no server, its journal's path, and that file's text.
fn stored() -> (World, PathBuf, String) {
    let (world, _) = at_sign_off();
    world.ok(&["stop"]);
    let path = journal(&world, "t");
    let text = fs::read_to_string(&path).unwrap();
    (world, path, text)
}

#[test]
fn a_torn_last_record_is_dropped() {
    let (world, path, text) = stored();
    let before = world.status("t");
    for torn in ["{\"v\":1,\"at\":1,\"ev", "\0\0\0\0\0\0\0\0ents\":[]}\n"] {
        fs::write(&path, format!("{text}{torn}")).unwrap();
        assert_eq!(world.status("t"), before);
    }
    world.approve("t");
    assert!(fs::read_to_string(&path).unwrap().lines().all(|line| serde_json::from_str::<Value>(line).is_ok()));
}

#[test]
fn damage_elsewhere_and_a_newer_format_are_reported_and_the_file_is_kept() {
    let (world, path, text) = stored();
    world.start("other");
    world.wait_for("other", "sign-off");
    let damaged = [
        (text.replacen("\n{", "\n{{", 1), "damaged at line 2 (key must be a string at column 2)"),
        (text.replace("{\"v\":1,", "{\"v\":2,"), "newer"),
    ];
    for (bytes, message) in damaged {
        world.ok(&["stop"]);
        fs::write(&path, &bytes).unwrap();
        world.ok(&["resume", "other"]);
        for command in ["status", "resume", "abort", "log"] {
            assert_has(&world.refused(&[command, "t"]), message);
        }
        let all = world.run(&["status"]);
        assert!(all.stdout.contains("other") && all.stderr.contains(message), "{}", all.stderr);
        world.run(&["clean"]);
        assert_eq!(fs::read_to_string(&path).unwrap(), bytes);
    }
    fs::write(&path, text).unwrap();
    world.approve("t");
    assert_eq!(world.run(&["status"]).stderr, "");
}

#[test]
fn no_change_to_a_journal_makes_reading_it_panic() {
    let fixture = fs::read(fixtures().join("1/team.jsonl")).unwrap();
    let (file, mut rng, mut opened) = (tempfile::NamedTempFile::new().unwrap(), fastrand::Rng::with_seed(1), 0);
    let digits: Vec<_> =
        (0..fixture.len()).filter(|&at| fixture[at].is_ascii_digit() && fixture[at - 1] == b':').collect();
    for round in 0..150 {
        let mut bytes = fixture.clone();
        // Numbers are indices, so they are where a change can be well formed and still wrong.
        let (at, byte) = if round % 3 == 0 {
            (rng.usize(..bytes.len()), rng.u8(..))
        } else {
            (digits[rng.usize(..digits.len())], rng.u8(b'0'..=b'9'))
        };
        bytes[at] = byte;
        bytes.truncate(rng.usize(at..=bytes.len()));
        fs::write(&file, bytes).unwrap();
        if let Ok(mut task) = tenon::journal::load(file.path()) {
            opened += 1;
            task.jobs();
            task.handle(tenon::engine::Input::Interrupted, &Default::default()).unwrap();
        }
    }
    assert!((1..150).contains(&opened), "{opened} of 150 opened");
}

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/journals")
}

/// The fixtures are never rewritten. A new format gets a folder of its own beside them.
#[test]
fn the_journals_of_every_released_format_open_whole() {
    let world = World::new();
    for format in 1..=tenon::journal::FORMAT {
        let folder = fixtures().join(format.to_string());
        let expected: Value = serde_json::from_slice(&fs::read(folder.join("expected.json")).unwrap()).unwrap();
        for (id, facts) in expected.as_object().unwrap() {
            let stored = fs::read_to_string(folder.join(format!("{id}.jsonl"))).unwrap();
            crate::support::put(&journal(&world, id), &stored);
            let status = world.status(id);
            facts.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&status[key], value, "{id}: {key}"));
            let count = |line| serde_json::from_str::<Value>(line).unwrap()["events"].as_array().unwrap().len();
            let events = world.json(&["log", id, "--json"]);
            assert_eq!(events.as_array().unwrap().len(), stored.lines().map(count).sum::<usize>());
        }
    }
}

/// The state folder is a small file system of the test's own, in a mount namespace.
#[test]
fn a_full_disk_pauses_the_task_and_resume_carries_on_once_there_is_room() {
    let mut world = solo(&format!("echo 42 >answer; echo up >\"$OUT/up\"; await go; {SOLVE}"));
    let disk = world.root.join("disk");
    fs::create_dir(&disk).unwrap();
    world.env.insert("XDG_STATE_HOME".into(), disk.to_str().unwrap().into());
    let story = r#"set -e; tenon=$0
        mount -t tmpfs -o size=8m disk "$XDG_STATE_HOME"; trap '$tenon stop' EXIT
        $tenon new Goal --id t
        until [ -e "$OUT/up" ] && $tenon log t | grep -q 'starting tree'; do sleep 0.02; done
        cat /dev/zero >"$XDG_STATE_HOME/ballast" || true
        $tenon amend t -m "$(seq 5000)" && exit 1
        $tenon wait t
        rm "$XDG_STATE_HOME/ballast"; touch "$OUT/go"
        $tenon resume t; $tenon wait t; $tenon diff t; $tenon status t"#;
    let output = world.command("unshare").args(["-Urm", "sh", "-c", story, crate::support::TENON]).output().unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    for it in ["waiting (paused): cannot write", "No space left", "waiting (sign-off)", "+42", "try 1/3"] {
        assert_has(&said, it);
    }
}
