//! Themes. Widgets ask for an [`Ink`], which names a meaning; only this file knows of colours.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use ratatui::style::{Color, Modifier, Style};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::{self, Kind};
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
        let mut theme: ThemeFile = config::find(places, Kind::Theme, name)?.parse_toml()?;
        let mut line = vec![name.to_owned()];
        while let Some(parent) = theme.inherits.take() {
            let source = match line.iter().filter(|name| **name == parent).count() {
                0 => config::find(places, Kind::Theme, &parent)?,
                1 if line.last() == Some(&parent) => config::built_in(Kind::Theme, &parent)
                    .with_context(|| format!("theme `{parent}` inherits from itself"))?,
                _ => bail!("themes inherit in a circle: {} -> {parent}", line.join(" -> ")),
            };
            let mut base: ThemeFile = source.parse_toml()?;
            base.palette.append(&mut theme.palette);
            base.styles.append(&mut theme.styles);
            theme = ThemeFile { description: theme.description, ..base };
            line.push(parent);
        }
        let mut styles = vec![Style::new(); INKS.len()];
        for (place, written) in [(format!("theme `{name}`"), &theme.styles), ("[ui.styles]".to_owned(), overrides)] {
            for (ink, style) in written {
                let Some(at) = INKS.iter().position(|known| known == ink) else {
                    bail!("{place}: {}", super::unknown("style", ink, INKS.iter().copied()));
                };
                styles[at] = parse_style(style, &theme.palette).with_context(|| format!("{place}, style `{ink}`"))?;
            }
        }
        let ground = std::mem::take(&mut styles[Ink::Text as usize]);
        Ok(Self { description: theme.description, ground, styles })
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

/// Words such as `bold red on #202020`.
fn parse_style(text: &str, palette: &BTreeMap<String, String>) -> Result<Style> {
    let colour = |word: &str| {
        let value = palette.get(word).map_or(word, String::as_str);
        value.parse::<Color>().ok().with_context(|| {
            format!("`{value}` is not a colour; use a name from the palette, `#rrggbb`, a number up to 255, or `red`")
        })
    };
    let (mut style, mut words) = (Style::new(), text.split_whitespace());
    while let Some(word) = words.next() {
        style = match Modifier::from_name(&word.to_ascii_uppercase()) {
            Some(modifier) => style.add_modifier(modifier),
            None if word == "on" => style.bg(colour(words.next().context("a colour must follow `on`")?)?),
            None => style.fg(colour(word)?),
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
        let palette = [("sky".to_owned(), "#0000ff".to_owned())].into();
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
