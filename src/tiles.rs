//! The view of `tenon panes`: shell commands side by side, through the same server and drawing as a task's panes.

use std::convert::Infallible;
use std::ffi::OsString;
use std::io::{Write, stderr};
use std::ops::ControlFlow;

use anyhow::{Result, ensure};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers, MouseEventKind};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::Span;

use crate::client;
use crate::client::screen::{Event, PaneInfo, Scene, Screen, Scroll, require_terminal};
use crate::config::Config;
use crate::places::Places;
use crate::text::{headline, latin, visible};
use crate::ui::{Key, Keymap};

const MOST_PANES: usize = 64;

pub fn run(places: &Places, commands: &[OsString]) -> Result<()> {
    ensure!(commands.len() <= MOST_PANES, "that is {} commands, and the limit is {MOST_PANES}", commands.len());
    require_terminal()?;
    let settings = Config::of_user(places)?.ui;
    let keymap = Keymap::new(&settings.keys)?;
    let (screen, focus_key) = (Screen::open(client::display(places)?, keymap.options(&settings))?, keymap.focus());
    let mut tiles =
        Tiles { screen, focus_key, panes: Vec::new(), selected: 0, zoomed: false, search: None, unheard: false };
    tiles.adopt_live_panes();
    tiles.start(commands)?;
    ensure!(!tiles.panes.is_empty(), "no panes are running; name the commands, as in `tenon panes top 'cargo test'`");
    tiles.type_in_selected();
    let detached = loop {
        tiles.draw();
        match tiles.screen.next(None)? {
            Some(Event::Closed) | None => break false,
            Some(event) => {
                if tiles.handle(event).is_break() {
                    break true;
                }
            }
        }
    };
    let running = tiles.panes.iter().any(|pane| tiles.screen.is_live(&pane.id));
    drop(tiles);
    if detached && running {
        writeln!(stderr(), "Detached. The commands run on; `tenon panes` shows them again.")?;
    }
    Ok(())
}

struct Tiles {
    screen: Screen<Infallible>,
    focus_key: Key,
    /// Those that have ended stay until the user leaves.
    panes: Vec<PaneInfo>,
    selected: usize,
    zoomed: bool,
    /// The text to search for, while it is being typed.
    search: Option<String>,
    /// The last key went nowhere.
    unheard: bool,
}

impl Tiles {
    fn adopt_live_panes(&mut self) {
        for pane in self.screen.live_panes().iter().filter(|pane| !pane.label.is_empty()) {
            if self.panes.iter().all(|known| known.id != pane.id) {
                self.panes.push(pane.clone());
            }
        }
    }

    fn start(&mut self, commands: &[OsString]) -> Result<()> {
        let first = self.panes.len();
        let areas = tile(self.screen.area(), first + commands.len());
        for (command, area) in commands.iter().zip(&areas[first..]) {
            // No task's id holds a colon.
            let id = format!("shell:{}:{}", std::process::id(), self.panes.len());
            self.screen.spawn(&id, command, inside(*area))?;
            self.panes.push(PaneInfo { id, label: command.to_string_lossy().into_owned() });
            self.selected = first;
        }
        Ok(())
    }

    fn type_in_selected(&mut self) {
        self.search = None;
        self.screen.give_keyboard(Some(&self.panes[self.selected].id));
    }

    fn scroll(&mut self, command: Scroll) {
        self.screen.scrollback(&self.panes[self.selected].id, command);
    }

