//! Path patterns, spelled as in `.gitignore`. Each file is matched alone, a pattern covers all
//! below it, and the last match wins.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

/// A compiled list of patterns.
#[derive(Clone, Debug, Default)]
pub struct Patterns {
    /// Two globs for each pattern: the path itself, and all below it.
    globs: GlobSet,
    written: Vec<Pattern>,
}

/// One pattern, taken apart.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    /// From the top of the worktree; one that matches at any depth begins with `**/`.
    pub glob: String,
    pub negated: bool,
    pub folders_only: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("`{pattern}` is not a path pattern: {why}")]
pub struct BadPattern {
    pub pattern: String,
    pub why: String,
}

impl Patterns {
    pub fn new<S: AsRef<str>>(patterns: &[S]) -> Result<Self, BadPattern> {
        let mut globs = GlobSetBuilder::new();
        let mut written = Vec::new();
        for text in patterns.iter().map(AsRef::as_ref) {
            let bad = |why: String| BadPattern { pattern: text.to_owned(), why };
            let pattern = Pattern::parse(text).map_err(|why| bad(why.to_owned()))?;
            for glob in [pattern.glob.clone(), format!("{}/**", pattern.glob)] {
                let built = GlobBuilder::new(&glob).literal_separator(true).backslash_escape(true).build();
                globs.add(built.map_err(|error| bad(error.kind().to_string()))?);
            }
            written.push(pattern);
        }
        let too_many = |error: globset::Error| BadPattern { pattern: "…".to_owned(), why: error.to_string() };
        Ok(Self { globs: globs.build().map_err(too_many)?, written })
    }

    pub fn covers(&self, file: &str) -> bool {
        self.matching(file).last().is_some_and(|pattern| !pattern.negated)
    }

    /// The patterns that match a file, in the order in which they were written.
    pub fn matching(&self, file: &str) -> impl Iterator<Item = &Pattern> {
        self.globs.matches(file).into_iter().filter_map(|index| {
            let pattern = &self.written[index / 2];
            let matched_itself = index % 2 == 0;
            (!(pattern.folders_only && matched_itself)).then_some(pattern)
        })
    }

    pub fn written(&self) -> &[Pattern] {
        &self.written
    }
}

impl Pattern {
    fn parse(text: &str) -> Result<Self, &'static str> {
        let text = text.trim();
        let (negated, text) = text.strip_prefix('!').map_or((false, text), |rest| (true, rest));
        let (folders_only, text) = text.strip_suffix('/').map_or((false, text), |rest| (true, rest));
        let anchored = text.contains('/');
        let text = text.strip_prefix("./").unwrap_or(text).trim_start_matches('/');
        if text.is_empty() || text == "." {
            return Err("it names nothing; write `**` for every file");
        }
        if text.split('/').any(|part| part == "..") {
            return Err("it must stay inside the repository");
        }
        let glob = if anchored || text == "**" { text.to_owned() } else { format!("**/{text}") };
        Ok(Self { glob, negated, folders_only })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn covers(patterns: &[&str], file: &str) -> bool {
        Patterns::new(patterns).unwrap().covers(file)
    }

    #[test]
    fn the_last_match_wins_and_covers_all_below() {
        assert!(covers(&["**", "!tests/"], "src/a.rs"));
        assert!(!covers(&["**", "!tests/"], "tests/deep/a.rs"));
        assert!(!covers(&["**", "!tests/"], "crates/x/tests/a.rs"));
        assert!(covers(&["**", "!tests/"], "tests"));
        assert!(covers(&["**", "!tests/", "tests/open.rs"], "tests/open.rs"));
    }

    #[test]
    fn a_slash_anchors_a_pattern() {
        assert!(covers(&["*.md"], "docs/a.md"));
        assert!(!covers(&["/*.md"], "docs/a.md"));
        assert!(!covers(&["./a.md"], "docs/a.md"));
        assert!(!covers(&["src/*.rs"], "x/src/a.rs"));
        assert!(covers(&["src/**"], "src/deep/a.rs"));
    }

    #[test]
    fn patterns_that_name_nothing_are_refused() {
        for bad in ["", "/", "!", "../x", "a[", "."] {
            assert!(Patterns::new(&[bad]).is_err(), "{bad}");
        }
    }
}
