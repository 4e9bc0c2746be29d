//! The entry point for the fuzzer.

use super::{diff, git, name};

pub fn git_output(bytes: &[u8]) {
    let whole_fields = &bytes[..memchr::memrchr(0, bytes).map_or(0, |last| last + 1)];
    assert_eq!(name::joined(name::fields(bytes)), whole_fields);
    diff::parse(&mut name::fields(bytes).peekable());
    let text = String::from_utf8_lossy(bytes);
    assert!(name::unescape(&text).len() <= text.len());
    git::release_in(&text);
}
