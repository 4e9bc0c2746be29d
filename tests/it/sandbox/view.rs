//! What a confined program sees, and how the user's `[sandbox]` keys change that.

use std::fs;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;
use std::path::Path;

use super::{SANDBOXES, as_role, break_bubblewrap, fails, works};
use crate::support::{TENON, World, put};

#[test]
fn the_users_keys_open_what_is_closed() {
    let mut world = World::new();
    put(&world.home.join(".aws/credentials"), "dummy");
    put(&world.home.join(".m2/settings.xml"), "");
    let socket = world.root.join("run/dummy.sock");
    let _listener = UnixListener::bind(&socket).unwrap();
    world.env.insert("DEPLOY_TOKEN".into(), "dummy".into());
    let connect = format!("python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect({socket:?})'");
    let scripts = ["cat ~/.aws/credentials", "touch ~/.m2/a", "touch ~/.new/a", "[ \"$DEPLOY_TOKEN\" ]"];
    for tier in SANDBOXES {
        scripts.iter().for_each(|script| fails(&world, tier, script));
    }
    fails(&world, "bubblewrap", &connect);

    let keys = format!("writable = ['~/.m2', '~/.new']\nreadable = ['~/.aws', {socket:?}]\nenv = ['DEPLOY_*']");
    world.write_user("config.toml", format!("[sandbox]\n{keys}"));
    for tier in SANDBOXES {
        scripts.iter().chain([&&*connect]).for_each(|script| _ = works(&world, tier, script));
        fails(&world, tier, "touch ~/.aws/a");
    }
}

#[test]
fn a_project_cannot_open_the_sandbox() {
    let world = World::new();
    world.write(".tenon/config.toml", "[sandbox]\nmode = 'none'\nwritable = ['~']\n");
    world.user_config("auto", "");
    assert_ne!(world.run(&["sandbox", "sh", "-c", "touch ~/a"]).code, 0);
    assert!(!world.home.join("a").exists());
}

#[test]
fn bad_keys_are_refused_with_their_place() {
    let world = World::new();
    for (line, cause) in [
        ("writable = ['build']", "must begin with `/` or `~/`"),
        ("readable = ['$HOME/.aws']", "variables are not expanded"),
        ("env = ['A=b']", "only the variable's name"),
        ("mode = 'docker'", "bubblewrap"),
    ] {
        world.write_user("config.toml", format!("[sandbox]\n{line}\n"));
        let message = world.refused(&["sandbox", "true"]);
        assert!(message.contains(cause) && message.contains("config.toml:2"), "{message}");
    }
}

#[test]
fn a_tier_that_does_not_work_is_an_error_and_auto_takes_the_next() {
    let mut world = World::new();
    break_bubblewrap(&mut world);
    let message = world.refused(&["sandbox", "--mode", "bubblewrap", "true"]);
    assert!(message.contains("does not work here: bwrap: setting up uid map"), "{message}");
    assert!(as_role(&world, "auto", &[], "touch ~/a").stderr.contains("Permission denied"));
}

#[test]
fn a_writer_edits_in_scope_and_in_ignored_paths_beside_bound_ones() {
    let world = World::new();
    for file in ["src/a.js", "src/AGENTS.md", "lib/b.js", "lib/node_modules/m.js", "target/old", "package.json"] {
        world.write(file, "one\n");
    }
    world.write(".gitignore", "node_modules/\ntarget/\ndist/\n");
    world.commit_all();
    let code = |script: &str| as_role(&world, "bubblewrap", &["src/"], script).code;
    let allowed = "sed -i s/one/two/ src/a.js lib/node_modules/m.js target/old; mkdir src/new dist; touch src/new/c.js
        mv src/a.js src/new/; git status --short; git diff --stat; git log --oneline";
    assert_eq!(code(allowed), 0);
    for refused in ["echo >lib/b.js", "touch lib/c.js", "rm package.json", "sed -i s/one/two/ src/AGENTS.md"] {
        assert_ne!(code(refused), 0, "{refused}");
    }
    assert_eq!(world.git(&["status", "--short"]), " D src/a.js\n?? src/new/");
}

#[test]
fn all_may_lie_under_tmp_and_be_reached_through_links() {
    let mut world = World::new();
    let [real, named, other] = [(); 3].map(|()| tempfile::tempdir_in("/tmp").unwrap());
    let (real, link) = (real.path(), named.path().join("link"));
    symlink(real, &link).unwrap();
    put(&real.join("dotfiles/ssh/id"), "dummy");
    put(&real.join("home/notes"), "");
    put(&other.path().join("file"), "");
    symlink("../dotfiles/ssh", real.join("home/.ssh")).unwrap();
    world.git(&["worktree", "add", "-q", real.join("checkout").to_str().unwrap()]);
    let tenon = real.join("tenon");
    fs::hard_link(TENON, &tenon).or_else(|_| fs::copy(TENON, &tenon).map(drop)).unwrap();
    world.env.insert("HOME".into(), link.join("home").to_str().unwrap().to_owned());
    for tier in SANDBOXES {
        let succeeds = |who: &[&str], script: &str| {
            let mut command = world.command(link.join("tenon"));
            command.current_dir(link.join("checkout")).args(["sandbox", "--mode", tier]).args(who);
            command.args(["sh", "-ec", script]).output().unwrap().status.success()
        };
        assert!(
            succeeds(&["--read-only"], "cat README.md ~/notes; git log; git status; touch \"$TMPDIR/a\""),
            "{tier}"
        );
        assert!(succeeds(&[], "touch built; git log"), "{tier}");
        let another = format!("cat {}/file", other.path().display());
        for refused in ["touch a", "touch ~/a", "cat ~/.ssh/id", "cat ../dotfiles/ssh/id", &another] {
            assert!(!succeeds(&["--read-only"], refused), "{tier}: {refused}");
        }
    }
    assert!(Path::new(&real.join("checkout/built")).exists());
}

#[test]
fn git_reads_a_repository_with_large_file_storage() {
    let mut world = World::new();
    world.git(&["lfs", "install"]);
    world.git(&["lfs", "track", "*.bin"]);
    world.write("a.bin", "one");
    world.commit_all();
    world.git(&["worktree", "add", "-q", "../linked"]);
    world.repo = world.root.join("linked");
    for tier in SANDBOXES {
        assert_eq!(
            works(&world, tier, &format!("echo {tier} >a.bin; git diff --name-only; git diff >/dev/null")),
            "a.bin\n"
        );
    }
}
