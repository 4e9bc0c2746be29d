use std::path::Path;

use super::*;
use crate::support::{Manner, TENON, Terminal, is_running, until};

/// A task `t` whose role has written a file and waits for `go`, and the role's pid.
fn at_work() -> (World, u32) {
    let world = solo(&format!("echo half >>draft; echo $$ >\"$OUT/pid\"; await go; {SOLVE}"));
    world.start("t");
    let pid = world.evidence("pid").trim().parse().unwrap();
    (world, pid)
}

#[test]
fn the_server_exits_when_nothing_runs_and_looking_starts_none() {
    let (world, _) = at_sign_off();
    let pid = world.server_pid().unwrap();
    until("the server to exit", || (!is_running(pid)).then_some(()));
    assert_eq!((world.wait_for("t", "sign-off")["step"].as_str(), world.server_pid()), (Some("build"), None));
    world.approve("t");
}

#[test]
fn stop_ends_the_roles_and_leaves_the_task_resumable() {
    let (world, role) = at_work();
    world.ok(&["stop"]);
    assert_eq!((is_running(role), world.server_pid()), (false, None));
    world.wait_for("t", "interrupted");
    world.release("go");
    world.ok(&["resume", "t"]);
    assert_eq!(world.git(&["show", &format!("{}:draft", world.approve("t"))]), "half\nhalf");
}

#[test]
fn a_lost_socket_or_another_runtime_folder_still_reaches_the_same_server() {
    let (mut world, role) = at_work();
    let server = world.server_pid();
    std::fs::remove_file(world.json(&["paths", "--json"])["socket"].as_str().unwrap()).unwrap();
    assert_eq!(world.server_pid(), server);
    world.env.insert("XDG_RUNTIME_DIR".into(), world.out.to_str().unwrap().into());
    assert_eq!((world.server_pid(), is_running(role)), (server, true));
}

#[test]
fn one_of_many_servers_takes_over_a_stale_socket_and_lock_and_no_later_one_ends_its_role() {
    let (world, _) = at_work();
    world.kill_server();
    let paths = world.json(&["paths", "--json"]);
    assert!(Path::new(paths["socket"].as_str().unwrap()).exists());
    assert!(Path::new(paths["state"].as_str().unwrap()).join("server.lock").exists());
    std::fs::remove_file(world.out.join("pid")).unwrap();
    let at_once = |args: &[&str]| {
        std::thread::scope(|scope| (0..6).for_each(|_| _ = scope.spawn(|| world.ok(args))));
    };
    at_once(&["resume", "t"]);
    let (role, server) = (world.evidence("pid").trim().parse().unwrap(), world.server_pid().unwrap());
    at_once(&["serve"]);
    assert_eq!((world.server_pid(), is_running(role)), (Some(server), true));
    world.release("go");
    world.approve("t");
    assert_eq!((commits(&world, "t"), cast(&world).as_str()), (1, "dev dev"));
}

#[test]
fn after_an_upgrade_the_old_release_serves_until_its_roles_are_done_and_then_makes_way() {
    let mut world = solo(&format!("echo $$ >\"$OUT/pid-$TENON_TASK\"; await go; {SOLVE}"));
    let installed = world.lend(Path::new(TENON));
    let sh = |world: &World, script: &str| {
        let output = world.command("sh").args(["-ec", script]).arg(&installed).output().unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    sh(&world, "$0 new Work --id t");
    let (role, old_server) = (world.evidence("pid-t").trim().parse().unwrap(), world.server_pid().unwrap());
    std::fs::remove_file(&installed).unwrap();
    world.lend(Path::new(TENON));
    world.env.insert("TENON_NEXT_RELEASE".into(), installed.to_str().unwrap().into());

    assert_has(&sh(&world, "echo From a pipe | $0 new - --id second"), "that release runs your commands");
    assert_has(&sh(&world, "$0 status second"), "From a pipe");
    let mut terminal = Terminal::start(&world.command(&installed), 80, 24, Manner::Dark);
    terminal.wait_for("second");
    terminal.close();
    assert_eq!((is_running(role), world.server_pid()), (true, Some(old_server)));

    world.release("go");
    sh(&world, "$0 wait t; $0 wait second");
    until("the new release to take over", || (!sh(&world, "$0 status").contains("another release")).then_some(()));
    assert!(!is_running(old_server));
    let approval = sh(&world, &format!("$0 approve t --tree {}", tree(&world.status("t"))));
    assert!(!approval.contains("another release"), "{approval}");
    assert_eq!((commits(&world, "t"), cast(&world).as_str()), (1, "dev dev"));
}

#[test]
fn a_role_runs_in_the_environment_of_the_command_that_started_its_task() {
    let (mut world, _) = at_work();
    world.role("dev", WRITES, "echo $COLOUR >\"$OUT/colour\"; await go");
    world.env.insert("COLOUR".into(), "teal".into());
    world.start("second");
    assert_eq!(world.evidence("colour"), "teal\n");
}

#[test]
fn the_server_does_not_hold_its_callers_pipes_open() {
    let world = solo("await never");
    let mut shell = world.command("sh");
    let output = shell.args(["-c", "\"$0\" new Goal --id t 7>&1", TENON]).output().unwrap();
    assert_eq!((output.stdout.as_slice(), &world.status("t")["state"]), (b"t\n".as_slice(), &"running".into()));
}

#[test]
fn a_config_that_turns_bad_refuses_commands_but_lets_running_work_finish() {
    let (world, _) = at_work();
    world.write_user("config.toml", "<<<<<<< HEAD\n");
    world.release("go");
    let tree = tree(&world.wait_for("t", "sign-off"));
    assert_has(&world.refused(&["approve", "t", "--tree", &tree]), "config.toml");
    world.user_config("none", "");
    world.approve("t");
}
