//! Removes secrets from text. Everything that memory stores, and every brief that goes to a
//! decision model, passes through here first. The kinds of secret are data: `assets/secrets.toml`.

mod dotenv;
#[cfg(test)]
pub mod fuzz;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

use crate::config::{Expression, MemorySettings};
use crate::places::Places;
use crate::text::visible;

const REDACTED: &str = "[redacted]";

pub struct Redactor {
    /// The values of the project's `.env` files.
    values: Option<Regex>,
    own: Vec<Expression>,
}

struct Rules {
    shapes: Regex,
    contexts: Vec<Regex>,
    secret_name: Regex,
    assignment: Regex,
    /// Terminal colour codes, which can sit in the middle of a secret, and inline images.
    noise: regex::Regex,
    plain_values: Vec<String>,
}

static RULES: LazyLock<Rules> = LazyLock::new(|| Rules::built_in().expect("the built-in secret rules are valid"));

impl Redactor {
    /// Knows the project's `.env` values, and the user's own patterns.
    pub fn new(places: &Places, settings: &MemorySettings) -> Result<Self> {
        Self::knowing(&dotenv::variables(places)?, &settings.redact)
    }

    fn knowing(variables: &[(String, String)], own: &[Expression]) -> Result<Self> {
        let mut secrets = BTreeSet::new();
        for (name, value) in variables {
            let shortest = if RULES.secret_name.is_match(name.as_bytes()) { 4 } else { 6 };
            let is_plain = |part: &str| RULES.plain_values.iter().any(|plain| plain.eq_ignore_ascii_case(part));
            for part in value.lines().map(str::trim).filter(|part| part.len() >= shortest && !is_plain(part)) {
                let in_json = serde_json::to_string(part)?;
                secrets.extend([composed(part).into_owned(), in_json[1..in_json.len() - 1].to_owned()]);
            }
        }
        // In reverse order, a value comes before any that is its prefix.
        let escaped: Vec<String> = secrets.iter().rev().map(|secret| regex::escape(secret)).collect();
        let values = (!escaped.is_empty()).then(|| Regex::new(&escaped.join("|"))).transpose();
        Ok(Self { values: values.context("the project's .env files hold too much to redact")?, own: own.to_vec() })
    }

    /// The text without secrets, and safe for a terminal.
    pub fn clean(&self, text: &str) -> String {
        let quiet = RULES.noise.replace_all(text, "");
        // Some secrets show only once composed; but an accent after one would merge with its last letter.
        let first = self.without_secrets(&quiet);
        match composed(&first) {
            Cow::Borrowed(_) => visible(&first).into_owned(),
            Cow::Owned(changed) => visible(&self.without_secrets(&changed)).into_owned(),
        }
    }

    fn without_secrets(&self, text: &str) -> String {
        let mut secrets = self.find(text);
        secrets.sort_by_key(|secret| secret.start);
        let (mut kept, mut at) = (String::with_capacity(text.len()), 0);
        for secret in secrets.into_iter().filter(|secret| !secret.is_empty()) {
            if secret.start >= at {
                kept.push_str(&text[at..text.floor_char_boundary(secret.start).max(at)]);
                kept.push_str(REDACTED);
            }
            at = at.max(text.ceil_char_boundary(secret.end));
        }
        kept + &text[at..]
    }

    fn find(&self, text: &str) -> Vec<Range<usize>> {
        let bytes = text.as_bytes();
        let whole = std::iter::once(&RULES.shapes).chain(&self.values);
        let mut found: Vec<_> = whole.flat_map(|regex| regex.find_iter(bytes)).map(|it| it.range()).collect();
        for groups in RULES.contexts.iter().flat_map(|regex| regex.captures_iter(bytes)) {
            found.extend(groups.iter().skip(1).flatten().map(|group| group.range()));
        }
        for groups in RULES.assignment.captures_iter(bytes) {
            if !groups.name("bare").is_some_and(|value| is_code(value.as_bytes())) {
                found.extend(groups.iter().skip(1).flatten().map(|value| value.range()));
            }
        }
        for groups in self.own.iter().flat_map(|Expression(regex)| regex.captures_iter(text)) {
            found.extend(groups.name("secret").or(groups.get(0)).map(|secret| secret.range()));
        }
        found
    }
}

