//! `[memory]` in the user's config.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::Expression;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MemorySettings {
    /// Each task goes into memory when it ends. `tenon memory ingest` works either way.
    pub enabled: bool,
    /// Your own kinds of secret. Each match is removed, or only its group named `secret`.
    pub redact: Vec<Expression>,
}
