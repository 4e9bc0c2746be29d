//! Running gates on one tree. A command gate runs in a leased checkout that holds exactly that tree;
//! a pattern gate reads git's objects, and needs none.

#[cfg(test)]
pub mod fuzz;
mod pattern;

use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::engine::{Gate, GateOutcome, GateResult, GateRun, Subject};
use crate::places::create_private;
use crate::process::Cancel;
use crate::sandbox::Sandbox;
use crate::workspace::{Lease, Site, Warmth};
use pattern::Check;

/// Runs each gate, in order. A gate that cannot run is a broken result, not an error.
pub fn run(site: &Site, run: &GateRun, sandbox: &Sandbox, cancel: &Cancel) -> Result<Vec<GateResult>> {
    let mut bench = Bench { site, run, sandbox, cancel, lease: None, unusable: None };
    let mut results = Vec::new();
    for (name, gate) in &run.gates {
        let log = site.places.gate_log(&site.task, name, &run.tree);
        let folder = log.parent().unwrap_or(&log);
        create_private(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        let (mut began, mut warm) = (Instant::now(), false);
        let judged = match gate {
            Gate::Command { run: command, timeout_ms, .. } => bench.ready().and_then(|(lease, warmth)| {
                (began, warm) = (Instant::now(), warmth == Warmth::Warm);
                let ran = lease.run(command, &log, Duration::from_millis(*timeout_ms), sandbox, cancel)?;
                Ok((outcome(ran.code), ran.output))
            }),
            Gate::Pattern { rule, regex, paths, on } => Check::new(*rule, regex, paths).and_then(|check| {
                let (outcome, output) = match on {
                    Subject::Diff => check.on_added_lines(site, &run.since, &run.tree)?,
                    Subject::Artifact => check.on_artifact(run.artifact.as_deref()),
                };
                fs::write(&log, &output)?;
                Ok((outcome, output))
            }),
        };
        ensure!(!cancel.is_cancelled(), "the gates were cancelled");
        let (outcome, output) = judged.or_else(|error| {
            let output = format!("{error:#}");
            fs::write(&log, &output).map(|()| (GateOutcome::Broken, output))
        })?;
        let ms = u64::try_from(began.elapsed().as_millis()).unwrap_or(u64::MAX);
        results.push(GateResult { name: name.clone(), tree: run.tree.clone(), outcome, output, ms, warm });
    }
    Ok(results)
}

/// The checkout for one run's command gates.
struct Bench<'a> {
    site: &'a Site,
    run: &'a GateRun,
    sandbox: &'a Sandbox,
    cancel: &'a Cancel,
    lease: Option<Lease>,
    /// Why it could not be made ready, so that a failing `setup` runs once and not for each gate.
    unusable: Option<String>,
}

impl Bench<'_> {
    /// The checkout, with whatever the gate before did to the tree undone.
    fn ready(&mut self) -> Result<(&Lease, Warmth)> {
        if let Some(why) = &self.unusable {
            anyhow::bail!("{why}");
        }
        let lease = match self.lease.take() {
            Some(lease) => lease,
            None => self.site.lease(&self.run.head, self.cancel)?,
        };
        let wanted = if self.run.cold { Warmth::Cold } else { Warmth::Warm };
        let held = lease.hold(&self.run.tree, self.run.setup.as_deref(), wanted, self.sandbox, self.cancel);
        let warmth = held.inspect_err(|error| self.unusable = Some(format!("{error:#}")))?;
        Ok((self.lease.insert(lease), warmth))
    }
}

fn outcome(code: Option<i32>) -> GateOutcome {
    match code {
        Some(0) => GateOutcome::Green,
        // The shell's codes for "cannot execute" and "not found".
        Some(126 | 127) => GateOutcome::Broken,
        Some(_) => GateOutcome::Red,
        None => GateOutcome::TimedOut,
    }
}
