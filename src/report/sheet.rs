//! The CSV: one row for each task, for a spreadsheet.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::effort::{self, Purpose};
use crate::engine::{Event, Task};
use crate::text::visible;

const COLUMNS: [&str; 9] = [
    "task_id",
    "explorer",
    "implementer",
    "reviewer",
    "duplicate_commands",
    "handoff_turns",
    "merge_conflicts",
    "human_coordination_minutes",
    "accepted",
];

pub struct Sheet(csv::Writer<Vec<u8>>);

impl Sheet {
    pub fn new() -> Result<Self> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(COLUMNS)?;
        Ok(Self(writer))
    }

    pub fn add<'a>(&mut self, task: &Task, events: impl Iterator<Item = &'a Event>) -> Result<()> {
        let agents = |purpose| as_text(&effort::agents(task, purpose).join("+"));
        let conflicts = events.map(|event| match event {
            Event::Merged { merging, .. } => merging.conflicts.len(),
            _ => 0,
        });
        Ok(self.0.write_record([
            as_text(task.id()),
            agents(Purpose::Planning),
            agents(Purpose::Building),
            agents(Purpose::Review),
            duplicate_commands(task).to_string(),
            task.launches.iter().filter(|launch| launch.handoff().is_some()).count().to_string(),
            conflicts.sum::<usize>().to_string(),
            format!("{:.2}", effort::coordination_ms(task) as f64 / 60_000.0),
            effort::is_accepted(task).to_string(),
        ])?)
    }

    pub fn finish(self) -> Result<Vec<u8>> {
        Ok(self.0.into_inner()?)
    }
}

/// How many different commands more than one role ran.
fn duplicate_commands(task: &Task) -> usize {
    let mut roles: BTreeMap<Vec<&str>, BTreeSet<&str>> = BTreeMap::new();
    for launch in &task.launches {
        for command in launch.usage.iter().flat_map(|usage| &usage.commands) {
            roles.entry(command.split_whitespace().collect()).or_default().insert(&launch.order.role);
        }
    }
    roles.values().filter(|roles| roles.len() > 1).count()
}

/// A spreadsheet runs a cell that begins like a formula, even in quotes. An apostrophe stops that.
fn as_text(cell: &str) -> String {
    let guard = if cell.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    format!("{guard}{}", visible(cell))
}
