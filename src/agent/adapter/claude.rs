//! Claude Code.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::*;
use crate::agent::log::Speaker;
use crate::agent::renewal::Renewal;
use crate::engine::Tokens;

pub struct Claude;

const KEYS: [&str; 3] = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"];
const CLOUDS: [&str; 3] = ["CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"];
/// Set when Tenon itself was started from a session, of which the role is no part.
const PARENT_SESSION: [&str; 5] = [
    "CLAUDECODE",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SSE_PORT",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_CHILD_SESSION",
];
const CARRIED_SETTINGS: [&str; 12] = [
    "model",
    "modelOverrides",
    "effortLevel",
    "alwaysThinkingEnabled",
    "apiKeyHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
    "forceLoginMethod",
    "language",
    "theme",
    "editorMode",
    "sandbox",
];
const HOOKS: [&str; 7] = [
    "SessionStart",
    "UserPromptSubmit",
    "PostToolUse",
    "PostToolUseFailure",
    "PermissionRequest",
    "Stop",
    "StopFailure",
];
/// Kinds of log line that hold nothing for Tenon.
const BOOKKEEPING: [&str; 22] = [
    "agent-name",
    "ai-title",
    "api-request",
    "api-request-blob",
    "api-request-route",
    "api-request-shape",
    "atis-latch",
    "attachment",
    "call-started",
    "custom-title",
    "file-history-delta",
    "file-history-snapshot",
    "last-prompt",
    "mode",
    "permission-mode",
    "pr-link",
    "progress",
    "queue-operation",
    "summary",
    "system",
    "tag",
    "tools-used",
];

impl Adapter for Claude {
    fn package(&self) -> &'static str {
        "@anthropic-ai/claude-code"
    }

    fn own_folder(&self, user: User) -> PathBuf {
        user.folder("CLAUDE_CONFIG_DIR", ".claude")
    }

    fn login(&self, user: User, profile: &Profile) -> Result<&'static str> {
        let settings = read_json(&self.own_folder(user).join("settings.json"))?;
        let configured = |name: &&str| profile.settings.env.contains_key(*name) || settings["env"].get(name).is_some();
        Ok(if user.has_any(&CLOUDS) || CLOUDS.iter().any(configured) {
            "cloud provider"
        } else if KEYS.iter().any(configured) || settings["apiKeyHelper"].is_string() {
            "configured key"
        } else if has_subscription(user) {
            "subscription"
        } else if user.has_any(&KEYS) {
            "key from the environment"
        } else if own_state(user)["primaryApiKey"].is_string() {
            "Console account"
        } else {
            bail!("Claude Code is not logged in; run `claude auth login`, or set ANTHROPIC_API_KEY")
        })
    }

    fn prepare(&self, setup: &mut Setup) -> Result<()> {
        let own_settings = read_json(&self.own_folder(setup.user()).join("settings.json"))?;
        let own_state = own_state(setup.user());
        share_login(setup, &own_settings, &own_state);
        setup.unset(&PARENT_SESSION);
        setup.keep(&["ANTHROPIC_*", "CLAUDE_CODE_*"]);
        setup.set("CLAUDE_CONFIG_DIR", setup.state.clone());
        for name in
            ["CLAUDE_CODE_NO_FLICKER", "DISABLE_AUTOUPDATER", "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL"]
        {
            setup.set_unless_given(name, "1");
        }
        // It signals nothing while it retries, even a refused key. Six tries take half a minute, and its own ten take three.
        setup.set_unless_given("CLAUDE_CODE_MAX_RETRIES", "6");
        answer_dialogs(setup, &own_state)?;

        let mut settings = pick(&own_settings, &CARRIED_SETTINGS);
        let hook = setup.hook_command();
        merge(
            &mut settings,
            json!({
                "autoMemoryEnabled": false,
                "promptSuggestionEnabled": false,
                "permissions": pick(&own_settings["permissions"], &["deny"]),
                "statusLine": {"type": "command", "command": hook},
                "hooks": hooks(&HOOKS, &hook, 60),
            }),
        );
        let tools = setup.tools();
        let mut approved: Vec<_> =
            setup.assignment.tools.iter().map(|tool| format!("mcp__tenon__{}", tool.name())).collect();
        let mode = if setup.sandboxed {
            // Its own sandbox cannot start inside Tenon's.
            settings["sandbox"] = json!({"enabled": false});
            approved.extend(tools.into_iter().map(String::from));
            "dontAsk"
        } else {
            approved.push(format!("Read(/{}/**)", setup.folder.join("attachments").display()));
            if setup.writes() { "acceptEdits" } else { "manual" }
        };
        settings["permissions"]["allow"] = json!(approved);
        let settings = setup.write_config("settings.json", settings.to_string())?;
        let mut servers = setup.mcp_servers();
        servers["mcpServers"]["tenon"]["alwaysLoad"] = json!(true);
        let servers = setup.write_config("mcp.json", servers.to_string())?;

        setup.option("--settings", settings);
        // The user's level is the private folder. The project's settings would run its hooks unasked.
        setup.option("--setting-sources", "user");
        setup.option("--mcp-config", servers);
        setup.flag("--strict-mcp-config");
        setup.option("--append-system-prompt-file", setup.prompt_file.clone());
        setup.option("--tools", setup.tool_names().join(","));
        setup.option("--permission-mode", mode);
        // A named session spends no request on a title.
        setup.option("--name", setup.assignment.role.name.clone());
        setup.model_option();
        setup.trailing = vec!["--".into(), setup.opening()];
        Ok(())
    }

    fn signal(&self, hook: &Value) -> Option<Signal> {
        Some(match hook["hook_event_name"].as_str() {
            Some("SessionStart") => Signal::AwaitsTools,
            Some("UserPromptSubmit") => Signal::Prompted,
            Some("PostToolUse" | "PostToolUseFailure") => Signal::Working,
            Some("PermissionRequest") => permission(hook),
            Some("Stop") => Signal::TurnEnded,
            // The log says the same, and adds the time of the reset.
            Some("StopFailure") => Signal::Stopped(text(&hook["last_assistant_message"])),
            // The status line.
            _ => {
                let limits = &hook["rate_limits"];
                Signal::Logged(
                    fullest([&limits["five_hour"], &limits["seven_day"]], "used_percentage").into_iter().collect(),
                )
            }
        })
    }

    fn halt(&self) -> Halt {
        let stdout = json!({"continue": false, "stopReason": "Handed off to Tenon."}).to_string();
        Halt::EndTurn(HookAnswer { stdout, ..HookAnswer::default() })
    }

    fn log_folder(&self) -> &'static str {
        "projects"
    }

    fn log_line(&self, record: &Value) -> Option<Line> {
        let entries = match record["type"].as_str()? {
            "assistant" if record["isApiErrorMessage"] == true => failure(record).into_iter().collect(),
            "assistant" => answer(record),
            "user" if record["isMeta"] == true || record["isCompactSummary"] == true => Vec::new(),
            "user" => said(record, Speaker::User).chain(outputs(record)).collect(),
            "cost-state" if record["hasUnknownModelCost"] != true => {
                vec![Entry::Cost { id: text(&record["sessionId"]), usd: record["totalCostUSD"].as_f64()? }]
            }
            kind if kind == "cost-state" || BOOKKEEPING.contains(&kind) => Vec::new(),
            _ => return None,
        };
        Some(Line { cwd: record["cwd"].as_str().map(PathBuf::from), ..entries.into() })
    }
}

