use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;

use serde_json::json;

use super::*;

#[test]
fn an_oversized_handoff_is_refused_with_its_limit_and_one_below_it_is_taken() {
    let calls =
        r#"for h in summary artifact findings huge fits; do tenon call handoff <"$OUT/$h" 2>"$OUT/$h.said"; done"#;
    let world = solo(&format!("echo 42 >answer; {calls}"));
    let (text, findings) = (|kib: usize| "x".repeat(kib << 10), |count| vec![json!({"title": "x"}); count]);
    let cases = [
        ("summary", json!({"verdict": "pass", "summary": text(65)}), "limit of 64 KiB"),
        ("artifact", json!({"verdict": "pass", "summary": "s", "artifact": text(513)}), "limit of 512 KiB"),
        ("findings", json!({"verdict": "pass", "summary": "s", "findings": findings(1001)}), "limit of 1000"),
        ("huge", json!({"verdict": "pass", "summary": text(30_000)}), "MiB"),
        (
            "fits",
            json!({"verdict": "pass", "summary": text(64), "artifact": text(512), "findings": findings(1000)}),
            "",
        ),
    ];
    cases.iter().for_each(|(name, handoff, _)| std::fs::write(world.out.join(name), handoff.to_string()).unwrap());
    world.start("t");
    assert_eq!(world.wait_for("t", "sign-off")["open_issues"], 1000);
    cases[..4].iter().for_each(|(name, _, limit)| assert_has(&world.evidence(&format!("{name}.said")), limit));
}

#[test]
fn a_long_goal_arrives_whole_and_a_longer_one_is_refused() {
    let world = solo(SOLVE);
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
    let world = solo(&format!("echo up >\"$OUT/up\"; await go; {SOLVE}"));
    world.start("t");
    world.evidence("up");
    assert_has(&say_to_server(&world, &vec![b'x'; 9 << 20]), "limit of 8 MiB");
    let valid = br#"{"version":1,"request":{"status":{"id":"t"}}}"#;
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
fn state_and_sockets_are_private_to_the_user() {
    let (world, _) = at_sign_off();
    let journal = super::journals::journal(&world, "t");
    for path in [world.home.join(".local/state/tenon"), world.root.join("run/tenon"), journal] {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{}", path.display());
    }
}
