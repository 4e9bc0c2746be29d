//! Files that people write or may damage, each loaded as a command would load it.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use ratatui::layout::Rect;

use crate::agent::profile::Profile;
use crate::config::{Config, init};
use crate::engine::{Input, Outside};
use crate::places::Places;
use crate::protocol::status::Status;
use crate::ui::{Layout, Theme};
use crate::{journal, prompt, report, ui};

fn put(file: &Path, bytes: impl AsRef<[u8]>) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, bytes).unwrap();
}

/// A journal that opens can be shown in every way, and resumed.
pub fn journal(places: &Places, bytes: &[u8]) {
    let path = places.journal("fuzz");
    put(&path, bytes);
    let (Ok(mut task), Ok(records)) = (journal::load(&path), journal::records(&path)) else { return };
    let events = || records.iter().flat_map(|record| &record.events);
    events().for_each(|event| _ = report::history::describe(&task, event));
    report::Sheet::new().unwrap().add(&task, events()).unwrap();
    report::Report::of(std::slice::from_ref(&task), &Config::default(), task.updated);
    report::page(&task, task.updated);
    Status::of(&task, places);
    task.launches.last().map(|launch| prompt::draft(&task, &launch.order, places, ""));
    task.jobs();
    _ = task.handle(Input::Interrupted, &Outside::default());
}

/// Each byte picks a whole record, so that records go missing, repeat or change places.
pub fn journal_order(places: &Places, bytes: &[u8]) {
    let records = Vec::from_iter(include_str!("../../tests/fixtures/fuzz/journal/team").split_inclusive('\n'));
    journal(places, String::from_iter(bytes.iter().map(|&at| records[usize::from(at) % records.len()])).as_bytes());
}

pub fn config(places: &Places, bytes: &[u8]) {
    put(&places.config.join("config.toml"), bytes);
    if let Ok(config) = Config::load(places) {
        _ = ui::check(places, &config.ui);
        _ = config.plan(places, Some("solo"));
    }
}

pub fn flow(places: &Places, bytes: &[u8]) {
    put(&places.config.join("config.toml"), "[gates.test]\nrun = 'true'\n");
    put(&places.config.join("flows/fuzz.toml"), bytes);
    let checked = Config::load(places).unwrap().check(places, Some("fuzz"));
    let drawings = String::from_iter(checked.flows.iter().map(ToString::to_string));
    assert!(!drawings.is_empty() || !checked.errors.is_empty());
}

/// A role loads, or is refused with its file's name.
pub fn role(places: &Places, bytes: &[u8]) {
    put(&places.config.join("flows/fuzz.toml"), "[[step]]\nid = 'only'\nrole = 'fuzz'\n");
    put(&places.repo().unwrap().root.join(".claude/agents/fuzz.md"), bytes);
    if let Err(error) = Config::default().plan(places, Some("fuzz")) {
        assert!(format!("{error:#}").contains("fuzz"), "{error:#}");
    }
}

pub fn profile(places: &Places, bytes: &[u8]) {
    put(&places.config.join("agents/fuzz.toml"), bytes);
    _ = Profile::load(places, "fuzz").map(|profile| profile.env(places, &Default::default()));
}

pub fn theme(places: &Places, bytes: &[u8]) {
    put(&places.config.join("themes/fuzz.toml"), bytes);
    _ = Theme::load(places, "fuzz", &BTreeMap::new()).map(Theme::with_256_colours);
}

pub fn layout(places: &Places, bytes: &[u8]) {
    put(&places.config.join("layouts/fuzz.toml"), bytes);
    let Ok(layout) = Layout::load(places, "fuzz") else { return };
    for width in [0, 1, 80, 1000] {
        let columns = layout.split(Rect::new(0, 0, width, 24));
        assert!(columns.len() == layout.columns.len() && columns.iter().all(|column| column.right() <= width));
    }
}

/// The first line is a file's name. Whatever `init` makes of the rest, it proposes a config that is TOML.
pub fn manifest(places: &Places, bytes: &[u8]) {
    let names = ["package.json", "pyproject.toml", "Cargo.toml", "Makefile", "test_a.py"];
    let Some((name, text)) = names.iter().find_map(|name| Some((name, bytes.strip_prefix(name.as_bytes())?))) else {
        return;
    };
    let file = places.repo().unwrap().root.join(name);
    put(&file, text);
    if let Ok(proposal) = init::propose(places) {
        proposal.files()[0].1.parse::<toml::Table>().unwrap();
    }
    fs::remove_file(file).unwrap();
}
