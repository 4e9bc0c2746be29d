//! Package caches. Roles share one set and gates another, and neither can change the user's. Each set
//! keeps the user's registry settings, and borrows the locked packages that the user has already fetched.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

use super::secrets::path_in;
use super::{Actor, Rights};
use crate::places::{Places, create_private};
use crate::process::Env;

/// Each variable, and the folder to which it points.
const REDIRECTED: [(&str, &str); 11] = [
    ("XDG_CACHE_HOME", "xdg"),
    ("CARGO_HOME", "cargo"),
    ("npm_config_cache", "npm"),
    ("PNPM_HOME", "pnpm"),
    ("YARN_GLOBAL_FOLDER", "yarn"),
    ("BUN_INSTALL_CACHE_DIR", "bun"),
    ("PIP_CACHE_DIR", "pip"),
    ("UV_CACHE_DIR", "uv"),
    ("GOPATH", "go"),
    ("GOMODCACHE", "go/pkg/mod"),
    ("GOCACHE", "go/build"),
];

/// These would lead a tool back to a folder of the user's.
const REMOVED: [&str; 5] = [
    "CARGO_TARGET_DIR",
    "CARGO_BUILD_TARGET_DIR",
    "CARGO_BUILD_BUILD_DIR",
    "NPM_CONFIG_CACHE",
    "NPM_CONFIG_USERCONFIG",
];

/// Keys of the user's cargo config that would do the same, and the variables that overrule them.
const CARGO_OUTPUTS: [(&str, &str); 2] = [("target-dir", "CARGO_TARGET_DIR"), ("build-dir", "CARGO_BUILD_BUILD_DIR")];

/// Browsers that test tools have downloaded to `~/.cache`.
const DOWNLOADS: [&str; 2] = ["ms-playwright", "Cypress"];

