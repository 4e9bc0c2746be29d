//! Bringing a task's commit into its base branch: the only change that Tenon makes to the user's checkout.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};

use anyhow::Result;

use super::git::{Git, NO_HOOKS, complaint};
use super::name::{fields, path_of};
use super::{Site, diff, files};
use crate::engine::{Landing, Revision, branch_of};

impl Site {
    /// Fast-forwards the base to `commit`. If the base has moved, gives the merged tree and changes nothing.
    pub fn land(&self, commit: &Revision) -> Result<Landing> {
        let by_hand = format!("merge it yourself with `git merge {}`", branch_of(&self.task));
        let Some(base) = &self.origin.branch else {
            return Ok(Landing::Refused(format!("the task began on no branch; {by_hand}")));
        };
        let lock = files::lock(&self.places.state.join("land.lock"))?;
        let git = self.git()?;
        let Some(tip) = git.revision(&format!("refs/heads/{base}"))? else {
            return Ok(Landing::Refused(format!("the branch {base}, on which the task began, is gone; {by_hand}")));
        };
        let is_amended = git.revision(&self.branch())?.is_some_and(|own| own != *commit);
        match git.answer(&["merge-base", &tip.commit, &commit.commit])? {
            Some(fork) if fork == commit.commit => Ok(Landing::Landed),
            _ if is_amended => {
                Ok(Landing::Refused(format!("the task's branch has changed since its sign-off; {by_hand}")))
            }
            Some(fork) if fork == tip.commit => self.fast_forward(&git, base, &tip, commit, lock),
            Some(_) => self.merge(&git, tip, commit),
            None => Ok(Landing::Refused(format!(
                "{base} and the task share no commit; in a shallow clone run `git fetch --unshallow`, or {by_hand}"
            ))),
        }
    }

    fn fast_forward(&self, git: &Git, base: &str, tip: &Revision, commit: &Revision, lock: File) -> Result<Landing> {
        let Some(checkout) = self.checkout_of(git, base)? else {
            // Unlike `update-ref`, this refuses a branch that is being rebased or bisected.
            let moved = git
                .clone()
                .holding(lock)
                .attempt(&["branch", "--force", "--no-track", "--", base, &commit.commit], &[])?;
            return Ok(if moved.status.success() { Landing::Landed } else { Landing::Refused(complaint(&moved)) });
        };
        let refuse =
            |why: String| Ok(Landing::Refused(format!("{base} is checked out in {}, {why}", checkout.display())));
        let user = Git::as_user(&self.env, &checkout)?.set(&NO_HOOKS).holding(lock);
        let names = |paths: Vec<String>| (!paths.is_empty()).then(|| crate::text::some_of(&paths, 10, String::clone));
        let in_the_way = || overlap(git, &user, &checkout, tip, commit).map(names);
        if let Some(names) = in_the_way()? {
            return refuse(format!(
                "where your uncommitted work on {names} would be overwritten; commit, stash or move it, and land again"
            ));
        }
        let options = ["--quiet", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore"];
        let merged = user.attempt(&[&["merge"][..], &options, &[&commit.commit]].concat(), &[])?;
        if !merged.status.success() {
            // Git does not undo a checkout that fails midway, as on a full disk, and its files look like the user's.
            let begun = in_the_way().ok().flatten().map(|names| {
                format!(
                    "\nGit stopped while writing {names}, where you had no edits; stash those files, and land again"
                )
            });
            return refuse(format!("where git says: {}{}", complaint(&merged), begun.unwrap_or_default()));
        }
        // As with `git merge`, what becomes of the hook does not change the outcome.
        _ = self.run_post_merge(&checkout);
        Ok(Landing::Landed)
    }

    /// Its output goes to a file, because a hook's background job would hold a pipe open.
    fn run_post_merge(&self, checkout: &Path) -> Result<ExitStatus> {
        let log = File::create(self.places.task(&self.task).join("post-merge.log"))?;
        let mut hook =
            Git::as_user(&self.env, checkout)?.command(&["hook", "run", "--ignore-missing", "post-merge", "--", "0"]);
        Ok(hook.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).status()?)
    }

    fn merge(&self, git: &Git, base: Revision, commit: &Revision) -> Result<Landing> {
        let args = ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", &commit.commit, &base.commit];
        // An older git takes the attributes that say how to merge from a checkout.
        let source = Some(self.user_checkout()).filter(|folder| folder.is_dir());
        let merger = source.map_or_else(|| git.clone(), |folder| git.clone().on_files(&folder));
        let merged = merger.with("GIT_ATTR_SOURCE", &base.tree).attempt(&args, &[])?;
        let mut fields = fields(&merged.stdout);
        let Some(tree) = fields.next() else {
            return Ok(Landing::Refused(format!("git cannot merge the task with its base: {}", complaint(&merged))));
        };
        git.set_refs(&[(self.snapshot_ref(format!("merge-{tree}")), &tree)])?;
        Ok(Landing::Moved { base, tree, conflicts: fields.filter(|path| !path.is_empty()).collect() })
    }

    /// The worktree in which a branch is checked out.
    fn checkout_of(&self, git: &Git, branch: &str) -> Result<Option<PathBuf>> {
        let (lines, wanted) =
            (git.names(&["worktree", "list", "--porcelain", "-z"])?, format!("branch refs/heads/{branch}"));
        let mut records = lines.split(String::is_empty).filter(|record| record.contains(&wanted));
        let listed = records.find_map(|record| record.first()?.strip_prefix("worktree ")).map(path_of);
        // Where the git folder lies apart from the files, as a submodule's does, git lists that folder.
        let Some(common_dir) =
            listed.as_ref().filter(|&folder| self.places.repo().is_ok_and(|it| it.common_dir == *folder))
        else {
            return Ok(listed);
        };
        let inside = Git::as_user(&self.env, &self.user_checkout())?.text(&["rev-parse", "--absolute-git-dir"])?;
        Ok((path_of(&inside) == *common_dir).then(|| self.user_checkout()))
    }
}

/// The files that landing would change and that hold something of the user's. Git refuses most of
/// these itself, but brings a deleted file back without a word.
fn overlap(git: &Git, user: &Git, checkout: &Path, tip: &Revision, commit: &Revision) -> Result<Vec<String>> {
    let status = user.clone().with("GIT_OPTIONAL_LOCKS", "0");
    let status = status.names(&[
        "status",
        "--porcelain",
        "-z",
        "--no-renames",
        "--untracked-files=no",
        "--ignore-submodules=all",
    ])?;
    let edited: BTreeSet<_> = status.iter().filter_map(|line| line.get(3..)).collect();
    let is_untracked =
        |change: &diff::Change| change.kind == diff::ChangeKind::Added && files::is_file(checkout, &change.path);
    let mut overlap: Vec<_> = diff::changes(git, &tip.tree, &commit.tree)?;
    overlap.retain(|change| edited.contains(change.path.as_str()) || is_untracked(change));
    if !overlap.is_empty() {
        // A landing that was cut short has left its files staged, which is no loss.
        let pending = user.names(&["diff-index", "-z", "--name-only", "--ignore-submodules=all", &commit.tree])?;
        let pending = BTreeSet::from_iter(pending);
        overlap.retain(|change| pending.contains(&change.path));
    }
    Ok(overlap.into_iter().map(|change| change.path).collect())
}
