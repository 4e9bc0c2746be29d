//! `[sandbox]` in the user's config.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxSettings {
    /// The tier for roles, gates and `setup`. `auto` takes the best that works; naming one that does not is an error.
    pub mode: SandboxMode,
    /// More files and folders that they may change.
    pub writable: Vec<SandboxPath>,
    /// Hidden files, folders and sockets that they may read or connect to.
    pub readable: Vec<SandboxPath>,
    /// Environment variables that they keep although they look like credentials. A last `*` stands for any ending.
    pub env: Vec<VariableName>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum SandboxMode {
    #[default]
    Auto,
    Bubblewrap,
    Landlock,
    None,
}

/// A path that begins with `/` or `~/`.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "PathBuf")]
pub struct SandboxPath(pub PathBuf);

impl TryFrom<PathBuf> for SandboxPath {
    type Error = &'static str;

    fn try_from(path: PathBuf) -> Result<Self, Self::Error> {
        if path.is_absolute() || path.starts_with("~") {
            Ok(Self(path))
        } else {
            Err("a sandbox path must begin with `/` or `~/`; variables are not expanded")
        }
    }
}

/// The name of an environment variable.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct VariableName(pub String);

impl TryFrom<String> for VariableName {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        if name.is_empty() || name.contains(['=', '$', ' ']) {
            Err("give only the variable's name, such as \"NPM_TOKEN\"; its value comes from your shell")
        } else {
            Ok(Self(name))
        }
    }
}
