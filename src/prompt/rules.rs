//! The bounds within which a launch works: its scope and its gates.

use super::cut;
use super::page::Page;
use crate::engine::{Gate, GateUse, PatternRule, Subject, Tool};
use crate::text::headline;

impl Page<'_> {
    pub fn scope(&mut self) {
        let scope = self.task.scope(self.order);
        if scope.is_read_only() {
            self.section("Scope", "You are read-only: change no file.");
        } else {
            let writes = cut::few(&scope.writes, 40);
            let mut rules = vec![format!("You may change {writes} (as in .gitignore; the last match wins).")];
            let mut rule = |words: &str, paths: String| {
                rules.extend((!paths.is_empty()).then(|| format!("{words} {paths}.")));
            };
            rule("The brief narrows that to", cut::few(scope.brief.iter().flatten(), 40));
            rule("Frozen:", cut::few(&scope.frozen, 12));
            rule("Protected by gates:", cut::few(&scope.protects, 12));
            rule("Open to you whatever else is said here:", cut::few(&scope.allowed, 12));
            rules.extend(scope.edits_only.then(|| "You cannot create files.".to_owned()));
            rules.push(
                "`.tenon/` and agents' instruction and config files are closed unless named above. Any change \
                 outside your scope is undone and fails your try."
                    .into(),
            );
            rules.push("Do not commit, stage or switch branches: Tenon commits, once the user has signed off.".into());
            if self.order.tree != self.task.head.tree {
                rules.push("The worktree already holds the work so far; `git status` lists it.".into());
            }
            self.section("Scope", cut::bullets(rules));
        }
        if self.task.tools(self.order).contains(&Tool::MemorySearch) {
            self.say("`memory_search` and `memory_read` find what was decided in earlier work, and why.");
        }
    }

    pub fn gates(&mut self) {
        let task = self.task;
        let faced = task.step_gates(self.order.step).filter(|it| self.plays_step() && !task.is_waived(it));
        let lines: Vec<String> = faced.map(|gate| self.gate_line(gate)).collect();
        if !lines.is_empty() {
            self.section(
                "Gates",
                "After you hand off, Tenon runs these on its own checkout, without your ignored files:",
            );
            self.say(cut::bullets(lines));
        }
    }

    fn gate_line(&self, used: &GateUse) -> String {
        let check = match &self.task.plan().gates[&used.name] {
            Gate::Command { run, .. } if run.trim().contains('\n') => format!("`{} …`", headline(run, 200)),
            Gate::Command { run, .. } => format!("`{}`", headline(run, 200)),
            Gate::Pattern { rule, regex, paths, on } => {
                let lines = if *rule == PatternRule::Forbid { "no" } else { "some" };
                let subject = match on {
                    Subject::Artifact => "line of the artifact".to_owned(),
                    Subject::Diff if paths.is_empty() => "added line".to_owned(),
                    Subject::Diff => format!("added line in {}", cut::few(paths, 6)),
                };
                format!("{lines} {subject} matches `{}`", headline(regex, 200))
            }
        };
        let must = if used.must_fail { "must FAIL" } else { "must pass" };
        let before = if self.task.was_red(&used.name) { " It was red before the task began." } else { "" };
        format!("{} {must}: {check}.{before}", used.name)
    }
}
