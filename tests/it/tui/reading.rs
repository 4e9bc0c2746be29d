//! Finding one's way in a diff, an issue list and a long text.

use super::{SOLVE, attach, commits, signing, solo};
use crate::support::{ENTER, Terminal, World, put};

/// Changes lines 10 and 90 of `a`, and line 50 of `b`, and raises two findings.
fn two_files() -> World {
    let findings = r#"[{"title":"Why fifty","path":"b","line":50},{"title":"Fifty again","path":"b","line":2}]"#;
    let world = solo(&format!(
        r#"echo 42 >answer; sed -i 's/^a \([19]0\)$/a new \1/' a; sed -i 's/^b 50$/b new 50/' b
        call handoff '{{"verdict":"pass","summary":"done","findings":{findings}}}'"#
    ));
    for name in ["a", "b"] {
        world.write(name, (1..=100).map(|line| format!("{name} {line}\n")).collect::<String>());
    }
    world.commit_all();
    world
}

/// Presses keys, and waits for the cursor's mark to stand on the row that holds the text.
#[track_caller]
fn leads_to(terminal: &Terminal, keys: &str, text: &str) {
    terminal.send(keys);
    let is_it = |row: &str| row.contains('▌') && row.contains(text);
    terminal.until(&format!("the cursor on `{text}`"), |it| it.text().lines().any(is_it).then_some(()));
}

#[test]
fn keys_lead_to_hunks_files_notes_and_matches() {
    let world = two_files();
    let terminal = signing(&world);
    for (keys, text) in [
        ("}", "@@ -7,7"),
        ("}", "@@ -87,7"),
        ("{", "@@ -7,7"),
        ("J", "A answer"),
        ("K", "M a "),
        (";", "Fifty again (dev, line 2)"),
        (";", "Why fifty (dev)"),
        ("g/ new \r", "a new 10"),
        ("n", "a new 90"),
        ("N", "a new 10"),
    ] {
        leads_to(&terminal, keys, text);
    }
}

#[test]
fn context_columns_and_the_file_list_are_switched() {
    let world = two_files();
    let terminal = signing(&world);
    leads_to(&terminal, "}", "@@ -7,7");
    terminal.send("+");
    terminal.wait_for("context 10");
    terminal.wait_for("a 16");
    terminal.send("--");
    terminal.wait_for("context 1 ");
    terminal.wait_until_gone("a 12");
    terminal.send("|");
    terminal.until("two columns", |it| (it.find("- a 10")?.1 == it.find("+ a new 10")?.1).then_some(()));
    terminal.send("z");
    terminal.wait_for("─ Files ─");
}

#[test]
fn a_diff_over_the_limit_is_neither_shown_nor_approved_here() {
    let world = solo(&format!("yes \"$(printf '%01000d')\" | head -n 70000 >large; {SOLVE}"));
    world.start("t");
    let terminal = attach(&world);
    terminal.press("Enter", "review");
    terminal.wait_for("The diff is over the limit of 64 MiB");
    terminal.send("a");
    terminal.wait_for("Cannot approve: the diff of the tree to sign off is not on the screen");
    assert_eq!(commits(&world, "t"), 0);

    put(&world.worktree("t").join("large"), "small now\n");
    terminal.send("R");
    terminal.wait_for("+ small now");
    terminal.approve();
    assert_eq!(commits(&world, "t"), 1);
}

#[test]
fn less_context_leads_back_from_whole_files_that_are_over_the_limit() {
    let world = solo(&format!("echo last >>large; {SOLVE}"));
    world.write("large", format!("{}\n{}", "0".repeat(65 << 20), "short\n".repeat(50)));
    world.commit_all();
    let terminal = signing(&world);
    terminal.send("+++");
    terminal.wait_for("The diff is over the limit");
    terminal.send("-");
    terminal.wait_for("context 40");
}

#[test]
fn why_names_the_task_that_wrote_a_line() {
    let world = solo(r#"echo 42 >answer; echo "draft $N" >notes; pass"#);
    world.ok(&["new", "Keep notes for the auditors", "--id", "first"]);
    world.approve("first");
    world.ok(&["land", "first"]);
    let terminal = signing(&world);
    leads_to(&terminal, "/draft 1\r", "draft 1");
    terminal.send("b");
    terminal.wait_for("tenon why -- notes:1");
    terminal.wait_for("Keep notes for the auditors");
}

#[test]
fn an_issue_is_shown_in_the_diff_merged_and_opened_in_the_editor() {
    let mut world = two_files();
    world.env.insert("EDITOR".into(), r#"sh -c 'echo "${0##*/}:$1" >"$OUT/opened"' {file} {line}"#.into());
    let terminal = signing(&world);
    leads_to(&terminal, "4", "Why fifty");
    terminal.press("→", "see in diff");
    leads_to(&terminal, "", "b new 50");

    leads_to(&terminal, "4j", "Fifty again");
    terminal.send("M");
    terminal.wait_for("Merge I2 into");
    terminal.press("Enter", "choose");
    terminal.wait_for("merged into I1");
    assert_eq!(world.json(&["issues", "t", "--json"])["issues"][1]["state"], "closed");
    terminal.send("f");
    terminal.wait_for("Open issues");
    terminal.wait_until_gone("Fifty again");
    terminal.send("M");
    terminal.wait_for("Cannot merge: no other issue is open");
    terminal.send("e");
    assert_eq!(world.evidence("opened"), "b:50\n");
}

#[test]
fn a_search_in_a_text_finds_words_that_a_row_break_parts() {
    let world = solo(SOLVE);
    let goal = format!("Goal\n{}{} hidden treasure\n{}", "above\n".repeat(40), "x".repeat(68), "below\n".repeat(40));
    world.ok(&["new", &goal, "--id", "t"]);
    let terminal = attach(&world);
    terminal.send(format!("i/Hidden treasure{ENTER}"));
    let (_, row) = terminal.wait_for("x hidden");
    assert_eq!(terminal.find(" treasure"), Some((0, row + 1)));
    terminal.send("\x1b[6~");
    terminal.wait_until_gone("x hidden");
    terminal.send("\x1b[5~");
    terminal.wait_for("x hidden");
}
