//! Themes. Widgets ask for an [`Ink`], which names a meaning; only this file knows of colours.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow};
use ratatui::style::{Color, Style};
use schemars::JsonSchema;
use serde::Deserialize;

use super::look::BadSetting;
use crate::config::{self, Kind, Source};
use crate::places::Places;

macro_rules! inks {
    ($($ink:ident $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Ink {
            $($ink,)*
        }

        /// In the order of [`Ink`].
        const INKS: &[&str] = &[$($name,)*];
    };
}

inks! {
    Text "text",
    Muted "muted",
    Strong "strong",
    Accent "accent",
    Key "key",
    Border "border",
    Focus "focus",
    Selection "selection",
    Bar "bar",
    Tab "tab",
    Match "match",
    Good "good",
    Bad "bad",
    Attention "attention",
    Running "running",
    File "diff.file",
    Hunk "diff.hunk",
    Added "diff.added",
    AddedWord "diff.added.word",
    Removed "diff.removed",
    RemovedWord "diff.removed.word",
    Hidden "diff.hidden",
    Keyword "syntax.keyword",
    String "syntax.string",
    Comment "syntax.comment",
    Constant "syntax.constant",
    Function "syntax.function",
    Type "syntax.type",
}

/// A theme, as `themes/NAME.toml` holds it.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ThemeFile {
    pub description: String,
    /// The theme that supplies whatever this one leaves out. Its own name means the built-in theme.
    inherits: Option<String>,
    /// Names for colours: `#rrggbb`, a number up to 255, or one of the terminal's own, such as `light-red`.
    palette: BTreeMap<String, String>,
    /// By meaning, such as `"diff.added" = "bold green on #103010"`.
    styles: BTreeMap<String, String>,
}

#[derive(Clone, Debug)]
pub struct Theme {
    pub description: String,
    /// What lies under everything else.
    pub ground: Style,
    styles: Vec<Style>,
}

impl Theme {
    pub fn load(places: &Places, name: &str, overrides: &BTreeMap<String, String>) -> Result<Self> {
        let line = lineage(places, name)?;
        let mut palette = BTreeMap::new();
        for (source, file) in line.iter().rev() {
            for (name, value) in &file.palette {
                palette.insert(name.as_str(), colour(value).map_err(|why| source.error_at(&["palette", name], why))?);
            }
        }
        let mut styles = vec![Style::new(); INKS.len()];
        let mut set = |ink: &str, text: &str| -> Result<()> {
            let at = INKS.iter().position(|known| *known == ink);
            styles[at.with_context(|| super::unknown("style", ink, INKS.iter().copied()))?] =
                parse_style(text, &palette)?;
            Ok(())
        };
        for (source, file) in line.iter().rev() {
            for (ink, text) in &file.styles {
                set(ink, text).map_err(|why| source.error_at(&["styles", ink], why))?;
            }
        }
        for (ink, text) in overrides {
            set(ink, text).map_err(|why| BadSetting::new("styles", ink, why))?;
        }
        let ground = std::mem::take(&mut styles[Ink::Text as usize]);
        Ok(Self { description: line[0].1.description.clone(), ground, styles })
    }

    pub fn style(&self, ink: Ink) -> Style {
        self.styles[ink as usize]
    }

    /// For a terminal that does not say that it has 24-bit colour, as is usual over ssh.
    pub fn with_256_colours(mut self) -> Self {
        for style in self.styles.iter_mut().chain([&mut self.ground]) {
            (style.fg, style.bg) = (style.fg.map(indexed), style.bg.map(indexed));
        }
        self
    }
}

/// A theme, then the one that it inherits from, and so on.
fn lineage(places: &Places, name: &str) -> Result<Vec<(Source, ThemeFile)>> {
    let (mut names, mut line) = (vec![name.to_owned()], Vec::new());
    let mut source = config::find(places, Kind::Theme, name)?;
    loop {
        let file: ThemeFile = source.parse_toml()?;
        let Some(parent) = file.inherits.clone() else {
            line.push((source, file));
            return Ok(line);
        };
        let next = match names.iter().filter(|name| **name == parent).count() {
            0 => config::find(places, Kind::Theme, &parent),
            1 if names.last() == Some(&parent) => {
                config::built_in(Kind::Theme, &parent).context("a theme cannot inherit from itself")
            }
            _ => Err(anyhow!("themes inherit in a circle: {} -> {parent}", names.join(" -> "))),
        };
        let next = next.map_err(|why| source.error_at(&["inherits"], why))?;
        line.push((std::mem::replace(&mut source, next), file));
        names.push(parent);
    }
}

fn colour(text: &str) -> Result<Color> {
    let advice = "use `#rrggbb`, a number up to 255, a name such as `red`, or in a style a name from the palette";
    text.parse().ok().with_context(|| format!("`{text}` is not a colour; {advice}"))
}

/// Words such as `bold red on #202020`.
fn parse_style(text: &str, palette: &BTreeMap<&str, Color>) -> Result<Style> {
    let colour = |word: &str| palette.get(word).copied().map_or_else(|| colour(word), Ok);
    let (mut style, mut words) = (Style::new(), text.split_whitespace());
    while let Some(word) = words.next() {
        style = match word.to_ascii_lowercase().as_str() {
            "bold" => style.bold(),
            "dim" => style.dim(),
            "italic" => style.italic(),
            "underlined" => style.underlined(),
            "reversed" => style.reversed(),
            "on" => style.bg(colour(words.next().context("a colour must follow `on`")?)?),
            _ => style.fg(colour(word)?),
        };
    }
    Ok(style)
}

fn indexed(colour: Color) -> Color {
    let Color::Rgb(r, g, b) = colour else { return colour };
    Color::Indexed(crate::protocol::lines::nearest_of_256(r, g, b))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_style_is_words() {
        let palette = [("sky", Color::Rgb(0, 0, 255))].into();
        let expected = Style::new().bold().fg(Color::Rgb(0, 0, 255)).bg(Color::Red);
        assert_eq!(parse_style("bold sky on red", &palette).unwrap(), expected);
        assert!(parse_style("sea", &palette).unwrap_err().to_string().contains("`sea` is not a colour"));
    }

    #[test]
    fn faint_tints_stay_apart_in_256_colours() {
        let shown =
            [(0x15, 0x30, 0x1f), (0x3a, 0x1d, 0x20), (0xdf, 0xfb, 0xe5), (0xff, 0xe9, 0xe7), (0x26, 0x2c, 0x36)];
        assert_eq!(shown.map(|(r, g, b)| indexed(Color::Rgb(r, g, b))), [22, 52, 194, 224, 236].map(Color::Indexed));
    }
}
