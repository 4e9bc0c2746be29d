//! The demo's own home, repository and server. Nothing of the user's is read or written.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::config::{self, Kind};
use crate::process::own_exe;

const PROJECT: &str = include_str!("../../assets/demo/project.sh");
const STAND_IN: &str = include_str!("../../assets/demo/stand-in.sh");

/// The starts of the names of the variables that say how to find programs and how to draw.
const INHERITED: [&str; 13] = [
    "PATH",
    "LANG",
    "LC_",
    "TZ",
    "TERM",
    "COLOR",
    "NO_COLOR",
    "TMUX",
    "SSH_CONNECTION",
    "SHELL",
    "EDITOR",
    "VISUAL",
    "DEVELOPER_DIR",
];

/// Dropping it ends its server and removes its files.
pub(super) struct Stage {
    home: TempDir,
    /// Apart from `home`, because a socket's path must be short and `TMPDIR` may not be.
    runtime: TempDir,
}

impl Stage {
    pub fn build(beat: Duration) -> Result<Self> {
        which::which("git").ok().context("`git` is not installed or not on PATH; install it first")?;
        let scratch = |within: &Path| crate::places::private_temp("tenon-demo-", within);
        let stage = Self { home: scratch(&std::env::temp_dir())?, runtime: scratch(Path::new("/tmp"))? };
        let (script, beat) = (stage.home.path().join("stand-in.sh"), beat.as_secs_f32().to_string());
        let command = toml::Value::from(vec!["sh", &script.to_string_lossy(), "{prompt_file}", &beat]);
        stage.write(&script, STAND_IN)?;
        stage.write(".config/tenon/agents/scripted.toml", &format!("command = {command}\n"))?;
        // A sandbox would refuse the edit that the audit is to be seen catching.
        stage.write(".config/tenon/config.toml", "[sandbox]\nmode = \"none\"\n")?;
        // Every role, so that a task which the user adds cannot start a real agent.
        for role in Kind::Role.built_in_names() {
            stage.write(
                format!(".config/tenon/roles/{role}.md"),
                &format!("---\nextends: {role}\nagent: scripted\n---\n"),
            )?;
        }
        let team = config::built_in(Kind::Flow, "team").context("the flow `team` is not built in")?;
        stage.write("cart/.tenon/flows/team.toml", &team.text)?;
        output(stage.inside("sh").args(["-c", PROJECT]))?;
        Ok(stage)
    }

    /// `tenon`, in the scratch repository.
    pub fn command(&self) -> Command {
        self.inside(own_exe())
    }

    pub fn tenon(&self, args: &[&str]) -> Result<String> {
        output(self.command().args(args))
    }

    pub fn stop(&self) {
        _ = self.tenon(&["stop"]);
    }

    fn inside(&self, program: impl AsRef<OsStr>) -> Command {
        let is_inherited =
            |name: &OsStr| INHERITED.iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes()));
        let mut command = Command::new(program);
        command.current_dir(self.home.path().join("cart")).env_clear();
        command.envs(std::env::vars_os().filter(|(name, _)| is_inherited(name))).env("GIT_CONFIG_NOSYSTEM", "1");
        command.env("HOME", self.home.path()).env("XDG_RUNTIME_DIR", self.runtime.path());
        command
    }

    fn write(&self, path: impl AsRef<Path>, text: &str) -> Result<()> {
        let path = self.home.path().join(path);
        path.parent().map(fs::create_dir_all).transpose()?;
        Ok(fs::write(path, text)?)
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        self.stop();
    }
}

fn output(command: &mut Command) -> Result<String> {
    let ran = command.stdin(Stdio::null()).output()?;
    let complaint = String::from_utf8_lossy(&ran.stderr);
    ensure!(ran.status.success(), "the demo stopped early: {}", complaint.trim().trim_start_matches("tenon: "));
    Ok(String::from_utf8_lossy(&ran.stdout).into_owned())
}
