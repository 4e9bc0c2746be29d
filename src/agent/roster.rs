//! The agents as routing sees them.

use anyhow::Result;

use super::{Installed, installed, last_quota};
use crate::engine::Agent;
use crate::places::Places;
use crate::process::Env;

/// From this much of a quota used, new steps go to another agent where there is one.
const LOW_QUOTA_PERCENT: f64 = 90.0;

pub fn roster(places: &Places, env: &Env) -> Result<Vec<Agent>> {
    let agent = |Installed { profile, vendor, usable, by_default }| {
        let low = last_quota(places, &profile).is_some_and(|quota| quota.used_percent >= LOW_QUOTA_PERCENT);
        Agent { profile, vendor, usable, by_default, low, limited_until: None }
    };
    Ok(installed(places, env)?.into_iter().map(agent).collect())
}
