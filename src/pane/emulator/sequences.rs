//! What each character and sequence does. Most pass straight on to alacritty; the rest catch rows as they
//! scroll off, join emoji, answer queries, or bound what alacritty would let grow.

use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::Line;
use alacritty_terminal::term::TermMode;
use alacritty_terminal::vte::ansi::{
    Attr, CharsetIndex, ClearMode, CursorStyle, Handler, Hyperlink, KeyboardModes, KeyboardModesApplyBehavior,
    LineClearMode, Mode, ModifyOtherKeys, NamedMode, NamedPrivateMode, PrivateMode, StandardCharset,
    TabulationClearMode,
};
use base64::prelude::{BASE64_STANDARD, Engine};
use unicode_width::UnicodeWidthChar;

use super::Effect;
use super::console::{Console, Modes};
use super::history::History;
use crate::protocol::display::Size;
use crate::protocol::lines::{self, Joining};

const LINK_LIMIT: usize = 2048;
/// What a screen's links may take if each cell has its own. On a huge screen, this is the tighter limit.
const SCREEN_OF_LINKS: usize = 32 << 20;
const TITLE_LIMIT: usize = 256;
const KEY_MODE_DEPTH: usize = 16;

impl Console {
    fn switch(&mut self, mode: PrivateMode, on: bool) {
        match mode.raw() {
            2026 => self.modes.drawing = on,
            2031 => self.modes.hears_theme = on,
            47 | 1047 | 1049 if on != self.has(TermMode::ALT_SCREEN) => {
                let leaving = self.screen_lines(self.used_rows());
                (self.hidden_screen, self.left_screen) = if on { (leaving, Vec::new()) } else { (Vec::new(), leaving) };
                self.modes.kitty[1].clear();
                self.term.swap_alt();
            }
            // A pane's width is not the program's to choose.
            3 => {}
            _ if on => self.term.set_private_mode(mode),
            _ => self.term.unset_private_mode(mode),
        }
    }

    fn private_mode(&self, mode: u16) -> Option<bool> {
        Some(self.has(match mode {
            2026 => return Some(self.modes.drawing),
            2031 => return Some(self.modes.hears_theme),
            1 => TermMode::APP_CURSOR,
            6 => TermMode::ORIGIN,
            7 => TermMode::LINE_WRAP,
            25 => TermMode::SHOW_CURSOR,
            1000 => TermMode::MOUSE_REPORT_CLICK,
            1002 => TermMode::MOUSE_DRAG,
            1003 => TermMode::MOUSE_MOTION,
            1004 => TermMode::FOCUS_IN_OUT,
            1006 => TermMode::SGR_MOUSE,
            1007 => TermMode::ALTERNATE_SCROLL,
            47 | 1047 | 1049 => TermMode::ALT_SCREEN,
            2004 => TermMode::BRACKETED_PASTE,
            _ => return None,
        }))
    }
}

/// A mode's state as DECRPM gives it.
fn mode_state(set: Option<bool>) -> u8 {
    set.map_or(0, |set| 2 - u8::from(set))
}

macro_rules! pass_on {
    ($($method:ident($($argument:ident: $type:ty),*);)*) => {
        $(fn $method(&mut self, $($argument: $type),*) {
            Handler::$method(&mut self.term, $($argument),*);
        })*
    };
}

impl Handler for Console {
    pass_on! {
        set_cursor_style(style: Option<CursorStyle>);
        goto(line: i32, column: usize);
        goto_line(line: i32);
        goto_col(column: usize);
        insert_blank(count: usize);
        move_up(rows: usize);
        move_down(rows: usize);
        move_forward(columns: usize);
        move_backward(columns: usize);
        move_down_and_cr(rows: usize);
        move_up_and_cr(rows: usize);
        move_forward_tabs(count: u16);
        backspace();
        carriage_return();
        set_horizontal_tabstop();
        scroll_down(rows: usize);
        insert_blank_lines(rows: usize);
        erase_chars(count: usize);
        save_cursor_position();
        restore_cursor_position();
        clear_line(mode: LineClearMode);
        clear_tabs(mode: TabulationClearMode);
        reverse_index();
        terminal_attribute(attribute: Attr);
        set_mode(mode: Mode);
        unset_mode(mode: Mode);
        configure_charset(index: CharsetIndex, charset: StandardCharset);
        decaln();
    }

    fn input(&mut self, c: char) {
        let Some(width) = c.width() else { return };
        if let Some(column) = (!c.is_ascii()).then(|| self.column_before()).flatten() {
            let line = self.term.grid().cursor.point.line;
            match lines::join(&mut self.term.grid_mut()[line][column], c) {
                Joining::Apart => {}
                Joining::Joined => return,
                Joining::Widened => return self.widen(column),
            }
        }
        if width > 0 {
            self.put(c, width);
        }
    }

    fn put_tab(&mut self, count: u16) {
        self.move_forward_tabs(count);
    }

    fn move_backward_tabs(&mut self, count: u16) {
        self.term.move_backward_tabs(count.min(Size::LARGEST.columns));
        self.term.grid_mut().cursor.input_needs_wrap = false;
    }

    fn linefeed(&mut self) {
        self.before_line_feed();
        self.term.linefeed();
    }

    fn scroll_up(&mut self, rows: usize) {
        if self.region.start == 0 {
            self.keep_rows(rows.min(self.region.end));
        }
        self.term.scroll_up(rows);
    }

