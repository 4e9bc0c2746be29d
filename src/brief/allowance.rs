//! Tenon's own daily cap on requests to the decision model. A paid plan never refuses, so the count
//! is kept on disk, for all of the user's repositories.

use std::fs::{self, File};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::places::{Places, create_private};

#[derive(Default, Serialize, Deserialize)]
struct Count {
    day: String,
    requests: u32,
    /// The address that said that its own quota for the day is spent.
    exhausted: Option<String>,
}

/// Counts one request, or refuses it.
pub fn spend(places: &Places, url: &str, cap: u32) -> Result<()> {
    change(places, |count| {
        ensure!(count.exhausted.as_deref() != Some(url), "the service's daily quota is spent");
        ensure!(count.requests < cap, "the daily cap of {cap} requests is reached (`daily_cap` in [brief.model])");
        count.requests += 1;
        Ok(())
    })
}

/// Sends no more requests to this address today.
pub fn exhaust(places: &Places, url: &str) -> Result<()> {
    change(places, |count| {
        count.exhausted = Some(url.to_owned());
        Ok(())
    })
}

fn change(places: &Places, apply: impl FnOnce(&mut Count) -> Result<()>) -> Result<()> {
    let folder = places.state_root.join("brief");
    let (file, draft) = (folder.join("requests.json"), folder.join("requests.new"));
    let cannot = || format!("cannot count the request in {}", file.display());
    create_private(&folder).with_context(cannot)?;
    let lock = File::open(&folder).with_context(cannot)?;
    lock.lock().with_context(cannot)?;
    let known: Count = match file.exists() {
        true => serde_json::from_slice(&fs::read(&file).with_context(cannot)?).with_context(cannot)?,
        false => Count::default(),
    };
    let day = Timestamp::now().strftime("%F").to_string();
    let mut count = if known.day == day { known } else { Count { day, ..Count::default() } };
    apply(&mut count)?;
    fs::write(&draft, serde_json::to_vec(&count)?).and_then(|()| fs::rename(&draft, &file)).with_context(cannot)
}
