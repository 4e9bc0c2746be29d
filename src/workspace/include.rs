//! Ignored files that the user wants in every checkout. They always come from the user's own.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::Result;

use super::git::{Git, NO_HOOKS};
use super::name::{fields, folders_above, path_of};
use super::{Site, files};

const LIST: &str = ".worktreeinclude";

/// The files that match `.worktreeinclude` and that git ignores.
pub(super) fn listed(site: &Site) -> Result<BTreeSet<String>> {
    let source = site.user_checkout();
    if !source.join(LIST).is_file() {
        return Ok(BTreeSet::new());
    }
    let git = Git::as_user(&site.env, &source)?.set(&NO_HOOKS);
    let matching = git.run(&["ls-files", "-z", "--others", "--ignored", "--exclude-from", LIST])?;
    let ignored = git.ask(&["check-ignore", "-z", "--no-index", "--stdin"], &matching)?.unwrap_or_default();
    Ok(fields(&ignored).filter(|path| !path.ends_with('/')).collect())
}

/// Makes each path in `to` what it is in `from`. A link that would lead nowhere becomes a copy.
pub(super) fn copy<'a>(from: &Path, to: &Path, paths: impl IntoIterator<Item = &'a String>) -> Result<()> {
    for path in paths {
        let (source, target) = (from.join(path_of(path)), to.join(path_of(path)));
        let link = source.read_link().ok().filter(|_| !files::leads_outside(from, path));
        let link = link.filter(|link| target.with_file_name(link).exists() || !source.is_file());
        let wanted = source.metadata().ok().filter(fs::Metadata::is_file);
        let stamp = |file: &fs::Metadata| (file.len(), file.modified().ok(), file.permissions());
        if link.is_none() && wanted.as_ref().map(stamp) == files::inspect(to, path).as_ref().map(stamp) {
            continue;
        }
        for folder in folders_above(path).map(|folder| to.join(path_of(folder))) {
            if !files::is_folder(&folder) {
                files::remove(&folder)?;
                fs::create_dir(&folder)?;
            }
        }
        files::remove(&target)?;
        match link {
            Some(link) => symlink(link, target)?,
            None if wanted.is_some() => files::copy(&source, &target)?,
            None => {}
        }
    }
    Ok(())
}
