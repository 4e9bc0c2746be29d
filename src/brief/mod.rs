//! The brief check: it refuses a brief that a worker must not carry out, and warns of one that a
//! worker cannot finish. It reads the brief alone, as the worker would.

mod allowance;
mod model;
mod protected;
mod questions;
mod replay;

use anyhow::Result;
use serde::Serialize;

use crate::config::{Config, DecisionModel, QuestionAction};
use crate::engine::{Brief, BriefCheck, Plan};
use crate::places::Places;
use crate::redact::Redactor;
use crate::text::headline;
use questions::Questions;
pub use replay::{Fate, Replay};

/// The name of the exact check on a brief's scope, beside the names of the questions.
const SCOPE: &str = "scope";

/// Without a decision model this takes milliseconds. With one, it may take the model's time-out.
pub fn check(places: &Places, plan: &Plan, brief: &Brief) -> BriefCheck {
    let checker = Config::of_user(places).and_then(|config| Checker::new(places, &config));
    let Judgement { hits, skipped } = match checker {
        Ok(checker) => checker.judge(plan, brief),
        Err(error) => Judgement { skipped: Some(format!("{error:#}")), ..Checker::plain(places).judge(plan, brief) },
    };
    let messages = |blocks| hits.iter().filter(|hit| hit.blocks == blocks).map(|hit| hit.message.clone()).collect();
    BriefCheck { blocks: messages(true), warnings: messages(false), skipped }
}

pub struct Checker<'a> {
    places: &'a Places,
    questions: Questions,
    model: Option<(DecisionModel, Redactor)>,
}

#[derive(Debug, Serialize)]
pub struct Judgement {
    pub hits: Vec<Hit>,
    /// Why the decision model gave no answer.
    pub skipped: Option<String>,
}

/// A question that fired.
#[derive(Debug, Serialize)]
pub struct Hit {
    pub question: String,
    pub blocks: bool,
    pub message: String,
}

impl<'a> Checker<'a> {
    pub fn new(places: &'a Places, config: &Config) -> Result<Self> {
        let with_redactor =
            |model: &DecisionModel| -> Result<_> { Ok((model.clone(), Redactor::new(places, &config.memory)?)) };
        let model = config.brief.model.as_ref().map(with_redactor).transpose()?;
        Ok(Self { places, questions: Questions::with(&config.brief.questions)?, model })
    }

    fn plain(places: &'a Places) -> Self {
        Self { places, questions: Questions::built_in(), model: None }
    }

    pub fn judge(&self, plan: &Plan, brief: &Brief) -> Judgement {
        let exact = protected::reasons(plan, &brief.scope).into_iter();
        let mut hits: Vec<Hit> = exact.map(|message| Hit { question: SCOPE.into(), blocks: true, message }).collect();
        if !hits.is_empty() {
            return Judgement { hits, skipped: None };
        }
        let answers = self.model.as_ref().map(|(model, redactor)| {
            let (title, body) = (headline(&redactor.clean(&brief.goal), 120), redactor.clean(&body(brief)));
            model::ask(self.places, model, &self.questions, &title, &body)
        });
        let skipped = answers.as_ref().and_then(|it| it.as_ref().err()).map(|error| format!("{error:#}"));
        let answers = answers.and_then(Result::ok).unwrap_or_default();
        for question in self.questions.all() {
            let (blocks, evidence) = match answers.get(&question.name) {
                Some(&yes) if yes >= question.threshold => (
                    question.action == QuestionAction::Block,
                    format!("the decision model is {:.0}% sure", yes * 100.0),
                ),
                _ => match question.evidence(brief) {
                    Some(evidence) => (false, evidence),
                    None => continue,
                },
            };
            hits.push(Hit {
                question: question.name.clone(),
                blocks,
                message: format!("{}: {evidence}", question.say),
            });
        }
        Judgement { hits, skipped }
    }
}

/// A brief as Markdown.
pub fn body(brief: &Brief) -> String {
    let scope = brief.scope.iter().map(|pattern| format!("`{pattern}`")).collect::<Vec<_>>().join(", ");
    let parts = [
        ("Goal", &brief.goal),
        ("Done when", &brief.done),
        ("May change", &scope),
        ("Context", &brief.context),
        ("Conventions", &brief.conventions),
        ("Pitfalls", &brief.pitfalls),
    ];
    let filled = parts.iter().filter(|(_, text)| !text.trim().is_empty());
    filled.map(|(name, text)| format!("{name}: {}", text.trim())).collect::<Vec<_>>().join("\n\n")
}
