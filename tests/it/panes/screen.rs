//! What an interface gets from its `Screen`. Each test runs itself again, as a small interface in a terminal.

use std::os::unix::net::UnixStream;
use std::path::Path;
use std::{env, thread};

use alacritty_terminal::term::TermMode;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use tenon::client::screen::{Event, Options, Scene, Screen, Scroll};
use tenon::pane::{Host, PaneEvent};

use super::host::{spawn, spec};
use crate::support::{FOCUS_KEY, Manner, Terminal, World};

const INSIDE: &str = "TENON_TEST_INTERFACE";

fn with_interface(interface: impl FnOnce(&Host, &mut Screen<&'static str>, &Path), user: impl FnOnce(&mut Terminal)) {
    if env::var_os(INSIDE).is_some() {
        let (host, (ours, theirs)) = (Host::start(|| ()).unwrap(), UnixStream::pair().unwrap());
        host.attach(theirs);
        return interface(&host, &mut Screen::open(ours, Options::default()).unwrap(), &env::current_dir().unwrap());
    }
    let world = World::bare();
    let mut command = world.command(env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap(), "--nocapture"]).env(INSIDE, "1");
    user(&mut Terminal::start(&command, 80, 24, Manner::Dark));
}

/// Shows the pane named `pane` in the top four rows, with a note over its second.
fn show(screen: &mut Screen<&'static str>, folder: &Path, note: &str) {
    let (mut buffer, mut scene) = (Buffer::empty(screen.area()), Scene::default());
    scene.pane(&mut buffer, Rect::new(0, 0, 20, 4), "pane", Some(folder.join("pane")));
    buffer.set_string(3, 1, note, Style::new());
    screen.show(&buffer, &scene);
}

fn next_key(screen: &mut Screen<&'static str>) {
    while !matches!(screen.next(None).unwrap(), Some(Event::Key(_) | Event::Closed)) {}
}

#[test]
fn a_dialog_covers_a_live_pane_which_shows_again_after_it() {
    with_interface(
        |host, screen, folder| {
            spawn(host, spec("pane", r"printf 'top\n가나다라마'; cat", folder));
            for note in ["YES?", ""] {
                show(screen, folder, note);
                next_key(screen);
            }
        },
        |terminal| {
            terminal.wait_for("가 YES? 마");
            terminal.send("y");
            terminal.wait_for("가나다라마");
        },
    );
}

#[test]
fn an_ended_pane_is_shown_and_scrolled_from_its_file_alone() {
    with_interface(
        |_, screen, folder| {
            let earlier = Host::start(|| ()).unwrap();
            let events = spawn(&earlier, spec("pane", r"seq -f 'n%g.' 300; printf '\033[1m👨‍👩‍👧 \377 last'", folder));
            assert!(events.iter().any(|event| matches!(event, PaneEvent::Exited { code: 0, .. })));
            earlier.shutdown();
            for command in [Scroll::Bottom, Scroll::Top] {
                screen.scrollback("pane", command);
                show(screen, folder, "");
                next_key(screen);
            }
        },
        |terminal| {
            assert_eq!(terminal.wait_for("\u{fffd} last"), (3, 3));
            terminal.send("g");
            assert_eq!(terminal.wait_for("n1."), (0, 0));
        },
    );
}

#[test]
fn another_program_gets_the_terminal_and_its_signals_until_it_ends() {
    with_interface(
        |_, screen, folder| {
            show(screen, folder, "before");
            next_key(screen);
            let script = "trap 'echo quit' QUIT; echo editing; until read line; do :; done; echo \"$line\" >answer";
            screen.suspend(|| std::process::Command::new("sh").args(["-c", script]).status().unwrap()).unwrap();
            let sender = screen.sender();
            thread::spawn(move || sender.send("woken"));
            let note = std::iter::repeat_with(|| screen.next(None).unwrap()).find_map(|event| match event? {
                Event::Message(message) => Some(message),
                Event::Closed => Some("closed"),
                _ => None,
            });
            show(screen, folder, &format!("{} {}", note.unwrap(), std::fs::read_to_string("answer").unwrap()));
            next_key(screen);
        },
        |terminal| {
            terminal.wait_for("before");
            terminal.send("e");
            terminal.wait_for("editing");
            assert!(terminal.is_cooked() && !terminal.has_mode(TermMode::ALT_SCREEN | TermMode::MOUSE_MODE));
            terminal.send(FOCUS_KEY);
            terminal.wait_for("quit");
            terminal.send("only this\r");
            assert_eq!(terminal.wait_for("woken only this"), (3, 1));
            terminal.send("q");
            assert_eq!(terminal.exit_code(), 0);
        },
    );
}

#[test]
fn a_panic_restores_the_terminal_and_can_be_read() {
    with_interface(
        |_, screen, folder| {
            show(screen, folder, "fine so far");
            panic!("a fault in a view");
        },
        |terminal| {
            assert_ne!(terminal.exit_code(), 0);
            assert_eq!(terminal.find("a fault in a view").map(|(column, _)| column), Some(0), "{}", terminal.text());
            assert!(terminal.is_cooked() && !terminal.has_mode(TermMode::ALT_SCREEN));
        },
    );
}
