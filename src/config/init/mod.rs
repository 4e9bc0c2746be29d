//! A first `.tenon/`, written from what the repository shows. It runs nothing of the project's,
//! and never replaces a file.

mod python;
mod stacks;

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};

use super::settings::{Config, DEFAULT_FLOW};
use crate::places::Places;
use stacks::Stack;

const CONFIG: &str = ".tenon/config.toml";
const SCHEMA: &str = ".tenon/schema.json";
const QA: &str = ".tenon/roles/qa.md";

/// What `init` would write. `test` and `setup` may be changed before it does.
#[derive(Clone, Debug, Default)]
pub struct Proposal {
    /// Such as "Rust". Empty when none was recognised.
    pub languages: Vec<&'static str>,
    pub test: Option<String>,
    pub setup: Option<String>,
    /// What the user should see to before the first task.
    pub warnings: Vec<String>,
    protects: Vec<&'static str>,
    test_paths: Vec<&'static str>,
    advice_for_qa: Vec<&'static str>,
}

/// Refuses a project that has a config already.
pub fn propose(places: &Places) -> Result<Proposal> {
    let root = &places.repo()?.root;
    let config = Config::load(places)?;
    if root.join(CONFIG).exists() {
        bail!(
            "{} exists already, and nothing was written; edit it, then run `tenon check`",
            root.join(CONFIG).display()
        );
    }
    let stacks = stacks::detect(root)?;
    let chain = |command: fn(&Stack) -> &Option<String>| {
        stacks.iter().filter_map(|stack| command(stack).clone()).reduce(|all, next| format!("{all} && {next}"))
    };
    let mut test_paths: Vec<_> = stacks.iter().flat_map(|stack| stack.test_paths).copied().collect();
    test_paths.sort_unstable();
    test_paths.dedup();
    // QA's role may be the user's own, or the project's already.
    if super::find(places, super::Kind::Role, "qa")?.path.is_some() {
        test_paths.clear();
    }
    let unignored = stacks.iter().flat_map(|stack| &stack.leaves).filter(|path| !is_ignored(root, path));
    let warnings = unignored.map(|path| {
        let remedy = if path.ends_with('/') { "put it in .gitignore and commit" } else { "run them, and commit it" };
        format!("git does not ignore {path}, so a role that runs the tests would add it to its change; {remedy}")
    });
    Ok(Proposal {
        languages: stacks.iter().map(|stack| stack.language).collect(),
        test: chain(|stack| &stack.test),
        setup: chain(|stack| &stack.setup),
        warnings: warnings.chain(config.notices).collect(),
        protects: stacks.iter().flat_map(|stack| stack.protects.clone()).collect(),
        test_paths,
        advice_for_qa: stacks.iter().filter_map(|stack| stack.advice_for_qa).collect(),
    })
}

/// Gives the paths that it wrote.
pub fn write(places: &Places, proposal: &Proposal) -> Result<Vec<&'static str>> {
    let (root, mut files) = (&places.repo()?.root, proposal.files());
    if !root.join(SCHEMA).exists() {
        files.push((SCHEMA, format!("{:#}\n", super::schema::config().as_value())));
    }
    // The config goes last, so that `init` can run again after a failure.
    for (path, text) in files.iter().rev() {
        let path = root.join(path);
        create(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(files.into_iter().map(|(path, _)| path).collect())
}

impl Proposal {
    /// Each file that is the user's to edit: its path from the top of the checkout, and its text.
    pub fn files(&self) -> Vec<(&'static str, String)> {
        let qa = (!self.test_paths.is_empty()).then(|| (QA, self.qa()));
        [(CONFIG, self.config())].into_iter().chain(qa).collect()
    }

    fn config(&self) -> String {
        let quoted = |text: &str| toml::Value::from(text);
        let setup = match &self.setup {
            Some(setup) => format!("setup = {}", quoted(setup)),
            None => "# setup = \"COMMAND\"".to_owned(),
        };
        let mut gate = match &self.test {
            Some(test) => format!("[gates.test]\nrun = {}\ntimeout = \"10m\"", quoted(test)),
            None => "# [gates.test]\n# run = \"COMMAND\"".to_owned(),
        };
        if self.test.is_some() && !self.protects.is_empty() {
            let protects = toml::Value::from(self.protects.clone());
            gate +=
                &format!("\n# These could switch the tests off, so roles may not change them.\nprotects = {protects}");
        }
        format!(
            "#:schema ./schema.json\n\
             # Tenon's set-up for this project. `tenon check` validates it.\n\n\
             # The default flow. Built in: solo, pair, relay, advisor, team, review.\nflow = \"{DEFAULT_FLOW}\"\n\n\
             # Prepares each new checkout.\n{setup}\n\n\
             # Green when it exits with 0. The built-in flows use the gate named `test`.\n{gate}\n"
        )
    }

    fn qa(&self) -> String {
        let (writes, advice) = (toml::Value::from(self.test_paths.clone()), self.advice_for_qa.join("\n\n"));
        let keys =
            format!("extends: qa\n# Every file that QA touches is frozen, so list test files only.\nwrites: {writes}");
        format!("---\n{keys}\n---\n{advice}").trim_end().to_owned() + "\n"
    }
}

/// Whole or not at all.
fn create(path: &Path, text: &str) -> Result<()> {
    let folder = path.parent().context("it has no folder")?;
    fs::create_dir_all(folder)?;
    let mode = std::os::unix::fs::PermissionsExt::from_mode(0o666);
    let mut file = tempfile::Builder::new().permissions(mode).tempfile_in(folder)?;
    file.write_all(text.as_bytes())?;
    Ok(file.persist_noclobber(path).map(drop)?)
}

fn is_ignored(root: &Path, path: &str) -> bool {
    // A rule such as `*.pyc` ignores what a folder holds, though not the folder.
    let inside = if path.ends_with('/') { format!("{path}x.pyc").replace('*', "x") } else { path.to_owned() };
    let mut git = Command::new("git");
    git.args(["-c", "core.fsmonitor=false", "check-ignore", "-q", "--no-index", &inside]);
    git.current_dir(root).stderr(Stdio::null()).status().is_ok_and(|status| status.success())
}
