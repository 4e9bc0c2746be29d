//! `[ui]` in the user's config.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct UiSettings {
    /// A theme's name, or `auto` to follow the terminal between `dark_theme` and `light_theme`.
    pub theme: String,
    pub dark_theme: String,
    pub light_theme: String,
    /// Styles that replace the theme's, such as `"diff.added" = "on #103010"`.
    pub styles: BTreeMap<String, String>,
    pub layout: String,
    /// Draw lines and symbols with ASCII alone.
    pub ascii: bool,
    pub mouse: bool,
    /// Use the kitty keyboard protocol where the terminal has it.
    pub kitty_keyboard: bool,
    /// Tell the terminal when a task needs you, fails or is done.
    pub notify: bool,
    /// Takes copied text on its input. Absent, or over ssh, the text goes to the terminal by OSC 52.
    pub copy_command: Option<String>,
    /// Absent: `$VISUAL`, then `$EDITOR`, then `vi`. `{file}` and `{line}` are filled in.
    pub editor: Option<String>,
    /// Run by `sh -c` in the worktree, with the two trees in `$1` and `$2`.
    pub diff_viewer: String,
    /// Keys by action, such as `focus = "ctrl-g"`.
    pub keys: BTreeMap<String, KeyList>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a key such as \"ctrl-g\", or a list of keys")]
pub enum KeyList {
    One(String),
    Many(Vec<String>),
}

impl KeyList {
    pub fn as_slice(&self) -> &[String] {
        match self {
            Self::One(key) => std::slice::from_ref(key),
            Self::Many(keys) => keys,
        }
    }
}

impl Default for UiSettings {
    fn default() -> Self {
        Self {
            theme: "auto".into(),
            dark_theme: "dark".into(),
            light_theme: "light".into(),
            styles: BTreeMap::new(),
            layout: "focus".into(),
            ascii: false,
            mouse: true,
            kitty_keyboard: true,
            notify: true,
            copy_command: None,
            editor: None,
            diff_viewer: "LESS=R git diff \"$1\" \"$2\"".into(),
            keys: BTreeMap::new(),
        }
    }
}