/// An unquoted value that is a type, a variable or a call, as in `token: String` or `secret = load()`.
fn is_code(value: &[u8]) -> bool {
    static CODE: LazyLock<Regex> = LazyLock::new(|| {
        let words = "string|number|boolean|true|false|null|none|undefined|await|bytes|[iu](32|64|size)";
        let forms = r"\$\{\w+\}|[a-z_.:]+\(\)?|[a-z_.:]+\([a-z_.\x22\x27]+\)?|(option|vec|result)<.*|(self|this|process\.env)\.\w+";
        ascii(&format!("(?i)^({words}|{forms}|(?-i:\\$[A-Z_]+))[,;)]*$")).expect("a valid expression")
    });
    CODE.is_match(value)
}

/// Hangul and accents in their composed form, which is how people type them.
pub fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || is_nfc_quick(text.chars()) == IsNormalized::Yes { text.into() } else { text.nfc().collect() }
}

impl Rules {
    fn built_in() -> Result<Self> {
        #[derive(Deserialize)]
        struct Data {
            shapes: Vec<String>,
            contexts: Vec<String>,
            names: String,
            plain_values: Vec<String>,
        }
        let data: Data = toml::from_str(include_str!("../../assets/secrets.toml"))?;
        let sign = r#"\\?["']?\]?[ \t]*(?::[ \t]*&?\w+[ \t]*=|:=|=>|[=:])[ \t]*"#;
        // In double quotes, in double quotes that are themselves escaped, in single quotes, or bare.
        let quoted = r#""((?:[^"\\\r\n]|\\[^\r\n])+)"|\\+"((?:[^"\\\r\n]|\\+[^"\\\r\n])+)|\\?'([^'\r\n]+)'"#;
        let value = format!(r"(?:{quoted}|(?<bare>[^\s=:]\S{{3,}}))");
        Ok(Self {
            shapes: ascii(&data.shapes.join("|"))?,
            contexts: data.contexts.iter().map(|context| ascii(context)).collect::<Result<_, _>>()?,
            secret_name: ascii(&format!("(?i){}", data.names))?,
            assignment: ascii(&format!("(?i){}{sign}{value}", data.names))?,
            noise: regex::Regex::new(r"\x1b\[[0-9;?]*[A-Za-z]|\r|data:image/[a-z+.-]+;base64,[A-Za-z0-9+/=]+")?,
            plain_values: data.plain_values,
        })
    }
}

fn ascii(expression: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(expression).unicode(false).build()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn clean(text: &str) -> String {
        Redactor::knowing(&[], &[]).unwrap().clean(text)
    }

    #[test]
    fn prose_and_code_about_secrets_stay() {
        for text in [
            "The token expires, so the password is reset.",
            "fn login(password: String, token: Option<Token>) { let secret = load(); }",
            "export API_KEY=$API_KEY; max_tokens = 4096; if token == other {}",
            "commit 4b825dc642cb6eb9a060e54bf8d69288fbee4904 on task-a-very-long-branch-name-here",
            "https://example.invalid:8080/a@b and git@example.invalid:team/repo.git",
            "비밀번호는 해시로 저장한다.",
        ] {
            assert_eq!(clean(text), text);
        }
    }

    #[test]
    fn only_the_secret_goes() {
        assert_eq!(clean("db://ann:p@ss@host/x"), "db://ann:[redacted]@host/x");
        assert_eq!(clean(r#"{"apiKey": "two \" words", "n": 1}"#), r#"{"apiKey": "[redacted]", "n": 1}"#);
        assert_eq!(clean(r#""{\"token\": \"a b\", \"n\": 1}""#), r#""{\"token\": \"[redacted]\", \"n\": 1}""#);
        assert_eq!(clean("DB_PASSWORD=\x1b[1m비밀값\x1b[0m ok\r\n"), "DB_PASSWORD=[redacted] ok\n");
    }

    #[test]
    fn settings_in_env_files_stay_and_other_values_go() {
        let variables = [("MODE", "production"), ("PORT", "3000"), ("A", "plainword"), ("B", "plainwords2")];
        let redactor = Redactor::knowing(&variables.map(|(name, value)| (name.into(), value.into())), &[]).unwrap();
        assert_eq!(redactor.clean("production 3000 plainwords2 plainword"), "production 3000 [redacted] [redacted]");
    }

    #[test]
    fn a_secret_goes_however_its_letters_are_composed() {
        let redactor = Redactor::knowing(&[("A".into(), "비밀-value".into())], &[]).unwrap();
        let apart: String = "비밀-value 암호: hunter22".nfd().collect();
        assert_eq!(redactor.clean(&apart), "[redacted] 암호: [redacted]");
        assert_eq!(redactor.clean("비밀-value\u{301}"), "[redacted]\u{301}");
    }
}
