//! Entry points for the fuzzer.

use super::caches::{go_files, index_file, locked_crates, npm_files, without_logins};
use super::reach::{Reach, Reaches};
use crate::engine::{Patterns, Scope};

/// A file, then patterns, one a line. The sandbox closes no folder in which the patterns open a file.
pub fn patterns(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let Some((file, patterns)) = text.split_once('\n') else { return };
    let scope = Scope { writes: patterns.lines().map(str::to_owned).collect(), ..Scope::default() };
    let (Ok(patterns), Ok(reaches)) = (Patterns::new(&scope.writes), Reaches::new(&scope.writes)) else { return };
    _ = scope.fence().map(|fence| fence.create(file));
    if patterns.covers(file) && !file.split('/').any(str::is_empty) {
        file.match_indices('/').for_each(|(at, _)| assert_ne!(reaches.below(&file[..at]), Reach::Nothing));
    }
}

pub fn lock_file(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    locked_crates(&text)
        .map(|(name, _)| index_file(name))
        .chain(npm_files(&text))
        .chain(go_files(&text))
        .for_each(drop);
    let [with, without] = ["//host/:_authToken=a", ""].map(|login| without_logins(&format!("{text}\n{login}")));
    assert_eq!(with, without);
}
