//! Profiles as users write them, and what Tenon says when there is no agent to run.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::*;
use crate::support::put;

/// A program of this name, which only prints a version.
fn install(world: &World, name: &str, version: &str) {
    let file = world.root.join("plain").join(name);
    put(&file, format!("#!/bin/sh\necho '{version}'\n"));
    fs::set_permissions(&file, fs::Permissions::from_mode(0o755)).unwrap();
}

/// With no agent on its `PATH`, whatever this machine has.
fn without_agents() -> World {
    let mut world = World::new();
    for tool in ["git", "sh"] {
        fs::create_dir_all(world.root.join("plain")).unwrap();
        std::os::unix::fs::symlink(which::which(tool).unwrap(), world.root.join("plain").join(tool)).unwrap();
    }
    world.env.insert("PATH".into(), world.root.join("plain").display().to_string());
    one_step(&world, "");
    world
}

#[track_caller]
fn assert_refused_cleanly(world: &World, parts: &[&str]) {
    assert_says(world.refused(&["new", "Do the work", "--id", "t"]), parts);
    assert_eq!(world.git(&["for-each-ref", "--format=%(refname)"]), "refs/heads/main");
    assert_eq!(world.git(&["worktree", "list"]).lines().count(), 1);
    assert!(!task_folder(world, "t").exists());
}

#[test]
fn a_missing_cli_gets_one_message_and_leaves_nothing() {
    let world = without_agents();
    assert_refused_cleanly(&world, &["`claude` is not installed", "npm install -g @anthropic-ai/claude-code"]);
    world.role("developer", WRITER, "");
    world.write_user("agents/developer.toml", "command = ['my-agent']");
    assert_refused_cleanly(&world, &["developer", "`my-agent` is not installed", "agents/developer.toml"]);
}

#[test]
fn a_cli_with_no_login_gets_one_message_and_leaves_nothing() {
    let world = without_agents();
    let remedies = [
        ("claude", "claude auth login"),
        ("codex", "codex login"),
        ("gemini", "GEMINI_API_KEY"),
        ("kimi", "kimi login"),
        ("opencode", "opencode auth login"),
    ];
    for (cli, remedy) in remedies {
        install(&world, cli, "1.0.0");
        world.write_user("roles/developer.md", format!("---\nagent: [{cli}]\n{WRITER}\n---\nWork.\n"));
        assert_refused_cleanly(&world, &[remedy]);
    }
}

#[test]
fn a_wrong_profile_is_named_with_its_fault() {
    let world = without_agents();
    let faults = [
        ("comand = ['x']", "command"),
        ("args = []", "give `command`"),
        ("extends = 'mine'", "extends itself"),
        ("extends = 'claud'", "claude"),
        ("command = ['x']\nrate_limit = '('", "unclosed group"),
    ];
    for (profile, message) in faults {
        world.write_user("agents/mine.toml", profile);
        assert_refused_cleanly(&world, &["mine", message]);
    }
    world.write_user("agents/mine.toml", "extends = 'other'");
    world.write_user("agents/other.toml", "extends = 'mine'");
    assert_refused_cleanly(&world, &["mine -> other -> mine"]);
}

#[test]
fn a_profile_adds_to_the_one_it_extends_and_its_secrets_reach_the_sandbox() {
    let mut world = World::new();
    world.user_config("bubblewrap", "");
    world.env.insert("INHERITED_TOKEN".into(), "hidden".into());
    let script = r#"printf '%s|' "$2" "$3" "$4" "$A" "$OWN_TOKEN" "$INHERITED_TOKEN" > "$OUT/draft"; echo >> "$OUT/draft"
        mv "$OUT/draft" "$OUT/seen"; printf %s "$5" | cmp - "$PROMPT" && echo ok > ~/.mine/state && echo a > a.txt && pass"#;
    world.stand_in("base", script);
    world.write_user(
        "agents/middle.toml",
        "extends = 'base'\nargs = ['one']\nenv = { A = 'middle', OWN_TOKEN = 'kept' }",
    );
    let mine = "extends = 'middle'\nargs = ['-m={model}', '${model}', '{prompt}']\nenv = { A = 'mine' }\nwritable = ['~/.mine']";
    world.write_user("agents/mine.toml", mine);
    world.write_user("roles/developer.md", format!("---\nagent: [mine/large]\n{WRITER}\n---\nWork; `true` $(true).\n"));
    one_step(&world, "");
    world.start("t");
    assert_eq!(world.evidence("seen"), "one|-m=large|${model}|mine|kept||\n");
    world.wait_for("t", "sign-off");
}

#[test]
fn doctor_gives_each_clis_version_and_login_and_says_when_it_is_newer_than_tested() {
    let world = without_agents();
    install(&world, "claude", "2.10.0 (Claude Code)");
    install(&world, "codex", "codex-cli 0.99.0");
    put(&world.home.join(".claude/.credentials.json"), r#"{"claudeAiOauth": {}}"#);
    put(&world.home.join(".local/state/tenon/quota/claude.json"), r#"{"used_percent": 42.0, "resets_at": null}"#);
    let said = world.run(&["doctor"]).stdout;
    assert_says(&said, &["2.10.0", "subscription", "42%", "0.99.0", "codex login"]);
    assert_eq!(said.matches("newer").count(), 1, "{said}");
}
