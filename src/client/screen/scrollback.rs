//! The panes that the client draws itself: those that have ended, and those that the user has scrolled back in.

use alacritty_terminal::term::cell::Cell;
use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::reader::{Place, Reader, Scroll};
use super::scene::{self, Placed};
use super::{Event, Screen};
use crate::protocol::display::{HOLE, Size, ToClient, ToHost, View};

const WHEEL_ROWS: i32 = 3;

/// A mouse button that went down over a pane.
pub struct Press {
    pane: String,
    /// Column and row in the pane.
    at: (u16, u16),
    dragged: bool,
}

impl<M> Screen<M> {
    /// Moves about in a pane that is on the screen. A live one stands still until `Leave`, until it is scrolled
    /// to its end with nothing selected, or until the user types in it.
    pub fn scrollback(&mut self, pane: &str, command: Scroll) {
        let copied = self.reader(pane).and_then(|reader| reader.obey(command));
        self.events.extend(copied.map(Event::Copied));
        self.thaw(pane);
    }

    /// `None` unless the user has scrolled, selected or searched in the pane.
    pub fn position(&self, pane: &str) -> Option<Place> {
        self.readers.get(pane).filter(|reader| reader.is_in_use()).map(Reader::place)
    }

    /// The pane's reader, made if need be: from the server's lines, or from those of the ended pane.
    fn reader(&mut self, pane: &str) -> Option<&mut Reader> {
        if !self.readers.contains_key(pane) {
            let Placed { area, saved, .. } = self.placed.iter().find(|placed| placed.id == pane)?.clone();
            let lines = if self.is_live(pane) {
                self.link.send(&ToHost::Read(pane.to_owned()));
                let ToClient::Lines(lines) = self.wait_for(|it| matches!(it, ToClient::Lines(_)))? else { return None };
                lines
            } else {
                self.ended.get(pane).map(|(_, lines)| lines.clone()).or_else(|| std::fs::read(saved?).ok())
            };
            self.readers.insert(pane.to_owned(), Reader::new(lines?, scene::size_of(area)));
        }
        self.readers.get_mut(pane)
    }

    /// Drops a reader that is no longer in use, since the pane may have written more.
    fn thaw(&mut self, pane: &str) {
        if self.position(pane).is_none() {
            self.readers.remove(pane);
        }
    }

    /// Draws the readers into their panes' holes, and gives the views.
    pub(super) fn cover(&mut self, placed: &[Placed], cells: &mut [Cell], columns: usize) -> Vec<View> {
        self.readers.retain(|id, _| placed.iter().any(|placed| placed.id == *id));
        self.placed = placed.to_vec();
        self.holes = cells.iter().map(|cell| cell.c == HOLE).collect();
        let mut views = Vec::new();
        for Placed { id, area, .. } in placed {
            let size = scene::size_of(*area);
            let reader = if self.is_live(id) { self.readers.get_mut(id) } else { self.reader(id) };
            if let Some(reader) = reader {
                reader.size = size;
                for (row, content) in area.rows().zip(reader.rows()) {
                    let start = usize::from(row.y) * columns + usize::from(row.x);
                    scene::fill_holes(&mut cells[start..start + usize::from(row.width)], content);
                }
            }
            views.push(View {
                pane: id.clone(),
                left: area.x,
                top: area.y,
                size,
                covered: self.readers.contains_key(id),
            });
        }
        views
    }

    /// Scrolls and selects in panes. Every other event, and the click itself, is the interface's.
    pub(super) fn mouse(&mut self, event: MouseEvent) -> Event<M> {
        let Size { columns, .. } = self.shown_size;
        let index = usize::from(event.row) * usize::from(columns) + usize::from(event.column);
        let over = self.placed.iter().find(|placed| placed.area.contains(Position::new(event.column, event.row)));
        let over = over.filter(|_| self.holes.get(index) == Some(&true)).cloned();
        match (event.kind, over, self.press.take()) {
            (MouseEventKind::ScrollUp, Some(over), _) => self.scrollback(&over.id, Scroll::Rows(-WHEEL_ROWS)),
            (MouseEventKind::ScrollDown, Some(over), _) if self.readers.contains_key(&over.id) => {
                self.scrollback(&over.id, Scroll::Rows(WHEEL_ROWS));
            }
            (MouseEventKind::ScrollDown, Some(_), _) => {}
            (MouseEventKind::Down(MouseButton::Left), Some(over), _) => {
                let at = (event.column - over.area.x, event.row - over.area.y);
                self.press = Some(Press { pane: over.id, at, dragged: false });
                return Event::Mouse(event);
            }
            (MouseEventKind::Drag(_), _, Some(press)) => {
                let area = self.placed.iter().find(|placed| placed.id == press.pane).map(|placed| placed.area);
                if let Some((area, reader)) = area.zip(self.reader(&press.pane)) {
                    if !press.dragged {
                        reader.release();
                    }
                    let to = (i32::from(event.column) - i32::from(area.x), i32::from(event.row) - i32::from(area.y));
                    reader.drag(press.at, to);
                }
                self.press = Some(Press { dragged: true, ..press });
            }
            (MouseEventKind::Up(_), _, Some(Press { pane, dragged: true, .. })) => {
                if let Some(reader) = self.readers.get_mut(&pane) {
                    self.events.extend(reader.obey(Scroll::Copy).filter(|text| !text.is_empty()).map(Event::Copied));
                    reader.release();
                }
                self.thaw(&pane);
            }
            _ => return Event::Mouse(event),
        }
        Event::Redraw
    }
}
