//! The keys for a pane's history. The server holds the history, the place in it and the selection.

use crate::client::screen::Scroll;
use crate::ui::action::Action;
use crate::ui::app::Request;
use crate::ui::view::{Ctx, Offer, searching};
use crate::ui::widgets::input::Search;

#[derive(Default)]
pub struct History {
    pub search: Search,
}

impl History {
    pub fn is_typing(&self) -> bool {
        self.search.typing
    }

    pub fn offers(&self) -> Vec<Offer> {
        let mut offers = vec![(Action::Back, "leave"), (Action::Select, "select"), (Action::Copy, "copy")];
        if self.search.is_shown() {
            offers.extend([(Action::NextMatch, "older"), (Action::PreviousMatch, "newer")]);
        }
        offers.extend([(Action::Filter, "search"), (Action::SelectLines, "lines"), (Action::Close, "")]);
        if self.search.typing { searching() } else { offers }
    }

    pub fn act(&mut self, action: Action, pane: &str, cx: &mut Ctx) {
        let by = |rows, columns| Scroll::Cursor { rows, columns };
        self.search.act(if action == Action::Close { Action::Back } else { action });
        let scroll = match action {
            Action::Submit => Scroll::Search(self.search.text()),
            Action::Back | Action::Close => Scroll::Leave,
            Action::History => by(0, 0),
            Action::Up => by(-1, 0),
            Action::Down => by(1, 0),
            Action::Left => by(0, -1),
            Action::Right => by(0, 1),
            Action::PageUp => Scroll::Pages(-1),
            Action::PageDown => Scroll::Pages(1),
            Action::Top => Scroll::Top,
            Action::Bottom => Scroll::Bottom,
            Action::NextMatch => Scroll::Older,
            Action::PreviousMatch => Scroll::Newer,
            Action::Select => Scroll::Select,
            Action::SelectLines => Scroll::SelectLines,
            Action::Open | Action::Copy => Scroll::Copy,
            _ => return,
        };
        cx.request(Request::Scroll(pane.to_owned(), scroll));
    }
}
