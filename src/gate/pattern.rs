//! Gates that forbid or require a pattern, on the lines that a task added or on a handoff's artifact.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use regex::{Regex, RegexBuilder};
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use crate::engine::{GateOutcome, PatternRule, Patterns};
use crate::text::headline;
use crate::workspace::Site;

/// Matches that are listed. The rest are counted.
const SHOWN: usize = 50;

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
            let new = blobs.read(&change.new)?;
            let new = String::from_utf8_lossy(&new);
            let new = lines(&new);
            if !new.iter().any(|line| self.regex.is_match(line)) {
                continue;
            }
            // A file that was moved here from where the gate does not look is new to it.
            let old = if change.from.as_deref().is_none_or(covers) { blobs.read(&change.old)? } else { Vec::new() };
            let old = String::from_utf8_lossy(&old);
            let pairs =
                capture_diff_slices_deadline(Algorithm::Myers, &lines(&old), &new, Some(Instant::now() + PAIRING_TIME));
            let added = pairs.iter().filter(|pair| pair.tag() != DiffTag::Equal).flat_map(|pair| pair.new_range());
            for index in added.filter(|&index| self.regex.is_match(new[index])) {
                matches.add(&change.path, index + 1, new[index]);
            }
        }
        Ok(self.judge(&matches, "the added lines"))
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

fn lines(text: &str) -> Vec<&str> {
    text.strip_prefix('\u{feff}').unwrap_or(text).lines().collect()
}
