//! The manual and what is generated from the code: nothing has drifted.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use regex::Regex;
use serde_json::Value;

use super::{assert_has, assert_lacks, project};
use crate::support::{World, put};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Each page's path from the top of the project, and its text.
pub(super) fn pages() -> Vec<(String, String)> {
    let docs = fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let top = fs::read_dir(ROOT).unwrap().map(|entry| entry.unwrap().path());
    let pages = top.chain(docs).filter(|path| path.extension().is_some_and(|it| it == "md"));
    pages
        .map(|path| (path.strip_prefix(ROOT).unwrap().display().to_string(), fs::read_to_string(&path).unwrap()))
        .collect()
}

#[test]
fn every_link_between_pages_leads_to_a_file_and_a_heading() {
    let link = Regex::new(r"\]\(([\w./-]*)(?:#([\w-]+))?\)").unwrap();
    let anchor = |line: &str| {
        let words = line.strip_prefix('#')?.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        Some(words.replace(|c: char| !c.is_alphanumeric() && c != '-', ""))
    };
    for (page, text) in pages() {
        let here = Path::new(ROOT).join(&page);
        for target in link.captures_iter(&text) {
            let file = if target[1].is_empty() { here.clone() } else { here.with_file_name(&target[1]) };
            let has =
                |wanted: &str| fs::read_to_string(&file).unwrap().lines().filter_map(anchor).any(|it| it == wanted);
            assert!(file.exists() && target.get(2).is_none_or(|it| has(it.as_str())), "{page} links to {}", &target[0]);
        }
    }
}

#[test]
fn every_command_and_option_that_the_prose_names_exists() {
    let world = World::bare();
    let mention = Regex::new(r"`tenon ((?:memory |brief )?[a-z]+)([^`]*)`").unwrap();
    let manual: String = pages().into_iter().map(|(_, text)| text).collect();
    let mentions: BTreeSet<_> = mention.captures_iter(&manual).map(|it| it.extract::<2>().1).collect();
    assert!(mentions.len() >= 30, "only {} were found", mentions.len());
    for [command, rest] in mentions {
        let help = world.ok(&command.split(' ').chain(["--help"]).collect::<Vec<_>>());
        assert_has(&help, &rest.split(' ').filter(|word| word.starts_with('-')).collect::<Vec<_>>());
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
