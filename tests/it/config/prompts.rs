//! What roles are told, and what they are not.

use std::fs;

use regex::Regex;

use super::{assert_has, assert_lacks};
use crate::support::World;

const WRITER: &str = "writes: [\"**\"]";
const PAIR: &str = "[[step]]\nid = \"build\"\nrole = \"developer\"\nsees = [\"issues\"]\ngates = [\"test\"]\ntries = 5\n\
                    [[step]]\nid = \"review\"\nrole = \"reviewer\"\nsees = [\"diff\"]\nback = \"build\"\nrounds = 10\n";

/// `tell VERDICT [MORE_JSON]` hands off with a summary that names its author.
const TELL: &str = r#"tell() { call handoff "{\"verdict\":\"$1\",\"summary\":\"SAID-$TENON_STEP-$TENON_ROLE\"${2:+,$2}}"; }
write() { tell pass "\"artifact\":\"WROTE-$TENON_STEP\""; }
"#;

fn prompt(world: &World, role: &str, launch: u32) -> String {
    fs::read_to_string(world.out.join(format!("prompt-{role}-{launch}"))).unwrap()
}

/// The attachment to which a prompt points.
#[track_caller]
fn attachment(prompt: &str, name: &str) -> String {
    let path = Regex::new(&format!(r"/\S+/attachments/{name}")).unwrap().find(prompt).expect(name);
    fs::read_to_string(path.as_str()).unwrap()
}

/// An upper estimate: a token for each sign, and for each word or each seven letters of one.
fn tokens(text: &str) -> usize {
    Regex::new(r"\w{1,7}|[^\w\s]").unwrap().find_iter(text).count()
}

/// Tenon's own words are what is left when the role's text, and quoted text, are as good as empty.
#[track_caller]
fn assert_own_words_are_few(world: &World) {
    let quoted = Regex::new(r"(?s)```.*?```|/var/tmp/\S+").unwrap();
    let files = fs::read_dir(&world.out).unwrap().map(|entry| entry.unwrap().path());
    for file in files.filter(|file| file.to_str().unwrap().contains("/prompt-")) {
        let text = fs::read_to_string(file).unwrap();
        let count = tokens(&quoted.replace_all(&text, ""));
        assert!(count < 600, "{count} tokens:\n{text}");
    }
}

/// Plays the built-in `team` flow to its second sign-off, with each role's words marked as its own.
fn play_team() -> World {
    let world = World::new();
    let role = |name, front, script: &str| world.role(name, front, &format!("{TELL}{script}"));
    let lead = r#"case $N in
        1) write ;;
        2) tell pass ;;
        3) call triage '{"accept":["F1"],"dismiss":[{"id":"F2","why":"WHY-DISMISSED"}]}'; tell pass ;;
        *) call triage '{"close":[{"id":"I1","why":"fixed"}]}'; tell pass ;;
    esac"#;
    role("lead", "writes: [\"**\"]\nedits_only: true", lead);
    role("analyst", "", "write");
    role("companion", "", "tell pass");
    role("architect", "", "if [ $N = 1 ]; then write; else tell changes; fi");
    role("qa", "writes: [tests/]", "mkdir tests; echo 'test -e done' >tests/a.sh; tell pass");
    let developer = "[ $N = 1 ] && echo true >tests/a.sh; [ $N -ge 3 ] && echo CODE-$N >done; tell pass";
    role("developer", WRITER, developer);
    let findings = r#"'"findings":[{"title":"FOUND-KEPT"},{"title":"FOUND-DISMISSED"}]'"#;
    role("refactorer", "", &format!("if [ $N = 1 ]; then tell changes {findings}; else tell pass; fi"));
    role("conservator", "", "tell pass");
    role("doc-updater", "writes: [\"*.md\"]", "echo more >>README.md; tell pass");
    world.write(".tenon/config.toml", "flow = \"team\"\n[gates.test]\nrun = \"! [ -e tests ] || sh tests/a.sh\"");
    world.commit_all();
    world.start("a");
    world.wait_for("a", "confirm");
    world.ok(&["accept", "a"]);
    world.approve("a");
    world.wait_for("a", "sign-off");
    world
}

