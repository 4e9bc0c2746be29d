//! Keys, pastes and the mouse reach the right pane, in the form that it asked for.

use alacritty_terminal::term::TermMode;

use super::{CORNER, open, read_by, recorder, recording, until_released};
use crate::support::{FOCUS_KEY, World};

#[test]
fn a_long_paste_arrives_whole_between_one_pair_of_markers() {
    let world = World::bare();
    let terminal = recording(&world, r"\033[?2004h");
    let text: String = (0..1000).map(|n| if n % 7 == 0 { "\r".into() } else { format!("줄 {n} \x1c\t\n") }).collect();
    terminal.paste(&text);
    assert_eq!(read_by(&world, &terminal, "pane", "\x1b[201~"), format!("\x1b[200~{text}\x1b[201~"));
}

#[test]
fn a_pane_that_did_not_ask_for_markers_gets_none() {
    let world = World::bare();
    let terminal = recording(&world, "");
    terminal.paste("one\rtwo");
    assert_eq!(read_by(&world, &terminal, "pane", "two"), "one\rtwo");
}

#[test]
fn shift_enter_is_not_enter_for_a_pane_that_asked_for_kitty_keys() {
    let world = World::bare();
    let terminal = recording(&world, r"\033[>1u");
    assert!(terminal.has_mode(TermMode::DISAMBIGUATE_ESC_CODES));
    terminal.send("\x1b[13;2u\r");
    assert_eq!(read_by(&world, &terminal, "pane", "\r"), "\x1b[13;2u\r");
}

#[test]
fn a_lone_escape_reaches_the_pane() {
    let world = World::bare();
    let terminal = recording(&world, "");
    terminal.send("\x1b");
    assert_eq!(read_by(&world, &terminal, "pane", "\x1b"), "\x1b");
}

#[test]
fn the_real_cursor_follows_korean_text_in_a_pane_and_in_tenon() {
    let world = World::bare();
    let terminal = open(&world, &["cat"]);
    terminal.until("the cursor", |terminal| (terminal.cursor() == Some(CORNER)).then_some(()));
    terminal.send("가나다");
    assert_eq!(terminal.wait_for("가나다"), CORNER);
    terminal.until("the cursor to move on", |terminal| (terminal.cursor() == Some((6, 1))).then_some(()));
    terminal.send(format!("{FOCUS_KEY}/라마바"));
    let (column, row) = terminal.wait_for("라마바");
    terminal.until("the cursor in the search", |terminal| (terminal.cursor() == Some((column + 6, row))).then_some(()));
}

#[test]
fn type_ahead_follows_the_keyboard_wherever_it_goes() {
    let world = World::bare();
    let terminal = open(&world, &[&recorder("left", ""), &recorder("right", "")]);
    terminal.wait_for("left-ready");
    terminal.wait_for("right-ready");
    // The focus key in its three spellings, and Enter, all in one write.
    terminal.send(format!("a{FOCUS_KEY}2\rb\x1b[52;5u1\x1b[92;5uc.{FOCUS_KEY}2{FOCUS_KEY}d."));
    assert_eq!(read_by(&world, &terminal, "left", "."), "ac.");
    assert_eq!(read_by(&world, &terminal, "right", "."), "bd.");
}

#[test]
fn keys_for_a_pane_that_has_ended_are_not_taken_as_commands() {
    let world = World::bare();
    let mut terminal = open(&world, &["echo $((6*7)) words; exit 3", &recorder("other", "")]);
    terminal.wait_for("[exit 3]");
    terminal.wait_for("other-ready");
    terminal.send("2\rand quit");
    terminal.wait_for("went nowhere");
    assert_eq!(terminal.find("42 words"), Some(CORNER));
    terminal.send(format!("{FOCUS_KEY}2\r."));
    assert_eq!(read_by(&world, &terminal, "other", "."), ".");
    terminal.send(format!("{FOCUS_KEY}d"));
    assert_eq!(terminal.exit_code(), 0);
}

#[test]
fn a_click_moves_the_keyboard_and_the_next_one_reaches_the_pane_in_its_own_columns() {
    let world = World::bare();
    let terminal = open(&world, &[&recorder("left", r"\033[?1004h"), &recorder("right", r"\033[?1000;1004;1006h")]);
    terminal.wait_for("left-ready");
    let (column, row) = terminal.wait_for("right-ready");
    terminal.click((column, row));
    terminal.click((column + 4, row + 2));
    assert_eq!(read_by(&world, &terminal, "right", "m"), "\x1b[I\x1b[<0;5;3M\x1b[<0;5;3m");
    assert_eq!(read_by(&world, &terminal, "left", "O"), "\x1b[O");
}

#[test]
fn the_wheel_scrolls_history_once_a_pane_has_switched_its_mouse_modes_off() {
    let world = World::bare();
    let on = r"seq 100; stty raw -echo; printf '\033[?1049h\033[?1007h%s' alternate; head -c 9 >$OUT/arrows";
    let terminal = open(&world, &[&format!("{on}; {}", recorder("pane", r"\033[?1007l\033[?1049l"))]);
    terminal.wait_for("alternate");
    terminal.wheel_up(CORNER);
    terminal.wait_for("pane-ready");
    assert_eq!((read_by(&world, &terminal, "arrows", "A"), terminal.find("77")), ("\x1b[A".repeat(3), None));
    terminal.wheel_up(CORNER);
    assert_eq!(terminal.wait_for("[line 77/"), (3, 0));
    assert_eq!(terminal.text().lines().nth(1), Some("77"));
    // Typing goes back to the live screen.
    terminal.send(".");
    terminal.wait_for("pane-ready");
    assert_eq!(read_by(&world, &terminal, "pane", "."), ".");
}

#[test]
fn modes_end_with_the_program_that_set_them() {
    let world = World::bare();
    let terminal = open(&world, &[&format!(r"printf '\033[?1003h\033[5 q'; {}", until_released("end"))]);
    terminal.until("motion reports", |terminal| terminal.has_mode(TermMode::MOUSE_MOTION).then_some(()));
    world.release("end");
    terminal.until("them to stop", |terminal| terminal.has_mode(TermMode::MOUSE_DRAG).then_some(()));
    terminal.until("the usual cursor", |terminal| terminal.raw().contains("\x1b[0 q").then_some(()));
}

#[test]
fn the_focus_key_can_be_rebound_and_the_mouse_and_kitty_keys_switched_off() {
    let world = World::bare();
    world.user_config("none", "[ui]\nmouse = false\nkitty_keyboard = false\n[ui.keys]\nfocus = \"f12\"\n");
    let terminal = recording(&world, r"\033[?1000h");
    terminal.send(format!("{FOCUS_KEY}\x1b[24~z\x1b[24~."));
    assert_eq!(read_by(&world, &terminal, "pane", "."), format!("{FOCUS_KEY}."));
    assert!(!terminal.has_mode(TermMode::MOUSE_MODE | TermMode::KITTY_KEYBOARD_PROTOCOL));
}
