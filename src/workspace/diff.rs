//! How two trees differ. Only git's plumbing is used, and no attributes, so neither the user's
//! settings nor a role's `.gitattributes` change what is shown.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};

use anyhow::{Context, Result};

use super::Site;
use super::git::{Git, empty_tree, own_env};
use crate::places::Places;

const COMPARE: [&str; 5] = ["diff-tree", "-r", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none"];

#[derive(Clone, Debug)]
pub struct DiffOptions {
    /// Unchanged lines around each change.
    pub context: u32,
    /// Only these paths and what is below them; all if there are none.
    pub paths: Vec<String>,
    /// Counts for each file instead of the patch.
    pub stat: bool,
    /// Binary files in full, so that `git apply` takes the patch.
    pub binary: bool,
    pub ignore_whitespace: bool,
}

impl Default for DiffOptions {
    fn default() -> Self {
        Self { context: 3, paths: Vec::new(), stat: false, binary: false, ignore_whitespace: false }
    }
}

/// One file in which two trees differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub path: String,
    pub kind: ChangeKind,
    /// The earlier path of a renamed file.
    pub from: Option<String>,
    pub old: Entry,
    pub new: Entry,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    Added,
    Deleted,
    /// In content, mode or type.
    Modified,
    Renamed,
}

/// A file in a tree. Where there is none, mode and object are all zeros.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub mode: String,
    pub object: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileDiff {
    pub change: Change,
    /// Lines added and removed; none for a binary file.
    pub lines: Option<(u32, u32)>,
}

/// The patch from one tree to another, with renames, and with `a/` and `b/` before its paths.
pub fn diff(places: &Places, from: &str, to: &str, options: &DiffOptions) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    read_diff(places, from, to, options, |patch| Ok(patch.read_to_end(&mut bytes)?))?;
    Ok(bytes)
}

/// Gives that patch to `read` while git writes it. `read` may stop before the end.
pub fn read_diff<T>(
    places: &Places,
    from: &str,
    to: &str,
    options: &DiffOptions,
    read: impl FnOnce(&mut BufReader<ChildStdout>) -> Result<T>,
) -> Result<T> {
    let context = format!("--unified={}", options.context);
    let mut args = vec!["-M", if options.stat { "--stat" } else { &context }];
    args.extend(options.binary.then_some("--binary"));
    args.extend(options.ignore_whitespace.then_some("--ignore-all-space"));
    args.extend([from, to, "--"]);
    args.extend(options.paths.iter().map(String::as_str));
    comparing(&client_git(places)?, to).stream(&[&COMPARE[..], &args].concat(), read)
}

/// The files of that patch, in its order.
pub fn diff_files(places: &Places, from: &str, to: &str) -> Result<Vec<FileDiff>> {
    let output = compare(&client_git(places)?, to, &["-z", "-M", "--raw", "--numstat", from, to])?;
    let mut fields = super::name::fields(&output).peekable();
    let changes = parse(&mut fields);
    let count = |change: Change| {
        let line = fields.next().unwrap_or_default();
        if change.from.is_some() {
            fields.nth(1);
        }
        let mut counts = line.split('\t').map(|count| count.parse().ok());
        FileDiff { change, lines: counts.next().flatten().zip(counts.next().flatten()) }
    };
    Ok(changes.into_iter().map(count).collect())
}

/// Every file of a tree.
pub fn files_of(places: &Places, tree: &str) -> Result<Vec<String>> {
    Ok(super::name::fields(&client_git(places)?.run(&["ls-tree", "-r", "-z", "--name-only", tree])?).collect())
}

/// A file's bytes in a tree.
pub fn read_file(places: &Places, tree: &str, path: &str) -> Result<Vec<u8>> {
    client_git(places)?.run(&["cat-file", "blob", &format!("{tree}:{path}")])
}

impl Site {
    /// The files in which two trees differ, with renames.
    pub fn changes(&self, from: &str, to: &str) -> Result<Vec<Change>> {
        listed(&self.git()?, "-M", from, to)
    }

