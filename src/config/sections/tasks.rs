//! `[tasks]` in the user's config.

use std::num::{NonZeroU64, NonZeroUsize};

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TaskSettings {
    /// How many tasks may run at once in one repository. Further tasks are queued. Default: no limit.
    pub max_running: Option<NonZeroUsize>,
    /// A task that waits on quota carries on when the quota resets.
    pub resume_at_reset: bool,
    /// Tokens that a task may use before it asks you. Default: no limit.
    pub budget: Option<NonZeroU64>,
    /// A command for `sh -c`, run when a task needs you, fails or ends while no terminal is attached.
    /// It gets `TENON_TASK`, `TENON_STATE` and `TENON_MESSAGE`.
    pub notify: Option<String>,
}

impl Default for TaskSettings {
    fn default() -> Self {
        Self { max_running: None, resume_at_reset: true, budget: None, notify: None }
    }
}
