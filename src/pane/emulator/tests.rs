use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::history::{BYTE_LIMIT, LINE_LIMIT, LINES_KEPT};
use super::*;

fn fed(columns: u16, rows: u16, output: impl AsRef<[u8]>) -> Emulator {
    let mut emulator = Emulator::new(Size { columns, rows });
    emulator.feed(output.as_ref());
    emulator.settle();
    emulator
}

fn rows(emulator: &Emulator) -> Vec<String> {
    (0..emulator.size().rows.into()).map(|row| lines::plain(emulator.row(row)).trim_end().to_owned()).collect()
}

fn all_text(emulator: &mut Emulator) -> String {
    lines::plain_text(&emulator.lines())
}

fn numbered(lines: std::ops::Range<usize>) -> String {
    lines.map(|line| format!("line {line}\r\n")).collect()
}

fn replies(output: &str) -> Vec<Effect> {
    std::mem::take(fed(20, 5, output).effects())
}

#[test]
fn ten_thousand_lines_are_kept_and_older_ones_forgotten() {
    let text = all_text(&mut fed(40, 10, numbered(0..30_000)));
    assert!(text.ends_with(numbered(30_000 - LINES_KEPT..30_000).replace('\r', "").trim_end()));
    assert!(text.lines().count() < LINES_KEPT * 5 / 4 + 2000);
}

#[test]
fn an_endless_line_is_broken_and_stays_within_the_limits() {
    let mut emulator = fed(200, 5, "");
    (0..BYTE_LIMIT / LINE_LIMIT + 64).for_each(|_| emulator.feed(&[b'x'; LINE_LIMIT]));
    let kept = emulator.lines();
    assert!((BYTE_LIMIT - 4 * LINE_LIMIT..BYTE_LIMIT + 4 * LINE_LIMIT).contains(&kept.len()), "{}", kept.len());
    assert!(lines::split(&kept).all(|line| line.len() <= LINE_LIMIT + 1200));
}

#[test]
fn a_region_at_the_top_scrolls_into_history_and_a_lower_one_does_not() {
    let through = |region| format!("\x1b[6;1Hfooter\x1b[{region}r\x1b[4;1H{}", numbered(0..50));
    assert!(all_text(&mut fed(20, 6, through("1;4"))).contains(&numbered(0..50).replace('\r', "")));
    assert_eq!(all_text(&mut fed(20, 6, through("2;4"))), "\nline 48\nline 49\n\n\nfooter");
}

#[test]
fn lines_flow_again_after_a_resize_and_the_cursor_keeps_its_character() {
    let mut emulator = fed(10, 4, "first\r\n가나다라마바사 ok\x1b[2D");
    emulator.resize(Size { columns: 5, rows: 3 });
    assert_eq!((rows(&emulator), emulator.cursor()), (vec!["다라".into(), "마바".into(), "사 ok".into()], (3, 2)));
    emulator.resize(Size { columns: 30, rows: 3 });
    assert_eq!(rows(&emulator), ["first", "가나다라마바사 ok", ""]);
    assert_eq!(emulator.cursor(), (15, 1));
}

#[test]
fn the_main_screen_survives_a_resize_behind_the_alternate_one() {
    let mut emulator = fed(10, 4, "0123456789abc\r\n$ \x1b[?1049h\x1b[Heditor");
    emulator.resize(Size { columns: 20, rows: 5 });
    assert_eq!((emulator.text(), all_text(&mut emulator)), ("editor".into(), "0123456789abc\n$\neditor".into()));
    emulator.feed(b"\x1b[?1049lls");
    assert_eq!(emulator.text(), "0123456789abc\n$ ls");
}

#[test]
fn what_a_program_showed_last_remains_though_it_left_the_alternate_screen() {
    let (_, screen) = fed(30, 4, "\x1b[?1049hthe whole conversation\x1b[?1049lBye\r\n").remains();
    assert_eq!(screen, "the whole conversation\nBye");
}

