//! Judging a change.

use super::{SOLVE, attach, commits, signing, solo};
use crate::support::{ENTER, ESC, until};

#[test]
fn from_a_goal_to_a_landed_commit_by_what_the_screen_says() {
    let world =
        solo(r#"echo "working on try $TENON_TRY"; await "go$TENON_TRY"; echo $((40 + TENON_TRY)) >answer; pass"#);
    let terminal = attach(&world);
    terminal.press("Enter", "start a task");
    terminal.wait_for("New task");
    terminal.send("Find the answer");
    terminal.press("Enter", "start");
    terminal.wait_for("working on try 1");
    world.release("go1");
    terminal.wait_for("working on try 2");
    for in_view in ["build 2/3", "✗ test", "Issues", "no sandbox", "Ctrl-\\"] {
        terminal.wait_for(in_view);
    }
    world.release("go2");
    terminal.open_sign_off();
    terminal.wait_for("+ 42");
    terminal.wait_for("✓ test green");
    assert_eq!(commits(&world, "find-answer"), 0);
    terminal.approve();
    assert_eq!(commits(&world, "find-answer"), 1);
    terminal.press("L", "land");
    terminal.press("Enter", "land");
    until("the landing", || (world.git(&["log", "-1", "--format=%s", "main"]) == "Find the answer").then_some(()));
}

#[test]
fn stray_keys_a_paste_and_type_ahead_never_approve() {
    let world = solo(SOLVE);
    let terminal = signing(&world);
    terminal.press("a", "approve");
    let code = terminal.approval_code();
    terminal.send(format!("{ENTER}y{ENTER}"));
    terminal.wait_for("nothing was approved");
    terminal.paste(&format!("{code}\n"));
    terminal.send(format!("{ENTER}{ESC}"));
    terminal.wait_until_gone("Approve and commit");

    // Even the right digits count for nothing when they were typed before the question.
    terminal.send(format!("a{code}{ENTER}"));
    terminal.approval_code();
    terminal.press("Esc", "cancel");
    terminal.wait_until_gone("Approve and commit");
    assert_eq!(commits(&world, "t"), 0);

    terminal.approve();
    assert_eq!(commits(&world, "t"), 1);
}
