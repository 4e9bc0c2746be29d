//! Python has no one way to install or to test, so its part of `init` is longer than the others.

use std::path::Path;

use anyhow::Result;

use super::stacks::{Project, Stack};

const REQUIREMENTS: [&str; 5] = [
    "requirements.txt",
    "requirements-dev.txt",
    "requirements_dev.txt",
    "requirements-test.txt",
    "requirements/dev.txt",
];
const TEST_EXTRAS: [&str; 4] = ["test", "tests", "testing", "dev"];

pub(super) fn python(project: &Project) -> Result<Option<Stack>> {
    let manifests =
        || ["pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "Pipfile"].into_iter().chain(REQUIREMENTS);
    let has_manifest = manifests().any(|file| project.has(file));
    let is_other = ["Cargo.toml", "go.mod", "package.json"].iter().any(|file| project.has(file));
    let test_file = project.find(|name| {
        name.strip_suffix(".py").is_some_and(|it| it.starts_with("test_") || it.ends_with("_test") || it == "tests")
    });
    if !has_manifest && (is_other || test_file.is_none()) {
        return Ok(None);
    }
    let names_pytest = project.has("pytest.ini") || manifests().any(|file| project.text(file).contains("pytest"));
    let runner = match &test_file {
        _ if names_pytest => Some("-m pytest".to_owned()),
        _ if project.has("manage.py") => Some("manage.py test".to_owned()),
        Some(file) if project.text(file).contains("TestCase") => Some(unittest(project, file)),
        Some(_) => Some("-m pytest".to_owned()),
        None => None,
    };
    let pip = pip_arguments(project);
    let (setup, python) = if project.has("uv.lock") {
        (Some("uv sync --all-extras".to_owned()), "uv run python")
    } else if project.has("poetry.lock") {
        (Some("poetry install".to_owned()), "poetry run python")
    } else if project.has("Pipfile.lock") {
        (Some("pipenv sync --dev".to_owned()), "pipenv run python")
    } else if pip.is_empty() {
        (None, "python3")
    } else {
        let pytest = if runner.as_deref() == Some("-m pytest") { " pytest" } else { "" };
        let venv = "python3 -m venv .venv && echo '*' >.venv/.gitignore";
        (Some(format!("{venv} && .venv/bin/pip install -q {}{pytest}", pip.join(" "))), ".venv/bin/python")
    };
    let installs_itself = setup.as_ref().is_some_and(|setup| setup.contains(" -e "));
    Ok(Some(Stack {
        language: "Python",
        test: runner.map(|runner| format!("{python} {runner}")),
        setup,
        protects: vec!["pytest.ini"],
        test_paths: &["test_*.py", "*_test.py", "tests.py", "conftest.py", "test/", "tests/"],
        advice_for_qa: None,
        leaves: ["__pycache__/"].into_iter().chain(installs_itself.then_some("*.egg-info/")).collect(),
    }))
}

/// Discovery enters only packages, and finds only `test*.py`, unless it is told otherwise.
fn unittest(project: &Project, test_file: &Path) -> String {
    let mut command = "-m unittest discover".to_owned();
    let folder = test_file.parent().and_then(Path::to_str).unwrap_or_default();
    if !folder.is_empty() && !project.has(&format!("{folder}/__init__.py")) {
        command += &format!(" -s {}", shell_words::quote(folder));
    }
    if test_file.to_string_lossy().ends_with("_test.py") {
        command += " -p '*_test.py'";
    }
    command
}

fn pip_arguments(project: &Project) -> Vec<String> {
    let mut arguments: Vec<_> = REQUIREMENTS.iter().filter(|it| project.has(it)).map(|it| format!("-r {it}")).collect();
    let manifest: toml::Table = project.text("pyproject.toml").parse().unwrap_or_default();
    let metadata = |key: &str| manifest.get("project").and_then(|table| table.get(key));
    let extra =
        TEST_EXTRAS.iter().find(|it| metadata("optional-dependencies").is_some_and(|all| all.get(it).is_some()));
    let depends = metadata("dependencies").and_then(toml::Value::as_array).is_some_and(|list| !list.is_empty());
    // A package under src/ cannot be imported until it is installed.
    let must_install = depends || project.has("setup.py") || (manifest.contains_key("project") && project.has("src"));
    match extra {
        Some(extra) => arguments.push(format!("-e '.[{extra}]'")),
        None if must_install => arguments.push("-e .".to_owned()),
        None => {}
    }
    arguments
}
