//! What the user has read and written but not sent. It is saved on every change, so a dropped link loses none of it.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::diff::File;
use crate::engine::Finding;
use crate::places::create_private;

const FILE: &str = "drafts.json";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memo {
    /// By path, the version of the file that was marked as read.
    pub read: BTreeMap<String, String>,
    /// The last two trees whose diff was opened, the later one last.
    pub looked_at: Vec<String>,
    pub comments: Vec<Comment>,
    /// By form, the text of its fields.
    pub drafts: BTreeMap<String, Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comment {
    pub spot: Spot,
    /// The line as it was then, which finds it again after the file has changed.
    pub quote: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spot {
    pub path: String,
    /// Absent for the file as a whole.
    pub line: Option<u32>,
    /// The line was removed, so its number is of the old file.
    pub removed: bool,
}

impl Memo {
    pub fn load(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        let read = match std::fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            read => read.and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)),
        };
        read.with_context(|| format!("cannot read your drafts in {}; repair or remove the file", path.display()))
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        let write = || -> std::io::Result<()> {
            create_private(folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(&serde_json::to_vec(self)?)?;
            file.persist(folder.join(FILE))?;
            Ok(())
        };
        write().with_context(|| format!("cannot save your drafts in {}", folder.display()))
    }

    pub fn has_read(&self, file: &File) -> bool {
        self.read.get(&file.path).is_some_and(|version| *version == file.version())
    }

    pub fn look_at(&mut self, tree: &str) {
        if self.looked_at.last().is_none_or(|last| last != tree) {
            self.looked_at = self.looked_at.pop().into_iter().chain([tree.to_owned()]).collect();
        }
    }

    /// The tree that the user saw before this one.
    pub fn look_before(&self, tree: &str) -> Option<&str> {
        self.looked_at.iter().map(String::as_str).rfind(|seen| *seen != tree)
    }
}

impl Comment {
    pub fn as_finding(&self) -> Finding {
        let Spot { path, line, removed } = self.spot.clone();
        let (title, more) = self.text.split_once('\n').unwrap_or((&self.text, ""));
        let quote =
            line.map(|_| format!("On the {}line: {}", if removed { "removed " } else { "" }, self.quote.trim()));
        let repro = [more.trim(), &quote.unwrap_or_default()].join("\n").trim().to_owned();
        let repro = Some(repro).filter(|text| !text.is_empty());
        Finding { title: title.to_owned(), path: Some(path), line, repro, ..Finding::default() }
    }
}
