use std::fs;

use super::{found, objects, remember, store};
use crate::support::World;

/// A bare repository, by its path.
pub fn remote(world: &World) -> String {
    let path = world.root.join("shared.git").to_str().unwrap().to_owned();
    world.git(&["init", "-q", "--bare", &path]);
    path
}

#[test]
fn two_users_sync_and_each_finds_the_others_work() {
    // They have the same name, and their sessions too.
    let (one, two) = (World::new(), World::new());
    let remote = remote(&one);
    remember(&one, "a", "Totals are rounded last");
    remember(&two, "a", "배송비는 따로 계산한다");
    one.ok(&["memory", "sync", "../shared.git", "--yes"]);
    two.ok(&["memory", "sync", &remote, "--yes"]);
    assert_eq!(one.ok(&["memory", "sync"]), "", "with nothing to send it asks nothing");
    assert_eq!((found(&one, "배송비").len(), found(&two, "rounded").len()), (1, 1));

    for round in ["second", "third"] {
        std::thread::scope(|scope| {
            for (name, world) in [("one", &one), ("two", &two)] {
                scope.spawn(move || {
                    remember(world, "a", &format!("{round}-of-{name}"));
                    world.ok(&["memory", "sync", "--yes"]);
                });
            }
        });
    }
    [&one, &two].iter().for_each(|world| _ = world.ok(&["memory", "sync"]));
    assert_eq!((found(&one, "third-of-two").len(), found(&two, "third-of-one").len()), (1, 1));
    let tree = |world: &World, repository: &str| world.git(&["-C", repository, "rev-parse", "tenon-memory^{tree}"]);
    assert_eq!([tree(&one, &store(&one)), tree(&two, &store(&two))], [tree(&one, &remote), tree(&one, &remote)]);
}

#[test]
fn nothing_leaves_until_the_user_has_seen_it_and_agreed() {
    let world = World::new();
    let remote = remote(&world);
    remember(&world, "a", "Plans for the launch\nare private");
    assert!(world.refused(&["memory", "sync"]).contains("name the git remote"));
    let unasked = world.run(&["memory", "sync", &remote]);
    assert!(unasked.code == 1 && unasked.stdout.contains("Plans for the launch") && unasked.stderr.contains("--yes"));
    assert!(world.ok(&["memory", "sync", &remote, "--dry-run", "--patch"]).contains("\n+are private\n"));
    assert_eq!(objects(&world, &remote), "");
    assert!(
        world.refused(&["memory", "sync", "--yes", "--", "--upload-pack=touch ran"]).contains("cannot read the remote")
    );
    assert!(fs::metadata(store(&world) + "/ran").is_err());
    world.ok(&["memory", "sync", &remote, "--yes"]);
    assert!(objects(&world, &remote).contains("are private"));
}

#[test]
fn what_is_forgotten_or_found_secret_before_a_sync_never_leaves() {
    let world = World::new();
    let remote = remote(&world);
    remember(&world, "a", "an embarrassing remark");
    remember(&world, "b", "the door code is purple-otter");
    let id = found(&world, "embarrassing").remove(0);
    let said = world.ok(&["memory", "forget", &id]);
    assert!(said.contains("remains in the git history") && said.contains("never shared"), "{said}");
    remember(&world, "a", "and more embarrassing still");
    assert_eq!(found(&world, "embarrassing"), [""; 0]);

    world.write(".env", "DOOR=purple-otter\n");
    world.ok(&["memory", "sync", &remote, "--yes"]);
    let sent = objects(&world, &remote);
    assert!(sent.contains("the door code is [redacted]") && !sent.contains("otter") && !sent.contains("embarrassing"));

    assert!(objects(&world, &store(&world)).contains("embarrassing"));
    assert!(world.ok(&["memory", "forget", &id, "--purge"]).contains("in no git object"));
    assert!(!objects(&world, &store(&world)).contains("embarrassing"));
    assert!(!fs::read_to_string(store(&world) + "/.git/tenon-ledger.json").unwrap().contains("embarrassing"));
    assert_eq!(found(&world, "door").len(), 1);
}

#[test]
fn forgetting_a_shared_entry_says_what_remains() {
    let (one, two) = (World::new(), World::new());
    let remote = remote(&one);
    remember(&one, "a", "regretted");
    remember(&one, "b", "tedious");
    [&one, &two].iter().for_each(|world| _ = world.ok(&["memory", "sync", &remote, "--yes"]));
    let said = one.ok(&["memory", "forget", &found(&one, "regretted")[0]]);
    assert!(said.contains("remote's history and in every other clone's"), "{said}");
    assert!(two.ok(&["memory", "forget", &found(&two, "tedious")[0]]).contains("someone else's"));

    assert!(one.ok(&["memory", "sync", "--yes"]).starts_with("removed"));
    two.ok(&["memory", "sync"]);
    assert_eq!([found(&two, "regretted").len(), found(&two, "tedious").len(), found(&one, "tedious").len()], [0, 0, 1]);
    assert!(objects(&one, &remote).contains("regretted"));
}

#[test]
fn a_remote_cannot_link_to_local_files_or_pass_off_another_format() {
    let (world, other) = (World::new(), World::new());
    let remote = remote(&world);
    let publish = || {
        other.commit_all();
        other.git(&["push", "-q", &remote, "HEAD:refs/heads/tenon-memory"]);
    };
    publish();
    assert!(world.refused(&["memory", "sync", &remote]).contains("is not a Tenon memory"));
    other.write("FORMAT", "1\n");
    other.write("x/sessions/real.md", "# \u{1b}[2J shared words\n");
    std::os::unix::fs::symlink(world.repo.join("README.md"), other.repo.join("x/sessions/link.md")).unwrap();
    publish();
    world.ok(&["memory", "sync", &remote]);
    assert_eq!(world.ok(&["memory", "search", "shared words"]), "x/sessions/real:1: # <U+001B>[2J shared words\n");
    assert_eq!(found(&world, "scratch project"), [""; 0]);
    other.write("FORMAT", "2\n");
    publish();
    assert!(world.refused(&["memory", "sync"]).contains("upgrade Tenon"));
}

#[test]
fn on_a_terminal_the_user_is_asked() {
    let world = World::new();
    let remote = remote(&world);
    remember(&world, "a", "Plans for the launch");
    for (answer, code) in [("\r", 1), ("y\r", 0)] {
        assert_eq!(objects(&world, &remote), "");
        let mut terminal = world.terminal(&["memory", "sync", &remote], 200, 24);
        terminal.wait_for("Plans for the launch");
        terminal.wait_for("[y/N]");
        terminal.send(answer);
        assert_eq!(terminal.exit_code(), code);
    }
    assert!(objects(&world, &remote).contains("Plans for the launch"));
}
