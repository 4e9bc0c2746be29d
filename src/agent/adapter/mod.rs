//! All that Tenon knows about one vendor's CLI is in that CLI's adapter.

mod claude;
mod codex;
mod gemini;
mod kimi;
mod opencode;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::log::{Entry, Line};
use super::profile::Profile;
use super::setup::Setup;
use crate::engine::{Ending, Time, Unavailable};
use crate::process::Env;
use crate::protocol::role::HookAnswer;
use crate::text::headline;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Cli {
    Claude,
    Codex,
    Gemini,
    Kimi,
    OpenCode,
}

pub(super) trait Adapter: Sync {
    /// The npm package that installs the CLI.
    fn package(&self) -> &'static str;

    /// Where the user's own sessions keep their login and settings.
    fn own_folder(&self, user: User) -> PathBuf;

    /// How the CLI would pay, or what to do about its having no way to. Runs nothing.
    fn login(&self, user: User, profile: &Profile) -> Result<&'static str>;

    fn prepare(&self, setup: &mut Setup) -> Result<()>;

    /// Paths in a worktree from which the CLI would take commands or instructions over Tenon's.
    fn project_config(&self) -> &'static [&'static str] {
        &[]
    }

    /// It may read those paths at any time, and not only as it starts.
    fn reads_project_config_late(&self) -> bool {
        false
    }

    fn signal(&self, hook: &Value) -> Option<Signal>;

    /// The stop hook's answer that makes the agent go on, with this message.
    fn send_back(&self, message: &str) -> HookAnswer {
        HookAnswer { stdout: json!({"decision": "block", "reason": message}).to_string(), ..HookAnswer::default() }
    }

    /// How to keep it from asking its model for more after a handoff.
    fn halt(&self) -> Halt {
        Halt::HoldCall
    }

    /// For a CLI whose window title alone says that a permission prompt has been answered.
    fn is_working(&self, _title: &str) -> bool {
        false
    }

    /// For a failure that the CLI shows in a dialog and signals in no other way.
    fn dialog(&self, _screen: &str) -> Option<Ending> {
        None
    }

    /// Within the state folder. It is all that is kept of a launch.
    fn log_folder(&self) -> &'static str {
        "sessions"
    }

    fn is_log(&self, file: &Path) -> bool {
        file.extension().is_some_and(|extension| extension == "jsonl")
    }

    /// Nothing for a line of an unknown kind.
    fn log_line(&self, record: &Value) -> Option<Line>;
}

pub(super) enum Halt {
    /// The call is left waiting, since the log already has the tokens of the answer that made it.
    HoldCall,
    /// The call returns, so that those tokens are logged, and the hook that follows is left waiting.
    HoldHook,
    /// The hook gets this answer, which ends the turn. The CLI is then asked to exit, since only so does it log its cost.
    EndTurn(HookAnswer),
}

/// What a hook says.
#[derive(Debug, PartialEq)]
pub(super) enum Signal {
    /// The session is starting, and waits for this hook but not for its tools.
    AwaitsTools,
    /// A message began a turn.
    Prompted,
    /// A request to the model is about to be sent, or sent again.
    Requesting,
    Working,
    /// A permission prompt or a question is showing.
    Asks(String),
    TurnEnded,
    /// The turn ended on an error. The log says whether another agent should take over.
    Stopped(String),
    Failed(Ending),
    Logged(Vec<Entry>),
}

/// The user's home, and their environment with the profile's laid over it.
#[derive(Clone, Copy)]
pub(super) struct User<'a> {
    pub home: &'a Path,
    pub env: &'a Env,
}

impl Cli {
    pub const ALL: [Self; 5] = [Self::Claude, Self::Codex, Self::Gemini, Self::Kimi, Self::OpenCode];

    /// Also the name of its program and of its built-in profile.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Kimi => "kimi",
            Self::OpenCode => "opencode",
        }
    }

    pub(super) fn adapter(self) -> &'static dyn Adapter {
        match self {
            Self::Claude => &claude::Claude,
            Self::Codex => &codex::Codex,
            Self::Gemini => &gemini::Gemini,
            Self::Kimi => &kimi::Kimi,
            Self::OpenCode => &opencode::OpenCode,
        }
    }
}

impl<'a> User<'a> {
    pub fn var(self, name: &str) -> Option<&'a str> {
        self.env.get(OsStr::new(name))?.to_str().filter(|value| !value.is_empty())
    }

    pub fn has_any(self, names: &[&str]) -> bool {
        names.iter().any(|name| self.var(name).is_some())
    }

    /// The folder that a variable names, else this one in the home folder.
    pub fn folder(self, variable: &str, usual: &str) -> PathBuf {
        self.var(variable).map_or_else(|| self.home.join(usual), PathBuf::from)
    }
}

