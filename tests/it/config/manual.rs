//! The manual and what is generated from the code: each example loads, and nothing has drifted.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use clap::CommandFactory;
use clap::error::ErrorKind;
use regex::Regex;
use serde_json::Value;
use tenon::cli::Cli;

use super::{TEST_GATE, assert_has, assert_lacks, project};
use crate::support::{World, put};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let top = fs::read_dir(ROOT).unwrap().map(|entry| entry.unwrap().path());
    let pages = top.chain(docs).filter(|path| path.extension().is_some_and(|it| it == "md"));
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

/// The fenced blocks in these languages.
fn blocks(page: &str, languages: &[&str]) -> Vec<String> {
    let fence = Regex::new(r"(?ms)^ *```(\w*)\n(.*?)^ *```").unwrap();
    fence.captures_iter(page).filter(|it| languages.contains(&&it[1])).map(|it| it[2].to_owned()).collect()
}

/// An example begins with a comment that names its file, and may use the files before it on its page.
#[test]
fn every_example_file_loads() {
    let named = Regex::new(r"\A(?:---\n)? *# (\.tenon|\.claude|~/\.config/tenon)(/[\w./-]*\w).*\n").unwrap();
    let mut loaded = 0;
    for (page, text) in pages() {
        let world = World::new();
        for example in blocks(&text, &["toml", "markdown", "md"]) {
            let name = named.captures(&example).unwrap_or_else(|| panic!("{page:?} does not name:\n{example}"));
            let path = format!("{}{}", &name[1], &name[2]);
            let path = path.strip_prefix("~/").map_or_else(|| world.repo.join(&path), |rest| world.home.join(rest));
            put(&path, if example.starts_with("---") { &example } else { &example[name[0].len()..] });
            // Most examples take a `test` gate for granted, so the config that they did not write has one.
            let configs = [world.repo.join(".tenon/config.toml"), world.home.join(".config/tenon/config.toml")];
            if !configs.iter().any(|file| fs::read_to_string(file).is_ok_and(|text| text.contains("[gates.test]"))) {
                put(configs.iter().find(|file| **file != path).unwrap(), TEST_GATE);
            }
            let ran = world.run(&["check"]);
            assert!(ran.code == 0 && !ran.stderr.contains("is ignored"), "{page:?}:\n{example}\n{}", ran.stderr);
            loaded += 1;
        }
    }
    assert!(loaded >= 8, "only {loaded} examples were found");
}

#[test]
fn every_example_command_parses() {
    let command = Regex::new(r"(?m)(?:^ *|^\$ |\| |&& )(tenon(?: .*)?)$").unwrap();
    let mut parsed = 0;
    for (page, text) in pages() {
        let scripts = blocks(&text, &["sh", "console", "bash"]).join("").replace("\\\n", " ");
        for line in command.captures_iter(&scripts) {
            let words = shell_words::split(&line[1]).unwrap_or_else(|error| panic!("{page:?}: {}: {error}", &line[1]));
            let words = words.iter().take_while(|word| !word.starts_with(['|', '>', '<', '&', ';']));
            let outcome = Cli::command().try_get_matches_from(words);
            if let Some(error) =
                outcome.err().filter(|it| ![ErrorKind::DisplayHelp, ErrorKind::DisplayVersion].contains(&it.kind()))
            {
                panic!("{page:?}: {}\n{error}", &line[1]);
            }
            parsed += 1;
        }
    }
    assert!(parsed >= 10, "only {parsed} commands were found");
}

/// All but the commands that open the interface or examine the machine, which have tests of their own.
#[test]
fn the_first_task_works_as_written() {
    let world = World::new();
    world.write("Makefile", "test:\n\ttest -s cart\n");
    world.commit_all();
    world.role("developer", "extends: developer", "echo try $N >cart; pass");
    world.role("reviewer", "extends: reviewer", "pass");
    let page = fs::read_to_string(Path::new(ROOT).join("docs/first-task.md")).unwrap();
    let (hash, mut printed) = (Regex::new(r"--tree (\w+)").unwrap(), String::new());
    for line in blocks(&page, &["sh"]).concat().lines() {
        let line = line.replace("HASH", hash.captures(&printed).map_or("", |it| it.get(1).unwrap().as_str()));
        let words = shell_words::split(&line).unwrap();
        let args: Vec<_> = words.iter().skip(1).map(String::as_str).collect();
        if !matches!(args[..], [] | ["demo" | "doctor"]) {
            printed = world.ok(&args);
        }
    }
    assert_eq!(fs::read_to_string(world.repo.join("cart")).unwrap(), "try 2\n");
}

