use super::*;

/// `new` must refuse with one message that holds `expected`, and make no state, branch or server.
#[track_caller]
fn assert_refused_cleanly(world: &World, args: &[&str], expected: &str) {
    let message = world.refused(&[&["new"], args].concat());
    assert_has(&message, expected);
    assert_eq!(message.matches("tenon: ").count(), 1, "{message}");
    assert!(!world.home.join(".local").exists() && !world.repo.join(".git/refs/heads/tenon").exists());
    assert_eq!(std::fs::read_dir(world.root.join("run")).unwrap().count(), 0);
}

#[test]
fn what_cannot_start_gets_one_clear_message_and_leaves_nothing_behind() {
    let world = World::bare();
    assert_refused_cleanly(&world, &["Goal"], "not in a git repository");
    world.git(&["init", "-q"]);
    assert_refused_cleanly(&world, &["Goal"], "commit");

    let world = solo(SOLVE);
    assert_refused_cleanly(&world, &[" \n"], "the goal is empty");
    assert_refused_cleanly(&world, &["Goal", "--id", "../up"], "cannot be a task's id");
    assert_refused_cleanly(&world, &["Goal", "--flow", "tset"], "tset");
    assert_refused_cleanly(&world, &["Goal", "--from", "nowhere"], "nowhere");
    world.write_user("agents/dev.toml", "command = ['no-such-agent']");
    assert_refused_cleanly(&world, &["Goal"], "no-such-agent");
    world.project(TEST_GATE, &BUILD.replace("gates", "gatse"));
    assert_refused_cleanly(&world, &["Goal"], "`gates`");
}

#[test]
fn an_id_in_use_is_refused() {
    let (world, tree) = at_sign_off();
    assert_has(&world.refused(&["new", "Again", "--id", "t"]), "exists already");
    assert_eq!(world.status("t")["tree"], tree);
}
