//! Running the user's `git`. Arguments and results are text, with bytes escaped as in `name`.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{ChildStdout, Command, Output, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::{env, thread};

use anyhow::{Context, Result, anyhow};

use super::files;
use super::name::{escape, fields, path_of};
use crate::engine::Revision;
use crate::process::Env;

/// The oldest release that is tested. Landing needs its `merge-tree`.
pub const OLDEST_GIT: (u32, u32) = (2, 39);

/// No call leaves a process behind.
const ALWAYS: [&str; 2] = ["gc.auto=0", "maintenance.auto=false"];

pub(super) const NO_HOOKS: [&str; 2] = ["core.hooksPath=/dev/null", "core.fsmonitor=false"];

/// Nothing is taken as unchanged unseen, and what the journal will name is on disk first.
const GUARDED: [&str; 14] = [
    "core.checkStat=default",
    "core.trustctime=true",
    "core.ignoreStat=false",
    "core.untrackedCache=false",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "core.safecrlf=false",
    "core.quotePath=false",
    "core.fsync=loose-object,reference",
    "core.fsyncMethod=batch",
    "checkout.workers=0",
    "diff.suppressBlankEmpty=false",
    "index.skipHash=true",
    "submodule.recurse=false",
];

/// The starts of the `GIT_` variables that say who the user is and how they reach their remotes.
/// The others point git at another repository or index, or change what it prints.
const PERSONAL: [&str; 12] = [
    "AUTHOR_",
    "COMMITTER_",
    "CONFIG_",
    "EXEC_PATH",
    "SSH",
    "SSL_",
    "ASKPASS",
    "PROXY_",
    "HTTP_",
    "LFS_",
    "ALLOW_PROTOCOL",
    "ATTR_NOSYSTEM",
];

#[derive(Clone)]
pub(crate) struct Git {
    program: PathBuf,
    env: Env,
    cwd: PathBuf,
    settings: Vec<String>,
    /// Further settings, which turn filters off.
    muted: Vec<String>,
    lock: Option<Arc<File>>,
}

impl Git {
    /// Git as the user would run it in a folder.
    pub fn as_user(env: &Env, folder: &Path) -> Result<Self> {
        let env = without_repository(env);
        let program = which::which_in("git", env.get(OsStr::new("PATH")), "/")
            .context("git is not on the PATH; install it, and try again")?;
        Ok(Self { program, env, cwd: folder.to_owned(), settings: Vec::new(), muted: Vec::new(), lock: None }
            .set(&ALWAYS))
    }

    /// Git for Tenon's own work on a repository's objects and refs.
    pub fn guarded(env: &Env, common_dir: &Path) -> Result<Self> {
        let git = Self::as_user(env, common_dir)?.set(&NO_HOOKS).set(&GUARDED);
        // A relative folder on the PATH would find a filter among a checkout's files.
        let folders = git.env.get(OsStr::new("PATH")).into_iter().flat_map(env::split_paths);
        let path = env::join_paths(folders.filter(|folder| folder.is_absolute()))?;
        Ok(git
            .with("PATH", path)
            .with("GIT_DIR", common_dir)
            .with("GIT_NO_REPLACE_OBJECTS", "1")
            .with("GIT_TERMINAL_PROMPT", "0"))
    }

    pub fn set(mut self, settings: &[&str]) -> Self {
        self.settings.extend(settings.iter().map(|&setting| setting.to_owned()));
        self
    }

    pub fn with(mut self, variable: &str, value: impl Into<OsString>) -> Self {
        self.env.insert(variable.into(), value.into());
        self
    }

    pub fn without(mut self, variable: &str) -> Self {
        self.env.remove(OsStr::new(variable));
        self
    }