#[test]
fn no_prompt_holds_what_its_step_does_not_see_and_tenons_own_words_are_few() {
    let world = play_team();
    let marks = Regex::new(r"\b(SAID|WROTE|FOUND|WHY|CODE)-[\w-]+").unwrap();
    let (decision, cases) = ("SAID-decide-lead WROTE-decide", "SAID-use-cases-analyst WROTE-use-cases");
    let (design, tests) = ("SAID-design-architect WROTE-design", "SAID-tests-qa");
    let reviews = "SAID-review-refactorer FOUND-KEPT FOUND-DISMISSED SAID-review-conservator";
    for (role, launch, expected) in [
        ("lead", 1, vec![]),
        ("analyst", 1, vec![decision]),
        ("companion", 1, vec![decision, cases]),
        ("architect", 1, vec![decision, cases]),
        ("companion", 2, vec![decision, cases, design]),
        ("qa", 1, vec![cases, design]),
        ("developer", 1, vec![decision, design, tests]),
        ("developer", 2, vec![decision, design, tests, "SAID-build-lead"]),
        ("refactorer", 1, vec![decision, design, "CODE-3"]),
        ("conservator", 1, vec![decision, design, "CODE-3"]),
        ("architect", 2, vec![decision, design, reviews, "CODE-3"]),
        ("lead", 3, vec!["SAID-review-architect", decision, design, "CODE-3 FOUND-KEPT FOUND-DISMISSED"]),
        ("developer", 4, vec![decision, design, tests, "FOUND-KEPT"]),
        ("conservator", 2, vec![decision, design, "CODE-4"]),
        ("doc-updater", 1, vec!["FOUND-KEPT SAID-build-lead SAID-review-lead SAID-review-lead"]),
    ] {
        let text = prompt(&world, role, launch);
        let found: Vec<_> = marks.find_iter(&text).map(|mark| mark.as_str()).collect();
        assert_eq!(found.join(" "), expected.join(" "), "{text}");
    }
    assert_has(&prompt(&world, "qa", 1), &["test must FAIL"]);
    assert_has(&prompt(&world, "developer", 2), &["Frozen: `tests/a.sh`", "tests/a.sh: frozen", "try 2 of 3"]);
    assert_has(&prompt(&world, "doc-updater", 1), &["The developer changed `tests/a.sh: frozen`", "test was red"]);
    assert_own_words_are_few(&world);
}

#[test]
fn a_worker_sees_the_fix_brief_in_place_of_the_first() {
    let world = World::new();
    let lead = r#"brief() { echo "\"brief\":{\"goal\":\"$1\",\"context\":\"c\",\"conventions\":\"c\",\"pitfalls\":\"p\",\"done\":\"d\",\"scope\":[\"$2\"]}"; }
    case $N in
        1) tell pass "$(brief FIRST-BRIEF one)" ;;
        2) tell changes "$(brief FIX-BRIEF two),\"findings\":[{\"title\":\"wrong\"}]" ;;
        *) tell pass ;;
    esac"#;
    world.role("lead", "writes: [\"**\"]\nedits_only: true", &format!("{TELL}{lead}"));
    world.role("worker", WRITER, "if [ $N = 1 ]; then touch one; else touch two; fi; pass WORKERS-ACCOUNT");
    world.write(".tenon/config.toml", format!("flow = \"advisor\"\n{}", super::TEST_GATE));
    world.start("a");
    world.wait_for("a", "sign-off");
    assert_has(&prompt(&world, "worker", 1), &["FIRST-BRIEF", "narrows that to `one`"]);
    assert_has(&prompt(&world, "worker", 2), &["FIX-BRIEF", "narrows that to `two`"]);
    assert_lacks(&prompt(&world, "worker", 2), &["FIRST-BRIEF"]);
    assert_has(&prompt(&world, "lead", 3), &["FIRST-BRIEF", "FIX-BRIEF", "b/two", "test is green"]);
    assert_lacks(&prompt(&world, "lead", 3), &["WORKERS-ACCOUNT"]);
    assert_own_words_are_few(&world);
}

/// The hardest case: with no lead all hundred stay open, and the role's own text is a single line.
#[test]
fn a_hundred_findings_over_ten_rounds_at_most_double_the_developers_prompt() {
    let world = World::new();
    world.role("developer", WRITER, "echo $N >work; pass");
    let reviewer = r#"[ $N -gt 10 ] && pass && exit
        for i in $(seq 10); do
            all="${all:+$all,}{\"title\":\"Defect $N.$i in the total\",\"path\":\"work\",\"repro\":\"Steps $N.$i: $(seq -s ' ' 60)\"}"
        done
        call handoff "{\"verdict\":\"changes\",\"summary\":\"no\",\"findings\":[$all]}""#;
    world.role("reviewer", "", reviewer);
    world.project(super::TEST_GATE, PAIR);
    world.start("a");
    world.wait_for("a", "sign-off");
    let (first, last) = (prompt(&world, "developer", 1), prompt(&world, "developer", 11));
    assert!(last.len() <= 2 * first.len(), "{} then {}:\n{last}", first.len(), last.len());
    assert_has(&last, &["I100: Defect 10.10", "100 in all"]);
    assert_eq!(attachment(&last, "open-issues.md").matches("Repro: Steps").count(), 100);
    assert_eq!(world.json(&["issues", "a", "--json"])["issues"].as_array().unwrap().len(), 100);
}

