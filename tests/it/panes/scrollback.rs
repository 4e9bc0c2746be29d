//! Scrolling, searching and copying.

use super::{CORNER, open, until_released};
use crate::support::{ESC, FOCUS_KEY, Terminal, World};

#[test]
fn lines_pushed_through_a_region_above_a_footer_are_all_in_scrollback() {
    let world = World::bare();
    let terminal = open(&world, &[r"printf '\033[22;1Hthe footer\033[1;10r'; seq -f 'line %g' 200; cat"]);
    terminal.wait_for("line 200");
    terminal.send(format!("{FOCUS_KEY}kgVGY"));
    let copied = terminal.until("the clipboard", Terminal::clipboard);
    let lines: Vec<&str> = copied.lines().filter(|line| !line.is_empty()).collect();
    assert_eq!(lines, (1..=200).map(|n| format!("line {n}")).chain(["the footer".into()]).collect::<Vec<_>>());
}

#[test]
fn ten_thousand_lines_can_be_searched_while_the_pane_writes_on() {
    let world = World::bare();
    let script =
        format!("echo 첫 needle; seq 10000; {}; echo more $((6*7)); echo >$OUT/wrote; cat", until_released("go"));
    let terminal = open(&world, &[&format!("true                      ; {script}")]);
    terminal.wait_for("9999");
    terminal.send(format!("{FOCUS_KEY}/needle\r"));
    assert_eq!(terminal.wait_for("첫 needle"), CORNER);
    world.release("go");
    world.evidence("wrote");
    terminal.send("Y");
    assert_eq!(terminal.until("the clipboard", Terminal::clipboard), "첫 needle");
    assert_eq!(terminal.find("첫 needle"), Some(CORNER));
    terminal.send("/haystack\r");
    terminal.wait_for("[no match]");
    terminal.send(ESC);
    terminal.wait_for("more 42");
}

#[test]
fn a_drag_copies_from_its_own_pane_only() {
    let world = World::bare();
    let terminal = open(&world, &["printf '%s %s\\n' one two three 넷; cat", "echo next $((1+1)); cat"]);
    let (start, end) = (terminal.wait_for("one two"), terminal.wait_for("three 넷"));
    terminal.wait_for("next 2");
    terminal.mouse(0, (start.0 + 4, start.1), 'M');
    terminal.mouse(32, (70, end.1), 'M');
    terminal.mouse(0, (70, end.1), 'm');
    assert_eq!(terminal.until("the clipboard", Terminal::clipboard), "two\nthree 넷");
}

#[test]
fn an_ended_pane_can_still_be_scrolled() {
    let world = World::bare();
    let terminal = open(&world, &["seq -f 'n%g.' 500"]);
    terminal.wait_for("[exit 0]");
    terminal.wait_for("n500.");
    terminal.send(format!("{FOCUS_KEY}g"));
    assert_eq!(terminal.wait_for("n1."), CORNER);
}
