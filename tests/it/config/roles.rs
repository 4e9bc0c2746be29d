//! Role files, Claude Code's subagent files among them.

use serde_json::{Value, json};

use super::{assert_has, plan, project};
use crate::support::World;

/// A project with a flow `f` that is played by the role `r`.
fn project_with_role() -> World {
    let world = project();
    world.write(".tenon/flows/f.toml", "[[step]]\nid = \"a\"\nrole = \"r\"\n");
    world.stand_in("mine", "pass");
    world
}

#[track_caller]
fn role(world: &World, keys: &str) -> Value {
    world.write(".tenon/roles/r.md", format!("---\n{keys}\n---\nThe text.\n\n---\nMore.\n"));
    plan(world, "f")["roles"]["r"].take()
}

#[test]
fn every_key_of_a_role_is_read() {
    let keys = "name: r\nagent: [mine/org/big, mine]  # in order\nmodels: {mine: small}\ntools: Read, Edit, Bash(git log, git diff)\n\
                writes: [\"**\", \"!tests/\"]\nedits_only: true\npriorities: [correct, small diff]";
    let expected = json!({
        "name": "r",
        "agents": [{"profile": "mine", "model": "org/big"}, {"profile": "mine", "model": null}],
        "models": {"mine": "small"},
        "tools": ["Read", "Edit", "Bash(git log, git diff)"],
        "writes": ["**", "!tests/"],
        "edits_only": true,
        "priorities": ["correct", "small diff"],
        "text": "The text.\n\n---\nMore.",
    });
    assert_eq!(role(&project_with_role(), keys), expected);
}

#[test]
fn a_role_gets_no_tool_that_its_scope_or_tenon_denies() {
    let world = project_with_role();
    assert_eq!(role(&world, "")["writes"], json!([]));
    assert_eq!(role(&world, "tools: [read, Write, Task]\nwrites: []")["tools"], json!(["Read"]));
    let without_bash = json!(["Read", "Grep", "Glob", "Edit", "Write"]);
    assert_eq!(role(&world, "writes: src/\ndisallowedTools: Bash")["tools"], without_bash);
}

#[test]
fn a_role_can_extend_a_built_in() {
    let world = project_with_role();
    let extended = role(&world, "extends: worker\nagent: mine\nmodel: haiku");
    assert_eq!((&extended["writes"], &extended["models"]["claude"]), (&json!(["**"]), &json!("haiku")));
    assert_has(extended["text"].as_str().unwrap(), &["You build what the brief describes.", "\n\nThe text."]);
    assert_eq!(role(&world, "extends: worker\nwrites: []")["writes"], json!([]));
}

#[test]
fn a_claude_code_subagent_loads_as_a_role() {
    let world = project_with_role();
    let subagent = "---\nname: code-reviewer\ndescription: Use it when: code changed. Examples:\\n<example>user: \"hi\"</example>\n\
                    hooks:\n  PreToolUse:\n    - matcher: Bash\ntools: Read, Grep\nmodel: opus\ncolor: red\n---\nYou review.\n";
    world.write(".claude/agents/r.md", subagent);
    let loaded = plan(&world, "f")["roles"]["r"].take();
    assert_eq!((&loaded["models"], &loaded["agents"]), (&json!({"claude": "opus"}), &json!([])));
    assert_eq!((&loaded["tools"], &loaded["text"]), (&json!(["Read", "Grep"]), &json!("You review.")));

    world.write(".claude/agents/r.md", subagent.replace("Grep", "Edit"));
    assert_has(&world.refused(&["check"]), &["r.md:7:1: this role has the tool Edit but no `writes`"]);

    world.write(".claude/agents/r.md", subagent);
    world.write(".claude/agents/reviewer.md", subagent);
    assert_ne!(plan(&world, "pair")["roles"]["reviewer"]["text"], "You review.");
}

#[test]
fn each_mistake_in_a_role_is_marked_and_explained() {
    let world = project_with_role();
    for (text, expected) in [
        ("Just text.", ":1:1: a role file begins with a line `---`"),
        ("---\nname: r\n", "must end with another line `---`"),
        ("---\ndescription: 가나: 다\nwirtes: [src/]\n---", ":3:1: unknown key `wirtes`; did you mean `writes`?"),
        ("---\nwrites: [\"**\", !tests/]\n---", "needs quotes"),
        ("---\nwrites:\n  - src/\n  - !src/tests/\n---", "needs quotes"),
        ("---\nwrites: [**]\n---", "needs quotes"),
        ("---\nwrites: [\"!tests/\", \"**\"]\n---", ":2:1: the last match wins"),
        ("---\nwrites: [\"**\", “!tests/”]\n---", "between plain double quotes"),
        ("---\nwrites: [\"**\",\u{a0}\"!tests/\"]\n---", "an invisible U+00A0"),
        ("---\nwrites: [\"**\", '!src\\gen']\n---", "write `/` between folders"),
        ("---\nwrites: [\"**\", \"! tests/\"]\n---", "a space beside `!`"),
        (&format!("---\nwrites: [{}]\n---", "a, ".repeat(1_001)), "limit is 1000 patterns"),
        ("---\nwrites: [../x]\n---", "must stay inside the repository"),
        ("---\nwrites: [a]\nwrites: [b]\n---", ":3:1: duplicate"),
        ("---\nwrites: true\n---", "a string or a list of strings"),
        ("---\nagent: [mien]\n---", ":2:1: unknown agent `mien`; did you mean `mine`?"),
        ("---\nagent: mine/--yolo\n---", "not the name of a model"),
        ("---\nextends: develper\n---", "did you mean `developer`?"),
        ("---\n---\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n", ":3:1: this is a merge conflict marker"),
    ] {
        world.write(".tenon/roles/r.md", text);
        let message = world.refused(&["check"]);
        assert_has(&message, &["roles/r.md:", expected]);
        assert_eq!(message.matches("error: ").count(), 1, "{message}");
    }
}

#[test]
fn a_subagent_is_known_by_its_name_and_a_shadowed_one_is_warned_of() {
    let world = project_with_role();
    world.write(".claude/agents/code-reviewer.md", "---\r\nname: \"r\"\r\n---\r\nYou review.\r\n");
    assert_eq!(plan(&world, "f")["roles"]["r"]["text"], "You review.");
    assert_eq!(world.json(&["check", "--json"])["warnings"], json!([]));

    world.write(".claude/agents/mine.md", "---\nname: reviewer\n---\nYou review.\n");
    let warnings = world.json(&["check", "--json"])["warnings"].to_string();
    assert_has(&warnings, &["`reviewer` means the built-in role", "mine.md"]);

    world.write(".claude/agents/code-reviewer.md", "---\nname: cr\n---\nYou review.\n");
    assert_has(&world.refused(&["check"]), &["unknown role `r`", "`cr`"]);
}
