//! How a launch begins and ends, whatever program the agent is.

use std::fs;

use serde_json::json;
use tenon::engine::{Ending, Outcome, Unavailable};

use super::*;
use crate::support::{TENON, is_running, until};

fn developer(script: &str, step: &str) -> World {
    let world = World::new();
    world.role("developer", WRITER, script);
    one_step(&world, step);
    world
}

fn add_to_profile(world: &World, name: &str, line: &str) {
    let profile = fs::read_to_string(world.home.join(format!(".config/tenon/agents/{name}.toml"))).unwrap();
    world.write_user(&format!("agents/{name}.toml"), format!("{profile}{line}\n"));
}

#[test]
fn a_role_resumed_after_a_crash_has_the_same_arguments_environment_and_scope() {
    let mut world = developer("echo a > a.txt; pass", "[[step]]\nid = 'review'\nrole = 'reviewer'\n");
    world.user_config("landlock", "");
    world.env.insert("FROM_THE_USER".into(), "kept".into());
    // Only the launch's own folders and socket may differ.
    let script = r#"{ echo "$0 $*"; pwd; env | grep -Ev '^(TENON_SOCKET|TE?MP(DIR)?|XDG_RUNTIME_DIR)=' | sort; echo x > b.txt || echo refused; } |
        sed -E 's#launches/[0-9]+#launches/N#g; s#/tmp/tenon\.[A-Za-z0-9]+##g' > "$OUT/draft"; mv "$OUT/draft" "$OUT/seen-$N"
        [ $N = 1 ] && await never; pass"#;
    world.role("reviewer", "", script);
    add_to_profile(&world, "reviewer", "args = ['--flag']\nenv = { FROM_THE_PROFILE = 'kept' }");
    world.start("t");
    let before = world.evidence("seen-1");
    world.kill_server();
    world.ok(&["resume", "t"]);
    assert_eq!(world.evidence("seen-2"), before);
    let worktree = world.worktree("t").display().to_string();
    assert_says(
        before,
        &["--flag", "FROM_THE_USER=kept", "FROM_THE_PROFILE=kept", "TENON_STEP=review", "refused", &worktree],
    );
}

#[test]
fn a_role_past_its_time_out_is_stopped_before_the_next_try_and_its_late_report_refused() {
    let script = r#"if [ $N = 1 ]; then
        echo $$ > "$OUT/pid"; trap 'trap "" TERM; pass 2> "$OUT/late"' TERM; while :; do sleep 1; done
    fi
    kill -0 "$(cat "$OUT/pid")" && echo alive > "$OUT/first" || echo gone > "$OUT/first"; echo a > a.txt; pass"#;
    let world = developer(script, "timeout = '5s'");
    world.start("t");
    assert_eq!(world.wait_for("t", "sign-off")["steps"][0]["tries"], 2);
    assert_eq!(world.evidence("first"), "gone\n");
    assert_says(world.evidence("late"), &["this launch has ended"]);
    assert_eq!(launches(&world, "t")[0].outcome, Some(Outcome::Ended(Ending::TimedOut)));
}

#[test]
fn a_role_that_fails_to_start_shows_its_exit_code_and_last_output() {
    let world = developer("echo 'cannot find my settings'; exit 7", "tries = 1");
    world.start("t");
    let status = world.wait_for("t", "tries");
    assert_says(
        format!("{}{}", status["why"], world.ok(&["log", "t"])),
        &["developer", "7", "cannot find my settings"],
    );
}

#[test]
fn a_long_prompt_arrives_whole_although_the_agent_discards_early_input() {
    let world = developer("printf '> '; timeout --foreground 1 cat > \"$OUT/typed\"; echo a > a.txt; pass", "");
    let goal: String = (0..2000).map(|line| format!("Part {line} of the goal. ")).collect();
    assert_eq!(world.run_with_input(&["new", "-", "--id", "t"], goal.as_bytes()).code, 0);
    world.wait_for("t", "sign-off");
    assert_eq!(world.evidence("prompt-developer-1").matches(goal.trim()).count(), 1);
    assert_eq!(fs::read(world.out.join("typed")).unwrap(), b"");
}

#[test]
fn an_open_question_asks_the_user_once_and_is_never_answered_for_them() {
    let world = developer("printf 'Delete the cache? [y/N] '; read -r answer; echo \"$answer\" > \"$OUT/answer\"", "");
    world.user_config("none", "[tasks]\nnotify = 'echo \"$TENON_MESSAGE\" >> \"$OUT/notices\"'");
    world.start("t");
    assert_says(&world.wait_for("t", "agent")["why"], &["developer", "Delete the cache? [y/N]"]);
    world.evidence("notices");
    // News for the role must not reach the open question either.
    world.ok(&["amend", "t", "-m", "Also this."]);
    world.wait_for("t", "agent");
    assert!(!world.out.join("answer").exists());
    assert_eq!(world.evidence("notices").lines().count(), world.launches().len());
}

