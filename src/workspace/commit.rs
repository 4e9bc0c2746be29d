//! The commit of an approved tree. The server stages it, the approving client runs `git commit` there
//! as the user, and the server checks the result. Hooks read the branch's name, so the commit is made
//! on the task's branch. Client and server each put the branch back, in case the other has died; only
//! `publish` moves it for good.

use std::fs;
use std::io::{Read, Seek, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path};

use anyhow::{Context, Result, anyhow, bail};

use super::checkout::Head;
use super::git::{Git, NO_HOOKS, own_env};
use super::name::{path_of, path_text};
use super::output::Warmth;
use super::pool::{Lease, Purpose};
use super::record::Record;
use super::{Site, diff, files, include};
use crate::engine::{CommitOrder, Revision};
use crate::process::Cancel;
use crate::protocol::control::CommitReport;
use crate::sandbox::Sandbox;

const COMMIT_HOOKS: [&str; 4] = ["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"];

/// The most of the hooks' output that is reported, from its end.
const REPORT_LIMIT: u64 = 64 << 10;

/// A checkout that is ready for `git commit`.
pub struct Staged {
    lease: Lease,
    order: CommitOrder,
}

impl Site {
    pub fn stage_commit(&self, order: &CommitOrder, sandbox: &Sandbox, cancel: &Cancel) -> Result<Staged> {
        self.git()?.set_refs(&[(self.branch(), &order.parent.commit)])?;
        let user = Git::as_user(&self.env, &self.places.repo()?.common_dir)?;
        let configured = user.answer(&["config", "--get-regexp", r"^(core\.hookspath$|hook\.)"])?.is_some();
        let hooks = self.places.repo()?.common_dir.join("hooks");
        let can_run = |hook: &&str| hooks.join(hook).metadata().is_ok_and(|it| it.permissions().mode() & 0o111 != 0);
        let lease = if configured || COMMIT_HOOKS.iter().any(can_run) {
            let lease = self.lease_for(Purpose::Commit, &order.parent, cancel)?;
            lease.hold(&order.tree, order.setup.as_deref(), Warmth::Warm, sandbox, cancel)?;
            self.copy_hooks(&user, &lease, &order.tree)?;
            lease
        } else {
            let lease = self.lease_for(Purpose::PlainCommit, &order.parent, cancel)?;
            lease.checkout.empty()?;
            lease
        };
        let staged = Staged { lease, order: order.clone() };
        let checkout = &staged.lease.checkout;
        checkout.link(Head::Branch(&self.branch()), &order.tree)?;
        if let Some(base) = &order.merges {
            fs::write(checkout.admin().join("MERGE_HEAD"), format!("{base}\n"))?;
            fs::write(checkout.admin().join("MERGE_MODE"), "no-ff")?;
        }
        Ok(staged)
    }

    /// Hook managers such as husky keep untracked scripts in the checkout. They are taken from the user's.
    fn copy_hooks(&self, user: &Git, lease: &Lease, tree: &str) -> Result<()> {
        let folder = path_of(&user.answer(&["config", "--type=path", "core.hooksPath"])?.unwrap_or_default());
        let folder: std::path::PathBuf = folder.components().filter(|part| *part != Component::CurDir).collect();
        let is_inside = folder.components().all(|part| matches!(part, Component::Normal(name) if name != ".git"));
        if folder.as_os_str().is_empty() || !is_inside {
            return Ok(());
        }
        let (source, name) = (self.user_checkout(), path_text(&folder));
        let tracked =
            |tree: &str| lease.checkout.git.names(&["ls-tree", "-z", "-r", "--name-only", "--full-tree", tree, &name]);
        let tracked = [tracked(tree)?, tracked(&self.origin.start.head.tree)?].concat();
        let scripts = files::walk(&source.join(&folder), |_| true).into_iter().map(|file| format!("{name}/{file}"));
        include::copy(&source, lease.path(), &scripts.filter(|path| !tracked.contains(path)).collect::<Vec<_>>())
    }
}

impl Staged {
    pub fn path(&self) -> &Path {
        self.lease.path()
    }

    /// Checks that `git commit` made exactly the approved commit, and keeps it.
    pub fn verify(self) -> Result<Revision> {
        let (checkout, order) = (&self.lease.checkout, &self.order);
        let made = checkout.inside().text(&["rev-parse", "HEAD", "HEAD^{tree}", "HEAD^@"])?;
        let made: Vec<_> = made.lines().collect();
        let [commit, tree, parents @ ..] = made.as_slice() else { bail!("git made no commit") };
        if *commit == order.parent.commit {
            bail!("git made no commit");
        }
        if let Some(note) = self.take_rewrites(tree)? {
            bail!(note);
        }
        if !parents.iter().eq([&order.parent.commit].into_iter().chain(&order.merges)) {
            bail!("a hook made a commit of its own or moved HEAD");
        }
        checkout.git.set_refs(&[(self.lease.site.snapshot_ref("commit"), commit)])?;
        Ok(Revision { commit: (*commit).to_owned(), tree: (*tree).to_owned() })
    }

