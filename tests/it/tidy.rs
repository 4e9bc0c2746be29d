//! House rules that one crate's compiler cannot keep.

use std::path::{Path, PathBuf};

use regex::Regex;

/// A module may import only those before it.
const INWARD: &[&str] = &[
    "text",
    "places",
    "engine",
    "process",
    "protocol",
    "journal",
    "config",
    "pane",
    "sandbox",
    "workspace",
    "gate",
    "redact",
    "brief",
    "prompt",
    "agent",
    "report",
    "memory",
    "server",
    "client",
    "ui",
    "tiles",
    "demo",
    "cli",
    "fuzz",
];

const LONGEST_FILE: usize = 500;

fn sources(folder: &str) -> impl Iterator<Item = (PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = walkdir::WalkDir::new(root.join(folder)).into_iter().map(|entry| entry.unwrap().into_path());
    let files = files.filter(|path| path.extension().is_some_and(|it| it == "rs"));
    files.map(move |path| (path.strip_prefix(root).unwrap().to_owned(), std::fs::read_to_string(&path).unwrap()))
}

/// The top-level modules that a source names.
fn imports(source: &str) -> Vec<String> {
    let pattern = Regex::new(r"\bcrate::(\{[^}]*\}|\w+)").unwrap();
    let lists = pattern.captures_iter(source).map(|found| found[1].trim_matches(['{', '}']).to_owned());
    lists
        .flat_map(|list| Vec::from_iter(list.split(',').map(|it| it.trim().split("::").next().unwrap().to_owned())))
        .collect()
}

#[test]
fn imports_point_inward() {
    assert_eq!(imports("use crate::{a, b::C};\ncrate::d::e()"), ["a", "b", "d"]);
    let rank = |module: &str| INWARD.iter().position(|it| *it == module).unwrap_or_else(|| panic!("rank `{module}`"));
    for (path, source) in sources("src") {
        let module = path.with_extension("").iter().nth(1).unwrap().to_str().unwrap().to_owned();
        for import in imports(&source).iter().filter(|it| !it.is_empty() && module != "lib" && module != "main") {
            assert!(rank(import) <= rank(&module), "{} imports `{import}`, which is further out", path.display());
            assert!(import != "server" || module == "server" || path.ends_with("cli/serve.rs"), "{}", path.display());
        }
    }
}

#[test]
fn the_engine_does_no_io_and_reads_no_clock() {
    let outside = r"std::(\{[^;]*\b)?(fs|io|net|env|process|thread|time|os)\b|(tokio|rustix|jiff)::|crate::places";
    let outside = Regex::new(outside).unwrap();
    let samples = ["use std::fs;", "use std::{fmt, fs};", "use std::{fmt, mem};"];
    assert_eq!(samples.map(|it| outside.is_match(it)), [true, true, false]);
    for (path, source) in sources("src/engine") {
        assert_eq!(outside.find(&source).map(|it| it.as_str()), None, "{}", path.display());
    }
}

#[test]
fn no_file_has_grown_past_one_job() {
    for (path, source) in sources("src").chain(sources("tests")) {
        assert!(source.lines().count() <= LONGEST_FILE, "split {}", path.display());
    }
}
