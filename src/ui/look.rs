//! The user's `[ui]` settings, checked and turned into keys, themes and layouts.

use std::env;

use anyhow::Result;

use super::keys::Keymap;
use super::layout::Layout;
use super::theme::Theme;
use crate::client::screen::has_true_colour;
use crate::config::{Source, UiSettings};
use crate::places::Places;

/// What the user's terminal can show.
#[derive(Clone, Copy, Debug, Default)]
pub struct Display {
    pub no_colour: bool,
    pub only_16_colours: bool,
    pub true_colour: bool,
}

pub struct Look {
    pub settings: UiSettings,
    pub keymap: Keymap,
    pub layout: Layout,
    pub narrow: Layout,
    pub dark: Theme,
    pub light: Theme,
}

impl Display {
    pub fn from_env() -> Self {
        let var = |name| env::var(name).unwrap_or_default();
        Self {
            no_colour: !var("NO_COLOR").is_empty(),
            only_16_colours: matches!(var("TERM").as_str(), "linux" | "ansi" | "vt100" | "vt220"),
            true_colour: has_true_colour(),
        }
    }
}

/// A mistake in one of the tables under `[ui]`.
#[derive(Debug, thiserror::Error)]
#[error("[ui.{table}] {key}: {why}")]
pub struct BadSetting {
    table: &'static str,
    key: String,
    why: String,
}

impl BadSetting {
    pub fn new(table: &'static str, key: &str, why: impl ToString) -> Self {
        Self { table, key: key.to_owned(), why: why.to_string() }
    }
}

impl Look {
    pub fn load(places: &Places, settings: UiSettings, display: Display) -> Result<Self> {
        Self::of(places, settings, display).map_err(|error| {
            match (error.downcast_ref(), Source::read(&places.config.join("config.toml"))) {
                (Some(BadSetting { table, key, why }), Ok(Some(source))) => source.error_at(&["ui", table, key], why),
                _ => error,
            }
        })
    }

    fn of(places: &Places, settings: UiSettings, display: Display) -> Result<Self> {
        let theme = |automatic: &str| {
            let name = match settings.theme.as_str() {
                _ if display.no_colour => return Theme::load(places, "plain", &Default::default()),
                "auto" if display.only_16_colours => "ansi",
                "auto" => automatic,
                chosen => chosen,
            };
            let theme = Theme::load(places, name, &settings.styles)?;
            Ok(if display.true_colour { theme } else { theme.with_256_colours() })
        };
        Ok(Self {
            keymap: Keymap::new(&settings.keys)?,
            layout: Layout::load(places, &settings.layout)?,
            narrow: Layout::load(places, "narrow")?,
            dark: theme(&settings.dark_theme)?,
            light: theme(&settings.light_theme)?,
            settings,
        })
    }
}

/// Checks the keys and styles of `[ui]`, and the themes and layout that it names.
pub fn check(places: &Places, settings: &UiSettings) -> Result<()> {
    Look::load(places, settings.clone(), Display::default()).map(drop)
}
