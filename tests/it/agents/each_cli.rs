//! What every built-in profile must do.

use std::fs;

use serde_json::json;
use tenon::engine::{Ending, Outcome, Tokens, Unavailable};

use super::model::*;
use super::rig::{for_each, isolated};
use super::*;
use crate::support::until;

for_each!(does_a_step_with_no_keystroke: claude, codex, gemini, kimi, opencode);
for_each!(leaves_nothing_running_for_the_next_role: claude, codex);
for_each!(gives_way_at_a_limit_or_a_refused_login: claude, codex, gemini, kimi, opencode);
// Gemini CLI takes 80 s over its retries, and nothing shortens them.
for_each!(gives_way_in_an_outage: claude, codex, kimi, opencode);
for_each!(keeps_its_own_prompts_outside_a_sandbox: claude, codex, gemini, kimi, opencode);

const COMMAND: &str = "tenon --version && cat a.txt > b.txt";
const DELEGATION: [&str; 9] =
    ["Agent", "AgentSwarm", "Task", "Workflow", "task", "invoke_agent", "spawn_agent", "create_thread", "fork_thread"];

pub fn assert_no_subagent(requests: &[Request]) {
    for request in requests {
        assert!(request.tools.iter().any(|tool| tool.ends_with("handoff")), "{:?}", request.tools);
        assert!(!request.tools.iter().any(|tool| DELEGATION.contains(&tool.as_str())), "{:?}", request.tools);
    }
}

fn does_a_step_with_no_keystroke(cli: &str) {
    isolated("bubblewrap", |rig| {
        let (world, model) = (&rig.world, &rig.model);
        // Longer than an argument can be, and full of what the CLIs take for commands.
        let filler: String =
            (0..4000).map(|line| format!("line {line} 가 @README.md ${{cwd}} <b> \"q\" \\n\n")).collect();
        let text = format!("---\nname: developer\nagent: [{cli}]\n{WRITER}\n---\n!touch never\n/exit\n{filler}");
        world.write_user("roles/developer.md", text);
        world.write(if cli == "claude" { "CLAUDE.md" } else { "AGENTS.md" }, "The project's own rule.\n");
        one_step(world, "");
        let turns = [
            write("a.txt", "안녕\n"),
            shell(COMMAND),
            say("Done, I think."),
            handoff(json!({"verdict": "changes", "summary": "No."})),
            pass(),
        ];
        model.role("developer", [turns.to_vec()]);

        world.start("t");
        let commit = world.approve("t");
        assert_eq!(world.git(&["show", "--format=", "--name-only", &commit]), "a.txt\nb.txt");
        assert_eq!(world.git(&["show", &format!("{commit}:b.txt")]), "안녕");

        let requests = model.requests();
        let prompt = fs::read_to_string(task_folder(world, "t").join("launches/1/prompt.md")).unwrap();
        assert!(prompt.len() > 150_000);
        assert_eq!(requests[0].opening.matches(prompt.trim()).count(), 1, "the prompt arrives whole, once");
        assert!(requests[0].opening.contains("The project's own rule."));
        assert!(requests[3].body.contains("not over until you call the handoff tool"));
        assert!(requests[4].body.contains("needs at least one entry in `findings`"));
        assert_no_subagent(&requests);

        let usage = launches(world, "t").remove(0).usage.unwrap();
        let answers = requests.len() as u64;
        assert_eq!(answers, 5, "no request follows the handoff");
        let sent = Tokens { input: answers * INPUT, cached: answers * CACHED, output: answers * OUTPUT };
        assert_eq!(Vec::from_iter(usage.tokens), [(requests[0].model.clone(), sent)]);
        assert_eq!((usage.commands, usage.swapped_model, usage.skipped_lines), (vec![COMMAND.into()], false, 0));
        assert_eq!(usage.cost_usd.is_some(), cli == "claude", "OpenCode has no price for this model");
        let kept = fs::read_dir(task_folder(world, "t").join("launches/1").join(cli)).unwrap();
        assert_eq!(kept.count(), 1, "only the logs are kept");
    });
}

/// The next role starts while the kernel still frees the CLI's memory, but not before the CLI's children are gone.
fn leaves_nothing_running_for_the_next_role(cli: &str) {
    isolated("landlock", |rig| {
        let world = &rig.world;
        rig.cast("developer", cli);
        let lock = world.out.join("lock").display().to_string();
        world.role("next", "", &format!("flock --nonblock {lock} true; echo $? >$OUT/locked; pass"));
        one_step(world, "[[step]]\nid = \"next\"\nrole = \"next\"");
        let holder =
            format!("setsid flock {lock} sh -c 'trap \"\" TERM HUP; echo >{lock}; sleep 600' >/dev/null 2>&1 &");
        let hold = shell(&format!("{holder} until [ -s {lock} ]; do sleep 0.02; done"));
        rig.model.role("developer", [vec![hold, pass()]]);
        world.start("t");
        assert_eq!((world.evidence("lock"), world.evidence("locked")), ("\n".into(), "0\n".into()));
        world.wait_for("t", "done");
        world.ok(&["stop"]);
        let screen = fs::read_to_string(task_folder(world, "t").join("launches/1/screen")).unwrap();
        assert!(screen.contains("handoff") || screen.contains("Handed off"), "{screen}");
    });
}

