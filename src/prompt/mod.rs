//! What a launch is told. This file does the reading and writing; all below it is pure.

mod cut;
mod duty;
mod evidence;
mod history;
mod issues;
mod page;
mod rules;
mod sights;

use std::fs;

use anyhow::{Context, Result};

use crate::engine::{Order, Task};
use crate::places::{Places, create_private};
use crate::workspace;
use page::Attachment;
pub use page::{Draft, draft};
use sights::sees_diff;

/// The prompt of a launch. What is too long for it goes whole into the launch's `attachments` folder.
pub fn compose(task: &Task, order: &Order, places: &Places) -> Result<String> {
    let mut diff = Vec::new();
    if sees_diff(task, order) && task.base.tree != order.tree {
        let options = workspace::DiffOptions::default();
        diff = workspace::read_diff(places, &task.base.tree, &order.tree, &options, |patch| Ok(cut::patch(patch)?))?;
    }
    let draft = draft(task, order, places, &String::from_utf8_lossy(&diff));
    for Attachment { path, text, fuller } in &draft.attachments {
        path.parent()
            .map_or(Ok(()), create_private)
            .and_then(|()| match fuller.as_ref().filter(|file| file.exists()) {
                Some(file) => fs::copy(file, path).map(drop),
                None => fs::write(path, text),
            })
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(draft.text)
}
