//! Reads the patch that git prints.

use std::io::{BufRead, Read};

use anyhow::{Result, ensure};
use unicode_width::UnicodeWidthStr;

use super::{Diff, DiffLine, File, Kind};
use crate::text::{is_hidden, visible};
use crate::ui::widgets::line::is_plain;

const TAB_STOP: usize = 4;
const MOST_MIB: u64 = 64;
const MOST_LINES: usize = 1_000_000;

impl Diff {
    /// Stops reading as soon as the patch is past a limit.
    pub fn read(patch: impl BufRead) -> Result<Self> {
        let (mut diff, mut patch, mut buffer) = (Self::default(), Read::take(patch, (MOST_MIB << 20) + 1), Vec::new());
        let (mut old, mut new) = (0u32, 0u32);
        loop {
            buffer.clear();
            let (count, next) = (patch.read_until(b'\n', &mut buffer)?, diff.lines.len());
            ensure!(
                patch.limit() > 0 && next <= MOST_LINES,
                "The diff is over the limit of {MOST_MIB} MiB or a million lines. \
                 Read it with `tenon diff`, and answer with `tenon approve` or `tenon reject`."
            );
            if count == 0 {
                diff.pair_lines();
                return Ok(diff);
            }
            let line = buffer.strip_suffix(b"\n").unwrap_or(&buffer);
            if let Some(names) = line.strip_prefix(b"diff --git ") {
                diff.files.push(File::named(names, next));
                continue;
            }
            let index = diff.files.len().wrapping_sub(1);
            let Some(file) = diff.files.last_mut() else { continue };
            let (kind, text) = match line.split_first() {
                Some((b'@', _)) => (Kind::Hunk, line),
                _ if file.lines.is_empty() => {
                    file.read_header(line);
                    continue;
                }
                Some((b' ', text)) => (Kind::Same, text),
                Some((b'+', text)) => (Kind::Added, text),
                Some((b'-', text)) => (Kind::Removed, text),
                Some((b'\\', text)) => (Kind::Remark, text.trim_ascii()),
                _ => continue,
            };
            let (text, has_hidden) = shown(text);
            if kind == Kind::Hunk {
                let mut starts = text.split(' ').skip(1).map(|range| range.get(1..)?.split(',').next()?.parse().ok());
                (old, new) = (starts.next().flatten().unwrap_or(0), starts.next().flatten().unwrap_or(0));
            }
            diff.lines.push(DiffLine { kind, file: index, old, new, text, has_hidden, partner: None });
            old = old.saturating_add(matches!(kind, Kind::Same | Kind::Removed).into());
            new = new.saturating_add(matches!(kind, Kind::Same | Kind::Added).into());
            file.added += usize::from(kind == Kind::Added);
            file.removed += usize::from(kind == Kind::Removed);
            file.adds_hidden |= has_hidden && kind == Kind::Added;
            file.lines.end = next + 1;
        }
    }

    /// Pairs each run of removed lines with the added lines that follow it.
    fn pair_lines(&mut self) {
        let mut waiting = std::collections::VecDeque::new();
        for index in 0..self.lines.len() {
            match self.lines[index].kind {
                Kind::Removed => waiting.push_back(index),
                Kind::Added => {
                    if let Some(removed) = waiting.pop_front() {
                        (self.lines[removed].partner, self.lines[index].partner) = (Some(index), Some(removed));
                    }
                }
                Kind::Hunk | Kind::Same => waiting.clear(),
                Kind::Remark => {}
            }
        }
    }
}

impl File {
    /// From `a/NAME b/NAME`. The two differ only in a rename, whose headers then give the name.
    fn named(names: &[u8], first_line: usize) -> Self {
        let second = unquote(names.get(names.len() / 2 + 1..).unwrap_or_default());
        let mode = Some(String::new());
        let mut file =
            Self { old_mode: mode.clone(), new_mode: mode, lines: first_line..first_line, ..Self::default() };
        file.set_path(second.strip_prefix(b"b/").unwrap_or(&second).to_vec());
        file
    }

    fn set_path(&mut self, raw: Vec<u8>) {
        (self.path, self.raw_path) = (String::from_utf8_lossy(&raw).into_owned(), raw);
    }

    fn read_header(&mut self, line: &[u8]) {
        let after = |prefix: &str| line.strip_prefix(prefix.as_bytes());
        let text = |prefix: &str| after(prefix).map(|rest| String::from_utf8_lossy(&unquote(rest)).into_owned());
        if let Some(mode) = text("new file mode ") {
            (self.old_mode, self.new_mode) = (None, Some(mode));
        } else if let Some(mode) = text("deleted file mode ") {
            (self.old_mode, self.new_mode) = (Some(mode), None);
        } else if let Some(mode) = text("old mode ") {
            self.old_mode = Some(mode);
        } else if let Some(mode) = text("new mode ") {
            self.new_mode = Some(mode);
        } else if let Some(from) = text("rename from ") {
            self.renamed_from = Some(from);
        } else if let Some(to) = after("rename to ") {
            self.set_path(unquote(to));
        } else if let Some(index) = text("index ") {
            let mut words = index.rsplit("..").next().unwrap_or_default().split(' ');
            self.blob = words.next().unwrap_or_default().to_owned();
            if let Some(mode) = words.next() {
                (self.old_mode, self.new_mode) = (Some(mode.to_owned()), Some(mode.to_owned()));
            }
        } else if after("Binary files ").or(after("GIT binary patch")).is_some() {
            self.binary = true;
        }
    }
}

