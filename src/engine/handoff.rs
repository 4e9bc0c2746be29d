//! What roles say to Tenon. The doc comments here are the tool descriptions that models read.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Handoff {
    pub verdict: Verdict,
    /// What you did or found, in a few sentences.
    pub summary: String,
    /// A plan, design or report for later steps, in Markdown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub artifact: Option<String>,
    /// The work that a worker is to do.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub brief: Option<Brief>,
    /// Lead only: the id of the step to which the work goes back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub send_to: Option<String>,
    /// Defects. The verdict `changes` needs at least one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    /// Lead only: split the goal into child tasks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<Child>,
}

/// `pass`: done or approved. `changes`: the work needs changes. `blocked`: you cannot go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    Changes,
    Blocked,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Finding {
    pub title: String,
    #[serde(default)]
    pub severity: Severity,
    #[serde(default)]
    pub path: Option<String>,
    #[serde(default)]
    pub line: Option<u32>,
    /// How to see the defect.
    #[serde(default)]
    pub repro: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Blocker,
    #[default]
    Major,
    Minor,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Brief {
    pub goal: String,
    pub context: String,
    pub conventions: String,
    pub pitfalls: String,
    /// How the worker knows that it has finished.
    pub done: String,
    /// The paths that the worker may change, spelled as in .gitignore.
    pub scope: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Child {
    /// A short name: letters, digits and hyphens.
    pub id: String,
    pub brief: Brief,
    /// Children, earlier in the list, that must finish first. All others need disjoint scopes.
    #[serde(default)]
    pub after: Vec<String>,
}

/// Changes to the issue list. They are applied together or not at all.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Triage {
    /// Findings that become issues.
    pub accept: Vec<String>,
    pub dismiss: Vec<Reasoned>,
    pub merge: Vec<Merge>,
    /// New issues.
    pub add: Vec<Finding>,
    pub close: Vec<Reasoned>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reasoned {
    pub id: String,
    pub why: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Merge {
    pub id: String,
    /// An issue, or a finding that has become one.
    pub into: String,
}

/// The tools that a launch may be offered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tool {
    Handoff,
    Issues,
    Triage,
    MemorySearch,
    MemoryRead,
}

impl Tool {
    pub const ALL: [Self; 5] = [Self::Handoff, Self::Issues, Self::Triage, Self::MemorySearch, Self::MemoryRead];

    pub fn name(self) -> &'static str {
        match self {
            Self::Handoff => "handoff",
            Self::Issues => "issues",
            Self::Triage => "triage",
            Self::MemorySearch => "memory_search",
            Self::MemoryRead => "memory_read",
        }
    }
}

impl Finding {
    /// `path` or `path:line`.
    pub fn place(&self) -> Option<String> {
        let path = self.path.as_ref()?;
        Some(self.line.map_or_else(|| path.clone(), |line| format!("{path}:{line}")))
    }
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Changes => "changes",
            Self::Blocked => "blocked",
        }
    }
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Blocker => "blocker",
            Self::Major => "major",
            Self::Minor => "minor",
        }
    }
}
