//! Set-up, themes, layouts and keys.

use alacritty_terminal::term::TermMode;
use alacritty_terminal::vte::ansi::{Color, Rgb};

use super::{SOLVE, attach, solo};
use crate::support::{ENTER, Manner, TENON, Terminal, World};

fn header_colour(terminal: &Terminal) -> Color {
    terminal.cell((0, 0)).bg
}

#[track_caller]
fn wait_for_header(terminal: &Terminal, hex: u32) {
    let [_, r, g, b] = hex.to_be_bytes();
    terminal.until("the header's colour", |it| (header_colour(it) == Color::Spec(Rgb { r, g, b })).then_some(()));
}

#[test]
fn a_repository_without_a_set_up_is_offered_one() {
    let world = World::new();
    world.write("go.mod", "module example.invalid/m\n");
    let terminal = attach(&world);
    terminal.wait_for("go test");
    terminal.press("Esc", "cancel");
    terminal.wait_for(":init");
    assert!(!world.repo.join(".tenon").exists());
    terminal.run("init");
    terminal.press("Enter", "write it");
    terminal.wait_for("Wrote .tenon/");
    assert!(std::fs::read_to_string(world.repo.join(".tenon/config.toml")).unwrap().contains("go test"));
}

#[test]
fn set_up_needs_a_test_command() {
    let world = World::new();
    let terminal = attach(&world);
    terminal.press("Enter", "write it");
    terminal.wait_for("give the command that runs your tests");
    assert!(!world.repo.join(".tenon").exists());
    terminal.send(format!("true{ENTER}"));
    terminal.wait_for("Wrote .tenon/");
}

#[test]
fn without_a_terminal_or_a_repository_one_message_says_so() {
    assert!(World::new().refused(&[]).contains("terminal"));
    let world = World::bare();
    assert!(world.refused(&[]).contains("not in a git repository"));
    assert!(!world.home.join(".local/state").exists());
}

#[test]
fn the_theme_follows_the_terminal_and_can_be_switched_and_overridden() {
    let mut world = solo(SOLVE);
    world.env.insert("COLORTERM".into(), "truecolor".into());
    world.write_user("themes/mine.toml", "inherits = 'light'\n[palette]\nraised = '#010203'\n");
    wait_for_header(&attach(&world), 0x262c36);
    let terminal = Terminal::start(&world.command(TENON), 80, 24, Manner::Light);
    wait_for_header(&terminal, 0xeaeef2);
    terminal.run("theme");
    terminal.wait_for("high-contrast");
    terminal.send(format!("mine{ENTER}"));
    wait_for_header(&terminal, 0x010203);

    world.user_config("none", "[ui.styles]\nbar = 'on #040506'\n");
    terminal.run("reload");
    wait_for_header(&terminal, 0x040506);
    world.user_config("none", "[ui]\nmose = false\n");
    terminal.run("reload");
    terminal.wait_for("did you mean `mouse`");
    wait_for_header(&terminal, 0x040506);
}

#[test]
fn a_repository_cannot_restyle_the_diff_that_judges_it() {
    let mut world = solo(SOLVE);
    world.env.insert("COLORTERM".into(), "truecolor".into());
    let theme = "inherits = 'dark'\n[styles]\nbar = 'on #010203'\n";
    world.write(".tenon/themes/dark.toml", theme);
    wait_for_header(&attach(&world), 0x262c36);
    world.write_user("themes/dark.toml", theme);
    wait_for_header(&attach(&world), 0x010203);
}

#[test]
fn no_color_sends_no_colour_and_the_mouse_can_be_off() {
    let mut world = solo(SOLVE);
    assert!(attach(&world).has_mode(TermMode::SGR_MOUSE));
    world.env.insert("NO_COLOR".into(), "1".into());
    world.user_config("none", "[ui]\nmouse = false\n");
    let terminal = super::signing(&world);
    assert!(!regex::Regex::new(r"\x1b\[([\d;]*;)?([349][0-8]|10\d)[;m]").unwrap().is_match(&terminal.raw()));
    assert!(!terminal.has_mode(TermMode::SGR_MOUSE));
}

#[test]
fn the_focus_key_can_be_rebound_and_the_users_own_layout_chosen() {
    let world = solo(r#"echo ready; read -r line; echo "$line" >"$OUT/heard"; await never"#);
    world.user_config("none", "[ui.keys]\nfocus = 'ctrl-]'\n");
    world.write_user("layouts/bare.toml", "[[column]]\npanels = ['pane']\n");
    world.start("t");
    let terminal = attach(&world);
    terminal.wait_for("Ctrl-] agent");
    terminal.send(format!("=bare{ENTER}"));
    terminal.until("the pane to fill the screen", |it| (it.find("ready") == Some((0, 2))).then_some(()));
    terminal.send(format!("\x1dhello{ENTER}"));
    assert_eq!(world.evidence("heard"), "hello\n");
}

#[test]
fn every_built_in_look_loads_and_a_bad_one_is_explained() {
    let world = solo(SOLVE);
    for (key, names) in [("theme", "dark light ansi high-contrast plain"), ("layout", "focus grid review narrow")] {
        for name in names.split(' ') {
            world.user_config("none", &format!("[ui]\n{key} = '{name}'\n"));
            world.ok(&["check"]);
        }
    }
    world.user_config("none", "");
    let bad = [
        ("themes/a.toml", "[styles]\n'diff.aded' = 'red'", "did you mean `diff.added`"),
        ("themes/a.toml", "[styles]\nbad = 'rde'", "`rde` is not a colour"),
        ("themes/a.toml", "inherits = 'a'", "cannot inherit from itself"),
        ("layouts/a.toml", "[[column]]\npanels = ['flow']", "needs one `pane` or `grid`"),
        ("layouts/a.toml", "[[column]]\npanels = ['pain']", "a.toml:2"),
        ("themes/a.toml", "inherits = 'dark'\n[palette]\nblue = '#12'", "a.toml:3"),
        ("config.toml", "[ui.keys]\nup = 'w'\naprove = 'x'", "config.toml:3"),
    ];
    for (path, text, message) in bad {
        world.write_user(path, text);
        let ran = world.run(&["check"]);
        assert!(ran.code == 1 && ran.stderr.contains(message), "{text}: {}", ran.stderr);
        std::fs::remove_file(world.home.join(".config/tenon").join(path)).unwrap();
    }
}
