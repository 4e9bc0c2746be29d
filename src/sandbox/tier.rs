//! The three tiers: whether each works on this machine, and what it stops there.

use std::fs;

use anyhow::{Result, bail};
use serde::Serialize;

use super::{Rights, Sandbox, bubblewrap, landlock};
use crate::config::SandboxSettings;
use crate::places::{Places, private_temp};
use crate::process::{self, Cancel, End, Env, Limits, Program};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tier {
    Bubblewrap,
    Landlock,
    None,
}

/// Why a tier does not work on this machine.
#[derive(Clone, Debug, Serialize, thiserror::Error)]
#[error("{why}; {remedy}")]
pub struct Unavailable {
    pub why: String,
    pub remedy: String,
}

const NEVER: u32 = u32::MAX;

/// What a tier may stop, and the version of Landlock that it needs for that: bubblewrap, then Landlock.
const THREATS: [(&str, u32, u32); 11] = [
    ("writes outside the worktree, and all writes by a reviewer", 0, 0),
    ("emptying a file outside the worktree", 0, 3),
    ("changing the mode or time of a file outside the worktree", 0, NEVER),
    ("writes to out-of-scope, frozen and protected files (the audit undoes them in every tier)", 0, NEVER),
    ("writes to git's refs, config and hooks", 0, 0),
    ("reading credentials and Tenon's state", 0, 0),
    ("listing the names in hidden folders", 0, NEVER),
    ("signals to your other processes", 0, 6),
    ("opening your other terminals", 0, NEVER),
    ("the sockets of the ssh agent, tmux, Docker and D-Bus", 0, 9),
    ("abstract sockets, such as X11's", 6, 6),
];

impl Tier {
    pub const BEST_FIRST: [Self; 3] = [Self::Bubblewrap, Self::Landlock, Self::None];

    pub fn name(self) -> &'static str {
        match self {
            Self::Bubblewrap => "bubblewrap",
            Self::Landlock => "landlock",
            Self::None => "none",
        }
    }

    /// A quick try, enough to choose a tier.
    pub fn probe(self) -> Result<(), Unavailable> {
        match self {
            Self::Bubblewrap => bubblewrap::program().map(drop),
            Self::Landlock => landlock::probe(),
            Self::None => Ok(()),
        }
    }

    /// A whole launch on scratch files, which checks that the walls really hold.
    pub fn rehearse(self) -> Result<(), Unavailable> {
        self.probe()?;
        self.launch_on_scratch_files().map_err(|error| Unavailable {
            why: format!("a trial launch failed: {error:#}"),
            remedy: "name another `mode` under [sandbox], and report this".to_owned(),
        })
    }

    /// Each threat, and whether this tier stops it with this version of Landlock.
    pub fn threats(self, landlock: u32) -> impl Iterator<Item = (&'static str, bool)> {
        THREATS.into_iter().map(move |(threat, under_bubblewrap, under_landlock)| match self {
            Self::Bubblewrap => (threat, landlock >= under_bubblewrap),
            Self::Landlock => (threat, landlock >= under_landlock),
            Self::None => (threat, false),
        })
    }

    fn launch_on_scratch_files(self) -> Result<()> {
        if self == Self::None {
            return Ok(());
        }
        let root = private_temp("tenon-trial-", &std::env::temp_dir())?;
        let [home, work, state] = ["home", "work", "state"].map(|name| root.path().join(name));
        [&home.join(".ssh"), &work].into_iter().try_for_each(fs::create_dir_all)?;
        fs::write(home.join(".ssh/key"), "")?;
        let script = r#"true >inside && ! (true >"$0/outside") && ! (true <"$0/.ssh/key")"#;
        let argv = vec!["/bin/sh".into(), "-c".into(), script.into(), home.clone().into()];
        let places = Places { home, state, ..Places::of(None)? };
        let sandbox = Sandbox { tier: self, places, settings: SandboxSettings::default() };
        let program = sandbox.confine(Program { argv, env: Env::new(), cwd: work.clone() }, &Rights::gate(work))?;
        let limits = Limits { time: Some(std::time::Duration::from_secs(30)), log_bytes: 0 };
        let ran = process::run(program, &root.path().join("log"), limits, &Cancel::default())?;
        match ran.end {
            End::Exited(0) => Ok(()),
            End::CannotStart(why) => bail!("{why}"),
            _ => bail!("it did not confine as it should. {}", ran.tail.trim()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_older_landlock_is_said_to_stop_less() {
        let stops = |version, what| Tier::Landlock.threats(version).any(|(it, stops)| it.contains(what) && stops);
        assert!(stops(9, "ssh agent") && !stops(8, "ssh agent"));
        assert!(stops(6, "signals") && !stops(5, "signals"));
        assert!(stops(2, "reading credentials") && !stops(2, "emptying"));
    }
}