    // Alacritty would go past the region's end here, and past the cursor below.
    fn delete_lines(&mut self, rows: usize) {
        self.term.delete_lines(rows.min(self.region.end.saturating_sub(self.cursor().1)));
    }

    fn delete_chars(&mut self, count: usize) {
        self.term.delete_chars(count.min(self.term.columns() - self.cursor().0));
    }

    fn clear_screen(&mut self, mode: ClearMode) {
        match mode {
            ClearMode::Saved => self.history = History::default(),
            ClearMode::All => {
                self.keep_rows(self.used_rows());
                self.history.close_line();
            }
            // Alacritty misses the first row when the cursor is on the second.
            ClearMode::Above if self.cursor().1 == 1 => self.term.grid_mut().reset_region(..Line(1)),
            ClearMode::Above | ClearMode::Below => {}
        }
        self.term.clear_screen(mode);
    }

    fn set_scrolling_region(&mut self, top: usize, bottom: Option<usize>) {
        let bottom = bottom.unwrap_or(usize::MAX).min(self.term.screen_lines());
        if top < bottom {
            self.region = top - 1..bottom;
            self.term.set_scrolling_region(top, Some(bottom));
        }
    }

    fn reset_state(&mut self) {
        self.term.reset_state();
        self.term.unset_private_mode(NamedPrivateMode::AlternateScroll.into());
        (self.modes, self.region) = (Modes::default(), 0..self.term.screen_lines());
        self.hidden_screen.clear();
        self.history.close_line();
    }

    fn set_active_charset(&mut self, index: CharsetIndex) {
        self.modes.shifted_out = index != CharsetIndex::G0;
        self.term.set_active_charset(index);
    }

    fn set_hyperlink(&mut self, link: Option<Hyperlink>) {
        let longest = LINK_LIMIT.min(SCREEN_OF_LINKS / (self.term.columns() * self.term.screen_lines()));
        let escaped = |uri: &str| uri.bytes().map(|byte| if byte.is_ascii_graphic() { 1 } else { 3 }).sum::<usize>();
        self.term.set_hyperlink(link.filter(|link| escaped(&link.uri) <= longest).map(lines::anonymous));
    }

    fn set_private_mode(&mut self, mode: PrivateMode) {
        self.switch(mode, true);
    }

    fn unset_private_mode(&mut self, mode: PrivateMode) {
        self.switch(mode, false);
    }

    fn report_private_mode(&mut self, mode: PrivateMode) {
        self.reply(format!("\x1b[?{};{}$y", mode.raw(), mode_state(self.private_mode(mode.raw()))));
    }

    fn report_mode(&mut self, mode: Mode) {
        let set = (mode == NamedMode::Insert.into()).then(|| self.has(TermMode::INSERT));
        self.reply(format!("\x1b[{};{}$y", mode.raw(), mode_state(set)));
    }

    fn identify_terminal(&mut self, intermediate: Option<char>) {
        match intermediate {
            None => self.reply("\x1b[?62;22;52c"),
            Some('>') => self.reply("\x1b[>1;10;0c"),
            Some(_) => {}
        }
    }

    fn device_status(&mut self, question: usize) {
        let (column, row) = self.cursor();
        let origin = if self.has(TermMode::ORIGIN) { self.region.start } else { 0 };
        match question {
            5 => self.reply("\x1b[0n"),
            6 => self.reply(format!("\x1b[{};{}R", row.saturating_sub(origin) + 1, column + 1)),
            _ => {}
        }
    }

    fn text_area_size_chars(&mut self) {
        self.reply(format!("\x1b[8;{};{}t", self.term.screen_lines(), self.term.columns()));
    }

    fn dynamic_color_sequence(&mut self, prefix: String, index: usize, terminator: &str) {
        self.effects.push(Effect::AskColour { index, prefix, terminator: terminator.to_owned() });
    }

    fn clipboard_store(&mut self, _: u8, base64: &[u8]) {
        if let Ok(text) = BASE64_STANDARD.decode(base64) {
            self.effects.push(Effect::Copy(String::from_utf8_lossy(&text).into_owned()));
        }
    }

    fn set_title(&mut self, title: Option<String>) {
        self.effects.push(Effect::Title(crate::text::headline(&title.unwrap_or_default(), TITLE_LIMIT)));
    }

    fn bell(&mut self) {
        if self.effects.last() != Some(&Effect::Bell) {
            self.effects.push(Effect::Bell);
        }
    }

    fn report_keyboard_mode(&mut self) {
        self.reply(format!("\x1b[?{}u", self.kitty().bits()));
    }

    fn push_keyboard_mode(&mut self, mode: KeyboardModes) {
        let stack = self.kitty_stack();
        stack.drain(..usize::from(stack.len() == KEY_MODE_DEPTH));
        stack.push(mode);
    }

    fn pop_keyboard_modes(&mut self, count: u16) {
        let stack = self.kitty_stack();
        stack.truncate(stack.len().saturating_sub(count.into()));
    }

    fn set_keyboard_mode(&mut self, mode: KeyboardModes, how: KeyboardModesApplyBehavior) {
        let before = self.kitty_stack().pop().unwrap_or_default();
        self.push_keyboard_mode(match how {
            KeyboardModesApplyBehavior::Replace => mode,
            KeyboardModesApplyBehavior::Union => before | mode,
            KeyboardModesApplyBehavior::Difference => before - mode,
        });
    }

    fn set_modify_other_keys(&mut self, mode: ModifyOtherKeys) {
        self.modes.other_keys = mode != ModifyOtherKeys::Reset;
    }
}
