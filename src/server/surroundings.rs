//! What the server knows beyond its tasks: the user's settings, the sandbox, the agents and their quota.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::log;
use crate::agent;
use crate::config::{Config, TaskSettings};
use crate::engine::{Agent, Command, Input, Outside, Report, Time};
use crate::journal::now;
use crate::places::Places;
use crate::process::Env;
use crate::sandbox::Sandbox;

#[derive(Default)]
pub(super) struct Surroundings {
    last_good: Option<Settings>,
    agents: Vec<Agent>,
    /// When each profile's usage limit resets.
    limits: BTreeMap<String, Time>,
}

struct Settings {
    config: Config,
    sandbox: Arc<Sandbox>,
}

impl Surroundings {
    /// What the engine may know as it takes `input`. Settings are read anew before anything can be launched.
    /// If they have turned bad, a user's command is refused, while work in progress keeps the last good ones.
    pub fn outside(&mut self, places: &Places, env: &Env, input: &Input) -> Result<Outside> {
        match input {
            Input::User(Command::Attend { .. } | Command::Abort | Command::Pause | Command::Triage(_))
            | Input::Role(_, Report::NeedsPerson(_) | Report::Used(_) | Report::Triage(_) | Report::Handoff { .. })
            | Input::Baseline(_)
            | Input::Stranded(_)
            | Input::Interrupted
            | Input::Stalled(_) => {}
            Input::User(_) => self.refresh(places, env)?,
            Input::Role(..) | Input::Finished(_) | Input::Admitted => self.refresh(places, env).unwrap_or_else(log),
        }
        let now = now();
        let with_limit =
            |agent: &Agent| Agent { limited_until: self.limits.get(&agent.profile).copied(), ..agent.clone() };
        let sandbox = self.sandbox().map(|sandbox| sandbox.tier().name().to_owned()).unwrap_or_default();
        Ok(Outside { now, sandbox, agents: self.agents.iter().map(with_limit).collect() })
    }

    pub fn refresh(&mut self, places: &Places, env: &Env) -> Result<()> {
        let config = Config::of_user(places)?;
        let sandbox = match self.last_good.as_ref().filter(|last| last.config.sandbox == config.sandbox) {
            Some(last) => last.sandbox.clone(),
            None => Arc::new(Sandbox::choose(places, &config.sandbox)?),
        };
        self.last_good = Some(Settings { config, sandbox });
        self.agents = agent::roster(places, env)?;
        Ok(())
    }

    pub fn sandbox(&self) -> Result<Arc<Sandbox>> {
        let settings = self.last_good.as_ref().context("your config cannot be read; `tenon check` says why")?;
        Ok(settings.sandbox.clone())
    }

    pub fn tasks(&self) -> TaskSettings {
        self.last_good.as_ref().map(|settings| settings.config.tasks.clone()).unwrap_or_default()
    }

    pub fn set_limit(&mut self, profile: &str, until: Time) {
        self.limits.insert(profile.to_owned(), until);
    }

    /// The user may know better: they can buy more, or log in to another account.
    pub fn forget_limits(&mut self) {
        self.limits.clear();
    }
}
