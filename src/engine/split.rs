//! Splitting a goal into child tasks.

use std::collections::BTreeSet;

use super::handoff::Child;
use super::limits::{self, check_brief, check_id};
use super::patterns::{Pattern, Patterns};
use super::rules::{Refusal, ensure};
use super::task::{Spec, Task};

pub fn child_id(parent: &str, child: &str) -> String {
    format!("{parent}-{child}")
}

impl Task {
    /// The tasks that a launch's handoff asks for.
    pub fn children(&self, launch: u32) -> Vec<Spec> {
        let handoff = self.launch(launch).and_then(|launch| launch.handoff());
        let (Some(handoff), Some(plan)) = (handoff, &self.plan().child) else { return Vec::new() };
        let mut origin = self.spec.origin.clone();
        origin.start = self.start.clone().unwrap_or(origin.start);
        let spec = |child: &Child| Spec {
            id: child_id(self.id(), &child.id),
            goal: child.brief.goal.clone(),
            plan: (**plan).clone(),
            origin: origin.clone(),
            after: child.after.iter().map(|other| child_id(self.id(), other)).collect(),
            parent: Some(self.id().to_owned()),
            brief: Some(child.brief.clone()),
            writer: self.spec.writer.clone(),
            rivals: Vec::new(),
            budget: self.spec.budget,
        };
        handoff.children.iter().map(spec).collect()
    }
}

/// Refuses children that could run together and change the same file. `files` are the tree's.
pub(super) fn check_children(parent: &str, children: &[Child], files: &[String]) -> Result<(), Refusal> {
    ensure!(children.len() <= limits::CHILDREN, "the limit is {} children", limits::CHILDREN);
    let mut ancestors: Vec<BTreeSet<usize>> = Vec::new();
    let mut scopes: Vec<(Patterns, BTreeSet<&str>)> = Vec::new();
    for (index, child) in children.iter().enumerate() {
        check_id(&child.id).and(check_id(&child_id(parent, &child.id)))?;
        check_brief(&child.brief)?;
        let earlier = |id: &String| children[..index].iter().position(|other| other.id == *id);
        ensure!(earlier(&child.id).is_none(), "two children are called `{}`; rename one", child.id);
        let mut before = BTreeSet::new();
        for id in &child.after {
            let Some(other) = earlier(id) else {
                return Err(Refusal(format!("`{}` comes after `{id}`, which must be earlier in the list", child.id)));
            };
            before.extend(ancestors[other].iter().copied().chain([other]));
        }
        let scope = Patterns::new(&child.brief.scope).unwrap_or_default();
        let covered: BTreeSet<_> = files.iter().map(String::as_str).filter(|file| scope.covers(file)).collect();
        for (other, (theirs, their_files)) in scopes.iter().enumerate().filter(|(other, _)| !before.contains(other)) {
            let mut shared: Vec<String> = covered.intersection(their_files).take(10).map(|&it| it.to_owned()).collect();
            if shared.is_empty() {
                shared.extend(future_overlap(&scope, theirs).or_else(|| future_overlap(theirs, &scope)));
            }
            ensure!(
                shared.is_empty(),
                "`{}` and `{}` could run together and both change {}; narrow a scope, or put one `after` the other",
                children[other].id,
                child.id,
                shared.join(", ")
            );
        }
        ancestors.push(before);
        scopes.push((scope, covered));
    }
    Ok(())
}

/// A path that does not exist yet and that both cover. A pattern stands in for its own files, as `*` matches itself.
/// Only the likely ones count: `src/` and `docs/` both cover `src/docs/x`, and are still taken as disjoint.
fn future_overlap(ours: &Patterns, theirs: &Patterns) -> Option<String> {
    let example = |pattern: &Pattern| pattern.glob.replace("**/", "").replace("**", "*");
    let wildcards = theirs.written().iter().filter(|it| !it.negated).map(example);
    let names: BTreeSet<_> = wildcards.filter_map(|it| it.rsplit('/').next().map(str::to_owned)).collect();
    let names: Vec<_> = names.iter().map(String::as_str).filter(|name| name.contains('*')).take(16).collect();
    ours.written().iter().filter(|pattern| !pattern.negated).find_map(|pattern| {
        let path = example(pattern);
        let folder = path.strip_suffix("/*").or(pattern.folders_only.then_some(&path)).map(str::to_owned);
        let inside =
            folder.iter().flat_map(|folder| ["*"].iter().chain(&names).map(move |name| format!("{folder}/{name}")));
        [path.clone()].into_iter().chain(inside).find(|path| ours.covers(path) && theirs.covers(path))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Brief;

    fn child(id: &str, scope: &[&str], after: &[&str]) -> Child {
        let text = || "text".to_owned();
        let scope = scope.iter().map(|&it| it.to_owned()).collect();
        let brief = Brief { goal: text(), context: text(), conventions: text(), pitfalls: text(), done: text(), scope };
        Child { id: id.to_owned(), brief, after: after.iter().map(|&it| it.to_owned()).collect() }
    }

    fn overlap(a: &[&str], b: &[&str]) -> Option<String> {
        let children = [child("a", a, &[]), child("b", b, &[])];
        check_children("p", &children, &["src/cart.js".to_owned()]).err().map(|refusal| refusal.0)
    }

    #[test]
    fn scopes_that_share_a_file_are_refused_with_the_path() {
        assert!(overlap(&["src/"], &["cart.js"]).unwrap().contains("src/cart.js"));
        assert!(overlap(&["new/"], &["new/deep/a.rs"]).unwrap().contains("new/deep/a.rs"));
        assert!(overlap(&["docs/"], &["*.md"]).unwrap().contains("docs/*.md"));
        assert!(overlap(&["**"], &["b.txt"]).unwrap().contains("b.txt"));
    }

    #[test]
    fn disjoint_scopes_pass() {
        assert_eq!(overlap(&["src/"], &["docs/"]), None);
        assert_eq!(overlap(&["a.txt"], &["b.txt"]), None);
        assert_eq!(overlap(&["*.rs"], &["*.md"]), None);
        assert_eq!(overlap(&["**", "!docs/"], &["docs/"]), None);
    }

    #[test]
    fn children_in_a_chain_may_share_files() {
        let chain = [child("a", &["**"], &[]), child("b", &["**"], &["a"]), child("c", &["**"], &["b"])];
        assert!(check_children("p", &chain, &[]).is_ok());
        assert!(check_children("p", &[child("a", &["x"], &["a"])], &[]).is_err());
    }
}
