//! Whether a list of patterns could cover a file that does not exist yet, somewhere below a folder.

use anyhow::Result;
use globset::{Glob, GlobMatcher};

use crate::engine::Patterns;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Nothing,
    /// Only through a name that matches at any depth, such as `src/`. Few would create one there,
    /// so it counts only where it exists.
    IfPresent,
    Some,
    All,
}

pub struct Reaches(Vec<Split>);

struct Split {
    parts: Vec<Part>,
    negated: bool,
    folders_only: bool,
}

enum Part {
    AnyDepth,
    AnyName,
    Name(String),
    /// Without a matcher where braces span several parts; it then matches anything.
    Wild(Option<GlobMatcher>),
}

impl Reaches {
    pub fn new(patterns: &[String]) -> Result<Self> {
        let part = |text: &str| match text {
            "**" => Part::AnyDepth,
            "*" => Part::AnyName,
            _ if text.contains(['*', '?', '[', '{', '}', '\\']) => {
                Part::Wild(Glob::new(text).ok().map(|glob| glob.compile_matcher()))
            }
            _ => Part::Name(text.to_owned()),
        };
        let patterns = Patterns::new(patterns)?;
        let split = patterns.written().iter().map(|pattern| {
            let mut parts: Vec<Part> = pattern.glob.split('/').map(part).collect();
            // Each `**` in a row would multiply the ways to match.
            parts.dedup_by(|one, other| matches!((one, other), (Part::AnyDepth, Part::AnyDepth)));
            Split { parts, negated: pattern.negated, folders_only: pattern.folders_only }
        });
        Ok(Self(split.collect()))
    }

    pub fn below(&self, folder: &str) -> Reach {
        self.each(folder).fold(Reach::Nothing, |so_far, (pattern, reach)| match (pattern.negated, reach) {
            (false, _) => so_far.max(reach),
            (true, Reach::All) => Reach::Nothing,
            (true, _) => so_far,
        })
    }

    /// Whether a pattern spells out the way into this folder, as one must to open a protected path.
    pub fn lead_into(&self, folder: &str) -> bool {
        let is_anchored = |pattern: &Split| !pattern.negated && !matches!(pattern.parts[0], Part::AnyDepth);
        self.each(folder).any(|(pattern, reach)| is_anchored(pattern) && reach == Reach::Some)
    }

    fn each(&self, folder: &str) -> impl Iterator<Item = (&Split, Reach)> {
        let names: Vec<&str> = folder.split('/').collect();
        self.0.iter().map(move |pattern| (pattern, pattern.reach(&pattern.parts, &names)))
    }
}

impl Split {
    fn reach(&self, parts: &[Part], names: &[&str]) -> Reach {
        match (parts, names) {
            (_, _) if matches!(parts.first(), Some(Part::Wild(None))) => Reach::Some,
            ([], _) => Reach::All,
            ([Part::AnyDepth], _) | ([Part::AnyName], []) if !self.folders_only => Reach::All,
            ([Part::AnyDepth, rest @ ..], [_, deeper @ ..]) => self.reach(rest, names).max(self.reach(parts, deeper)),
            ([Part::AnyDepth, Part::Wild(_) | Part::AnyName], []) if !self.folders_only => Reach::Some,
            ([Part::AnyDepth, _, ..], []) => Reach::IfPresent,
            (_, []) => Reach::Some,
            ([part, rest @ ..], [name, deeper @ ..]) if part.matches(name) => self.reach(rest, deeper),
            _ => Reach::Nothing,
        }
    }
}

impl Part {
    fn matches(&self, name: &str) -> bool {
        match self {
            Self::Name(literal) => literal == name,
            Self::Wild(Some(glob)) => glob.is_match(name),
            Self::AnyDepth | Self::AnyName | Self::Wild(None) => true,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;

    fn reach(patterns: &str, folder: &str) -> Reach {
        Reaches::new(&patterns.split(' ').map(str::to_owned).collect::<Vec<_>>()).unwrap().below(folder)
    }

    #[test]
    fn a_folder_is_reached_by_what_could_be_created_in_it() {
        assert_eq!(reach("** !tests/", "src"), Reach::All);
        assert_eq!(reach("** !tests/", "a/tests/b"), Reach::Nothing);
        assert_eq!(reach("** !tests/ tests/new/*.js", "tests"), Reach::Some);
        assert_eq!(reach("*.md", "src"), Reach::Some);
        assert_eq!(reach("src/", "docs"), Reach::IfPresent);
        assert_eq!(reach("**/tests/*.rs", "a/tests"), Reach::Some);
        assert_eq!(reach("/src/", "docs"), Reach::Nothing);
        assert_eq!(reach(&format!("{}x/", "**/".repeat(60)), &["a"; 20].join("/")), Reach::IfPresent);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(7), ..Default::default() })]

        #[test]
        fn no_file_below_an_unreached_folder_is_covered(
            patterns in prop::collection::vec(("!?", prop::collection::vec(select(&["a", "b", "*", "**", "a*"][..]), 1..4), "/?"), 1..4),
            path in prop::collection::vec(select(&["a", "b", "ab"][..]), 2..5),
            depth in 1_usize..4,
        ) {
            let patterns: Vec<_> = patterns.iter().map(|(not, parts, end)| format!("{not}{}{end}", parts.join("/"))).collect();
            let folder = path[..depth.min(path.len() - 1)].join("/");
            if Reaches::new(&patterns).unwrap().below(&folder) == Reach::Nothing {
                prop_assert!(!Patterns::new(&patterns).unwrap().covers(&path.join("/")), "{patterns:?} {path:?}");
            }
        }
    }
}
