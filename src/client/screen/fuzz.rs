//! The entry point for the fuzzer.

use super::reader::{Reader, Scroll};
use crate::protocol::display::Size;

/// The first eight bytes are also what the user does, and at which size.
pub fn saved_screen(bytes: &[u8]) {
    use Scroll::*;
    let mut reader = Reader::new(bytes.to_vec(), Size { columns: 8, rows: 3 });
    for &byte in bytes.iter().take(8) {
        let step = i32::from(byte >> 5) - 4;
        let (search, cursor) = (Search("i̇".into()), Cursor { rows: step % 2, columns: step });
        let commands = [Top, Bottom, Select, SelectLines, Older, Newer, Copy, Rows(step), Pages(step), search, cursor];
        reader.size = Size { columns: 1 + u16::from(byte % 7), rows: 1 + u16::from(byte % 3) };
        reader.obey(commands[usize::from(byte) % commands.len()].clone());
        let widths = Vec::from_iter(reader.rows().iter().map(Vec::len));
        assert_eq!(widths, vec![usize::from(reader.size.columns); reader.size.rows.into()]);
    }
}
