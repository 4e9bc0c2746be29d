//! Roles that print odd bytes, fail to start or start unseen leave the interface whole.

use super::{BUILD, GATE, SOLVE, attach, solo};
use crate::support::{Terminal, put, until};

/// The pane reaches the terminal's right edge, so a row that ran over would break the border or the side bar.
#[track_caller]
fn await_straight_border(terminal: &Terminal, first: &str, last: &str) {
    terminal.until("a straight border", |it| {
        let ((left, top), (_, bottom)) = (it.find(first)?, it.find(last)?);
        let is_whole = |row| "│┤".contains(it.cell((left - 1, row)).c) && "─ ".contains(it.cell((0, row)).c);
        (top..=bottom).all(is_whole).then_some(())
    });
}

#[test]
fn odd_text_at_a_panes_edge_survives_a_resize_and_a_restart_of_the_server() {
    let edge = r#"set -- $(stty size); pad() { printf "%$(($1 - $2))s" | tr ' ' -; }; echo the-start
        for gap in 1 3; do while IFS= read -r odd; do pad $2 $gap; echo "$odd$odd"; done <"$OUT/odd"; done; echo the-end"#;
    let world = solo(&format!("echo ready; await go; {edge}; await end; blocked Enough"));
    put(&world.out.join("odd"), ["👨‍👩‍👧‍👦\n\u{1112}\u{1161}\u{11ab}\ne\u{301}\n".as_bytes(), b"\xed\x95\xff\n"].concat());
    world.start("t");
    let mut terminal = world.terminal(&[], 120, 50);
    terminal.wait_for("ready");
    world.release("go");
    await_straight_border(&terminal, "the-start", "the-end");
    terminal.resize(117, 50);
    await_straight_border(&terminal, "the-start", "the-end");
    world.release("end");
    world.wait_for("t", "blocked");
    let screen = world.worktree("t").join("../../tasks/t/launches/1/screen");
    until("the screen to be saved", || screen.exists().then_some(()));
    terminal.close();
    world.kill_server();

    for columns in [120, 111] {
        let terminal = world.terminal(&[], columns, 50);
        await_straight_border(&terminal, "the-start", "the-end");
        terminal.wait_for("\u{1112}\u{1161}\u{11ab}");
        world.ok(&["stop"]);
    }
}

#[test]
fn a_role_that_cannot_start_is_explained_and_can_be_retried_from_the_interface() {
    let world = solo(&format!("await go; {SOLVE}"));
    world.role("rev", "", "");
    world.write_executable("../agent", "#!/bin/sh\necho cannot find my settings; exit 7\n");
    let (agent, elsewhere) = (world.root.join("agent"), world.root.join("elsewhere"));
    world.write_user("agents/rev.toml", format!("command = [{agent:?}]"));
    world.project(GATE, &format!("{BUILD}[[step]]\nid = 'review'\nrole = 'rev'\ntries = 1"));
    world.start("t");
    let terminal = attach(&world);
    let retry_after = |reasons: &[&str], mend: &dyn Fn()| {
        terminal.press("Enter", "see why");
        reasons.iter().for_each(|reason| _ = terminal.wait_for(reason));
        mend();
        terminal.press("r", "retry");
        terminal.wait_for("Try again");
        terminal.send(crate::support::ENTER);
        terminal.wait_until_gone(reasons[0]);
    };
    std::fs::rename(&agent, &elsewhere).unwrap();
    world.release("go");
    retry_after(&["no agent is left for the role `rev`", "/agent"], &|| std::fs::rename(&elsewhere, &agent).unwrap());
    retry_after(&["rev failed 1 of 1", "code 7", "cannot find my settings"], &|| world.stand_in("rev", "pass"));
    terminal.open_sign_off();
}

#[test]
fn a_role_that_starts_after_a_phone_has_detached_gets_a_usable_size() {
    let world = solo(&format!("echo ready; await go; {SOLVE}"));
    world.role("rev", "", "stty size >$OUT/size; pass");
    world.project(GATE, &format!("{BUILD}[[step]]\nid = 'review'\nrole = 'rev'"));
    world.start("t");
    let mut phone = world.terminal(&[], 40, 20);
    phone.wait_for("ready");
    phone.send("q");
    assert_eq!(phone.exit_code(), 0);
    world.release("go");
    assert_eq!(world.evidence("size"), "40 120\n");
}