    /// What to tell the user after `git commit` has failed with this output.
    pub fn failed(self, output: &str) -> String {
        match self.take_rewrites(&self.order.tree) {
            Ok(None) => output.to_owned(),
            Ok(Some(note)) => format!("{output}\n{note}"),
            Err(error) => format!("{output}\n{error:#}"),
        }
    }

    /// If a hook rewrote files, puts its version into the task's worktree, to be gated and signed off.
    fn take_rewrites(&self, committed: &str) -> Result<Option<String>> {
        let (Lease { site, checkout, head }, approved) = (&self.lease, self.order.tree.as_str());
        let mut rewritten = committed.to_owned();
        if checkout.is_filled() {
            rewritten = checkout.index(committed)?.absorb_touched(committed)?;
        }
        if rewritten == approved {
            committed.clone_into(&mut rewritten);
        }
        let changes = diff::changes(&checkout.git, approved, &rewritten)?;
        let Some(first) = changes.first() else { return Ok(None) };
        let more = if changes.len() > 1 { format!(" and {} more", changes.len() - 1) } else { String::new() };
        let worktree = site.worktree()?.trusting(head)?;
        let taken =
            Record::load(&worktree.home).and_then(|record| site.switch(&worktree, &record, approved, &rewritten));
        let outcome = taken.map_or_else(
            |error| format!("its version could not be put into the worktree: {error:#}"),
            |()| "its version is now in the worktree, for you to review and approve".to_owned(),
        );
        Ok(Some(format!("a hook rewrote {}{more}; {outcome}", first.path)))
    }
}

impl Drop for Staged {
    /// A commit that was not accepted is left on no `HEAD` and no branch. `HEAD` goes first, so that a
    /// `git commit` which has outlived its client cannot move the branch again.
    fn drop(&mut self) {
        let checkout = &self.lease.checkout;
        _ = if checkout.is_filled() {
            checkout.link(Head::Detached(&self.order.parent.commit), &self.order.tree)
        } else {
            checkout.remove(&files::remove)
        };
        _ = checkout.git.set_refs(&[(self.lease.site.branch(), &self.order.parent.commit)]);
    }
}

/// Runs `git commit` in a staged checkout, with the user's environment, terminal, hooks and signing.
pub fn run_commit(checkout: &Path, message: &str) -> CommitReport {
    keeping_branch(checkout, || commit(checkout, message)).map_err(|error| format!("{error:#}"))
}

/// Leaves what `commit` makes on a detached `HEAD`, and the branch where it was.
fn keeping_branch(checkout: &Path, commit: impl FnOnce() -> Result<()>) -> Result<()> {
    let git = Git::as_user(&own_env(), checkout)?.set(&NO_HOOKS);
    let position = || {
        let text = git.text(&["rev-parse", "HEAD", "--symbolic-full-name", "HEAD"])?;
        text.split_once('\n').map(|(tip, branch)| (tip.to_owned(), branch.to_owned())).context("git names no HEAD")
    };
    let (parent, branch) = position()?;
    let outcome = commit();
    if let Ok((made, now_on)) = position()
        && now_on == branch
        && made != parent
    {
        git.run(&["update-ref", "--no-deref", "HEAD", &made])?;
        git.run(&["update-ref", "-m", "tenon", &branch, &parent, &made])?;
    }
    outcome
}

fn commit(checkout: &Path, message: &str) -> Result<()> {
    let mut git = Git::as_user(&own_env(), checkout)?.set(&["core.fsmonitor=false", "core.sparseCheckout=false"]);
    // In a linked worktree `.git` is a file, and git would pass over such hooks in silence.
    if let Some(folder) = git.answer(&["config", "core.hooksPath"])?.as_deref().and_then(|it| it.strip_prefix(".git/"))
    {
        let common_dir = git.text(&["rev-parse", "--path-format=absolute", "--git-common-dir"])?;
        git = git.set(&[&format!("core.hooksPath={common_dir}/{folder}")]);
    }
    let mut text = tempfile::NamedTempFile::new()?;
    text.write_all(message.as_bytes())?;
    // A file, because a hook's background job would hold a pipe open.
    let mut output = tempfile::tempfile()?;
    let args = ["commit", "--quiet", "--allow-empty", "--cleanup=whitespace", "--file", &path_text(text.path())];
    let mut command = git.set(&["core.fsync=loose-object"]).command(&args);
    command.stdin(std::process::Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?);
    let status = command.status().context("cannot run git")?;
    if status.success() {
        return Ok(());
    }
    let mut printed = Vec::new();
    output.seek(std::io::SeekFrom::Start(output.metadata()?.len().saturating_sub(REPORT_LIMIT)))?;
    output.take(REPORT_LIMIT).read_to_end(&mut printed)?;
    Err(anyhow!("`git commit` failed ({status}):\n{}", String::from_utf8_lossy(printed.trim_ascii())))
}
