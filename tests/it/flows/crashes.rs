//! `kill -9` of the server during a whole team's run, approval and landing included.
//! `TENON_CRASHES=all` tries every journal boundary and 500 random moments instead of a few of each.

use std::time::{Duration, Instant};

use super::lead::LEAD_TOOLS;
use super::*;
use crate::support::{is_running, kill, until};

/// The built-in `team` flow. Each stand-in acts on the files alone, so a repeated try does the same.
const EVERY_ROLE: &str = r#"
case $TENON_STEP/$TENON_ROLE in
  */lead) triage_all; call handoff '{"verdict":"pass","summary":"s","artifact":"a"}' ;;
  tests/*) mkdir -p tests; echo 'grep -qx 42 answer' >tests/answer.sh; pass ;;
  build/*) if [ -n "$(listed issues)" ]; then touch tidied; fi; echo 42 >answer; pass ;;
  review/refactorer) if [ -e tidied ]; then pass; else changes 'Tidy up'; fi ;;
  review/architect) call handoff '{"verdict":"changes","summary":"s"}' ;;
  docs/*) mkdir -p docs; echo 'Keep it tidy.' >docs/guide.md; pass ;;
  *) call handoff '{"verdict":"pass","summary":"s","artifact":"a"}' ;;
esac"#;

fn team() -> World {
    let world = World::new();
    // A lead that is cut off between accepting and handing off must not then close what it accepted.
    let tools = format!("{LEAD_TOOLS}triage_all() {{ accept_all; [ ! -e tidied ] || close_all; }}");
    world.stand_in("scripted", &format!("{tools}\n{EVERY_ROLE}"));
    world.write(".tenon/config.toml", "flow = 'team'\n[gates.test]\nrun = 'test ! -e tests || sh tests/answer.sh'");
    world.commit_all();
    world
}

/// Does what a user would until the task has landed, whatever happens to the server. Gives the crashes met.
fn see_through(world: &mut World) -> u32 {
    let (began, mut moved_base, mut crashes) = (Instant::now(), false, 0);
    loop {
        assert!(began.elapsed() < 3 * crate::support::PATIENCE, "{}", world.run(&["log", "t"]).stdout);
        world.run(&["wait", "t"]);
        let Ok(status) = serde_json::from_str::<Value>(&world.run(&["status", "t", "--json"]).stdout) else {
            crashes += u32::from(world.run(&["new", "Answer", "--id", "t"]).code != 0);
            world.env.remove("TENON_CRASH_AT");
            continue;
        };
        let ran = match status["waiting"].as_str().or(status["state"].as_str()).unwrap() {
            "interrupted" => {
                crashes += 1;
                world.run(&["resume", "t"])
            }
            "confirm" => world.run(&["accept", "t"]),
            "sign-off" => world.run(&["approve", "t", "--tree", &tree(&status)]),
            "done" if status["landed"] == true => return crashes,
            "done" => {
                if !std::mem::replace(&mut moved_base, true) {
                    world.write("upstream", "moved\n");
                    world.commit_all();
                }
                world.run(&["land", "t"])
            }
            "running" | "queued" => continue,
            other => panic!("stopped at {other}: {status:#}\n{}", world.ok(&["log", "t"])),
        };
        crashes += u32::from(ran.code != 0);
    }
}

/// The landed tree, the commits, and the handoffs that were accepted. Checks that no process is left.
fn outcome(world: &World) -> (String, String, usize) {
    let log = world.ok(&["log", "t"]);
    let subjects = world.git(&["log", "--topo-order", "--format=%s", "--grep=^Tenon-Task: t$", "main"]);
    assert_eq!(log.matches("the user approved").count(), subjects.lines().count(), "{log}");
    assert_eq!(world.git(&["status", "--porcelain"]), "");
    world.ok(&["stop"]);
    until("every process to end", || processes(world).is_empty().then_some(()));
    (world.git(&["rev-parse", "main^{tree}"]), subjects, log.matches("handed off").count())
}

/// The processes that carry this world's environment.
fn processes(world: &World) -> Vec<u32> {
    let mark = format!("OUT={}\0", world.out.display());
    let pids = std::fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    let marked = |pid: &u32| {
        std::fs::read(format!("/proc/{pid}/environ")).is_ok_and(|it| String::from_utf8_lossy(&it).contains(&mark))
    };
    pids.filter(marked).collect()
}

fn thorough() -> bool {
    std::env::var("TENON_CRASHES").is_ok_and(|amount| amount == "all")
}

#[test]
fn a_crash_at_a_journal_boundary_resumes_to_the_same_result() {
    let mut undisturbed = team();
    assert_eq!(see_through(&mut undisturbed), 0);
    let expected = outcome(&undisturbed);
    assert_eq!(expected.1, "Merge main into tenon/t\ndocs: Answer\nAnswer");
    let records = std::fs::read_to_string(super::journals::journal(&undisturbed, "t")).unwrap().lines().count();
    // Each record but the first has a boundary before it is written and one before its effects begin.
    let boundaries = (1..=2 * (records - 1)).rev().step_by(if thorough() { 1 } else { 23 });
    let (mut runs, mut noticed) = (0, 0);
    for boundary in boundaries {
        let mut world = team();
        world.env.insert("TENON_CRASH_AT".into(), boundary.to_string());
        (runs, noticed) = (runs + 1, noticed + see_through(&mut world).min(1));
        assert_eq!(outcome(&world), expected, "after a crash at boundary {boundary}");
    }
    // A crash just after the record of a wait interrupts nothing, so the user cannot notice it.
    println!("{noticed} of {runs} crashes were noticed");
    assert!(noticed * 2 > runs, "only {noticed} of {runs} runs met a crash");
}

#[test]
fn crashes_at_random_moments_resume_to_the_same_result() {
    let (mut undisturbed, began) = (team(), Instant::now());
    see_through(&mut undisturbed);
    let (run_ms, expected) = (began.elapsed().as_millis() as u64, outcome(&undisturbed));
    let (mut rng, mut left) = (fastrand::Rng::with_seed(1), if thorough() { 500 } else { 12 });
    while left > 0 {
        let mut world = team();
        let lock =
            std::path::Path::new(world.json(&["paths", "--json"])["state"].as_str().unwrap()).join("server.lock");
        let (finish, finished) = std::sync::mpsc::channel::<()>();
        let (rng, left) = (&mut rng, &mut left);
        std::thread::scope(|scope| {
            scope.spawn(move || {
                // Each crash costs a launch or two, and the flow's cap must not be what ends the run.
                for _ in 0..6 {
                    let pause = Duration::from_millis(rng.u64(..run_ms / 3));
                    if finished.recv_timeout(pause) != Err(std::sync::mpsc::RecvTimeoutError::Timeout) {
                        return;
                    }
                    let server = std::fs::read_to_string(&lock).ok().and_then(|it| it.split(' ').next()?.parse().ok());
                    if let Some(pid) = server.filter(|&pid| is_running(pid)) {
                        kill(pid);
                        *left -= 1;
                    }
                }
            });
            see_through(&mut world);
            drop(finish);
        });
        assert_eq!(outcome(&world), expected);
    }
}

#[test]
fn after_a_crash_no_agent_is_left_and_resume_repeats_no_step_and_loses_no_file() {
    let world = World::new();
    world.role("dev", WRITES, SOLVE);
    world.role(
        "docs",
        WRITES,
        "echo $N >>draft; setsid sleep 600 & echo $! >\"$OUT/pid$N\"; [ $N = 3 ] || await never; pass",
    );
    world.project(TEST_GATE, &format!("{BUILD}[[step]]\nid = 'docs'\nrole = 'docs'"));
    world.start("t");
    for crash in ["pid1", "pid2"] {
        world.evidence(crash);
        world.kill_server();
        until("every process to end", || processes(&world).is_empty().then_some(()));
        assert_eq!(world.wait_for("t", "interrupted")["step"], "docs");
        world.ok(&["resume", "t"]);
    }
    assert_eq!(world.git(&["show", &format!("{}:draft", world.approve("t"))]), "1\n2\n3");
    assert_eq!(world.launches(), ["build dev 1", "docs docs 1", "docs docs 1", "docs docs 1"]);
}

#[test]
fn two_restarts_keep_the_step_the_issues_and_the_counters_and_a_truncated_journal_is_kept() {
    let world = World::new();
    world.role(
        "dev",
        WRITES,
        &format!("case $N in 1) {SOLVE};; 2) exit 1;; *) echo >\"$OUT/up$N\"; await never;; esac"),
    );
    world.role("rev", "", "changes 'Tidy up'");
    world.project(TEST_GATE, &format!("{BUILD}{REVIEW}"));
    world.start("t");
    let standing = |launch: &str| {
        world.evidence(launch);
        let status = world.status("t");
        (status["step"].clone(), status["steps"].clone(), world.json(&["issues", "t", "--json"]))
    };
    let before = standing("up3");
    assert_eq!([&before.1[0]["tries"], &before.1[1]["rounds"]], [2, 1]);
    assert_eq!(before.2["issues"][0]["title"], "Tidy up");
    for launch in ["up4", "up5"] {
        world.kill_server();
        world.ok(&["resume", "t"]);
        assert_eq!(standing(launch), before);
    }

    world.kill_server();
    let journal = super::journals::journal(&world, "t");
    let stump = std::fs::read(&journal).unwrap()[..100].to_vec();
    std::fs::write(&journal, &stump).unwrap();
    for _ in 0..2 {
        assert_has(&world.refused(&["resume", "t"]), "damaged at line 1");
        world.ok(&["stop"]);
    }
    assert_eq!(std::fs::read(journal).unwrap(), stump);
}

/// A task `t` whose approving client was killed in the middle of a hook, and its tree.
fn approval_cut_short() -> (World, String) {
    let (world, tree) = at_sign_off();
    let hook = "#!/bin/sh\n[ -e \"$OUT/hook\" ] && exit\necho $$ >\"$OUT/hook\"; exec sleep 600\n";
    world.write_executable(".git/hooks/pre-commit", hook);
    let mut client = world.command(crate::support::TENON).args(["approve", "t", "--tree", &tree]).spawn().unwrap();
    let hook = world.evidence("hook").trim().parse().unwrap();
    client.kill().unwrap();
    client.wait().unwrap();
    kill(hook);
    world.wait_for("t", "interrupted");
    (world, tree)
}

#[test]
fn an_approval_that_was_cut_short_can_be_withdrawn_and_is_checked_anew_when_repeated() {
    let (world, tree) = approval_cut_short();
    std::fs::write(world.worktree("t").join("extra"), "mine\n").unwrap();
    assert_has(&world.refused(&["approve", "t", "--tree", &tree]), "no longer holds");
    let (world, _) = approval_cut_short();
    world.ok(&["reject", "t", "-m", "On second thought"]);
    world.wait_for("t", "sign-off");
    assert_eq!((commits(&world, "t"), cast(&world).as_str()), (0, "dev dev"));
}

#[test]
fn an_approval_outlives_the_client_that_gave_it() {
    let (world, tree) = approval_cut_short();
    world.ok(&["resume", "t"]);
    assert_eq!((commits(&world, "t"), world.git(&["rev-parse", "tenon/t^{tree}"])), (1, tree));
}
