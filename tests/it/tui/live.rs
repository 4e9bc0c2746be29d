//! Watching and steering.

use alacritty_terminal::term::TermMode;

use super::{BUILD, GATE, SOLVE, attach, solo};
use crate::support::{ENTER, FOCUS_KEY, World, is_running, until};

const ECHO: &str = r#"echo ready; read -r line; echo "$line" >"$OUT/heard"; echo 42 >answer; pass"#;

#[test]
fn keys_reach_the_agent_only_after_the_focus_key() {
    let world = solo(ECHO);
    world.start("t");
    let terminal = attach(&world);
    terminal.wait_for("ready");
    terminal.send("zz12");
    terminal.paste("pasted\n");
    terminal.wait_for("Nothing here takes text");
    terminal.send(format!("{FOCUS_KEY}q?:{ENTER}"));
    assert_eq!(world.evidence("heard"), "q?:\n");

    // The pane has ended under the user's hands, and what they go on typing is no command.
    terminal.wait_for("sign-off ·");
    terminal.wait_for("This pane has ended");
    terminal.send("q");
    terminal.wait_for("That did not reach the agent");
    terminal.press("Ctrl-\\", "back to Tenon");
    terminal.open_sign_off();
}

#[test]
fn a_click_gives_a_pane_the_keyboard_and_a_border_can_be_dragged() {
    let world = solo(ECHO);
    world.start("t");
    let terminal = attach(&world);
    let (column, row) = terminal.wait_for("ready");
    terminal.mouse(0, (column - 1, 10), 'M');
    terminal.mouse(32, (column + 9, 10), 'M');
    terminal.mouse(0, (column + 9, 10), 'm');
    terminal.until("the pane to move", |it| (it.find("ready") == Some((column + 10, row))).then_some(()));
    terminal.click((60, 10));
    terminal.wait_for("typing here");
    terminal.send(format!("clicked{ENTER}"));
    assert_eq!(world.evidence("heard"), "clicked\n");
}

#[test]
fn history_is_searched_and_copied_by_keyboard() {
    let world = solo("seq -f 'line %g.' 500; await never");
    world.start("t");
    let terminal = attach(&world);
    terminal.wait_for("line 500.");
    terminal.send(format!("/line 17.{ENTER}"));
    terminal.wait_for("line 18.");
    terminal.press("Y", "copy");
    terminal.until("the clipboard", |it| it.clipboard().filter(|text| text.trim() == "line 17."));
    terminal.press("Esc", "leave");
    terminal.wait_for("line 500.");
}

#[test]
fn characters_or_lines_of_the_history_are_selected_and_copied() {
    let world = solo("seq -f 'line %g.' 500; await never");
    world.start("t");
    let terminal = attach(&world);
    terminal.wait_for("line 500.");
    for (keys, copied) in [("bg llllhY", "line"), ("VjY", "line 1.\nline 2.")] {
        terminal.send(keys);
        terminal.until(copied, |it| it.clipboard().filter(|text| text == copied));
    }
}