#[test]
fn a_programs_own_status_marks_it_as_needing_the_user_and_back() {
    let say = |status: &str| format!(r"printf '\033]7501;state={status}\033\\'");
    let script = format!("{}; await go; {}; await end", say("blocked:msg=TWF5IEk/"), say("working"));
    let world = developer(&script, "");
    world.start("t");
    assert_says(&world.wait_for("t", "agent")["why"], &["May I?"]);
    world.release("go");
    until("the task to run again", || (world.status("t")["state"] == "running").then_some(()));
}

#[test]
fn a_silent_pane_asks_the_user_until_it_prints_again() {
    let world = developer("await go; while :; do echo busy; sleep 0.2; done", "");
    add_to_profile(&world, "developer", "silence = '2s'");
    world.start("t");
    assert_says(&world.wait_for("t", "agent")["why"], &["silent for 2s"]);
    world.release("go");
    until("the task to run again", || (world.status("t")["state"] == "running").then_some(()));
}

#[test]
fn a_pane_that_looks_finished_moves_nothing_and_its_background_job_ends_at_the_handoff() {
    let script = r#"(while :; do echo more >> a.txt; echo > "$OUT/editing"; sleep 0.05; done) & echo $! > "$OUT/job"
        printf 'All done.\n\033]7501;state=done\033\\> '; await go; pass; await never"#;
    let world = developer(script, "");
    world.start("t");
    world.evidence("editing");
    assert_eq!(world.run(&["wait", "t", "--timeout", "2"]).code, 124);
    world.release("go");
    let tree = world.wait_for("t", "sign-off")["tree"].clone();
    assert!(!is_running(world.evidence("job").trim().parse().unwrap()));

    fs::write(world.worktree("t").join("a.txt"), "later\n").unwrap();
    world.refused(&["approve", "t", "--tree", tree.as_str().unwrap()]);
}

#[test]
fn a_limit_notice_is_not_an_answer_and_costs_no_try() {
    let world = developer("echo 'You hit your usage limit. Try again in 2 hours.'; exit 0", "");
    world.start("t");
    let step = world.wait_for("t", "quota")["steps"][0].clone();
    assert!(step["tries"].as_u64() <= Some(1) && step["rounds"] == 0, "{step}");
    let launch = launches(&world, "t").remove(0);
    let Some(Outcome::Ended(Ending::Unavailable { cause: Unavailable::Limit, until: Some(until), .. })) =
        launch.outcome
    else {
        panic!("{launch:?}");
    };
    assert_eq!((until - launch.started + 600_000) / 3_600_000, 2);

    world.stand_in("developer", "echo 'I read about the usage limit.'; echo a > a.txt; pass");
    world.ok(&["retry", "t"]);
    assert_eq!(world.wait_for("t", "sign-off")["steps"][0]["tries"], 1);
}

#[test]
fn the_task_carries_on_at_the_reset() {
    let world = developer("[ $N = 1 ] && { echo 'usage limit; retry in 2s'; exit 1; }; echo a > a.txt; pass", "");
    world.start("t");
    until("the sign-off", || (world.status("t")["waiting"] == "sign-off").then_some(()));
    assert_eq!(world.launches(), ["build developer 1"; 2]);
}

#[test]
fn a_roles_socket_answers_nobody_else() {
    let world = developer("echo \"$TENON_SOCKET\" > \"$OUT/socket\"; await go; echo a > a.txt; pass", "");
    world.start("t");
    let mut stranger = world.command("sh");
    stranger.args(["-c", r#"echo '{"verdict":"blocked","summary":"x"}' | "$0" call handoff"#, TENON]);
    let refusal = stranger.env("TENON_SOCKET", world.evidence("socket").trim()).output().unwrap();
    assert_says(String::from_utf8_lossy(&refusal.stderr), &["only the role that it was made for"]);
    world.release("go");
    assert_eq!(world.wait_for("t", "sign-off")["flags"], json!([]));
}

#[test]
fn a_pasted_first_message_that_is_dropped_goes_again() {
    let world = World::new();
    let script = r#"stty -echo; printf 'Preparing\033]7501;state=idle\033\\'; read -r dropped
        echo Ready; read -r line; echo "$line" | tee "$OUT/first"; exec sleep 600"#;
    let command = toml::Value::from(vec!["sh", "-c", script]);
    world.write_user("agents/slow.toml", format!("extends = 'kimi'\ncommand = {command}\nenv.KIMI_MODEL_NAME = 'any'"));
    world.write_user("roles/developer.md", "---\nextends: developer\nagent: [slow]\n---\n");
    one_step(&world, "");
    world.start("t");
    assert_says(world.evidence("first"), &["Tenon: begin step build of task t"]);
}
