//! A task's events on disk: one file of JSON lines, one line for each decision of the engine.
//! A line counts only once its line break is there, so a decision is stored whole or not at all.

mod at_rest;
mod reader;
mod writer;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::engine::{Event, Task, Time};
use crate::places::Places;

pub use at_rest::{overview_at_rest, save_summary, status_at_rest, summary};
pub use reader::Follower;
pub use writer::{append, create};

/// The format that this release writes. It reads this one and all before it.
pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record<Events = Vec<Event>> {
    #[serde(rename = "v")]
    pub format: u32,
    pub at: Time,
    pub events: Events,
}

pub fn load(path: &Path) -> Result<Task> {
    let mut follower = Follower::new(path);
    follower.catch_up()?;
    follower.into_task()
}

pub fn records(path: &Path) -> Result<Vec<Record>> {
    let mut records = Vec::new();
    Follower::new(path).catch_up_with(|_, record| records.push(record))?;
    Ok(records)
}

/// The ids of the repository's tasks, in no order.
pub fn ids(places: &Places) -> Result<Vec<String>> {
    let folder = places.tasks();
    if !folder.exists() {
        return Ok(Vec::new());
    }
    let entries = fs::read_dir(&folder).with_context(|| format!("cannot read {}", folder.display()))?;
    let names = entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
    Ok(names.filter(|id| places.journal(id).exists()).collect())
}

/// The repository's tasks, oldest first, and an error for each journal that cannot be read.
pub fn load_all(places: &Places) -> Result<(Vec<Task>, Vec<anyhow::Error>)> {
    let (mut tasks, mut errors) = (Vec::new(), Vec::new());
    for id in ids(places)? {
        match load(&places.journal(&id)) {
            Ok(task) => tasks.push(task),
            Err(error) => errors.push(error),
        }
    }
    tasks.sort_by(|a, b| (a.created, a.id()).cmp(&(b.created, b.id())));
    Ok((tasks, errors))
}

/// The journal of the task that the user named.
pub fn find(places: &Places, id: &str) -> Result<std::path::PathBuf> {
    places.repo()?;
    let path = places.journal(id);
    let exists = crate::engine::limits::check_id(id).is_ok() && path.exists();
    anyhow::ensure!(exists, "there is no task `{id}` in this repository; `tenon status` lists the tasks");
    Ok(path)
}

pub fn now() -> Time {
    std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as Time
}
