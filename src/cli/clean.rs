use std::io::{Write, stdout};

use anyhow::{Result, bail};
use indicatif::HumanBytes;

use super::Exit;
use crate::journal;
use crate::places::Places;
use crate::text::{columns, visible};
use crate::workspace::{self, CleanOptions, Cleaning, TaskCleaning};

/// Show disk use, and remove what is safely finished
///
/// Removes the worktrees of ended tasks, their branches once merged, and idle gate checkouts.
/// Uncommitted work is saved first, and journals always stay.
#[derive(clap::Args)]
pub struct Args {
    /// Only these tasks
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Show disk use, and remove nothing
    #[arg(long, short = 'n')]
    dry_run: bool,
    /// Also remove the prompts, screens and gate logs of ended tasks, and the snapshots of landed ones
    #[arg(long)]
    history: bool,
    /// Give up what cannot be saved: large ignored files, and edits inside submodules
    #[arg(long)]
    force: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let places = Places::here()?;
    places.repo()?;
    for id in &args.ids {
        let state = super::load_task(&places, id)?.state();
        if !state.has_ended() && !args.dry_run {
            bail!("`{id}` is {}; finish it, or end it with `tenon abort {id}`", state.name());
        }
    }
    let (tasks, unreadable) = journal::load_all(&places)?;
    for error in unreadable {
        super::tell(&format!("tenon: one task is left as it is: {error:#}"));
    }
    let options = CleanOptions { dry_run: args.dry_run, force: args.force, history: args.history };
    let cleaning = workspace::clean(&places, &tasks, &args.ids, options)?;
    let text = if args.json { serde_json::to_string(&cleaning)? } else { table(&cleaning, args.dry_run) };
    writeln!(stdout(), "{text}")?;
    let is_unfinished = cleaning.undeleted.is_some() || cleaning.tasks.iter().any(|task| task.refused.is_some());
    if is_unfinished { Err(Exit(1).into()) } else { Ok(()) }
}

fn table(cleaning: &Cleaning, dry_run: bool) -> String {
    let size = |bytes| if bytes == 0 { "-".to_owned() } else { HumanBytes(bytes).to_string() };
    let mut rows = vec![["TASK", "STATE", "WORKTREE", "RECORDS", ""].map(str::to_owned)];
    let mut notes = Vec::new();
    for task @ TaskCleaning { id, .. } in &cleaning.tasks {
        rows.push([
            id.clone(),
            task.state.name().into(),
            size(task.worktree),
            size(task.records),
            result(task, dry_run).into(),
        ]);
        let restore = |name| format!("{id}: uncommitted work is saved; `git restore --source={name} .` brings it back");
        notes.extend(task.saved.iter().map(restore));
        notes.extend(
            task.set_aside.iter().map(|folder| format!("{id}: ignored files were moved to {}", folder.display())),
        );
        notes.extend(task.refused.iter().map(|why| format!("{id}: kept, because {why}")));
    }
    notes.extend(cleaning.undeleted.iter().map(|why| format!("In the trash, {why}; remove it as its owner")));
    notes.push(format!("Gate and commit checkouts: {}", HumanBytes(cleaning.checkouts)));
    notes.push(format!("Package caches: {}", HumanBytes(cleaning.caches)));
    let freed = if dry_run { String::new() } else { format!("Freed {}. ", HumanBytes(cleaning.freed)) };
    notes.push(format!("{freed}Tenon holds {} for this repository.", HumanBytes(cleaning.remaining)));
    let table = if cleaning.tasks.is_empty() { String::new() } else { columns(&rows) + "\n" };
    table + &visible(&notes.join("\n"))
}

fn result(task: &TaskCleaning, dry_run: bool) -> &'static str {
    match (task.worktree_removed, task.branch_deleted) {
        (true, true) => "worktree and branch removed",
        (true, false) => "worktree removed; branch kept",
        (false, true) => "branch removed",
        _ if task.worktree == 0 => "",
        _ if !task.state.has_ended() => "in use",
        _ if dry_run => "can be removed",
        _ => "kept",
    }
}
