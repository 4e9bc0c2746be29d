//! Gates that forbid or require a pattern, on the lines that a task added or on a handoff's artifact.

use std::io::{BufRead, Read};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use regex::{Regex, RegexBuilder};
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use crate::engine::{GateOutcome, PatternRule, Patterns};
use crate::text::headline;
use crate::workspace::{Blob, Site};

/// Matches that are listed. The rest are counted.
const SHOWN: usize = 50;

/// The largest file whose lines are paired with its old ones. A longer line is searched in parts.
const LARGEST_FILE: u64 = 16 << 20;
const PIECE: u64 = 64 << 10;

/// After this, the lines of a file that are not yet paired with old ones count as added.
const PAIRING_TIME: Duration = Duration::from_secs(2);

pub struct Check {
    rule: PatternRule,
    regex: Regex,
    /// Absent for all files.
    paths: Option<Patterns>,
}

#[derive(Default)]
struct Matches {
    count: usize,
    shown: String,
}

impl Check {
    pub fn new(rule: PatternRule, regex: &str, paths: &[String]) -> Result<Self> {
        let regex = RegexBuilder::new(regex).multi_line(true).crlf(true).build().context("the pattern is not valid")?;
        Ok(Self { rule, regex, paths: (!paths.is_empty()).then(|| Patterns::new(paths)).transpose()? })
    }

    /// Every file is read as text: neither a NUL byte nor an attribute hides a line.
    pub fn on_added_lines(&self, site: &Site, since: &str, tree: &str) -> Result<(GateOutcome, String)> {
        let covers = |path: &str| self.paths.as_ref().is_none_or(|paths| paths.covers(path));
        let (mut blobs, mut matches) = (site.blobs()?, Matches::default());
        for change in site.changes(since, tree)?.iter().filter(|change| covers(&change.path)) {
            if !blobs.read(&change.new, |blob| self.is_in(blob))? {
                continue;
            }
            let mut text = |entry| blobs.read(entry, |blob| whole(blob, &change.path));
            // A file that was moved here from where the gate does not look is new to it.
            let old = if change.from.as_deref().is_none_or(covers) { text(&change.old)? } else { String::new() };
            let new = text(&change.new)?;
            let new = lines(&new);
            let pairs =
                capture_diff_slices_deadline(Algorithm::Myers, &lines(&old), &new, Some(Instant::now() + PAIRING_TIME));
            let added = pairs.iter().filter(|pair| pair.tag() != DiffTag::Equal).flat_map(|pair| pair.new_range());
            for index in added.filter(|&index| self.regex.is_match(new[index])) {
                matches.add(&change.path, index + 1, new[index]);
            }
        }
        Ok(self.judge(&matches, "the added lines"))
    }

    /// Holds only a piece of the file at a time, since a task may add one of any size.
    fn is_in(&self, blob: &mut Blob) -> Result<bool> {
        let mut piece = Vec::new();
        while blob.by_ref().take(PIECE).read_to_end(&mut piece)? > 0 {
            blob.by_ref().take(LARGEST_FILE).read_until(b'\n', &mut piece)?;
            if lines(&String::from_utf8_lossy(&piece)).iter().any(|line| self.regex.is_match(line)) {
                return Ok(true);
            }
            piece.clear();
        }
        Ok(false)
    }

    /// The artifact is matched as one text, so a pattern may span lines.
    pub fn on_artifact(&self, artifact: Option<&str>) -> (GateOutcome, String) {
        let (text, mut matches) = (artifact.unwrap_or_default(), Matches::default());
        let (mut number, mut counted) = (1, 0);
        for found in self.regex.find_iter(text) {
            number += text[counted..found.start()].matches('\n').count();
            counted = found.start();
            matches.add("artifact", number, found.as_str());
        }
        self.judge(&matches, "the artifact")
    }

    fn judge(&self, Matches { count, shown }: &Matches, subject: &str) -> (GateOutcome, String) {
        let pattern = self.regex.as_str();
        let more = if *count > SHOWN { format!("and {} more\n", count - SHOWN) } else { String::new() };
        match (self.rule, count) {
            (PatternRule::Forbid, 0) => (GateOutcome::Green, format!("`{pattern}` is not in {subject}\n")),
            (PatternRule::Forbid, _) => {
                (GateOutcome::Red, format!("`{pattern}` is forbidden in {subject}:\n{shown}{more}"))
            }
            (PatternRule::Require, 0) => {
                (GateOutcome::Red, format!("`{pattern}` is required in {subject}, and is missing\n"))
            }
            (PatternRule::Require, _) => (GateOutcome::Green, format!("`{pattern}` is in {subject}:\n{shown}{more}")),
        }
    }
}

impl Matches {
    fn add(&mut self, place: &str, number: usize, text: &str) {
        self.count += 1;
        if self.count <= SHOWN {
            self.shown.push_str(&format!("{place}:{number}: {}\n", headline(text, 160)));
        }
    }
}

fn whole(blob: &mut Blob, path: &str) -> Result<String> {
    ensure!(
        blob.limit() <= LARGEST_FILE,
        "{path} has a match, but is over {} MiB, too large to tell which lines are new; \
         leave it out of the gate's `paths`, or waive the gate",
        LARGEST_FILE >> 20
    );
    let mut bytes = Vec::new();
    blob.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn lines(text: &str) -> Vec<&str> {
    text.strip_prefix('\u{feff}').unwrap_or(text).lines().collect()
}
