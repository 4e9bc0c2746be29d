use std::ffi::OsString;
use std::io::{Write, stdout};
use std::num::NonZeroU32;
use std::path::Path;

use anyhow::{Context, Result};

use crate::memory;
use crate::text::{short, visible};
use crate::workspace::path_text;

/// Show why a file or a line is as it is: the goal, the design, and what was dropped
#[derive(clap::Args)]
pub struct Args {
    /// A file in your checkout, and optionally one of its lines
    #[arg(value_name = "FILE[:LINE]")]
    place: OsString,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let places = super::memory::users_places()?;
    let place = path_text(Path::new(&args.place));
    let (file, line) = match place.rsplit_once(':').filter(|_| !Path::new(&args.place).exists()) {
        Some((file, line)) => {
            let number = line.parse::<NonZeroU32>().ok();
            (file, Some(number.with_context(|| format!("`{line}` is not a line number; lines count from 1"))?.get()))
        }
        None => (place.as_str(), None),
    };
    let origins = memory::why(&places, file, line)?;
    let mut out = stdout().lock();
    if args.json {
        return Ok(super::write_json(&mut out, &origins)?);
    }
    let pages = origins.iter().map(|origin| {
        let reasons = match &origin.reasons {
            Some(reasons) if origin.exact => reasons.clone(),
            Some(reasons) => {
                format!("\nThe commit is not the one that the task made, so they match by id alone.\n{reasons}")
            }
            None => {
                "\nThere is no record of this task here. If it is someone else's, run `tenon memory sync`.\n".into()
            }
        };
        format!("# Task {}\n\nCommit {}: {}\n{reasons}", origin.task, short(&origin.commit), origin.subject)
    });
    Ok(write!(out, "{}", visible(&pages.collect::<Vec<_>>().join("\n")))?)
}
