//! The screens and dialogs. A main screen is one file here, and a row in [`SCREENS`].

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

pub struct Screen {
    /// What shows it.
    pub action: Action,
    pub tab: &'static str,
    /// It is about the selected task, and starts afresh for another.
    pub of_task: bool,
    pub make: fn() -> Box<dyn View>,
}

/// In the order of their tabs.
pub static SCREENS: [Screen; 7] = [
    Screen::of::<tasks::Tasks>(Action::Tasks, "Tasks", false),
    Screen::of::<Live>(Action::Live, "Live", true),
    Screen::of::<Review>(Action::Review, "Review", true),
    Screen::of::<Issues>(Action::Issues, "Issues", true),
    Screen::of::<timeline::Timeline>(Action::Timeline, "Timeline", true),
    Screen::of::<reports::Reports>(Action::Reports, "Reports", false),
    Screen::of::<memory::Memory>(Action::Memory, "Memory", false),
];

impl Screen {
    const fn of<V: View + Default>(action: Action, tab: &'static str, of_task: bool) -> Self {
        Self { action, tab, of_task, make: || Box::<V>::default() }
    }

    pub fn shown_by(action: Action) -> Option<&'static Self> {
        SCREENS.iter().find(|screen| screen.action == action)
    }
}

/// Says why there is nothing to show.
fn empty(canvas: &mut Canvas, area: Rect, text: &str) {
    let area = inset(below(area, u16::from(area.height > 3)));
    canvas.lines(area, Line::of(text, Ink::Muted).wrap(area.width.into(), 0));
}
