//! What a task records when it starts: its flow, roles and gates, already validated.
//! These types are stored in journals, so a new field needs a default.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub flow: Flow,
    /// Every role that the flow names.
    pub roles: BTreeMap<String, Role>,
    /// Every gate of the project: one that the flow does not name still `protects` its paths.
    pub gates: BTreeMap<String, Gate>,
    pub setup: Option<String>,
    /// The plan of the child tasks into which the lead may split the goal.
    pub child: Option<Box<Plan>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Flow {
    pub name: String,
    pub lead: Option<String>,
    pub ceiling: u32,
    pub max_rounds: u32,
    pub max_launches: u32,
    /// The flow judges work that exists (a branch, or uncommitted changes) and ends with findings.
    pub review_only: bool,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub id: String,
    /// More than one run side by side.
    pub roles: Vec<String>,
    /// What this step asks of its role, beyond the role's own text.
    pub ask: Option<String>,
    /// Ids of earlier steps, and `diff`, `issues`, `history` and `memory`.
    pub sees: Vec<String>,
    pub gates: Vec<GateUse>,
    pub needs: Vec<Need>,
    pub tries: u32,
    pub freeze: bool,
    pub back: Option<String>,
    pub rounds: u32,
    pub arbiter: Option<String>,
    pub timeout_ms: Option<u64>,
    /// The role talks with the user, so a turn may end without a handoff.
    pub converse: bool,
    pub confirm: bool,
    pub sign_off: bool,
}

/// A gate as a step names it: `test`, or `!test` for one that must fail.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GateUse {
    pub name: String,
    pub must_fail: bool,
}

/// What a step's handoff must hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Need {
    /// A `pass` carries an artifact.
    Artifact,
    /// A review's `changes` carries a fix brief. Any other step's `pass` carries a brief, unless the
    /// role made the change itself, which then goes straight to sign-off.
    Brief,
    /// Each finding of a `changes` says how to reproduce it.
    Repro,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Role {
    pub name: String,
    /// In order of preference. Empty means whatever is installed.
    pub agents: Vec<AgentChoice>,
    /// The model for a profile that was chosen without one, by profile name.
    pub models: BTreeMap<String, String>,
    /// In Claude Code's names. Empty means the usual set for a reader or a writer.
    pub tools: Vec<String>,
    /// Empty means read-only.
    pub writes: Vec<String>,
    /// The role may change files but not add any.
    pub edits_only: bool,
    pub priorities: Vec<String>,
    pub text: String,
}

/// `profile` or `profile/model`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AgentChoice {
    pub profile: String,
    pub model: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Gate {
    Command { run: String, timeout_ms: u64, protects: Vec<String> },
    Pattern { rule: PatternRule, regex: String, paths: Vec<String>, on: Subject },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PatternRule {
    Forbid,
    Require,
}

/// What a pattern gate reads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Subject {
    /// The lines that the task added.
    #[default]
    Diff,
    /// The handoff's artifact.
    Artifact,
}

impl Plan {
    /// Every name in the flow refers to something. The engine relies on this; `config` explains it to the user.
    pub fn is_whole(&self) -> bool {
        let has_role = |name: &String| self.roles.contains_key(name);
        !self.flow.steps.is_empty()
            && self.flow.lead.iter().all(has_role)
            && self.flow.steps.iter().enumerate().all(|(index, step)| {
                !step.roles.is_empty()
                    && step.roles.iter().chain(&step.arbiter).all(has_role)
                    && step.gates.iter().all(|gate| self.gates.contains_key(&gate.name))
                    && step.back.iter().all(|back| self.flow.position(back).is_some_and(|at| at < index))
            })
    }

    /// The patterns that the gates protect.
    pub fn protects(&self) -> Vec<String> {
        self.gates.values().flat_map(Gate::protects).cloned().collect()
    }
}

impl Flow {
    pub fn position(&self, step: &str) -> Option<usize> {
        self.steps.iter().position(|candidate| candidate.id == step)
    }
}

impl Step {
    pub fn sees(&self, what: &str) -> bool {
        self.sees.iter().any(|seen| seen == what)
    }
}

impl Role {
    pub fn is_writer(&self) -> bool {
        !self.writes.is_empty()
    }
}

impl Gate {
    pub fn reads_artifact(&self) -> bool {
        match self {
            Self::Command { .. } => false,
            Self::Pattern { on, .. } => *on == Subject::Artifact,
        }
    }

    /// It says something about a tree alone, so it also runs on the starting one.
    pub(super) fn has_baseline(&self) -> bool {
        match self {
            Self::Command { .. } => true,
            Self::Pattern { .. } => false,
        }
    }

    fn protects(&self) -> &[String] {
        match self {
            Self::Command { protects, .. } => protects,
            Self::Pattern { .. } => &[],
        }
    }
}

impl From<&str> for AgentChoice {
    fn from(text: &str) -> Self {
        let (profile, model) = text.split_once('/').map_or((text, None), |(profile, model)| (profile, Some(model)));
        Self { profile: profile.to_owned(), model: model.map(str::to_owned) }
    }
}

impl fmt::Display for AgentChoice {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.model {
            Some(model) => write!(out, "{}/{model}", self.profile),
            None => out.write_str(&self.profile),
        }
    }
}

impl From<&str> for GateUse {
    fn from(text: &str) -> Self {
        let negated = text.strip_prefix('!');
        Self { name: negated.unwrap_or(text).to_owned(), must_fail: negated.is_some() }
    }
}

impl fmt::Display for GateUse {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}{}", if self.must_fail { "!" } else { "" }, self.name)
    }
}
