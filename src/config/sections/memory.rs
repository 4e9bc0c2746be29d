//! `[memory]` in the user's config.

use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MemorySettings {
    /// Each task goes into memory when it ends. `tenon memory ingest` works either way.
    pub enabled: bool,
    /// Your own kinds of secret. Each match is removed, or only its group named `secret`.
    pub redact: Vec<Expression>,
}

/// A regular expression.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Expression(#[schemars(with = "String")] pub Regex);

impl TryFrom<String> for Expression {
    type Error = String;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        // The lines before the last repeat the expression, which the config's own message shows.
        let reason = |error: regex::Error| error.to_string().lines().last().unwrap_or_default().replace("error: ", "");
        Regex::new(&text).map(Self).map_err(|error| format!("`{text}` is not a regular expression: {}", reason(error)))
    }
}
