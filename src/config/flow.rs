//! A flow file, and the mistakes that show in it alone. `plan` checks what it names in other files.

use std::num::NonZeroU32;

use anyhow::{Error, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use super::source::{Source, did_you_mean};
use super::values::{List, Timeout, check_name};
use crate::engine::{Flow, GateUse, Need, Step};

/// What a step can see besides earlier steps.
const SIGHTS: [&str; 4] = ["diff", "issues", "history", "memory"];
const MOST_STEPS: usize = 200;

/// The steps of a task, in order.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Tenon flow")]
pub(super) struct FlowFile {
    /// What the flow is for, in one line.
    pub description: Option<String>,
    /// The role that owns the issue list. Without one, you own it.
    lead: Option<String>,
    /// The most tries in a row that you can grant a step. Default: 5.
    ceiling: Option<NonZeroU32>,
    /// The most rounds that an arbiter can raise a review to. Default: 3.
    max_rounds: Option<u32>,
    /// Launches in the whole task before it asks you. Default: 40.
    max_launches: Option<NonZeroU32>,
    /// Judge work that exists, change nothing, and end with findings.
    #[serde(default)]
    review_only: bool,
    /// The flow of the child tasks into which the lead may split the goal. Default: pair.
    pub child_flow: Option<String>,
    #[serde(default)]
    step: Vec<StepFile>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table under `[[step]]`")]
#[schemars(rename = "Step")]
struct StepFile {
    id: String,
    /// A role, or several that run side by side. At most one of them may write.
    role: List,
    /// What this step asks of its role, beyond the role's own text.
    ask: Option<String>,
    /// The ids of earlier steps, for their handoffs, and `diff`, `issues`, `history` and `memory`.
    #[serde(default)]
    sees: List,
    /// Gates that must be green. `!NAME` must be red.
    #[serde(default)]
    gates: List,
    /// What the handoff must hold.
    #[serde(default)]
    needs: Vec<Need>,
    /// Tries in a row before you are asked. Default: 3.
    tries: Option<NonZeroU32>,
    /// Close the files that this step changed to all other steps.
    #[serde(default)]
    freeze: bool,
    /// The earlier step to which the verdict `changes` sends the work.
    back: Option<String>,
    /// How often it may do so. Default: 2.
    rounds: Option<u32>,
    /// The role that rules when reviewers disagree, or when the rounds are spent.
    arbiter: Option<String>,
    /// The time limit of one try. Default: none.
    timeout: Option<Timeout>,
    /// The role talks with you, so it may end a turn without a handoff.
    #[serde(default)]
    converse: bool,
    /// You confirm this step's handoff before the flow goes on.
    #[serde(default)]
    confirm: bool,
    /// Sign off and commit after this step. Later diffs start from that commit.
    #[serde(default)]
    sign_off: bool,
}

impl FlowFile {
    pub fn validate(&self, name: &str, source: &Source) -> Result<Flow> {
        if !(1..=MOST_STEPS).contains(&self.step.len()) {
            let why = format!("a flow needs from 1 to {MOST_STEPS} steps, each a `[[step]]` with an `id` and a `role`");
            return Err(source.error_at(&["step"], why));
        }
        let mut flow = Flow {
            name: name.to_owned(),
            lead: self.lead.clone(),
            ceiling: self.ceiling.map_or(5, NonZeroU32::get),
            max_rounds: self.max_rounds.unwrap_or(3),
            max_launches: self.max_launches.map_or(40, NonZeroU32::get),
            review_only: self.review_only,
            steps: Vec::new(),
        };
        for (index, file) in self.step.iter().enumerate() {
            let (step, at) = (file.with_defaults(&flow), StepPlace { source, index });
            self.check_step(&step, &flow, &at)?;
            flow.steps.push(step);
        }
        Ok(flow)
    }

    /// `flow` holds the steps before this one.
    fn check_step(&self, step: &Step, flow: &Flow, at: &StepPlace) -> Result<()> {
        let id = step.id.as_str();
        check_name(id).map_err(|why| at.key("id", why))?;
        if SIGHTS.contains(&id) {
            return Err(at.key("id", format!("`{id}` has a meaning of its own in `sees`; choose another id")));
        }
        if flow.position(id).is_some() {
            return Err(at.key("id", format!("an earlier step has the id `{id}` too; give each its own")));
        }
        if step.roles.is_empty() {
            return Err(at.key("role", format!("step `{id}` needs a role")));
        }
        if let Some((index, role)) = repeated(step.roles.iter()) {
            return Err(at.item("role", index, format!("step `{id}` names the role `{role}` twice")));
        }
        if let Some((index, gate)) = repeated(step.gates.iter().map(|gate| &gate.name)) {
            return Err(at.item("gates", index, format!("step `{id}` names the gate `{gate}` twice")));
        }
        let earlier = || flow.steps.iter().map(|step| step.id.as_str());
        let not_earlier = |key: &str, name: &str, others: &[&'static str]| {
            if self.step.iter().any(|step| step.id == name) {
                format!("`{key}` must name an earlier step, and `{name}` does not come before `{id}`")
            } else {
                format!(
                    "`{key}` names an unknown step `{name}`; {}",
                    did_you_mean(name, earlier().chain(others.to_vec()))
                )
            }
        };
        if let Some(index) = step.sees.iter().position(|seen| !earlier().chain(SIGHTS).any(|known| known == seen)) {
            return Err(at.item("sees", index, not_earlier("sees", &step.sees[index], &SIGHTS)));
        }
        if let Some(back) = step.back.as_ref().filter(|back| flow.position(back).is_none()) {
            return Err(at.key("back", not_earlier("back", back, &[])));
        }
        let over = |key: &str, value: u32, cap: &str, most: u32| {
            at.key(key, format!("`{key}` is above the flow's `{cap}` of {most}; set `{cap} = {value}` at the top"))
        };
        if step.tries > flow.ceiling {
            return Err(over("tries", step.tries, "ceiling", flow.ceiling));
        }
        match self.max_rounds {
            Some(most) if step.rounds > most => Err(over("rounds", step.rounds, "max_rounds", most)),
            _ => Ok(()),
        }
    }
}

impl StepFile {
    fn with_defaults(&self, flow: &Flow) -> Step {
        Step {
            id: self.id.clone(),
            roles: self.role.0.clone(),
            ask: self.ask.as_deref().map(|ask| ask.trim().to_owned()),
            sees: self.sees.0.clone(),
            gates: self.gates.0.iter().map(|gate| GateUse::from(gate.as_str())).collect(),
            needs: self.needs.clone(),
            tries: self.tries.map_or(flow.ceiling.min(3), NonZeroU32::get),
            freeze: self.freeze,
            back: self.back.clone(),
            rounds: self.rounds.unwrap_or(flow.max_rounds.min(2)),
            arbiter: self.arbiter.clone(),
            timeout_ms: self.timeout.map(|timeout| timeout.0),
            converse: self.converse,
            confirm: self.confirm,
            sign_off: self.sign_off,
        }
    }
}

/// Makes errors that mark a part of one step.
pub(super) struct StepPlace<'a> {
    pub source: &'a Source,
    pub index: usize,
}

impl StepPlace<'_> {
    pub fn key(&self, key: &str, why: String) -> Error {
        self.source.error_at(&["step", &self.index.to_string(), key], why)
    }

    pub fn item(&self, key: &str, item: usize, why: String) -> Error {
        self.source.error_at(&["step", &self.index.to_string(), key, &item.to_string()], why)
    }
}

fn repeated<'a>(names: impl Iterator<Item = &'a String>) -> Option<(usize, &'a String)> {
    let mut seen = std::collections::BTreeSet::new();
    names.enumerate().find(|(_, name)| !seen.insert(*name))
}
