//! Takes logs and journals into the store. A file whose size and time are as they were is not opened.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result};
use indicatif::ProgressBar;
use serde::Serialize;

use super::store::{Source, Store, digest};
use super::transcript::{Log, Transcriber};
use crate::agent::log::{self, Cli};
use crate::config::Config;
use crate::engine::Task;
use crate::places::Places;
use crate::redact::Redactor;
use crate::{journal, report};

/// Bytes of log after which the work so far is committed, so that an interrupted ingest keeps it.
const CHECKPOINT: u64 = 256 << 20;

/// What an ingest added or brought up to date.
#[derive(Debug, Default, Serialize)]
pub struct Ingested {
    pub sessions: u64,
    pub tasks: u64,
    /// Torn or unknown lines.
    pub skipped_lines: u64,
    /// Files that could not be read. The rest went in.
    pub errors: Vec<String>,
}

/// The user's own sessions in this repository, and every task with its roles' sessions.
pub fn ingest(places: &Places, progress: &ProgressBar) -> Result<Ingested> {
    let mut ingest = Ingest::new(places, Config::of_user(places)?)?;
    let own = log::of_user(places, &std::env::vars_os().collect());
    let mut logs: Vec<Log> = own.into_iter().map(|(cli, path)| Log { cli, path, launch: None }).collect();
    for id in journal::ids(places)? {
        logs.extend(ingest.task(&id)?);
    }
    ingest.logs(logs, progress)
}

/// Takes in one task and its roles' sessions, if the user has turned memory on.
pub fn task_ended(places: &Places, task: &Task) -> Result<()> {
    let config = Config::of_user(places)?;
    if !config.memory.enabled {
        return Ok(());
    }
    let mut ingest = Ingest::new(places, config)?;
    let logs = ingest.task(task.id())?;
    let errors = ingest.logs(logs, &ProgressBar::hidden())?.errors;
    anyhow::ensure!(errors.is_empty(), errors.join("; "));
    Ok(())
}

struct Ingest<'a> {
    places: &'a Places,
    config: Config,
    store: Store,
    /// Made when there is something to write, since it has to find the `.env` files.
    redactor: Option<Redactor>,
    done: Ingested,
}

impl<'a> Ingest<'a> {
    fn new(places: &'a Places, config: Config) -> Result<Self> {
        Ok(Self { places, config, store: Store::open(places)?, redactor: None, done: Ingested::default() })
    }

    /// Writes a task's page if its journal has changed, and gives its roles' logs.
    fn task(&mut self, id: &str) -> Result<Vec<Log>> {
        let path = self.places.journal(id);
        if let Some((key, source)) = self.changed(&path) {
            match journal::load(&path) {
                Ok(task) => {
                    self.write_page(task, &key)?;
                    self.store.ledger.sources.insert(key, source);
                }
                Err(error) => self.done.errors.push(format!("{error:#}")),
            }
        }
        let folders = self.places.launch(id, 1).parent().and_then(|folder| fs::read_dir(folder).ok());
        let numbers =
            folders.into_iter().flatten().filter_map(|folder| folder.ok()?.file_name().to_str()?.parse().ok());
        let logs = numbers.flat_map(|number: u32| {
            let found = log::of_launch(self.places, id, number).into_iter();
            found.map(move |(cli, path)| Log { cli, path, launch: Some(format!("Task {id}, launch {number}")) })
        });
        Ok(logs.collect())
    }

    /// `alias` names the entry if the task's id is itself a secret.
    fn write_page(&mut self, mut task: Task, alias: &str) -> Result<()> {
        let redactor = made(&mut self.redactor, self.places, &self.config)?;
        // The page cuts a title from the goal, and half a secret would not be recognised.
        task.spec.goal = redactor.clean(&task.spec.goal);
        let name = if redactor.clean(task.id()) == task.id() { task.id() } else { alias };
        let entry = format!("{}/tasks/{name}", self.store.ledger.author);
        if !self.store.ledger.forgotten.contains(&entry) {
            self.store.write(&format!("{entry}.md"), &redactor.clean(&report::page(&task, task.updated)))?;
            self.done.tasks += 1;
        }
        Ok(())
    }

    fn logs(mut self, logs: Vec<Log>, progress: &ProgressBar) -> Result<Ingested> {
        let (mut due, mut noted) = (Vec::new(), false);
        for log in logs.into_iter().filter(|log| matches!(log.cli, Cli::Claude | Cli::Codex)) {
            let Some((key, mut source)) = self.changed(&log.path) else { continue };
            if source.cursor.is_none() {
                match log.start(self.places, &self.store.ledger.author) {
                    Ok(cursor) => source.cursor = cursor,
                    Err(error) => {
                        self.done.errors.push(format!("cannot read {}: {error}", log.path.display()));
                        continue;
                    }
                }
            }
            match source.cursor.clone().filter(|cursor| !self.store.ledger.forgotten.contains(cursor.id())) {
                Some(cursor) => due.push((log, key, source.stamp, cursor)),
                None => _ = self.store.ledger.sources.insert(key, source),
            }
            noted = true;
        }
        progress.set_length(due.iter().map(|(_, _, (size, ..), cursor)| size.saturating_sub(cursor.offset())).sum());
        let mut committed = 0;
        for (log, key, stamp, cursor) in due {
            let redactor = made(&mut self.redactor, self.places, &self.config)?;
            let transcriber = Transcriber { places: self.places, store: &self.store, redactor };
            let read = transcriber.transcribe(&log, cursor, |length| progress.inc(length));
            let read = read.with_context(|| format!("cannot ingest {}", log.path.display()))?;
            self.done.sessions += u64::from(read.wrote);
            self.done.skipped_lines += read.skipped_lines;
            self.store.ledger.sources.insert(key, Source { stamp, cursor: Some(read.cursor) });
            if progress.position() - committed > CHECKPOINT {
                self.store.commit("Ingest")?;
                committed = progress.position();
            }
        }
        if noted || self.redactor.is_some() {
            self.store.commit("Ingest")?;
        }
        Ok(self.done)
    }

    /// The ledger's key and the new record for a file that has changed. One that has shrunk begins again.
    fn changed(&self, path: &Path) -> Option<(String, Source)> {
        let found = fs::metadata(path).ok()?;
        let (key, stamp) =
            (digest(path.as_os_str().as_encoded_bytes()), (found.len(), found.mtime(), found.mtime_nsec()));
        let known = self.store.ledger.sources.get(&key);
        let cursor = known.filter(|known| known.stamp.0 < stamp.0).and_then(|known| known.cursor.clone());
        known.is_none_or(|known| known.stamp != stamp).then_some((key, Source { stamp, cursor }))
    }
}

fn made<'a>(slot: &'a mut Option<Redactor>, places: &Places, config: &Config) -> Result<&'a Redactor> {
    match slot {
        Some(redactor) => Ok(redactor),
        None => Ok(slot.insert(Redactor::new(places, &config.memory)?)),
    }
}
