//! The kinds of value that several files share: names, lists, regular expressions and time limits.

use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

use regex::{Regex, RegexBuilder};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::source::is_invisible;
use crate::engine::Patterns;
use crate::engine::limits::PATTERNS;
use crate::text::headline;

/// Names end up in file names and git refs.
pub fn check_name(name: &str) -> Result<(), String> {
    let is_plain = name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
        && !(name.contains("..") || name.ends_with('.') || name.ends_with(".lock"));
    if is_plain && name.len() <= 100 {
        return Ok(());
    }
    let name = headline(name, 40);
    Err(format!("`{name}` cannot be a name; use up to 100 bytes of letters and digits, with `-` or `_` between them"))
}

/// A no-break space looks like a gap between words, but is none to a shell. Within quotes it may be meant.
pub fn check_command(command: &str) -> Result<(), &'static str> {
    let before_quotes = command.split(['"', '\'']).next().unwrap_or_default();
    if before_quotes.contains('\u{a0}') { Err("the command has a no-break space; type it again") } else { Ok(()) }
}

/// A list of words, which may also be written as one string with commas.
#[derive(Clone, Debug, Default)]
pub struct List(pub Vec<String>);

impl List {
    /// Splits a text wherever `is_gap` holds outside brackets, so `Bash(git diff, git log)` and `*.{js,ts}` stay whole.
    pub fn split(text: &str, is_gap: impl Fn(char) -> bool) -> Self {
        let mut depth = 0;
        let parts = text.split(|c| {
            depth += i32::from("([{".contains(c)) - i32::from(")]}".contains(c));
            depth <= 0 && is_gap(c)
        });
        Self(parts.map(str::trim).filter(|part| !part.is_empty()).map(str::to_owned).collect())
    }

    /// Checks the list as path patterns. An error comes with the index of the pattern at fault.
    pub fn check_patterns(&self) -> Result<(), (usize, String)> {
        if self.0.len() > PATTERNS {
            return Err((PATTERNS, format!("a list's limit is {PATTERNS} patterns; name folders")));
        }
        if let Some(slip) = self.0.iter().enumerate().find_map(|(at, pattern)| Some((at, slip_in(pattern)?))) {
            return Err(slip);
        }
        let at = |pattern: &str| self.0.iter().position(|it| it == pattern).unwrap_or_default();
        let patterns = Patterns::new(&self.0).map_err(|bad| (at(&bad.pattern), bad.to_string()))?;
        if patterns.written().first().is_some_and(|first| first.negated) {
            let why = "the last match wins, so a leading `!` pattern has no effect; put it after one such as \"**\"";
            return Err((0, why.to_owned()));
        }
        Ok(())
    }
}

/// What is legal in a pattern, but would make a `!` one match nothing and so leave its paths open.
fn slip_in(pattern: &str) -> Option<String> {
    let why = if pattern.contains(|c: char| is_invisible(c) || c == '\t') {
        "holds an invisible character; type it again, with `/` between folders"
    } else if pattern.starts_with(['"', '\'', '“', '”', '‘', '’', '„']) {
        "has quotes inside it; write it once, between plain double quotes"
    } else if pattern.split('\\').skip(1).any(|rest| rest.starts_with(char::is_alphanumeric)) {
        "has a backslash; write `/` between folders"
    } else if pattern.trim().contains(" !") || pattern.starts_with("! ") {
        "has a space beside `!`; write each pattern apart, with `!` directly before its path"
    } else {
        return None;
    };
    Some(format!("the pattern `{pattern}` {why}"))
}

impl<'de> Deserialize<'de> for List {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct OneOrMany;
        impl<'de> Visitor<'de> for OneOrMany {
            type Value = List;

            fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str("a string or a list of strings")
            }

            fn visit_str<E>(self, text: &str) -> Result<List, E> {
                Ok(List::split(text, |c| c == ',' || c == '\n'))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<List, A::Error> {
                Vec::deserialize(de::value::SeqAccessDeserializer::new(items)).map(List)
            }
        }
        from.deserialize_any(OneOrMany)
    }
}

impl JsonSchema for List {
    fn schema_name() -> Cow<'static, str> {
        "List".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": ["string", "array"], "items": { "type": "string" } })
    }
}

/// A regular expression.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Expression(#[schemars(with = "String")] pub Regex);

impl TryFrom<String> for Expression {
    type Error = String;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::build(&text, |options| options)
    }
}

impl Expression {
    /// Also refuses what is legal, but would match everything or nothing.
    pub fn build(text: &str, set: impl Fn(&mut RegexBuilder) -> &mut RegexBuilder) -> Result<Self, String> {
        if text.is_empty() {
            return Err("an empty pattern matches everything".to_owned());
        }
        if text.contains('\u{8}') {
            return Err("between double quotes `\\b` is a backspace; use single quotes".to_owned());
        }
        set(&mut RegexBuilder::new(text)).build().map(Self).map_err(|error| {
            // What comes before repeats the expression, which the file's own message shows.
            format!("not a regular expression: {}", error.to_string().rsplit("error: ").next().unwrap_or_default())
        })
    }
}

/// A duration with its unit, such as "90s" or "10m".
#[derive(Clone, Copy, Debug, JsonSchema)]
pub struct Timeout(#[schemars(with = "String")] pub u64);

impl<'de> Deserialize<'de> for Timeout {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let limit: Duration = humantime_serde::deserialize(from)?;
        if !(Duration::from_millis(1)..=Duration::from_secs(365 * 24 * 3600)).contains(&limit) {
            return Err(de::Error::custom("a timeout must be above zero and at most a year"));
        }
        Ok(Self(limit.as_millis() as u64))
    }
}