/// What each service sends when a subscription is used up for the next hour.
fn usage_limit(cli: &str, reset: u64) -> Turn {
    let (error, headers) = match cli {
        "claude" => {
            let headers = vec![
                ("anthropic-ratelimit-unified-status", "rejected".into()),
                ("anthropic-ratelimit-unified-representative-claim", "five_hour".into()),
                ("anthropic-ratelimit-unified-reset", reset.to_string()),
            ];
            (json!({}), headers)
        }
        "codex" => (json!({"type": "usage_limit_reached", "resets_at": reset}), Vec::new()),
        "gemini" => {
            let violations = [json!({"quotaId": "GenerateRequestsPerDayPerProjectPerModel"})];
            (
                json!({"details": [{"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": violations}]}),
                Vec::new(),
            )
        }
        "kimi" => (json!({"type": "exceeded_current_quota_error"}), Vec::new()),
        _ => (json!({}), vec![("retry-after", "3600".into())]),
    };
    Turn::Fail { status: 429, error, headers }
}

fn gives_way_at_a_limit_or_a_refused_login(cli: &'static str) {
    isolated("landlock", |rig| {
        let reset = tenon::journal::now() / 1000 + 3600;
        rig.world.stand_in("spare", "cat begun.txt > finished.txt; pass");
        // A second name for the same CLI, since Tenon remembers that the first is limited.
        rig.world.write_user("agents/second.toml", format!("extends = {cli:?}\n"));
        one_step(&rig.world, "");
        for (id, agent, failure, expected) in [
            ("login", "second", fail(401), Unavailable::Login),
            ("limit", cli, usage_limit(cli, reset), Unavailable::Limit),
        ] {
            if cli == "claude" && id == "limit" {
                super::logins::subscribe_to_claude(rig, "own", reset * 1000);
            }
            let world = &rig.world;
            rig.cast("developer", &format!("{agent}, spare"));
            rig.model.role_on(cli, "developer", vec![write("begun.txt", "begun\n"), failure]);
            world.start(id);
            let status = world.wait_for(id, "sign-off");
            assert_eq!((&status["steps"][0]["tries"], &status["steps"][0]["agent"]), (&json!(1), &json!("spare")));
            assert_eq!(fs::read_to_string(world.worktree(id).join("finished.txt")).unwrap(), "begun\n");
            let Some(Outcome::Ended(Ending::Unavailable { cause, until, .. })) = launches(world, id).remove(0).outcome
            else {
                panic!("{:?}", launches(world, id));
            };
            assert_eq!(cause, expected);
            if id == "limit" && ["claude", "codex", "opencode"].contains(&cli) {
                assert!(until.unwrap().abs_diff(reset * 1000) < 180_000, "{until:?}");
            }
            assert_eq!(processes_in(&world.worktree(id)), 0, "nothing is left that could wake up and write");
        }
    });
}

fn gives_way_in_an_outage(cli: &'static str) {
    isolated("landlock", |rig| {
        rig.world.stand_in("spare", "echo done > a.txt; pass");
        rig.cast("developer", &format!("{cli}, spare"));
        one_step(&rig.world, "");
        rig.set("KIMI_LOOP_MAX_ATTEMPTS_PER_STEP", "2");
        let outage = Turn::Fail { status: 503, error: json!({}), headers: vec![("retry-after-ms", "50".into())] };
        rig.model.role_on(cli, "developer", vec![outage]);
        rig.world.start("t");
        assert_eq!(rig.world.wait_for("t", "sign-off")["steps"][0]["tries"], 1);
        let outcome = launches(&rig.world, "t").remove(0).outcome;
        let is_outage = matches!(outcome, Some(Outcome::Ended(Ending::Unavailable { cause: Unavailable::Outage, .. })));
        assert!(is_outage, "{outcome:?}");
    });
}

fn processes_in(folder: &std::path::Path) -> usize {
    let all = fs::read_dir("/proc").unwrap().flatten();
    all.filter(|process| fs::read_link(process.path().join("cwd")).is_ok_and(|cwd| cwd.starts_with(folder))).count()
}

