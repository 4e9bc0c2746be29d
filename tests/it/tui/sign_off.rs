//! Judging a change.

use super::{SOLVE, attach, commits, signing, solo};
use crate::support::{DOWN, ENTER, ESC, FOCUS_KEY, UP, put, until};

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

#[test]
fn line_comments_outlast_a_dropped_link_and_become_the_feedback() {
    let world = solo(r#"echo 42 >answer; printf 'one\ntwo\n' >notes; [ "$N" = 1 ] || echo more >later; pass"#);
    let mut terminal = signing(&world);
    terminal.press("Space", "start reading");
    terminal.press("Space", "mark read");
    terminal.wait_for("1/2 read");
    terminal.send("jjj");
    terminal.press("c", "comment");
    terminal.wait_for("Comment on notes:2");
    terminal.send("둘은 빼 주세요");
    terminal.press("Enter", "save");
    terminal.press("x", "send comments");
    terminal.wait_for("Anything else?");
    terminal.send("half a thou");
    terminal.wait_for("half a thou");
    terminal.close();

    let terminal = attach(&world);
    terminal.open_sign_off();
    terminal.wait_for("1/2 read");
    terminal.wait_for("you: 둘은 빼 주세요");
    terminal.press("x", "send comments");
    terminal.wait_for("half a thou");
    terminal.send(format!("ght{ENTER}"));
    let prompt = world.evidence("prompt-dev-2");
    for part in ["notes:2", "둘은 빼 주세요", "On the line: two", "half a thought"] {
        assert!(prompt.contains(part), "no {part} in {prompt}");
    }

    terminal.wait_for("‹2/2›");
    terminal.open_sign_off();
    terminal.wait_for("1/3 read");
    terminal.send(format!("v{ENTER}"));
    terminal.wait_for("Since your last look");
    terminal.wait_for("0/1 read");
    assert!(terminal.text().contains("+ more") && !terminal.text().contains("+ 42"), "{}", terminal.text());
}

#[test]
fn an_edit_in_the_editor_is_gated_and_shown_apart_and_a_changed_tree_voids_the_question() {
    let mut world = solo(SOLVE);
    put(&world.out.join("vi"), "echo \"$1\" >\"$OUT/line\"; echo mine >>\"$2\"");
    world.env.insert("VISUAL".into(), format!("sh {}/vi {{line}} {{file}}", world.out.display()));
    let terminal = signing(&world);
    terminal.send("}je");
    terminal.wait_for("+ mine");
    terminal.wait_for("you changed answer");
    assert_eq!(world.evidence("line"), "1\n");

    terminal.press("a", "approve");
    let code = terminal.approval_code();
    put(&world.worktree("t").join("unseen"), "x\n");
    terminal.send(format!("{code}{ENTER}"));
    terminal.wait_for("✗ ");
    world.wait_for("t", "sign-off");
    terminal.send(format!("{code}{ENTER}"));
    terminal.wait_for("the tree has changed since you opened this");
    assert_eq!(commits(&world, "t"), 0);
    terminal.press("Esc", "cancel");
    terminal.wait_for("unseen");
    terminal.approve();
    assert_eq!(world.git(&["show", "tenon/t:answer"]), "42\nmine");
}

#[test]
fn approve_and_land_uses_the_edited_message_and_lends_a_hook_the_terminal() {
    let world = solo(SOLVE);
    world.write_executable(".git/hooks/pre-commit", "#!/bin/sh\necho Passphrase: >/dev/tty; read -r word </dev/tty; [ \"$word\" = sesame ] || { echo WRONG-WORD; exit 1; }\n");
    let terminal = signing(&world);
    terminal.send("A");
    let code = terminal.approval_code();
    terminal.send(format!("\tfix: \t\t{code}{ENTER}"));
    terminal.wait_for("Passphrase:");
    terminal.send("no\n");
    terminal.wait_for("WRONG-WORD");
    assert_eq!(commits(&world, "t"), 0);

    world.wait_for("t", "sign-off");
    terminal.press("Esc", "cancel");
    terminal.wait_for("The last commit or landing failed");
    terminal.press("a", "approve");
    terminal.wait_for("fix: Do the work");
    terminal.send(format!("{UP}\x1b[C{DOWN}{}{ENTER}", terminal.approval_code()));
    terminal.wait_until_gone("Approve and commit");
    terminal.send("sesame\n");
    terminal.wait_for("t  landed");
    terminal.wait_for("from tenon/t into main");
    assert_eq!(world.git(&["log", "-1", "--format=%s", "main"]), "fix: Do the work");
}

#[test]
fn a_shell_opens_in_the_worktree_and_ctrl_backslash_there_does_not_end_tenon() {
    let world = solo(SOLVE);
    let terminal = signing(&world);
    terminal.send("!");
    terminal.wait_for("This is the worktree of t");
    // A shell that is still starting would itself die of the signal.
    terminal.send("echo $((1 + 1))nd prompt\n");
    terminal.wait_for("2nd prompt");
    terminal.send(FOCUS_KEY);
    terminal.send("\necho made >by-hand; exit\n");
    terminal.wait_for("you changed by-hand");
}

#[test]
fn escapes_in_names_diffs_and_findings_never_reach_the_terminal() {
    let world = solo(
        r#"echo 42 >answer; printf 'a\033]52;c;RVZJTA==\007\342\200\256b\n' >"$(printf 'n\033]0;EVIL\007')"
        call handoff '{"verdict":"pass","summary":"\u001b]0;EVIL\u0007","findings":[{"title":"\u009b31m\u001b]0;EVIL\u0007"}]}'"#,
    );
    let terminal = signing(&world);
    for shown in ["a<U+001B>]52;c;RVZJTA==<U+0007><U+202E>b", "n<U+001B>]0;EVIL", "invisible characters"] {
        terminal.wait_for(shown);
    }
    terminal.send("4");
    terminal.wait_for("<U+009B>31m");
    terminal.send("5");
    terminal.wait_for("Detail");
    let raw = terminal.raw();
    assert!(!raw.contains("\x1b]0;EVIL") && !raw.contains(['\u{202e}', '\u{9b}']) && terminal.clipboard().is_none());
}

#[test]
fn hiding_whitespace_hides_nothing_from_the_summary() {
    let world = solo("echo 42 >answer; echo 'A  scratch project.' >README.md; pass");
    let terminal = signing(&world);
    terminal.wait_for("+ A  scratch");
    terminal.send("W");
    terminal.wait_for("No whitespace");
    assert!(!terminal.text().contains("+ A  scratch"));
    terminal.wait_for("only whitespace: README.md");
}

#[test]
fn a_flagged_path_is_allowed_and_work_is_sent_back_with_words_from_the_editor() {
    let mut world = solo(r#"echo 42 >answer; [ "$N" != 1 ] || { mkdir tests; echo wanted >tests/new; }; pass"#);
    world.env.insert("EDITOR".into(), r#"sh -c 'echo "from my editor" >"$0"'"#.into());
    let terminal = signing(&world);
    terminal.send(format!("/undone{ENTER}{ENTER}"));
    terminal.wait_for("+wanted");
    terminal.send("qO");
    terminal.wait_for("/tests/new");
    terminal.press("Enter", "allow");
    terminal.wait_for("tests: tests/new");

    world.wait_for("t", "sign-off");
    terminal.send("s");
    terminal.wait_for("Send the work back");
    terminal.send("\x07");
    terminal.wait_for("from my editor");
    terminal.press("Enter", "send");
    assert!(world.evidence("prompt-dev-3").contains("from my editor"));
}

#[test]
fn a_viewer_that_survives_a_signal_key_keeps_the_terminal() {
    let world = solo(SOLVE);
    let pager = r#"trap 'echo heard' QUIT; echo paging; until read -r key; do :; done; echo "$key" >"$OUT/key""#;
    put(&world.out.join("pager"), pager);
    world.user_config("none", "[ui]\ndiff_viewer = 'sh \"$OUT/pager\"; true'");
    let terminal = signing(&world);
    terminal.send("o");
    terminal.wait_for("paging");
    terminal.send(FOCUS_KEY);
    terminal.wait_for("heard");
    terminal.send("q\n");
    assert_eq!(world.evidence("key"), "q\n");
    terminal.wait_for("Sign-off");
}

#[test]
fn tenon_diff_is_coloured_and_made_safe_on_a_terminal_and_exact_in_a_pipe() {
    let mut world = solo(&format!(r"printf 'a\033[2J\n' >odd; {SOLVE}"));
    world.start("t");
    world.wait_for("t", "sign-off");
    assert!(world.ok(&["diff", "t"]).ends_with("\n+a\x1b[2J\n"));
    for (no_colour, is_coloured) in [("", true), ("1", false)] {
        world.env.insert("NO_COLOR".into(), no_colour.into());
        let terminal = world.terminal(&["diff", "t"], 80, 24);
        let added = terminal.wait_for("+a<U+001B>[2J");
        assert_eq!(terminal.cell(added).fg != terminal.cell((0, 0)).fg, is_coloured);
    }
}

#[test]
fn the_users_own_viewer_and_clipboard_command_are_used() {
    let world = solo(SOLVE);
    let commands = r#"diff_viewer = 'git diff --stat "$1" "$2" >"$OUT/viewed"'
        copy_command = '{ cat; echo; } >"$OUT/copied"'"#;
    world.user_config("none", &format!("[ui]\n{commands}"));
    let terminal = signing(&world);
    terminal.send("Y");
    assert_eq!(world.evidence("copied").trim(), world.status("t")["tree"]);
    terminal.send("o");
    assert!(world.evidence("viewed").contains("answer | 1 +"));
}
