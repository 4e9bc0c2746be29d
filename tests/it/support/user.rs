//! Running a world as an ordinary user when the tests run as root. For anyone else it changes nothing.

use std::fs;
use std::os::unix::fs::{PermissionsExt, lchown};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{TENON, World};

const NOBODY: u32 = 65534;

impl World {
    /// From now on, commands run as an ordinary user. Call it again after writing more files.
    pub fn hand_to_ordinary_user(&mut self) {
        if !rustix::process::geteuid().is_root() {
            return;
        }
        self.user = Some(NOBODY);
        self.lend(Path::new(TENON));
        let lent = self.root.join("lent");
        for entry in walkdir::WalkDir::new(&self.root).into_iter().filter_entry(|entry| entry.path() != lent) {
            lchown(entry.unwrap().path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
    }

    /// The same file or folder, where every user can reach it: the original may lie in root's home.
    pub fn lend(&self, tool: &Path) -> PathBuf {
        let lent = self.root.join("lent").join(tool.file_name().unwrap());
        if !lent.exists() {
            fs::create_dir_all(lent.parent().unwrap()).unwrap();
            fs::set_permissions(&self.root, fs::Permissions::from_mode(0o755)).unwrap();
            let copy = |how| Command::new("cp").arg(how).arg(tool.canonicalize().unwrap()).arg(&lent).output().unwrap();
            // Hard links are instant, but work only within one file system.
            assert!(copy("-alT").status.success() || copy("-aT").status.success(), "cannot copy {}", tool.display());
        }
        lent
    }
}
