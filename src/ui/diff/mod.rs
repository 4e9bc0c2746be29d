//! A diff as the review screen reads it: parsed, with what deserves a second look called out.

pub mod callout;
pub mod highlight;
mod parse;

use std::ops::Range;

#[derive(Debug, Default)]
pub struct Diff {
    pub files: Vec<File>,
    /// Of all files, in order.
    pub lines: Vec<DiffLine>,
}

#[derive(Debug, Default)]
pub struct File {
    /// As git spells it, for opening the file.
    pub raw_path: Vec<u8>,
    pub path: String,
    pub renamed_from: Option<String>,
    /// Absent for a file that is new.
    pub old_mode: Option<String>,
    /// Absent for a file that was deleted.
    pub new_mode: Option<String>,
    /// The hash of its new content, if that changed.
    pub blob: String,
    pub binary: bool,
    /// It adds characters that a reader would miss.
    pub adds_hidden: bool,
    pub added: usize,
    pub removed: usize,
    pub lines: Range<usize>,
}

#[derive(Debug)]
pub struct DiffLine {
    pub kind: Kind,
    pub file: usize,
    /// Where it stands in the old file and in the new. A line that is in only one has its neighbour's number in the other.
    pub old: u32,
    pub new: u32,
    /// Safe to show, with tabs expanded.
    pub text: String,
    /// `text` spells out characters that would not show.
    pub has_hidden: bool,
    /// The line that this one replaces, or that replaces it.
    pub partner: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Hunk,
    Same,
    Added,
    Removed,
    /// Such as "No newline at end of file".
    Remark,
}

impl Diff {
    pub fn lines_of(&self, file: &File) -> &[DiffLine] {
        &self.lines[file.lines.clone()]
    }

    pub fn file_at(&self, path: &str) -> Option<usize> {
        self.files.iter().rposition(|file| file.path == path)
    }

    /// The index of the line that has this number in the new file, or in the old.
    pub fn line_at(&self, file: usize, number: u32, in_old: bool) -> Option<usize> {
        let number_of = |index: usize| if in_old { self.lines[index].old } else { self.lines[index].new };
        let mut same = (self.line_near(file, number, in_old)..self.files[file].lines.end)
            .take_while(|&at| number_of(at) == number);
        same.find(|&index| match self.lines[index].kind {
            Kind::Same | Kind::Added => !in_old,
            Kind::Removed => in_old,
            Kind::Hunk | Kind::Remark => false,
        })
    }

    /// The index of the file's first line that is not before this number, or of the file's end.
    pub fn line_near(&self, file: usize, number: u32, in_old: bool) -> usize {
        let file = &self.files[file];
        file.lines.start + self.lines_of(file).partition_point(|line| if in_old { line.old } else { line.new } < number)
    }

    /// Lines added and removed.
    pub fn counts(&self) -> (usize, usize) {
        self.files.iter().fold((0, 0), |(added, removed), file| (added + file.added, removed + file.removed))
    }
}

impl File {
    /// Stays the same for as long as the file does, so that a mark on it can be kept.
    pub fn version(&self) -> String {
        format!("{} {}", self.blob, self.new_mode.as_deref().unwrap_or_default())
    }

    pub fn letter(&self) -> &'static str {
        match (&self.old_mode, &self.new_mode, &self.renamed_from) {
            (None, ..) => "A",
            (_, None, _) => "D",
            (.., Some(_)) => "R",
            _ => "M",
        }
    }
}
