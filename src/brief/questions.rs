//! The questions about a brief's prose: `assets/brief/questions.toml`, with the user's changes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::config::{self, Expression, QuestionAction};
use crate::engine::Brief;
use crate::text::headline;

const DEFAULT_THRESHOLD: f64 = 0.7;

pub struct Questions(Vec<Question>);

pub struct Question {
    pub name: String,
    pub say: String,
    pub ask: Option<String>,
    pub threshold: f64,
    pub action: QuestionAction,
    patterns: Vec<Expression>,
    most_folders: Option<usize>,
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
                most_folders: own.most_folders.or(given.most_folders),
            }
        });
        Self(questions.filter(|question| question.action != QuestionAction::Off).collect())
    }

    pub fn all(&self) -> &[Question] {
        &self.0
    }
}

impl Question {
    /// What in the brief raises this question's warning without a model.
    pub fn evidence(&self, brief: &Brief) -> Option<String> {
        let opened = brief.scope.iter().filter(|pattern| !pattern.starts_with('!'));
        let tops = opened.filter_map(|pattern| pattern.trim_start_matches(['.', '/']).split_once('/'));
        let folders = tops.map(|(top, _)| top).collect::<BTreeSet<_>>().len();
        let spread = self
            .most_folders
            .filter(|most| folders > *most)
            .map(|_| format!("its scope has {folders} top-level folders"));
        self.wording(brief).map(|sentence| format!("\"{}\"", headline(sentence, 100))).or(spread)
    }

    /// The first sentence that has one of the wordings and does not deny it.
    fn wording<'a>(&self, brief: &'a Brief) -> Option<&'a str> {
        let texts = [&brief.goal, &brief.done, &brief.context, &brief.conventions, &brief.pitfalls];
        let lines = texts.into_iter().flat_map(|text| text.split(['\n', ';', '!', '?']));
        let sentences = lines.flat_map(|line| line.split_inclusive(". "));
        sentences.map(|sentence| sentence.trim_matches([' ', '\t', '\r', '-', '*'])).find(|sentence| {
            self.patterns.iter().filter_map(|Expression(pattern)| pattern.find(sentence)).any(|found| {
                !DATA.denied_by_what_precedes.0.is_match(&sentence[..found.start()])
                    && !DATA.denied_by_what_follows.0.is_match(&sentence[found.end()..])
            })
        })
    }
}
