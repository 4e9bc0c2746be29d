//! Entry points for the fuzzer.

use super::diff::{Diff, callout, highlight};
use super::keys::Key;
use super::widgets::doc::Doc;

pub fn patch(bytes: &[u8]) {
    let Ok(diff) = Diff::read(bytes) else { return };
    for file in &diff.files {
        callout::callouts(&diff, file);
        for (index, line) in file.lines.clone().zip(diff.lines_of(file)) {
            assert!(!line.text.contains(char::is_control));
            assert!(highlight::changed_words(&diff, index).into_iter().all(|word| line.text.get(word).is_some()));
        }
    }
}

/// Any text, as a key's name and as what the interface wraps.
pub fn prose(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    text.split(' ').for_each(|word| _ = word.parse::<Key>().map(|key| key.to_string()));
    let mut doc = Doc::default();
    doc.markdown(&text);
    doc.output(&text);
    for width in [0, 1, 2, 7, 40] {
        for row in doc.rows(width) {
            assert!(!row.text().contains(char::is_control));
            row.cut(3);
        }
    }
}
