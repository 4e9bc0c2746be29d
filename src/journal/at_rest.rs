//! How tasks stand when no server runs them.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::engine::{Input, Outside};
use crate::places::Places;
use crate::protocol::status::{Overview, Status};

/// An ended task's status, kept so that listing a thousand tasks replays none of them. It may be deleted at any time.
#[derive(Serialize, Deserialize)]
struct Summary {
    release: String,
    journal_length: u64,
    status: Status,
}

const RELEASE: &str = env!("CARGO_PKG_VERSION");

pub fn overview_at_rest(places: &Places) -> Result<Overview> {
    let mut overview = Overview::default();
    for id in super::ids(places)? {
        match status_at_rest(places, &id) {
            Ok(status) => overview.tasks.push(status),
            Err(error) => overview.damaged.push(format!("{error:#}")),
        }
    }
    overview.sort();
    Ok(overview)
}

pub fn status_at_rest(places: &Places, id: &str) -> Result<Status> {
    if let Some(status) = summary(places, id) {
        return Ok(status);
    }
    let mut task = super::load(&places.journal(id))?;
    task.handle(Input::Interrupted, &Outside { now: task.updated, ..Outside::default() })?;
    Ok(Status::of(&task, places))
}

/// The status of a task that has ended, if its journal has not been touched since the summary was made.
pub fn summary(places: &Places, id: &str) -> Option<Status> {
    let (path, journal) = (summary_path(places, id), fs::metadata(places.journal(id)).ok()?);
    let summary: Summary = serde_json::from_slice(&fs::read(&path).ok()?).ok()?;
    let current = summary.release == RELEASE
        && summary.journal_length == journal.len()
        && journal.modified().ok()? <= fs::metadata(path).ok()?.modified().ok()?;
    current.then_some(summary.status)
}

pub fn save_summary(places: &Places, status: &Status, journal_length: u64) {
    let summary = Summary { release: RELEASE.to_owned(), journal_length, status: status.clone() };
    // Without it, the journal is replayed.
    _ = serde_json::to_vec(&summary).map(|json| fs::write(summary_path(places, &status.id), json));
}

fn summary_path(places: &Places, id: &str) -> PathBuf {
    places.task(id).join("summary.json")
}
