//! Reads the project's `.env` files, to learn which values are secret. Dialects differ, so a value
//! that could be read in two ways is given in both.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::Regex;
use walkdir::WalkDir;

use crate::places::Places;
use crate::workspace::{Git, path_of};

const DEEPEST: usize = 6;
const NOT_THE_PROJECTS: [&str; 6] = [".git", "node_modules", "target", "vendor", ".venv", ".cache"];
const EXAMPLES: [&str; 4] = [".example", ".sample", ".template", ".dist"];

/// Each name and value, in all of the user's checkouts. A task's worktree holds only copies.
pub fn variables(places: &Places) -> Result<Vec<(String, String)>> {
    let root = &places.repo()?.root;
    let listed =
        Git::as_user(&std::env::vars_os().collect(), root)?.names(&["worktree", "list", "--porcelain", "-z"])?;
    let mut checkouts: BTreeSet<_> =
        listed.iter().filter_map(|line| line.strip_prefix("worktree ")).map(path_of).collect();
    checkouts.retain(|checkout| !checkout.starts_with(&places.state));
    checkouts.insert(root.clone());
    let found: Vec<_> = checkouts.iter().map(|checkout| variables_in(checkout)).collect::<Result<_>>()?;
    Ok(found.concat())
}

fn variables_in(checkout: &Path) -> Result<Vec<(String, String)>> {
    let entries = WalkDir::new(checkout).max_depth(DEEPEST).into_iter();
    let own =
        entries.filter_entry(|it| it.depth() == 0 || !NOT_THE_PROJECTS.iter().any(|name| it.file_name() == *name));
    let mut variables = Vec::new();
    for entry in own.flatten().filter(|it| is_env_file(&it.file_name().to_string_lossy()) && it.path().is_file()) {
        let cannot = || format!("cannot read {}, so its secrets could not be removed", entry.path().display());
        variables.extend(parse(&String::from_utf8_lossy(&fs::read(entry.path()).with_context(cannot)?)));
    }
    Ok(variables)
}

fn is_env_file(name: &str) -> bool {
    (name.starts_with(".env") || name.ends_with(".env")) && !EXAMPLES.iter().any(|ending| name.ends_with(ending))
}

pub(super) fn parse(text: &str) -> Vec<(String, String)> {
    static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
        let name = r"(?m)^[\u{feff} \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*[=:][ \t]*";
        Regex::new(&format!(r#"{name}(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|`([^`]*)`|(.*))"#)).expect("a valid expression")
    });
    let mut variables = Vec::new();
    for groups in ASSIGNMENT.captures_iter(text) {
        let written = groups.iter().skip(2).flatten().next().map_or("", |value| value.as_str().trim());
        let meant = match groups.get(5) {
            Some(_) => written.split(" #").next().unwrap_or_default().trim().to_owned(),
            None => written.replace("\\n", "\n").replace("\\\"", "\"").replace("\\\\", "\\"),
        };
        variables.extend([written.to_owned(), meant].map(|value| (groups[1].to_owned(), value)));
    }
    variables.dedup();
    variables
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_found_however_the_file_was_saved() {
        let text =
            "\u{feff}A=one\r\n\r\n# B=no\r\nexport C = 'two words'\r\nD=three # why\nE=\"x\\ny\"\nF=\"up\ndown\"\nG=";
        let values: Vec<String> = parse(text).into_iter().map(|(_, value)| value).collect();
        assert_eq!(values, ["one", "two words", "three # why", "three", "x\\ny", "x\ny", "up\ndown", ""]);
    }
}
