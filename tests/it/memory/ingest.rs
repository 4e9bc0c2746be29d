use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::Stdio;

use serde_json::json;

use super::{append, claude_log, codex_log, found, objects, remember, store};
use crate::support::{TENON, World, put, until};

#[test]
fn logs_become_markdown_that_git_grep_searches_with_no_config_at_all() {
    let world = World::new();
    fs::remove_dir_all(world.home.join(".config")).unwrap();
    fs::remove_file(world.home.join(".gitconfig")).unwrap();
    let image = json!({"type": "image", "source": {"type": "base64", "data": "PIXELS"}});
    let result = |text: &str| json!([{"type": "tool_result", "content": [{"type": "text", "text": text}, image]}]);
    let contents = [
        json!("장바구니 합계를 고쳐 줘 data:image/png;base64,PIXELS"),
        result("2 failed"),
        result(&"HUGE".repeat(1000)),
    ];
    claude_log(&world, "a", &world.repo, contents);
    fs::rename(world.home.join(".claude/projects"), world.root.join("elsewhere")).unwrap();
    std::os::unix::fs::symlink(world.root.join("elsewhere"), world.home.join(".claude/projects")).unwrap();
    let command = json!({"type": "CommandExecution", "command": ["sh", "-c", "npm test"], "aggregated_output": "ok"});
    let said = json!({"type": "AgentMessage", "content": [{"type": "Text", "text": "Rounding is Banker's."}]});
    codex_log(&world, "b", &world.repo, [command, said]);

    assert_eq!(world.json(&["memory", "ingest", "--json"])["sessions"], 2);
    let id = found(&world, "합계 장바구니").remove(0);
    assert_eq!(
        world.ok(&["memory", "read", &id]),
        "# 장바구니 합계를 고쳐 줘\n\n- Agent: claude\n- Started: 2026-03-04 05:06 UTC\n\n## User, 2026-03-04 05:06 UTC\n\n\
         장바구니 합계를 고쳐 줘 \n\n> 2 failed\n\n(4000 bytes of output left out)\n"
    );
    let id = found(&world, "banker's").remove(0);
    assert_eq!(world.ok(&["memory", "search", "NPM", "test"]), format!("{id}:6: $ npm test\n"));
    assert_eq!(world.git(&["-C", &store(&world), "grep", "-l", "Banker", "HEAD"]), format!("HEAD:{id}.md"));
    assert_eq!(fs::metadata(store(&world)).unwrap().permissions().mode() & 0o077, 0);
    assert_eq!(world.git(&["status", "--porcelain"]), "");
}

#[test]
fn other_repositories_are_never_read_in() {
    let world = World::new();
    ["../repo-two", "nested"].iter().for_each(|folder| _ = world.git(&["init", "-q", folder]));
    world.git(&["worktree", "add", "-q", "../linked"]);
    world.write("src/a", "");
    let folders = [
        ("ours-below", world.repo.join("src")),
        ("ours-linked", world.root.join("linked")),
        ("theirs-beside", world.root.join("repo-two")),
        ("theirs-nested", world.repo.join("nested")),
        ("theirs-gone", world.repo.join("deleted-clone")),
        ("theirs-above", world.root.clone()),
    ];
    for (name, cwd) in &folders {
        claude_log(&world, name, cwd, [json!(name)]);
        codex_log(&world, name, cwd, [json!({"type": "UserMessage", "content": [{"type": "text", "text": name}]})]);
    }
    for (name, cwd) in [&folders[0], &folders[2], &folders[1]] {
        claude_log(&world, "wanderer", cwd, [json!(name)]);
    }
    world.ok(&["memory", "ingest"]);
    assert_eq!((found(&world, "ours-below").len(), found(&world, "ours-linked").len()), (3, 3));
    assert!(!objects(&world, &store(&world)).contains("theirs"));
}

#[test]
fn only_what_is_new_is_read_and_only_the_last_part_is_written() {
    let world = World::new();
    let log =
        claude_log(&world, "long", &world.repo, (0..40).map(|n| json!(format!("note-{n}. {}", "word ".repeat(2000)))));
    world.ok(&["memory", "ingest"]);
    let (first, last) = (found(&world, "note-0.").remove(0), found(&world, "note-39.").remove(0));
    assert_eq!(last, format!("{first}.part2"));
    let file = || fs::metadata(format!("{}/{first}.md", store(&world))).unwrap().ino();
    let (head, written) = (world.git(&["-C", &store(&world), "rev-parse", "HEAD"]), file());
    assert_eq!(world.json(&["memory", "ingest", "--json"])["sessions"], 0);
    assert_eq!(world.git(&["-C", &store(&world), "rev-parse", "HEAD"]), head);

    let line = json!({"type": "user", "message": {"content": "caught mid-write"}}).to_string();
    fs::write(&log, fs::read_to_string(&log).unwrap() + "{\"type\":\"novel\"}\n" + &line[..20]).unwrap();
    assert_eq!(world.json(&["memory", "ingest", "--json"])["skipped_lines"], 2);
    append(log.clone(), [&line[20..]]);
    world.ok(&["memory", "ingest"]);
    assert_eq!(found(&world, "mid-write"), [last.as_str()]);
    assert_eq!(world.ok(&["memory", "read", &last]).matches("note-39.").count(), 1);
    assert_eq!(file(), written);

    fs::remove_file(&log).unwrap();
    world.ok(&["memory", "ingest"]);
    assert_eq!(found(&world, "note-").len(), 2, "an entry outlives its log");
    remember(&world, "long", "rewritten");
    assert_eq!((found(&world, "note-").len(), found(&world, "rewritten")), (0, vec![first]));
}

