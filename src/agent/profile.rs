//! Agent profiles: how to start one program as an agent. They are the user's own or built in, never a project's.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use super::adapter::Cli;
use crate::config::{self, Kind};
use crate::places::Places;
use crate::process::Env;

/// An agent profile.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ProfileFile {
    /// The profile whose settings this one starts from.
    pub extends: Option<String>,
    /// The program and its arguments. They may hold {prompt_file}, {model} and {mcp_config}; {prompt} is a whole argument.
    pub command: Option<Vec<String>>,
    /// More arguments, after those of the profile that this one extends.
    pub args: Vec<String>,
    /// Environment variables for the agent. They outrank your own and are never hidden from it.
    pub env: BTreeMap<String, String>,
    /// Files and folders that the agent may write inside a sandbox, such as its own state.
    pub writable: Vec<String>,
    /// The model, for a role that names none.
    pub model: Option<String>,
    /// On the last screen of an agent that exits with no handoff, this pattern means a usage limit.
    #[schemars(with = "Option<String>")]
    pub rate_limit: Option<ScreenPattern>,
    /// On the last line of a pane that has gone quiet, this pattern means a question for you.
    #[schemars(with = "Option<String>")]
    pub question: Option<ScreenPattern>,
    /// How long a pane may print nothing before you are asked. Default: "15m".
    #[serde(with = "humantime_serde")]
    #[schemars(with = "Option<String>")]
    pub silence: Option<Duration>,
    /// Who makes the model. By default a reviewer is from another vendor than the writer.
    pub vendor: Option<String>,
    /// Whether a role that names no agent may get this one.
    pub default: Option<bool>,
    /// The built-in code that sets up this CLI and reads its signals.
    pub adapter: Option<Cli>,
    /// The newest version of the CLI that Tenon was tested with.
    pub tested: Option<String>,
}

#[derive(Clone, Debug)]
pub struct ScreenPattern(pub Regex);

/// A profile with all that it extends folded in.
#[derive(Clone, Debug)]
pub struct Profile {
    pub name: String,
    pub program: String,
    /// The rest of `command`.
    pub leading: Vec<String>,
    pub settings: ProfileFile,
}

impl Profile {
    pub fn load(places: &Places, name: &str) -> Result<Self> {
        let mut chain = vec![name.to_owned()];
        let mut source = config::find(places, Kind::Agent, name)?;
        let mut settings: ProfileFile = source.parse_toml()?;
        let mut own = name.to_owned();
        while let Some(base) = settings.extends.take() {
            // A profile that takes a built-in's name can still extend it.
            source = if base == own {
                config::built_in(Kind::Agent, &base).with_context(|| format!("agent profile `{own}` extends itself"))?
            } else if chain.contains(&base) {
                bail!("agent profiles extend each other in a circle: {} -> {base}", chain.join(" -> "));
            } else {
                config::find(places, Kind::Agent, &base)
                    .with_context(|| format!("agent profile `{own}` extends `{base}`"))?
            };
            settings = settings.over(source.parse_toml()?);
            chain.push(base.clone());
            own = base;
        }
        let file = places.config.join(format!("agents/{name}.toml"));
        let Some([program, leading @ ..]) = settings.command.as_deref() else {
            bail!("{}: give `command`, such as [\"my-agent\", \"{{prompt_file}}\"], or `extends`", file.display());
        };
        for (variable, value) in &settings.env {
            let valid = !variable.is_empty() && !variable.contains(['=', '\0']) && !value.contains('\0');
            ensure!(valid, "{}: `env` cannot set {variable:?} to that value", file.display());
        }
        Ok(Self { name: name.to_owned(), program: program.clone(), leading: leading.to_vec(), settings })
    }

    /// The built-in profiles in order of preference, then the user's own by name.
    pub fn all(places: &Places) -> Result<Vec<Self>> {
        let mut names = config::names(places, Kind::Agent);
        names.sort_by_cached_key(|name| (!is_built_in(name), name.clone()));
        names.iter().map(|name| Self::load(places, name)).collect()
    }

    pub fn vendor(&self) -> &str {
        self.settings.vendor.as_deref().unwrap_or(&self.name)
    }

    pub fn arguments(&self) -> impl Iterator<Item = &String> {
        self.leading.iter().chain(&self.settings.args)
    }

    /// Its own arguments hold this option.
    pub fn gives(&self, option: &str) -> bool {
        self.arguments().any(|argument| argument.split('=').next() == Some(option))
    }

    pub fn names_model(&self) -> bool {
        self.gives("--model") || self.gives("-m")
    }

    /// The user's environment with this profile's laid over it.
    pub fn env(&self, places: &Places, user: &Env) -> Env {
        let own = self.settings.env.iter().map(|(name, value)| (name.into(), expand_home(&places.home, value).into()));
        user.clone().into_iter().chain(own).collect()
    }

    /// Where the program is, or one sentence on how to get it.
    pub fn locate(&self, places: &Places, env: &Env) -> Result<PathBuf, String> {
        let checkout = places.repo.as_ref().map_or(&places.home, |repo| &repo.root);
        let program = expand_home(&places.home, &self.program);
        which::which_in(program, env.get(OsStr::new("PATH")), checkout).map_err(|_| {
            let remedy = match self.settings.adapter {
                Some(cli) if self.program == cli.name() => {
                    format!("install it with `npm install -g {}`", cli.adapter().package())
                }
                _ => format!("install it, or correct `command` in agents/{}.toml", self.name),
            };
            format!("`{}` is not installed or not on PATH; {remedy}", self.program)
        })
    }
}

impl ProfileFile {
    fn over(self, base: Self) -> Self {
        Self {
            extends: base.extends,
            command: self.command.or(base.command),
            args: [base.args, self.args].concat(),
            env: base.env.into_iter().chain(self.env).collect(),
            writable: [base.writable, self.writable].concat(),
            model: self.model.or(base.model),
            rate_limit: self.rate_limit.or(base.rate_limit),
            question: self.question.or(base.question),
            silence: self.silence.or(base.silence),
            vendor: self.vendor.or(base.vendor),
            default: self.default,
            adapter: self.adapter.or(base.adapter),
            tested: self.tested.or(base.tested),
        }
    }
}

impl<'de> Deserialize<'de> for ScreenPattern {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let text = String::deserialize(from)?;
        if text.trim().is_empty() {
            return Err(serde::de::Error::custom("an empty pattern matches every screen; remove the key"));
        }
        let built = config::Expression::build(&text, |options| options.case_insensitive(true));
        built.map(|expression| Self(expression.0)).map_err(serde::de::Error::custom)
    }
}

pub(super) fn is_built_in(name: &str) -> bool {
    config::built_in(Kind::Agent, name).is_some()
}

pub(super) fn expand_home(home: &Path, text: &str) -> PathBuf {
    text.strip_prefix("~/").map_or_else(|| text.into(), |rest| home.join(rest))
}
