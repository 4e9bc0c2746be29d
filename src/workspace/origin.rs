//! Where a new task starts, read from the user's checkout, which is not changed.

use anyhow::{Context, Result, bail};

use super::checkout::{find_submodule, gitlinks};
use super::files;
use super::git::{Git, NO_HOOKS, OLDEST_GIT, both, complaint, own_env, release_in};
use super::name::{joined, path_of, path_text};
use crate::engine::{Origin, Revision, Start, branch_of};
use crate::places::{Places, Repo};

/// The origin of a task, and notices for the user. `from` is where it starts instead of `HEAD`, or
/// for a review the branch to be judged.
pub fn origin(places: &Places, from: Option<&str>, review_only: bool) -> Result<(Origin, Vec<String>)> {
    let repo = places.repo()?;
    let git = Git::as_user(&own_env(), &repo.root)?.set(&NO_HOOKS).with("GIT_OPTIONAL_LOCKS", "0");
    let found = || both(|| current_branch(&git), || git.revision("HEAD"));
    // Only `git status` takes time. Of the errors, that of the checks says most.
    let (_, (is_dirty, (current, head))) =
        both(|| check_git(&git, review_only), || both(|| Ok(!review_only && has_uncommitted_work(&git)?), found))?;
    let head = head.context("this repository has no commit yet; make a first commit, and start the task again")?;
    let named = |name: &str| {
        let found = git
            .revision(name)?
            .with_context(|| format!("`{name}` is not a branch, tag or commit here; see `git branch -a`"));
        found.map(|revision| (name.to_owned(), revision))
    };
    let from = from.map(named).transpose()?;

    let mut notices = Vec::new();
    let (branch, start) = if review_only {
        (current, under_review(&git, repo, head, from.map(|(_, revision)| revision))?)
    } else {
        if is_dirty && from.as_ref().is_none_or(|(_, from)| *from == head) {
            notices.push("your uncommitted changes are left out: the task starts from the last commit".to_owned());
        }
        let branch = match &from {
            Some((name, from)) => base_branch(&git, name, from, current, &head)?,
            None => current,
        };
        if branch.is_none() {
            notices.push("the task starts on no branch, so `tenon land` has none to bring it into".to_owned());
        }
        let head = from.map_or(head, |(_, revision)| revision);
        (branch, Start { tree: head.tree.clone(), base: head.clone(), head })
    };
    if repo.root.join(".gitmodules").exists() {
        for (path, commit) in gitlinks(&git, &start.tree)? {
            if find_submodule(&git, &repo.root, &path, &commit)?.is_none() {
                notices.push(format!("the submodule {path} will be empty; `git submodule update --init` fetches it"));
            }
        }
    }
    Ok((Origin { checkout: path_text(&repo.root), branch, start }, notices))
}

/// A task of this name could not have its branch.
pub fn branch_exists(places: &Places, id: &str) -> Result<bool> {
    let git = Git::guarded(&own_env(), &places.repo()?.common_dir)?;
    let taken = git.text(&["for-each-ref", "--format=%(refname:strip=2)", "refs/heads/tenon"])?;
    if taken.lines().any(|name| name == "tenon") {
        bail!("the branch `tenon` keeps git from making branches such as `tenon/{id}`; rename it with `git branch -m`");
    }
    let branch = branch_of(id);
    Ok(taken.lines().filter_map(|name| name.strip_prefix(&branch)).any(|rest| rest.is_empty() || rest.starts_with('/')))
}

/// The version of the user's git, if Tenon can work and commit with it.
pub fn usable_git(places: &Places) -> Result<String> {
    let folder = places.repo.as_ref().map_or(std::path::Path::new("/"), |repo| &repo.root);
    check_git(&Git::as_user(&own_env(), folder)?, false)
}

