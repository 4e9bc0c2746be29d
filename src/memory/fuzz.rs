//! Entry points for the fuzzer.

use std::fs;
use std::sync::OnceLock;

use serde_json::json;

use super::store::Store;
use super::transcript::{Log, Transcriber};
use super::{call, entry, search};
use crate::agent::log::Cli;
use crate::engine::Tool;
use crate::places::Places;
use crate::redact::Redactor;
use crate::text::is_hidden;

/// Whatever a log holds, its page is safe for a terminal.
pub fn transcript(places: &Places, bytes: &[u8]) {
    static OPEN: OnceLock<(Store, Redactor)> = OnceLock::new();
    let open = || (Store::open(places).unwrap(), Redactor::new(places, &Default::default()).unwrap());
    let ((store, redactor), path) = (OPEN.get_or_init(open), places.state.join("log"));
    fs::write(&path, bytes).unwrap();
    for cli in [Cli::Claude, Cli::Codex] {
        let log = Log { cli, path: path.clone(), launch: Some("A launch".into()) };
        let Some(cursor) = log.start(places, "author").unwrap() else { continue };
        Transcriber { places, store, redactor }.transcribe(&log, cursor, drop).unwrap();
        for (_, file) in entry::all(&store.root) {
            assert!(!entry::text_of(&file).unwrap().contains(is_hidden));
            fs::remove_file(file).unwrap();
        }
    }
}

/// An entry that someone else may have written, whose first line is also a query and an id.
pub fn entry(places: &Places, bytes: &[u8]) {
    let folder = places.state.join("memory/author/tasks");
    fs::create_dir_all(&folder).and_then(|()| fs::write(folder.join("a.md"), bytes)).unwrap();
    let text = String::from_utf8_lossy(bytes);
    let first = text.lines().next().unwrap_or_default();
    for hit in search(places, first, 1).unwrap_or_default() {
        assert!(![hit.title, hit.excerpt].concat().contains(is_hidden));
    }
    _ = call(places, Tool::MemoryRead, json!({"id": format!("author/tasks/a{first}")}));
    entry::whole(first);
    crate::report::reasons(&text);
}
