//! A process as plain data, before it is started.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

/// A whole environment. Nothing is inherited beside it.
pub type Env = BTreeMap<OsString, OsString>;

/// A process to start. The sandbox and the keeper each wrap one in another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    pub argv: Vec<OsString>,
    pub env: Env,
    pub cwd: PathBuf,
}

impl Program {
    /// A command with exactly this environment and folder.
    pub fn command(&self) -> Command {
        let mut command = Command::new(self.argv.first().cloned().unwrap_or_default());
        command.args(self.argv.iter().skip(1)).env_clear().envs(&self.env).current_dir(&self.cwd);
        command
    }
}
