//! `tenon call` and `tenon mcp`.

use serde_json::{Value, json};

use super::*;

#[test]
fn a_refused_call_gives_its_reason_and_the_role_may_call_again() {
    let world = World::new();
    let script = r#"try() { "$@" >> "$OUT/draft" 2>&1; echo "exit $?" >> "$OUT/draft"; }
        try call handoff '{"verdict":'
        try call handoff ''
        try call triage '{}'
        head -c 9000000 /dev/zero | try tenon call handoff
        try tenon call issues
        echo a > a.txt
        trap '' TERM; try pass; mv "$OUT/draft" "$OUT/said""#;
    world.role("developer", WRITER, script);
    one_step(&world, "sees = ['issues']");
    world.start("t");
    let said = world.evidence("said");
    let answers = Vec::from_iter(said.split_inclusive("exit "));
    for (answer, reason) in
        answers.iter().zip(["not JSON", "verdict", "has no `triage` tool", "limit of 8 MiB", "\"inbox\":[]"])
    {
        assert_says(answer, &[reason]);
    }
    assert_eq!(String::from_iter(said.lines().filter_map(|line| line.strip_prefix("exit "))), "111100");
    assert_eq!(world.wait_for("t", "sign-off")["steps"][0]["tries"], 1);
    assert_says(world.refused(&["call", "issues"]), &["only in a role's pane"]);
}

fn session(calls: &[Value]) -> String {
    let client =
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    let mut lines = vec![
        json!({"id": 0, "method": "initialize", "params": client}),
        json!({"method": "notifications/initialized"}),
        json!({"id": 1, "method": "tools/list"}),
        json!({"method": "notifications/cancelled", "params": {"requestId": 0}}),
    ];
    lines.extend(calls.iter().zip(2..).map(|(call, id)| json!({"id": id, "method": "tools/call", "params": call})));
    lines.iter_mut().for_each(|line| line["jsonrpc"] = json!("2.0"));
    lines.iter().map(|line| format!("{line}\n")).collect()
}

fn results(output: &str) -> Vec<Value> {
    let mut replies: Vec<Value> = output.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    replies.sort_by_key(|reply| reply["id"].as_u64());
    replies.into_iter().map(|mut reply| reply["result"].take()).collect()
}

fn tool_names(list: &Value) -> Vec<&str> {
    list["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap()).collect()
}

#[test]
fn mcp_offers_a_role_its_own_tools_only() {
    let world = World::new();
    let calls =
        [json!({"name": "triage", "arguments": {}}), json!({"name": "handoff", "arguments": {"verdict": "pass"}})];
    crate::support::put(&world.out.join("session"), session(&calls));
    world.role(
        "developer",
        WRITER,
        r#"tenon mcp < "$OUT/session" > "$OUT/draft"; mv "$OUT/draft" "$OUT/said"; await never"#,
    );
    one_step(&world, "");
    world.start("t");
    let results = results(&world.evidence("said"));
    assert_eq!(tool_names(&results[1]), ["handoff"]);
    assert_eq!((&results[2]["isError"], &results[3]["isError"]), (&json!(true), &json!(true)));
    assert_says(&results[3], &["summary"]);
}

#[test]
fn mcp_outside_a_role_offers_team_memory() {
    let world = World::new();
    let line = json!({"type": "user", "cwd": world.repo, "message": {"content": "Prices are kept in whole cents."}});
    crate::support::put(&world.home.join(".claude/projects/p/s.jsonl"), format!("{line}\n"));
    world.ok(&["memory", "ingest"]);
    let calls = [json!({"name": "memory_search", "arguments": {"query": "cents"}}), json!({"name": "handoff"})];
    let ran = world.run_with_input(&["mcp"], session(&calls).as_bytes());
    let results = results(&ran.stdout);
    assert_eq!(tool_names(&results[1]), ["memory_search", "memory_read"]);
    assert_says(&results[2], &["whole cents"]);
    assert_eq!((ran.code, &results[3]["isError"]), (0, &json!(true)));
}