    fn handle(&mut self, event: Event<Infallible>) -> ControlFlow<()> {
        self.unheard = event == Event::Unheard;
        match event {
            Event::Key(key) if self.search.is_some() => self.edit_search(key),
            Event::Key(key) => return self.obey(key),
            Event::Paste(text) => self.search.iter_mut().for_each(|search| *search += &headline(&text, 200)),
            Event::FocusKey => self.type_in_selected(),
            Event::Mouse(mouse) if matches!(mouse.kind, MouseEventKind::Down(_)) => {
                let at = Position::new(mouse.column, mouse.row);
                if let Some((index, _)) = self.placed().into_iter().find(|(_, area)| area.contains(at)) {
                    self.selected = index;
                    self.type_in_selected();
                }
            }
            Event::Copied(text) => self.screen.copy(&text),
            Event::Redraw => self.adopt_live_panes(),
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn edit_search(&mut self, key: KeyEvent) {
        let mut search = self.search.take().unwrap_or_default();
        match key.code {
            KeyCode::Enter => return self.scroll(Scroll::Search(search)),
            KeyCode::Esc => return,
            KeyCode::Backspace => _ = search.pop(),
            KeyCode::Char(c) if !key.modifiers.contains(KeyModifiers::CONTROL) => search.push(c),
            _ => {}
        }
        self.search = Some(search);
    }

    fn obey(&mut self, key: KeyEvent) -> ControlFlow<()> {
        let count = self.panes.len();
        match key.code.as_char().map_or(key.code, |c| KeyCode::Char(latin(c))) {
            KeyCode::Char('d' | 'q') => return ControlFlow::Break(()),
            KeyCode::Enter => self.type_in_selected(),
            KeyCode::Char(digit @ '1'..='9') => self.selected = (digit as usize - '1' as usize).min(count - 1),
            KeyCode::Tab | KeyCode::Right | KeyCode::Char('l') => self.selected = (self.selected + 1) % count,
            KeyCode::BackTab | KeyCode::Left | KeyCode::Char('h') => {
                self.selected = (self.selected + count - 1) % count
            }
            KeyCode::Char('z') => self.zoomed = !self.zoomed,
            KeyCode::Up | KeyCode::Char('k') => self.scroll(Scroll::Cursor { rows: -1, columns: 0 }),
            KeyCode::Down | KeyCode::Char('j') => self.scroll(Scroll::Cursor { rows: 1, columns: 0 }),
            KeyCode::PageUp => self.scroll(Scroll::Pages(-1)),
            KeyCode::PageDown => self.scroll(Scroll::Pages(1)),
            KeyCode::Home | KeyCode::Char('g') => self.scroll(Scroll::Top),
            KeyCode::End | KeyCode::Char('G') => self.scroll(Scroll::Bottom),
            KeyCode::Char('/') => self.search = Some(String::new()),
            KeyCode::Char('n') => self.scroll(Scroll::Older),
            KeyCode::Char('N') => self.scroll(Scroll::Newer),
            KeyCode::Char(' ') => self.scroll(Scroll::Select),
            KeyCode::Char('V') => self.scroll(Scroll::SelectLines),
            KeyCode::Char('Y') => self.scroll(Scroll::Copy),
            KeyCode::Esc => self.scroll(Scroll::Leave),
            _ => {}
        }
        ControlFlow::Continue(())
    }

    /// The panes on the screen, each with its tile. Where tiles would be too small to use, there is one.
    fn placed(&self) -> Vec<(usize, Rect)> {
        let areas = tile(self.screen.area(), self.panes.len());
        if self.zoomed || areas.iter().any(|area| area.width < 12 || area.height < 3) {
            return vec![(self.selected, tile(self.screen.area(), 1)[0])];
        }
        areas.into_iter().enumerate().collect()
    }

    fn draw(&mut self) {
        let area = self.screen.area();
        let (mut buffer, mut scene) = (Buffer::empty(area), Scene::default());
        let faint = Style::new().dim();
        for (index, tile) in self.placed() {
            let (pane, room) = (&self.panes[index], inside(tile));
            for row in (tile.y..tile.bottom()).filter(|_| tile.x > 0) {
                buffer.set_string(tile.x, row, if row == tile.y { "┬" } else { "│" }, faint);
            }
            buffer.set_string(room.x, tile.y, "─".repeat(room.width.into()), faint);
            let state = match (self.screen.position(&pane.id), self.screen.exit_code(&pane.id)) {
                (Some(place), _) if place.missed => "[no match] ".to_owned(),
                (Some(place), _) => format!("[line {}/{}] ", place.line, place.lines),
                (None, Some(code)) => format!("[exit {code}] "),
                (None, None) => String::new(),
            };
            let title = format!(" {} {state}{} ", index + 1, visible(&headline(&pane.label, 24)));
            let style = if index == self.selected { Style::new().not_dim().reversed() } else { Style::new().not_dim() };
            buffer.set_stringn(room.x, tile.y, title, room.width.into(), style);
            scene.pane(&mut buffer, room, &pane.id, None);
        }
        let footer = match &self.search {
            Some(search) => format!("/{}", visible(search)),
            None if self.unheard => format!("That input went nowhere. {} takes the keyboard back.", self.focus_key),
            None if self.screen.keyboard().is_some() => format!("{} Tenon", self.focus_key),
            None => "Enter type  d detach  Tab next  z zoom  PgUp scroll  / search  V lines  Y copy".to_owned(),
        };
        let (last, width) = (area.bottom() - 1, Span::raw(&footer).width().min(usize::from(area.width) - 1));
        buffer.set_string(0, last, &footer, Style::new());
        scene.cursor = self.search.as_ref().map(|_| Position::new(width as u16, last));
        self.screen.show(&buffer, &scene);
    }
}

/// A grid that is as square as can be, above the footer.
fn tile(screen: Rect, count: usize) -> Vec<Rect> {
    let across = (1..).find(|across| across * across >= count).unwrap_or(1);
    let share = |length: u16, parts: usize, part: usize| {
        let edge = |part| (usize::from(length) * part / parts) as u16;
        (edge(part), edge(part + 1) - edge(part))
    };
    let area = |index: usize| {
        let (row, column) = (index / across, index % across);
        let (x, width) = share(screen.width, across.min(count - row * across), column);
        let (y, height) = share(screen.height - 1, count.div_ceil(across), row);
        Rect { x, y, width, height }
    };
    (0..count).map(area).collect()
}

/// What a tile leaves for its pane, under its title and beside the line that parts it from its neighbour.
fn inside(tile: Rect) -> Rect {
    let line = u16::from(tile.x > 0);
    Rect::new(tile.x + line, tile.y + 1, tile.width.saturating_sub(line), tile.height.saturating_sub(1))
}
