//! Launching an agent CLI from its profile, and reading its signals and logs. Knows nothing of the
//! rules: what a launch says and how it ends go to a `Desk`.

mod adapter;
mod aside;
#[cfg(test)]
pub mod fuzz;
mod installed;
mod launch;
mod ledger;
pub mod log;
pub mod profile;
mod renewal;
mod reset;
mod setup;
mod socket;
pub mod tools;
mod watch;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::engine::{Order, Report, Role, Scope, Time, Tool};
use crate::process::Env;

pub use aside::put_back;
pub use installed::{Diagnosis, diagnose, roster};
pub use launch::run;

/// One launch to carry out.
#[derive(Clone, Debug)]
pub struct Assignment {
    pub task: String,
    pub step: String,
    pub order: Order,
    pub role: Role,
    pub scope: Scope,
    pub tools: Vec<Tool>,
    /// The role talks with the user, so a turn may end without a handoff.
    pub converses: bool,
    pub timeout: Option<Duration>,
    pub prompt: String,
    /// A throwaway checkout to run in, in place of the task's worktree.
    pub copy: Option<std::path::PathBuf>,
    /// The environment of the user who started the task.
    pub env: Env,
}

/// The server, as one launch sees it.
pub trait Desk: Send + Sync {
    fn report(&self, report: Report);
    /// Carries out a role tool. `Ok` for a handoff means that it was accepted, which ends the launch.
    fn call(&self, tool: Tool, arguments: Value) -> Result<Value, String>;
}

/// The fullest of a subscription's usage windows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quota {
    pub used_percent: f64,
    pub resets_at: Option<Time>,
}

/// The id of a launch's pane.
pub fn pane_id(task: &str, launch: u32) -> String {
    format!("{task}/{launch}")
}
