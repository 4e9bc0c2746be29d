//! File names as text. Git's names are bytes; the engine's are strings, in which a byte that is not
//! UTF-8 is written `\xNN`. So that this can be undone, a backslash before an `x` is written `\x5c`.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

pub fn path_text(path: &Path) -> String {
    escape(path.as_os_str().as_bytes())
}

pub fn path_of(text: &str) -> PathBuf {
    OsString::from_vec(unescape(text)).into()
}

pub(super) fn escape(bytes: &[u8]) -> String {
    if let Ok(text) = str::from_utf8(bytes)
        && !text.contains('\\')
    {
        return text.to_owned();
    }
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(&chunk.valid().replace("\\x", "\\x5cx"));
        text.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02x}")));
    }
    text
}

pub(super) fn unescape(text: &str) -> Vec<u8> {
    let mut parts = text.split("\\x");
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        let byte = part.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        match byte.filter(|&byte| byte == b'\\' || !byte.is_ascii()) {
            Some(byte) => bytes.extend([byte].into_iter().chain(part[2..].bytes())),
            None => bytes.extend("\\x".bytes().chain(part.bytes())),
        }
    }
    bytes
}

/// The fields of git's `-z` output.
pub(super) fn fields(output: &[u8]) -> impl Iterator<Item = String> {
    let mut start = 0;
    memchr::memchr_iter(0, output).map(move |end| escape(&output[std::mem::replace(&mut start, end + 1)..end]))
}

/// Names as git's `-z` input.
pub(super) fn joined<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> Vec<u8> {
    names.into_iter().flat_map(|name| unescape(name.as_ref()).into_iter().chain([0])).collect()
}

/// The folders above a path, outermost first.
pub(super) fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(at, _)| &path[..at])
}

/// A path's folder, which is empty at the top, and its last part.
pub(super) fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn only_what_must_be_escaped_is() {
        assert_eq!(escape("가/a\\b.txt".as_bytes()), "가/a\\b.txt");
        assert_eq!(escape(b"caf\xe9"), "caf\\xe9");
        assert_eq!(escape(b"caf\\xe9"), "caf\\x5cxe9");
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Config::default() })]

        #[test]
        fn escaping_loses_nothing(bytes in prop::collection::vec(prop::sample::select(b"\\\\x5ce9+\xe9\xc3\xa9"), 0..12)) {
            prop_assert_eq!(unescape(&escape(&bytes)), bytes);
        }

        #[test]
        fn any_text_can_be_unescaped(text in r"[\\x5cf가+]{0,10}") {
            prop_assert!(unescape(&text).len() <= text.len());
        }
    }
}