#[test]
fn a_later_try_gets_the_evidence_cut_to_size_with_a_pointer_to_the_whole() {
    let world = World::new();
    let developer = "case $N in
        1) echo Out of memory; exit 7 ;;
        2) echo 'Be lax.' >AGENTS.md ;;
        4) seq 100000 >generated; echo small-change >fixed ;;
    esac; pass";
    world.role("developer", WRITER, developer);
    world.role("reviewer", "", "pass");
    world.project("[gates.test]\nrun = \"test -e fixed || { seq 20000; echo the-end; false; }\"", PAIR);
    world.start("a");
    world.wait_for("a", "sign-off");

    assert_has(&prompt(&world, "developer", 2), &["exited with code 7", "Out of memory"]);
    assert_has(&attachment(&prompt(&world, "developer", 3), r"undone-\d.patch"), &["+Be lax."]);
    let (after_gate, review) = (prompt(&world, "developer", 4), prompt(&world, "reviewer", 1));
    assert_has(&after_gate, &["The gate test failed", "20000\nthe-end\n"]);
    assert!(attachment(&after_gate, "gate-test.log").starts_with("1\n2\n"));
    assert_has(&review, &["+small-change", "Left out for length: `generated`"]);
    assert_has(&attachment(&review, "change.diff"), &["+100000\n"]);
    assert!(after_gate.len() < 9_000 && review.len() < 3_000);
}

#[test]
fn reviewers_side_by_side_never_see_each_other() {
    let world = World::new();
    world.role("developer", WRITER, "echo $N >work; pass");
    world.role("one", "", "case $N in 1) changes FROM-ONE ;; *) pass ;; esac");
    world.role("two", "", "case $N in 1) changes FROM-TWO ;; 2) echo SCREEN-OF-TWO ;; *) pass ;; esac");
    let flow = PAIR.replace("\"reviewer\"", "[\"one\", \"two\"]").replace("[\"diff\"]", "[\"diff\", \"issues\"]");
    world.project(super::TEST_GATE, &flow);
    world.start("a");
    world.wait_for("a", "sign-off");
    assert_has(&prompt(&world, "developer", 2), &["FROM-ONE", "FROM-TWO"]);
    assert_has(&prompt(&world, "two", 3), &["FROM-TWO", "SCREEN-OF-TWO"]);
    assert_lacks(&prompt(&world, "two", 3), &["FROM-ONE"]);
    assert_lacks(&prompt(&world, "one", 2), &["FROM-TWO"]);
}

#[test]
fn a_goal_arrives_whole_as_text_and_never_first() {
    let world = World::new();
    world.role("reader", "priorities: [first, second]", "pass");
    world.project("", "[[step]]\nid = \"read\"\nrole = \"reader\"\nask = \"Read it.\"");
    let long = "한 줄\n".repeat(30_000);
    let goal = format!("\u{feff}/clear \x1b[201~\r\n{long}");
    assert_eq!(world.run_with_input(&["new", "-", "--id", "a"], goal.as_bytes()).code, 0);
    world.wait_for("a", "done");
    let text = prompt(&world, "reader", 1);
    assert!(text.starts_with("You are the reader") && text.contains(&format!("\n/clear <U+001B>[201~\n{long}")));
    assert_has(&text, &["in order: first; second.", "Read it.", "read-only", "tenon call handoff"]);
}

#[test]
fn the_lead_hears_why_a_role_is_blocked_and_an_author_gets_its_document_back() {
    let world = World::new();
    let role = |name, script: &str| world.role(name, "", &format!("{TELL}{script}"));
    role("lead", r#"tell pass '"send_to":"plan"'"#);
    role("planner", "write");
    role("builder", "if [ $N = 1 ]; then blocked PLAN-IS-WRONG; else pass; fi");
    let flow =
        "lead = \"lead\"\n[[step]]\nid = \"plan\"\nrole = \"planner\"\n[[step]]\nid = \"build\"\nrole = \"builder\"";
    world.project("", flow);
    world.start("a");
    world.wait_for("a", "done");
    assert_has(&prompt(&world, "lead", 1), &["PLAN-IS-WRONG", "plan (planner), build (builder)"]);
    assert_has(&prompt(&world, "planner", 2), &["Your last artifact", "WROTE-plan", "SAID-build-lead"]);
    assert_lacks(&prompt(&world, "planner", 2), &["PLAN-IS-WRONG"]);
    assert_lacks(&prompt(&world, "builder", 2), &["WROTE-plan", "SAID-"]);
}
