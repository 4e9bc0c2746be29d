//! The screens and dialogs. A main screen is one file here, a line in [`screen`], and a tab in the chrome.

mod compare;
mod form;
mod issues;
mod live;
mod memory;
mod picker;
mod reader;
mod reports;
mod review;
mod tasks;
mod timeline;

pub use compare::Compare;
pub use form::{Field, Form};
pub use issues::Issues;
pub use live::Live;
pub use picker::{Choice, Picker};
pub use reader::Reader;
pub use review::{Review, Span};

use ratatui::layout::Rect;

use super::action::Action;
use super::theme::Ink;
use super::view::View;
use super::widgets::canvas::{Canvas, below, inset};
use super::widgets::line::Line;

pub fn screen(action: Action) -> Box<dyn View> {
    match action {
        Action::Tasks => Box::<tasks::Tasks>::default(),
        Action::Review => Box::<Review>::default(),
        Action::Issues => Box::<Issues>::default(),
        Action::Timeline => Box::<timeline::Timeline>::default(),
        Action::Reports => Box::<reports::Reports>::default(),
        Action::Memory => Box::<memory::Memory>::default(),
        _ => Box::<Live>::default(),
    }
}

/// Says why there is nothing to show.
fn empty(canvas: &mut Canvas, area: Rect, text: &str) {
    let area = inset(below(area, u16::from(area.height > 3)));
    canvas.lines(area, Line::of(text, Ink::Muted).wrap(area.width.into(), 0));
}
