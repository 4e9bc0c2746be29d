//! Scrollback, kept as text in the format of [`lines`]. As cells it would take fifty times the room.

use std::collections::VecDeque;

use alacritty_terminal::term::cell::{Cell, Flags};

use crate::protocol::lines;

/// At least this many lines are kept, unless they pass `BYTE_LIMIT`.
pub const LINES_KEPT: usize = 10_000;
pub const BYTE_LIMIT: usize = 8 << 20;
/// A line goes on as a new one after the row in which it passes this many bytes.
pub const LINE_LIMIT: usize = 16 << 10;

const BLOCK: usize = 16 << 10;

#[derive(Default)]
pub struct History {
    /// Whole lines, oldest first. They are forgotten a block at a time.
    blocks: VecDeque<Block>,
    /// The start of a line that goes on at the top of the screen.
    open: Vec<u8>,
    lines: usize,
    bytes: usize,
    /// A forgotten block's memory, for the next one.
    spare: Vec<u8>,
}

struct Block {
    text: Vec<u8>,
    lines: usize,
}

impl History {
    pub fn push_row(&mut self, row: &[Cell]) {
        let mut line = std::mem::take(&mut self.open);
        write_row(row, &mut line);
        if wraps(row) && line.len() >= LINE_LIMIT {
            line.extend(b"\r\n");
        }
        if line.ends_with(b"\n") {
            self.push_line(&line);
            line.clear();
        }
        self.open = line;
    }

    /// Ends the line that would have gone on at the top of the screen.
    pub fn close_line(&mut self) {
        if !self.open.is_empty() {
            self.push_row(&[]);
        }
    }

    /// Adds a whole line, with its CR LF. No line may be open.
    pub fn push_line(&mut self, line: &[u8]) {
        match self.blocks.back_mut() {
            Some(block) if block.text.len() + line.len() <= BLOCK => {
                block.text.extend_from_slice(line);
                block.lines += 1;
            }
            _ => self.start_block(line),
        }
        self.lines += 1;
        self.bytes += line.len();
    }

    fn start_block(&mut self, line: &[u8]) {
        while let Some(oldest) =
            self.blocks.pop_front_if(|oldest| self.lines - oldest.lines >= LINES_KEPT || self.bytes > BYTE_LIMIT)
        {
            self.lines -= oldest.lines;
            self.bytes -= oldest.text.len();
            self.spare = oldest.text;
        }
        let mut text = std::mem::take(&mut self.spare);
        text.clear();
        text.shrink_to(BLOCK);
        text.reserve_exact(BLOCK.max(line.len()));
        text.extend_from_slice(line);
        self.blocks.push_back(Block { text, lines: 1 });
    }

    pub fn take_open(&mut self) -> Vec<Cell> {
        lines::decode(&std::mem::take(&mut self.open))
    }

    pub fn pop_line(&mut self) -> Option<Vec<Cell>> {
        let block = self.blocks.back_mut()?;
        let line = lines::split(&block.text).next_back()?;
        let (cells, length) = (lines::decode(line), line.len());
        block.text.truncate(block.text.len() - length);
        block.lines -= 1;
        self.lines -= 1;
        self.bytes -= length;
        self.blocks.pop_back_if(|block| block.lines == 0);
        Some(cells)
    }

    pub fn text(&self) -> Vec<u8> {
        let parts: Vec<&[u8]> = self.blocks.iter().map(|block| &block.text[..]).chain([&self.open[..]]).collect();
        parts.concat()
    }
}

/// The row goes on in the next one.
pub fn wraps(row: &[Cell]) -> bool {
    row.last().is_some_and(|cell| cell.flags.contains(Flags::WRAPLINE))
}

/// Appends a row of the screen, with CR LF if it ends its line.
pub fn write_row(row: &[Cell], out: &mut Vec<u8>) {
    if wraps(row) {
        lines::encode(row, out);
    } else {
        lines::encode(lines::trimmed(row), out);
        out.extend(b"\r\n");
    }
}
