//! Terminals come and go, in all sizes and manners; the panes stay.

use std::collections::BTreeMap;

use alacritty_terminal::term::TermMode;

use super::{open, read_by, recorder, recording};
use crate::support::{FOCUS_KEY, Manner, TENON, Terminal, World, is_running, kill, until};

/// Prints its size at the start and at each SIGWINCH.
const SIZER: &str = "trap 'stty size' WINCH; stty size; while :; do sleep 0.05; done";

fn last_size(terminal: &Terminal) -> Option<String> {
    let is_size = |line: &&str| line.split(' ').count() == 2 && line.chars().all(|c| c == ' ' || c.is_ascii_digit());
    terminal.text().lines().rfind(is_size).map(str::to_owned)
}

#[track_caller]
fn wait_for_size(terminal: &Terminal, size: &str) {
    terminal.until(size, |terminal| last_size(terminal).filter(|last| last == size));
}

#[test]
fn a_pane_fits_the_terminal_that_was_used_last() {
    let world = World::bare();
    let desktop = world.terminal(&["panes", &format!("stty -echo; {SIZER}")], 128, 40);
    wait_for_size(&desktop, "38 128");
    let mut phone = world.terminal(&["panes"], 36, 12);
    wait_for_size(&desktop, "10 36");
    desktop.send("x");
    wait_for_size(&desktop, "38 128");
    wait_for_size(&phone, "38 128");
    phone.send("x");
    wait_for_size(&desktop, "10 36");
    phone.close();
    wait_for_size(&desktop, "38 128");
    desktop.resize(100, 30);
    wait_for_size(&desktop, "28 100");
}

#[test]
fn a_smaller_terminal_shows_the_part_of_the_pane_that_holds_the_cursor() {
    let world = World::bare();
    let desktop = world.terminal(&["panes", "seq 30; cat"], 100, 40);
    desktop.wait_for("29");
    let phone = world.terminal(&["panes"], 21, 8);
    phone.wait_for("29");
    desktop.send("가".repeat(20));
    desktop.wait_for(&"가".repeat(20));
    phone.until("the typed line", |phone| (phone.text().lines().nth(6)? == "가".repeat(10)).then_some(()));
}

#[test]
fn a_pane_made_while_detached_has_a_usable_size_and_fits_the_terminal_that_attaches() {
    let world = World::new();
    world.role("worker", "", "trap 'stty size >$OUT/resized' WINCH; stty size >$OUT/size; await never");
    world.project("", "[[step]]\nid = \"work\"\nrole = \"worker\"\n");
    world.start("job");
    assert_eq!(world.evidence("size"), "40 120\n");
    let _terminal = world.terminal(&[], 80, 24);
    assert!(world.evidence("resized").split_whitespace().map(|n| n.parse::<u16>().unwrap()).lt([24, 0]));
}

#[test]
fn commands_run_in_the_clients_folder_and_environment() {
    let mut world = World::bare();
    let _first = recording(&world, "");
    world.env.extend([("WORD", "second"), ("TMUX", "outer")].map(|(name, value)| (name.into(), value.into())));
    let _second = Terminal::start(
        world.command(TENON).current_dir(&world.home).args(["panes", "echo $PWD $WORD $TERM ${TMUX-none} >$OUT/seen"]),
        80,
        24,
        Manner::Dark,
    );
    assert_eq!(world.evidence("seen"), format!("{} second xterm-256color none\n", world.home.display()));
}

#[test]
fn closing_the_terminal_disturbs_nothing() {
    let world = World::bare();
    let mut first = recording(&world, "");
    first.send("before ");
    read_by(&world, &first, "pane", "before ");
    first.close();
    first.exit_code();
    let second = open(&world, &[]);
    second.wait_for("pane-ready");
    second.send("after");
    assert_eq!(read_by(&world, &second, "pane", "after"), "before after");
}

/// A shell that runs `tenon panes`, then shows all that it is left to read.
fn under_a_shell(world: &World) -> (Terminal, u32) {
    let script =
        format!("sh -c 'echo $$ >$OUT/client; exec \"$0\" panes \"$1\"' {TENON} \"$0\"; echo back; exec cat -v");
    let terminal =
        Terminal::start(world.command("sh").args(["-c", &script, &recorder("pane", "")]), 80, 24, Manner::Dark);
    terminal.wait_for("pane-ready");
    assert!(!terminal.is_cooked());
    (terminal, world.evidence("client").trim().parse().unwrap())
}

#[track_caller]
fn wait_until_restored(terminal: &Terminal) {
    let on =
        TermMode::ALT_SCREEN | TermMode::MOUSE_MODE | TermMode::BRACKETED_PASTE | TermMode::KITTY_KEYBOARD_PROTOCOL;
    terminal.until("the modes to go", |terminal| terminal.cursor().filter(|_| !terminal.has_mode(on)));
}