    pub fn blobs(&self) -> Result<Blobs> {
        let mut command = self.git()?.command(&["cat-file", "--batch=%(objectsize)"]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().context("cannot run git")?;
        let output = BufReader::new(child.stdout.take().context("git has no output")?);
        Ok(Blobs { child, output })
    }
}

/// Reads many files through one process.
pub struct Blobs {
    child: Child,
    output: BufReader<ChildStdout>,
}

/// One file's bytes. Its `limit` is the number that are left.
pub type Blob<'a> = io::Take<&'a mut BufReader<ChildStdout>>;

impl Blobs {
    /// Gives a file to `read`, which may stop before its end. An absent file and a submodule are empty.
    pub fn read<T>(&mut self, entry: &Entry, read: impl FnOnce(&mut Blob) -> Result<T>) -> Result<T> {
        if entry.mode == "000000" || entry.is_submodule() {
            return read(&mut self.output.by_ref().take(0));
        }
        self.child.stdin.as_ref().context("git has no input")?.write_all(format!("{}\n", entry.object).as_bytes())?;
        let mut header = String::new();
        self.output.read_line(&mut header)?;
        let size = header.trim().parse().with_context(|| format!("git cannot read the object {}", entry.object))?;
        let mut blob = self.output.by_ref().take(size);
        let result = read(&mut blob)?;
        io::copy(&mut blob, &mut io::sink())?;
        self.output.read_exact(&mut [0])?;
        Ok(result)
    }
}

impl Drop for Blobs {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

impl Entry {
    pub fn is_submodule(&self) -> bool {
        self.mode == "160000"
    }
}

/// The files in which two trees differ. A rename is a deletion and an addition.
pub(super) fn changes(git: &Git, from: &str, to: &str) -> Result<Vec<Change>> {
    listed(git, "--no-renames", from, to)
}

/// A patch that `git apply` takes, for files that lie in the folder `prefix`.
pub(super) fn patch(git: &Git, from: &str, to: &str, prefix: &str) -> Result<Vec<u8>> {
    if from == to {
        return Ok(Vec::new());
    }
    compare(git, to, &["--binary", &format!("--src-prefix=a/{prefix}"), &format!("--dst-prefix=b/{prefix}"), from, to])
}

fn listed(git: &Git, renames: &str, from: &str, to: &str) -> Result<Vec<Change>> {
    if from == to {
        return Ok(Vec::new());
    }
    let output = compare(git, to, &["-z", "--raw", renames, from, to])?;
    Ok(parse(&mut super::name::fields(&output).peekable()))
}

fn compare(git: &Git, like: &str, args: &[&str]) -> Result<Vec<u8>> {
    comparing(git, like).run(&[&COMPARE[..], args].concat())
}

fn comparing(git: &Git, like: &str) -> Git {
    let git = git.clone().set(&["core.attributesFile=/dev/null"]).with("GIT_ATTR_SOURCE", empty_tree(like));
    // `diff-tree` would read a whole index that it has no use for.
    git.with("GIT_INDEX_FILE", "tenon-no-index").with("GIT_LITERAL_PATHSPECS", "1")
}

fn client_git(places: &Places) -> Result<Git> {
    Git::guarded(&own_env(), &places.repo()?.common_dir)
}

/// Takes the `:MODE MODE OBJECT OBJECT STATUS` records, each with its paths, from the start of `fields`.
pub(super) fn parse(fields: &mut std::iter::Peekable<impl Iterator<Item = String>>) -> Vec<Change> {
    let next = || {
        let record = fields.next_if(|field| field.starts_with(':'))?;
        let parts: Vec<_> = record[1..].split(' ').collect();
        let &[old_mode, new_mode, old, new, status] = parts.as_slice() else { return None };
        let kind = match status.get(..1)? {
            "A" => ChangeKind::Added,
            "D" => ChangeKind::Deleted,
            "R" => ChangeKind::Renamed,
            _ => ChangeKind::Modified,
        };
        let from = if kind == ChangeKind::Renamed { fields.next() } else { None };
        let entry = |mode: &str, object: &str| Entry { mode: mode.to_owned(), object: object.to_owned() };
        Some(Change { path: fields.next()?, kind, from, old: entry(old_mode, old), new: entry(new_mode, new) })
    };
    std::iter::from_fn(next).collect()
}
