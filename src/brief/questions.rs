//! The questions about a brief's prose: `assets/brief/questions.toml`, with the user's changes.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::config::{self, Expression, QuestionAction};
use crate::engine::Brief;

const DEFAULT_THRESHOLD: f64 = 0.7;

pub struct Questions(Vec<Question>);

pub struct Question {
    pub name: String,
    pub say: String,
    pub ask: Option<String>,
    pub threshold: f64,
    pub action: QuestionAction,
    patterns: Vec<Expression>,
}

#[derive(Deserialize)]
struct Data {
    denied_by_what_precedes: Expression,
    denied_by_what_follows: Expression,
    questions: BTreeMap<String, config::Question>,
}

static DATA: LazyLock<Data> = LazyLock::new(|| {
    toml::from_str(include_str!("../../assets/brief/questions.toml")).expect("the built-in questions are valid")
});

impl Questions {
    pub fn built_in() -> Self {
        Self::merged(&BTreeMap::new())
    }

    pub fn with(changes: &BTreeMap<String, config::Question>) -> Result<Self> {
        for (name, question) in changes {
            ensure!(
                DATA.questions.contains_key(name) || question.ask.is_some() || question.patterns.is_some(),
                "[brief.questions.{name}] in your config needs `ask` or `patterns`, as it is not one of {}",
                DATA.questions.keys().cloned().collect::<Vec<_>>().join(", ")
            );
        }
        Ok(Self::merged(changes))
    }

    fn merged(changes: &BTreeMap<String, config::Question>) -> Self {
        let added = changes.keys().filter(|name| !DATA.questions.contains_key(*name));
        let questions = DATA.questions.keys().chain(added).map(|name| {
            let [own, given] = [changes, &DATA.questions].map(|all| all.get(name).cloned().unwrap_or_default());
            Question {
                name: name.clone(),
                say: own.say.or(given.say).unwrap_or_else(|| format!("Your question `{name}` fired")),
                ask: own.ask.or(given.ask),
                threshold: own.threshold.or(given.threshold).map_or(DEFAULT_THRESHOLD, |threshold| threshold.0),
                action: own.action.or(given.action).unwrap_or(QuestionAction::Warn),
                patterns: own.patterns.or(given.patterns).unwrap_or_default(),
            }
        });
        Self(questions.filter(|question| question.action != QuestionAction::Off).collect())
    }

    pub fn all(&self) -> &[Question] {
        &self.0
    }

    /// The first sentence that has one of the question's wordings and does not deny it.
    pub fn wording<'a>(&self, question: &Question, brief: &'a Brief) -> Option<&'a str> {
        let texts = [&brief.goal, &brief.done, &brief.context, &brief.conventions, &brief.pitfalls];
        let lines = texts.into_iter().flat_map(|text| text.split(['\n', ';', '!', '?']));
        let sentences = lines.flat_map(|line| line.split_inclusive(". "));
        sentences.map(|sentence| sentence.trim_matches([' ', '\t', '\r', '-', '*'])).find(|sentence| {
            question.patterns.iter().filter_map(|Expression(pattern)| pattern.find(sentence)).any(|found| {
                !DATA.denied_by_what_precedes.0.is_match(&sentence[..found.start()])
                    && !DATA.denied_by_what_follows.0.is_match(&sentence[found.end()..])
            })
        })
    }
}
