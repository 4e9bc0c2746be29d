//! Changing the issue list.

use super::{Refusal, Rules, ensure};
use crate::engine::limits::{self, check_findings, check_text};
use crate::engine::{Event, Fate, Finding, Issue, IssueList, IssueState, ListChange, Raised, Task, Triage, USER};

impl Rules<'_> {
    /// Puts findings in the inbox, and gives their ids. Where nobody else would triage them, they become issues at once.
    pub(super) fn raise(&mut self, by: &str, findings: &[Finding], target: Option<usize>) -> Vec<String> {
        let flow = &self.task.plan().flow;
        let at_once = flow.lead.as_ref().is_none_or(|lead| lead == by);
        let (step, target) = (self.task.step().id.clone(), target.map(|index| flow.steps[index].id.clone()));
        let mut ids = Vec::new();
        for finding in findings.iter().cloned() {
            let id = format!("F{}", self.task.list.findings.len() + 1);
            let raised =
                Raised { id, finding, by: by.to_owned(), step: step.clone(), target: target.clone(), fate: None };
            ids.push(raised.id.clone());
            let accepted = at_once.then(|| accept(&self.task.list, &raised));
            self.change_list([ListChange::Raised(raised)].into_iter().chain(accepted.into_iter().flatten()));
        }
        ids
    }

    pub(super) fn triage(&mut self, by: &str, triage: &Triage) -> Result<(), Refusal> {
        let changes = self.task.triage_changes(by, triage)?;
        self.change_list(changes);
        Ok(())
    }

    pub(super) fn accept_inbox(&mut self) {
        for raised in self.task.list.inbox().cloned().collect::<Vec<_>>() {
            self.change_list(accept(&self.task.list, &raised));
        }
    }

    /// A passing review closes what it raised, unless a lead other than the reviewer owns the list.
    pub(super) fn close_own_issues(&mut self) {
        let step = self.task.step().clone();
        if self.task.plan().flow.lead.as_ref().is_none_or(|lead| step.roles.contains(lead)) {
            let why = format!("`{}` passed", step.id);
            self.close_issues(&step.roles.join(", "), &why, |issue| issue.step == step.id && issue.by != USER);
        }
    }

    pub(super) fn close_issues(&mut self, by: &str, why: &str, which: impl Fn(&Issue) -> bool) {
        let closing: Vec<_> = self.task.list.open().filter(|it| which(it)).map(|it| close(it, by, why)).collect();
        self.change_list(closing);
    }

    fn change_list(&mut self, changes: impl IntoIterator<Item = ListChange>) {
        changes.into_iter().for_each(|change| self.emit(Event::List(change)));
    }
}

impl Task {
    /// What a triage comes to, worked out on a copy of the list so that it holds whole or not at all.
    pub(super) fn triage_changes(&self, by: &str, triage: &Triage) -> Result<Vec<ListChange>, Refusal> {
        check_findings(&triage.add, self.list.findings.len() + self.list.issues.len())?;
        let mut draft = Draft { list: self.list.clone(), changes: Vec::new(), by };
        for id in &triage.accept {
            match draft.list.issue(id).cloned() {
                Some(issue) => draft.reopen(&issue)?,
                None => draft.push(accept(&draft.list, &draft.unlisted(id)?)),
            }
        }
        for finding in triage.add.iter().cloned() {
            let (by, step) = (by.to_owned(), self.step().id.clone());
            let raised = Raised { id: String::new(), finding, by, step, target: None, fate: None };
            draft.push([ListChange::Opened(issue_from(&draft.list, &raised))]);
        }
        for merge in &triage.merge {
            let into = draft.issue(&merge.into)?;
            draft.reopen(&into)?;
            match draft.list.issue(&merge.id).cloned() {
                Some(issue) => {
                    ensure!(issue.id != into.id, "{} cannot be merged into itself", issue.id);
                    draft.push([close(&issue, by, &format!("merged into {}", into.id))]);
                }
                None => draft.settle(&merge.id, Fate::Merged { issue: into.id })?,
            }
        }
        for entry in &triage.dismiss {
            check_text(&format!("the reason for dismissing {}", entry.id), &entry.why, limits::TEXT)?;
            match draft.issue(&entry.id) {
                Ok(issue) => draft.push([close(&issue, by, &entry.why)]),
                Err(_) => draft.settle(&entry.id, Fate::Dismissed { by: by.to_owned(), why: entry.why.clone() })?,
            }
        }
        for entry in &triage.close {
            check_text(&format!("the reason for closing {}", entry.id), &entry.why, limits::TEXT)?;
            draft.push([close(&draft.issue(&entry.id)?, by, &entry.why)]);
        }
        Ok(draft.changes)
    }
}

struct Draft<'a> {
    list: IssueList,
    changes: Vec<ListChange>,
    by: &'a str,
}

impl Draft<'_> {
    fn push(&mut self, changes: impl IntoIterator<Item = ListChange>) {
        for change in changes {
            self.list.apply(&change);
            self.changes.push(change);
        }
    }

    fn settle(&mut self, id: &str, fate: Fate) -> Result<(), Refusal> {
        self.push([ListChange::Settled { finding: self.unlisted(id)?.id, fate }]);
        Ok(())
    }

    fn reopen(&mut self, issue: &Issue) -> Result<(), Refusal> {
        let overrules = self.by != USER && self.list.closed_by_user.contains(&issue.id);
        ensure!(!overrules, "the user closed {}, and only the user can undo that", issue.id);
        self.push((issue.state == IssueState::Closed).then(|| ListChange::Reopened { issue: issue.id.clone() }));
        Ok(())
    }

    /// An issue, by its own id or that of a finding that became it.
    fn issue(&self, id: &str) -> Result<Issue, Refusal> {
        let issue = self.list.issue(id).or_else(|| self.list.issue_of(id));
        issue.cloned().ok_or_else(|| Refusal(format!("`{id}` is not an issue; look at the list, or accept it first")))
    }

    /// A finding that is in the inbox, or dismissed by someone whom the caller may overrule.
    fn unlisted(&self, id: &str) -> Result<Raised, Refusal> {
        let raised = self.list.finding(id).ok_or_else(|| Refusal(format!("there is no `{id}`; look at the list")))?;
        match &raised.fate {
            Some(Fate::Accepted { issue } | Fate::Merged { issue }) => Err(Refusal(format!("{id} is already {issue}"))),
            Some(Fate::Dismissed { by, .. }) if by == USER && self.by != USER => {
                Err(Refusal(format!("the user dismissed {id}, and only the user can undo that")))
            }
            Some(Fate::Dismissed { .. }) | None => Ok(raised.clone()),
        }
    }
}

fn accept(list: &IssueList, raised: &Raised) -> [ListChange; 2] {
    let issue = issue_from(list, raised);
    let fate = Fate::Accepted { issue: issue.id.clone() };
    [ListChange::Opened(issue), ListChange::Settled { finding: raised.id.clone(), fate }]
}

fn issue_from(list: &IssueList, raised: &Raised) -> Issue {
    let Raised { finding, by, step, target, .. } = raised.clone();
    Issue { id: format!("I{}", list.issues.len() + 1), finding, by, step, target, state: IssueState::Open, why: None }
}

fn close(issue: &Issue, by: &str, why: &str) -> ListChange {
    ListChange::Closed { issue: issue.id.clone(), by: by.to_owned(), why: why.to_owned() }
}
