//! The bubblewrap tier: a view made of mounts, in which other processes cannot be seen.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use anyhow::Result;

use super::Unavailable;
use super::view::{Access, SHARED_TEMP, View};

/// Root could undo the mounts if it kept its capabilities. The terminal is the launch's own, so no
/// new session is needed; and the keeper, not `--die-with-parent`, ends the sandbox, after a grace.
const ISOLATION: [&str; 5] = ["--unshare-pid", "--unshare-ipc", "--as-pid-1", "--cap-drop", "ALL"];
const KERNEL_FOLDERS: [&str; 4] = ["--dev", "/dev", "--proc", "/proc"];

/// The `bwrap` program, once it has been seen to work.
pub fn program() -> Result<&'static Path, Unavailable> {
    static WORKING: OnceLock<PathBuf> = OnceLock::new();
    if let Some(program) = WORKING.get() {
        return Ok(program);
    }
    let program = which::which("bwrap").map_err(|_| missing())?;
    let mut trial = Command::new(&program);
    trial
        .args(ISOLATION)
        .args(["--ro-bind", "/", "/"])
        .args(KERNEL_FOLDERS)
        .args(["--chdir", "/", "/bin/sh", "-c", ":"]);
    match trial.stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() => Ok(WORKING.get_or_init(|| program)),
        Ok(output) => Err(refused(String::from_utf8_lossy(&output.stderr).trim(), &program)),
        Err(error) => Err(refused(&format!("cannot run {}: {error}", program.display()), &program)),
    }
}

/// The command line, up to the program to run.
pub fn arguments(view: &View, scratch: &Path, cwd: &Path) -> Result<Vec<OsString>> {
    let empty = scratch.join("empty");
    fs::write(&empty, "")?;
    let shared_temp = Path::new(SHARED_TEMP).canonicalize()?;
    let mut argv = vec![program()?.into()];
    argv.extend(ISOLATION.map(OsString::from));
    let mut add = |option: &str, paths: &[&Path]| {
        argv.extend(
            [OsStr::new(option)].into_iter().chain(paths.iter().map(|path| path.as_os_str())).map(OsString::from),
        );
    };
    let mut emptied = Vec::new();
    // Sorted, so each mount comes after those above it.
    for (path, access) in &view.rules {
        match (access, view.inherited(path)) {
            _ if *path == shared_temp && *access == Access::Hidden => add("--bind", &[&scratch.join("tmp"), path]),
            (Access::Writable | Access::Shown, _) if path.starts_with("/dev") => add("--dev-bind", &[path, path]),
            (Access::Hidden, Access::Hidden) | (Access::Writable, Access::Writable) => {}
            (Access::Ambient | Access::Shown, Access::Ambient | Access::Shown) => {}
            (Access::Hidden, _) if path.is_dir() => {
                add("--tmpfs", &[path]);
                emptied.push(path);
            }
            (Access::Hidden, _) => add("--ro-bind", &[&empty, path]),
            (Access::Ambient | Access::Shown, _) => add("--ro-bind-try", &[path, path]),
            (Access::Writable, _) => add("--bind-try", &[path, path]),
        }
        if path.parent().is_none() {
            KERNEL_FOLDERS.iter().for_each(|word| add(word, &[]));
        }
    }
    for (link, target) in view.links.iter().filter(|(link, _)| view.inherited(link) == Access::Hidden) {
        add("--symlink", &[target, link]);
    }
    // Or a write there would seem to work, and vanish.
    emptied.into_iter().for_each(|path| add("--remount-ro", &[path]));
    add("--chdir", &[cwd]);
    add("--", &[]);
    Ok(argv)
}

fn missing() -> Unavailable {
    let (why, remedy) = if cfg!(target_os = "linux") {
        ("`bwrap` is not on PATH", "install the package `bubblewrap` (`sudo apt install bubblewrap`, or dnf, pacman)")
    } else {
        ("it needs Linux", "run Tenon in a Linux virtual machine")
    };
    Unavailable { why: why.to_owned(), remedy: remedy.to_owned() }
}

fn refused(why: &str, program: &Path) -> Unavailable {
    let setting = |name: &str| fs::read_to_string(Path::new("/proc/sys").join(name.replace('.', "/"))).ok();
    Unavailable { why: why.to_owned(), remedy: remedy(program, setting) }
}

fn remedy(program: &Path, setting: impl Fn(&str) -> Option<String>) -> String {
    let is = |name, value| setting(name).is_some_and(|found| found.trim() == value);
    if is("kernel.apparmor_restrict_unprivileged_userns", "1") {
        format!(
            "Ubuntu limits user namespaces, so allow them for this one program: `echo 'abi <abi/4.0>, profile bwrap {} \
             flags=(unconfined) {{ userns, }}' | sudo tee /etc/apparmor.d/bwrap && sudo systemctl reload apparmor`",
            program.display()
        )
    } else if is("kernel.unprivileged_userns_clone", "0") {
        "allow user namespaces: `sudo sysctl kernel.unprivileged_userns_clone=1`".to_owned()
    } else if is("user.max_user_namespaces", "0") {
        "allow user namespaces: `sudo sysctl user.max_user_namespaces=15000`".to_owned()
    } else {
        "it needs to make namespaces and mounts, which most containers and sandboxes forbid; run Tenon on the host"
            .to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_remedy_names_the_setting_that_is_in_the_way() {
        let with =
            |set: &str, value: &str| remedy(Path::new("/usr/bin/bwrap"), |name| (name == set).then(|| value.into()));
        assert!(with("kernel.apparmor_restrict_unprivileged_userns", "1\n").contains("profile bwrap /usr/bin/bwrap"));
        assert!(with("user.max_user_namespaces", "0\n").contains("sysctl user.max_user_namespaces"));
        assert!(with("user.max_user_namespaces", "9\n").contains("containers"));
    }
}
