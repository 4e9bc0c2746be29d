use std::io::{Write, stdout};

use anyhow::{Result, bail, ensure};

use crate::journal;
use crate::places::Places;
use crate::report::Rival;
use crate::text::columns;

/// Set rival tasks side by side
#[derive(clap::Args)]
pub struct Args {
    /// One task of a `new --compare`, or any two or more tasks
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    /// Print the patch from the first task's tree to the second's
    #[arg(long, conflicts_with = "json")]
    diff: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(Args { mut ids, diff, json }: Args) -> Result<()> {
    let places = Places::here()?;
    let load = |id: &String| super::load_task(&places, id);
    if let [only] = &ids[..] {
        let rivals = load(only)?.spec.rivals;
        ensure!(
            !rivals.is_empty(),
            "`{only}` has no rival; name a second task, or start two with `tenon new --compare A,B`"
        );
        ids.extend(rivals);
    }
    let tasks: Vec<_> = ids.iter().map(load).collect::<Result<_>>()?;
    if diff {
        let [first, second] = &tasks[..] else { bail!("a patch has two sides; name two of {}", ids.join(", ")) };
        return super::diff::print_patch(&places, &first.tree, &second.tree, false);
    }
    let rivals: Vec<_> = tasks.iter().map(|task| Rival::of(&places, task, journal::now())).collect::<Result<_>>()?;
    let mut out = stdout().lock();
    if json {
        return Ok(super::write_json(&mut out, &rivals)?);
    }
    let sides: Vec<_> = rivals.iter().map(Rival::facts).collect();
    let row = |(index, (label, _)): (usize, &(&str, String))| {
        std::iter::once(label.to_string()).chain(sides.iter().map(|side| side[index].1.clone())).collect::<Vec<_>>()
    };
    Ok(write!(out, "{}", columns(&sides[0].iter().enumerate().map(row).collect::<Vec<_>>()))?)
}
