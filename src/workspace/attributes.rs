//! Keeping a role's `.gitattributes` from starting a filter or changing what git reads.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::Result;

use super::git::Git;

/// The first release that can read attributes from a tree instead of from the files.
const READS_FROM_A_TREE: (u32, u32) = (2, 41);

/// Git that obeys the attributes of `tree`, which a person has accepted. An older git cannot be
/// told that, so it is at least kept from every filter that the project does not already use.
pub(super) fn trusting(git: &Git, common_dir: &Path, tree: &str) -> Result<Git> {
    let git = git.clone().without("GIT_ATTR_SOURCE").muting([]);
    if git.release()? >= READS_FROM_A_TREE {
        return Ok(git.with("GIT_ATTR_SOURCE", tree));
    }
    let keys = git.answer(&["config", "--name-only", "--get-regexp", r"^filter\."])?.unwrap_or_default();
    let mut filters: BTreeSet<_> =
        keys.lines().filter_map(|key| Some(key.strip_prefix("filter.")?.rsplit_once('.')?.0)).collect();
    if !filters.is_empty() {
        let in_tree = git.clone().with("GIT_INDEX_FILE", "tenon-no-index");
        let search =
            ["grep", "-h", "--text", "--no-color", "-F", "filter=", tree, "--", ":(top,glob)**/.gitattributes"];
        let mut rules = in_tree.answer(&search)?.unwrap_or_default();
        for file in [git.personal_file("core.attributesFile", "attributes")?, common_dir.join("info/attributes")] {
            rules = format!("{rules}\n{}", String::from_utf8_lossy(&fs::read(file).unwrap_or_default()));
        }
        rules
            .split_whitespace()
            .filter_map(|word| word.strip_prefix("filter="))
            .for_each(|used| _ = filters.remove(used));
    }
    Ok(git.muting(filters))
}
