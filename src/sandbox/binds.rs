//! Which parts of a writer's worktree to bind read-only. Each mount makes the next one slower, and
//! a large worktree is slow to read, so both are bounded; the audit covers what is left open.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::reach::{Reach, Reaches};
use super::view::Access;
use crate::engine::{Closed, Fence, Scope, protected_part};

/// With those that every launch has, about a hundred mounts.
const MOST_BINDS: usize = 70;
/// The worktree is read from the top down, this many names at most.
const MOST_NAMES: usize = 8000;
const MOST_NAMES_IN_A_FOLDER: usize = 2000;
/// A name that no pattern spells, to ask the scope about a folder as a whole.
const ANY_FILE: &str = "\u{1}";

/// Paths below the real path `worktree`: closed ones, and ignored ones inside those that stay writable.
pub fn binds(worktree: &Path, scope: &Scope, git: Option<&Path>) -> Result<Vec<(PathBuf, Access)>> {
    let mut survey = Survey::new(worktree, scope)?;
    survey.read(outer_ignores(worktree, git));
    let mut binds: Vec<(&str, Access)> = Vec::new();

    // Parents come first, so a folder's fate is known when its children are reached.
    let mut is_bound = vec![false; survey.folders.len()];
    for (index, folder) in survey.folders.iter().enumerate() {
        let is_within_bound = folder.parent.is_some_and(|parent| is_bound[parent]);
        let binds_now = !is_within_bound && folder.is_closed() && binds.len() + folder.ignored.len() < MOST_BINDS;
        is_bound[index] = is_within_bound || binds_now;
        if binds_now {
            binds.push((&folder.path, Access::Ambient));
            binds.extend(folder.ignored.iter().map(|path| (path.as_str(), Access::Writable)));
        }
    }

    let seen = |protected: bool| {
        let files = survey.closed_files.iter().filter(move |(_, why)| (*why == Closed::Protected) == protected);
        files.map(|(file, _)| file)
    };
    let frozen = scope.frozen.iter().take(MOST_NAMES).filter(|file| survey.fence.change(file).is_err());
    for file in seen(true).chain(frozen).chain(seen(false)) {
        if binds.len() >= MOST_BINDS {
            break;
        }
        let is_covered =
            |(bound, _): &(&str, _)| file.strip_prefix(bound).is_some_and(|it| it.is_empty() || it.starts_with('/'));
        // A mount would follow a link, wherever a role has aimed it.
        let is_real =
            || worktree.join(file).canonicalize().is_ok_and(|real| real == worktree.join(file) && real.is_file());
        if !binds.iter().any(is_covered) && is_real() {
            binds.push((file, Access::Ambient));
        }
    }
    Ok(binds.into_iter().map(|(path, access)| (worktree.join(path), access)).collect())
}

struct Survey<'a> {
    worktree: &'a Path,
    fence: Fence<'a>,
    writes: Reaches,
    brief: Option<Reaches>,
    allowed: Reaches,
    folders: Vec<Folder>,
    closed_files: Vec<(String, Closed)>,
}

struct Folder {
    path: String,
    parent: Option<usize>,
    reach: Reach,
    /// Something below may be changed or created.
    holds_open: bool,
    /// Something below was not read.
    holds_unread: bool,
    /// The ignored paths below.
    ignored: Vec<String>,
}

/// The ignore files that count in a folder, the nearest last.
type Ignores = Vec<Rc<Gitignore>>;

impl Folder {
    fn new(path: String, parent: Option<usize>, reach: Reach) -> Self {
        Self { path, parent, reach, holds_open: false, holds_unread: false, ignored: Vec::new() }
    }

    fn is_closed(&self) -> bool {
        self.reach == Reach::Nothing || (self.reach == Reach::IfPresent && !self.holds_open && !self.holds_unread)
    }
}

impl<'a> Survey<'a> {
    fn new(worktree: &'a Path, scope: &'a Scope) -> Result<Self> {
        Ok(Self {
            worktree,
            fence: scope.fence()?,
            writes: Reaches::new(&scope.writes)?,
            brief: scope.brief.as_deref().map(Reaches::new).transpose()?,
            allowed: Reaches::new(&scope.allowed)?,
            folders: vec![Folder::new(String::new(), None, Reach::All)],
            closed_files: Vec::new(),
        })
    }

    fn read(&mut self, ignores: Ignores) {
        let mut queue = VecDeque::from([(0, ignores)]);
        let mut names_left = MOST_NAMES;
        while let Some((index, mut ignores)) = queue.pop_front() {
            let folder = self.worktree.join(&self.folders[index].path);
            let most = names_left.min(MOST_NAMES_IN_A_FOLDER);
            let listed = (most > 0).then(|| fs::read_dir(&folder).ok()).flatten();
            let is_listed = listed.is_some();
            let mut entries: Vec<_> = listed.into_iter().flatten().flatten().take(most).collect();
            entries.sort_by_cached_key(fs::DirEntry::file_name);
            names_left -= entries.len();
            if !is_listed || entries.len() == most {
                self.mark_up(index, |folder| folder.holds_unread = true);
            }
            if entries
                .iter()
                .any(|entry| entry.file_name() == ".gitignore" && entry.file_type().is_ok_and(|it| it.is_file()))
            {
                ignores.push(Rc::new(Gitignore::new(folder.join(".gitignore")).0));
            }
            for entry in entries {
                if let Some(inner) = self.note(index, &entry, &ignores) {
                    queue.push_back((inner, ignores.clone()));
                }
            }
        }
    }

