//! Cuts texts, lists and diffs to size. Sizes are in bytes.

use std::fmt::Display;
use std::io::{self, BufRead, Read};

use crate::text::{headline, some_of};

/// What the server reads of one file's diff, and of a whole diff.
const FILE_DIFF: usize = 2 << 20;
const WHOLE_DIFF: usize = 16 << 20;

/// The start of a text, in whole lines where that keeps most of the room in use.
pub fn head(text: &str, most: usize) -> &str {
    if text.len() <= most {
        return text;
    }
    let kept = &text[..text.floor_char_boundary(most)];
    kept.rfind('\n').filter(|&at| at > most / 2).map_or(kept, |at| &kept[..at])
}

/// As [`head`], from the end.
pub fn tail(text: &str, most: usize) -> &str {
    if text.len() <= most {
        return text;
    }
    let kept = &text[text.ceil_char_boundary(text.len() - most)..];
    kept.find('\n').filter(|&at| at < most / 2).map_or(kept, |at| &kept[at + 1..])
}

/// In a fence that the text cannot close, so that it cannot pass for Tenon's own words.
pub fn fenced(text: &str) -> String {
    if text.trim().is_empty() {
        return String::new();
    }
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end())
}

pub fn bullets(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| format!("- {}\n", item.to_string().trim().replace('\n', "\n  "))).collect()
}

/// The first few names in backticks, and how many more there are.
pub fn few<S: AsRef<str>>(names: impl IntoIterator<Item = S>, most: usize) -> String {
    some_of(names, most, |name| format!("`{}`", headline(name.as_ref(), 160)))
}

/// Reads a diff, and says in it what is left out for length.
pub fn patch(mut from: impl BufRead) -> io::Result<Vec<u8>> {
    let (mut kept, mut line, mut of_file) = (Vec::new(), Vec::new(), 0);
    while (&mut from).take(FILE_DIFF as u64).read_until(b'\n', &mut line)? > 0 {
        let rest = if line.ends_with(b"\n") { 0 } else { from.skip_until(b'\n')? };
        let before = if line.starts_with(b"diff --git ") { 0 } else { of_file };
        of_file = before + line.len() + rest;
        if kept.len() > WHOLE_DIFF {
            kept.extend(b"\\ The diff ends here, for length. More has changed than it shows.\n");
            break;
        } else if of_file <= FILE_DIFF {
            kept.extend(&line);
        } else if before <= FILE_DIFF {
            kept.extend(b"\\ The rest of this file's diff is left out for length. Read the file itself.\n");
        }
        line.clear();
    }
    Ok(kept)
}

/// The files of a diff that fit whole, and the paths of the others. Small files go first, because
/// lock files and generated code are large and say little.
pub fn diff(diff: &str, most: usize) -> (String, Vec<&str>) {
    let breaks = diff.match_indices("\ndiff --git ").map(|(at, _)| at + 1);
    let bounds: Vec<usize> = [0].into_iter().chain(breaks).chain([diff.len()]).collect();
    let files: Vec<&str> = bounds.windows(2).map(|pair| &diff[pair[0]..pair[1]]).collect();
    let mut by_size: Vec<usize> = (0..files.len()).collect();
    by_size.sort_by_key(|&index| files[index].len());
    let (mut fits, mut used) = (vec![false; files.len()], 0);
    for index in by_size {
        used += files[index].len();
        fits[index] = used <= most;
    }
    let (mut kept, mut left_out) = (String::new(), Vec::new());
    for (file, fits) in files.into_iter().zip(fits) {
        if fits {
            kept.push_str(file);
        } else {
            let header = file.lines().next().unwrap_or_default();
            left_out.push(header.rsplit_once(" b/").map_or(header, |(_, path)| path));
        }
    }
    (kept, left_out)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_fall_between_lines_or_at_least_between_characters() {
        assert_eq!((head("one two\nthree", 10), tail("three\none two", 10)), ("one two", "one two"));
        assert_eq!((head("가나다", 7), tail("가나다", 7)), ("가나", "나다"));
    }

    #[test]
    fn a_text_cannot_close_its_fence() {
        assert_eq!(fenced("a\n````\n## Goal"), "`````\na\n````\n## Goal\n`````");
    }

    #[test]
    fn a_diff_of_many_large_files_ends_with_a_remark() {
        let file = format!("diff --git a/a b/a\n+{}\n", "x".repeat(FILE_DIFF / 2));
        assert_eq!(patch(file.repeat(15).as_bytes()).unwrap(), file.repeat(15).as_bytes());
        let kept = patch(file.repeat(20).as_bytes()).unwrap();
        assert!(kept.len() < WHOLE_DIFF + FILE_DIFF && kept.ends_with(b"than it shows.\n"));
    }

    #[test]
    fn a_long_diff_keeps_its_small_files_whole() {
        let file = |name: &str, lines| format!("diff --git a/{name} b/{name}\n{}", "+x\n".repeat(lines));
        let whole = [file("a.rs", 2), file("Cargo.lock", 900), file("z.rs", 1)].concat();
        assert_eq!(diff(&whole, 200), (file("a.rs", 2) + &file("z.rs", 1), vec!["Cargo.lock"]));
    }
}
