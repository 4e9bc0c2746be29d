//! Search reads the store's files themselves, on all cores. There is no index to build or to go stale.

use std::cmp::Reverse;
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use anyhow::{Result, ensure};
use regex::bytes::{Regex, RegexBuilder};
use serde::Serialize;

use super::{entry, store};
use crate::places::Places;
use crate::redact::composed;
use crate::text::{headline, visible};

const LONGEST_QUERY: usize = 1000;
/// How many of an entry's matching lines are weighed.
const MOST_LINES: usize = 50;
/// Bytes of a line that are shown before a match, and in all.
const LEAD_IN: usize = 60;
const EXCERPT: usize = 240;

/// An entry that holds every word of a query. Its texts are safe for a terminal.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Hit {
    pub id: String,
    pub title: String,
    /// The line that matches best, from 1.
    pub line: usize,
    pub excerpt: String,
}

/// Higher is better: the words side by side, words on one line, a task before a session, matching lines.
type Rank = (bool, usize, bool, usize);

#[derive(Clone)]
struct Query {
    /// The longest first, as it is likely the rarest.
    words: Vec<Regex>,
    phrase: Regex,
}

/// The best entries first. Letter case does not count, and a word may be part of a longer one.
pub fn search(places: &Places, text: &str, most: usize) -> Result<Vec<Hit>> {
    let query = Query::new(text)?;
    let entries = entry::all(&store::folder(places)?);
    let next = AtomicUsize::new(0);
    let scan = || query.clone().scan(std::iter::from_fn(|| entries.get(next.fetch_add(1, Ordering::Relaxed))));
    let others = thread::available_parallelism().map_or(1, usize::from).min(entries.len() / 16 + 1) - 1;
    let mut found = thread::scope(|scope| {
        let others: Vec<_> = (0..others).map(|_| scope.spawn(scan)).collect();
        let mut found = scan();
        found.extend(others.into_iter().flat_map(|other| other.join().expect("a search does not panic")));
        found
    });
    // Below the author's folder, a session's name begins with its date.
    found.sort_by_cached_key(|(rank, hit)| {
        Reverse((*rank, hit.id.rsplit('/').next().map(str::to_owned), hit.id.clone()))
    });
    Ok(found.into_iter().take(most).map(|(_, hit)| hit).collect())
}

impl Query {
    fn new(text: &str) -> Result<Self> {
        ensure!(text.len() <= LONGEST_QUERY, "a search holds at most {LONGEST_QUERY} bytes; give a few words");
        let mut words: Vec<String> = composed(text).split_whitespace().map(regex::escape).collect();
        ensure!(!words.is_empty(), "give a word to search for");
        // Folding ASCII alone keeps the fast literal search.
        let compile = |text: &String| RegexBuilder::new(text).case_insensitive(true).unicode(!text.is_ascii()).build();
        let phrase = compile(&words.join(" "))?;
        words.sort_by_key(|word| Reverse(word.len()));
        let words = if words.len() == 1 {
            vec![phrase.clone()]
        } else {
            words.iter().map(compile).collect::<Result<_, _>>()?
        };
        Ok(Self { words, phrase })
    }

    fn scan<'a>(self, entries: impl Iterator<Item = &'a (String, PathBuf)>) -> Vec<(Rank, Hit)> {
        let mut text = Vec::new();
        let weigh = |(id, file): &(String, PathBuf)| {
            text.clear();
            // An entry that has just been forgotten is no hit.
            File::open(file).and_then(|mut file| file.read_to_end(&mut text)).ok()?;
            self.weigh(id, &text)
        };
        entries.filter_map(weigh).collect()
    }

    fn weigh(&self, id: &str, text: &[u8]) -> Option<(Rank, Hit)> {
        let first = self.words[0].find(text)?.start();
        if !self.words[1..].iter().all(|word| word.is_match(text)) {
            return None;
        }
        let after = |&at: &usize| Some(self.words[0].find_at(text, line_around(text, at).end)?.start());
        let places: Vec<usize> = std::iter::successors(Some(first), after).take(MOST_LINES).collect();
        let quality = |at: usize| {
            let line = &text[line_around(text, at)];
            (self.phrase.is_match(line), self.words.iter().filter(|word| word.is_match(line)).count())
        };
        let ((is_phrase, words), Reverse(at)) = places.iter().map(|&at| (quality(at), Reverse(at))).max()?;
        let hit = Hit {
            id: visible(id).into_owned(),
            title: headline(excerpt(text, 0).trim_start_matches('#'), 100),
            line: memchr::memchr_iter(b'\n', &text[..at]).count() + 1,
            excerpt: excerpt(text, at),
        };
        Some(((is_phrase, words, entry::is_task(id), places.len()), hit))
    }
}

fn line_around(text: &[u8], at: usize) -> Range<usize> {
    let start = memchr::memrchr(b'\n', &text[..at]).map_or(0, |newline| newline + 1);
    start..memchr::memchr(b'\n', &text[at..]).map_or(text.len(), |newline| at + newline)
}

fn excerpt(text: &[u8], at: usize) -> String {
    let line = line_around(text, at);
    let start = if line.len() <= EXCERPT { line.start } else { at.saturating_sub(LEAD_IN).max(line.start) };
    let end = (start + EXCERPT).min(line.end);
    let words = String::from_utf8_lossy(&text[start..end]);
    let words = words.trim_matches([char::REPLACEMENT_CHARACTER, ' ']).trim_start_matches(['>', ' ']);
    let cut = |is_cut| if is_cut { "…" } else { "" };
    format!("{}{}{}", cut(start > line.start), visible(words), cut(end < line.end))
}
