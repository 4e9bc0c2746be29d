//! Tenon's own commands, run from the interface.

use super::{SOLVE, attach, solo};
use crate::support::{ENTER, World, until};

fn with_a_finished_task() -> World {
    let world = solo(SOLVE);
    world.start("t");
    world.approve("t");
    world.wait_for("t", "done");
    world
}

#[test]
fn the_report_is_saved_as_csv_and_never_over_a_file() {
    let world = with_a_finished_task();
    let terminal = attach(&world);
    terminal.send("6");
    terminal.wait_for(":export-csv save as CSV");
    terminal.run("export-csv");
    terminal.press("Enter", "save");
    terminal.wait_for("Saved ");
    let saved = || std::fs::read_to_string(world.repo.join("tenon-report.csv")).unwrap();
    assert!(saved().starts_with("task_id,") && saved().contains("\nt,,dev,"), "{}", saved());

    world.write("tenon-report.csv", "mine");
    terminal.run("export-csv");
    terminal.press("Enter", "save");
    terminal.wait_for("File exists");
    assert_eq!(saved(), "mine");
}

#[test]
fn any_command_runs_on_the_terminal_and_its_words_reach_no_shell() {
    let world = solo("await never");
    let terminal = attach(&world);
    terminal.run("run");
    terminal.wait_for("Run a command");
    terminal.send(format!("new --id t '$HOME; exit{ENTER}"));
    terminal.wait_for("with its quotes closed");
    terminal.send(format!("'{ENTER}"));
    terminal.wait_for("Press Enter to go back to Tenon");
    assert_eq!(world.status("t")["title"], "$HOME; exit");
    terminal.send(ENTER);
    terminal.wait_for("t  build");
}

#[test]
fn show_check_and_doctor_open_as_pages_and_clean_asks_first() {
    let world = with_a_finished_task();
    let terminal = attach(&world);
    for (action, printed) in [("show", "# Task t"), ("check", "No errors."), ("doctor", "Sandbox tiers")] {
        terminal.run(action);
        terminal.wait_for(printed);
        terminal.send("q");
        terminal.wait_until_gone(printed);
    }
    let worktree = world.worktree("t");
    terminal.run("clean");
    terminal.wait_for("Remove the worktrees");
    assert!(worktree.exists());
    terminal.press("Enter", "clean");
    until("the worktree to go", || (!worktree.exists()).then_some(()));
    terminal.wait_for("worktree removed");
}

#[test]
fn the_form_for_a_task_refuses_what_the_command_refuses_and_takes_several_lines() {
    let world = solo("await never");
    let terminal = attach(&world);
    terminal.send("n");
    terminal.wait_for("New task");
    terminal.send(format!("Goal\nSecond line\x1b[Z0{ENTER}"));
    terminal.wait_for("the budget is a number of tokens");
    terminal.send(format!("5\x1b[Z\x1b[Zother\x1b[Zmain{ENTER}"));
    terminal.wait_for("empty From or After");
    terminal.send(format!("\t\x15{ENTER}"));
    assert!(world.evidence("prompt-dev-1").contains("Goal\nSecond line"));
}
