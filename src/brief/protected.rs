//! The exact part of the check: does a brief's scope name a protected path? A broad pattern such as
//! `**` or `*.md` does not, since it never opens one.

use crate::engine::{PROTECTED, Pattern, Patterns, Plan, Scope, protected_part};

/// One reason for each pattern that blocks the brief.
pub fn reasons(plan: &Plan, scope: &[String]) -> Vec<String> {
    let patterns = match Patterns::new(scope) {
        Ok(patterns) => patterns,
        Err(bad) => return vec![bad.to_string()],
    };
    let mut reasons = Vec::new();
    for (text, pattern) in scope.iter().zip(patterns.written()).filter(|(_, pattern)| !pattern.negated) {
        let file = example(pattern);
        // A later `!` pattern may take it out again.
        if patterns.matching(&file).last().is_some_and(|last| last.negated) {
            continue;
        }
        let what = match named_instruction(&pattern.glob) {
            Some(name) => format!("`{name}`, which instructs or configures agents"),
            None if is_guarded(plan, &file) => "a file that a gate protects".to_owned(),
            None => continue,
        };
        reasons.push(format!(
            "The scope's `{text}` has the worker edit {what}. Take it out of the brief and leave that edit to the user; \
             the worker may still read it"
        ));
    }
    reasons
}

fn named_instruction(glob: &str) -> Option<&str> {
    let spelled = glob.split(['{', ',', '}']).find_map(protected_part);
    // `{AGENTS,CLAUDE}.md` and `CLAUDE*` name one too.
    let matched = |name: &&str| {
        let stem = name.find(".md").map_or(*name, |end| &name[..end]);
        let mut parts = glob.split('/').filter(|part| part.contains(stem));
        parts.any(|part| Patterns::new(&[part]).is_ok_and(|part| part.covers(name)))
    };
    spelled.or_else(|| PROTECTED.into_iter().find(matched))
}

/// A gate protects the file, and no worker's role names it.
fn is_guarded(plan: &Plan, file: &str) -> bool {
    let protects = plan.protects();
    let roles = plan.roles.iter().chain(plan.child.iter().flat_map(|child| &child.roles));
    let mut workers = roles.filter(|(name, _)| plan.flow.lead.as_ref() != Some(name)).map(|(_, role)| role);
    Patterns::new(&protects).is_ok_and(|guarded| guarded.covers(file))
        && !workers.any(|role| {
            let scope = Scope { writes: role.writes.clone(), protects: protects.clone(), ..Scope::default() };
            scope.fence().is_ok_and(|fence| fence.change(file).is_ok())
        })
}

/// A file that the pattern matches.
fn example(pattern: &Pattern) -> String {
    let path = pattern.glob.replace("**/", "").replace(['*', '?'], "_");
    if pattern.folders_only { format!("{path}/_") } else { path }
}
