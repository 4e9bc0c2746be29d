use std::collections::VecDeque;
use std::time::{Duration, Instant};

use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::vte::ansi::Rgb;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use proptest::prelude::*;

use super::input::{Heard, InputParser, PASTE_LIMIT};
use super::pace::Pacer;
use super::paint::{Cursor, Painter};
use crate::pane::emulator::Emulator;
use crate::pane::emulator::tests::{any_output, any_size, seeded};
use crate::pane::palette;
use crate::protocol::display::Size;
use crate::protocol::lines::{self, Pen};

fn hear(bytes: &[u8]) -> Vec<Heard> {
    let (mut parser, mut heard) = (InputParser::default(), Vec::new());
    parser.feed(bytes, &mut heard);
    heard.extend(parser.give_up());
    heard
}

/// What a pane that has written `modes` reads when the terminal sends `typed`.
fn passed_on(modes: &str, typed: &str) -> String {
    let mut emulator = Emulator::new(Size { columns: 80, rows: 24 });
    emulator.feed(modes.as_bytes());
    let modes = emulator.input_modes();
    let encode = |heard| match heard {
        Heard::Key(key) => modes.key(key),
        Heard::Mouse(event) => modes.mouse(event).unwrap_or_default(),
        other => panic!("{other:?}"),
    };
    String::from_utf8(hear(typed.as_bytes()).into_iter().flat_map(encode).collect()).unwrap()
}

#[test]
fn old_style_keys_pass_unchanged() {
    let controls: String = (0..0x80).filter(|&byte| byte != 0x1b).map(char::from).collect();
    for typed in
        [&controls, "가É👍", "\x1bx\x1bX\x1b\r\x1b\x7f\x1b\x01", "\x1b[A\x1b[1;5C\x1b[Z\x1b[3~\x1bOP\x1b[15;2~", "\x1b"]
    {
        assert_eq!(passed_on("", typed), *typed);
    }
}

#[test]
fn keys_are_written_as_the_pane_asked() {
    for (modes, typed, read) in [
        ("\x1b[?1h", "\x1b[A", "\x1bOA"),
        ("", "\x1b[13;2u\x1b[27u\x1b[99;5u\x1b[9;2u\x1b[57400u", "\r\x1b\x03\x1b[Z1"),
        ("\x1b[>1u", "\x1b[13;2u\r\x03aA\x1b", "\x1b[13;2u\r\x1b[99;5uaA\x1b[27u"),
        ("\x1b[>1u", "\x1b[27;2;13~", "\x1b[13;2u"),
        ("\x1b[>4;2m", "\x1b[13;2u\x03", "\x1b[27;2;13~\x03"),
        ("\x1b[>1u\x1b[<u", "\x1b[13;2u", "\r"),
        ("\x1b[>31u", "A\r가", "\x1b[97:65;2;65u\x1b[13u가"),
        ("\x1b[?1000h\x1b[?1006h", "\x1b[<0;5;6M\x1b[<32;6;6M\x1b[<0;6;6m", "\x1b[<0;5;6M\x1b[<0;6;6m"),
        ("\x1b[?1002h", "\x1b[<16;1;2M\x1b[<0;1;2m", "\x1b[M0!\"\x1b[M#!\""),
        ("\x1b[?1049h", "\x1b[<64;1;1M", ""),
        ("\x1b[?1049h\x1b[?1007h", "\x1b[<64;1;1M", "\x1b[A\x1b[A\x1b[A"),
    ] {
        assert_eq!(passed_on(modes, typed), read, "{modes:?} {typed:?}");
    }
}

#[test]
fn control_with_a_jamo_is_control_with_its_key() {
    // With the key of the base layout, as kitty sends it, and without.
    assert_eq!(passed_on("", "\x1b[12618::99;5u\x1b[12618;5u"), "\x03\x03");
}

#[test]
fn answers_are_told_from_keys() {
    let white = Heard::Colour(palette::BACKGROUND, Rgb { r: 255, g: 255, b: 0xee });
    let esc = Heard::Key(KeyCode::Esc.into());
    let heard = hear(b"\x1b]11;rgb:ffff/ff/e\x1b\\\x1b\x1b[0n\x1b[?62;22c\x1b[?997;2n\x1b[I");
    assert_eq!(heard, [white, esc, Heard::Acknowledged, Heard::Light(true), Heard::Focus(true)]);
}

#[test]
fn a_paste_over_the_limit_is_dropped_whole_and_none_of_it_becomes_keys() {
    let pasted = |length| hear(&[b"\x1b[200~", &vec![b'\r'; length][..], b"\x1b[201~q"].concat());
    let after = || Heard::Key(KeyEvent::new(KeyCode::Char('q'), KeyModifiers::NONE));
    assert!(pasted(PASTE_LIMIT) == [Heard::Paste(vec![b'\r'; PASTE_LIMIT]), after()]);
    assert_eq!(pasted(PASTE_LIMIT + 1), [Heard::PasteTooLong, after()]);
}

#[test]
fn control_characters_in_a_cell_never_reach_the_terminal() {
    let (mut painter, mut out) = (Painter::default(), Vec::new());
    painter.clear(Size { columns: 4, rows: 2 }, &mut Vec::new());
    let mut cell = Cell { c: '\x1b', ..Cell::default() };
    "\u{9b}\x07x".chars().for_each(|c| cell.push_zerowidth(c));
    cell.set_hyperlink(Some(alacritty_terminal::term::cell::Hyperlink::new(Some(""), "a\x1b\u{9c}".into())));
    painter.set(0, &cell);
    painter.finish(Cursor::default(), &mut out);
    assert!(String::from_utf8(out).unwrap().starts_with("\x1b[H\x1b]8;;a%1B%C2%9C\x1b\\   x\x1b"));
}

