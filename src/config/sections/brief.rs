//! `[brief]` in the user's config.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::Expression;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BriefSettings {
    /// A decision model that reads each brief's prose. Default: none, and nothing is sent anywhere.
    pub model: Option<DecisionModel>,
    /// Changes to the built-in questions, and questions of your own, by name.
    pub questions: BTreeMap<String, Question>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DecisionModel {
    /// The whole address to which a brief is posted.
    pub url: String,
    /// The model's name in the request.
    #[serde(default = "default_name")]
    pub name: String,
    /// The environment variable that holds the bearer token. Default: no token is sent.
    pub token_env: Option<String>,
    /// How long a handoff waits for the answer.
    #[serde(default = "default_timeout", with = "humantime_serde")]
    #[schemars(with = "String")]
    pub timeout: Duration,
    /// The most requests in one day (UTC), over all your repositories.
    #[serde(default = "default_daily_cap")]
    pub daily_cap: u32,
    /// The model's context. A longer brief is not sent.
    #[serde(default = "default_context_tokens")]
    pub context_tokens: u64,
}

/// One thing that the check looks for. A key that is left out keeps its built-in value.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Question {
    /// What the lead or the user is told.
    pub say: Option<String>,
    /// The yes-or-no question for the decision model.
    pub ask: Option<String>,
    /// The probability of "yes" from which the question fires. Default: 0.7.
    pub threshold: Option<Probability>,
    /// What the model's "yes" does. Default: warn.
    pub action: Option<QuestionAction>,
    /// Wordings that raise a warning, with or without a model.
    pub patterns: Option<Vec<Expression>>,
    /// A scope with more top-level folders than this raises a warning.
    pub most_folders: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum QuestionAction {
    Block,
    Warn,
    Off,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub struct Probability(pub f64);

impl TryFrom<f64> for Probability {
    type Error = &'static str;

    fn try_from(value: f64) -> Result<Self, Self::Error> {
        (0.0..=1.0).contains(&value).then_some(Self(value)).ok_or("a probability is a number from 0 to 1")
    }
}

fn default_name() -> String {
    "clef".to_owned()
}

fn default_timeout() -> Duration {
    Duration::from_secs(4)
}

fn default_daily_cap() -> u32 {
    200
}

fn default_context_tokens() -> u64 {
    65_536
}
