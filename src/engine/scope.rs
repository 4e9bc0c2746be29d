//! Which files a launch may change. The audit, the sandbox and the prompt all read this one description.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::patterns::{BadPattern, Pattern, Patterns};

/// Files and folders that instruct an agent or configure Tenon, at any depth.
pub const PROTECTED: [&str; 17] = [
    ".tenon",
    "AGENTS.md",
    "AGENTS.override.md",
    "CLAUDE.md",
    "CLAUDE.local.md",
    "GEMINI.md",
    "SOUL.md",
    ".mcp.json",
    ".worktreeinclude",
    ".agents",
    ".claude",
    ".codex",
    ".gemini",
    ".kimi-code",
    ".opencode",
    "opencode.json",
    "opencode.jsonc",
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    /// The role's patterns. Empty means read-only, whatever else is set.
    pub writes: Vec<String>,
    pub edits_only: bool,
    /// A brief's patterns, which narrow `writes`.
    pub brief: Option<Vec<String>>,
    /// Exact paths.
    pub frozen: BTreeSet<String>,
    /// The patterns that gates protect.
    pub protects: Vec<String>,
    /// Patterns that the user opened. They outrank every rule above.
    pub allowed: Vec<String>,
}

/// Why a file is closed to a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Closed {
    #[error("the role is read-only")]
    ReadOnly,
    #[error("outside the role's scope")]
    OutsideRole,
    #[error("outside the brief's scope")]
    OutsideBrief,
    #[error("frozen")]
    Frozen,
    #[error("protected")]
    Protected,
    #[error("the role cannot create files")]
    NewFile,
}

/// A scope, ready to judge paths.
pub struct Fence<'a> {
    scope: &'a Scope,
    writes: Patterns,
    brief: Option<Patterns>,
    protects: Patterns,
    allowed: Patterns,
}

impl Scope {
    pub fn is_read_only(&self) -> bool {
        self.writes.is_empty()
    }

    pub fn fence(&self) -> Result<Fence<'_>, BadPattern> {
        Ok(Fence {
            scope: self,
            writes: Patterns::new(&self.writes)?,
            brief: self.brief.as_deref().map(Patterns::new).transpose()?,
            protects: Patterns::new(&self.protects)?,
            allowed: Patterns::new(&self.allowed)?,
        })
    }
}

impl Fence<'_> {
    /// May this file be changed or deleted?
    pub fn change(&self, file: &str) -> Result<(), Closed> {
        if self.scope.is_read_only() {
            Err(Closed::ReadOnly)
        } else if self.opens(&self.allowed, file) {
            Ok(())
        } else if self.scope.frozen.contains(file) {
            Err(Closed::Frozen)
        } else if !self.writes.covers(file) {
            Err(Closed::OutsideRole)
        } else if !self.opens(&self.writes, file) {
            Err(Closed::Protected)
        } else if self.brief.as_ref().is_some_and(|brief| !brief.covers(file)) {
            Err(Closed::OutsideBrief)
        } else {
            Ok(())
        }
    }

    /// May this file be added?
    pub fn create(&self, file: &str) -> Result<(), Closed> {
        self.change(file)?;
        if self.scope.edits_only && !self.allowed.covers(file) { Err(Closed::NewFile) } else { Ok(()) }
    }

    /// A list opens a protected file only through a pattern that names what protects it.
    fn opens(&self, list: &Patterns, file: &str) -> bool {
        let named_by = |names: &dyn Fn(&Pattern) -> bool| list.matching(file).any(|it| !it.negated && names(it));
        let spells = |pattern: &Pattern, name: &str| pattern.glob.split('/').any(|part| part == name);
        list.covers(file)
            && protected_part(file).is_none_or(|name| named_by(&|pattern| spells(pattern, name)))
            && (!self.protects.covers(file)
                || named_by(&|pattern| {
                    let literal = pattern.glob.strip_prefix("**/").unwrap_or(&pattern.glob);
                    self.protects.matching(file).any(|guard| guard.glob == pattern.glob)
                        || (!literal.contains(['*', '?', '[', '{']) && self.protects.covers(literal))
                }))
    }
}

/// The outermost part of a path, or of a pattern, that makes it protected.
///
/// Where file names ignore case, an agent reads `agents.md` as `AGENTS.md`, so any case counts at the top and for
/// hidden names. Deeper down it counts only on macOS, since `docs/agents.md` is an ordinary page.
pub fn protected_part(path: &str) -> Option<&str> {
    let protects = |&(depth, part): &(usize, &str)| {
        let any_case = depth == 0 || part.starts_with('.') || cfg!(target_os = "macos");
        PROTECTED.iter().any(|name| *name == part || (any_case && name.eq_ignore_ascii_case(part)))
    };
    path.trim_start_matches("**/").split('/').enumerate().find(protects).map(|(_, part)| part)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list(items: &[&str]) -> Vec<String> {
        items.iter().map(|&item| item.to_owned()).collect()
    }

    fn writer(writes: &[&str]) -> Scope {
        Scope { writes: list(writes), protects: list(&["jest.config.js", "ci/"]), ..Scope::default() }
    }

    fn change(scope: &Scope, file: &str) -> Result<(), Closed> {
        scope.fence().unwrap().change(file)
    }

    #[test]
    fn protected_paths_open_only_to_a_role_that_names_them() {
        for file in
            ["AGENTS.md", "claude.md", "docs/CLAUDE.md", ".tenon/config.toml", "a/.codex/x", "jest.config.js", "ci/run"]
        {
            assert_eq!(change(&writer(&["**", "*.md", "docs/"]), file), Err(Closed::Protected), "{file}");
        }
        assert_eq!(change(&writer(&["**"]), "docs/agents.md").is_ok(), cfg!(not(target_os = "macos")));
        let named = writer(&["AGENTS.md", ".tenon/", "jest.config.js", "ci/run"]);
        for file in ["AGENTS.md", "a/AGENTS.md", ".tenon/config.toml", "jest.config.js", "ci/run"] {
            assert_eq!(change(&named, file), Ok(()), "{file}");
        }
    }

    #[test]
    fn a_brief_narrows_and_the_user_widens() {
        let mut scope = Scope { brief: Some(list(&["src/"])), frozen: ["src/t.js".into()].into(), ..writer(&["**"]) };
        assert_eq!(change(&scope, "src/a.js"), Ok(()));
        assert_eq!(change(&scope, "b.js"), Err(Closed::OutsideBrief));
        assert_eq!(change(&scope, "src/t.js"), Err(Closed::Frozen));
        scope.allowed = list(&["src/", "b.js"]);
        assert_eq!((change(&scope, "b.js"), change(&scope, "src/t.js")), (Ok(()), Ok(())));
        assert_eq!(change(&scope, "src/AGENTS.md"), Err(Closed::Protected));
        scope.writes.clear();
        assert_eq!(change(&scope, "b.js"), Err(Closed::ReadOnly));
    }

    #[test]
    fn a_role_that_only_edits_cannot_create() {
        let scope = Scope { edits_only: true, ..writer(&["**"]) };
        let fence = scope.fence().unwrap();
        assert_eq!((fence.change("a"), fence.create("a")), (Ok(()), Err(Closed::NewFile)));
    }
}
