//! Where Tenon keeps things. Finding a place reads no config and starts no process, because
//! every command pays for it.

use std::fs::{self, DirBuilder};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::{env, io};

use anyhow::{Context, Result, bail};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

/// The folders of one user and, where there is one, one repository.
#[derive(Clone, Debug)]
pub struct Places {
    pub home: PathBuf,
    /// `$XDG_CONFIG_HOME/tenon`.
    pub config: PathBuf,
    /// `$XDG_STATE_HOME/tenon`, for all repositories.
    pub state_root: PathBuf,
    /// Holds the socket folders of all of this user's servers.
    pub runtime_root: PathBuf,
    /// This repository's journals, worktrees and logs.
    pub state: PathBuf,
    /// This repository's sockets.
    pub runtime: PathBuf,
    pub repo: Option<Repo>,
}

/// The user's git checkout.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repo {
    /// The top of the checkout in which the command ran.
    pub root: PathBuf,
    /// The git folder that all worktrees of the repository share.
    pub common_dir: PathBuf,
}

impl Places {
    /// The places for the current folder.
    pub fn here() -> Result<Self> {
        let cwd = env::current_dir().context("cannot read the current folder")?;
        Self::of(Repo::containing(&cwd))
    }

    pub fn of(repo: Option<Repo>) -> Result<Self> {
        let home = env::home_dir().context("HOME is not set; set it to your home folder")?;
        let xdg = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let config = xdg("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config")).join("tenon");
        let state_root = xdg("XDG_STATE_HOME").unwrap_or_else(|| home.join(".local/state")).join("tenon");
        let name = repo.as_ref().map_or_else(|| "no-repository".to_owned(), Repo::folder_name);
        let state = state_root.join("repos").join(name);
        let runtime_root = xdg("XDG_RUNTIME_DIR")
            .filter(|dir| dir.as_os_str().len() <= LONGEST_RUNTIME_DIR)
            .map_or_else(|| format!("/tmp/tenon-{}", user_id()).into(), |dir| dir.join("tenon"));
        let runtime = runtime_root.join(short_hash(&state));
        Ok(Self { home, config, state_root, runtime_root, state, runtime, repo })
    }

    pub fn repo(&self) -> Result<&Repo> {
        self.repo
            .as_ref()
            .context("this folder is not in a git repository; go to one, or run `git init` and make a first commit")
    }

    pub fn control_socket(&self) -> PathBuf {
        self.runtime.join("control")
    }

    /// Locked for as long as a server runs.
    pub fn server_lock(&self) -> PathBuf {
        self.state.join("server.lock")
    }

    pub fn server_log(&self) -> PathBuf {
        self.state.join("server.log")
    }

    /// The package caches of roles and gates. Safe to remove while nothing runs.
    pub fn caches(&self) -> PathBuf {
        self.state.join("caches")
    }

    pub fn tasks(&self) -> PathBuf {
        self.state.join("tasks")
    }

    pub fn task(&self, id: &str) -> PathBuf {
        self.tasks().join(id)
    }

    pub fn journal(&self, id: &str) -> PathBuf {
        self.task(id).join("journal.jsonl")
    }

    pub fn worktree(&self, id: &str) -> PathBuf {
        self.state.join("worktrees").join(id)
    }

    pub fn launch(&self, id: &str, launch: u32) -> PathBuf {
        self.task(id).join("launches").join(launch.to_string())
    }

    /// All that the role was told.
    pub fn prompt(&self, id: &str, launch: u32) -> PathBuf {
        self.launch(id, launch).join("prompt.md")
    }

    /// The pane as it was when its process ended.
    pub fn screen(&self, id: &str, launch: u32) -> PathBuf {
        self.launch(id, launch).join("screen")
    }

    /// The changes that the audit undid for the red flag of this launch.
    pub fn flag_patch(&self, id: &str, launch: u32) -> PathBuf {
        self.launch(id, launch).join("undone.patch")
    }

    pub fn gate_log(&self, id: &str, gate: &str, tree: &str) -> PathBuf {
        self.task(id).join("gates").join(format!("{gate}-{tree}.log"))
    }

    /// Makes the socket folder. Its parent may be in `/tmp`, where another user could have made it first.
    pub fn create_runtime(&self) -> Result<()> {
        create_private(&self.runtime).with_context(|| format!("cannot create {}", self.runtime.display()))?;
        self.check_runtime()
    }

    /// Refuses a socket folder that another user owns.
    pub fn check_runtime(&self) -> Result<()> {
        match fs::symlink_metadata(&self.runtime_root) {
            Ok(found) if found.uid() != user_id() => bail!(
                "{} belongs to another user; set XDG_RUNTIME_DIR to a folder of your own",
                self.runtime_root.display()
            ),
            _ => Ok(()),
        }
    }
}