fn check_git(git: &Git, review_only: bool) -> Result<String> {
    let version = git.text(&["version"])?;
    if release_in(&version) < OLDEST_GIT {
        bail!("Tenon needs git {}.{} or later, and found {version}; install a newer one", OLDEST_GIT.0, OLDEST_GIT.1);
    }
    for who in ["GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"].into_iter().filter(|_| !review_only) {
        let output = git.clone().with("LC_ALL", "C").attempt(&["var", who], &[])?;
        match complaint(&output) {
            _ if output.status.success() => {}
            why if why.contains("ident") => bail!(
                "git does not know who you are, so the task could not be committed; \
                 run `git config --global user.name NAME` and `git config --global user.email ADDRESS`"
            ),
            why => bail!("git cannot work here: {why}"),
        }
    }
    Ok(version)
}

fn current_branch(git: &Git) -> Result<Option<String>> {
    Ok(git.answer(&["symbolic-ref", "-q", "HEAD"])?.and_then(|name| local(&name)))
}

fn local(full_name: &str) -> Option<String> {
    full_name.strip_prefix("refs/heads/").map(str::to_owned)
}

/// The branch that is named, or else the present one if the task starts somewhere on it.
fn base_branch(
    git: &Git,
    name: &str,
    from: &Revision,
    current: Option<String>,
    head: &Revision,
) -> Result<Option<String>> {
    let full = git.answer(&["rev-parse", "-q", "--verify", "--symbolic-full-name", "--end-of-options", name])?;
    Ok(match full.and_then(|name| local(&name)) {
        Some(branch) => Some(branch),
        None if git.is_ancestor(&from.commit, &head.commit)? => current,
        None => None,
    })
}

fn has_uncommitted_work(git: &Git) -> Result<bool> {
    // Tenon's own config is read from the checkout, so it is never left out.
    let args = ["status", "--porcelain", "--untracked-files=normal", "--no-renames", "--", ":(exclude).tenon"];
    Ok(!git.run(&args)?.is_empty())
}

/// A named branch since it left this one; this branch since it left a named one that is behind it;
/// the uncommitted work; or, with none, this branch since it left the main one.
fn under_review(git: &Git, repo: &Repo, head: Revision, named: Option<Revision>) -> Result<Start> {
    let since = |tip: &Revision, other: &str| -> Result<Option<Start>> {
        let Some(fork) = git.answer(&["merge-base", &tip.commit, other])? else { return Ok(None) };
        let base = git.revision(&fork)?.filter(|base| base.tree != tip.tree);
        Ok(base.map(|base| Start { head: tip.clone(), tree: tip.tree.clone(), base }))
    };
    let start = match named {
        Some(named) if named == head => None,
        Some(named) if git.is_ancestor(&named.commit, &head.commit)? => since(&head, &named.commit)?,
        Some(named) => Some(
            since(&named, &head.commit)?
                .context("that branch has no changes from a commit that it shares with this one")?,
        ),
        None => {
            let tree = uncommitted_tree(git, repo)?;
            (tree != head.tree).then(|| Start { head: head.clone(), tree, base: head.clone() })
        }
    };
    if let Some(start) = start {
        return Ok(start);
    }
    for main in ["refs/remotes/origin/HEAD", "refs/heads/main", "refs/heads/master"] {
        if let Some(start) = git.revision(main)?.map(|main| since(&head, &main.commit)).transpose()?.flatten() {
            return Ok(start);
        }
    }
    bail!(
        "there is nothing to review: no uncommitted work, and no commit beyond the main branch; name a branch with --from"
    )
}

/// The checkout's files as a tree, through a copy of the user's index.
fn uncommitted_tree(git: &Git, repo: &Repo) -> Result<String> {
    let scratch = crate::places::private_temp("tenon.", &std::env::temp_dir())?;
    let (own, copy) = (git.text(&["rev-parse", "--git-path", "index"])?, scratch.path().join("index"));
    let own = repo.root.join(path_of(&own));
    if own.exists() {
        files::copy(&own, &copy)?;
    }
    let git = git.clone().with("GIT_INDEX_FILE", copy).set(&["core.splitIndex=false"]);
    git.run(&["add", "--update"])?;
    let new = git.names(&["ls-files", "-z", "--others", "--exclude-standard"])?;
    let new = new.iter().filter(|path| !path.ends_with('/') && !path.starts_with(".tenon/"));
    git.feed(&["update-index", "-z", "--add", "--replace", "--stdin"], &joined(new))?;
    git.text(&["write-tree"])
}
