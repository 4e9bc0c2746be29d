//! Which agents this user can run, and what `tenon doctor` says of each.

use std::path::PathBuf;
use std::time::Duration;
use std::{fs, thread};

use anyhow::Result;
use serde::Serialize;

use super::Quota;
use super::adapter::User;
use super::profile::{Profile, is_built_in};
use crate::engine::Agent;
use crate::places::{Places, create_private};
use crate::process::{self, Cancel, End, Env, Limits, Program};

/// From this much of a quota used, new steps go to another agent where there is one.
const LOW_QUOTA_PERCENT: f64 = 90.0;

#[derive(Clone, Debug, Serialize)]
pub struct Diagnosis {
    pub profile: String,
    /// Absent when it is not installed.
    pub program: Option<PathBuf>,
    /// Known only for the CLIs that have a built-in profile.
    pub version: Option<String>,
    pub tested: Option<String>,
    pub newer_than_tested: bool,
    /// How it pays, such as "subscription".
    pub login: Option<&'static str>,
    /// As the last launch saw it, unless that window has ended.
    pub quota: Option<Quota>,
    /// Why it cannot be used, and what to do.
    pub problem: Option<String>,
}

/// Every profile, in order of preference. Runs no CLI.
pub fn roster(places: &Places, env: &Env) -> Result<Vec<Agent>> {
    let profiles = Profile::all(places)?;
    let problems = Vec::from_iter(profiles.iter().map(|profile| look_at(profile, places, env).problem));
    // A variant may cost money, so it stands in unasked only where there is nothing else.
    let has_built_in = profiles.iter().zip(&problems).any(|(it, problem)| is_built_in(&it.name) && problem.is_none());
    let describe = |(profile, problem): (Profile, Option<String>)| Agent {
        vendor: profile.vendor().to_owned(),
        usable: problem.map_or(Ok(()), Err),
        by_default: profile.settings.default.unwrap_or(is_built_in(&profile.name) || !has_built_in),
        low: last_quota(places, &profile.name).is_some_and(|quota| quota.used_percent >= LOW_QUOTA_PERCENT),
        limited_until: None,
        profile: profile.name,
    };
    Ok(profiles.into_iter().zip(problems).map(describe).collect())
}

/// Runs each CLI with `--version`, side by side.
pub fn diagnose(places: &Places, env: &Env) -> Result<Vec<Diagnosis>> {
    let examine = |profile: &Profile| {
        let mut found = Diagnosis { quota: last_quota(places, &profile.name), ..look_at(profile, places, env) };
        if let Some(program) = found.program.clone().filter(|_| profile.settings.adapter.is_some()) {
            match version(program, profile, profile.env(places, env)) {
                Ok(version) => {
                    found.newer_than_tested = found.tested.as_ref().is_some_and(|it| numbers(&version) > numbers(it));
                    found.version = Some(version);
                }
                Err(error) => found.problem = Some(format!("`{} --version` failed: {error:#}", profile.program)),
            }
        }
        found
    };
    let profiles = Profile::all(places)?;
    Ok(thread::scope(|scope| {
        let running = Vec::from_iter(profiles.iter().map(|profile| scope.spawn(|| examine(profile))));
        running.into_iter().flat_map(|thread| thread.join()).collect()
    }))
}

fn look_at(profile: &Profile, places: &Places, env: &Env) -> Diagnosis {
    let env = profile.env(places, env);
    let program = profile.locate(places, &env);
    let login = program.as_ref().map_err(String::clone).and_then(|_| {
        let login =
            profile.settings.adapter.map(|cli| cli.adapter().login(User { home: &places.home, env: &env }, profile));
        login.transpose().map_err(|error| format!("{error:#}"))
    });
    Diagnosis {
        profile: profile.name.clone(),
        program: program.ok(),
        version: None,
        tested: profile.settings.tested.clone(),
        newer_than_tested: false,
        login: login.clone().ok().flatten(),
        quota: None,
        problem: login.err(),
    }
}

fn version(program: PathBuf, profile: &Profile, env: Env) -> Result<String> {
    let folder = crate::places::private_temp("tenon.", &std::env::temp_dir())?;
    let argv = [program.into()].into_iter().chain(profile.leading.iter().map(Into::into)).chain(["--version".into()]);
    let program = Program { argv: argv.collect(), env, cwd: folder.path().into() };
    let limits = Limits { time: Some(Duration::from_secs(60)), log_bytes: 0 };
    let ran = process::run(program, &folder.path().join("log"), limits, &Cancel::default())?;
    let is_version = |word: &&str| word.starts_with(|c: char| c.is_ascii_digit()) && numbers(word).len() >= 3;
    match ran.tail.split_whitespace().find(is_version) {
        Some(version) if ran.end == End::Exited(0) => Ok(version.to_owned()),
        _ => {
            let error = ran.tail.lines().find(|line| line.len() < 300 && line.contains("Error"));
            anyhow::bail!("{}", crate::text::headline(error.unwrap_or(&ran.tail), 200))
        }
    }
}

fn numbers(version: &str) -> Vec<u64> {
    version.split(['.', '-', '+']).map_while(|part| part.parse().ok()).collect()
}

fn quota_file(places: &Places, profile: &str) -> PathBuf {
    places.state_root.join("quota").join(format!("{profile}.json"))
}

/// A CLI tells its quota only while it works. A subscription serves all repositories, so all share this file.
pub(super) fn remember_quota(places: &Places, profile: &str, quota: Quota) {
    let file = quota_file(places, profile);
    if let (Some(Ok(())), Ok(text)) = (file.parent().map(create_private), serde_json::to_vec(&quota)) {
        _ = fs::write(file, text);
    }
}

/// What the last launch of this profile saw, unless that window has ended.
fn last_quota(places: &Places, profile: &str) -> Option<Quota> {
    let quota: Quota = serde_json::from_slice(&fs::read(quota_file(places, profile)).ok()?).ok()?;
    quota.resets_at.is_none_or(|reset| reset > crate::journal::now()).then_some(quota)
}
