//! File operations in folders that others have written, which never follow a symbolic link.

use std::fs::{self, File, Metadata};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;
use walkdir::os::unix::MetadataExt;

use super::name::{folders_above, path_of, path_text};
use crate::places::{self, create_private};

/// What is at a path below `root`. A path that leads through a link holds nothing.
pub fn inspect(root: &Path, path: &str) -> Option<Metadata> {
    let reached = folders_above(path).all(|folder| is_folder(&root.join(path_of(folder))));
    root.join(path_of(path)).symlink_metadata().ok().filter(|_| reached)
}

/// Something that git can track is there: a file or a link.
pub fn is_file(root: &Path, path: &str) -> bool {
    inspect(root, path).is_some_and(|found| found.is_file() || found.is_symlink())
}

pub fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

pub fn remove(path: &Path) -> Result<()> {
    places::remove(path).with_context(|| format!("cannot remove {}", path.display()))
}

pub fn remove_below(root: &Path, path: &str) -> Result<()> {
    let path = path.trim_end_matches('/');
    inspect(root, path).map_or(Ok(()), |_| remove(&root.join(path_of(path))))
}

/// Moves something from `root` to the same path below `kept`, beside any that went there before.
pub fn set_aside(root: &Path, path: &str, kept: &Path) -> Result<()> {
    if inspect(root, path).is_none() {
        return Ok(());
    }
    let mut round = 1;
    while !is_vacant(&kept.join(round.to_string()), path) {
        round += 1;
    }
    let (from, to) = (root.join(path_of(path)), kept.join(round.to_string()).join(path_of(path)));
    create_private(to.parent().unwrap_or(kept))?;
    fs::rename(&from, &to).with_context(|| format!("cannot move {} to {}", from.display(), to.display()))
}

fn is_vacant(root: &Path, path: &str) -> bool {
    inspect(root, path).is_none() && folders_above(path).all(|folder| !is_file(root, folder))
}

/// Replaces a file in one step.
pub fn replace(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    let draft = path.with_added_extension("new");
    remove(&draft)?;
    let written = fs::write(&draft, bytes).and_then(|()| fs::rename(&draft, path));
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// Copies a file with its time, which git and build tools go by.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    let copied = fs::copy(from, to).and_then(|_| File::open(to)?.set_modified(from.metadata()?.modified()?));
    copied.with_context(|| format!("cannot copy {} to {}", from.display(), to.display()))
}

/// Opens the file that guards a folder's contents. It is not yet locked.
pub fn lock_file(path: &Path) -> Result<File> {
    let opened = create_private(path.parent().unwrap_or(path))
        .and_then(|()| File::options().read(true).append(true).create(true).open(path));
    opened.with_context(|| format!("cannot open {}", path.display()))
}

pub fn lock(path: &Path) -> Result<File> {
    let file = lock_file(path)?;
    file.lock().with_context(|| format!("cannot lock {}", path.display()))?;
    Ok(file)
}

/// What a folder holds, if it can be read.
pub fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// The files and links below `root`, and each `.git` as one entry. `wanted` picks among their names;
/// all that is in a folder which it picks is taken.
pub fn walk(root: &Path, wanted: impl Fn(&[u8]) -> bool) -> Vec<String> {
    let (mut found, mut folders) = (Vec::new(), vec![(PathBuf::new(), false)]);
    while let Some((folder, whole)) = folders.pop() {
        for entry in fs::read_dir(root.join(&folder)).into_iter().flatten().flatten() {
            let (name, Ok(kind)) = (entry.file_name(), entry.file_type()) else { continue };
            let taken = whole || wanted(name.as_encoded_bytes());
            if kind.is_dir() && name != ".git" {
                folders.push((folder.join(name), taken));
            } else if taken && (kind.is_file() || kind.is_symlink() || kind.is_dir()) {
                found.push(path_text(&folder.join(name)));
            }
        }
    }
    found
}

/// The bytes that a file or folder takes on disk.
pub fn size(path: &Path) -> u64 {
    let found = WalkDir::new(path).follow_root_links(false).into_iter().flatten();
    found.filter_map(|entry| entry.metadata().ok()).map(|it| it.blocks() * 512).sum()
}

/// The path is a link that leads out of `root`, by its spelling or through other links.
pub fn leads_outside(root: &Path, path: &str) -> bool {
    let link = root.join(path_of(path));
    let Ok(target) = link.read_link() else { return false };
    let depth = target.components().try_fold(folders_above(path).count(), |depth, part| match part {
        Component::Normal(_) => Some(depth + 1),
        Component::CurDir => Some(depth),
        Component::ParentDir => depth.checked_sub(1),
        Component::RootDir | Component::Prefix(_) => None,
    });
    let resolved = link.canonicalize().ok().zip(root.canonicalize().ok());
    depth.is_none() || resolved.is_some_and(|(target, root)| !target.starts_with(root))
}
