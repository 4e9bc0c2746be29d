//! From a line of code, through its commit's task trailer, to the reasons behind it.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;
use serde::Serialize;

use super::entry;
use super::store::{self, users_git};
use crate::places::Places;
use crate::text::short;
use crate::workspace::{Git, path_of};
use crate::{journal, report};

const COMMITS: [&str; 4] = ["log", "--no-show-signature", "--no-patch", "--format=%H%n%B%x00"];

/// A commit that a task made.
#[derive(Debug, Serialize)]
pub struct Origin {
    pub commit: String,
    pub subject: String,
    pub task: String,
    /// The task's record names this very commit. After a rebase or a squash only the id matches.
    pub exact: bool,
    /// The goal, the design, what was dropped and what was dismissed, in Markdown. Absent with no record.
    pub reasons: Option<String>,
}

/// The tasks that changed a file, or one line of it as it is in the checkout, newest first.
/// `file` is relative to the current folder.
pub fn why(places: &Places, file: &str, line: Option<u32>) -> Result<Vec<Origin>> {
    let git = users_git(&std::env::current_dir()?)?.with("GIT_LITERAL_PATHSPECS", "1");
    let root = &places.repo()?.root;
    let log = match line {
        Some(line) => {
            let (commit, range) = blame(&git, file, line)?;
            users_git(root)?.text(&[&COMMITS[..], &[&range, &commit]].concat())?
        }
        None => git.text(&[&COMMITS[..], &["--follow", "--", file]].concat())?,
    };
    let commits: Vec<(&str, &str)> =
        log.split('\0').filter_map(|commit| commit.trim_start().split_once('\n')).collect();
    let (latest, message) = commits.first().with_context(|| format!("no commit holds {file}; check the path"))?;
    // A squashed commit keeps the trailers in its body, indented.
    static TRAILER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^\s*Tenon-Task: *(\S+)").expect("a valid expression"));
    let (mut origins, mut seen) = (Vec::new(), BTreeSet::new());
    for (commit, message) in &commits {
        let tasks = TRAILER.captures_iter(message).map(|groups| groups[1].to_owned());
        for task in tasks.filter(|task| seen.insert(task.clone())) {
            let page = page_of(places, &task, commit)?;
            origins.push(Origin {
                commit: (*commit).to_owned(),
                subject: subject(message).to_owned(),
                task,
                exact: page.as_ref().is_some_and(|page| page.contains(commit)),
                reasons: page.as_deref().map(report::reasons),
            });
        }
    }
    ensure!(
        !origins.is_empty(),
        "no task changed this; its latest commit is {} \"{}\"",
        short(latest),
        subject(message)
    );
    Ok(origins)
}

/// The commit that last changed a line, and the option that follows the line back from there.
fn blame(git: &Git, file: &str, line: u32) -> Result<(String, String)> {
    ensure!(path_of(file).is_file(), "there is no file {file}; check the path");
    let output = git.clone().set(&["core.quotePath=false"]).text(&[
        "blame",
        "--porcelain",
        &format!("-L{line},{line}"),
        "--",
        file,
    ])?;
    let mut first = output.split_whitespace();
    let name = output.lines().find_map(|line| line.strip_prefix("filename "));
    let (Some(commit), Some(then), Some(name)) = (first.next(), first.next(), name) else {
        bail!("git blame says nothing of {file}:{line}");
    };
    ensure!(commit.contains(|c| c != '0'), "{file}:{line} is not committed yet");
    Ok((commit.to_owned(), format!("-L{then},{then}:{name}")))
}

/// From the task's journal, or from memory, which also holds other people's tasks. Ids are not
/// unique between people, so a page that names the commit comes first.
fn page_of(places: &Places, task: &str, commit: &str) -> Result<Option<String>> {
    let mut pages = Vec::new();
    if let Ok(path) = journal::find(places, task) {
        pages.push(report::page(&journal::load(&path)?, journal::now()));
    }
    let ending = format!("/tasks/{task}");
    for (_, file) in entry::all(&store::folder(places)?).iter().filter(|(id, _)| id.ends_with(&ending)) {
        pages.push(entry::text_of(file)?);
    }
    Ok(pages.iter().find(|page| page.contains(commit)).or(pages.first()).cloned())
}

fn subject(message: &str) -> &str {
    message.lines().next().unwrap_or_default()
}