/// Undoes git's C-style quoting of a name.
fn unquote(name: &[u8]) -> Vec<u8> {
    let Some(quoted) = name.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\"")) else { return name.to_vec() };
    let (mut plain, mut bytes) = (Vec::new(), quoted.iter().copied());
    while let Some(byte) = bytes.next() {
        plain.push(match (byte == b'\\').then(|| bytes.next()).flatten() {
            None => byte,
            Some(first @ b'0'..=b'3') => bytes.by_ref().take(2).fold(first & 7, |sum, digit| sum << 3 | digit & 7),
            Some(letter) => b"abtnvfr".iter().position(|&it| it == letter).map_or(letter, |at| 7 + at as u8),
        });
    }
    plain
}

/// A line as it is drawn, and whether that spells out hidden characters. The CR of a CRLF is shown but not counted.
fn shown(bytes: &[u8]) -> (String, bool) {
    let text = String::from_utf8_lossy(bytes);
    if is_plain(bytes) {
        return (text.into_owned(), false);
    }
    let (text, ending) = text.strip_suffix('\r').map_or((&*text, ""), |text| (text, "␍"));
    let (mut line, mut column) = (String::with_capacity(text.len() + 16), 0);
    for (at, piece) in visible(text).split('\t').enumerate() {
        let gap = if at == 0 { 0 } else { TAB_STOP - column % TAB_STOP };
        line.extend(std::iter::repeat_n(' ', gap));
        line.push_str(piece);
        column += gap + piece.width();
    }
    (line + ending, text.contains(is_hidden))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const PATCH: &str = "diff --git a/a b.txt b/a b.txt\nindex 11..22 100644\n--- a/a b.txt\t\n+++ b/a b.txt\t\n\
        @@ -4,3 +4,3 @@ fn f\n same\n--- old\n+++ new\u{202e}\n \tend\r\n\\ No newline at end of file\n\
        diff --git \"a/\\352\\260\\200\\n\" \"b/\\352\\260\\200\\n\"\nnew file mode 100755\nindex 00..33\nBinary files differ\n\
        diff --git a/x b/longer\nsimilarity index 100%\nrename from x\nrename to longer\n";

    #[test]
    fn reads_names_modes_and_lines_that_look_like_headers() {
        let diff = Diff::read(PATCH.as_bytes()).unwrap();
        let files: Vec<_> = diff.files.iter().map(|it| (it.letter(), it.path.as_str(), it.added, it.binary)).collect();
        assert_eq!(files, [("M", "a b.txt", 1, false), ("A", "가\n", 0, true), ("R", "longer", 0, false)]);
        let lines: Vec<_> = diff.lines[1..5].iter().map(|it| (it.old, it.new, it.text.as_str(), it.partner)).collect();
        let expected = [
            (4, 4, "same", None),
            (5, 5, "-- old", Some(3)),
            (6, 5, "++ new<U+202E>", Some(2)),
            (6, 6, "    end␍", None),
        ];
        assert_eq!(lines, expected);
        assert!(diff.files[0].adds_hidden && !diff.lines[4].has_hidden);
    }

    #[test]
    fn a_patch_is_read_up_to_each_limit_and_no_further() {
        let head = &b"diff --git a/a b/a\n@@ -0,0 +1 @@\n"[..];
        let lines = |count: usize| Diff::read(head.chain("+\n".repeat(count).as_bytes()));
        assert_eq!(lines(MOST_LINES - 1).unwrap().lines.len(), MOST_LINES);
        assert!(lines(MOST_LINES).unwrap_err().to_string().contains("over the limit"));
        let bytes = |count: u64| Diff::read(std::io::BufReader::new(std::io::repeat(b'x').take(count)));
        assert!(bytes(MOST_MIB << 20).is_ok() && bytes(u64::MAX).is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_damaged_patch_gives_only_safe_lines(damage in prop::collection::vec((0..PATCH.len(), any::<u8>()), 0..12)) {
            let mut patch = PATCH.as_bytes().to_vec();
            damage.into_iter().for_each(|(at, byte)| patch[at] = byte);
            let diff = Diff::read(&patch[..]).unwrap();
            prop_assert!(diff.files.iter().flat_map(|file| diff.lines_of(file)).all(|line| !line.text.contains(char::is_control)));
        }
    }
}
