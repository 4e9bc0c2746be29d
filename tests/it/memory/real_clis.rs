//! Logs that the real Claude Code and Codex write, against the scripted model.

use super::{found, objects, store};
use crate::agents::model::{Turn, mark, pass, say, shell};
use crate::agents::rig::isolated;
use crate::support::World;

/// Says something in Korean, and runs a command that prints a secret from `.env`.
fn turns(last: Turn) -> Vec<Turn> {
    vec![shell("echo 출력-$((6 * 7)); cut -d= -f2 .env"), say("반올림은 마지막에 한 번만 합니다"), last]
}

#[track_caller]
fn assert_both_are_found(world: &World, texts: &[&str]) {
    for text in texts.iter().chain(&["반올림은 마지막에", "cut -d=", "출력-42", "[redacted]"]) {
        let ids = found(world, text);
        let by = |cli: &str| ids.iter().filter(|id| id.contains("/sessions/") && id.contains(cli)).count();
        assert_eq!((by("-claude-"), by("-codex-")), (1, 1), "{text}: {}", objects(world, &store(world)));
    }
    assert!(!objects(world, &store(world)).contains("purple-otter"));
}

#[test]
fn the_users_own_sessions_are_found_and_another_repositorys_are_not() {
    isolated("none", |rig| {
        let url = rig.model.url.clone();
        rig.set("ANTHROPIC_BASE_URL", &url);
        rig.set("ANTHROPIC_AUTH_TOKEN", "dummy");
        let (world, other) = (&rig.world, rig.world.root.join("repo-two"));
        world.git(&["init", "-q", other.to_str().unwrap()]);
        world.write(".env", "VENDOR=purple-otter\n");
        rig.model.role("ours", [turns(say("끝"))]);
        rig.model.role("theirs", [vec![say("Another project's business")]]);
        for (folder, part) in [(&world.repo, "ours"), (&other, "theirs")] {
            let prompt = format!("{}\n장바구니 합계를 고쳐 주세요", mark(part));
            let claude = ["claude", "-p", "--permission-mode", "dontAsk", "--allowedTools", "Bash"];
            for argv in [&claude[..], &["codex", "exec", "-s", "danger-full-access"]] {
                let ran =
                    world.command(argv[0]).args(&argv[1..]).args(["--", &prompt]).current_dir(folder).output().unwrap();
                assert!(ran.status.success(), "{argv:?}: {ran:?}");
            }
        }
        let ingested = world.json(&["memory", "ingest", "--json"]);
        assert_eq!((ingested["sessions"].as_u64(), ingested["skipped_lines"].as_u64()), (Some(2), Some(0)));
        assert_both_are_found(world, &["장바구니 합계"]);
        assert_eq!(found(world, "business"), [""; 0]);
    });
}

#[test]
fn the_roles_sessions_go_in_when_their_task_ends() {
    isolated("bubblewrap", |rig| {
        let world = &rig.world;
        world.user_config("bubblewrap", "[memory]\nenabled = true\n");
        let mut flow = String::new();
        for cli in ["claude", "codex"] {
            let role = format!("---\nname: {cli}\nagent: [{cli}]\nwrites: [\"**\"]\n---\nLook around.\n");
            world.write_user(&format!("roles/{cli}.md"), role);
            rig.model.role(cli, [turns(pass())]);
            flow += &format!("[[step]]\nid = '{cli}'\nrole = '{cli}'\n");
        }
        world.write(".env", "VENDOR=purple-otter\n");
        world.project("", &flow);
        world.start("cart");
        world.wait_for("cart", "done");
        crate::support::until("both sessions", || (found(world, "출력-42").len() == 2).then_some(()));
        assert_both_are_found(world, &["Task cart, launch"]);
    });
}
