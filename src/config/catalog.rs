//! Finds a flow, role, agent profile, theme or layout by name: the project's, else the user's, else the built-in.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Error, Result};
use include_dir::{Dir, include_dir};

use super::role::declared_name;
use super::source::{Source, did_you_mean};
use super::values::check_name;
use crate::places::Places;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Kind {
    Flow,
    Role,
    Agent,
    Theme,
    Layout,
}

impl Kind {
    pub const ALL: [Self; 5] = [Self::Flow, Self::Role, Self::Agent, Self::Theme, Self::Layout];

    pub fn name(self) -> &'static str {
        match self {
            Self::Flow => "flow",
            Self::Role => "role",
            Self::Agent => "agent",
            Self::Theme => "theme",
            Self::Layout => "layout",
        }
    }

    /// The folder for this kind, in `.tenon/` or in the user's config folder.
    pub fn folder(self, within: &Path) -> PathBuf {
        within.join(format!("{}s", self.name()))
    }

    pub fn extension(self) -> &'static str {
        if self == Self::Role { "md" } else { "toml" }
    }

    fn file_name(self, name: &str) -> String {
        format!("{name}.{}", self.extension())
    }

    /// The name that a file of this kind defines.
    pub(super) fn name_of(self, file: &Path) -> Option<&str> {
        let name = file.file_stem()?.to_str()?;
        (file.extension()? == self.extension() && check_name(name).is_ok()).then_some(name)
    }

    fn embedded(self) -> &'static Dir<'static> {
        static FLOWS: Dir = include_dir!("$CARGO_MANIFEST_DIR/assets/flows");
        static ROLES: Dir = include_dir!("$CARGO_MANIFEST_DIR/roles");
        static AGENTS: Dir = include_dir!("$CARGO_MANIFEST_DIR/assets/agents");
        static THEMES: Dir = include_dir!("$CARGO_MANIFEST_DIR/themes");
        static LAYOUTS: Dir = include_dir!("$CARGO_MANIFEST_DIR/layouts");
        match self {
            Self::Flow => &FLOWS,
            Self::Role => &ROLES,
            Self::Agent => &AGENTS,
            Self::Theme => &THEMES,
            Self::Layout => &LAYOUTS,
        }
    }

    /// A repository cannot supply the others: a profile is a command that runs with the user's
    /// login, and a theme or a layout could hide things at sign-off.
    pub(super) fn may_be_projects(self) -> bool {
        matches!(self, Self::Flow | Self::Role)
    }

    /// The folders whose files replace a built-in, in order.
    pub(super) fn folders(self, places: &Places) -> Vec<PathBuf> {
        let project = project_folder(places).filter(|_| self.may_be_projects());
        project.iter().chain([&places.config]).map(|within| self.folder(within)).collect()
    }

    pub fn built_in_names(self) -> impl Iterator<Item = &'static str> {
        self.embedded().files().filter_map(move |file| self.name_of(file.path()))
    }

    pub fn no_built_in(self, name: &str) -> String {
        format!("there is no built-in {} `{name}`; {}", self.name(), did_you_mean(name, self.built_in_names()))
    }
}

/// The repository's `.tenon/`, whether or not it exists.
pub fn project_folder(places: &Places) -> Option<PathBuf> {
    places.repo.as_ref().map(|repo| repo.root.join(".tenon"))
}

pub fn find(places: &Places, kind: Kind, name: &str) -> Result<Source> {
    lookup(places, kind, name)?.ok_or_else(|| Error::msg(unknown(places, kind, name)))
}

/// As [`find`], but an unknown name is left for the caller to explain.
pub(super) fn lookup(places: &Places, kind: Kind, name: &str) -> Result<Option<Source>> {
    if check_name(name).is_err() {
        return Ok(None);
    }
    for folder in kind.folders(places) {
        if let Some(source) = Source::read(&folder.join(kind.file_name(name)))? {
            return Ok(Some(source));
        }
    }
    match built_in(kind, name) {
        // Last, so that a subagent written for Claude Code never replaces a role by accident.
        None if kind == Kind::Role => subagents(places).get(name).map_or(Ok(None), |file| Source::read(file)),
        found => Ok(found),
    }
}

/// The files in `.claude/agents/`, each by the `name` in it, as Claude Code knows it, and by its file's name.
pub(super) fn subagents(places: &Places) -> BTreeMap<String, PathBuf> {
    let files = places.repo.iter().flat_map(|repo| files_in(&repo.root.join(".claude/agents")));
    let files: Vec<_> = files.filter(|file| file.extension().is_some_and(|it| it == Kind::Role.extension())).collect();
    let by_file = files.iter().filter_map(|file| Some((Kind::Role.name_of(file)?.to_owned(), file.clone())));
    let by_key = files.iter().filter_map(|file| Some((declared_name(&Source::read(file).ok()??)?, file.clone())));
    by_file.chain(by_key).filter(|(name, _)| check_name(name).is_ok()).collect()
}

/// Says that nothing has this name, and what has a name like it.
pub(super) fn unknown(places: &Places, kind: Kind, name: &str) -> String {
    let hint = || format!("unknown {} `{name}`; {}", kind.name(), did_you_mean(name, names(places, kind)));
    check_name(name).err().unwrap_or_else(hint)
}

pub fn built_in(kind: Kind, name: &str) -> Option<Source> {
    let text = kind.embedded().get_file(kind.file_name(name))?.contents_utf8()?.to_owned();
    Some(Source { label: format!("built-in {} {name}", kind.name()), path: None, text })
}

/// The names of the project's, the user's and the built-in files of a kind, sorted.
pub fn names(places: &Places, kind: Kind) -> Vec<String> {
    let files: Vec<_> = kind.folders(places).iter().flat_map(|folder| files_in(folder)).collect();
    let mut names: BTreeSet<&str> = files.iter().filter_map(|file| kind.name_of(file)).collect();
    names.extend(kind.built_in_names().map(|name| name as &str));
    let subagents = if kind == Kind::Role { subagents(places) } else { BTreeMap::new() };
    names.extend(subagents.keys().map(String::as_str));
    names.into_iter().map(str::to_owned).collect()
}

/// Sorted. A folder that cannot be listed has none; reading a file from it gives the reason.
pub(super) fn files_in(folder: &Path) -> BTreeSet<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}
