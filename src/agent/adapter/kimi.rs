//! Kimi Code.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::*;
use crate::engine::Tokens;

pub struct Kimi;

const CARRIED_SETTINGS: [&str; 7] =
    ["default_model", "default_thinking", "thinking", "providers", "models", "services", "loop_control"];
/// Only `PreToolUse` and `Stop` make the CLI wait for their answer.
const HOOKS: [&str; 6] = ["TurnStarted", "PreToolUse", "PermissionRequest", "PermissionResult", "Stop", "StopFailure"];

impl Adapter for Kimi {
    fn package(&self) -> &'static str {
        "@moonshot-ai/kimi-code"
    }

    fn own_folder(&self, user: User) -> PathBuf {
        user.folder("KIMI_CODE_HOME", ".kimi-code")
    }

    fn login(&self, user: User, profile: &Profile) -> Result<&'static str> {
        let own: Value = read_toml(&self.own_folder(user).join("config.toml"))?;
        Ok(if profile.settings.env.contains_key("KIMI_MODEL_NAME") {
            "configured key"
        } else if own["default_model"].is_string() {
            "stored login"
        } else if user.var("KIMI_MODEL_NAME").is_some() {
            "key from the environment"
        } else {
            bail!("Kimi Code is not logged in; run `kimi login`, or set KIMI_MODEL_NAME and KIMI_MODEL_API_KEY")
        })
    }

    fn prepare(&self, setup: &mut Setup) -> Result<()> {
        let own: Value = read_toml(&setup.own_folder.join("config.toml"))?;
        let mut config = pick(&own, &CARRIED_SETTINGS);
        // A model in the environment would outrank the one that the login configured.
        if own["default_model"].is_string() && !setup.profile.settings.env.contains_key("KIMI_MODEL_NAME") {
            setup.unset(&["KIMI_MODEL_NAME", "KIMI_MODEL_API_KEY", "KIMI_MODEL_BASE_URL"]);
            setup.model_option();
            // That is an alias, and the log names the model behind it.
            let default = own["default_model"].as_str().filter(|_| !setup.profile.names_model()).map(Into::into);
            let alias = setup.model.take().or(default);
            setup.model = alias.map(|alias| own["models"][&alias]["model"].as_str().map_or(alias, Into::into));
        } else if let Some(model) = setup.model.clone() {
            setup.set("KIMI_MODEL_NAME", model);
        } else if !setup.profile.names_model() {
            setup.model = setup.user().var("KIMI_MODEL_NAME").map(Into::into);
        }
        // A refresh renames a file within the first folder, under a lock in the second.
        if setup.link_writable("credentials")? {
            crate::places::create_private(&setup.own_folder.join("oauth"))?;
            setup.link_writable("oauth")?;
        }
        setup.link("device_id")?;

        let role_tools =
            Vec::from_iter(setup.assignment.tools.iter().map(|tool| format!("mcp__tenon__{}", tool.name())));
        let own_names = setup.tool_names().into_iter().map(|tool| if tool == "WebFetch" { "FetchURL" } else { tool });
        let hook = |event| json!({"event": event, "command": setup.hook_command(), "timeout": 60});
        merge(
            &mut config,
            json!({
                "tools": {"enabled": Vec::from_iter(own_names.chain(role_tools.iter().map(String::as_str)))},
                "permission": {"rules": Vec::from_iter(role_tools.iter().map(|tool| json!({"decision": "allow", "pattern": tool})))},
                "hooks": HOOKS.map(hook),
            }),
        );
        setup.write_state("config.toml", toml::to_string(&config)?)?;
        setup.write_state("mcp.json", setup.mcp_servers().to_string())?;
        // The interactive CLI ignores `--agent-file`, and fills in each `${word}` of a SYSTEM.md.
        setup.write_state("AGENTS.md", &setup.assignment.prompt)?;

        setup.keep(&["KIMI_*"]);
        setup.set("KIMI_CODE_HOME", setup.state.clone());
        setup.set("KIMI_CODE_WATCH", "0");
        setup.set_unless_given("KIMI_MCP_STARTUP_WAIT_MS", "30000");
        for name in ["KIMI_CODE_TRUST_WORKSPACE", "KIMI_CODE_NO_AUTO_UPDATE", "PI_PROGRAM_STATUS"] {
            setup.set(name, "1");
        }
        if setup.sandboxed {
            setup.flag("--auto");
        }
        // No flag gives a first message.
        setup.paste = Some(setup.opening());
        Ok(())
    }

    /// Its trust dialog offers only to trust all of these or to exit.
    fn project_config(&self) -> &'static [&'static str] {
        &[".mcp.json", ".kimi-code", ".agents/agents"]
    }

    fn signal(&self, hook: &Value) -> Option<Signal> {
        Some(match hook["hook_event_name"].as_str()? {
            "TurnStarted" => Signal::Prompted,
            "PreToolUse" | "PermissionResult" => Signal::Working,
            "PermissionRequest" => permission(hook),
            "Stop" => Signal::TurnEnded,
            "StopFailure" => Signal::Stopped(text(&hook["error_message"])),
            _ => return None,
        })
    }

    fn send_back(&self, message: &str) -> HookAnswer {
        HookAnswer { stderr: message.to_owned(), code: 2, ..HookAnswer::default() }
    }

    fn is_log(&self, file: &Path) -> bool {
        file.ends_with("wire.jsonl")
    }

    fn log_line(&self, record: &Value) -> Option<Line> {
        let (kind, event) = (record["type"].as_str()?, &record["event"]);
        let id = text(&event["uuid"]);
        let entry = match (kind, event["type"].as_str(), event["name"].as_str()) {
            ("turn.ended", ..) => failure(&record["error"]),
            (_, Some("tool.call"), Some("Bash")) => Some(Entry::Shell { id, command: text(&event["args"]["command"]) }),
            (_, Some("tool.call"), Some("mcp__tenon__handoff")) => Some(Entry::Handoff { id }),
            ("usage.record", ..) if record["usageScope"] == "turn" => {
                Some(Entry::Pending { alias: text(&record["model"]), tokens: tokens(&record["usage"]) })
            }
            (_, Some("step.end"), _) => event.get("usage").map(|usage| Entry::Used {
                id,
                model: text(&event["model"]),
                asked: None,
                tokens: tokens(usage),
            }),
            // Every kind but the first line's is `area.event`, and there are many.
            _ if kind == "metadata" || kind.contains('.') => None,
            _ => return None,
        };
        Some(Vec::from_iter(entry).into())
    }
}

fn tokens(usage: &Value) -> Tokens {
    let input = count(&usage["inputOther"]).saturating_add(count(&usage["inputCacheCreation"]));
    Tokens { input, cached: count(&usage["inputCacheRead"]), output: count(&usage["output"]) }
}

fn failure(error: &Value) -> Option<Entry> {
    let (code, name) = (error["code"].as_str()?, text(&error["name"]));
    let cause = match code {
        _ if code.contains("quota") || name.contains("Quota") || code == "provider.rate_limit" => Unavailable::Limit,
        _ if code == "provider.auth_error" || code.starts_with("auth.") => Unavailable::Login,
        "provider.connection_error" | "provider.overloaded" => Unavailable::Outage,
        _ => cause_of_status(error["details"]["statusCode"].as_u64()?)?,
    };
    Some(Entry::Failed(unavailable(cause, &text(&error["message"]), None)))
}
