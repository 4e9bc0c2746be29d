//! The issue list: a plain list with one owner. It records judgement and makes none.

use serde::{Deserialize, Serialize};

use super::handoff::Finding;

/// The name under which the user appears where a role's name would.
pub const USER: &str = "user";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct IssueList {
    /// Every finding so far; `F1` is the first.
    pub findings: Vec<Raised>,
    /// `I1` is the first.
    pub issues: Vec<Issue>,
    /// The issues that the user closed, which only the user may reopen.
    pub closed_by_user: std::collections::BTreeSet<String>,
}

/// A finding, with where it came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Raised {
    pub id: String,
    #[serde(flatten)]
    pub finding: Finding,
    /// A role, or [`USER`].
    pub by: String,
    /// The step at which it was raised.
    pub step: String,
    /// The step that is to fix it, where that is known.
    pub target: Option<String>,
    /// Absent while it is in the inbox.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fate: Option<Fate>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    Accepted { issue: String },
    Merged { issue: String },
    Dismissed { by: String, why: String },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Issue {
    pub id: String,
    #[serde(flatten)]
    pub finding: Finding,
    pub by: String,
    pub step: String,
    pub target: Option<String>,
    pub state: IssueState,
    /// Why it was closed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum IssueState {
    Open,
    Closed,
}

/// One change to the list, as the journal stores it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ListChange {
    Raised(Raised),
    Settled { finding: String, fate: Fate },
    Opened(Issue),
    Closed { issue: String, by: String, why: String },
    Reopened { issue: String },
}

impl IssueList {
    pub fn inbox(&self) -> impl Iterator<Item = &Raised> {
        self.findings.iter().filter(|raised| raised.fate.is_none())
    }

    pub fn dismissed(&self) -> impl Iterator<Item = &Raised> {
        self.findings.iter().filter(|raised| matches!(raised.fate, Some(Fate::Dismissed { .. })))
    }

    pub fn open(&self) -> impl Iterator<Item = &Issue> {
        self.issues.iter().filter(|issue| issue.state == IssueState::Open)
    }

    pub fn finding(&self, id: &str) -> Option<&Raised> {
        self.findings.get(index(id, 'F')?)
    }

    pub fn issue(&self, id: &str) -> Option<&Issue> {
        self.issues.get(index(id, 'I')?)
    }

    /// The issue that a finding became or joined.
    pub fn issue_of(&self, finding: &str) -> Option<&Issue> {
        match self.finding(finding)?.fate.as_ref()? {
            Fate::Accepted { issue } | Fate::Merged { issue } => self.issue(issue),
            Fate::Dismissed { .. } => None,
        }
    }

    /// `None` when the change names an entry that does not exist.
    pub(super) fn apply(&mut self, change: &ListChange) -> Option<()> {
        match change {
            ListChange::Raised(raised) => self.findings.push(raised.clone()),
            ListChange::Settled { finding, fate } => {
                self.findings.get_mut(index(finding, 'F')?)?.fate = Some(fate.clone());
            }
            ListChange::Opened(issue) => self.issues.push(issue.clone()),
            ListChange::Closed { issue, by, why } => {
                self.closed_by_user.extend((by == USER).then(|| issue.clone()));
                let issue = self.issues.get_mut(index(issue, 'I')?)?;
                (issue.state, issue.why) = (IssueState::Closed, Some(why.clone()));
            }
            ListChange::Reopened { issue } => {
                self.closed_by_user.remove(issue);
                let issue = self.issues.get_mut(index(issue, 'I')?)?;
                (issue.state, issue.why) = (IssueState::Open, None);
            }
        }
        Some(())
    }
}

fn index(id: &str, letter: char) -> Option<usize> {
    id.strip_prefix([letter, letter.to_ascii_lowercase()])?.parse::<usize>().ok()?.checked_sub(1)
}
