//! How a project of each language is set up and tested. A new language is a function in `detect`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::config::read_text;

#[derive(Default)]
pub(super) struct Stack {
    pub language: &'static str,
    pub test: Option<String>,
    pub setup: Option<String>,
    /// Files through which the test command could be made to pass.
    pub protects: Vec<&'static str>,
    /// QA's `writes`.
    pub test_paths: &'static [&'static str],
    pub advice_for_qa: Option<&'static str>,
    /// What `setup` and the tests leave behind.
    pub leaves: Vec<&'static str>,
}

/// The top of a checkout.
pub(super) struct Project<'a>(&'a Path);

pub(super) fn detect(root: &Path) -> Result<Vec<Stack>> {
    let project = Project(root);
    let found = [rust, go, node, super::python::python].map(|stack| stack(&project));
    let mut stacks: Vec<Stack> = found.into_iter().filter_map(Result::transpose).collect::<Result<_>>()?;
    if stacks.iter().any(|stack| stack.test.is_some()) {
        // A package.json that only installs a formatter does not make a Node project.
        stacks.retain(|stack| stack.test.is_some());
    } else if project.text("Makefile").lines().any(|line| line.starts_with("test:")) {
        stacks.push(Stack { language: "Make", test: Some("make test".into()), ..Stack::default() });
    }
    Ok(stacks)
}

impl Project<'_> {
    pub fn has(&self, path: &str) -> bool {
        self.0.join(path).exists()
    }

    /// Empty where the file is missing or is not text: it is only searched for hints.
    pub fn text(&self, path: impl AsRef<Path>) -> String {
        Some(self.0.join(path)).filter(|it| it.is_file()).and_then(|it| read_text(&it).ok()).unwrap_or_default()
    }

    /// A file near the top, not ignored, whose name fits.
    pub fn find(&self, fits: impl Fn(&str) -> bool) -> Option<PathBuf> {
        let mut walk = ignore::WalkBuilder::new(self.0);
        walk.max_depth(Some(4)).sort_by_file_name(Ord::cmp).filter_entry(|entry| entry.file_name() != "node_modules");
        let found = walk.build().flatten().find(|entry| entry.file_name().to_str().is_some_and(&fits))?;
        Some(found.path().strip_prefix(self.0).ok()?.to_owned())
    }
}

fn rust(project: &Project) -> Result<Option<Stack>> {
    let is_workspace = project.text("Cargo.toml").lines().any(|line| line.trim_start().starts_with("[workspace"));
    Ok(project.has("Cargo.toml").then(|| Stack {
        language: "Rust",
        test: Some(if is_workspace { "cargo test --workspace" } else { "cargo test" }.into()),
        setup: project.text("Cargo.lock").contains("\nsource = ").then(|| "cargo fetch".into()),
        protects: vec![".cargo/"],
        test_paths: &["tests/"],
        advice_for_qa: Some(
            "Write integration tests under `tests/`, against the public interface or the built program. Write no\n\
             `#[cfg(test)]` module: it would freeze the source file that the developer has to change.",
        ),
        leaves: ["target/"].into_iter().chain((!project.has("Cargo.lock")).then_some("Cargo.lock")).collect(),
    }))
}

fn go(project: &Project) -> Result<Option<Stack>> {
    Ok(project.has("go.mod").then(|| Stack {
        language: "Go",
        test: Some("go test ./...".into()),
        setup: (project.has("go.sum") && !project.has("vendor")).then(|| "go mod download".into()),
        test_paths: &["*_test.go", "testdata/"],
        ..Stack::default()
    }))
}

fn node(project: &Project) -> Result<Option<Stack>> {
    let has_test_files =
        || project.find(|name| [".test.js", ".test.mjs", ".test.cjs"].iter().any(|it| name.ends_with(it)));
    let manifest: Value = if project.has("package.json") {
        serde_json::from_str(&project.text("package.json"))
            .context("package.json is not valid JSON; correct it first")?
    } else if has_test_files().is_some_and(|file| project.text(file).contains("node:")) {
        Value::Null
    } else {
        return Ok(None);
    };
    let uses = |manager: &str, locks: &[&str]| {
        manifest["packageManager"].as_str().is_some_and(|it| it.starts_with(manager))
            || locks.iter().any(|lock| project.has(lock))
    };
    let (install, run) = if uses("pnpm", &["pnpm-lock.yaml"]) {
        ("pnpm install --frozen-lockfile", "pnpm test")
    } else if uses("yarn", &["yarn.lock"]) {
        (
            if project.has(".yarnrc.yml") { "yarn install --immutable" } else { "yarn install --frozen-lockfile" },
            "yarn test",
        )
    } else if uses("bun", &["bun.lock", "bun.lockb"]) {
        ("bun install --frozen-lockfile", "bun run test")
    } else if project.has("package-lock.json") || project.has("npm-shrinkwrap.json") {
        ("npm ci", "npm test")
    } else {
        ("npm install --no-package-lock", "npm test")
    };
    let test = match manifest["scripts"]["test"].as_str().filter(|script| !script.contains("no test specified")) {
        // It would otherwise watch for changes for ever.
        Some(script) if script.contains("react-scripts") => Some(format!("CI=true {run}")),
        Some(_) => Some(run.to_owned()),
        None => has_test_files().map(|_| "node --test".to_owned()),
    };
    let installs = project.has("pnpm-workspace.yaml")
        || manifest["workspaces"] != Value::Null
        || ["dependencies", "devDependencies"]
            .iter()
            .any(|key| manifest[key].as_object().is_some_and(|it| !it.is_empty()));
    let runners = [("jest", "jest.config.*"), ("vitest", "vitest.config.*"), ("mocha", ".mocharc.*")];
    let configs = runners.into_iter().filter(|(runner, _)| manifest["devDependencies"][runner].is_string());
    Ok(Some(Stack {
        language: "Node",
        test,
        setup: installs.then(|| install.into()),
        protects: configs.map(|(_, config)| config).chain([".npmrc"]).collect(),
        test_paths: &["*.test.*", "*.spec.*", "test/", "tests/", "__tests__/", "__snapshots__/"],
        advice_for_qa: None,
        leaves: installs.then_some("node_modules/").into_iter().collect(),
    }))
}
