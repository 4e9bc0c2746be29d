//! The file system as a confined process may use it. Knows nothing of how a tier enforces that.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Actor, Rights, secrets};
use crate::places::{Places, create_private};
use crate::process::{Env, Program};

pub const SHARED_TEMP: &str = "/tmp";

/// `/run` is hidden for its sockets, but for what name look-up, NixOS and removable disks keep there.
const SYSTEM_NEEDS: &[&str] = &[
    "/etc/resolv.conf",
    "/run/systemd/resolve",
    "/run/systemd/userdb",
    "/run/nscd",
    "/var/lib/sss/pipes/nss",
    "/run/current-system",
    "/run/opengl-driver",
    "/run/media",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    Hidden,
    /// Read-only, like most of the machine.
    Ambient,
    /// Read-only, and its sockets are meant to be used.
    Shown,
    Writable,
}

/// Real paths, each with the access to all below it. The deepest rule counts.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct View {
    pub rules: BTreeMap<PathBuf, Access>,
    /// The symbolic links, with their targets, through which visible paths were named.
    #[serde(skip)]
    pub links: BTreeMap<PathBuf, PathBuf>,
}

impl View {
    /// `user_env` is the environment before secrets were taken out of the program's.
    pub fn of(places: &Places, rights: &Rights, program: &Program, user_env: &Env) -> Result<Self> {
        let folder =
            rights.folder.canonicalize().with_context(|| format!("cannot open {}", rights.folder.display()))?;
        let mut view = Self::default();
        view.set(Path::new("/"), Access::Ambient);
        view.hide(Path::new(SHARED_TEMP));
        view.hide(Path::new("/run"));
        SYSTEM_NEEDS.iter().for_each(|path| view.show(Path::new(path)));

        let git = git_folders(places);
        let named = named_by(program);
        let repo = places.repo.iter().map(|repo| &repo.root);
        for path in repo.chain([&places.home]).chain(&git).chain(&named) {
            view.bring_from_temp(path);
        }

        let tenon = [places.state_root.clone(), places.runtime_root.clone(), places.config.clone()];
        let private = secrets::stores(&places.home, user_env).into_iter().chain(tenon);
        for path in private.chain(secrets::path_in(user_env, "XDG_RUNTIME_DIR")) {
            // A careless variable must not take the whole home away.
            if !places.home.starts_with(&path) {
                view.hide(&path);
            }
        }

        let tools = program.env.get(std::ffi::OsStr::new("PATH")).into_iter().flat_map(env::split_paths);
        // A profile's script may lie beside the profile, and the program itself anywhere.
        let scripts = program.argv.iter().map(PathBuf::from).enumerate();
        let scripts = scripts.filter(|(index, path)| *index == 0 || path.starts_with(&places.config)).map(|it| it.1);
        tools.chain(scripts).chain(git.iter().cloned()).for_each(|path| view.reveal(&path));
        secrets::pointed_at(&program.env).for_each(|kept| view.show(&kept));
        rights.readable.iter().for_each(|path| view.show(path));
        for path in &rights.writable {
            if !path.exists() && path.extension().is_none() {
                _ = create_private(path);
            }
            view.open(path);
        }

        match &rights.actor {
            Actor::Role(scope) if scope.is_read_only() => view.show(&rights.folder),
            Actor::Role(_) | Actor::Setup | Actor::Gate => view.open(&rights.folder),
        }
        git.iter().chain([&folder.join(".git")]).for_each(|path| view.close(path));
        Ok(view)
    }

    pub fn show(&mut self, path: &Path) {
        self.set(path, Access::Shown);
    }

    pub fn open(&mut self, path: &Path) {
        self.set(path, Access::Writable);
    }

    /// Adds rules for real paths, but opens nothing that is hidden.
    pub fn add_within(&mut self, rules: Vec<(PathBuf, Access)>) {
        for (path, access) in rules {
            if self.access(&path) != Access::Hidden {
                self.rules.entry(path).or_insert(access);
            }
        }
    }

    /// The access that a real path has from the rules above it.
    pub fn inherited(&self, path: &Path) -> Access {
        path.parent().map_or(Access::Hidden, |parent| self.access(parent))
    }

    fn access(&self, path: &Path) -> Access {
        path.ancestors().find_map(|above| self.rules.get(above)).copied().unwrap_or(Access::Hidden)
    }

    fn hide(&mut self, path: &Path) {
        // `/dev/null` is how users say "no such file", and `/` comes of a URL.
        if let Some(real) = path.canonicalize().ok().filter(|real| !real.starts_with("/dev") && real.parent().is_some())
        {
            self.rules.insert(real, Access::Hidden);
        }
    }

    /// Makes a path read-only if it is writable.
    fn close(&mut self, path: &Path) {
        if let Some(real) = path.canonicalize().ok().filter(|real| self.access(real) == Access::Writable) {
            self.rules.entry(real).or_insert(Access::Ambient);
        }
    }

    /// Makes a path readable if it lies in a hidden place, and is not itself one.
    fn reveal(&mut self, path: &Path) {
        if let Some(real) = self.resolve(path).filter(|real| self.access(real) == Access::Hidden) {
            self.rules.entry(real).or_insert(Access::Ambient);
        }
    }

    /// A project or home under `/tmp` stays as readable as it would be elsewhere.
    fn bring_from_temp(&mut self, path: &Path) {
        let Ok(temp) = Path::new(SHARED_TEMP).canonicalize() else { return };
        let real = self.resolve(path).filter(|real| real.is_dir() || real.is_file()).unwrap_or_default();
        if let Some(top) = real.ancestors().find(|above| above.parent() == Some(&temp)) {
            self.rules.entry(top.to_owned()).or_insert(Access::Ambient);
        }
    }

    fn set(&mut self, path: &Path, access: Access) {
        if let Some(real) = self.resolve(path) {
            self.rules.insert(real, access);
        }
    }

    /// The real path, if it exists. Notes the links on the way.
    fn resolve(&mut self, path: &Path) -> Option<PathBuf> {
        let real = path.is_absolute().then(|| path.canonicalize().ok())??;
        if real != path {
            for step in path.ancestors() {
                let (Ok(target), Some(parent), Some(name)) = (step.read_link(), step.parent(), step.file_name()) else {
                    continue;
                };
                let parent = parent.canonicalize().ok()?;
                if self.links.insert(parent.join(name), target.clone()).is_none() {
                    self.resolve(&parent.join(target));
                }
            }
        }
        Some(real)
    }
}

/// The repository's git folder, and those from which it borrows objects.
fn git_folders(places: &Places) -> Vec<PathBuf> {
    let Some(repo) = &places.repo else { return Vec::new() };
    let objects = repo.common_dir.join("objects");
    let alternates = fs::read_to_string(objects.join("info/alternates")).unwrap_or_default();
    alternates.lines().map(|line| objects.join(line)).chain([repo.common_dir.clone()]).collect()
}

/// The absolute paths in a program's arguments and environment.
fn named_by(program: &Program) -> Vec<PathBuf> {
    let settings = program
        .env
        .iter()
        .filter(|(name, _)| !matches!(name.to_str(), Some("PWD" | "OLDPWD" | "TMPDIR" | "TMP" | "TEMP")));
    let settings = settings.flat_map(|(_, value)| env::split_paths(value));
    let all = program.argv.iter().map(PathBuf::from).chain(settings);
    // Tenon's own folders there hold sockets and other launches' files.
    all.filter(|path| path.is_absolute() && !path.as_os_str().as_bytes().starts_with(b"/tmp/tenon.")).collect()
}
