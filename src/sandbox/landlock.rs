//! The Landlock tier. Landlock can only grant, so a path is hidden by granting all that lies beside
//! it, and nothing inside a writable folder can be closed again.

use std::fs;
use std::path::Path;

use ::landlock::{
    ABI, Access as _, AccessFs, BitFlags, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetStatus, Scope, make_bitflags,
};
use anyhow::{Result, ensure};

use super::Unavailable;
use super::view::{Access, View};

const READ: BitFlags<AccessFs> = make_bitflags!(AccessFs::{ReadFile | Execute});
const CONNECT: BitFlags<AccessFs> = make_bitflags!(AccessFs::{ResolveUnix});
const DEVICES: [&str; 9] = ["null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm"];

/// The version of Landlock in this kernel, or 0.
pub fn version() -> u32 {
    const ASK_VERSION: u32 = 1;
    // SAFETY: with this flag the call reads no memory and makes nothing.
    let answer = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, std::ptr::null::<u8>(), 0, ASK_VERSION) };
    answer.try_into().unwrap_or(0)
}

pub fn probe() -> Result<(), Unavailable> {
    let (why, remedy) = match version() {
        0 => (
            "this kernel has no Landlock, or has it turned off",
            "use Linux 5.19 or newer, with `landlock` in its `lsm=` list",
        ),
        1 => (
            "this kernel's Landlock forbids moving files between folders, which builds need",
            "use Linux 5.19 or newer",
        ),
        _ => return Ok(()),
    };
    Err(Unavailable { why: why.to_owned(), remedy: remedy.to_owned() })
}

/// Confines this process, and all that it starts. An older kernel leaves out the rights that it lacks.
pub fn enforce(view: &View) -> Result<()> {
    // Terminals need their ioctls.
    let handled = AccessFs::from_all(ABI::V9) & !AccessFs::IoctlDev;
    let write = handled & !(AccessFs::MakeChar | AccessFs::MakeBlock);
    let mut rules = Ruleset::default().handle_access(handled)?.scope(Scope::from_all(ABI::V6))?.create()?;
    // Names stay visible everywhere: the folders above a hidden one could not be listed otherwise.
    grant(&mut rules, Path::new("/"), AccessFs::ReadDir.into())?;
    for (path, access) in &view.rules {
        let rights = match access {
            Access::Hidden => continue,
            Access::Ambient => READ,
            Access::Shown => READ | CONNECT,
            Access::Writable => {
                grant(&mut rules, path, write)?;
                continue;
            }
        };
        grant_around_hidden(&mut rules, view, path, rights)?;
    }
    DEVICES.iter().try_for_each(|name| grant(&mut rules, &Path::new("/dev").join(name), write))?;
    ensure!(rules.restrict_self()?.ruleset != RulesetStatus::NotEnforced, "this kernel does not enforce Landlock");
    drop_capabilities()
}

/// Abstract sockets, such as X11's, have no file that a mount could cover.
pub fn close_abstract_sockets() -> Result<()> {
    if version() >= 6 {
        Ruleset::default().scope(Scope::AbstractUnixSocket)?.create()?.restrict_self()?;
    }
    Ok(())
}

fn grant_around_hidden(rules: &mut RulesetCreated, view: &View, path: &Path, rights: BitFlags<AccessFs>) -> Result<()> {
    let mut below = view.rules.range(path.to_owned()..).take_while(|(other, _)| other.starts_with(path));
    if !below.any(|(_, access)| *access == Access::Hidden) {
        return grant(rules, path, rights);
    }
    let Ok(entries) = fs::read_dir(path) else {
        // A folder that cannot be listed, such as some `/home`, can still be passed through.
        let ways = view.rules.keys().filter_map(|other| other.ancestors().find(|it| it.parent() == Some(path)));
        let mut ways = ways.filter(|way| !view.rules.contains_key(*way));
        return ways.try_for_each(|way| grant_around_hidden(rules, view, way, rights));
    };
    // A link's target is granted where it really lies, or not at all.
    let inner = entries.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
    let mut inner = inner.map(|entry| entry.path()).filter(|inner| !view.rules.contains_key(inner));
    inner.try_for_each(|inner| grant_around_hidden(rules, view, &inner, rights))
}

/// On a single file, the crate leaves out the rights that only folders have.
fn grant(rules: &mut RulesetCreated, path: &Path, rights: BitFlags<AccessFs>) -> Result<()> {
    if let Ok(opened) = PathFd::new(path) {
        rules.add_rule(PathBeneath::new(opened, rights))?;
    }
    Ok(())
}

/// Makes root as weak as under bubblewrap. Landlock has already barred regaining them through `exec`.
fn drop_capabilities() -> Result<()> {
    const VERSION_3: u32 = 0x2008_0522;
    let (mut header, none) = ([VERSION_3, 0], [0_u32; 6]);
    // SAFETY: both arrays have the layout that this version of the call expects.
    let failed = unsafe { libc::syscall(libc::SYS_capset, header.as_mut_ptr(), none.as_ptr()) };
    ensure!(failed == 0, "cannot drop capabilities: {}", std::io::Error::last_os_error());
    Ok(())
}
