use alacritty_terminal::term::cell::Flags;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::reader::{Reader, Scroll};
use super::scene::{self, Scene};
use crate::protocol::display::{self, HOLE, Size, ToHost};
use crate::protocol::lines;

fn reader(text: &str, columns: u16, rows: u16) -> Reader {
    Reader::new(text.into(), Size { columns, rows })
}

fn shown(reader: &Reader) -> Vec<String> {
    reader.rows().iter().map(|row| lines::plain(row).trim_end().to_owned()).collect()
}

#[test]
fn scrolling_goes_by_rows_and_stops_at_both_ends() {
    let mut reader = reader("one\r\n가나다라마\r\nlast\r\n", 5, 2);
    assert_eq!(shown(&reader), ["마", "last"]);
    reader.obey(Scroll::Rows(-1));
    assert_eq!(shown(&reader), ["다라", "마"]);
    reader.obey(Scroll::Pages(-9));
    assert_eq!((shown(&reader), reader.place().line), (vec!["one".into(), "가나".into()], 1));
    reader.obey(Scroll::Rows(99));
    assert!(!reader.is_in_use());
}

#[test]
fn a_search_goes_back_through_styles_and_wraps() {
    let mut reader = reader("an \x1b[31mEr\x1b[mror here\r\nfine\r\nerror two\r\nfine\r\nfine\r\n", 6, 2);
    reader.obey(Scroll::Search("error".into()));
    assert_eq!(reader.obey(Scroll::Copy).unwrap(), "error two");
    reader.obey(Scroll::Older);
    assert_eq!(reader.obey(Scroll::Copy).unwrap(), "an Error here");
    assert!(reader.rows()[1][0].flags.contains(Flags::INVERSE));
    reader.obey(Scroll::Search("ERROR".into()));
    assert!(reader.place().missed);
}

#[test]
fn a_selection_copies_whole_characters_and_joins_wrapped_rows() {
    let mut reader = reader("ab가나다 cd\r\nnext line\r\n", 6, 4);
    reader.drag((3, 0), (3, 2));
    assert_eq!(reader.obey(Scroll::Copy).unwrap(), "가나다 cd\nnext");
}

#[test]
fn chrome_covers_a_pane_and_carries_no_control_character() {
    let mut buffer = Buffer::empty(Rect::new(0, 0, 6, 1));
    Scene::default().pane(&mut buffer, Rect::new(0, 0, 99, 1), "pane", None);
    buffer.set_string(1, 0, "가", Style::new());
    buffer[(3, 0)].set_symbol("\x1b");
    buffer[(4, 0)].set_symbol("\u{202e}x");
    assert_eq!(lines::plain(&scene::cells(&buffer)), format!("{HOLE}가 x{HOLE}"));
}

fn any_command() -> impl Strategy<Value = Scroll> {
    use Scroll::*;
    let plain = vec![Top, Bottom, Select, SelectLines, Older, Newer, Copy, Leave];
    prop_oneof![
        prop::sample::select(plain),
        any::<i32>().prop_map(Pages),
        (-4..4).prop_map(Rows),
        (-3..3, -3..3).prop_map(|(rows, columns)| Cursor { rows, columns }),
        "[a가İ]{0,2}".prop_map(Search),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_saved_screen_can_be_read_at_any_size(
        text in "([a가İ⚠\u{fe0f}\u{200d} \n\x1b\\[\\]8;m\x07]|\\PC){0,120}",
        steps in prop::collection::vec((any_command(), 1..9u16, 1..5u16), 0..12),
    ) {
        let mut reader = reader(&text, 8, 3);
        for (command, columns, rows) in steps {
            reader.size = Size { columns, rows };
            reader.obey(command);
            prop_assert_eq!(reader.rows().iter().map(Vec::len).collect::<Vec<_>>(), vec![usize::from(columns); rows.into()]);
        }
    }

    #[test]
    fn any_bytes_on_the_link_are_a_message_or_an_error(body in prop::collection::vec(prop_oneof![0..12u8, any::<u8>()], 0..40)) {
        let mut received = [&(body.len() as u32).to_le_bytes()[..], &body].concat();
        prop_assert!(!matches!(display::decode::<ToHost>(&mut received), Ok(None)));
    }
}
