use std::io::{Write, stdout};

use anyhow::{Result, bail};
use serde::Serialize;

use crate::agent::{self, Diagnosis};
use crate::config::Config;
use crate::places::Places;
use crate::sandbox::{Sandbox, Tier, Unavailable, landlock_version};
use crate::text::{columns, utc, visible};
use crate::workspace;

/// Test this machine: git, each sandbox tier, and the agent CLIs
///
/// Exits with 1 if a task could not run here.
#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Findings {
    tenon: &'static str,
    system: String,
    /// The version of the kernel's Landlock, or 0.
    landlock: u32,
    git: Option<String>,
    /// The tier that a task would get.
    sandbox: Option<&'static str>,
    tiers: Vec<TierFindings>,
    agents: Vec<Diagnosis>,
    /// Each keeps a task from running.
    problems: Vec<String>,
}

#[derive(Serialize)]
struct TierFindings {
    name: &'static str,
    works: bool,
    #[serde(flatten)]
    unavailable: Option<Unavailable>,
    stops: Vec<&'static str>,
    does_not_stop: Vec<&'static str>,
}

pub fn run(args: Args) -> Result<()> {
    let findings = examine(&Places::here()?);
    if args.json {
        writeln!(stdout(), "{}", serde_json::to_string_pretty(&findings)?)?;
    } else {
        write!(stdout(), "{}", visible(&findings.text()))?;
    }
    if !findings.problems.is_empty() {
        bail!("a task cannot run here yet:\n- {}", findings.problems.join("\n- "));
    }
    Ok(())
}

fn examine(places: &Places) -> Findings {
    let mut problems = Vec::new();
    let mut note = |error: anyhow::Error| problems.push(format!("{error:#}"));
    let git = workspace::usable_git(places).map_err(&mut note).ok();
    let sandbox = Config::of_user(places).and_then(|config| Sandbox::choose(places, &config.sandbox));
    let sandbox = sandbox.map(|sandbox| sandbox.tier().name()).map_err(&mut note).ok();
    let agents = agent::diagnose(places, &std::env::vars_os().collect()).map_err(&mut note).ok();
    if agents.as_ref().is_some_and(|agents| agents.iter().all(|agent| agent.problem.is_some())) {
        problems.push("no agent is ready; install one of the CLIs and log in to it".to_owned());
    }
    let tiers = Vec::from(Tier::BEST_FIRST.map(TierFindings::of));
    let in_force = tiers.iter().filter(|tier| Some(tier.name) == sandbox);
    problems.extend(in_force.filter_map(|tier| Some(format!("{}: {}", tier.name, tier.unavailable.as_ref()?))));
    let system = rustix::system::uname();
    let system = [system.sysname(), system.release(), system.machine()].map(|part| part.to_string_lossy()).join(" ");
    let (tenon, landlock) = (env!("CARGO_PKG_VERSION"), landlock_version());
    Findings { tenon, system, landlock, git, sandbox, tiers, agents: agents.unwrap_or_default(), problems }
}

impl TierFindings {
    fn of(tier: Tier) -> Self {
        let unavailable = tier.rehearse().err();
        let those = |stopped| tier.threats(landlock_version()).filter(|it| it.1 == stopped).map(|it| it.0).collect();
        Self {
            name: tier.name(),
            works: unavailable.is_none(),
            unavailable,
            stops: those(true),
            does_not_stop: those(false),
        }
    }

    fn state(&self, in_force: Option<&str>) -> String {
        match &self.unavailable {
            Some(Unavailable { why, remedy }) => format!("does not work: {why}\n{:14}To get it, {remedy}", ""),
            None if in_force == Some(self.name) => "in force".to_owned(),
            None => "works".to_owned(),
        }
    }
}

impl Findings {
    fn text(&self) -> String {
        let landlock =
            if self.landlock == 0 { "no Landlock".to_owned() } else { format!("Landlock {}", self.landlock) };
        let git = self.git.as_deref().unwrap_or("git: not ready; see below");
        let machine = format!("tenon {} on {}, {landlock}\n{git}\n", self.tenon, self.system);

        let tiers = self.tiers.iter().map(|tier| format!("  {:12}{}\n", tier.name, tier.state(self.sandbox)));
        let threats = Tier::None.threats(self.landlock).map(|(threat, _)| {
            let marks = self.tiers.iter().map(|tier| if tier.stops.contains(&threat) { "yes" } else { "no" });
            [""].into_iter().chain(marks).chain([threat]).map(str::to_owned).collect()
        });
        let head = [""].into_iter().chain(self.tiers.iter().map(|tier| tier.name)).map(str::to_owned).collect();
        let threats: Vec<Vec<String>> = [head].into_iter().chain(threats).collect();
        let agents: Vec<_> =
            self.agents.iter().map(|it| [String::new(), it.profile.clone(), agent_state(it)]).collect();
        format!(
            "{machine}\nSandbox tiers, best first\n{}\nWhat each stops with this kernel\n{}\nAgents\n{}",
            tiers.collect::<String>(),
            columns(&threats),
            columns(&agents)
        )
    }
}

fn agent_state(agent: &Diagnosis) -> String {
    let untested =
        agent.tested.as_ref().filter(|_| agent.newer_than_tested).map(|it| format!("newer than the tested {it}"));
    let quota = agent.quota.map(|quota| {
        let reset = quota.resets_at.map(|time| format!(" until {}", utc(time)));
        format!("{:.0}% of its quota used{}", quota.used_percent, reset.unwrap_or_default())
    });
    let state = agent.problem.clone().unwrap_or_else(|| "ready".to_owned());
    let facts = [Some(state), agent.version.clone(), untested, agent.login.map(str::to_owned), quota];
    facts.into_iter().flatten().collect::<Vec<_>>().join("; ")
}