    /// Turns off these filters, and no others.
    pub fn muting<'a>(mut self, filters: impl IntoIterator<Item = &'a str>) -> Self {
        let off = |name| ["clean=", "smudge=", "process=", "required=false"].map(|key| format!("filter.{name}.{key}"));
        self.muted = filters.into_iter().flat_map(off).collect();
        self
    }

    pub fn on_files(mut self, work_tree: &Path) -> Self {
        work_tree.clone_into(&mut self.cwd);
        self.with("GIT_WORK_TREE", work_tree)
    }

    /// Each call gets the lock as its input, so a git that outlives a killed server still holds it.
    pub fn holding(mut self, lock: File) -> Self {
        self.lock = Some(Arc::new(lock));
        self
    }

    pub fn env(&self) -> &Env {
        &self.env
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        command.env_clear().envs(&self.env).current_dir(&self.cwd);
        command.args(self.settings.iter().chain(&self.muted).flat_map(|setting| ["-c".into(), path_of(setting)]));
        command.args(args.iter().map(|arg| path_of(arg)));
        command
    }

    /// Runs git, whatever its exit code.
    pub fn attempt(&self, args: &[&str], input: &[u8]) -> Result<Output> {
        let stdin = match &self.lock {
            _ if !input.is_empty() => Stdio::piped(),
            Some(lock) => lock.try_clone()?.into(),
            None => Stdio::null(),
        };
        let spawned = self.command(args).stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = spawned.with_context(|| format!("cannot run git in {}", self.cwd.display()))?;
        thread::scope(|scope| {
            if let Some(mut pipe) = child.stdin.take() {
                // If git stops reading, its exit code says why.
                scope.spawn(move || _ = pipe.write_all(input));
            }
            Ok(child.wait_with_output()?)
        })
    }

    pub fn feed(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let output = self.attempt(args, input)?;
        if output.status.success() { Ok(output.stdout) } else { Err(failure(args, &output)) }
    }

    pub fn run(&self, args: &[&str]) -> Result<Vec<u8>> {
        self.feed(args, &[])
    }

    /// Gives the output to `read` as it comes. Git ends at its next write once `read` has returned.
    pub fn stream<T>(&self, args: &[&str], read: impl FnOnce(&mut BufReader<ChildStdout>) -> Result<T>) -> Result<T> {
        let spawned = self.command(args).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = spawned.with_context(|| format!("cannot run git in {}", self.cwd.display()))?;
        let pipe = child.stdout.take().context("git has no output")?;
        let (output, value) =
            both(|| Ok(child.wait_with_output()?), || read(&mut BufReader::with_capacity(64 << 10, pipe)))?;
        if output.status.success() || output.status.signal() == Some(libc::SIGPIPE) {
            Ok(value)
        } else {
            Err(failure(args, &output))
        }
    }

    pub fn text(&self, args: &[&str]) -> Result<String> {
        Ok(escape(self.run(args)?.trim_ascii_end()))
    }

    /// For a command that is given `-z`.
    pub fn names(&self, args: &[&str]) -> Result<Vec<String>> {
        Ok(fields(&self.run(args)?).collect())
    }

    /// For a command whose exit code 1 means "no".
    pub fn ask(&self, args: &[&str], input: &[u8]) -> Result<Option<Vec<u8>>> {
        let output = self.attempt(args, input)?;
        match output.status.code() {
            Some(0) => Ok(Some(output.stdout)),
            Some(1) => Ok(None),
            _ => Err(failure(args, &output)),
        }
    }

    pub fn answer(&self, args: &[&str]) -> Result<Option<String>> {
        Ok(self.ask(args, &[])?.map(|output| escape(output.trim_ascii_end())))
    }

    /// The major and minor version. Each program is asked once.
    pub fn release(&self) -> Result<(u32, u32)> {
        static KNOWN: Mutex<BTreeMap<PathBuf, (u32, u32)>> = Mutex::new(BTreeMap::new());
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        if !known.contains_key(&self.program) {
            known.insert(self.program.clone(), release_in(&self.text(&["version"])?));
        }
        Ok(known[&self.program])
    }

    /// The user's own file that a setting names, or else the usual one of this name.
    pub fn personal_file(&self, setting: &str, name: &str) -> Result<PathBuf> {
        let variable = |name| self.env.get(OsStr::new(name)).filter(|value| !value.is_empty()).map(PathBuf::from);
        let config =
            variable("XDG_CONFIG_HOME").unwrap_or_else(|| variable("HOME").unwrap_or_default().join(".config"));
        let configured = self.answer(&["config", "--type=path", setting])?;
        Ok(configured.map_or_else(|| config.join("git").join(name), |path| path_of(&path)))
    }

    /// The commit that a name stands for, if there is one.
    pub fn revision(&self, name: &str) -> Result<Option<Revision>> {
        if name.contains('\n') {
            return Ok(None);
        }
        let input = super::name::unescape(&format!("{name}^{{commit}}\n{name}^{{tree}}\n"));
        let output = escape(&self.feed(&["cat-file", "--batch-check=%(objectname)"], &input)?);
        let mut hashes = output.lines().take_while(|line| !line.contains(' ')).map(str::to_owned);
        Ok(hashes.next().zip(hashes.next()).map(|(commit, tree)| Revision { commit, tree }))
    }

    pub fn is_ancestor(&self, older: &str, newer: &str) -> Result<bool> {
        Ok(older == newer || self.answer(&["merge-base", "--is-ancestor", older, newer])?.is_some())
    }

    /// Sets refs that only the caller's task writes, so any lock on one was left by a crash.
    pub fn set_refs(&self, refs: &[(String, &str)]) -> Result<()> {
        let mut input = String::new();
        for (name, value) in refs {
            if let Some(git_dir) = self.env.get(OsStr::new("GIT_DIR")) {
                files::remove(&Path::new(git_dir).join(format!("{name}.lock")))?;
            }
            input.push_str(&format!("update {name} {value}\n"));
        }
        self.feed(&["update-ref", "--no-deref", "-m", "tenon", "--stdin"], input.as_bytes()).map(drop)
    }
}

