//! The colours of the terminal that the user last attached, with which panes' questions are answered.

use std::collections::BTreeMap;

use alacritty_terminal::vte::ansi::{NamedColor, Rgb};

pub const BACKGROUND: usize = NamedColor::Background as usize;

/// xterm's first sixteen.
const BASIC: [u32; 16] = [
    0x000000, 0xcd0000, 0x00cd00, 0xcdcd00, 0x0000ee, 0xcd00cd, 0x00cdcd, 0xe5e5e5, 0x7f7f7f, 0xff0000, 0x00ff00,
    0xffff00, 0x5c5cff, 0xff00ff, 0x00ffff, 0xffffff,
];

#[derive(Default)]
pub struct Palette(pub BTreeMap<usize, Rgb>);

impl Palette {
    /// What a terminal is asked when it attaches or changes its theme. The background comes last.
    pub fn questions() -> String {
        let slots = (0..BASIC.len()).map(|index| format!("4;{index}")).chain(["10".into(), "11".into()]);
        slots.map(|slot| format!("\x1b]{slot};?\x1b\\")).collect()
    }

    pub fn is_light(&self) -> bool {
        is_light(self.colour(BACKGROUND))
    }

    /// The report of mode 2031.
    pub fn theme_report(&self) -> String {
        format!("\x1b[?997;{}n", 1 + u8::from(self.is_light()))
    }

    pub fn colour_report(&self, index: usize, prefix: &str, terminator: &str) -> String {
        let Rgb { r, g, b } = self.colour(index);
        format!("\x1b]{prefix};rgb:{r:02x}{r:02x}/{g:02x}{g:02x}/{b:02x}{b:02x}{terminator}")
    }

    fn colour(&self, index: usize) -> Rgb {
        let level = |step: usize| if step.is_multiple_of(6) { 0 } else { 55 + 40 * (step % 6) as u8 };
        let [r, g, b] = match (self.0.get(&index), index) {
            (Some(known), _) => return *known,
            (_, 0..16) => [16, 8, 0].map(|shift| (BASIC[index] >> shift) as u8),
            (_, 16..232) => [36, 6, 1].map(|stride| level((index - 16) / stride)),
            (_, 232..=255) => [8 + 10 * (index - 232) as u8; 3],
            (_, BACKGROUND) => [0; 3],
            _ => [if self.is_light() { 0 } else { 0xe5 }; 3],
        };
        Rgb { r, g, b }
    }
}

pub fn is_light(background: Rgb) -> bool {
    background.luminance() > 0.18
}
