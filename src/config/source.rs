//! A file's text, and errors that mark a place in it.

use std::fmt::Display;
use std::fs::File;
use std::io::{ErrorKind, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use serde::de::DeserializeOwned;
use toml::de::{DeTable, DeValue};

use crate::text::{headline, is_hidden};

/// No file that a person writes for Tenon is longer than the longest goal.
const SIZE_LIMIT: usize = crate::engine::limits::GOAL;

#[derive(Clone, Debug)]
pub struct Source {
    /// How messages name it: its path, or such as "built-in flow pair".
    pub label: String,
    /// Absent for a built-in.
    pub path: Option<PathBuf>,
    pub text: String,
}

impl Source {
    /// `None` only when nothing is there. A file that cannot be read is an error.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        if path.symlink_metadata().is_err_and(|e| matches!(e.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)) {
            return Ok(None);
        }
        let label = path.display().to_string();
        let found = path.metadata().with_context(|| format!("cannot read {label}"))?;
        ensure!(found.is_file(), "cannot read {label}: it is not a file");
        let source = Self { label, path: Some(path.to_owned()), text: read_text(path)? };
        let marker = source.lines().find(|(_, line)| line.starts_with("<<<<<<< ") || line.starts_with(">>>>>>> "));
        match marker {
            Some((start, _)) => Err(source.error_in(
                start..start + 7,
                "this is a merge conflict marker; resolve the conflict, or indent the line if you mean it as text",
            )),
            None => Ok(Some(source)),
        }
    }

    pub fn parse_toml<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text).map_err(|e| self.error_in(e.span().unwrap_or(0..0), reword(e.message())))
    }

    /// An error that marks a TOML value, found by its keys and indexes, such as `["step", "2", "back"]`.
    /// Where the way ends early, it marks the last value on it.
    pub fn error_at(&self, keys: &[&str], message: impl Display) -> Error {
        let root = DeTable::parse(&self.text).map(|table| DeValue::Table(table.into_inner()));
        let (mut value, mut span) = (root.as_ref().ok(), 0..0);
        for &key in keys {
            let next = value.and_then(|value| value.get(key).or_else(|| value.get(key.parse::<usize>().ok()?)));
            span = next.map_or(span, toml::Spanned::span);
            value = next.map(toml::Spanned::get_ref);
        }
        self.error_in(span, message)
    }

    /// An error that marks a range of bytes: `FILE:LINE:COLUMN: MESSAGE`, then the line.
    pub fn error_in(&self, span: Range<usize>, message: impl Display) -> Error {
        let text = &self.text;
        let start = text.floor_char_boundary(span.start);
        let line_start = text[..start].rfind('\n').map_or(0, |at| at + 1);
        let line = text[line_start..].lines().next().unwrap_or_default();
        let number = text[..start].matches('\n').count() + 1;
        let column = text[line_start..start].chars().count() + 1;
        let within = |at: usize| line.floor_char_boundary(at.max(start) - line_start);
        let mark = AnnotationKind::Primary.span(within(start)..within(span.end));
        let snippet = Snippet::source(line).line_start(number).annotation(mark);
        let marked = Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]);
        let mut message = headline(&message.to_string(), 600);
        match line.chars().find(|&c| is_invisible(c) || "“”‘’".contains(c)) {
            Some(c) if is_invisible(c) => message += &format!("; the line holds an invisible U+{:04X}", u32::from(c)),
            Some(_) => message += "; the line holds curly quotes",
            None if line.starts_with("```") => message += "; remove the lines of ``` around the file's text",
            None => {}
        }
        anyhow!("{}:{number}:{column}: {message}\n{marked}", self.label)
    }

    /// Each line with its line break, and the offset at which it starts.
    pub(super) fn lines(&self) -> impl Iterator<Item = (usize, &str)> {
        self.text.split_inclusive('\n').scan(0, |next, line| Some((std::mem::replace(next, *next + line.len()), line)))
    }
}

/// Reads a file that a person wrote. See [`decode_text`].
pub fn read_text(path: &Path) -> Result<String> {
    File::open(path)
        .map_err(Error::from)
        .and_then(decode_text)
        .with_context(|| format!("cannot read {}", path.display()))
}

/// Reads up to 2 MiB of UTF-8, without its byte-order mark and with LF for every line break.
pub fn decode_text(from: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    from.take(SIZE_LIMIT as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= SIZE_LIMIT, "it is over the limit of {} MiB", SIZE_LIMIT >> 20);
    let text = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    // UTF-16 without a byte-order mark passes for UTF-8 that is full of NULs.
    if let Some(bad) = text.find('\0').or((text.len() < bytes.len()).then_some(text.len())) {
        bail!("line {} is not UTF-8 text; save it with the encoding UTF-8", text[..bad].matches('\n').count() + 1);
    }
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

/// Text copied from a web page brings these along, the no-break space above all.
pub(super) fn is_invisible(c: char) -> bool {
    is_hidden(c) || (c.is_whitespace() && !c.is_ascii())
}

/// The end of a message about an unknown word: the nearest known one, else all of them.
pub fn did_you_mean<S: AsRef<str>>(word: &str, known: impl IntoIterator<Item = S>) -> String {
    let word = headline(word, 64).to_lowercase();
    let known: Vec<String> = known.into_iter().map(|it| it.as_ref().to_owned()).collect();
    let likeness = |other: &str| {
        let other = other.to_lowercase();
        strsim::normalized_damerau_levenshtein(&word, &other).max(strsim::jaro_winkler(&word, &other) - 0.25)
    };
    match known.iter().map(|it| (likeness(it), it)).max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((likeness, nearest)) if likeness >= 0.55 => format!("did you mean `{nearest}`?"),
        Some(_) => format!("expected one of `{}`", known.join("`, `")),
        None => "there are none".to_owned(),
    }
}

/// Puts serde's messages in the words of someone who writes config files.
pub(super) fn reword(message: &str) -> String {
    for (prefix, what) in [("unknown field `", "key"), ("unknown variant `", "value")] {
        if let Some((word, known)) = message.strip_prefix(prefix).and_then(|rest| rest.rsplit_once("`, expected")) {
            let hint = did_you_mean(word, known.split('`').skip(1).step_by(2));
            return format!("unknown {what} `{}`; {hint}", headline(word, 64));
        }
    }
    let plainer = [
        ("missing field", "missing key"),
        ("unknown field", "unknown key"),
        ("expected u16", "expected a whole number"),
        ("expected u32", "expected a whole number"),
        ("expected u64", "expected a whole number"),
        ("expected usize", "expected a whole number"),
        ("a nonzero u32", "a whole number from 1 up"),
        ("a nonzero u64", "a whole number from 1 up"),
        ("a nonzero usize", "a whole number from 1 up"),
        ("expected f64", "expected a number"),
        ("expected a boolean", "expected `true` or `false`"),
        ("expected a duration", "expected a duration with its unit, such as \"90s\" or \"10m\""),
        ("expected a sequence", "expected a list"),
        ("type: sequence", "type: list"),
        ("type: map", "type: table"),
    ];
    plainer.iter().fold(message.to_owned(), |message, (serde, plain)| message.replace(serde, plain))
}