/// One of the user's settings files. A missing or empty one holds nothing.
fn read_settings<T: Default>(file: &Path, parse: impl Fn(&str) -> Result<T>) -> Result<T> {
    match std::fs::read_to_string(file) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(T::default()),
        Ok(text) if text.trim().is_empty() => Ok(T::default()),
        Ok(text) => parse(text.trim_start_matches('\u{feff}')),
        Err(error) => Err(anyhow!(error)),
    }
    .with_context(|| format!("cannot read {}", file.display()))
}

/// The CLIs allow comments in their JSON.
fn read_json(file: &Path) -> Result<Value> {
    read_settings(file, |text| Ok(jsonc_parser::parse_to_serde_value(text, &Default::default())?))
}

fn read_toml<T: DeserializeOwned + Default>(file: &Path) -> Result<T> {
    read_settings(file, |text| Ok(toml::from_str(text)?))
}

/// The entries of a JSON object that have one of these keys.
fn pick(object: &Value, keys: &[&str]) -> Value {
    Value::Object(keys.iter().filter_map(|&key| Some((key.to_owned(), object.get(key)?.clone()))).collect())
}

/// Lays `over` on `base`, table by table.
fn merge(base: &mut Value, over: Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            over.into_iter().for_each(|(key, value)| merge(base.entry(key).or_insert(Value::Null), value));
        }
        (base, over) => *base = over,
    }
}

/// Hooks in the shape that Claude Code, Codex and Gemini CLI share.
fn hooks(events: &[&str], command: &str, timeout: u32) -> Value {
    let handlers = json!([{"hooks": [{"type": "command", "command": command, "timeout": timeout}]}]);
    events.iter().map(|&event| (event, handlers.clone())).collect()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// Content is one text, or blocks of which some are texts.
fn texts(content: &Value) -> impl Iterator<Item = &str> {
    content.as_str().into_iter().chain(items(content).filter_map(|block| block["text"].as_str()))
}

fn from_seconds(value: &Value) -> Option<Time> {
    value.as_u64()?.checked_mul(1000)
}

/// What a permission prompt is about.
fn permission(hook: &Value) -> Signal {
    let input = &hook["tool_input"];
    let subject = ["command", "file_path", "path"].iter().find_map(|key| input[key].as_str());
    Signal::Asks(format!(
        "allow {} {}",
        text(&hook["tool_name"]),
        subject.unwrap_or_default().trim_start_matches("*** Begin Patch\n*** ")
    ))
}

fn unavailable(cause: Unavailable, detail: &str, until: Option<Time>) -> Ending {
    let until = until.or_else(|| super::reset::named_in(detail, &jiff::ZonedDateTime::now()));
    Ending::Unavailable { cause, detail: headline(detail, 300), until: until.filter(|_| cause != Unavailable::Login) }
}

/// Any other status is about the request, so another agent would fare no better.
fn cause_of_status(status: u64) -> Option<Unavailable> {
    match status {
        401 | 403 => Some(Unavailable::Login),
        402 | 429 => Some(Unavailable::Limit),
        408 | 500..=599 => Some(Unavailable::Outage),
        _ => None,
    }
}

/// The fullest of some `{percent, resets_at}` windows.
fn fullest<'a>(windows: impl IntoIterator<Item = &'a Value>, percent: &str) -> Option<Entry> {
    let quotas = windows.into_iter().filter_map(|window| {
        Some(super::Quota { used_percent: window[percent].as_f64()?, resets_at: from_seconds(&window["resets_at"]) })
    });
    quotas.max_by(|a, b| a.used_percent.total_cmp(&b.used_percent)).map(Entry::Quota)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Scope;

    #[test]
    fn every_cli_is_listed_has_a_profile_and_has_its_project_config_protected() {
        assert_eq!(schemars::schema_for!(Cli).get("enum"), Some(&json!(Cli::ALL.map(Cli::name))));
        let anything = Scope { writes: vec!["**".into()], ..Scope::default() };
        let fence = anything.fence().unwrap();
        assert!(fence.change("src/a.js").is_ok());
        for cli in Cli::ALL {
            assert!(crate::agent::profile::is_built_in(cli.name()), "{cli:?}");
            assert!(cli.adapter().project_config().iter().all(|path| fence.change(path).is_err()), "{cli:?}");
        }
    }
}
