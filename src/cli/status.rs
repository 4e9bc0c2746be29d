use std::io::{self, BufWriter, Write, stdout};

use anyhow::Result;

use crate::client;
use crate::engine::State;
use crate::places::Places;
use crate::protocol::status::Status;
use crate::text::{columns, headline, short, visible};

/// Show every task, or one in full
#[derive(clap::Args)]
pub struct Args {
    /// The task
    id: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let places = Places::here()?;
    let mut out = BufWriter::new(stdout().lock());
    if let Some(id) = args.id {
        let status = client::status(&places, &id)?;
        if args.json { super::write_json(&mut out, &status) } else { write_one(&mut out, &status) }?;
        return Ok(out.flush()?);
    }
    let overview = client::overview(&places, None)?;
    if overview.server_pid.is_none() {
        places.repo()?;
    }
    overview.damaged.iter().for_each(|message| super::tell(message));
    if args.json {
        super::write_json(&mut out, &overview)?;
    } else if overview.tasks.is_empty() {
        super::tell("no tasks yet; start one with `tenon new GOAL`");
    } else {
        write_table(&mut out, &overview.tasks)?;
    }
    Ok(out.flush()?)
}

/// Where a task stands and what to do about it.
pub fn line(status: &Status) -> String {
    let line = format!("{}: {}: {}", status.id, state(status), status.why);
    let nothing_to_do = !status.has_stopped() || status.landed || status.state == State::Aborted;
    if nothing_to_do { line } else { format!("{line}\nNext: {}", status.advice) }
}

fn state(status: &Status) -> String {
    status.waiting.map_or(status.state.name().to_owned(), |kind| format!("waiting ({})", kind.name()))
}

fn write_table(out: &mut impl Write, tasks: &[Status]) -> io::Result<()> {
    let cells = |task: &Status| [task.id.clone(), state(task), task.step.clone(), headline(&task.title, 60)];
    let rows: Vec<_> =
        [["TASK", "STATE", "STEP", "GOAL"].map(str::to_owned)].into_iter().chain(tasks.iter().map(cells)).collect();
    out.write_all(columns(&rows).as_bytes())
}

fn write_one(out: &mut impl Write, status: &Status) -> io::Result<()> {
    let mut rows = vec![
        ("task", format!("{} ({}): {}", status.id, status.flow, status.title)),
        ("state", format!("{}: {}", state(status), status.why)),
    ];
    rows.extend(status.steps.iter().map(|step| {
        let mark = if step.id == status.step { ">" } else { " " };
        let tries = step.agent.as_ref().map(|agent| format!(", try {}/{} on {agent}", step.tries, step.tries_allowed));
        let rounds = (step.rounds > 0).then(|| format!(", sent back {}", step.rounds));
        ("step", format!("{mark} {}{}{}", step.id, tries.unwrap_or_default(), rounds.unwrap_or_default()))
    }));
    rows.extend(status.gates.iter().map(|gate| {
        let was_red = if gate.was_red { "; red on the starting tree" } else { "" };
        let waived = gate.waived.as_ref().map(|why| format!("; waived: {why}")).unwrap_or_default();
        ("gate", format!("{} {} on {}{was_red}{waived}", gate.name, gate.outcome.describe(), short(&gate.tree)))
    }));
    rows.extend(
        status.proves_nothing.iter().map(|gate| ("note", format!("!{gate} proves nothing: it was red already"))),
    );
    rows.extend(status.flags.iter().map(|flag| {
        ("red flag", format!("{} changed {}; see {}", flag.role, headline(&flag.paths.join(", "), 200), flag.patch))
    }));
    rows.extend((status.open_issues > 0).then(|| ("issues", format!("{} open", status.open_issues))));
    rows.extend([("tree", status.tree.clone()), ("branch", status.branch.clone())]);
    rows.extend(status.commit.clone().map(|commit| ("commit", commit)));
    rows.extend(
        [("worktree", &status.worktree), ("sandbox", &status.sandbox), ("next", &status.advice)]
            .map(|(name, value)| (name, value.clone())),
    );
    rows.iter().try_for_each(|(name, value)| writeln!(out, "{name:10}{}", visible(value).replace('\n', "\n          ")))
}
