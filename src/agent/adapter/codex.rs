//! Codex.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use regex::Regex;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::*;
use crate::agent::log::Speaker;
use crate::agent::renewal::Renewal;
use crate::engine::Tokens;

pub struct Codex;

const KEYS: [&str; 2] = ["CODEX_API_KEY", "OPENAI_API_KEY"];
/// The user's settings that carry over, by the start of their names.
const CARRIED_SETTINGS: [&str; 11] = [
    "model",
    "openai_base_url",
    "chatgpt_base_url",
    "oss_provider",
    "service_tier",
    "forced_",
    "personality",
    "notice",
    "project_doc_",
    "sandbox_workspace_write",
    "tui",
];
const HOOKS: [(&str, &str); 4] = [
    ("UserPromptSubmit", "user_prompt_submit"),
    ("PostToolUse", "post_tool_use"),
    ("PermissionRequest", "permission_request"),
    ("Stop", "stop"),
];
const HOOK_SECONDS: u32 = 60;

impl Adapter for Codex {
    fn package(&self) -> &'static str {
        "@openai/codex"
    }

    fn own_folder(&self, user: User) -> PathBuf {
        user.folder("CODEX_HOME", ".codex")
    }

    fn login(&self, user: User, profile: &Profile) -> Result<&'static str> {
        let folder = self.own_folder(user);
        let own: Value = read_toml(&folder.join("config.toml"))?;
        Ok(if has_provider(&own, profile) {
            "configured provider"
        } else if profile_key(profile).is_some() {
            "configured key"
        } else if folder.join("auth.json").is_file() {
            "stored login"
        } else if user.has_any(&KEYS) {
            "key from the environment"
        } else if own["cli_auth_credentials_store"].as_str().is_some_and(|store| store != "file") {
            bail!(
                "Codex keeps its login in the keyring, which a role cannot share; set \
                 `cli_auth_credentials_store = \"file\"` in its config.toml and run `codex login`"
            )
        } else {
            bail!("Codex is not logged in; run `codex login`, or set OPENAI_API_KEY")
        })
    }

    fn prepare(&self, setup: &mut Setup) -> Result<()> {
        let own: Value = read_toml(&setup.own_folder.join("config.toml"))?;
        let carried = own.as_object().into_iter().flatten();
        let carried = carried.filter(|(key, _)| CARRIED_SETTINGS.iter().any(|start| key.starts_with(start)));
        let mut config = Value::Object(carried.map(|(key, value)| (key.clone(), value.clone())).collect());
        share_login(setup, &mut config)?;
        merge(&mut config, role_config(setup));
        merge(&mut config, json!({"hooks": trusted_hooks(setup)}));
        setup.write_state("config.toml", toml::to_string(&config)?)?;
        setup.link("AGENTS.md")?;
        setup.set("CODEX_HOME", setup.state.clone());
        setup.unset(&["CODEX_SQLITE_HOME", "CODEX_THREAD_ID"]);
        // Or it starts a shared server and an updater, which outlive the pane.
        setup.flag("--no-daemon");
        setup.model_option();
        setup.trailing = vec!["--".into(), setup.opening()];
        Ok(())
    }

    /// In a trusted folder its config outranks Tenon's, and an untrusted one raises a dialog.
    fn project_config(&self) -> &'static [&'static str] {
        &[".codex"]
    }

    fn signal(&self, hook: &Value) -> Option<Signal> {
        Some(match hook["hook_event_name"].as_str()? {
            "UserPromptSubmit" => Signal::Prompted,
            "PostToolUse" => Signal::Working,
            "PermissionRequest" => permission(hook),
            "Stop" => Signal::TurnEnded,
            _ => return None,
        })
    }

    fn log_line(&self, record: &Value) -> Option<Line> {
        let payload = &record["payload"];
        let entry = match (record["type"].as_str()?, payload["type"].as_str().unwrap_or_default()) {
            ("session_meta" | "turn_context", _) => {
                return Some(Line { cwd: payload["cwd"].as_str().map(PathBuf::from), ..Line::default() });
            }
            ("token_usage_record", _) => Some(used(payload)),
            ("response_item", "function_call") if payload["name"] == "handoff" => {
                Some(Entry::Handoff { id: text(&payload["call_id"]) })
            }
            ("event_msg", "item_completed") => return Some(item(&payload["item"]).into()),
            // As releases before `item_completed` wrote them.
            ("event_msg", "user_message") => Some(Entry::Said { by: Speaker::User, text: text(&payload["message"]) }),
            ("event_msg", "agent_message") => Some(Entry::Said { by: Speaker::Agent, text: text(&payload["message"]) }),
            ("event_msg", "token_count") => {
                fullest([&payload["rate_limits"]["primary"], &payload["rate_limits"]["secondary"]], "used_percent")
            }
            ("event_msg", "task_complete") => failure(&payload["error"]),
            ("event_msg" | "response_item" | "world_state" | "compacted", _) => None,
            _ => return None,
        };
        Some(Vec::from_iter(entry).into())
    }
}

