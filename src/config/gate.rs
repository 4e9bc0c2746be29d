//! `[gates.NAME]` as it is written.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::source::Source;
use super::values::{Expression, List, Timeout, check_command, check_name};
use crate::engine::{Gate, PatternRule, Subject};

const DEFAULT_TIMEOUT: Timeout = Timeout(10 * 60 * 1000);

/// A gate has one of `run`, `forbid` and `require`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as `[gates.test]`, with `run = \"COMMAND\"` under it")]
#[schemars(rename = "Gate")]
pub(super) struct GateFile {
    /// A command for `sh -c`. The gate is green when it exits with 0.
    run: Option<String>,
    /// The time limit of `run`. Default: "10m".
    timeout: Option<Timeout>,
    /// Files that decide what `run` checks. Only a role that names them may change them.
    protects: Option<List>,
    /// A regular expression that no added line may match.
    forbid: Option<String>,
    /// A regular expression that some added line must match.
    require: Option<String>,
    /// The files whose added lines `forbid` or `require` reads. Default: all.
    paths: Option<List>,
    /// What `forbid` or `require` reads. Default: "diff".
    on: Option<Subject>,
}

impl GateFile {
    pub fn validate(&self, name: &str, source: &Source) -> Result<Gate> {
        let mistake = |key: &str, why: &str| source.error_at(&["gates", name, key], format!("gate `{name}`: {why}"));
        let refuse = |key: &str, is_set: bool, why: &str| if is_set { Err(mistake(key, why)) } else { Ok(()) };
        let patterns = |key: &str, list: &Option<List>| -> Result<Vec<String>> {
            let list = list.clone().unwrap_or_default();
            list.check_patterns().map_err(|(at, why)| source.error_at(&["gates", name, key, &at.to_string()], why))?;
            Ok(list.0)
        };
        check_name(name).map_err(|why| source.error_at(&["gates", name], why))?;
        let (key, rule, regex) = match (&self.run, &self.forbid, &self.require) {
            (Some(run), None, None) => {
                refuse("run", run.trim().is_empty(), "`run` is empty, so it would pass anything; give a command")?;
                check_command(run).map_err(|why| mistake("run", why))?;
                refuse("paths", self.paths.is_some(), "`paths` goes with `forbid` or `require`, not with `run`")?;
                refuse("on", self.on == Some(Subject::Artifact), "only `forbid` and `require` can read an artifact")?;
                let timeout_ms = self.timeout.unwrap_or(DEFAULT_TIMEOUT).0;
                return Ok(Gate::Command {
                    run: run.clone(),
                    timeout_ms,
                    protects: patterns("protects", &self.protects)?,
                });
            }
            (None, Some(regex), None) => ("forbid", PatternRule::Forbid, regex),
            (None, None, Some(regex)) => ("require", PatternRule::Require, regex),
            (None, None, None) => return Err(mistake("run", "it needs `run`, `forbid` or `require`")),
            _ => return Err(mistake("", "it takes only one of `run`, `forbid` and `require`; make a gate for each")),
        };
        Expression::try_from(regex.clone()).map_err(|why| mistake(key, &why))?;
        let on = self.on.unwrap_or_default();
        refuse("protects", self.protects.is_some(), "`protects` goes with `run`; this gate's files go in `paths`")?;
        refuse("paths", on == Subject::Artifact && self.paths.is_some(), "an artifact has no paths; remove `paths`")?;
        Ok(Gate::Pattern { rule, regex: regex.clone(), paths: patterns("paths", &self.paths)?, on })
    }
}
