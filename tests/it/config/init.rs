//! `tenon init`.

use std::fs;

use serde_json::json;

use super::{assert_has, assert_lacks, plan};
use crate::support::World;

/// Each a path and its text.
type Files<'a> = &'a [(&'a str, &'a str)];

fn project_of(files: Files) -> World {
    let world = World::new();
    files.iter().for_each(|(path, text)| world.write(path, text));
    world
}

#[test]
fn init_finds_the_test_command_and_the_set_up() {
    let jest = r#"{"scripts": {"test": "jest"}, "devDependencies": {"jest": "29"}}"#;
    let venv = "python3 -m venv .venv && echo '*' >.venv/.gitignore && .venv/bin/pip install -q";
    let with_extra = "[project]\nname = \"a\"\n[project.optional-dependencies]\ndev = [\"pytest\"]";
    let cases: [(Files, &str, &str); _] = [
        (&[("Cargo.toml", "[package]")], "cargo test", ""),
        (&[("Cargo.toml", "[workspace]"), ("Cargo.lock", "\nsource = \"x\"")], "cargo test --workspace", "cargo fetch"),
        (&[("go.mod", ""), ("go.sum", "")], "go test ./...", "go mod download"),
        (&[("package.json", jest), ("package-lock.json", "{}")], "npm test", "npm ci"),
        (&[("package.json", jest), ("pnpm-lock.yaml", "")], "pnpm test", "pnpm install --frozen-lockfile"),
        (&[("package.json", "\u{feff}{}"), ("cart.test.js", "")], "node --test", ""),
        (&[("package.json", r#"{"devDependencies": {"prettier": "3"}}"#), ("go.mod", "")], "go test ./...", ""),
        (&[("package.json", jest), ("Cargo.toml", "")], "cargo test && npm test", "npm install --no-package-lock"),
        (&[("pyproject.toml", "[tool.pytest]"), ("uv.lock", "")], "uv run python -m pytest", "uv sync --all-extras"),
        (&[("pyproject.toml", with_extra)], ".venv/bin/python -m pytest", &format!("{venv} -e '.[dev]' pytest")),
        (
            &[("requirements.txt", ""), ("manage.py", "")],
            ".venv/bin/python manage.py test",
            &format!("{venv} -r requirements.txt"),
        ),
        (&[("tests/test_a.py", "class A(unittest.TestCase)")], "python3 -m unittest discover -s tests", ""),
        (&[("test_a.py", "def test_a(): pass")], "python3 -m pytest", ""),
        (&[("Makefile", "all:\ntest: all\n")], "make test", ""),
    ];
    for (files, test, setup) in cases {
        let world = project_of(files);
        assert_has(&world.ok(&["init"]), &[".tenon/config.toml", test]);
        let plan = plan(&world, "team");
        assert_eq!(plan["gates"]["test"]["command"]["run"], test);
        assert_eq!(plan["setup"].as_str().unwrap_or_default(), setup);
    }
}

#[test]
fn qa_in_a_rust_project_cannot_freeze_the_source_files() {
    let world = project_of(&[("Cargo.toml", "[package]")]);
    world.ok(&["init"]);
    let qa = plan(&world, "team")["roles"]["qa"].take();
    assert_eq!(qa["writes"], json!(["tests/"]));
    assert_has(qa["text"].as_str().unwrap(), &["definition of done", "`#[cfg(test)]`"]);
}

#[test]
fn the_config_names_a_schema_that_lies_beside_it() {
    for own in [None, Some("{}")] {
        let world = project_of(&[("go.mod", "")]);
        own.iter().for_each(|own| world.write(".tenon/schema.json", own));
        world.ok(&["init"]);
        let read = |name: &str| fs::read_to_string(world.repo.join(".tenon").join(name)).unwrap();
        let config = read("config.toml");
        let schema = read(config.lines().next().unwrap().strip_prefix("#:schema ").unwrap());
        assert_eq!(schema, own.map_or_else(|| world.ok(&["schema", "config"]), str::to_owned));
        assert_lacks(&world.run(&["check"]).stderr, &["schema"]);
    }
}

#[test]
fn init_warns_of_build_output_that_git_does_not_ignore() {
    let world = project_of(&[("Cargo.toml", "[package]")]);
    assert_has(&world.run(&["init", "--dry-run"]).stderr, &["does not ignore target/", "does not ignore Cargo.lock"]);
    world.write("Cargo.lock", "");
    world.write(".gitignore", "/target\n");
    assert_lacks(&world.run(&["init", "--dry-run"]).stderr, &["warning"]);
    assert!(!world.repo.join(".tenon").exists());
}

#[test]
fn init_invents_no_test_command() {
    let placeholder = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
    let world = project_of(&[("package.json", placeholder)]);
    assert_has(&world.run(&["init"]).stderr, &["found no test command"]);
    assert_has(&world.refused(&["check"]), &["add `[gates.test]`"]);

    let (world, command) = (World::new(), "sh -c 'echo \"a\\b\"'\nexit 0");
    world.ok(&["init", "--test", command]);
    assert_eq!(plan(&world, "pair")["gates"]["test"]["command"]["run"], command);
}

#[test]
fn init_outside_a_repository_writes_nothing() {
    let world = World::bare();
    assert_has(&world.refused(&["init"]), &["not in a git repository"]);
    assert_eq!(fs::read_dir(&world.repo).unwrap().count(), 0);
}

#[test]
fn no_command_overwrites_a_config_even_one_that_cannot_be_read() {
    let world = project_of(&[("Cargo.toml", "[package]")]);
    let conflicted = "<<<<<<< HEAD\nflow = \"solo\"\n=======\nflow = \"pair\"\n>>>>>>> other\n";
    let cases =
        [("flow = \"solo\"\n", "exists already"), (conflicted, "config.toml:1:1: this is a merge conflict marker")];
    for (text, expected) in cases {
        world.write(".tenon/config.toml", text);
        assert_has(&world.refused(&["init"]), &[expected]);
        assert_has(&world.refused(&["init", "--test", "true"]), &[expected]);
        assert_eq!(fs::read_to_string(world.repo.join(".tenon/config.toml")).unwrap(), text);
        assert_eq!(fs::read_dir(world.repo.join(".tenon")).unwrap().count(), 1);
    }
}
