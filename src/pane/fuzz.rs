//! Entry points for the fuzzer.

use super::emulator::Emulator;
use super::viewer::input::{Heard, InputParser};
use crate::protocol::display::Size;
use crate::protocol::lines;

/// The byte 0xFF and the one after it resize the pane. Output that nobody watches ends in the same screen.
pub fn output(bytes: &[u8]) {
    let size = |byte: u8| Size { columns: 2 + u16::from(byte >> 3), rows: 2 + u16::from(byte & 7) };
    let [mut unwatched, mut watched] = [(); 2].map(|()| Emulator::new(size(0x41)));
    let mut must_match = true;
    for part in bytes.split(|&byte| byte == 0xff) {
        let Some((&first, output)) = part.split_first() else { continue };
        unwatched.resize(size(first));
        watched.resize(size(first));
        unwatched.feed(output);
        for piece in output.chunks(3) {
            watched.feed(piece);
            watched.take_damage(|row| assert!(row < usize::from(size(first).rows)));
        }
        let text = unwatched.text();
        // A flood passes through scrollback, which drops a row that holds only a line's trailing spaces.
        // The mark for a broken character may come a letter late.
        must_match &= str::from_utf8(output).is_ok_and(|output| !output.contains(' '));
        if must_match {
            assert_eq!((&text, unwatched.cursor()), (&watched.text(), watched.cursor()));
        }
        assert!(!lines::plain_text(&unwatched.lines()).contains(|c: char| c.is_control() && c != '\n'));
    }
    unwatched.remains();
}

/// How the bytes are cut into reads changes nothing, and whatever is heard can be passed on in every mode.
pub fn input(bytes: &[u8]) {
    let [whole, trickled] = [usize::MAX, 1].map(|at_once| {
        let (mut parser, mut heard) = (InputParser::default(), Vec::new());
        bytes.chunks(at_once).for_each(|read| parser.feed(read, &mut heard));
        heard.extend(parser.give_up());
        heard
    });
    assert_eq!(whole, trickled);
    for modes in ["", "\x1b[>31u\x1b[?1003h\x1b[?1006h\x1b[?2004h", "\x1b[>4;2m\x1b[?1h\x1b[?1002h"] {
        let mut emulator = Emulator::new(Size { columns: 2, rows: 2 });
        emulator.feed(modes.as_bytes());
        let modes = emulator.input_modes();
        for heard in &whole {
            match heard {
                Heard::Key(key) => _ = modes.key(*key),
                Heard::Mouse(event) => _ = modes.mouse(*event),
                Heard::Paste(text) => _ = modes.paste(text),
                _ => {}
            }
        }
    }
}
