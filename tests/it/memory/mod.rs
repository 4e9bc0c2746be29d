//! Team memory.

mod ingest;
mod real_clis;
mod secrets;
mod stored;
mod sync;
mod tasks;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::World;

const TIME: &str = "2026-03-04T05:06:07.000Z";

/// Appends lines to a Claude Code log, whose session runs in `cwd`. Each content is a user's message or a tool's result.
fn claude_log(world: &World, name: &str, cwd: &Path, contents: impl IntoIterator<Item = Value>) -> PathBuf {
    let line = |content| json!({"type": "user", "cwd": cwd, "timestamp": TIME, "message": {"content": content}});
    append(world.home.join(format!(".claude/projects/project/{name}.jsonl")), contents.into_iter().map(line))
}

fn codex_log(world: &World, name: &str, cwd: &Path, items: impl IntoIterator<Item = Value>) -> PathBuf {
    let meta = json!({"type": "session_meta", "timestamp": TIME, "payload": {"cwd": cwd}});
    let line =
        |item| json!({"type": "event_msg", "timestamp": TIME, "payload": {"type": "item_completed", "item": item}});
    let lines = [meta].into_iter().chain(items.into_iter().map(line));
    append(world.home.join(format!(".codex/sessions/2026/03/04/rollout-{name}.jsonl")), lines)
}

fn append(path: PathBuf, lines: impl IntoIterator<Item = impl std::fmt::Display>) -> PathBuf {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let text: String = lines.into_iter().map(|line| format!("{line}\n")).collect();
    fs::File::options().append(true).create(true).open(&path).unwrap().write_all(text.as_bytes()).unwrap();
    path
}

/// The user says this in a session in the repository, which is then ingested.
fn remember(world: &World, session: &str, text: &str) {
    claude_log(world, session, &world.repo, [json!(text)]);
    world.ok(&["memory", "ingest"]);
}

/// The ids that a search gives.
fn found(world: &World, text: &str) -> Vec<String> {
    let hits = world.json(&["memory", "search", "--json", "--", text]);
    hits.as_array().unwrap().iter().map(|hit| hit["id"].as_str().unwrap().to_owned()).collect()
}

fn store(world: &World) -> String {
    world.ok(&["memory", "path"]).trim_end().to_owned()
}

/// Every object of a git repository, reachable or not.
fn objects(world: &World, repository: &str) -> String {
    world.git(&["-C", repository, "cat-file", "--batch-all-objects", "--batch"])
}