#[test]
fn every_link_between_pages_leads_to_a_file() {
    let link = Regex::new(r"\]\(([\w./-]+)[#)]").unwrap();
    for (page, text) in pages() {
        for target in link.captures_iter(&text) {
            assert!(page.with_file_name(&target[1]).exists(), "{page:?} links to {}", &target[1]);
        }
    }
}

#[test]
fn the_command_reference_is_current() {
    let written = fs::read_to_string(Path::new(ROOT).join("docs/commands.md")).unwrap();
    let is_current = World::bare().ok(&["man", "--markdown"]) == written;
    assert!(is_current, "run `cargo run -- man --markdown > docs/commands.md`");
}

#[test]
fn completions_and_man_pages_cover_the_public_commands() {
    let world = World::bare();
    for shell in ["bash", "zsh", "fish"] {
        let script = world.ok(&["completions", shell]);
        assert_has(&script, &["approve", "tree"]);
        assert_lacks(&script, &["tenon__keep", "\"keep\"", "'keep:"]);
    }
    let complete =
        "source /dev/stdin <<<\"$0\"; COMP_WORDS=(tenon app); COMP_CWORD=1; _tenon tenon app tenon; echo $COMPREPLY";
    let offered = world.command("bash").args(["-c", complete, &world.ok(&["completions", "bash"])]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&offered.stdout), "approve\n");

    assert_has(&world.ok(&["man"]), &[".TH tenon 1", "tenon\\-approve(1)", "Exit codes"]);
    world.ok(&["man", "--dir", "pages"]);
    assert_has(&fs::read_to_string(world.repo.join("pages/tenon-approve.1")).unwrap(), &["\\-\\-tree"]);
}

/// The names of the keys of every table in a schema.
fn keys(schema: &Value) -> BTreeSet<&str> {
    let tables = schema["$defs"].as_object().into_iter().flat_map(|all| all.values()).chain([schema]);
    tables.filter_map(|table| table["properties"].as_object()).flat_map(|all| all.keys().map(String::as_str)).collect()
}

#[test]
fn the_manual_names_every_key_of_the_schemas() {
    let world = World::bare();
    let manual: String = pages().into_iter().map(|(_, text)| text).collect();
    for kind in ["config", "flow", "role", "agent", "theme", "layout"] {
        let schema = world.json(&["schema", kind]);
        assert_eq!(schema["additionalProperties"], false, "{kind}");
        let is_named = |key: &&str| Regex::new(&format!(r"(?m)[`\[.]{key}[`\]. ]|^{key} =")).unwrap().is_match(&manual);
        assert_eq!(keys(&schema).into_iter().filter(|key| !is_named(key)).collect::<Vec<_>>(), [""; 0], "{kind}");
    }
}

#[test]
fn the_printed_defaults_are_the_defaults_and_name_every_key() {
    let world = project();
    let defaults = world.ok(&["defaults"]);
    let schema = world.json(&["schema", "config"]);
    let is_named =
        |key: &&str| Regex::new(&format!(r"(?m)^(# )?({key} =|\[(\w+\.)?{key}[\].])")).unwrap().is_match(&defaults);
    assert_eq!(keys(&schema).into_iter().filter(|key| !is_named(key)).collect::<Vec<_>>(), [""; 0]);

    let mut places = tenon::places::Places::of(None).unwrap();
    places.config = world.out.clone();
    let settings = || {
        let it = tenon::config::Config::load(&places).unwrap();
        format!(
            "{:#?}",
            (it.flow, it.setup, it.gates, it.sandbox, it.ui, it.memory, it.brief, it.tasks, it.subscriptions)
        )
    };
    let unset = settings();
    put(&world.out.join("config.toml"), &defaults);
    assert_eq!(settings(), unset);

    world.write_user(
        "config.toml",
        Regex::new(r#"(?m)^# ([\w"-.]+ = |\[)"#).unwrap().replace_all(&defaults, "$1").as_bytes(),
    );
    world.ok(&["check"]);
}
