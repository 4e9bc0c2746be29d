//! The display link. A client lends its terminal to the pane host and sends the cells that it drew;
//! the host sends back whatever input is not a pane's. Each message is a length, then postcard.

use std::ffi::OsString;
use std::io;

use alacritty_terminal::term::cell::Cell;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers, MouseEvent};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Above the largest paste and the largest scrollback.
const MESSAGE_LIMIT: usize = 64 << 20;

/// The character of a chrome cell through which a pane shows.
pub const HOLE: char = '\u{fdd0}';

/// Undoes all that the host switches on in a terminal.
pub const LEAVE: &str = "\x18\x1b[?2026l\x1b]8;;\x1b\\\x1b[<u\x1b[>4m\x1b[m\x1b[?1003l\x1b[?1002l\x1b[?1000l\x1b[?1006l\
                         \x1b[?2031l\x1b[?1004l\x1b[?2004l\x1b[?7h\x1b[0 q\x1b[?1049l\x1b[?25h";

#[derive(Debug, Serialize, Deserialize)]
pub enum ToHost {
    /// Comes with the terminal's file descriptor.
    Attach {
        options: Options,
        true_colour: bool,
    },
    Configure(Options),
    /// Answered by `Released` once the terminal is as it was.
    Release,
    Draw(Drawing),
    Keyboard(Option<String>),
    /// The last `Input` has been dealt with, so the host may decide whose the next one is.
    Next,
    DropTypeahead,
    SendKey(String, KeyEvent),
    /// Bytes for the terminal that draw nothing: a notification, or text for the clipboard.
    Emit(String),
    /// Answered by `Lines`.
    Read(String),
    Spawn(Box<Shell>),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum ToClient {
    /// To be answered by `Next`. If `more` input waits, the reply to that is `Input` or `Quiet`.
    Input {
        input: Input,
        more: bool,
    },
    Quiet,
    Focus(bool),
    Light(bool),
    /// Input was dropped: its pane has ended, or it was a paste over the limit.
    Unheard,
    /// The user typed into a pane that the client has covered with its scrollback.
    Typed(String),
    /// The pane that has the keyboard wrote to the clipboard.
    Copied(String),
    /// The live panes, oldest first.
    Panes(Vec<PaneInfo>),
    /// A pane's scrollback and screen, in the format of [`super::lines`].
    Lines(Option<Vec<u8>>),
    /// A pane that saves its screen nowhere has ended, and these were its lines.
    Ended {
        pane: String,
        code: i32,
        lines: Vec<u8>,
    },
    Released,
    Failed(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Input {
    Key(KeyEvent),
    Mouse(MouseEvent),
    Paste(String),
    FocusKey,
    KeyboardBack,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Options {
    /// Moves the keyboard between a pane and Tenon.
    pub focus_key: KeyEvent,
    pub mouse: bool,
    /// Asks the terminal to tell keys such as Shift+Enter apart.
    pub kitty_keys: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { focus_key: KeyEvent::new(KeyCode::Char('\\'), KeyModifiers::CONTROL), mouse: true, kitty_keys: true }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Drawing {
    pub size: Size,
    /// The terminal's content is unknown, and `runs` are changes to a blank screen.
    pub fresh: bool,
    pub runs: Vec<Run>,
    pub views: Vec<View>,
    /// Column and row of the cursor while Tenon has the keyboard.
    pub cursor: Option<(u16, u16)>,
}

/// `count` equal cells from index `start`, counted row by row.
#[derive(Debug, Serialize, Deserialize)]
pub struct Run {
    pub start: usize,
    pub count: usize,
    pub cell: Cell,
}

/// Where a pane is on the screen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct View {
    pub pane: String,
    pub left: u16,
    pub top: u16,
    pub size: Size,
    /// The client shows the pane's scrollback there.
    pub covered: bool,
}

impl View {
    /// The column and row inside the view.
    pub fn inside(&self, column: u16, row: u16) -> Option<(u16, u16)> {
        let (column, row) = (column.checked_sub(self.left)?, row.checked_sub(self.top)?);
        (column < self.size.columns && row < self.size.rows).then_some((column, row))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    pub columns: u16,
    pub rows: u16,
}

impl Size {
    pub const LARGEST: Self = Self { columns: 1000, rows: 500 };

    /// The nearest size that a pane or a screen can have.
    pub fn usable(self) -> Self {
        Self { columns: self.columns.clamp(2, Self::LARGEST.columns), rows: self.rows.clamp(2, Self::LARGEST.rows) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PaneInfo {
    pub id: String,
    /// The command of a [`Shell`]; empty for a role's pane.
    pub label: String,
}

/// A shell command to run in a pane of its own.
#[derive(Debug, Serialize, Deserialize)]
pub struct Shell {
    pub id: String,
    pub command: OsString,
    pub env: Vec<(OsString, OsString)>,
    pub cwd: OsString,
    pub size: Size,
}

pub fn encode(message: &impl Serialize, out: &mut Vec<u8>) {
    let body = postcard::to_stdvec(message).expect("display messages are plain data");
    out.extend((body.len() as u32).to_le_bytes());
    out.extend(body);
}

/// Takes the first message off `received`, if all of it has come.
pub fn decode<T: DeserializeOwned>(received: &mut Vec<u8>) -> io::Result<Option<T>> {
    let Some((length, rest)) = received.split_first_chunk() else { return Ok(None) };
    let length = u32::from_le_bytes(*length) as usize;
    if length > MESSAGE_LIMIT {
        return Err(io::Error::other(format!("a display message is over the limit of {} MiB", MESSAGE_LIMIT >> 20)));
    }
    let Some(body) = rest.get(..length) else { return Ok(None) };
    let message = postcard::from_bytes(body).map_err(io::Error::other)?;
    *received = received.split_off(4 + length);
    Ok(Some(message))
}
