//! Tasks that really ran, in memory, in `why`, and through the role tools.

use serde_json::{Value, json};

use super::sync::remote;
use super::{found, remember};
use crate::support::{World, until};

const FLOW: &str = r#"
lead = "lead"
[[step]]
id = "design"
role = "architect"
[[step]]
id = "build"
role = "builder"
gates = ["test"]
[[step]]
id = "review"
role = "critic"
back = "build"
"#;

/// A task that has a design, a dropped try and a dismissed finding, and that has landed.
fn landed_task(user_config: &str) -> World {
    let world = World::new();
    world.user_config("none", user_config);
    world.role(
        "architect",
        "",
        r#"call handoff '{"verdict":"pass","summary":"planned","artifact":"Keep cents as integers"}'"#,
    );
    let builder = "if [ $N = 1 ]; then echo float >>cart.txt; pass 'Used floats'; else printf 'old\\ncents\\n' >cart.txt; pass; fi";
    world.role("builder", "writes: [\"**\"]", builder);
    world.role("critic", "", "changes 'Add currencies'");
    world.role("lead", "", r#"call triage '{"dismiss":[{"id":"F1","why":"We sell in won only"}]}'; pass"#);
    world.write("cart.txt", "old\n");
    world.project("[gates.test]\nrun = '! grep float cart.txt'\n", FLOW);
    world.ok(&["new", "합계를 고친다", "--id", "cart"]);
    world.approve("cart");
    world.wait_for("cart", "done");
    world.ok(&["land", "cart"]);
    until("the landing", || (world.status("cart")["landed"] == true).then_some(()));
    world
}

#[track_caller]
fn explains(text: &str) {
    for expected in [
        "# Task cart\n",
        "## Goal\n\n> 합계를 고친다",
        "> Keep cents as integers",
        "## Tried and dropped\n\n### build, try 1, builder (builder)\n\n> Used floats\n\n- Gate test: red: float",
        "Add currencies [major]. Dismissed by lead: We sell in won only",
    ] {
        assert!(text.contains(expected), "no {expected:?} in {text}");
    }
}

#[test]
fn why_leads_from_a_line_to_its_task_even_with_memory_off() {
    let world = landed_task("");
    explains(&world.ok(&["why", "cart.txt:2"]));
    assert_eq!(found(&world, "합계를"), [""; 0]);
    assert!(world.refused(&["why", "cart.txt:1"]).contains("no task changed this; its latest commit is"));

    world.write("src/keep", "");
    world.git(&["mv", "cart.txt", "src/장바구니 1.txt"]);
    world.commit_all();
    world.write("src/장바구니 1.txt", "old\ncents.\n");
    world.commit_all();
    world.write("src/장바구니 1.txt", "unsaved\nold\ncents.\n");
    explains(&world.ok(&["why", "src/장바구니 1.txt"]));
    let below = world
        .command(crate::support::TENON)
        .current_dir(world.repo.join("src"))
        .args(["why", "장바구니 1.txt:3"])
        .output();
    explains(&String::from_utf8(below.unwrap().stdout).unwrap());
    for (place, reason) in [
        ("src/장바구니 1.txt:1", "not committed yet"),
        ("src/장바구니 1.txt:9", "only 3 lines"),
        ("src/keep:0", "lines count from 1"),
        ("absent:1", "there is no file"),
        ("absent", "no commit holds"),
    ] {
        let message = world.refused(&["why", place]);
        assert!(message.contains(reason), "{place}: {message}");
    }
}

#[test]
fn a_finished_task_goes_in_by_itself_and_explains_a_line_to_a_teammate() {
    let world = landed_task("[memory]\nenabled = true\n");
    assert!(until("the task's entry", || found(&world, "won only").pop()).ends_with("/tasks/cart"));
    let (teammate, remote) = (World::bare(), remote(&world));
    teammate.git(&["clone", "-q", world.repo.to_str().unwrap(), "."]);
    assert!(teammate.ok(&["why", "cart.txt:2"]).contains("tenon memory sync"));
    [&world, &teammate].iter().for_each(|user| _ = user.ok(&["memory", "sync", &remote, "--yes"]));
    explains(&teammate.ok(&["why", "cart.txt:2"]));
    assert_eq!(teammate.json(&["why", "cart.txt:2", "--json"])[0]["exact"], true);
    teammate.git(&["commit", "-q", "--amend", "--no-edit", "--date=2001-01-01T00:00:00"]);
    assert!(teammate.ok(&["why", "cart.txt:2"]).contains("match by id alone"));
}

#[test]
fn only_a_role_that_sees_memory_gets_it() {
    let world = World::new();
    remember(&world, "a", "Never cache the total");
    let id = found(&world, "cache").remove(0);
    let script = format!(
        r#"{{ call memory_search '{{"query":"cache"}}'; call memory_read '{{"id":"{id}"}}'; tenon memory search cache; }} \
           >"$OUT/$TENON_ROLE" 2>&1; pass"#
    );
    world.role("planner", "", &script);
    world.role("critic", "", &script);
    world.project(
        "",
        "[[step]]\nid = 'plan'\nrole = 'planner'\nsees = ['memory']\n[[step]]\nid = 'review'\nrole = 'critic'\n",
    );
    world.start("cart");
    world.wait_for("cart", "done");
    let planner: Vec<Value> =
        world.evidence("planner").lines().take(2).map(|it| serde_json::from_str(it).unwrap()).collect();
    assert_eq!(planner[0]["results"][0]["id"], id);
    assert!(planner[1]["text"].as_str().unwrap().contains("Never cache the total"));
    let critic = world.evidence("critic");
    assert!(!critic.contains("Never cache") && critic.contains("only by its tools"), "{critic}");
}

#[test]
fn the_users_own_agent_pages_through_memory_over_mcp() {
    use std::io::{BufRead, BufReader, Write};
    use std::process::Stdio;

    let world = World::new();
    let lines: Vec<String> = (0..1500).map(|n| format!("line-{n} of a very long explanation")).collect();
    remember(&world, "a", &lines.join("\n"));
    let mut server =
        world.command(crate::support::TENON).arg("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) = (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()).lines());
    let mut ask = |method: &str, params: Value| {
        writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})).unwrap();
        let answer: Value = serde_json::from_str(&output.next().unwrap().unwrap()).unwrap();
        if method == "initialize" {
            writeln!(input, "{}", json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).unwrap();
        }
        answer["result"].clone()
    };
    ask(
        "initialize",
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}),
    );
    let tools = ask("tools/list", json!({}));
    let names: Vec<&Value> = tools["tools"].as_array().unwrap().iter().map(|tool| &tool["name"]).collect();
    assert_eq!(names, ["memory_search", "memory_read"]);
    let mut call = |name: &str, arguments: Value| -> Value {
        let result = ask("tools/call", json!({"name": name, "arguments": arguments}));
        serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap()
    };
    let mut id = call("memory_search", json!({"query": "line-500"}))["results"][0]["id"].clone();
    let mut passages = Vec::new();
    while !id.is_null() {
        let passage = call("memory_read", json!({"id": id}));
        passages.push(passage["text"].as_str().unwrap().to_owned());
        id = passage["next"].clone();
    }
    assert_eq!((passages.len(), passages.concat()), (3, lines[490..].join("\n") + "\n"));
    drop(input);
    assert!(server.wait().unwrap().success());
}
