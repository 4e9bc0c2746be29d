//! What a repository's tasks take on disk, and removing what is safely finished.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::git::own_env;
use super::{Site, files, pool, trash};
use crate::engine::{Origin, State, Task};
use crate::journal;
use crate::places::Places;

/// Worktrees of ended tasks that stay without being asked for. Older ones are released.
const SPARE_WORKTREES: usize = 10;

#[derive(Clone, Copy, Default)]
pub struct CleanOptions {
    /// Only measure.
    pub dry_run: bool,
    /// Give up what cannot be saved.
    pub force: bool,
    /// Also remove prompts, screens, gate logs and the snapshots of landed tasks.
    pub history: bool,
}

/// Sizes are in bytes, as they were before cleaning.
#[derive(Serialize)]
pub struct Cleaning {
    pub tasks: Vec<TaskCleaning>,
    /// The pool of checkouts for gates and commits.
    pub checkouts: u64,
    /// The package caches of roles and gates.
    pub caches: u64,
    pub freed: u64,
    pub remaining: u64,
    /// Why something that an earlier cleaning moved to the trash is still there.
    pub undeleted: Option<String>,
}

#[derive(Serialize)]
pub struct TaskCleaning {
    pub id: String,
    pub state: State,
    pub worktree: u64,
    /// The journal, prompts, screens, logs and what was set aside.
    pub records: u64,
    pub worktree_removed: bool,
    pub branch_deleted: bool,
    /// The ref of the tree that holds its uncommitted work.
    pub saved: Option<String>,
    /// The folder to which its ignored files went.
    pub set_aside: Option<PathBuf>,
    /// Why the worktree of an ended task stays.
    pub refused: Option<String>,
}

/// Cleans the ended tasks among `chosen`, or if none is chosen all of them, and the idle checkouts.
pub fn clean(places: &Places, tasks: &[Task], chosen: &[String], options: CleanOptions) -> Result<Cleaning> {
    // Nobody heard if the background process failed.
    let undeleted = if options.dry_run { None } else { trash::empty_trash(&places.state).err() };
    let undeleted = undeleted.map(|error| format!("{error:#}"));
    let sizes = Sizes::of(places);
    let [before, checkouts, caches] =
        [&places.state, &pool::folder(places), &places.caches()].map(|it| sizes.below(it));
    let is_awaited = |task: &Task| {
        let needs =
            |other: &Task| other.spec.after.contains(&task.spec.id) || task.spec.parent.as_deref() == Some(other.id());
        tasks.iter().any(|other| !other.state().has_ended() && needs(other))
    };
    let mut reports = Vec::new();
    for task in tasks.iter().filter(|task| chosen.is_empty() || chosen.contains(&task.spec.id)) {
        let (site, worktree) = (site_of(places, task), places.worktree(task.id()));
        let mut report = TaskCleaning {
            id: task.id().to_owned(),
            state: task.state(),
            worktree: sizes.below(&worktree),
            records: sizes.below(&places.task(task.id())),
            worktree_removed: false,
            branch_deleted: false,
            saved: None,
            set_aside: None,
            refused: None,
        };
        let mut release = || {
            let is_present = worktree.exists();
            if is_present || site.home().join("staged").exists() {
                let saved = site.release(options.force)?;
                report.worktree_removed = is_present;
                report.saved = saved.snapshot;
                report.set_aside = (saved.set_aside > 0).then(|| site.kept());
            }
            report.branch_deleted = task.start.is_some() && !is_awaited(task) && site.delete_merged_branch()?;
            if options.history { site.forget_history(task.landed) } else { Ok(()) }
        };
        if task.state().has_ended() && !options.dry_run {
            report.refused = release().err().map(|error| format!("{error:#}"));
        }
        reports.push(report);
    }
    if chosen.is_empty() && !options.dry_run {
        empty_pool(places)?;
        if tasks.iter().all(|task| task.state().has_ended()) {
            trash::put(places, &places.caches())?;
        }
    }
    let remaining = if options.dry_run {
        before
    } else {
        trash::empty_in_background(places)?;
        Sizes::of(places).below(&places.state)
    };
    Ok(Cleaning { tasks: reports, checkouts, caches, freed: before.saturating_sub(remaining), remaining, undeleted })
}

/// The bytes of each worktree, checkout and task, apart from the trash. A large one is walked only once.
struct Sizes(BTreeMap<PathBuf, u64>);

impl Sizes {
    fn of(places: &Places) -> Self {
        let tops = files::entries(&places.state).filter(|top| *top != trash::folder(places));
        let parts =
            tops.flat_map(|top| if files::is_folder(&top) { files::entries(&top).collect() } else { vec![top] });
        Self(parts.map(|part| (part.clone(), files::size(&part))).collect())
    }

    fn below(&self, folder: &Path) -> u64 {
        let parts = self.0.range(folder.to_owned()..).take_while(|(part, _)| part.starts_with(folder));
        parts.map(|(_, size)| size).sum()
    }
}

/// Releases the worktrees of all but the latest ended tasks, where that loses nothing.
pub(super) fn trim(places: &Places) {
    let worktrees: Vec<_> = files::entries(&places.worktree("")).collect();
    if worktrees.len() <= SPARE_WORKTREES {
        return;
    }
    let load = |worktree: &PathBuf| journal::load(&places.journal(worktree.file_name()?.to_str()?)).ok();
    let mut ended: Vec<_> = worktrees.iter().filter_map(load).filter(|task| task.state().has_ended()).collect();
    ended.sort_by_key(|task| std::cmp::Reverse(task.ended));
    // One that is refused stays until `tenon clean` says why.
    ended.iter().skip(SPARE_WORKTREES).for_each(|task| _ = site_of(places, task).release(false));
}

fn empty_pool(places: &Places) -> Result<()> {
    let checkout = super::path_text(&places.repo()?.root);
    let origin = Origin { checkout, ..Origin::default() };
    let site = Site { places: places.clone(), task: String::new(), origin, env: own_env() };
    for slot in files::entries(&pool::folder(places)) {
        if let Some(checkout) = site.try_lease(&slot)? {
            checkout.remove(&|path| trash::put(places, path))?;
            files::remove(&checkout.home)?;
        }
    }
    Ok(())
}

fn site_of(places: &Places, task: &Task) -> Site {
    Site { places: places.clone(), task: task.id().to_owned(), origin: task.spec.origin.clone(), env: own_env() }
}