#[test]
fn the_focus_key_reaches_the_agent_only_by_send_key() {
    let world = solo(r#"stty raw; echo ready; head -c 2 | od -An -tx1 >"$OUT/heard"; await never"#);
    world.start("t");
    let terminal = attach(&world);
    terminal.wait_for("ready");
    terminal.send(format!("{FOCUS_KEY}a{FOCUS_KEY}"));
    terminal.run("send-key");
    assert_eq!(world.evidence("heard"), " 61 1c\n");
}

#[test]
fn keys_move_the_border_zoom_the_pane_and_go_through_panels_launches_and_tasks() {
    let world = solo(r#"echo "$TENON_TASK, try $TENON_TRY"; [ "$TENON_TRY" = 1 ] || await never"#);
    ["older", "newer"].iter().for_each(|id| world.start(id));
    let mut terminal = attach(&world);
    let (column, row) = terminal.wait_for("newer, try 2");
    for (key, expected) in [(">", column + 4), ("<", column), ("z", 0), ("z", column)] {
        terminal.send(key);
        terminal.until("the pane to move", |it| (it.find("newer, try 2") == Some((expected, row))).then_some(()));
    }
    for (key, shown) in
        [("h", "newer, try 1"), ("]", "older, try 2"), ("[", "newer, try 2"), ("\t\t", "━ Gates"), ("\x1b[Z", "━ Flow")]
    {
        terminal.send(key);
        terminal.wait_for(shown);
    }
    let drawn = terminal.raw().len();
    terminal.send("\x0c");
    terminal.until("the whole screen again", |it| it.raw().get(drawn..)?.contains("Timeline").then_some(()));
    terminal.send("\x03");
    assert_eq!(terminal.exit_code(), 0);
    assert!(terminal.text().contains("Detached from 2 open tasks"));
}

#[test]
fn the_real_cursor_follows_korean_text_in_a_form() {
    let world = solo(SOLVE);
    let terminal = attach(&world);
    terminal.send("n");
    terminal.wait_for("New task");
    terminal.send("가나다");
    let (column, row) = terminal.wait_for("가나다");
    terminal.until("the cursor", |it| (it.cursor() == Some((column + 6, row))).then_some(()));
}

#[test]
fn pause_amend_resume_and_abort() {
    let world = solo("echo launch $N; await never");
    world.start("t");
    let terminal = attach(&world);
    terminal.wait_for("launch 1");
    terminal.press("p", "pause");
    terminal.press("Enter", "pause");
    terminal.press("m", "amend");
    terminal.wait_for("Amend the goal");
    terminal.send(format!("Also in Korean{ENTER}"));
    terminal.press("Enter", "resume");
    terminal.wait_for("launch 2");
    assert!(world.evidence("prompt-dev-2").contains("Also in Korean"));
    terminal.send("X");
    terminal.press("Enter", "abort");
    terminal.wait_for("t  aborted");
}

#[test]
fn a_task_out_of_tries_says_why_and_takes_each_answer() {
    let world = solo("echo $N >answer; pass");
    world.start("t");
    let terminal = attach(&world);
    terminal.press("Enter", "see why");
    terminal.wait_for("WRONG-ANSWER");
    terminal.press("r", "retry");
    terminal.wait_for("Try again");
    terminal.send(format!("Think of Adams{ENTER}"));
    assert!(world.evidence("prompt-dev-4").contains("Think of Adams"));
    terminal.wait_for("failed 4 of 4");
    terminal.press("y", "accept");
    terminal.press("Enter", "accept");
    terminal.wait_for("t  gate");
    terminal.send("a");
    terminal.wait_for("Cannot approve: gate `test` failed");
    terminal.send("w");
    terminal.wait_for("Waive a gate");
    terminal.send(format!("It is wrong{ENTER}"));
    terminal.open_sign_off();
    terminal.wait_for("test waived: It is wrong");
}

#[test]
fn the_end_of_a_red_gates_output_is_on_the_first_screen_of_why() {
    let world = solo("pass");
    world.project("[gates.test]\nrun = 'seq -f case%g. 100; echo WHAT-FAILED; exit 1'\n", BUILD);
    world.start("t");
    let terminal = attach(&world);
    terminal.press("Enter", "see why");
    terminal.wait_for("the timeline (5) has the whole output");
    terminal.wait_for("WHAT-FAILED");
}

#[test]
fn the_user_talks_with_the_lead_and_overrules_it() {
    let world = World::new();
    world.role("dev", r#"writes: ["**"]"#, SOLVE);
    let finding = r#"{"title":"Name it","path":"answer","line":1}"#;
    world.role("rev", "", &format!(r#"call handoff '{{"verdict":"pass","summary":"ok","findings":[{finding}]}}'"#));
    let lead = r#"if [ "$N" = 1 ]; then call triage '{"dismiss":[{"id":"F1","why":"Too small"}]}'
        else echo listening; read -r line; echo "$line" >"$OUT/heard"; fi; pass"#;
    world.role("lead", "", lead);
    world.project(GATE, &format!("lead = 'lead'\n{BUILD}[[step]]\nid = 'review'\nrole = 'rev'\nback = 'build'\n"));
    world.start("t");
    let terminal = attach(&world);
    terminal.wait_for("sign-off ·");
    terminal.send("t");
    terminal.wait_for("listening");
    terminal.press("Enter", "type to the lead");
    terminal.send(format!("why?{ENTER}"));
    assert_eq!(world.evidence("heard"), "why?\n");
    terminal.press("Ctrl-\\", "back to Tenon");

    terminal.send("4");
    terminal.wait_for("Too small (lead)");
    terminal.press("Space", "accept");
    terminal.wait_for("1 open");
    terminal.send("+");
    terminal.wait_for("Add an issue");
    terminal.send(format!("Second thought{ENTER}"));
    terminal.wait_for("2 open");
    terminal.send(format!("/second{ENTER}"));
    terminal.wait_until_gone("Name it");
    terminal.press("d", "close");
    terminal.wait_for("Close I2");
    terminal.send(format!("Never mind{ENTER}"));
    terminal.wait_for("1 open");
    terminal.send("E");
    terminal.press("Enter", "export");
    terminal.wait_for("Saved");
    let page = std::fs::read_to_string(world.repo.join("t-issues.md")).unwrap();
    assert!(page.contains("Name it") && page.contains("Never mind"), "{page}");
    terminal.send("E");
    terminal.press("Enter", "export");
    terminal.wait_for("File exists");
}

#[test]
fn the_timeline_has_each_try_after_a_restart() {
    let world = solo(r#"echo "screen of try $N"; echo $((40 + N)) >answer; pass "summary $N""#);
    world.start("t");
    world.wait_for("t", "sign-off");
    world.ok(&["stop"]);
    let terminal = attach(&world);
    for (part, shown) in [
        ("handoff", "summary 1"),
        ("prompt", "You are the dev."),
        ("screen", "screen of try 1"),
        ("diff", "+ 41"),
        ("gate", "WRONG-ANSWER"),
    ] {
        terminal.send(format!("5g{ENTER}"));
        terminal.wait_for("dev, build try 1");
        terminal.send(format!("{part}{ENTER}"));
        terminal.wait_until_gone("Enter choose");
        terminal.wait_for(shown);
    }
    terminal.send("5f");
    terminal.wait_for("─ Log ─");
}

#[test]
fn another_task_that_needs_you_is_announced_and_one_key_goes_there() {
    let world = solo(r#"await "$TENON_TASK"; echo 42 >answer; pass"#);
    world.start("other");
    world.start("watched");
    let mut command = world.command(crate::support::TENON);
    let terminal = crate::support::Terminal::start(command.env("TERM_PROGRAM", "WezTerm"), 80, 24, Default::default());
    terminal.wait_for("watched  build");
    world.release("watched");
    terminal.wait_for("▲1 ");
    world.release("other");
    terminal.until("a notification", |it| it.raw().contains("other needs you (sign-off)").then_some(()));
    assert!(!terminal.raw().contains("watched needs you"));
    for next in ["tenon/watched", "tenon/other"] {
        terminal.send(".");
        terminal.wait_for(next);
    }
}

#[test]
fn rivals_are_compared_and_one_is_adopted() {
    let world = solo(SOLVE);
    world.stand_in("one", SOLVE);
    world.stand_in("two", SOLVE);
    let terminal = attach(&world);
    terminal.send("n");
    terminal.wait_for("New task");
    terminal.send(format!("Answer\t\tt\t\t\tone,two{ENTER}"));
    terminal.wait_for("▲2 ");
    terminal.press("C", "compare");
    terminal.wait_for("‹1/2›");
    terminal.send("l");
    terminal.press("Space", "adopt");
    terminal.press("Enter", "adopt");
    terminal.wait_for("Aborted t-one");
    assert_eq!(
        (&world.status("t-one")["state"], &world.status("t-two")["state"]),
        (&"aborted".into(), &"waiting".into())
    );
}

#[test]
fn memory_is_read_in_and_searched() {
    let world = solo(r#"echo 42 >answer; pass "반올림 is half up""#);
    world.start("t");
    world.approve("t");
    world.wait_for("t", "done");
    let terminal = attach(&world);
    terminal.run("ingest");
    until("the entry", || world.run(&["memory", "search", "반올림"]).stdout.contains("half up").then_some(()));
    terminal.wait_until_gone("Running tenon");
    terminal.send(format!("7/반올림{ENTER}"));
    terminal.wait_for("1 result");
    terminal.press("Enter", "read");
    terminal.wait_until_gone("Team memory");
    terminal.wait_for("반올림 is half up");
}

#[test]
fn detaching_leaves_the_agent_running_and_stopping_asks_first() {
    let world = solo(r#"echo $$ >"$OUT/pid"; await never"#);
    world.start("t");
    let agent = world.evidence("pid").trim().parse().unwrap();
    let mut terminal = attach(&world);
    terminal.send("q");
    assert_eq!(terminal.exit_code(), 0);
    assert!(terminal.is_cooked() && !terminal.has_mode(TermMode::ALT_SCREEN) && is_running(agent));

    let mut terminal = attach(&world);
    terminal.send("Q");
    terminal.wait_for("Stop every agent");
    assert!(is_running(agent));
    terminal.press("Enter", "stop");
    assert_eq!(terminal.exit_code(), 0);
    until("the agent to end", || (!is_running(agent)).then_some(()));
}

#[cfg(target_os = "linux")]
#[test]
fn nothing_wakes_while_a_sign_off_is_on_the_screen() {
    let world = solo(SOLVE);
    let terminal = super::signing(&world);
    let switches = |pid: u32| -> String {
        let threads = std::fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
        let all: String = threads.filter_map(|it| std::fs::read_to_string(it.path().join("status")).ok()).collect();
        all.lines().filter(|line| line.contains("ctxt_switches")).collect()
    };
    let pids = [terminal.pid(), world.server_pid().unwrap()];
    until("three seconds without a wake-up", || {
        let before = pids.map(switches);
        std::thread::sleep(std::time::Duration::from_secs(3));
        (pids.map(switches) == before).then_some(())
    });
}
