//! Gemini CLI.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::*;
use crate::engine::Tokens;

pub struct Gemini;

const TOOLS: [(&str, &[&str]); 8] = [
    ("Read", &["read_file", "list_directory"]),
    ("Grep", &["grep_search"]),
    ("Glob", &["glob"]),
    ("Edit", &["replace"]),
    ("Write", &["write_file"]),
    ("Bash", &["run_shell_command", "list_background_processes", "read_background_output"]),
    ("WebFetch", &["web_fetch"]),
    ("WebSearch", &["google_web_search"]),
];
const HOOKS: [&str; 5] = ["BeforeAgent", "BeforeModel", "AfterTool", "AfterAgent", "Notification"];

impl Adapter for Gemini {
    fn package(&self) -> &'static str {
        "@google/gemini-cli"
    }

    fn own_folder(&self, user: User) -> PathBuf {
        user.folder("GEMINI_CLI_HOME", "").join(".gemini")
    }

    fn login(&self, user: User, profile: &Profile) -> Result<&'static str> {
        let chosen = auth_type(user, profile, &read_json(&self.own_folder(user).join("settings.json"))?)?;
        Ok(match chosen.as_str() {
            "oauth-personal" => "Google account",
            "gemini-api-key" => "API key",
            _ => "cloud provider",
        })
    }

    fn prepare(&self, setup: &mut Setup) -> Result<()> {
        let own = read_json(&setup.own_folder.join("settings.json"))?;
        let auth = auth_type(setup.user(), setup.profile, &own)?;
        let mut settings = pick(&own, &["model", "modelConfigs"]);
        merge(&mut settings, setup.mcp_servers());
        merge(
            &mut settings,
            json!({
                "security": {"auth": {"selectedType": auth}},
                "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
                "privacy": pick(&own["privacy"], &["usageStatisticsEnabled"]),
                "ui": pick(&own["ui"], &["theme"]),
                "experimental": {"enableAgents": false},
                // Any other format rewrites each `@word` in the prompt that names no file.
                "context": {"fileName": ["GEMINI.md", "AGENTS.md"], "importFormat": "flat"},
                "hooksConfig": {"notifications": false},
                "hooks": hooks(&HOOKS, &setup.hook_command(), 60_000),
            }),
        );
        setup.write_state("settings.json", settings.to_string())?;
        setup.write_state("GEMINI.md", &setup.assignment.prompt)?;
        // A refresh replaces the link and leaves the user's file alone. Google's refresh token stays valid.
        for name in ["oauth_creds.json", "google_accounts.json", "gemini-credentials.json", ".env"] {
            setup.link(name)?;
        }
        // The CLI looks for `.gemini` in its home.
        std::os::unix::fs::symlink(".", setup.state.join(".gemini"))?;
        setup.set("GEMINI_CLI_HOME", setup.state.clone());
        setup.unset(&["GEMINI_CLI_TRUST_WORKSPACE"]);
        setup.keep(&["GEMINI_*", "GOOGLE_API_KEY", "GOOGLE_GEMINI_*", "GOOGLE_GENAI_*", "GOOGLE_CLOUD_*"]);

        let policy = setup.write_config("policy.toml", toml::to_string(&policy(setup))?)?;
        setup.option("--admin-policy", policy);
        setup.flag("--skip-trust");
        setup.option("--allowed-mcp-server-names", "tenon");
        let attachments = setup.folder.join("attachments");
        if attachments.is_dir() {
            setup.option("--include-directories", attachments);
        }
        setup.model_option();
        setup.option("--prompt-interactive", setup.opening());
        Ok(())
    }

    fn signal(&self, hook: &Value) -> Option<Signal> {
        Some(match hook["hook_event_name"].as_str()? {
            "BeforeAgent" => Signal::Prompted,
            "BeforeModel" => Signal::Requesting,
            "AfterTool" => Signal::Working,
            "Notification" => Signal::Asks(text(&hook["message"])),
            // So it also ends a turn that failed.
            "AfterAgent" if hook["prompt_response"] == "[no response text]" => Signal::Stopped("no answer".into()),
            "AfterAgent" => Signal::TurnEnded,
            _ => return None,
        })
    }

    fn is_working(&self, title: &str) -> bool {
        title.starts_with('✦')
    }

    /// The quota dialog takes the place of the input box. An agent's words would have that box below them.
    fn dialog(&self, screen: &str) -> Option<Ending> {
        let (inside, below) = screen.rsplit_once('╭')?.1.split_once('╰')?;
        let words = Vec::from_iter(inside.split(['│', '─', '╮', '\n']).map(str::trim).filter(|part| !part.is_empty()));
        let is_limit = words.first()?.starts_with("Usage limit reached") && !below.contains("Type your message");
        let notice = words.iter().take(2).filter(|line| !line.starts_with('/')).copied().collect::<Vec<_>>().join(" ");
        is_limit.then(|| unavailable(Unavailable::Limit, &notice, None))
    }

    fn log_folder(&self) -> &'static str {
        "tmp"
    }

    fn is_log(&self, file: &Path) -> bool {
        file.extension().is_some_and(|it| it == "jsonl") && file.parent().is_some_and(|it| it.ends_with("chats"))
    }

    fn log_line(&self, record: &Value) -> Option<Line> {
        let entries = match record["type"].as_str() {
            Some("gemini") => answer(record),
            Some("error") => failure(record["content"].as_str()?).into_iter().collect(),
            Some("user" | "info" | "warning") => Vec::new(),
            None if ["$set", "sessionId"].iter().any(|key| record.get(key).is_some()) => Vec::new(),
            _ => return None,
        };
        Some(entries.into())
    }
}

