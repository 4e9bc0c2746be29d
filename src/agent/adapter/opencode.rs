//! OpenCode. Its signals and its log come from the plugin beside this file.

use std::path::PathBuf;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::*;
use crate::engine::Tokens;

pub struct OpenCode;

const TOOLS: [(&str, &str); 8] = [
    ("Read", "read"),
    ("Grep", "grep"),
    ("Glob", "glob"),
    ("Edit", "edit"),
    ("Write", "edit"),
    ("Bash", "bash"),
    ("WebFetch", "webfetch"),
    ("WebSearch", "websearch"),
];
/// Each becomes the launch's own, and is given back to the role's shell.
const FOLDERS: [(&str, &str); 3] =
    [("XDG_CONFIG_HOME", ".config"), ("XDG_DATA_HOME", ".local/share"), ("XDG_STATE_HOME", ".local/state")];
const CARRIED_SETTINGS: [&str; 5] = ["model", "small_model", "provider", "enabled_providers", "disabled_providers"];
/// It obeys `Retry-After`. A wait longer than this, in milliseconds, is a usage limit.
const LONGEST_RETRY: Time = 90_000;

impl Adapter for OpenCode {
    fn package(&self) -> &'static str {
        "opencode-ai"
    }

    fn own_folder(&self, user: User) -> PathBuf {
        user.folder("XDG_DATA_HOME", ".local/share").join("opencode")
    }

    /// With nothing set up it would send the project to its makers' free hosted model.
    fn login(&self, user: User, profile: &Profile) -> Result<&'static str> {
        let own = own_config(user)?;
        let names_model = profile.settings.model.is_some() || profile.names_model();
        Ok(if read_json(&self.own_folder(user).join("auth.json"))?.as_object().is_some_and(|all| !all.is_empty()) {
            "stored login"
        } else if own["provider"].is_object() || own["model"].is_string() || names_model {
            "configured provider"
        } else {
            bail!("OpenCode has no provider; run `opencode auth login`, or set `model` in its opencode.json")
        })
    }

    fn prepare(&self, setup: &mut Setup) -> Result<()> {
        let mut config = own_config(setup.user())?;
        let last_used = read_json(&setup.user().folder("XDG_STATE_HOME", ".local/state").join("opencode/model.json"));
        let last_used = &last_used.unwrap_or_default()["recent"][0];
        if config["model"].is_null() && last_used.is_object() {
            config["model"] = json!(format!("{}/{}", text(&last_used["providerID"]), text(&last_used["modelID"])));
        }
        let model = setup.model.clone().unwrap_or_else(|| text(&config["model"]));
        if let Some((provider, _)) = model.split_once('/') {
            // A model that cannot be found must not fall back to another company's.
            config["enabled_providers"] = json!([provider]);
            setup.keep(&[&format!("{}_*", provider.to_uppercase().replace('-', "_"))]);
        } else if read_json(&setup.own_folder.join("auth.json"))?["opencode"].is_null() {
            config["disabled_providers"] =
                Value::from_iter(items(&config["disabled_providers"]).cloned().chain([json!("opencode")]));
        }
        for mention in config.to_string().split("{env:").skip(1) {
            setup.keep(&Vec::from_iter(mention.split('}').next()));
        }

        let mut server = setup.mcp_servers()["mcpServers"]["tenon"].take();
        let plugin = setup.write_config("tenon.js", include_str!("opencode.js"))?;
        let project =
            ["AGENTS.md", "CLAUDE.md"].iter().map(|name| setup.worktree.join(name)).find(|file| file.is_file());
        merge(
            &mut config,
            json!({
                "autoupdate": false, "share": "disabled", "snapshot": false,
                "instructions": Vec::from_iter(project.iter().chain([&setup.prompt_file])),
                "default_agent": "tenon",
                "agent": {"tenon": {"mode": "primary", "permission": permissions(setup)}, "title": {"disable": true}},
                "mcp": {"tenon": {"type": "local", "command": [setup.tenon, "mcp"], "environment": server["env"].take()}},
                "plugin": [plugin],
            }),
        );
        isolate(setup)?;
        setup.set("OPENCODE_CONFIG_CONTENT", config.to_string());
        setup.set("OPENCODE_CONFIG", "");
        for name in ["OPENCODE_DISABLE_PROJECT_CONFIG", "OPENCODE_DISABLE_CLAUDE_CODE", "OPENCODE_DISABLE_LSP_DOWNLOAD"]
        {
            setup.set(name, "1");
        }
        setup.keep(&["OPENCODE_*"]);
        setup.model_option();
        setup.option("--prompt", setup.opening());
        Ok(())
    }

    /// Plugins there run whatever the settings say.
    fn project_config(&self) -> &'static [&'static str] {
        &[".opencode", "opencode.json", "opencode.jsonc"]
    }

    fn reads_project_config_late(&self) -> bool {
        true
    }

    fn signal(&self, hook: &Value) -> Option<Signal> {
        Some(match hook["type"].as_str()? {
            "prompt" => Signal::Prompted,
            "request" | "permission.replied" | "question.replied" | "question.rejected" => Signal::Working,
            "permission.asked" => {
                Signal::Asks(format!("allow {} {}", text(&hook["permission"]), text(&hook["patterns"][0])))
            }
            "question.asked" => Signal::Asks(text(&hook["questions"][0]["question"])),
            "session.idle" => Signal::TurnEnded,
            "retry" => {
                let next = hook["next"].as_u64().filter(|next| *next > crate::journal::now() + LONGEST_RETRY)?;
                Signal::Failed(unavailable(Unavailable::Limit, &text(&hook["message"]), Some(next)))
            }
            "session.error" => {
                let (error, message) = (&hook["error"], text(&hook["error"]["data"]["message"]));
                let cause = match error["data"]["statusCode"].as_u64() {
                    Some(status) => cause_of_status(status),
                    None if error["name"] == "ProviderAuthError" => Some(Unavailable::Login),
                    None => (error["name"] == "APIError").then_some(Unavailable::Outage),
                };
                cause.map_or_else(
                    || Signal::Stopped(message.clone()),
                    |cause| Signal::Failed(unavailable(cause, &message, None)),
                )
            }
            _ => return None,
        })
    }

    fn send_back(&self, message: &str) -> HookAnswer {
        HookAnswer { stdout: message.to_owned(), ..HookAnswer::default() }
    }

    fn halt(&self) -> Halt {
        Halt::HoldHook
    }

    fn log_line(&self, record: &Value) -> Option<Line> {
        let id = text(&record["id"]);
        let entries = match (record["type"].as_str()?, record["tool"].as_str()) {
            ("tool", Some("bash")) => vec![Entry::Shell { id, command: text(&record["command"]) }],
            ("tool", Some("tenon_handoff")) => vec![Entry::Handoff { id }],
            ("tool", _) => Vec::new(),
            ("answer", _) => {
                let used = &record["tokens"];
                let tokens = Tokens {
                    input: count(&used["input"]).saturating_add(count(&used["cache"]["write"])),
                    cached: count(&used["cache"]["read"]),
                    output: count(&used["output"]).saturating_add(count(&used["reasoning"])),
                };
                let cost = Entry::Cost { id: id.clone(), usd: record["cost"].as_f64().unwrap_or_default() };
                vec![cost, Entry::Used { id, model: text(&record["model"]), asked: None, tokens }]
            }
            _ => return None,
        };
        Some(entries.into())
    }
}

