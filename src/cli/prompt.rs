use std::fs;
use std::io::{Write, stdout};

use anyhow::{Context, Result};

use crate::places::Places;
use crate::text::visible;

/// List a task's launches with the size of each prompt, or print one prompt
#[derive(clap::Args)]
pub struct Args {
    /// The task
    id: String,
    /// The launch's number
    launch: Option<u32>,
}

pub fn run(Args { id, launch }: Args) -> Result<()> {
    let places = Places::here()?;
    let task = super::load_task(&places, &id)?;
    let mut out = stdout().lock();
    if let Some(number) = launch {
        let prompt = fs::read_to_string(places.prompt(&id, number))
            .with_context(|| format!("launch {number} has no prompt; `tenon prompt {id}` lists the launches"))?;
        return Ok(write!(out, "{}", visible(&prompt))?);
    }
    for order in task.launches.iter().map(|launch| &launch.order) {
        let bytes = fs::metadata(places.prompt(&id, order.number)).map_or(0, |prompt| prompt.len());
        let step = &task.plan().flow.steps[order.step].id;
        writeln!(out, "{:>3}  {bytes:>7} bytes  {} at {step}, try {}", order.number, order.role, order.attempt)?;
    }
    Ok(())
}