/// Ten seconds of frames of one size over a link. Gives the frames a second, and the longest that the
/// link was backed up after the first two seconds.
fn over_link(frame: usize, bytes_per_second: f64, round_trip_ms: u64, answers: bool) -> (usize, Duration) {
    let (start, round_trip) = (Instant::now(), Duration::from_millis(round_trip_ms));
    let (mut pacer, mut free, mut frames, mut backlog) = (Pacer::new(start), start, 0, Duration::ZERO);
    let mut coming: VecDeque<Instant> = answers.then_some(start + round_trip).into_iter().collect();
    for now in (0..10_000).map(|ms| start + Duration::from_millis(ms)) {
        while coming.pop_front_if(|answer| *answer <= now).is_some() {
            pacer.answered(now);
        }
        if now >= start + round_trip && pacer.due(now) <= now {
            free = free.max(now) + Duration::from_secs_f64(frame as f64 / bytes_per_second);
            coming.extend(pacer.sent(now, frame, false).then_some(free + round_trip));
            frames += 1;
        }
        if now > start + Duration::from_secs(2) {
            backlog = backlog.max(free.saturating_duration_since(now));
        }
    }
    (frames / 10, backlog)
}

#[test]
fn a_long_round_trip_costs_no_frames_and_neither_does_a_terminal_that_never_answers() {
    for (round_trip, answers) in [(0, true), (150, true), (0, false)] {
        assert!((35..=36).contains(&over_link(3000, 1e7, round_trip, answers).0));
    }
}

#[test]
fn a_slow_link_never_holds_more_than_one_frame() {
    for round_trip in [0, 150] {
        let (frames, backlog) = over_link(10_000, 1e5, round_trip, true);
        assert!(frames >= 4 && backlog <= Duration::from_millis(110), "{round_trip}: {frames} {backlog:?}");
    }
}

/// A row as it looks. Halves of wide characters that lost their other half are blank.
fn looks(row: &[Cell]) -> Vec<Cell> {
    let has = |column: usize, flag| row.get(column).is_some_and(|cell: &Cell| cell.flags.contains(flag));
    let broken = |column: usize| {
        (has(column, Flags::WIDE_CHAR) && !has(column + 1, Flags::WIDE_CHAR_SPACER))
            || (has(column, Flags::WIDE_CHAR_SPACER) && !has(column.wrapping_sub(1), Flags::WIDE_CHAR))
    };
    (0..row.len()).map(|column| if broken(column) { Cell::default() } else { row[column].clone() }).collect()
}

fn described(row: &[Cell]) -> Vec<Option<(String, Pen)>> {
    let text = |cell| lines::characters(cell).collect::<String>();
    let shows = |cell: &&Cell| !lines::is_blank(cell) && !cell.flags.contains(Flags::WIDE_CHAR_SPACER);
    row.iter()
        .map(|cell| {
            Some(cell).filter(shows).map(|cell| (text(cell).trim_end_matches('\u{200d}').to_owned(), Pen::of(cell)))
        })
        .collect()
}

const INPUT: [&str; 16] = [
    "\x1b",
    "[",
    "]",
    "O",
    "200~",
    "\x1b[201~",
    "\x1b[200~",
    "<",
    ";",
    ":",
    "11",
    "0",
    "4294967295",
    "M",
    "u",
    "rgb:f/f/é\x07",
];

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn input_means_the_same_however_it_is_cut(
        pieces in prop::collection::vec(prop_oneof![
            4 => prop::sample::select(&INPUT[..]).prop_map(|piece| piece.as_bytes().to_vec()),
            1 => any::<u8>().prop_map(|byte| vec![byte]),
        ], 0..200),
        chunk in 1..9usize,
    ) {
        let (bytes, mut parser, mut heard) = (pieces.concat(), InputParser::default(), Vec::new());
        bytes.chunks(chunk).for_each(|piece| parser.feed(piece, &mut heard));
        heard.extend(parser.give_up());
        prop_assert_eq!(heard, hear(&bytes));
    }

    #[test]
    fn a_terminal_shows_what_was_painted_from_damaged_rows(size in any_size(), outputs in prop::collection::vec(any_output(), 1..8)) {
        let (mut pane, mut terminal, mut painter) = (Emulator::new(size), Emulator::new(size), Painter::default());
        let mut out = b"\x1b[?7l".to_vec();
        painter.clear(size, &mut out);
        for output in outputs {
            pane.feed(&output);
            let mut damaged = Vec::new();
            pane.take_damage(|row| damaged.push(row));
            for row in damaged {
                looks(pane.row(row)).iter().zip(row * usize::from(size.columns)..).for_each(|(cell, index)| painter.set(index, cell));
            }
            painter.finish(Cursor { at: Some(pane.cursor()), visible: true, shape: 0 }, &mut out);
            terminal.feed(&std::mem::take(&mut out));
            terminal.settle();
            for row in 0..size.rows.into() {
                prop_assert_eq!(described(terminal.row(row)), described(&looks(pane.row(row))));
            }
            prop_assert_eq!(terminal.cursor(), pane.cursor());
        }
    }
}
