//! The real agent CLIs, each with a dummy key and a scripted model, in a network namespace with nothing else in it.

use std::path::Path;
use std::process::Command;
use std::{env, thread};

use serde_json::{Value, json};

use super::model::Model;
use crate::support::{World, put};

const INSIDE: &str = "TENON_TEST_ISOLATED";

#[derive(Clone, Copy, PartialEq)]
pub enum Account {
    /// Whoever runs the tests.
    Own,
    Root,
    Ordinary,
}

pub struct Rig {
    pub world: World,
    pub model: Model,
}

/// Runs the calling test again in a network namespace of its own, and `test` there.
pub fn isolated(sandbox: &str, test: impl FnOnce(&mut Rig)) {
    isolated_as(Account::Own, sandbox, test);
}

pub fn isolated_as(account: Account, sandbox: &str, test: impl FnOnce(&mut Rig)) {
    if is_isolated() {
        return test(&mut Rig::new(sandbox, account));
    }
    let ran = again_in_isolation(account).args(["--exact", thread::current().name().unwrap()]).output();
    let ran = ran.expect("`unshare` to be installed");
    let said = String::from_utf8_lossy(&ran.stdout) + String::from_utf8_lossy(&ran.stderr);
    assert!(ran.status.success() && said.contains(" 1 passed"), "{said}");
}

pub fn is_isolated() -> bool {
    env::var_os(INSIDE).is_some()
}

/// This very program, in a network namespace of its own.
pub fn again_in_isolation(account: Account) -> Command {
    let mut command = Command::new("unshare");
    let is_root = rustix::process::geteuid().is_root();
    if !is_root {
        command.arg("--map-root-user");
    }
    command.args(["--net", "sh", "-c", "PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec \"$@\"", "sh"]);
    // Only root can set the namespace up, so anyone else has become root in it, and now turns back.
    if account != Account::Root && !is_root {
        let (user, group) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
        command.arg("unshare").arg(format!("--map-user={user}")).arg(format!("--map-group={group}"));
    }
    command.arg(env::current_exe().unwrap()).env(INSIDE, "1");
    command
}

impl Rig {
    fn new(sandbox: &str, account: Account) -> Self {
        let tools = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/tools/agents");
        let tools = tools.canonicalize().expect("the agent CLIs; run scripts/install-tools");
        let mut rig = Self { world: World::new(), model: Model::start() };
        rig.world.user_config(sandbox, "");
        let tools = if account == Account::Ordinary { rig.world.lend(&tools) } else { tools };
        rig.set("PATH", &format!("{}/bin:{}", tools.display(), rig.world.env["PATH"]));
        // Outside a sandbox the CLIs would share folders in /tmp with the user's own sessions.
        let temp = rig.world.root.join("tmp");
        std::fs::create_dir(&temp).unwrap();
        rig.set("TMPDIR", temp.to_str().unwrap());
        let url = rig.model.url.clone();

        // Each CLI is pointed at the model in another of the ways that users have.
        rig.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
        rig.set("CLAUDE_CODE_MAX_RETRIES", "1");
        rig.profile("claude", json!({"env": {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_AUTH_TOKEN": "dummy"}}));
        rig.set("SCRIPTED_KEY", "dummy");
        let provider = json!({"name": "Scripted", "base_url": url, "env_key": "SCRIPTED_KEY", "stream_max_retries": 1});
        let codex = json!({"model_provider": "scripted", "model_providers": {"scripted": provider}});
        rig.at_home(".codex/config.toml", &toml::to_string(&codex).unwrap());
        rig.profile(
            "gemini",
            json!({"model": "gemini-2.5-pro", "env": {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "dummy"}}),
        );
        rig.profile(
            "kimi",
            json!({"env": {"KIMI_MODEL_NAME": "kimi-k9", "KIMI_MODEL_API_KEY": "dummy", "KIMI_MODEL_BASE_URL": url}}),
        );
        rig.set("OPENCODE_DISABLE_MODELS_FETCH", "1");
        let options = json!({"baseURL": url, "apiKey": "{env:SCRIPTED_KEY}"});
        let provider = json!({"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"coder-1": {}}});
        let opencode = json!({"model": "own/coder-1", "provider": {"own": provider}});
        rig.at_home(".config/opencode/opencode.jsonc", &format!("// The user's own.\n{opencode}"));
        rig
    }

    pub fn set(&mut self, variable: &str, value: &str) {
        self.world.env.insert(variable.into(), value.into());
    }

    pub fn at_home(&self, path: &str, text: &str) {
        put(&self.world.home.join(path), text);
    }

    /// The user's own profile of this name, which extends the built-in one.
    pub fn profile(&self, cli: &str, mut settings: Value) {
        settings["extends"] = cli.into();
        self.world.write_user(&format!("agents/{cli}.toml"), toml::to_string(&settings).unwrap());
    }

    /// Gives a built-in role to these agents, such as `codex, claude/sonnet`.
    pub fn cast(&self, role: &str, agents: &str) {
        self.world.write_user(&format!("roles/{role}.md"), format!("---\nextends: {role}\nagent: [{agents}]\n---\n"));
    }

    /// Commits a project with a built-in flow and this `test` gate.
    pub fn project(&self, flow: &str, test: &str) {
        self.world.write(".tenon/config.toml", format!("flow = {flow:?}\n[gates.test]\nrun = {test:?}\n"));
        self.world.commit_all();
    }
}

/// One test for each entry, in a module named after the function that they all call.
macro_rules! for_each {
    ($function:ident: $($name:ident),+) => {
        mod $function {
            $(#[test]
            fn $name() {
                super::$function(stringify!($name));
            })+
        }
    };
}
pub(super) use for_each;