/// The major and minor version in what `git version` prints.
pub(super) fn release_in(version: &str) -> (u32, u32) {
    let mut numbers = version.split([' ', '.']).filter_map(|part| part.parse().ok());
    numbers.next().zip(numbers.next()).unwrap_or_default()
}

/// An environment without what would point git at another repository.
pub(super) fn without_repository(env: &Env) -> Env {
    let stays = |name: &OsStr| {
        let rest = name.to_str().and_then(|name| name.strip_prefix("GIT_"));
        rest.is_none_or(|rest| PERSONAL.iter().any(|start| rest.starts_with(start)))
    };
    env.iter().filter(|(name, _)| stays(name)).map(|(name, value)| (name.clone(), value.clone())).collect()
}

pub(super) fn own_env() -> Env {
    env::vars_os().collect()
}

/// The tree with no files, for the kind of hash that `like` is.
pub(super) fn empty_tree(like: &str) -> &'static str {
    match like.len() {
        64 => "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321",
        _ => "4b825dc642cb6eb9a060e54bf8d69288fbee4904",
    }
}

/// Runs two things side by side. If both fail, the error is the first one's.
pub(super) fn both<A: Send, B>(a: impl FnOnce() -> Result<A> + Send, b: impl FnOnce() -> Result<B>) -> Result<(A, B)> {
    thread::scope(|scope| {
        let (a, b) = (scope.spawn(a), b());
        Ok((a.join().map_err(|_| anyhow!("a thread that ran git has failed"))??, b?))
    })
}

pub(super) fn complaint(output: &Output) -> String {
    String::from_utf8_lossy(output.stderr.trim_ascii()).into_owned()
}

fn failure(args: &[&str], output: &Output) -> anyhow::Error {
    anyhow!("`git {}` failed ({}): {}", args[0], output.status, complaint(output))
}