#[test]
fn joined_characters_take_the_cells_that_agents_count() {
    for (text, columns) in
        [("👨‍👩‍👧‍👦", 2), ("👍🏽", 2), ("⚠️", 2), ("🇰🇷", 2), ("❤️‍🔥", 2), ("\u{1112}\u{1161}\u{11ab}", 2), ("e\u{301}", 1)]
    {
        let mut emulator = fed(10, 2, text);
        assert_eq!((emulator.cursor().0, emulator.text().as_str()), (columns, text));
        assert_eq!(lines::decode(text.as_bytes()).len(), columns);
    }
}

#[test]
fn the_questions_that_agents_ask_are_answered_in_order() {
    let version = format!("\x1bP>|tenon {}\x1b\\", env!("CARGO_PKG_VERSION"));
    let expected =
        [&version, "\x1b[?5u", "\x1b]7501;?\x1b\\", "\x1b[?2026;2$y", "\x1b[?1016;0$y", "\x1b[1;3R", "\x1b[?62;22;52c"];
    let asked = "ab\x1b[>0q\x1b[>5u\x1b[?u\x1b]7501;?\x1b\\\x1b[?2026$p\x1b[?1016$p\x1b[6n\x1b[c";
    assert_eq!(replies(asked), expected.map(|reply| Effect::Reply(reply.into())));
}

#[test]
fn a_status_report_is_read_with_either_terminator() {
    let status =
        ProgramStatus { state: "blocked".into(), kind: Some("permission".into()), message: Some("ok?".into()) };
    for end in ["\x07", "\x1b\\"] {
        let report = format!("\x1b]7501;state=blocked:app=x:kind=permission:msg=b2s/{end}");
        assert_eq!(replies(&report), [Effect::Status(status.clone())]);
    }
}

#[test]
fn the_clipboard_can_be_written_and_never_read() {
    assert_eq!(replies("\x1b]52;c;?\x07\x1b]52;c;aGk=\x07"), [Effect::Copy("hi".into())]);
}

#[test]
fn unknown_and_oversized_strings_leave_no_trace() {
    let huge = "A".repeat(2 << 20);
    let mut emulator =
        fed(20, 2, format!("a\x1bP+q4d73\x1b\\\x1b_Gi=1;\x1b\\\x1b]66;w=1; \x1b\\\x1b]52;c;{huge}\x07b"));
    assert_eq!((emulator.text().as_str(), emulator.effects().len()), ("ab", 0));
}

#[test]
fn nothing_grows_with_repetition() {
    let mut emulator =
        fed(20, 4, format!("{}e{}x\x1b[65535b", "\x1b[>1u\x1b[22t".repeat(5000), "\u{301}".repeat(5000)));
    assert!(emulator.lines().len() < 200);
    assert!(fed(20, 4, b"x\x1b\xab[65535b").lines().len() < 200);
}

#[test]
fn a_flood_is_not_emulated() {
    let mut emulator = fed(40, 10, "");
    emulator.feed(format!("{}\x1b[31mred\x1b[0m 가\r\nunfini", numbered(0..100)).as_bytes());
    assert_eq!(emulator.lifted.as_deref(), Some(&b"unfini"[..]));
    assert!(emulator.text().ends_with("line 99\nred 가\nunfini"));
}

/// Pieces of text that floods are made of.
const SIMPLE: [&str; 16] = [
    "\r\n",
    "\r\n",
    "\r\n",
    "\r\n",
    "\r\n",
    "word ",
    "a longer stretch of text",
    "가나",
    "⚠️",
    "👨‍👩‍👧",
    "e\u{301}",
    "\u{200d}",
    "\x1b[1;38;5;9mred\x1b[0m",
    "\x1b[4mlined\x1b[m",
    "\x7f",
    "\u{9b}",
];