fn has_provider(config: &Value, profile: &Profile) -> bool {
    let chooses = |arg: &String| arg.contains("model_provider") || ["--oss", "-p", "--profile"].contains(&arg.as_str());
    config["model_provider"].as_str().is_some_and(|name| name != "openai") || profile.arguments().any(chooses)
}

fn profile_key(profile: &Profile) -> Option<&'static str> {
    KEYS.into_iter().find(|key| profile.settings.env.contains_key(*key))
}

fn share_login(setup: &mut Setup, config: &mut Value) -> Result<()> {
    // A refresh follows the link, and renames a new file into place under a lock in the user's folder.
    let stored = setup.link("auth.json")?;
    if stored && setup.sandboxed {
        // That folder is read-only here. A refresh that could not be saved would void the login, so the
        // role gets an address that leads nowhere. This command refreshes a token that is due, and asks no model.
        setup.inside.insert("CODEX_REFRESH_TOKEN_URL_OVERRIDE".into(), "refreshed-outside-the-sandbox".into());
        let login = setup.own_folder.join("auth.json");
        setup.renewal = Some(Renewal::new(setup.errand(&["mcp", "list"]), move || expiry(&login)));
    }
    let inherited = KEYS.into_iter().find(|key| !stored && setup.user().var(key).is_some());
    // The interactive CLI reads a key from the environment only for a provider that names it.
    if let Some(key) = profile_key(setup.profile).or(inherited).filter(|_| !has_provider(config, setup.profile)) {
        let url = setup.user().var("OPENAI_BASE_URL").or(config["openai_base_url"].as_str());
        let provider =
            json!({"name": "OpenAI", "base_url": url.unwrap_or("https://api.openai.com/v1"), "env_key": key});
        merge(config, json!({"model_provider": "openai-key", "model_providers": {"openai-key": provider}}));
    }

    let mut mentions = toml::to_string(config)? + &Vec::from_iter(setup.profile.arguments().cloned()).join("\n");
    // The layers that `--profile NAME` selects. Codex rewrites them, so they are copies.
    for file in std::fs::read_dir(&setup.own_folder).into_iter().flatten().flatten() {
        if let Some(name) = file.file_name().to_str().filter(|name| name.ends_with(".config.toml")) {
            let layer = std::fs::read_to_string(file.path())?;
            setup.write_state(name, &layer)?;
            mentions += &layer;
        }
    }
    let named = Regex::new(r#"env_key\s*=\s*["']?(\w+)"#)?;
    named.captures_iter(&mentions).for_each(|found| setup.keep(&[&found[1]]));
    let providers = config["model_providers"].as_object().into_iter().flat_map(|all| all.values());
    for headers in providers.filter_map(|provider| provider["env_http_headers"].as_object()) {
        setup.keep(&Vec::from_iter(headers.values().filter_map(Value::as_str)));
    }
    Ok(())
}

/// The `exp` claim of the access token.
fn expiry(login: &Path) -> Option<Time> {
    let token = text(&read_json(login).ok()?["tokens"]["access_token"]);
    let claims = URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
    from_seconds(&serde_json::from_slice::<Value>(&claims).ok()?["exp"])
}

fn role_config(setup: &Setup) -> Value {
    // Its own sandbox cannot start inside Tenon's. A reader has nothing to ask permission for.
    let (sandbox, approval) = match (setup.sandboxed, setup.writes()) {
        (true, _) => ("danger-full-access", "never"),
        (false, true) => ("workspace-write", "on-request"),
        (false, false) => ("read-only", "never"),
    };
    let mut server = setup.mcp_servers()["mcpServers"]["tenon"].take();
    // Without these the tools need approval, and are hidden until the model searches for them.
    merge(
        &mut server,
        json!({
            "required": true, "startup_timeout_sec": 60,
            "default_tools_approval_mode": "approve", "omit_tools_from": ["deferred", "code_mode"],
        }),
    );
    let searches = setup.tool_names().iter().any(|tool| tool.starts_with("Web"));
    json!({
        "developer_instructions": setup.assignment.prompt,
        "sandbox_mode": sandbox,
        "approval_policy": approval,
        "cli_auth_credentials_store": "file",
        "check_for_update_on_startup": false,
        // A login shell would reset `PATH`, and lose `tenon` and the user's toolchains.
        "allow_login_shell": false,
        "web_search": if searches { "live" } else { "disabled" },
        "projects": Value::from_iter(setup.trusted().map(|folder| (folder, json!({"trust_level": "trusted"})))),
        "notice": {
            "hide_full_access_warning": true,
            "hide_rate_limit_model_nudge": true,
            // Declines the offer of a newer model.
            "model_migrations": {
                "gpt-5.5": "gpt-6-sol", "gpt-5.6-sol": "gpt-6-sol", "gpt-5.6-terra": "gpt-6-sol", "gpt-5.6-luna": "gpt-6-luna",
            },
        },
        "tools": {"experimental_request_user_input": {"enabled": false}},
        "features": {"goals": false, "apps": false, "plugins": false},
        "tui": {"auto_recap": false},
        // Subagents need both switches: the second server creates threads and worktrees.
        "agents": {"enabled": false},
        "mcp_servers": {"tenon": server, "codex_tui": {"command": "true", "enabled": false}},
    })
}

/// A hook runs with no review dialog when the hash of exactly this text is stored beside it.
fn trusted_hooks(setup: &Setup) -> Value {
    let command = setup.hook_command();
    let mut table = hooks(&HOOKS.map(|(event, _)| event), &command, HOOK_SECONDS);
    for (_, name) in HOOKS {
        let handler =
            format!(r#"{{"async":false,"command":{},"timeout":{HOOK_SECONDS},"type":"command"}}"#, json!(command));
        let digest = Sha256::digest(format!(r#"{{"event_name":"{name}","hooks":[{handler}]}}"#));
        let hash: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
        let key = format!("{}:{name}:0:0", setup.state.join("config.toml").display());
        table["state"][key] = json!({"trusted_hash": format!("sha256:{hash}")});
    }
    table
}

fn used(payload: &Value) -> Entry {
    let usage = &payload["usage"];
    let cached = count(&usage["cached_input_tokens"]);
    let tokens = Tokens {
        input: count(&usage["input_tokens"]).saturating_sub(cached),
        cached,
        output: count(&usage["output_tokens"]),
    };
    Entry::Used { id: text(&payload["response_id"]), model: text(&payload["model"]), asked: None, tokens }
}

fn item(item: &Value) -> Vec<Entry> {
    let said = |by| vec![Entry::Said { by, text: Vec::from_iter(texts(&item["content"])).join("\n") }];
    match item["type"].as_str().unwrap_or_default() {
        "UserMessage" => said(Speaker::User),
        "AgentMessage" => said(Speaker::Agent),
        "CommandExecution" => {
            // A shell, its flag and the text.
            let command = items(&item["command"]).last().map(text).unwrap_or_default();
            vec![
                Entry::Shell { id: text(&item["id"]), command },
                Entry::Output { text: text(&item["aggregated_output"]) },
            ]
        }
        "FileChange" => {
            let paths = item["changes"].as_object().into_iter().flat_map(|changes| changes.keys());
            paths.map(|path| Entry::Edited { path: path.clone() }).collect()
        }
        _ => Vec::new(),
    }
}

/// No hook fires on an error.
fn failure(error: &Value) -> Option<Entry> {
    let (info, message) = (&error["codex_error_info"], error["message"].as_str()?);
    let cause = match info {
        Value::Object(kinds) => {
            let status = kinds.values().find_map(|kind| kind["http_status_code"].as_u64());
            status.map_or(Some(Unavailable::Outage), cause_of_status)?
        }
        _ => match info.as_str()? {
            "usage_limit_exceeded" | "rate_limit_exceeded" => Unavailable::Limit,
            "unauthorized" => Unavailable::Login,
            "server_overloaded" | "internal_server_error" => Unavailable::Outage,
            _ if message.starts_with("stream disconnected") => Unavailable::Outage,
            _ => cause_of_status(message.strip_prefix("unexpected status ")?.get(..3)?.parse().ok()?)?,
        },
    };
    Some(Entry::Failed(unavailable(cause, message, None)))
}
