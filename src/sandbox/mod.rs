//! Confining a process to its rights with bubblewrap or Landlock.
//!
//! [`Rights`] become one `View` of the file system, which each tier enforces as far as it can.
//! The last part of the set-up happens inside the sandbox, in `entry`.

mod binds;
mod bubblewrap;
mod caches;
mod entry;
#[cfg(test)]
pub mod fuzz;
#[cfg_attr(not(target_os = "linux"), path = "no_landlock.rs")]
mod landlock;
mod reach;
mod rights;
mod secrets;
mod tier;
mod view;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use tempfile::TempDir;

use self::caches::Caches;
use self::entry::{Entry, Wall};
use self::view::View;
use crate::config::{SandboxMode, SandboxSettings};
use crate::places::{Places, create_private, private_temp};
use crate::process::{Env, Program, keeper, own_exe};

pub use self::entry::enter;
pub use self::landlock::version as landlock_version;
pub use self::rights::{Actor, Rights};
pub use self::tier::{Tier, Unavailable};

/// A tier that works here, with the user's settings.
#[derive(Clone, Debug)]
pub struct Sandbox {
    tier: Tier,
    places: Places,
    settings: SandboxSettings,
}

impl Sandbox {
    pub fn choose(places: &Places, settings: &SandboxSettings) -> Result<Self> {
        let demand = |tier: Tier| match tier.probe() {
            Ok(()) => Ok(tier),
            Err(cause) => Err(anyhow!(
                "the {} sandbox does not work here: {cause}. Or set `mode = \"auto\"` under [sandbox] in {}",
                tier.name(),
                places.config.join("config.toml").display()
            )),
        };
        let tier = match settings.mode {
            SandboxMode::Auto => Tier::BEST_FIRST.into_iter().find(|tier| tier.probe().is_ok()).unwrap_or(Tier::None),
            SandboxMode::Bubblewrap => demand(Tier::Bubblewrap)?,
            SandboxMode::Landlock => demand(Tier::Landlock)?,
            SandboxMode::None => Tier::None,
        };
        Ok(Self { tier, places: places.clone(), settings: settings.clone() })
    }

    pub fn tier(&self) -> Tier {
        self.tier
    }

    /// The program, confined. Run it once, under a keeper, which removes its temp folder.
    pub fn confine(&self, program: Program, rights: &Rights) -> Result<Program> {
        if self.tier == Tier::None {
            return Ok(program);
        }
        let rights = rights.widened(&self.settings, &self.places.home);
        let scratch = scratch_folder().context("cannot create a private temp folder")?;
        let temp = scratch.path().join("tmp");
        let exe = own_exe();

        let mut confined = Program { env: secrets::without_secrets(&program.env, &rights.keep_env), ..program.clone() };
        let caches = Caches::redirect(&self.places, &rights, scratch.path(), &mut confined.env)?;
        let mut view = View::of(&self.places, &rights, &confined, &program.env)?;
        view.show(&exe);
        view.show(scratch.path());
        view.open(&temp);
        view.open(&caches.folder);

        let (mut argv, wall, temp) = match self.tier {
            Tier::Bubblewrap => {
                if let Actor::Role(scope) = &rights.actor
                    && !scope.is_read_only()
                {
                    let git = self.places.repo.as_ref().map(|repo| &*repo.common_dir);
                    view.add_within(binds::binds(&rights.folder.canonicalize()?, scope, git)?);
                }
                let argv = bubblewrap::arguments(&view, scratch.path(), &program.cwd)?;
                (argv, Wall::Bubblewrap, Path::new(view::SHARED_TEMP))
            }
            Tier::Landlock | Tier::None => (Vec::new(), Wall::Landlock(view), &*temp),
        };
        let plan = scratch.path().join("entry");
        Entry { wall, caches, starting: scratch.path().join(keeper::STARTING) }.save(&plan)?;
        argv.extend::<[OsString; 4]>([exe.into(), "enter".into(), plan.into(), "--".into()]);
        argv.append(&mut confined.argv);
        confined.env.extend(["TMPDIR", "TMP", "TEMP", "XDG_RUNTIME_DIR"].map(|name| (name.into(), temp.into())));
        if self.places.repo.as_ref().is_some_and(|repo| repo.common_dir.join("lfs").exists()) {
            // To compare a file, Git LFS first stores it, and its own store is read-only.
            set_for_git(&mut confined.env, "lfs.storage", temp.join("lfs"));
        }
        confined.env.insert(keeper::SCRATCH.into(), scratch.keep().into());
        Ok(Program { argv, ..confined })
    }
}

/// Adds to the settings that git takes from its environment.
fn set_for_git(env: &mut Env, key: &str, value: PathBuf) {
    let count = env.entry("GIT_CONFIG_COUNT".into()).or_default();
    let index: u16 = count.to_string_lossy().parse().unwrap_or(0);
    *count = index.saturating_add(1).to_string().into();
    env.insert(format!("GIT_CONFIG_KEY_{index}").into(), key.into());
    env.insert(format!("GIT_CONFIG_VALUE_{index}").into(), value.into());
}

/// Not in Tenon's state, because tools make sockets in a temp folder and a socket's path must be short.
fn scratch_folder() -> std::io::Result<TempDir> {
    let within = |parent: PathBuf| private_temp("tenon.", &parent.canonicalize()?);
    let scratch = within(view::SHARED_TEMP.into()).or_else(|_| within(std::env::temp_dir()))?;
    create_private(&scratch.path().join("tmp"))?;
    fs::write(scratch.path().join(keeper::STARTING), "")?;
    Ok(scratch)
}