/// Sequences with `#` where a number goes.
const SEQUENCES: [&str; 44] = [
    "\x1b[#;#H",
    "\x1b[#;#r",
    "\x1b[#A",
    "\x1b[#B",
    "\x1b[#C",
    "\x1b[#D",
    "\x1b[#@",
    "\x1b[#P",
    "\x1b[#X",
    "\x1b[#L",
    "\x1b[#M",
    "\x1b[#S",
    "\x1b[#T",
    "\x1b[#J",
    "\x1b[#K",
    "\x1b[#b",
    "\x1b[#I",
    "\x1b[#Z",
    "\x1b[#g",
    "\x1b[#;#m",
    "\x1b[4#m",
    "\x1b[?#h",
    "\x1b[?#l",
    "\x1b[#h",
    "\x1b[#l",
    "\x1b[?1049h",
    "\x1b[?1049l",
    "\x1b[>#u",
    "\x1b[<#u",
    "\x1b[#n",
    "\x1b7",
    "\x1b8",
    "\x1bM",
    "\x1bc",
    "\x1b(0",
    "\x0e",
    "\x0f",
    "\t",
    "\x08",
    "\n",
    "\r",
    "\x1b]8;;http://#\x07",
    "\x1b]#;#;?\x07",
    "\x1b[",
];

/// Output as a careless program might write it.
pub fn any_output() -> impl Strategy<Value = Vec<u8>> {
    let number = prop_oneof![8 => 0..9u32, 1 => 0..70_000u32];
    let sequence = (prop::sample::select(&SEQUENCES[..]), number.clone(), number).prop_map(|(sequence, one, other)| {
        sequence.replacen('#', &one.to_string(), 1).replace('#', &other.to_string()).into_bytes()
    });
    let text = prop::sample::select(&SIMPLE[..]).prop_map(|text| text.as_bytes().to_vec());
    let piece = prop_oneof![5 => text, 5 => sequence, 1 => prop::collection::vec(any::<u8>(), 1..4)];
    prop::collection::vec(piece, 0..40).prop_map(|pieces| pieces.concat())
}

pub fn any_size() -> impl Strategy<Value = Size> {
    (2..24u16, 2..8u16).prop_map(|(columns, rows)| Size { columns, rows })
}

pub fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_output_and_no_resize_panics(steps in prop::collection::vec((any_output(), any_size()), 1..6)) {
        let mut emulator = fed(10, 4, "");
        for (output, size) in steps {
            emulator.feed(&output);
            emulator.resize(size);
            let (column, row) = emulator.cursor();
            prop_assert!(column < usize::from(size.columns) && row < usize::from(size.rows));
            prop_assert!(!all_text(&mut emulator).contains(|c: char| c.is_control() && c != '\n'));
        }
    }

    #[test]
    fn ascii_is_written_as_the_parser_would(size in any_size(), before in any_output(), text in "[a-c \t\r\x08\x0e\x0f\x7f]{0,60}") {
        let [mut quick, mut usual] = [(); 2].map(|()| fed(size.columns, size.rows, [&before[..], b"\x18"].concat()));
        print(&mut quick.parser, &mut quick.console, text.as_bytes());
        usual.parser.advance(&mut usual.console, text.as_bytes());
        prop_assert_eq!((quick.lines(), quick.cursor()), (usual.lines(), usual.cursor()));
    }

    #[test]
    fn skipping_a_flood_changes_nothing(
        size in any_size(),
        parts in prop::collection::vec((prop::collection::vec(prop::sample::select(&SIMPLE[..]), 0..120), any_output()), 1..3),
        chunk in 1..200usize,
    ) {
        let output: Vec<u8> = parts.into_iter().flat_map(|(simple, other)| [simple.concat().into_bytes(), other].concat()).collect();
        let (mut skipping, mut watched) = (Emulator::new(size), Emulator::new(size));
        for piece in output.chunks(chunk) {
            skipping.feed(piece);
            for line in lines::split(piece) {
                watched.feed(line);
                watched.settle();
            }
        }
        skipping.settle();
        prop_assert_eq!((rows(&skipping), skipping.cursor()), (rows(&watched), watched.cursor()));
        let cells = |emulator: &mut Emulator| -> Vec<Vec<u8>> {
            let encoded = |line| {
                let mut again = Vec::new();
                lines::encode(lines::trimmed(&lines::decode(line)), &mut again);
                again
            };
            lines::split(&emulator.lines()).map(encoded).collect()
        };
        prop_assert_eq!(cells(&mut skipping), cells(&mut watched));
    }
}