#[test]
fn the_terminal_is_restored_after_a_detach_a_stop_a_signal_and_the_servers_death() {
    let endings: [fn(&World, &Terminal, u32); 4] = [
        |_, terminal, _| terminal.send(format!("{FOCUS_KEY}d")),
        |world, _, _| drop(world.ok(&["stop"])),
        |world, _, client| assert!(world.command("kill").arg(client.to_string()).status().unwrap().success()),
        |world, _, _| world.kill_server(),
    ];
    for end in endings {
        let world = World::bare();
        let (terminal, client) = under_a_shell(&world);
        end(&world, &terminal, client);
        terminal.wait_for("back");
        wait_until_restored(&terminal);
        assert!(terminal.is_cooked() && terminal.has_mode(TermMode::LINE_WRAP));
        terminal.send("next\r");
        terminal.until("the shell's turn", |terminal| terminal.text().contains("back\nnext\nnext").then_some(()));
    }
}

#[test]
fn the_server_lets_go_of_a_killed_clients_terminal() {
    let world = World::bare();
    let (terminal, client) = under_a_shell(&world);
    kill(client);
    wait_until_restored(&terminal);
    assert!(is_running(world.server_pid().unwrap()));
}

#[test]
fn a_terminal_that_answers_nothing_gets_frames_and_panes_get_answers() {
    let world = World::bare();
    let script = r"stty raw -echo; printf '\033]11;?\007'; head -c 24 >$OUT/colour; stty sane; seq 20000; cat";
    let terminal = Terminal::start(world.command(TENON).args(["panes", script]), 80, 24, Manner::Silent);
    terminal.wait_for("19999");
    assert_eq!(read_by(&world, &terminal, "colour", "\x07"), "\x1b]11;rgb:0000/0000/0000\x07");
    terminal.send("echoed");
    terminal.wait_for("echoed");
}

fn inside_tmux(world: &World, settings: &str, pane: &str) -> Terminal {
    crate::support::put(&world.root.join("tmux.conf"), settings);
    let mut command = world.command("tmux");
    command.arg("-S").arg(world.root.join("tmux")).arg("-f").arg(world.root.join("tmux.conf"));
    Terminal::start(command.args(["-u", "new-session", TENON, "panes", pane]), 80, 24, Manner::Dark)
}

#[test]
fn panes_work_inside_tmux() {
    let world = World::bare();
    let mut terminal = inside_tmux(&world, "", &format!("seq 20000; {}", recorder("pane", "가 ")));
    terminal.wait_for("가 pane-ready");
    terminal.send("a\x1b[A\r");
    assert_eq!(read_by(&world, &terminal, "pane", "\r"), "a\x1b[A\r");
    terminal.send(format!("{FOCUS_KEY}d"));
    assert_eq!(terminal.exit_code(), 0);
}

#[test]
fn shift_enter_and_copies_pass_through_a_tmux_that_allows_them() {
    for copying in ["set-clipboard", "allow-passthrough"] {
        let world = World::bare();
        let settings = format!("set -s extended-keys on\nset -g {copying} on\n");
        let terminal = inside_tmux(&world, &settings, &recorder("pane", r"\033[>1u"));
        terminal.wait_for("pane-ready");
        terminal.send("\x1b[13;2u.");
        assert_eq!(read_by(&world, &terminal, "pane", "."), "\x1b[13;2u.");
        terminal.send(format!("{FOCUS_KEY}Y"));
        assert_eq!(terminal.until("the clipboard", Terminal::clipboard), "pane-ready");
    }
}

/// For each thread of the processes, how often it has gone to sleep.
fn sleeps(pids: &[u32]) -> BTreeMap<std::path::PathBuf, String> {
    let threads = pids.iter().flat_map(|pid| std::fs::read_dir(format!("/proc/{pid}/task")).unwrap());
    let count = |thread: std::path::PathBuf| {
        let status = std::fs::read_to_string(thread.join("status")).ok()?;
        Some((thread, status.lines().find(|line| line.starts_with("voluntary_ctxt"))?.to_owned()))
    };
    threads.filter_map(|thread| count(thread.ok()?.path())).collect()
}

#[test]
fn idle_panes_wake_nothing() {
    let world = World::bare();
    let terminal = recording(&world, "");
    let pids = [terminal.pid(), world.server_pid().unwrap()];
    until("two seconds without a wake-up", || {
        let before = sleeps(&pids);
        std::thread::sleep(std::time::Duration::from_secs(2));
        (sleeps(&pids) == before).then_some(())
    });
}

#[test]
fn the_server_ends_after_its_last_pane_and_client() {
    let world = World::bare();
    let mut terminal = open(&world, &["cat"]);
    terminal.wait_for("1 cat");
    let server = world.server_pid().unwrap();
    terminal.send(format!("\x04{FOCUS_KEY}d"));
    assert_eq!(terminal.exit_code(), 0);
    until("the server to end", || (!is_running(server)).then_some(()));
}

#[test]
fn no_terminal_and_no_commands_each_get_a_clear_refusal() {
    let world = World::bare();
    assert!(world.refused(&["panes", "true"]).contains("needs a terminal"));
    assert_eq!(world.server_pid(), None);
    let mut terminal = open(&world, &[]);
    assert_eq!(terminal.exit_code(), 1);
    terminal.wait_for("no panes are running");
}
