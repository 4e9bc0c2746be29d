//! A place in a list, and the part of the list that is in view.

use std::ops::Range;

use crate::ui::action::Action;

#[derive(Clone, Debug, Default)]
pub struct Cursor {
    pub at: usize,
    pub top: usize,
    len: usize,
    height: usize,
}

impl Cursor {
    /// Keeps the place inside the list and in view.
    pub fn fit(&mut self, len: usize, height: u16) {
        (self.len, self.height) = (len, usize::from(height).max(1));
        self.at = self.at.min(len.saturating_sub(1));
        let margin = ((self.height - 1) / 4).min(3);
        let lowest = (self.at + margin + 1).saturating_sub(self.height);
        self.top = self.top.clamp(lowest, self.at.saturating_sub(margin)).min(len.saturating_sub(self.height));
    }

    pub fn in_view(&self) -> Range<usize> {
        self.top..self.len.min(self.top + self.height)
    }

    /// Goes to a row, and shows as much as it can of what follows.
    pub fn jump(&mut self, to: usize) {
        (self.at, self.top) = (to, to);
    }

    /// Moves the place. Any other action does nothing.
    pub fn step(&mut self, action: Action) {
        if matches!(action, Action::PageUp | Action::PageDown) {
            self.top = self.moved(self.top, action);
        }
        self.at = self.moved(self.at, action);
    }

    /// Moves the view, for text in which nothing is selected.
    pub fn scroll(&mut self, action: Action) {
        self.top = self.moved(self.top, action);
    }

    /// Keeps the view inside the text.
    pub fn fit_view(&mut self, len: usize, height: u16) {
        (self.len, self.height) = (len, usize::from(height).max(1));
        self.top = self.top.min(len.saturating_sub(self.height));
    }

    fn moved(&self, from: usize, action: Action) -> usize {
        let page = self.height.saturating_sub(2).max(1);
        let to = match action {
            Action::Up => from.saturating_sub(1),
            Action::Down => from + 1,
            Action::PageUp => from.saturating_sub(page),
            Action::PageDown => from + page,
            Action::Top => 0,
            Action::Bottom => usize::MAX,
            _ => return from,
        };
        to.min(self.len.saturating_sub(1))
    }

    /// How far the view has come, when there is more than it holds.
    pub fn progress(&self) -> String {
        if self.len > self.height { format!("{}%", self.in_view().end * 100 / self.len) } else { String::new() }
    }
}

/// The nearest index after `from`, or before it, that is wanted. It goes round at the ends.
pub fn seek(len: usize, from: usize, forward: bool, wanted: impl Fn(usize) -> bool) -> Option<usize> {
    (1..=len).map(|step| (from + if forward { step } else { len - step }) % len).find(|&index| wanted(index))
}
