//! Validates every flow and role that the project or the user wrote, and notes what is legal but
//! probably not meant.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;

use super::catalog::{Kind, files_in, find, names, project_folder, subagents, unknown};
use super::flow::FlowFile;
use super::role;
use super::settings::Config;
use crate::engine::{Flow, Need, Plan};
use crate::places::Places;

#[derive(Default, Serialize)]
pub struct Checked {
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
    /// The flow that was asked for; else the default flow and the project's own.
    pub flows: Vec<CheckedFlow>,
}

#[derive(Serialize)]
pub struct CheckedFlow {
    pub description: Option<String>,
    pub is_default: bool,
    #[serde(flatten)]
    pub plan: Plan,
}

impl Checked {
    /// Keeps an error, once.
    pub fn note<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| push_new(&mut self.errors, format!("{error:#}"))).ok()
    }

    fn warn(&mut self, warning: String) {
        push_new(&mut self.warnings, warning);
    }
}

impl Config {
    pub fn check(&self, places: &Places, asked: Option<&str>) -> Checked {
        let mut checked = Checked { warnings: self.notices.clone(), ..Checked::default() };
        let mut flows: BTreeSet<String> = own_names(places, Kind::Flow).collect();
        flows.extend([asked.unwrap_or(&self.flow), &self.flow].map(str::to_owned));
        let mut used_gates = BTreeSet::new();
        for name in &flows {
            let outcome = self.check_flow(places, name, asked, &mut checked);
            let steps = checked.note(outcome).into_iter().flat_map(|flow| flow.steps);
            used_gates.extend(steps.flat_map(|step| step.gates).map(|gate| gate.name));
        }
        if checked.errors.is_empty() {
            for gate in self.gates.keys().filter(|gate| *gate != "test" && !used_gates.contains(*gate)) {
                checked.warn(format!("no flow names the gate `{gate}`, so it never runs; add it to a step's `gates`"));
            }
        }
        check_roles(places, &mut checked);
        check_strays(places, &mut checked);
        checked
    }

    fn check_flow(&self, places: &Places, name: &str, asked: Option<&str>, checked: &mut Checked) -> Result<Flow> {
        let is_default = name == self.flow;
        let source = self.flow_source(places, (!is_default).then_some(name))?;
        let file: FlowFile = source.parse_toml()?;
        let plan = self.join(places, name, &file, &source)?;
        let is_projects = source.path.as_ref().zip(project_folder(places)).is_some_and(|(it, top)| it.starts_with(top));
        // A flow from elsewhere serves many projects. This one need not have its gates unless it chose it.
        let is_chosen = is_projects || asked == Some(name) || (is_default && self.flow_from.is_some());
        match self.check_gates(&plan.flow, &source) {
            Err(error) if is_chosen && source.path.is_some() => return Err(error),
            Err(error) if is_chosen => _ = checked.note::<()>(Err(error)),
            Err(error) => checked.warn(format!("{error:#}")),
            Ok(()) => {}
        }
        if file.child_flow.is_some() {
            self.child_plan(places, &file)
                .map_err(|error| error.context(format!("`child_flow` in {}", source.label)))?;
        }
        doubts(&plan).into_iter().for_each(|doubt| checked.warn(format!("{}: {doubt}", source.label)));
        let flow = plan.flow.clone();
        if asked.map_or(is_default || is_projects, |asked| asked == name) {
            checked.flows.push(CheckedFlow { description: file.description, is_default, plan });
        }
        Ok(flow)
    }
}

/// The names that the project or the user defines.
pub fn own_names(places: &Places, kind: Kind) -> impl Iterator<Item = String> {
    let files = kind.folders(places).into_iter().flat_map(|folder| files_in(&folder));
    files.filter_map(move |file| kind.name_of(&file).map(str::to_owned))
}

fn doubts(plan: &Plan) -> Vec<String> {
    let (steps, mut doubts) = (&plan.flow.steps, Vec::new());
    for (index, step) in steps.iter().enumerate() {
        let id = &step.id;
        let target = steps.iter().find(|target| Some(&target.id) == step.back.as_ref());
        if let Some(target) = target.filter(|it| !it.sees("issues") && !step.needs.contains(&Need::Brief)) {
            let target = &target.id;
            doubts.push(format!("`{id}` sends work back to `{target}`, which will not know why; let it see `issues`"));
        }
        let later = || steps[index + 1..].iter().flat_map(|later| &later.gates).filter(|it| !it.must_fail);
        for gate in step.gates.iter().filter(|gate| gate.must_fail && later().all(|it| it.name != gate.name)) {
            doubts.push(format!("`{id}` needs `{}` to fail, and no later step needs it to pass", gate.name));
        }
    }
    doubts
}

fn check_roles(places: &Places, checked: &mut Checked) {
    let own: BTreeSet<_> = own_names(places, Kind::Role).collect();
    for (name, file) in subagents(places) {
        if !own.contains(&name) && Kind::Role.built_in_names().any(|built_in| built_in == name) {
            let file = file.display();
            checked.warn(format!(
                "`{name}` means the built-in role, not {file}; to use that file, copy it to .tenon/roles/{name}.md"
            ));
        }
    }
    let profiles = names(places, Kind::Agent);
    for name in own {
        let Some(source) = checked.note(find(places, Kind::Role, &name)) else { continue };
        let Some(role) = checked.note(role::parse(places, &name, &source)) else { continue };
        let named = role.agents.iter().map(|agent| &agent.profile).chain(role.models.keys());
        for profile in named.filter(|profile| !profiles.contains(profile)) {
            checked.warn(format!("{}: {}", source.label, unknown(places, Kind::Agent, profile)));
        }
    }
}

/// Files that look like config but that Tenon would never read.
fn check_strays(places: &Places, checked: &mut Checked) {
    let is_meant = |name: &str| !(name.starts_with(['.', '#']) || name.ends_with('~') || name.starts_with("README"));
    let name_of = |file: &std::path::Path| file.file_name().unwrap_or_default().to_string_lossy().into_owned();
    for kind in Kind::ALL {
        let files = kind.folders(places).into_iter().flat_map(|folder| files_in(&folder));
        for file in files.filter(|file| file.is_file() && kind.name_of(file).is_none() && is_meant(&name_of(file))) {
            let (file, extension) = (file.display(), kind.extension());
            checked.warn(format!("{file} is not read; name it NAME.{extension}, with letters, digits, `-` and `_`"));
        }
    }
    for file in project_folder(places).iter().chain([&places.config]).flat_map(|folder| files_in(folder)) {
        let name = name_of(&file);
        let plural = Kind::ALL.map(|kind| format!("{}s", kind.name()));
        let mut known = plural.iter().map(String::as_str).chain(["config.toml"]);
        let is_like = |known: &&str| strsim::jaro_winkler(&name.to_lowercase(), known) > 0.88;
        if let Some(known) = known.find(is_like).filter(|known| *known != name && is_meant(&name)) {
            checked.warn(format!("{} is not read; did you mean `{known}`?", file.display()));
        }
    }
}

fn push_new(list: &mut Vec<String>, item: String) {
    if !list.contains(&item) {
        list.push(item);
    }
}
