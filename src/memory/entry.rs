//! Entries and their ids. An id is a file's path in the store, without `.md`: `AUTHOR/tasks/ID` or
//! `AUTHOR/sessions/DATE-CLI-MARK`. A long session goes on in `ID.part2`, `ID.part3` and so on.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::store;
use crate::places::Places;

/// Every entry's id and file. Links are never followed.
pub fn all(root: &Path) -> Vec<(String, PathBuf)> {
    let walk = WalkDir::new(root).max_depth(3).into_iter().filter_entry(|entry| entry.file_name() != ".git");
    let files = walk.flatten().filter(|entry| entry.depth() == 3 && entry.file_type().is_file());
    let with_id = |file: PathBuf| Some((file.strip_prefix(root).ok()?.to_str()?.strip_suffix(".md")?.to_owned(), file));
    files.filter_map(|entry| with_id(entry.into_path())).collect()
}

/// The entry that the user means: by its id, or by its path as `git grep` prints it.
pub fn find(root: &Path, wanted: &str) -> Result<(String, PathBuf)> {
    let id = wanted.strip_suffix(".md").unwrap_or(wanted);
    let found = all(root).into_iter().find(|(known, _)| known == id);
    found.with_context(|| format!("memory has no entry `{wanted}`; a search gives the ids"))
}

/// An entry's Markdown.
pub fn read(places: &Places, id: &str) -> Result<String> {
    text_of(&find(&store::folder(places)?, id)?.1)
}

pub fn text_of(file: &Path) -> Result<String> {
    let bytes = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub fn part(id: &str, number: u32) -> String {
    if number <= 1 { id.to_owned() } else { format!("{id}.part{number}") }
}

/// The id of the entry of which this may be a later part.
pub fn whole(id: &str) -> &str {
    id.rsplit_once(".part").filter(|(_, number)| number.parse::<u32>().is_ok()).map_or(id, |(whole, _)| whole)
}

pub fn is_task(id: &str) -> bool {
    id.split('/').nth(1) == Some("tasks")
}
