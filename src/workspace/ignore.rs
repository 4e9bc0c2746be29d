//! What is ignored, judged by rules that a role cannot rewrite.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::Result;

use super::checkout::Checkout;
use super::git::Git;
use super::index::Index;
use super::name::{fields, joined, path_of, path_text, split};
use super::{Site, files};

pub(super) fn is_rule_file(path: &str) -> bool {
    split(path).1 == ".gitignore"
}

/// Copies the user's global excludes and the repository's `info/exclude`, as they are now.
pub(super) fn freeze_excludes(site: &Site, worktree: &Checkout) -> Result<()> {
    let global = site.user_checkout().join(worktree.git.personal_file("core.excludesFile", "ignore")?);
    let lists =
        [global, site.places.repo()?.common_dir.join("info/exclude")].map(|it| fs::read(it).unwrap_or_default());
    let lists = lists.each_ref().map(|list| list.strip_prefix("\u{feff}".as_bytes()).unwrap_or(list));
    files::replace(&worktree.excludes, lists.join(&b'\n'))
}

/// Those of `untracked` that would not be ignored if the rule files in `reverted` were as in `tree`.
/// `rule_files` are all that are on disk. Git judges, in a scratch repository that holds only the rules.
pub(super) fn visible(
    worktree: &Checkout,
    index: &Index,
    untracked: &BTreeSet<String>,
    rule_files: &[String],
    (reverted, tree): (&[&String], &str),
) -> Result<BTreeSet<String>> {
    let scratch = index.scratch()?;
    let write = |path: &str, rules: &[u8]| {
        let file = scratch.path().join(path_of(path));
        fs::create_dir_all(file.parent().unwrap_or(Path::new("/"))).and_then(|()| fs::write(file, rules))
    };
    for path in rule_files.iter().filter(|path| !reverted.contains(path)) {
        // Git does not follow a `.gitignore` that is a link.
        if files::inspect(&worktree.root, path).is_some_and(|found| found.is_file()) {
            write(path, &fs::read(worktree.root.join(path_of(path)))?)?;
        }
    }
    for path in reverted {
        write(path, &worktree.git.attempt(&["cat-file", "blob", &format!("{tree}:{path}")], &[])?.stdout)?;
    }
    let excludes = format!("core.excludesFile={}", path_text(&worktree.excludes));
    let judge = Git::as_user(worktree.git.env(), scratch.path())?.set(&[&excludes]);
    judge.run(&["init", "--quiet", "--template="])?;
    // The leading `./` keeps a name that begins with a colon from being read as a pathspec.
    let asked = joined(untracked.iter().map(|path| format!("./{path}")));
    let answer = judge.ask(&["check-ignore", "-z", "--no-index", "--stdin"], &asked)?.unwrap_or_default();
    let ignored: BTreeSet<_> = fields(&answer).map(|path| path[2..].to_owned()).collect();
    Ok(untracked.difference(&ignored).cloned().collect())
}
