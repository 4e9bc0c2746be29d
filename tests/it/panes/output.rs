//! What a pane's program writes: how it is shown, what it may ask, and what it cannot do.

use alacritty_terminal::term::cell::Flags;
use alacritty_terminal::vte::ansi::{Color, Rgb};

use super::{CORNER, open, read_by, recorder, until_released};
use crate::support::{FOCUS_KEY, Manner, TENON, Terminal, World, put};

#[test]
fn colours_styles_and_links_reach_the_terminal() {
    let mut world = World::bare();
    world.env.insert("COLORTERM".into(), "truecolor".into());
    let styled = r"printf '\033[1;4:3;38;2;1;2;3;48;5;200m\033]8;;https://example.com/a\007X\033[m\033]8;;\007Y'; cat";
    let terminal = open(&world, &[styled]);
    terminal.wait_for("XY");
    let (cell, next) = (terminal.cell(CORNER), terminal.cell((1, 1)));
    assert_eq!((cell.fg, cell.bg), (Color::Spec(Rgb { r: 1, g: 2, b: 3 }), Color::Indexed(200)));
    assert_eq!(cell.flags, Flags::BOLD | Flags::UNDERCURL);
    assert_eq!(cell.hyperlink().unwrap().uri(), "https://example.com/a");
    assert_eq!((next.flags, next.hyperlink()), (Flags::empty(), None));

    world.env.remove("COLORTERM");
    let older = open(&world, &[]);
    older.wait_for("XY");
    assert_eq!(older.cell(CORNER).fg, Color::Indexed(16));
}

#[test]
fn joined_and_broken_characters_at_the_edge_leave_the_border_straight() {
    let world = World::bare();
    let odd: [&[u8]; 6] = [
        "👨‍👩‍👧‍👦".as_bytes(),
        "⚠️".as_bytes(),
        "\u{1112}\u{1161}\u{11ab}".as_bytes(),
        "e\u{301}\u{301}".as_bytes(),
        b"\xed\x95",
        b"\xff\xf0\x9f",
    ];
    let line = |(text, before): (&[u8], usize)| [&b"-".repeat(before)[..], text, text, b"\n"].concat();
    let text: Vec<u8> = odd.iter().flat_map(|&text| [(text, 37), (text, 39)]).flat_map(line).collect();
    put(&world.out.join("odd"), [&text[..], b"the end"].concat());
    let is_straight = |terminal: &Terminal, column, rows| (1..rows).all(|row| terminal.cell((column, row)).c == '│');

    let mut terminal = world.terminal(&["panes", "cat $OUT/odd; cat", "cat"], 80, 30);
    terminal.wait_for("the end");
    assert!(is_straight(&terminal, 40, 29), "{}", terminal.text());
    terminal.resize(77, 20);
    terminal.until("a straight border", |terminal| is_straight(terminal, 38, 19).then_some(()));
    terminal.close();
    let again = world.terminal(&["panes"], 83, 30);
    again.wait_for("the end");
    again.until("a straight border", |terminal| is_straight(terminal, 41, 29).then_some(()));
}

#[test]
fn the_background_colour_is_the_terminals_own_attached_or_not() {
    let world = World::bare();
    let ask = |name| format!(r"printf '\033]11;?\007'; head -c 24 >$OUT/{name}");
    let asker = format!("stty raw -echo; {}; {}; {}; cat", ask("attached"), until_released("gone"), ask("detached"));
    let mut command = world.command(TENON);
    let mut terminal = Terminal::start(command.args(["panes", &recorder("other", ""), &asker]), 80, 24, Manner::Light);
    let light = "\x1b]11;rgb:fdfd/f6f6/e3e3\x07";
    assert_eq!(read_by(&world, &terminal, "attached", "\x07"), light);
    terminal.wait_for("other-ready");
    terminal.send(format!(".{FOCUS_KEY}d"));
    assert_eq!(terminal.exit_code(), 0);
    world.release("gone");
    assert_eq!(read_by(&world, &terminal, "detached", "\x07"), light);
    assert_eq!(read_by(&world, &terminal, "other", "."), ".");
}