impl Repo {
    /// The checkout that holds `folder`, found as git finds it: by the nearest `.git`.
    pub fn containing(folder: &Path) -> Option<Self> {
        folder.ancestors().find_map(|root| {
            let dot_git = root.join(".git");
            let git_dir = match path_in(&dot_git, b"gitdir: ") {
                Some(linked) => root.join(linked),
                None => dot_git,
            };
            git_dir.join("HEAD").symlink_metadata().ok()?;
            let common_dir = git_dir.join(path_in(&git_dir.join("commondir"), b"").unwrap_or_default());
            Some(Self { root: root.canonicalize().ok()?, common_dir: common_dir.canonicalize().ok()? })
        })
    }

    /// Readable, and the same from every worktree of the repository.
    fn folder_name(&self) -> String {
        let named = match self.common_dir.parent() {
            Some(parent) if self.common_dir.ends_with(".git") => parent,
            _ => &self.common_dir,
        };
        let name = named.file_name().unwrap_or_default().to_string_lossy();
        let plain: String = name.chars().filter(|c| c.is_alphanumeric() || "-_".contains(*c)).take(32).collect();
        format!("{plain}-{}", short_hash(&self.common_dir))
    }
}

/// Creates a folder, and its missing parents, that only this user can enter.
pub fn create_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Removes whatever is there, if anything, even a folder in which a tool has left read-only ones. Follows no link.
pub fn remove(path: &Path) -> io::Result<()> {
    let removed = match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            unlock(path);
            fs::remove_dir_all(path)
        }),
        _ => fs::remove_file(path),
    };
    match removed {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(()),
        other => other,
    }
}

/// Each folder must be opened up before it can be read, which `walkdir` does first.
fn unlock(top: &Path) {
    let mut folders = vec![top.to_owned()];
    while let Some(folder) = folders.pop() {
        _ = fs::set_permissions(&folder, fs::Permissions::from_mode(0o700));
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        folders.extend(entries.filter(|entry| entry.file_type().is_ok_and(|it| it.is_dir())).map(|entry| entry.path()));
    }
}

/// A folder that only this user can enter, and that goes when it is dropped.
pub fn private_temp(prefix: &str, within: &Path) -> io::Result<TempDir> {
    tempfile::Builder::new().prefix(prefix).permissions(fs::Permissions::from_mode(0o700)).tempdir_in(within)
}

/// A socket's path holds 103 bytes on macOS, and Tenon adds up to 40.
const LONGEST_RUNTIME_DIR: usize = 63;

fn path_in(file: &Path, prefix: &[u8]) -> Option<PathBuf> {
    let bytes = fs::read(file).ok()?;
    Some(std::ffi::OsStr::from_bytes(bytes.strip_prefix(prefix)?.trim_ascii_end()).into())
}

pub fn short_hash(path: &Path) -> String {
    digest(path.as_os_str().as_bytes())[..10].to_owned()
}

/// Twenty hexadecimal digits. Stored names are made of them, so this never changes.
pub fn digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes)[..10].iter().map(|byte| format!("{byte:02x}")).collect()
}

fn user_id() -> u32 {
    rustix::process::geteuid().as_raw()
}