/// The CLI shows its login dialog unless this is set. The user's own choice outranks an inherited key.
fn auth_type(user: User, profile: &Profile, own: &Value) -> Result<String> {
    let found = [
        (profile.settings.env.contains_key("GEMINI_API_KEY"), "gemini-api-key"),
        (true, own["security"]["auth"]["selectedType"].as_str().unwrap_or_default()),
        (Gemini.own_folder(user).join("oauth_creds.json").is_file(), "oauth-personal"),
        (user.var("GOOGLE_GENAI_USE_VERTEXAI") == Some("true"), "vertex-ai"),
        (user.var("GEMINI_API_KEY").is_some(), "gemini-api-key"),
    ];
    let chosen = found.into_iter().find(|(applies, name)| *applies && !name.is_empty());
    Ok(chosen.context("Gemini CLI is not logged in; run `gemini` and sign in, or set GEMINI_API_KEY")?.1.to_owned())
}

/// A denied tool is left out of the request.
fn policy(setup: &Setup) -> Value {
    let mut rules = vec![
        json!({"toolName": "*", "decision": "deny", "priority": 100}),
        json!({"mcpName": "tenon", "toolName": "*", "decision": "allow", "priority": 200}),
    ];
    for (tool, names) in TOOLS.iter().filter(|(tool, _)| setup.tool_names().contains(tool)) {
        let asks = !setup.sandboxed && (*tool == "Bash" || tool.starts_with("Web"));
        rules.push(json!({
            "toolName": names, "decision": if asks { "ask_user" } else { "allow" }, "priority": 200,
            "allowRedirection": true, "allowCommandSubstitution": true,
        }));
    }
    json!({"rule": rules})
}

fn answer(record: &Value) -> Vec<Entry> {
    let calls = items(&record["toolCalls"]).filter_map(|call| match call["name"].as_str()? {
        "run_shell_command" => Some(Entry::Shell { id: text(&call["id"]), command: text(&call["args"]["command"]) }),
        "mcp_tenon_handoff" => Some(Entry::Handoff { id: text(&call["id"]) }),
        _ => None,
    });
    let used = record.get("tokens").filter(|tokens| tokens.is_object()).map(|tokens| {
        let (cached, output) =
            (count(&tokens["cached"]), count(&tokens["output"]).saturating_add(count(&tokens["thoughts"])));
        let tokens = Tokens { input: count(&tokens["input"]).saturating_sub(cached), cached, output };
        Entry::Used { id: text(&record["id"]), model: text(&record["model"]), asked: None, tokens }
    });
    calls.chain(used).collect()
}

/// The log gives an error as text alone.
fn failure(message: &str) -> Option<Entry> {
    let says = |words: &[&str]| words.iter().any(|word| message.contains(word));
    let cause = if says(&["UNAUTHENTICATED", "PERMISSION_DENIED", "API key not valid", "invalid_grant", "\"code\":401"])
    {
        Unavailable::Login
    } else if says(&["RESOURCE_EXHAUSTED", "quota"]) {
        Unavailable::Limit
    } else if says(&["UNAVAILABLE", "INTERNAL", "fetch failed"]) {
        Unavailable::Outage
    } else {
        return None;
    };
    Some(Entry::Failed(unavailable(cause, message, None)))
}
