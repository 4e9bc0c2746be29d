//! Every stated size, under a real cap on memory.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use serde_json::json;

use super::journals::journal;
use super::*;
use crate::support::{put, until};

/// In MiB, for the server and each client.
const CAP: usize = 128;

/// A shell command that writes `unit` again and again, to four times the cap.
fn flood(unit: &str) -> String {
    format!("yes '{}' | tr -d '\\n' | head -c {}M", unit.repeat(100), CAP * 4)
}

fn capped(dev: &str) -> World {
    let mut world = solo(dev);
    world.cap_memory(CAP);
    world
}

#[test]
fn the_cap_stops_a_program_that_takes_more() {
    let take = |mebibytes| format!("dd if=/dev/zero of=/dev/null bs={mebibytes}M count=1; echo $? >>\"$OUT/codes\"");
    let world = capped(&format!("{}; {}; {SOLVE}", take(CAP / 2), take(CAP)));
    world.start("t");
    world.wait_for("t", "sign-off");
    assert_eq!(world.evidence("codes"), "0\n1\n");
}

#[test]
fn an_oversized_handoff_is_refused_with_its_limit_and_one_below_it_is_taken() {
    let (text, findings) = (|kib: usize| "x".repeat(kib << 10), |count| vec![json!({"title": "x"}); count]);
    let whole = [
        (json!({"verdict": "pass", "summary": text(65)}), "limit of 64 KiB"),
        (json!({"verdict": "pass", "summary": "s", "artifact": text(513)}), "limit of 512 KiB"),
        (json!({"verdict": "pass", "summary": "s", "artifact": text(8_000)}), "limit of 512 KiB"),
        (json!({"verdict": "pass", "summary": "s", "findings": findings(1001)}), "limit of 1000"),
        (json!({"verdict": "pass", "summary": "s", "findings": findings(32_000)}), "limit of 1000"),
        // Under 8 MiB as text, and hundreds once parsed.
        (json!({"verdict": "pass", "summary": "s", "findings": findings(500_000)}), "limit of 65536 values"),
    ];
    let endless = [(r#""summary":""#, "x"), (r#""artifact":""#, "x"), (r#""findings":["#, r#"{"title":"x"},"#)];
    let mut senders =
        Vec::from_iter(whole.iter().zip(0..).map(|((_, limit), n)| (format!("cat \"$OUT/{n}\""), *limit)));
    senders.extend(endless.map(|(key, unit)| (format!("printf '{{{key}'; {}", flood(unit)), "limit of 8 MiB")));
    let call = |((sender, _), n)| format!("({sender}) | tenon call handoff 2>\"$OUT/said-{n}\"\n");
    let calls: String = senders.iter().cloned().zip(0..).map(call).collect();
    let world = capped(&format!("{calls}echo 42 >answer; tenon call handoff <\"$OUT/fits\""));
    whole.iter().zip(0..).for_each(|((handoff, _), n)| put(&world.out.join(n.to_string()), handoff.to_string()));
    let fits = json!({"verdict": "pass", "summary": text(64), "artifact": r#"\",["#.repeat(128 << 10), "findings": findings(1000)});
    put(&world.out.join("fits"), fits.to_string());

    world.start("t");
    let status = world.wait_for("t", "sign-off");
    assert_eq!((&status["open_issues"], world.launches().len()), (&json!(1000), 1));
    senders.iter().zip(0..).for_each(|((_, limit), n)| assert_has(&world.evidence(&format!("said-{n}")), limit));
}

#[test]
fn a_flood_from_a_gate_is_cut_to_its_start_and_its_end() {
    let mut world = World::new();
    world.cap_memory(CAP);
    world.role("dev", WRITES, "echo $N >answer; pass");
    let gate = format!("grep -qx 1 answer || exit 0; echo FIRST; {}; echo LAST; exit 1", flood("x"));
    world.project(&format!("[gates.test]\nrun = {}\n", toml::Value::from(gate)), BUILD);
    world.start("t");
    assert_eq!(world.wait_for("t", "sign-off")["steps"][0]["tries"], 2);
    let prompt = prompt(&world, "dev", 2);
    assert!(prompt.contains("xLAST") && prompt.len() < 20 << 10, "{}", prompt.len());
    let log = prompt.lines().find_map(|line| line.split_once("output is in ")).unwrap().1;
    let log = std::fs::read_to_string(log).unwrap();
    assert!(log.starts_with("FIRST\nx") && log.contains(" bytes left out]") && log.ends_with("xLAST\n"));
    assert!(log.len() < (4 << 20) + (65 << 10) && journal(&world, "t").metadata().unwrap().len() < 64 << 10);
}

#[test]
fn a_huge_file_is_cut_from_the_diff_that_a_reviewer_gets() {
    let mut world = World::new();
    // Git itself needs several times the file.
    world.cap_memory(CAP * 2);
    world.role("dev", WRITES, &format!("yes x{:0999} | head -c {}M >a.log; {SOLVE}", 0, CAP / 2));
    world.role("rev", "", "pass");
    world.project(TEST_GATE, &format!("{BUILD}{REVIEW}"));
    world.start("t");
    world.wait_for("t", "sign-off");
    let prompt = prompt(&world, "rev", 1);
    assert_has(&prompt, "\n+42\n");
    let whole =
        std::fs::read_to_string(prompt.lines().find_map(|line| line.split_once("diff in ")).unwrap().1).unwrap();
    assert!(whole.len() < 3 << 20 && whole.contains("Read the file itself.\ndiff --git a/answer"));
}

#[test]
fn a_role_that_reports_a_new_state_without_end_fills_neither_memory_nor_the_journal() {
    let repeat = |output: &str, times| format!("yes \"$(printf '{output}')\" | head -n {times}");
    let (working, blocked) = (r"\033]7501;state=working\007", r"\033]7501;state=blocked:msg=TEFTVA==\007");
    let flapping = repeat(&format!(r"{blocked}{working}\033]0;a\007\033]0;b\007"), 100_000);
    let world = capped(&format!("{}; printf '{blocked}'; await go; {flapping}; {SOLVE}", repeat(working, 100)));
    world.start("t");
    world.wait_for("t", "agent");
    assert_has(&world.ok(&["status", "t"]), "LAST");
    world.release("go");
    until("sign-off", || (world.status("t")["waiting"] == "sign-off").then_some(()));
    assert!(journal(&world, "t").metadata().unwrap().len() < 256 << 10);
}

#[test]
fn a_long_goal_arrives_whole_and_a_longer_one_is_refused() {
    let world = capped(SOLVE);
    let goal = format!("START {} END", "긴 목표 ".repeat(100_000));
    assert_eq!(world.run_with_input(&["new", "-", "--id", "t"], goal.as_bytes()).code, 0);
    world.approve("t");
    assert!(prompt(&world, "dev", 1).contains(&goal));
    assert_has(&world.run_with_input(&["new", "-"], goal.repeat(3).as_bytes()).stderr, "2 MiB");
}

/// Sends bytes to the world's own server, and gives its answer.
pub fn say_to_server(world: &World, bytes: &[u8]) -> String {
    let mut socket = UnixStream::connect(world.json(&["paths", "--json"])["socket"].as_str().unwrap()).unwrap();
    // The server stops reading at its limit.
    _ = socket.write_all(bytes);
    BufReader::new(socket).lines().next().and_then(Result::ok).unwrap_or_default()
}

#[test]
fn bad_messages_on_the_control_socket_disturb_nothing() {
    let world = capped(&format!("echo up >\"$OUT/up\"; await go; {SOLVE}"));
    world.start("t");
    world.evidence("up");
    assert_has(&say_to_server(&world, &vec![0; (CAP * 4) << 20]), "limit of 8 MiB");
    let dense = format!("{{\"version\":1,\"request\":[{}0]}}\n", r#"{"":0},"#.repeat(1 << 20));
    assert_has(&say_to_server(&world, dense.as_bytes()), "limit of 65536 values");
    let valid = br#"{"version":1,"request":{"status":{"id":"t"}}}"#;
    let deep = format!("{}0{},", r#"{"":"#.repeat(100), "}".repeat(100)).repeat(640);
    assert_has(&say_to_server(&world, format!("{{\"version\":1,\"request\":[{deep}0]}}\n").as_bytes()), "malformed");
    assert_has(&say_to_server(&world, &[&vec![b' '; 8_000 << 10], &valid[..], b"\n"].concat()), r#""id":"t""#);
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let mut line = valid.to_vec();
        line[rng.usize(..valid.len())] = rng.u8(11..);
        line.push(b'\n');
        assert!(say_to_server(&world, &line).starts_with('{'), "{}", String::from_utf8_lossy(&line));
    }
    world.release("go");
    assert_eq!(world.wait_for("t", "sign-off")["steps"][0]["tries"], 1);
}

#[test]
fn whatever_the_umask_all_that_tenon_keeps_is_private_to_the_user() {
    let mut world = solo(&format!("echo up >\"$OUT/up\"; await go; {SOLVE}"));
    world.prelude = Some("umask 0".into());
    world.user_config("auto", "[memory]\nenabled = true\n");
    // The roots may have been made, or restored, by something else.
    let roots = [".local/state/tenon", "../run/tenon", "../tmp"].map(|root| world.home.join(root));
    roots.iter().for_each(|root| std::fs::create_dir_all(root).unwrap());
    world.env.insert("TMPDIR".into(), roots[2].to_str().unwrap().into());
    let assert_private = || {
        for root in &roots {
            // Nobody else can reach what lies in a private folder.
            let is_open =
                |entry: &walkdir::DirEntry| entry.path().symlink_metadata().is_ok_and(|it| it.mode() & 0o077 != 0);
            let open = walkdir::WalkDir::new(root).min_depth(1).into_iter().filter_entry(is_open).flatten();
            assert_eq!(Vec::from_iter(open.map(walkdir::DirEntry::into_path)), [] as [PathBuf; 0]);
        }
    };
    world.start("t");
    world.evidence("up");
    assert_private();
    world.release("go");
    world.approve("t");
    for command in [&["land", "t"][..], &["memory", "ingest"], &["report"], &["doctor"], &["clean"]] {
        world.run(command);
        assert_private();
    }
    let paths = world.json(&["paths", "--json"]);
    assert!(
        journal(&world, "t").starts_with(&roots[0]) && !world.ok(&["memory", "search", "work"]).is_empty(),
        "{paths}"
    );
}
