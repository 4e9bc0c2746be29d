use std::io::{BufWriter, Write, stdout};

use anyhow::Result;
use serde_json::json;

use crate::journal::{self, Follower};
use crate::places::Places;
use crate::report::history::describe;
use crate::text::visible;

/// Show what has happened in a task
#[derive(clap::Args)]
pub struct Args {
    /// The task
    id: String,
    /// Print a JSON array: for each event its time `at`, its `text` (or null), and the `event` as stored
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let mut follower = Follower::new(&journal::find(&Places::here()?, &args.id)?);
    let mut records = Vec::new();
    // What precedes any damage is still worth showing.
    let read = follower.catch_up_with(|_, record| records.push(record));
    let events = records.iter().flat_map(|record| record.events.iter().map(|event| (record.at, event)));
    let entries = events.map(|(at, event)| (at, follower.task().and_then(|task| describe(task, event)), event));
    let mut out = BufWriter::new(stdout().lock());
    if args.json {
        let entries: Vec<_> =
            entries.map(|(at, text, event)| json!({ "at": at, "text": text, "event": event })).collect();
        super::write_json(&mut out, &entries)?;
    } else {
        let zone = jiff::tz::TimeZone::system();
        for (at, text) in entries.filter_map(|(at, text, _)| Some((at, text?))) {
            let time = jiff::Timestamp::from_millisecond(at as i64).unwrap_or_default().to_zoned_datetime(zone.clone());
            writeln!(
                out,
                "{}  {}",
                time.strftime("%m-%d %H:%M:%S"),
                visible(&text).replace('\n', "\n                ")
            )?;
        }
    }
    out.flush()?;
    read
}
