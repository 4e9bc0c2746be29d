//! Output that tries to exhaust the server, which runs under a cap on its memory, as does its client.

use super::{read_by, recorder, until_released};
use crate::support::{World, put};

/// In MiB.
const CAP: usize = 48;

/// A pane writes `start`, then `unit` up to this many MiB. Its neighbour goes on working, and so does the pane itself.
fn survives(start: &str, unit: impl AsRef<[u8]>, mebibytes: usize) {
    survives_under(CAP, start, unit, mebibytes);
}

fn survives_under(cap: usize, start: &str, unit: impl AsRef<[u8]>, mebibytes: usize) {
    let mut world = World::bare();
    world.cap_memory(cap);
    put(&world.out.join("start"), start);
    put(&world.out.join("block"), unit.as_ref().repeat((1_usize << 20).div_ceil(unit.as_ref().len())));
    let flood = format!("cat $OUT/start; for n in $(seq {mebibytes}); do cat $OUT/block; done");
    let writer = format!(r"stty raw -echo; {}; {flood}; printf '\033c%s-%s' all out; sleep 999", until_released("go"));
    let terminal = world.terminal(&["panes", &recorder("calm", ""), &writer], 200, 50);
    terminal.wait_for("calm-ready");
    let server = world.server_pid();
    world.release("go");
    terminal.wait_for("all-out");
    terminal.send("still here");
    assert_eq!(read_by(&world, &terminal, "calm", "here"), "still here");
    assert_eq!(world.server_pid(), server);
}

#[test]
fn a_line_that_never_ends() {
    survives("", "x", CAP + 16);
}

#[test]
fn lines_without_end_in_a_frame_that_never_ends() {
    survives("\x1b[?2026h", format!("{}\r\n", "x".repeat(90)), CAP * 2);
}

#[test]
fn a_string_that_never_ends() {
    for opening in ["\x1b]0;", "\x1bP", "\x1b_", "\x1b["] {
        survives(opening, "1", CAP + 16);
    }
}

#[test]
fn copies_of_the_largest_size() {
    survives("", format!("\x1b]52;c;{}\x07", "QUFB".repeat(260_000)), CAP / 2 + 8);
}

#[test]
fn combining_marks_on_one_character() {
    // Each would take four bytes, in a list that doubles.
    survives("e", "\u{301}", CAP / 2);
}

#[test]
fn huge_counts() {
    let counts: String = "b@PXLMSTIZ".chars().map(|last| format!("x\x1b[65535{last}")).collect();
    survives("", counts + &"\0".repeat(1000), 1);
}

#[test]
fn a_long_link_of_its_own_in_every_cell() {
    // The first is as long as a link may be, so a screen holds 10 MB of them. Escaped, the second is three times that.
    for target in ["a".repeat(2040), "é".repeat(1020)] {
        let links = String::from_iter((0..500).map(|n| format!("\x1b]8;;{n}{target}\x07x")));
        survives_under(CAP * 2, "", links, CAP / 2);
    }
}

#[test]
fn titles_and_key_modes_pushed_and_never_popped() {
    survives(&format!("\x1b]0;{}\x07", "t".repeat(1_000_000)), "\x1b[22t\x1b[>1u", 2);
}

#[test]
fn questions_whose_answers_are_never_read() {
    // An answer is seven times as long as its question.
    survives("", "\x1b[>q\x1b]4;1;?;2;?;3;?;4;?;5;?;6;?;7;?\x07", CAP / 4);
}

#[test]
fn noise() {
    let mut random = fastrand::Rng::with_seed(1);
    survives("", Vec::from_iter(std::iter::repeat_with(|| random.u8(..)).take(1 << 20)), 1);
}