    /// Takes in one name. Gives the index of a folder that is to be read.
    fn note(&mut self, parent: usize, entry: &fs::DirEntry, ignores: &Ignores) -> Option<usize> {
        let (name, kind) = (entry.file_name().to_string_lossy().into_owned(), entry.file_type().ok()?);
        let path = if parent == 0 { name.clone() } else { format!("{}/{name}", self.folders[parent].path) };
        // Python does without its cache, of which there is one in every folder.
        if name == ".git" || name == "__pycache__" {
            return None;
        }
        let is_ignored = || {
            let mut verdicts = ignores.iter().rev().map(|file| file.matched(entry.path(), kind.is_dir()));
            protected_part(&path).is_none() && verdicts.find(|it| !it.is_none()).is_some_and(|it| it.is_ignore())
        };
        let verdict = if kind.is_dir() { None } else { Some(self.fence.change(&path)) };
        if verdict != Some(Ok(())) && is_ignored() {
            if !kind.is_symlink() {
                self.mark_up(parent, |folder| {
                    folder.ignored.extend((folder.ignored.len() < MOST_BINDS).then(|| path.clone()))
                });
            }
            return None;
        }
        let reach = kind.is_dir().then(|| self.reach(&path));
        if verdict == Some(Ok(())) || reach >= Some(Reach::Some) {
            self.mark_up(parent, |folder| folder.holds_open = true);
        }
        if let (Some(Err(why)), true) = (verdict, kind.is_file()) {
            self.closed_files.push((path, why));
            return None;
        }
        self.folders.push(Folder::new(path, Some(parent), reach?));
        Some(self.folders.len() - 1)
    }

    fn reach(&self, folder: &str) -> Reach {
        let is_protected = self.fence.change(&format!("{folder}/{ANY_FILE}")) == Err(Closed::Protected);
        let through = |list: &Reaches| match list.below(folder) {
            reach if is_protected && !list.lead_into(folder) => reach.min(Reach::IfPresent),
            reach => reach,
        };
        let brief = self.brief.as_ref().map_or(Reach::All, |brief| brief.below(folder));
        through(&self.writes).min(brief).max(through(&self.allowed))
    }

    fn mark_up(&mut self, index: usize, mark: impl Fn(&mut Folder)) {
        let mut next = Some(index);
        while let Some(index) = next {
            mark(&mut self.folders[index]);
            next = self.folders[index].parent;
        }
    }
}

/// The user's own ignore file, then the repository's.
fn outer_ignores(worktree: &Path, git: Option<&Path>) -> Ignores {
    let mut repository = GitignoreBuilder::new(worktree);
    git.map(|git| repository.add(git.join("info/exclude")));
    [GitignoreBuilder::new(worktree).build_global().0].into_iter().chain(repository.build()).map(Rc::new).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> impl Iterator<Item = String> {
        text.split_whitespace().map(str::to_owned)
    }

    fn writer(writes: &str) -> Scope {
        Scope { writes: words(writes).collect(), ..Scope::default() }
    }

    /// The binds for these files, with `+` before a writable one.
    fn bound(files: &str, scope: &Scope) -> String {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for file in words(files) {
            let (file, target) = file.split_once("->").unwrap_or((&file, ""));
            fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
            match target {
                "" => fs::write(root.join(file), "build/\n*.out\n").unwrap(),
                target => std::os::unix::fs::symlink(target, root.join(file)).unwrap(),
            }
        }
        let shown = binds(&root, scope, None).unwrap().into_iter().map(|(path, access)| {
            format!(
                "{}{}",
                if access == Access::Writable { "+" } else { "" },
                path.strip_prefix(&root).unwrap().display()
            )
        });
        shown.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_folder_is_bound_whole_only_when_nothing_in_it_is_open() {
        let files =
            "src/a.js src/AGENTS.md tests/a.js tests/deep/b.js docs/a.md lib/src/a.js lib/b.js .tenon/config.toml";
        assert_eq!(bound(files, &writer("** !tests/")), ".tenon tests src/AGENTS.md");
        assert_eq!(bound(files, &writer("src/")), ".tenon docs tests src/AGENTS.md lib/b.js");
        assert_eq!(bound("docs/a.md src/a.js", &writer("*.md")), "src/a.js");
        assert_eq!(
            bound(".claude/agents/.keep .codex/a", &writer("** .claude/agents/*.md")),
            ".codex .claude/agents/.keep"
        );
    }

    #[test]
    fn ignored_paths_stay_writable_unless_they_are_protected() {
        let files = ".gitignore build/a a.out lib/a.js lib/build/a lib/deep/b.out .claude/a.out src/a.js";
        assert_eq!(bound(files, &writer("/src/")), ".claude lib +lib/build +lib/deep/b.out .gitignore");
    }

    #[test]
    fn a_brief_closes_and_the_user_opens() {
        let mut scope = Scope { brief: Some(words("a/").collect()), frozen: words("a/t").collect(), ..writer("**") };
        assert_eq!(bound("a/t a/u b/t b/u c/t", &scope), "b c a/t");
        scope.allowed = words("a/t b/t").collect();
        assert_eq!(bound("a/t a/u b/t b/u c/t", &scope), "c b/u");
    }

    #[test]
    fn links_are_never_bound() {
        let scope = Scope { frozen: words("t/passwd").collect(), ..writer("src/") };
        assert_eq!(bound(".gitignore t->/etc lib/a lib/b.out->/etc", &scope), "lib .gitignore");
    }

    #[test]
    fn many_frozen_files_cost_a_bounded_number_of_binds() {
        let files: String = (0..300).map(|number| format!("tests/{number}.js ")).collect();
        let scope = Scope { frozen: words(&files).collect(), ..writer("**") };
        let bound = bound(&format!("{files} AGENTS.md"), &scope);
        assert_eq!((words(&bound).count(), words(&bound).next().unwrap()), (MOST_BINDS, "AGENTS.md".to_owned()));
    }
}