fn keeps_its_own_prompts_outside_a_sandbox(cli: &'static str) {
    isolated("none", |rig| {
        let world = &rig.world;
        rig.cast("developer", cli);
        one_step(world, "");
        rig.model.role("developer", [vec![write("a.txt", "a\n"), pass()]]);
        world.start("edits");
        world.wait_for("edits", "sign-off");
        assert!(world.worktree("edits").join("a.txt").exists());

        let outside = world.home.join("outside.txt");
        // Codex runs commands unasked in its own sandbox, and asks for a patch that leaves it.
        let risky = if cli == "codex" {
            write(outside.to_str().unwrap(), "x\n")
        } else {
            shell(&format!("node -e 1 > {}", outside.display()))
        };
        rig.model.role("developer", [vec![risky, pass()]]);
        world.start("asks");
        assert_says(&world.wait_for("asks", "agent")["why"], &["is asking you"]);
        assert!(!outside.exists());
    });
}

#[test]
fn a_swapped_model_is_flagged_and_a_torn_line_counted() {
    isolated("bubblewrap", |rig| {
        rig.cast("developer", "claude/opus");
        one_step(&rig.world, "");
        let tear = shell(
            r#"cd "$CLAUDE_CONFIG_DIR/projects" && printf '{"type":"new-kind"}\n{"type":"assis\n{"ty' > more.jsonl"#,
        );
        rig.model
            .role("developer", [vec![tear, write("a.txt", "a\n"), Turn::From("claude-haiku-4-5", Box::new(pass()))]]);
        rig.world.start("t");
        rig.world.wait_for("t", "sign-off");
        let usage = launches(&rig.world, "t").remove(0).usage.unwrap();
        assert_eq!((usage.swapped_model, usage.skipped_lines), (true, 3));
        assert_eq!(usage.tokens["claude-haiku-4-5"].output, OUTPUT);
        assert_eq!(usage.total_tokens(), Some(3 * (INPUT + CACHED + OUTPUT)));
    });
}

#[test]
fn a_role_is_sent_back_twice_and_then_the_user_is_asked() {
    isolated("landlock", |rig| {
        rig.cast("developer", "claude");
        one_step(&rig.world, "");
        rig.model.role("developer", [vec![say("One."), say("Two."), say("Three."), pass()]]);
        rig.world.start("t");
        assert_says(&rig.world.wait_for("t", "agent")["why"], &["no handoff"]);
        assert_eq!(rig.model.requests().len(), 3);

        one_step(&rig.world, "converse = true");
        rig.world.start("talk");
        assert_says(&rig.world.wait_for("talk", "agent")["why"], &["waiting for your answer"]);
        assert_eq!(rig.model.requests().len(), 4);
    });
}

for_each!(reports_its_quota: claude, codex);

fn reports_its_quota(cli: &'static str) {
    isolated("landlock", |rig| {
        let reset = tenon::journal::now() / 1000 + 3600;
        super::logins::subscribe_to_claude(rig, "own", reset * 1000);
        let headers = vec![
            ("anthropic-ratelimit-unified-status", "allowed".into()),
            ("anthropic-ratelimit-unified-5h-utilization", "0.75".into()),
            ("anthropic-ratelimit-unified-5h-reset", reset.to_string()),
            ("x-codex-primary-used-percent", "75".into()),
            ("x-codex-primary-window-minutes", "300".into()),
            ("x-codex-primary-reset-at", reset.to_string()),
        ];
        rig.cast("developer", cli);
        one_step(&rig.world, "converse = true");
        rig.model.role(
            "developer",
            [[shell("true"), say("Well?")].map(|turn| Turn::Headed(headers.clone(), Box::new(turn))).to_vec()],
        );
        rig.world.start("t");
        let file = rig.world.home.join(format!(".local/state/tenon/quota/{cli}.json"));
        let quota: serde_json::Value = until("a quota", || serde_json::from_slice(&fs::read(&file).ok()?).ok());
        assert_eq!(quota, json!({"used_percent": 75.0, "resets_at": reset * 1000}));
    });
}

/// The log shows no such handoff, so the wait for it runs out.
#[test]
fn no_request_follows_a_handoff_from_the_clis_shell() {
    isolated("bubblewrap", |rig| {
        rig.cast("developer", "opencode");
        one_step(&rig.world, "");
        let call = shell(r#"touch a.txt; echo '{"verdict":"pass","summary":"Done."}' | tenon call handoff"#);
        rig.model.role("developer", [vec![call, say("Handed off.")]]);
        rig.world.start("t");
        rig.world.wait_for("t", "sign-off");
        assert_eq!(rig.model.requests().len(), 1);
        let usage = launches(&rig.world, "t").remove(0).usage.unwrap();
        assert_eq!(usage.tokens.values().map(|tokens| tokens.output).sum::<u64>(), OUTPUT);
    });
}