#[test]
fn a_search_ranks_forgives_and_keeps_text_as_text() {
    let world = World::new();
    assert_eq!(found(&world, "anything"), [""; 0]);
    remember(&world, "apart", "retry\n\nand much later, a budget");
    remember(
        &world,
        "phrase",
        "the Retry Budget is 3 \u{1b}]0;x\u{7} a.*b (-x) \u{1112}\u{1161}\u{11ab}\u{1100}\u{1173}\u{11af} École",
    );
    remember(&world, "half", "retry alone");
    let hits = world.json(&["memory", "search", "retry budget", "--json"]);
    assert_eq!(hits.as_array().unwrap().len(), 2);
    assert!(hits[0]["excerpt"].as_str().unwrap().starts_with("# the Retry Budget is 3 <U+001B>"), "{hits}");
    for text in ["a.*b", "-x)", "한글", "\u{1112}\u{1161}\u{11ab}", "éCOLE"] {
        assert_eq!(found(&world, text), [hits[0]["id"].as_str().unwrap()], "{text}");
    }
    assert!(world.refused(&["memory", "search", " "]).contains("give a word"));
    assert!(world.refused(&["memory", "search", &"x".repeat(2000)]).contains("at most"));
    assert!(world.refused(&["memory", "read", "../../repo/README"]).contains("has no entry"));
}

#[test]
fn the_users_git_settings_do_not_reach_the_store() {
    let world = World::new();
    world.write_executable("hooks/pre-commit", "#!/bin/sh\nexit 1\n");
    let settings =
        format!("[commit]\ngpgsign = true\n[core]\nautocrlf = true\nhooksPath = {}/hooks\n", world.repo.display());
    put(&world.home.join(".gitconfig"), settings);
    put(&world.home.join(".config/git/ignore"), "*.md\n");
    remember(&world, "a", "still committed");
    assert!(objects(&world, &store(&world)).contains("still committed"));
}

#[test]
fn mangled_logs_lose_only_their_mangled_lines() {
    let world = World::new();
    let seed = claude_log(&world, "seed", &world.repo, [json!([{"type": "tool_result", "content": "가 token=\"x\""}])]);
    let (whole, mut random) = (fs::read(&seed).unwrap(), fastrand::Rng::with_seed(5));
    let mut bytes = whole.clone();
    for _ in 0..3000 {
        let (mut line, at) = (whole.clone(), random.usize(..whole.len() - 1));
        match random.u8(..3) {
            0 => line[at] = random.u8(..),
            1 => _ = line.drain(at..random.usize(at..whole.len())),
            _ => line.insert(at, b"\"{}[]\\,:0"[random.usize(..9)]),
        }
        bytes.extend(line);
    }
    fs::write(&seed, bytes).unwrap();
    claude_log(&world, "seed", &world.repo, [json!("the last word")]);
    assert!(world.json(&["memory", "ingest", "--json"])["skipped_lines"].as_u64().unwrap() > 1000);
    assert_eq!(found(&world, "the last word").len(), 1);
}

#[test]
fn a_progress_bar_shows_on_a_terminal_and_not_in_a_pipe() {
    let world = World::new();
    claude_log(&world, "a", &world.repo, [json!("first")]);
    assert_eq!(world.run(&["memory", "ingest"]).stderr, "");
    claude_log(&world, "a", &world.repo, [json!("second")]);
    let terminal = world.terminal(&["memory", "ingest"], 200, 24);
    terminal.wait_for("sessions 1");
    assert!(terminal.raw().contains('░'), "{}", terminal.raw());
}

#[test]
fn an_ingest_that_is_killed_or_has_company_loses_and_doubles_nothing() {
    let world = World::new();
    for n in 0..20 {
        claude_log(
            &world,
            &format!("{n}"),
            &world.repo,
            [json!("hello"), json!(format!("once {}", "word ".repeat(5000)))],
        );
    }
    let start = || world.command(TENON).args(["memory", "ingest"]).stdout(Stdio::null()).spawn().unwrap();
    let mut killed = start();
    until("a first entry", || found(&world, "once").pop());
    killed.kill().unwrap();
    killed.wait().unwrap();
    [start(), start()].iter_mut().for_each(|ingest| assert!(ingest.wait().unwrap().success()));
    assert_eq!(world.git(&["-C", &store(&world), "grep", "-o", "once", "HEAD"]).lines().count(), 20);
}