#[test]
fn a_pane_that_asked_hears_when_the_theme_changes() {
    let world = World::bare();
    let dark = open(&world, &[&recorder("pane", r"\033[?2031h")]);
    dark.wait_for("pane-ready");
    let light = Terminal::start(world.command(TENON).arg("panes"), 80, 24, Manner::Light);
    assert_eq!(read_by(&world, &light, "pane", "n"), "\x1b[?997;2n");
}

#[test]
fn only_the_pane_with_the_keyboard_writes_to_the_clipboard() {
    let mut world = World::bare();
    world.env.insert("DISPLAY".into(), ":0".into());
    let focused = format!(r"{}; printf '\033]52;c;7ZWc6riA\007'; cat", until_released("copy"));
    let terminal = open(&world, &[&focused, r"printf '\033]52;c;c3RyYXk=\007%s-%s' has tried; cat"]);
    terminal.wait_for("has-tried");
    world.release("copy");
    assert_eq!(terminal.until("the clipboard", Terminal::clipboard), "한글");
    assert!(!terminal.raw().contains("c3RyYXk="));
}

#[test]
fn a_panes_sequences_never_reach_the_terminal_as_they_are() {
    let world = World::bare();
    let sequences =
        r"\033]0;SECRET\007\033]9;SECRET\007\033PSECRET\033\\\033_SECRET\033\\\033]1337;SECRET\007\033[?1049l\033c";
    put(&world.out.join("script"), format!("printf '{sequences}%s' written; cat"));
    let terminal = open(&world, &["sh $OUT/script"]);
    terminal.wait_for("written");
    assert!(!["SECRET", "\x1bc", "?1049l"].iter().any(|part| terminal.raw().contains(part)));
}

#[test]
fn a_frame_that_a_program_never_ends_is_shown_all_the_same() {
    let world = World::bare();
    let terminal = open(&world, &[r"printf '\033[?2026h%s-%s' never ends; cat"]);
    terminal.wait_for("never-ends");
}

fn resident_kilobytes(pid: u32) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    status.lines().find_map(|line| line.strip_prefix("RssAnon:")?.trim().strip_suffix(" kB")?.parse().ok()).unwrap()
}

#[test]
fn a_spinner_is_read_once_a_frame_and_nothing_after_it_is_missed() {
    let world = World::bare();
    let spinner = r"for n in $(seq 60); do printf '\r%s' $n; sleep 0.02; done";
    let terminal = open(&world, &[&format!("{spinner}; seq 50000; {spinner}; sleep 0.5; echo ' over'; cat")]);
    terminal.wait_for("60 over");
}

/// Each `.raw` is what the real CLI wrote to a 120x40 terminal. tmux shows the `.txt` for it.
#[test]
fn recorded_agents_look_as_they_do_in_tmux() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/panes/recordings");
    for cli in ["claude", "codex", "gemini", "kimi", "opencode"] {
        let world = World::bare();
        let replay = format!("stty raw -echo; cat '{}/{cli}.raw'; sleep 999", folder.display());
        let terminal = world.terminal(&["panes", &replay], 120, 42);
        let expected = std::fs::read_to_string(folder.join(format!("{cli}.txt"))).unwrap();
        terminal.until(cli, |terminal| {
            terminal.text().lines().skip(1).take(40).eq(expected.lines().map(str::trim_end)).then_some(())
        });
    }
}

#[test]
fn ended_panes_leave_the_servers_memory() {
    let world = World::bare();
    put(&world.out.join("long"), format!("{}\n", "x".repeat(300)).repeat(10_000));
    let mut keeper = open(&world, &["cat"]);
    keeper.wait_for("1 cat");
    keeper.close();
    let after_a_pane = || {
        open(&world, &["cat $OUT/long"]).wait_for("[exit 0]");
        resident_kilobytes(world.server_pid().unwrap())
    };
    let sizes: Vec<usize> = std::iter::repeat_with(after_a_pane).take(12).collect();
    // Each had 3 MB of scrollback.
    assert!(sizes[8..].iter().min().unwrap() < &(sizes[..3].iter().max().unwrap() + 8000), "{sizes:?}");
}