/// The user's model and provider settings, from each place that OpenCode reads, in its order.
fn own_config(user: User) -> Result<Value> {
    let folder = user.folder("XDG_CONFIG_HOME", ".config").join("opencode");
    let files = ["config.json", "opencode.json", "opencode.jsonc"].map(|name| folder.join(name));
    let mut config = json!({});
    for file in files.into_iter().chain(user.var("OPENCODE_CONFIG").map(PathBuf::from)) {
        merge(&mut config, pick(&read_json(&file)?, &CARRIED_SETTINGS));
    }
    if let Some(inline) = user.var("OPENCODE_CONFIG_CONTENT") {
        let inline = serde_json::from_str(inline).context("OPENCODE_CONFIG_CONTENT is not JSON")?;
        merge(&mut config, pick(&inline, &CARRIED_SETTINGS));
    }
    Ok(config)
}

/// The last rule that matches wins, and `*` sorts first.
fn permissions(setup: &Setup) -> Value {
    let elsewhere = if setup.sandboxed { "allow" } else { "ask" };
    let attachments = format!("{}/*", setup.folder.join("attachments").display());
    let mut rules =
        json!({"*": "deny", "external_directory": {"*": elsewhere, attachments: "allow"}, "tenon_*": "allow"});
    for (tool, name) in TOOLS.iter().filter(|(tool, _)| setup.tool_names().contains(tool)) {
        rules[name] = json!(if *tool == "Bash" || tool.starts_with("Web") { elsewhere } else { "allow" });
    }
    rules
}

/// Gives the CLI folders of its own, with the user's login.
fn isolate(setup: &mut Setup) -> Result<()> {
    let mut shell_env = json!({"OPENCODE_CONFIG_CONTENT": ""});
    for (variable, usual) in FOLDERS {
        shell_env[variable] = json!(setup.user().folder(variable, usual));
        setup.inside.insert(variable.into(), setup.state.clone().into());
    }
    let log = setup.state.join("sessions/events.jsonl");
    setup.set("TENON_PLUGIN", json!({"tenon": setup.tenon, "log": log, "shellEnv": shell_env}).to_string());
    std::fs::create_dir(setup.state.join("sessions"))?;
    std::fs::create_dir(setup.state.join("node_modules"))?;
    // It looks for `opencode` in each of its folders.
    std::os::unix::fs::symlink(".", setup.state.join("opencode"))?;
    // Or it installs its plugin library first, which offline takes over a minute.
    let lock = json!({"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}});
    setup.write_state("package-lock.json", lock.to_string())?;
    // A refresh writes the file in place, so it goes through the link.
    setup.link_writable("auth.json").map(drop)
}
