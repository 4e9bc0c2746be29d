//! Joins a flow with its roles and the project's gates into the plan that a task records.

use std::collections::BTreeMap;

use anyhow::{Error, Result};

use super::catalog::{Kind, find, lookup, unknown};
use super::flow::{FlowFile, StepPlace};
use super::role;
use super::settings::{Config, DEFAULT_FLOW};
use super::source::{Source, did_you_mean};
use crate::engine::{Flow, Plan, Role, USER};
use crate::places::Places;

/// The plan of the named flow, or of the default one.
pub fn plan(places: &Places, flow: Option<&str>) -> Result<Plan> {
    Config::load(places)?.plan(places, flow)
}

impl Config {
    pub fn plan(&self, places: &Places, flow: Option<&str>) -> Result<Plan> {
        let (name, source) = (flow.unwrap_or(&self.flow), self.flow_source(places, flow)?);
        let file: FlowFile = source.parse_toml()?;
        let mut plan = self.plan_of(places, name, &file, &source)?;
        if plan.flow.lead.is_some() {
            // Most tasks are never split, so this must not stop one. `check` gives the reason.
            plan.child = self.child_plan(places, &file).ok().map(Box::new);
        }
        Ok(plan)
    }

    pub(super) fn flow_source(&self, places: &Places, flow: Option<&str>) -> Result<Source> {
        let name = flow.unwrap_or(&self.flow);
        match (flow, &self.flow_from) {
            (None, Some(config)) => lookup(places, Kind::Flow, name)?
                .ok_or_else(|| config.error_at(&["flow"], unknown(places, Kind::Flow, name))),
            _ => find(places, Kind::Flow, name),
        }
    }

    /// A child has no children of its own.
    pub(super) fn child_plan(&self, places: &Places, parent: &FlowFile) -> Result<Plan> {
        let name = parent.child_flow.as_deref().unwrap_or(DEFAULT_FLOW);
        let source = find(places, Kind::Flow, name)?;
        self.plan_of(places, name, &source.parse_toml()?, &source)
    }

    fn plan_of(&self, places: &Places, name: &str, file: &FlowFile, source: &Source) -> Result<Plan> {
        let plan = self.join(places, name, file, source)?;
        self.check_gates(&plan.flow, source)?;
        Ok(plan)
    }

    /// A plan whose steps may still name gates that the project lacks.
    pub(super) fn join(&self, places: &Places, name: &str, file: &FlowFile, source: &Source) -> Result<Plan> {
        let flow = file.validate(name, source)?;
        let roles = roles_of(places, &flow, source)?;
        for (index, step) in flow.steps.iter().enumerate() {
            let at = StepPlace { source, index };
            let mut writers = step.roles.iter().filter(|role| roles[*role].is_writer() && !flow.review_only);
            if let (Some(one), Some(two)) = (writers.next(), writers.next()) {
                let why =
                    format!("`{one}` and `{two}` both write, and a step has at most one writer; give each a step");
                return Err(at.key("role", why));
            }
        }
        Ok(Plan { flow, roles, gates: self.gates.clone(), setup: self.setup.clone(), child: None })
    }

    pub(super) fn check_gates(&self, flow: &Flow, source: &Source) -> Result<()> {
        for (index, step) in flow.steps.iter().enumerate() {
            if let Some(item) = step.gates.iter().position(|gate| !self.gates.contains_key(&gate.name)) {
                return Err(self.unknown_gate(flow, &step.gates[item].name, &StepPlace { source, index }, item));
            }
        }
        Ok(())
    }

    fn unknown_gate(&self, flow: &Flow, gate: &str, at: &StepPlace, item: usize) -> Error {
        let add = format!("add `[gates.{gate}]` with `run = \"COMMAND\"` to .tenon/config.toml");
        if at.source.path.is_none() {
            let init = if self.flow_from.is_none() && self.gates.is_empty() { "run `tenon init`, or " } else { "" };
            let flow = &flow.name;
            return Error::msg(format!(
                "the flow `{flow}` needs a gate named `{gate}`, and there is none; {init}{add}"
            ));
        }
        let hint = if self.gates.is_empty() { add } else { did_you_mean(gate, self.gates.keys()) };
        at.item("gates", item, format!("unknown gate `{gate}`; {hint}"))
    }
}

fn roles_of(places: &Places, flow: &Flow, source: &Source) -> Result<BTreeMap<String, Role>> {
    let mut roles = BTreeMap::new();
    let mut load = |name: &String, mark: &dyn Fn(String) -> Error| -> Result<()> {
        if name == USER {
            return Err(mark(format!("`{USER}` stands for you in the issue list; give the role another name")));
        }
        if !roles.contains_key(name) {
            let found = lookup(places, Kind::Role, name)?.ok_or_else(|| mark(unknown(places, Kind::Role, name)))?;
            roles.insert(name.clone(), role::parse(places, name, &found)?);
        }
        Ok(())
    };
    flow.lead.iter().try_for_each(|lead| load(lead, &|why| source.error_at(&["lead"], why)))?;
    for (index, step) in flow.steps.iter().enumerate() {
        let at = StepPlace { source, index };
        step.roles.iter().enumerate().try_for_each(|(item, role)| load(role, &|why| at.item("role", item, why)))?;
        step.arbiter.iter().try_for_each(|arbiter| load(arbiter, &|why| at.key("arbiter", why)))?;
    }
    Ok(roles)
}
