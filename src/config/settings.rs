//! `config.toml`: the project's, laid over the user's.

use std::collections::BTreeMap;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::catalog::{Kind, project_folder};
use super::gate::GateFile;
use super::sections::{BriefSettings, MemorySettings, SandboxSettings, Subscription, TaskSettings, UiSettings};
use super::source::Source;
use super::values::check_command;
use crate::engine::Gate;
use crate::places::Places;

pub const DEFAULT_FLOW: &str = "pair";

/// Every setting with its default, as a `config.toml`.
pub const DEFAULTS: &str = include_str!("../../assets/defaults.toml");

#[derive(Clone, Debug, Default)]
pub struct Config {
    /// The default flow.
    pub flow: String,
    pub setup: Option<String>,
    pub gates: BTreeMap<String, Gate>,
    pub sandbox: SandboxSettings,
    pub ui: UiSettings,
    pub memory: MemorySettings,
    pub brief: BriefSettings,
    pub tasks: TaskSettings,
    pub subscriptions: BTreeMap<String, Subscription>,
    /// What the project asks for but only the user may set. Whoever starts a task shows these.
    pub notices: Vec<String>,
    /// The file that set `flow`.
    pub(super) flow_from: Option<Source>,
}

/// Tenon's config.toml. A project's file sets `flow`, `setup` and `gates`; the rest counts in the user's file only.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Tenon config")]
pub(super) struct ConfigFile {
    /// The flow of a task that names none. Default: pair.
    flow: Option<String>,
    /// A command for `sh -c` that prepares a new checkout. It runs again when a manifest or lock file changes.
    setup: Option<String>,
    /// The checks that Tenon runs on a role's work, by name.
    #[serde(default)]
    gates: BTreeMap<String, GateFile>,
    sandbox: Option<SandboxSettings>,
    ui: Option<UiSettings>,
    memory: Option<MemorySettings>,
    brief: Option<BriefSettings>,
    tasks: Option<TaskSettings>,
    /// What you pay, by agent profile.
    subscriptions: Option<BTreeMap<String, Subscription>>,
}

impl Config {
    pub fn load(places: &Places) -> Result<Self> {
        let mut config = Self::of_user(places)?;
        let Some(project) = project_folder(places) else { return Ok(config) };
        let mut ignored = Vec::new();
        if let Some(source) = Source::read(&project.join("config.toml"))? {
            let file = source.parse_toml()?;
            config.lay_over(&file, &source)?;
            let users = places.config.join("config.toml");
            ignored.extend(file.user_tables().map(|table| (format!("[{table}] in {}", source.label), users.clone())));
        }
        for kind in Kind::ALL.into_iter().filter(|kind| !kind.may_be_projects() && kind.folder(&project).exists()) {
            ignored.push((kind.folder(&project).display().to_string(), kind.folder(&places.config)));
        }
        config.notices.extend(ignored.iter().map(|(what, home)| {
            format!(
                "{what} is ignored: it counts in the user's config only. If you want it, put it in {}",
                home.display()
            )
        }));
        Ok(config)
    }

    /// The user's config alone, for what must work whatever the project's holds.
    pub fn of_user(places: &Places) -> Result<Self> {
        let mut config = Self { flow: DEFAULT_FLOW.to_owned(), ..Self::default() };
        let Some(source) = Source::read(&places.config.join("config.toml"))? else { return Ok(config) };
        let file = source.parse_toml()?;
        config.lay_over(&file, &source)?;
        Ok(Self {
            sandbox: file.sandbox.unwrap_or_default(),
            ui: file.ui.unwrap_or_default(),
            memory: file.memory.unwrap_or_default(),
            brief: file.brief.unwrap_or_default(),
            tasks: file.tasks.unwrap_or_default(),
            subscriptions: file.subscriptions.unwrap_or_default(),
            ..config
        })
    }

    /// Takes the keys that a project may set too.
    fn lay_over(&mut self, file: &ConfigFile, source: &Source) -> Result<()> {
        if let Some(flow) = &file.flow {
            (self.flow, self.flow_from) = (flow.clone(), Some(source.clone()));
        }
        if let Some(setup) = &file.setup {
            check_command(setup).map_err(|why| source.error_at(&["setup"], why))?;
            self.setup = (!setup.trim().is_empty()).then(|| setup.clone());
        }
        for (name, gate) in &file.gates {
            self.gates.insert(name.clone(), gate.validate(name, source)?);
        }
        Ok(())
    }
}

impl ConfigFile {
    fn user_tables(&self) -> impl Iterator<Item = &'static str> {
        let tables = [
            ("sandbox", self.sandbox.is_some()),
            ("ui", self.ui.is_some()),
            ("memory", self.memory.is_some()),
            ("brief", self.brief.is_some()),
            ("tasks", self.tasks.is_some()),
            ("subscriptions", self.subscriptions.is_some()),
        ];
        tables.into_iter().filter_map(|(name, is_set)| is_set.then_some(name))
    }
}