#[derive(Serialize, Deserialize)]
pub struct Caches {
    pub folder: PathBuf,
    project: PathBuf,
    user: UserCaches,
    /// The files of the user's cargo folder that ours links to.
    cargo_files: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct UserCaches {
    cargo: PathBuf,
    npm: PathBuf,
    go: PathBuf,
    go_modules: PathBuf,
    xdg: PathBuf,
}

impl Caches {
    /// Points the package tools in `env` at this actor's caches.
    pub fn redirect(places: &Places, rights: &Rights, scratch: &Path, env: &mut Env) -> Result<Self> {
        let folder = places.caches().join(match rights.actor {
            Actor::Role(_) | Actor::Setup => "roles",
            Actor::Gate => "gates",
        });
        create_private(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        let users = |names: &[&str], usual: &str| {
            names.iter().find_map(|name| path_in(env, name)).unwrap_or_else(|| places.home.join(usual))
        };
        let user = UserCaches {
            cargo: users(&["CARGO_HOME"], ".cargo"),
            npm: users(&["npm_config_cache", "NPM_CONFIG_CACHE"], ".npm"),
            go: users(&["GOPATH"], "go"),
            go_modules: path_in(env, "GOMODCACHE").unwrap_or_else(|| users(&["GOPATH"], "go").join("pkg/mod")),
            xdg: users(&["XDG_CACHE_HOME"], ".cache"),
        };

        let mut npmrc = users(&["npm_config_userconfig", "NPM_CONFIG_USERCONFIG"], ".npmrc");
        if !rights.opens(&npmrc) {
            let settings = without_logins(&String::from_utf8_lossy(&fs::read(&npmrc).unwrap_or_default()));
            npmrc = scratch.join("npmrc");
            fs::write(&npmrc, settings)?;
        }
        // Cargo reads `.cargo` in every folder above the project by itself, and would join a list to its own copy.
        let found_anyway = rights.folder.ancestors().any(|above| above.join(".cargo") == user.cargo);
        let configs = ["config.toml", "config"].into_iter().filter(|_| !found_anyway);
        let logins = ["credentials.toml", "credentials"].into_iter().filter(|it| rights.opens(&user.cargo.join(it)));
        let cargo_files = configs.chain(logins).map(str::to_owned).collect();

        REMOVED.iter().for_each(|name| _ = env.remove(OsStr::new(name)));
        let cargo_config = fs::read_to_string(user.cargo.join("config.toml")).unwrap_or_default();
        let shared = CARGO_OUTPUTS.iter().filter(|(key, _)| cargo_config.contains(key));
        env.extend(shared.map(|(_, name)| (name.into(), rights.folder.join("target").into())));
        env.extend(REDIRECTED.map(|(name, inner)| (name.into(), folder.join(inner).into())));
        env.insert("npm_config_userconfig".into(), npmrc.into());
        Ok(Self { folder, project: rights.folder.clone(), user, cargo_files })
    }

    /// Runs inside the sandbox. Whatever fails here is fetched from the registry instead.
    pub fn fill(&self) {
        let cargo = self.folder.join("cargo");
        _ = fs::create_dir_all(&cargo);
        // One launch must not leave settings for the next.
        for name in ["config.toml", "config", "credentials.toml", "credentials"] {
            let (ours, theirs) = (cargo.join(name), self.user.cargo.join(name));
            if !self.cargo_files.iter().any(|wanted| wanted == name) || !theirs.exists() {
                _ = fs::remove_file(ours);
            } else if !ours.read_link().is_ok_and(|target| target == theirs) {
                _ = fs::remove_file(&ours);
                _ = symlink(theirs, ours);
            }
        }
        let lock = |name| fs::read_to_string(self.project.join(name)).unwrap_or_default();
        self.borrow_crates(&lock("Cargo.lock"));
        let (npm, go) = (self.folder.join("npm"), self.folder.join("go/pkg/mod"));
        npm_files(&lock("package-lock.json")).for_each(|file| borrow(&self.user.npm, &npm, &file));
        go_files(&lock("go.sum")).for_each(|file| borrow(&self.user.go_modules, &go, &file));
        DOWNLOADS.iter().for_each(|tool| borrow_each(&self.user.xdg.join(tool), &self.folder.join("xdg").join(tool)));
        // Makefiles look for Go tools there.
        borrow_each(&self.user.go.join("bin"), &self.folder.join("go/bin"));
    }

    fn borrow_crates(&self, lock: &str) {
        let (theirs, ours) = (self.user.cargo.join("registry"), self.folder.join("cargo/registry"));
        // Copied, because cargo rewrites the index in place.
        let copy = |file: String| provide(&theirs, &ours, &file, |from, to| fs::copy(from, to).map(drop));
        for registry in names_in(&theirs.join("cache")).filter(|_| !lock.is_empty()) {
            copy(format!("index/{registry}/config.json"));
            for (name, version) in locked_crates(lock) {
                borrow(&theirs, &ours, &format!("cache/{registry}/{name}-{version}.crate"));
                copy(format!("index/{registry}/.cache/{}", index_file(name)));
            }
        }
    }
}

/// A symbolic link, through which the sandbox refuses to write. A hard link would not be refused.
fn borrow(theirs: &Path, ours: &Path, file: &str) {
    provide(theirs, ours, file, |from, to| symlink(from, to));
}

fn borrow_each(theirs: &Path, ours: &Path) {
    names_in(theirs).filter(|name| !name.starts_with('.')).for_each(|name| borrow(theirs, ours, &name));
}

fn provide(theirs: &Path, ours: &Path, file: &str, make: impl Fn(&Path, &Path) -> std::io::Result<()>) {
    let (from, to) = (theirs.join(file), ours.join(file));
    if to.exists() {
        return;
    }
    // The user may have cleaned their cache, and a dead link would block the download.
    _ = fs::remove_file(&to);
    if from.exists() {
        _ = to.parent().map(fs::create_dir_all);
        _ = make(&from, &to);
    }
}

fn names_in(folder: &Path) -> impl Iterator<Item = String> + use<> {
    fs::read_dir(folder).into_iter().flatten().filter_map(|entry| entry.ok()?.file_name().into_string().ok())
}

pub(super) fn locked_crates(lock: &str) -> impl Iterator<Item = (&str, &str)> {
    let values = |key| lock.lines().filter_map(move |line| line.strip_prefix(key)?.strip_suffix('"'));
    values("name = \"").zip(values("version = \"")).filter(|(name, _)| name.is_ascii())
}

pub(super) fn index_file(name: &str) -> String {
    let name = name.to_ascii_lowercase();
    match name.len() {
        length @ ..=2 => format!("{length}/{name}"),
        3 => format!("3/{}/{name}", &name[..1]),
        _ => format!("{}/{}/{name}", &name[..2], &name[2..4]),
    }
}

/// npm files a package under the hash that the lock file gives, and checks it on every use.
pub(super) fn npm_files(lock: &str) -> impl Iterator<Item = String> {
    lock.split("\"sha512-").skip(1).filter_map(|rest| {
        let hash = BASE64_STANDARD.decode(rest.split('"').next()?).ok()?;
        let hex: String = hash.iter().map(|byte| format!("{byte:02x}")).collect();
        Some(format!("_cacache/content-v2/sha512/{}/{}/{}", hex.get(..2)?, hex.get(2..4)?, &hex[4..]))
    })
}

pub(super) fn go_files(sums: &str) -> impl Iterator<Item = String> {
    sums.lines().filter_map(|line| line.split(' ').next().zip(line.split(' ').nth(1))).flat_map(|(module, version)| {
        let (version, kinds) =
            version.strip_suffix("/go.mod").map_or((version, ["zip", "ziphash"]), |it| (it, ["mod", "info"]));
        // Go spells a capital as `!` and its small letter.
        let spell = |c: char| if c.is_ascii_uppercase() { format!("!{}", c.to_ascii_lowercase()) } else { c.into() };
        let stem: String = format!("{module}/@v/{version}").chars().map(spell).collect();
        kinds.map(|kind| format!("cache/download/{stem}.{kind}"))
    })
}

pub(super) fn without_logins(npmrc: &str) -> String {
    let is_login = |line: &str| {
        let key = line.split('=').next().unwrap_or_default().trim().to_ascii_lowercase();
        ["_authtoken", "_auth", "_password", "key"].iter().any(|ending| key.ends_with(ending))
    };
    npmrc.lines().filter(|line| !is_login(line)).flat_map(|line| [line, "\n"]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn npm_settings_stay_and_logins_go() {
        let npmrc = "registry=http://r/\r\n//r/:_authToken = a\r\n_auth=b\n//r/:_password=c\n@x:registry=http://x/\n";
        assert_eq!(without_logins(npmrc), "registry=http://r/\n@x:registry=http://x/\n");
    }

    #[test]
    fn lock_files_name_the_cached_files() {
        let lock = "version = 4\n\n[[package]]\nname = \"Syn\"\nversion = \"2.0.1\"\n";
        assert_eq!(locked_crates(lock).collect::<Vec<_>>(), [("Syn", "2.0.1")]);
        assert_eq!(["cc", "Syn", "serde"].map(index_file), ["2/cc", "3/s/syn", "se/rd/serde"]);
        assert_eq!(
            npm_files("\"sha512-AAEC\", \"sha512-\"").collect::<Vec<_>>(),
            ["_cacache/content-v2/sha512/00/01/02"]
        );
        assert_eq!(go_files("x.test/Ab v1.0.0/go.mod h1:x").next().unwrap(), "cache/download/x.test/!ab/@v/v1.0.0.mod");
    }
}
