use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

/// A whole environment. Nothing is inherited beside it.
pub type Env = BTreeMap<OsString, OsString>;

/// A process to start. The sandbox and the keeper each wrap one in another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    pub argv: Vec<OsString>,
    pub env: Env,
    pub cwd: PathBuf,
}
