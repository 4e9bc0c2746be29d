//! What gates and hooks leave in a checkout of the pool. It makes the next build quick, but nothing
//! can tell whether it still follows from the tree, so a checkout knows when some is another tree's.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anyhow::Result;

use super::checkout::Checkout;
use super::diff::{self, ChangeKind};
use super::files;
use super::furnish::Order;
use super::index::Index;
use super::name::{folders_above, path_of, path_text, split};
use super::record::{Record, Setup, state_of};

/// Quicker to make again than to run the gates twice for.
const TRIFLES: [&str; 4] = ["__pycache__", ".coverage", ".pytest_cache", ".ruff_cache"];

/// Where `setup` has built the project's own sources, as `npm ci` does through a `prepare` script.
const BUILT_BY_SETUP: [&str; 5] = ["build", "dist", "lib", "out", "target"];

/// Whether output from other trees may stay.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Warmth {
    Warm,
    Cold,
}

/// Removes the output that may not meet the tree which the checkout now holds in place of `before`.
pub(super) fn thin(checkout: &Checkout, record: &mut Record, order: &Order, before: &str) -> Result<()> {
    let Some(warmth) = order.warmth else { return Ok(()) };
    // What `setup` makes could not be told from what was there.
    let awaits_setup = order.setup.is_some() && record.setup.is_none();
    // On one tree, what a gate leaves is there for the next.
    let may_all_stay = record.output_of.is_some() || (warmth == Warmth::Warm && before == order.tree);
    if may_all_stay && !awaits_setup {
        return Ok(());
    }
    let is_cold = warmth == Warmth::Cold || awaits_setup;
    let mut carries_over = record.setup.as_ref().is_some_and(|setup| holds_output(checkout, setup, order.tree));
    if carries_over && is_cold {
        (record.setup, record.leftovers, carries_over) = (None, BTreeMap::new(), false);
        record.save(&checkout.home)?;
    }
    // Few build tools remove what they made of a source that is gone. One that tags its folder keeps track.
    let loses_files = || {
        let changes = diff::changes(&checkout.git, before, order.tree).ok();
        changes.is_none_or(|changes| changes.iter().any(|change| change.kind == ChangeKind::Deleted))
    };
    let output = unclaimed(checkout, record)?;
    let is_suspect = !output.is_empty() && !is_cold && loses_files();
    for entry in output {
        let path = checkout.root.join(path_of(&entry));
        if is_cold || is_trifle(&entry) || (is_suspect && !path.join("CACHEDIR.TAG").exists()) {
            files::remove_below(&checkout.root, &entry)?;
        } else {
            // An empty folder goes too.
            carries_over |= fs::remove_dir(path).is_err();
        }
    }
    record.output_of = (!carries_over).then(|| order.tree.to_owned());
    Ok(())
}

/// What `setup` has just made beside its dependency folders, each with a digest of how it left it.
pub(super) fn made_by_setup(checkout: &Checkout, record: &Record) -> Result<BTreeMap<String, String>> {
    let made = unclaimed(checkout, record)?.into_iter().filter(|entry| !is_trifle(entry));
    Ok(made.map(|entry| (entry.clone(), state_of(&checkout.root, &entry))).collect())
}

/// What `setup` made includes a build of another tree: its own, or a gate's.
fn holds_output(checkout: &Checkout, setup: &Setup, tree: &str) -> bool {
    setup.made.iter().flatten().any(|(entry, left)| {
        (setup.tree != tree && BUILT_BY_SETUP.contains(&name_of(entry))) || *left != state_of(&checkout.root, entry)
    })
}

fn is_trifle(entry: &str) -> bool {
    TRIFLES.contains(&name_of(entry))
}

fn name_of(entry: &str) -> &str {
    split(entry.trim_end_matches('/')).1
}

/// What is neither tracked, nor included, nor `setup`'s. A folder of nothing else is one entry, which ends in `/`.
fn unclaimed(checkout: &Checkout, record: &Record) -> Result<Vec<String>> {
    let of_setup =
        record.setup.iter().flat_map(|it| it.installed.keys().chain(it.made.iter().flat_map(BTreeMap::keys)));
    let claimed: BTreeSet<_> = record.included.iter().chain(of_setup).map(|path| path.trim_end_matches('/')).collect();
    let (mut unclaimed, mut pending) = (Vec::new(), untracked(checkout)?);
    while let Some(entry) = pending.pop() {
        let name = entry.trim_end_matches('/');
        if folders_above(name).chain([name]).any(|part| claimed.contains(part)) {
            continue;
        }
        if entry.ends_with('/') && claimed.range(entry.as_str()..).next().is_some_and(|path| path.starts_with(&entry)) {
            pending.extend(files::entries(&checkout.root.join(path_of(name))).filter_map(|inner| {
                let ending = if files::is_folder(&inner) { "/" } else { "" };
                Some(format!("{entry}{}{ending}", path_text(inner.file_name()?.as_ref())))
            }));
        } else {
            unclaimed.push(entry);
        }
    }
    Ok(unclaimed)
}

/// Ignored or not, and in submodules too.
fn untracked(checkout: &Checkout) -> Result<Vec<String>> {
    let Some((tree, file)) = Index::kept(&checkout.home) else { return Ok(Vec::new()) };
    let mut found = checkout.draft(Some(&file))?.git.names(&["ls-files", "-z", "--others", "--directory"])?;
    for inner in checkout.submodules(&tree)?.iter().filter(|inner| inner.checkout.is_filled()) {
        found.extend(untracked(&inner.checkout)?.iter().map(|path| format!("{}/{path}", inner.path)));
    }
    Ok(found)
}
