//! What one launch, gate or `setup` may touch, as plain data.

use std::path::{Path, PathBuf};

use crate::config::{SandboxPath, SandboxSettings};
use crate::engine::Scope;

/// Paths may begin with `~`. Of two that nest, the deeper one counts.
#[derive(Clone, Debug)]
pub struct Rights {
    /// The worktree, or the gate checkout.
    pub folder: PathBuf,
    pub actor: Actor,
    /// A missing one is made as a folder, unless its name has an extension.
    pub writable: Vec<PathBuf>,
    /// Files, folders and sockets to show although they lie in a hidden place, such as Tenon's state.
    pub readable: Vec<PathBuf>,
    /// Variables to keep although they look like credentials. A last `*` stands for any ending.
    pub keep_env: Vec<String>,
}

#[derive(Clone, Debug)]
pub enum Actor {
    Role(Scope),
    /// It shares the roles' caches, because what it installs may be hard links into them.
    Setup,
    Gate,
}

impl Rights {
    pub fn role(worktree: impl Into<PathBuf>, scope: Scope) -> Self {
        Self::new(worktree.into(), Actor::Role(scope))
    }

    /// For `setup` in a task's worktree.
    pub fn setup(worktree: impl Into<PathBuf>) -> Self {
        Self::new(worktree.into(), Actor::Setup)
    }

    /// For gates and `setup` in the gate checkout.
    pub fn gate(checkout: impl Into<PathBuf>) -> Self {
        Self::new(checkout.into(), Actor::Gate)
    }

    fn new(folder: PathBuf, actor: Actor) -> Self {
        Self { folder, actor, writable: Vec::new(), readable: Vec::new(), keep_env: Vec::new() }
    }

    /// With what the user has opened, and every path absolute.
    pub(super) fn widened(&self, settings: &SandboxSettings, home: &Path) -> Self {
        let whole = |own: &[PathBuf], opened: &[SandboxPath]| {
            let paths = own.iter().chain(opened.iter().map(|path| &path.0));
            paths
                .map(|path| path.strip_prefix("~").map_or_else(|_| self.folder.join(path), |it| home.join(it)))
                .collect()
        };
        Self {
            folder: self.folder.clone(),
            actor: self.actor.clone(),
            writable: whole(&self.writable, &settings.writable),
            readable: whole(&self.readable, &settings.readable),
            keep_env: self.keep_env.iter().chain(settings.env.iter().map(|name| &name.0)).cloned().collect(),
        }
    }

    /// Whether a hidden file has been opened by name.
    pub(super) fn opens(&self, file: &Path) -> bool {
        self.readable.iter().chain(&self.writable).any(|opened| opened == file)
    }
}