fn credentials(user: User) -> PathBuf {
    let store = user.var("CLAUDE_SECURESTORAGE_CONFIG_DIR").map_or_else(|| Claude.own_folder(user), PathBuf::from);
    store.join(".credentials.json")
}

/// In milliseconds since the epoch.
fn expiry(credentials: &Path) -> Option<Time> {
    read_json(credentials).ok()?["claudeAiOauth"]["expiresAt"].as_u64()
}

fn has_subscription(user: User) -> bool {
    read_json(&credentials(user)).is_ok_and(|stored| stored["claudeAiOauth"].is_object())
        // There the token is in the keychain.
        || (cfg!(target_os = "macos") && own_state(user)["oauthAccount"].is_object())
}

/// Claude Code rewrites this file all the time, so it may be caught half written.
fn own_state(user: User) -> Value {
    read_json(&user.folder("CLAUDE_CONFIG_DIR", "").join(".claude.json")).unwrap_or_default()
}

/// A refresh replaces the credentials file by renaming, under a lock beside it, and voids the old
/// token. A link or a bind would be left behind, so the role reads the user's own store in place.
fn share_login(setup: &mut Setup, own_settings: &Value, own_state: &Value) {
    let user = setup.user();
    let (credentials, subscribed) = (credentials(user), has_subscription(user));
    // Empty means the usual store, under its usual name in a keychain.
    let store =
        user.var("CLAUDE_SECURESTORAGE_CONFIG_DIR").or(user.var("CLAUDE_CONFIG_DIR")).unwrap_or_default().to_owned();
    let has_key = user.has_any(&KEYS);
    if subscribed {
        // The subscription's token must not go to a gateway that has just lost its own.
        if user.var("ANTHROPIC_AUTH_TOKEN").is_some()
            && !setup.profile.settings.env.contains_key("ANTHROPIC_AUTH_TOKEN")
        {
            setup.unset(&["ANTHROPIC_BASE_URL"]);
        }
        setup.unset(&KEYS);
    } else if let Some(key) = own_state["primaryApiKey"].as_str().filter(|_| !has_key) {
        setup.set("ANTHROPIC_API_KEY", key);
    }
    for (name, value) in own_settings["env"].as_object().into_iter().flatten() {
        if !setup.profile.settings.env.contains_key(name) {
            setup.set(name, value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        }
    }
    if setup.user().has_any(&CLOUDS) {
        setup.keep(&["AWS_*", "GOOGLE_APPLICATION_CREDENTIALS", "AZURE_*"]);
    }
    setup.set("CLAUDE_SECURESTORAGE_CONFIG_DIR", store);
    if subscribed && setup.sandboxed && !setup.user().has_any(&KEYS) {
        // The sandbox keeps the user's folder read-only, so the role cannot take the lock. This command
        // refreshes a token that is due, and asks no model.
        let mut program = setup.errand(&["mcp", "list"]);
        program.env.insert("CLAUDE_CONFIG_DIR".into(), setup.config.clone().into());
        setup.renewal = Some(Renewal::new(program, move || expiry(&credentials)));
    }
}

/// The private folder starts as a first run would.
fn answer_dialogs(setup: &Setup, own_state: &Value) -> Result<()> {
    let mut state = pick(own_state, &["oauthAccount", "theme", "editorMode"]);
    let key =
        setup.user().var("ANTHROPIC_API_KEY").map(|key| &key[key.floor_char_boundary(key.len().saturating_sub(20))..]);
    merge(
        &mut state,
        json!({
            "hasCompletedOnboarding": true,
            "customApiKeyResponses": {"approved": Vec::from_iter(key), "rejected": []},
            "projects": Value::from_iter(setup.trusted().map(|folder| (folder, json!({"hasTrustDialogAccepted": true})))),
        }),
    );
    setup.write_state(".claude.json", state.to_string())?;

    // Leaving out the project's settings also leaves out its instructions, so they are imported here.
    let own = setup.own_folder.join("CLAUDE.md");
    let project = ["CLAUDE.md", ".claude/CLAUDE.md"].map(|name| setup.worktree.join(name));
    let fallback = project.iter().all(|file| !file.is_file()).then(|| setup.worktree.join("AGENTS.md"));
    let files = [own].into_iter().chain(project).chain(fallback).filter(|file| file.is_file());
    let imports: String = files.map(|file| format!("@{}\n", file.display().to_string().replace(' ', "\\ "))).collect();
    setup.write_state("CLAUDE.md", imports)
}

fn said(record: &Value, by: Speaker) -> impl Iterator<Item = Entry> {
    let parts = texts(&record["message"]["content"]);
    let is_own =
        |part: &&str| ["<command-", "<local-command-", "<system-reminder>"].iter().any(|tag| part.starts_with(tag));
    parts.filter(move |part| !is_own(part)).map(move |part| Entry::Said { by, text: part.to_owned() })
}

fn outputs(record: &Value) -> impl Iterator<Item = Entry> {
    let results = items(&record["message"]["content"]).filter(|block| block["type"] == "tool_result");
    results.flat_map(|result| texts(&result["content"])).map(|part| Entry::Output { text: part.to_owned() })
}

fn answer(record: &Value) -> Vec<Entry> {
    let message = &record["message"];
    if message["model"] == "<synthetic>" {
        return Vec::new();
    }
    let calls = items(&message["content"]).filter_map(|block| match block["name"].as_str()? {
        "Bash" => Some(Entry::Shell { id: text(&block["id"]), command: text(&block["input"]["command"]) }),
        "Write" | "Edit" | "MultiEdit" => Some(Entry::Edited { path: text(&block["input"]["file_path"]) }),
        "mcp__tenon__handoff" => Some(Entry::Handoff { id: text(&block["id"]) }),
        _ => None,
    });
    let used = message.get("usage").map(|usage| Entry::Used {
        id: text(&message["id"]),
        model: text(&message["model"]),
        asked: record["requestedModel"].as_str().map(str::to_owned),
        tokens: Tokens {
            input: count(&usage["input_tokens"]).saturating_add(count(&usage["cache_creation_input_tokens"])),
            cached: count(&usage["cache_read_input_tokens"]),
            output: count(&usage["output_tokens"]),
        },
    });
    said(record, Speaker::Agent).chain(calls).chain(used).collect()
}

fn failure(record: &Value) -> Option<Entry> {
    let cause = match record["error"].as_str() {
        Some("rate_limit" | "billing_error") => Unavailable::Limit,
        Some("authentication_failed") => Unavailable::Login,
        Some("server_error" | "overloaded") => Unavailable::Outage,
        _ => cause_of_status(record["apiErrorStatus"].as_u64()?)?,
    };
    let notice = text(&record["message"]["content"][0]["text"]);
    Some(Entry::Failed(unavailable(cause, &notice, from_seconds(&record["quotaLimits"]["resetsAt"]))))
}
