use super::*;

/// Shell functions for a lead: `inbox` and `open` list ids, `accept_all` and `close_all` act on them.
pub const LEAD_TOOLS: &str = r#"
listed() { call issues '{}' | python3 -c "import json,sys; print(*(e['id'] for e in json.load(sys.stdin)['$1'] if e.get('state') != 'closed'))"; }
accept_all() { for id in $(listed inbox); do call triage "{\"accept\":[\"$id\"]}"; done; }
close_all() { for id in $(listed issues); do call triage "{\"close\":[{\"id\":\"$id\",\"why\":\"fixed\"}]}"; done; }
triage_all() { if [ -n "$(listed inbox)" ]; then accept_all; else close_all; fi; }
"#;

const ONE_FINDING: &str = "if [ $N = 1 ]; then changes 'REVIEWER-WORDS'; else pass; fi";

fn team(lead: &str, dev: &str, rev: &str) -> World {
    let world = World::new();
    world.role("boss", "writes: ['**']\nedits_only: true", &format!("{LEAD_TOOLS}{lead}"));
    world.role("qa", "writes: ['tests/']", "mkdir -p tests; echo $N >tests/spec; pass");
    world.role("dev", WRITES, dev);
    world.role("rev", "", rev);
    world.project(TEST_GATE, &format!("lead = 'boss'\n{BUILD}{REVIEW}"));
    world
}

fn tests_first(world: &World) {
    let tests = "[[step]]\nid = 'tests'\nrole = 'qa'\ngates = ['!test']\nfreeze = true\n";
    world.project(TEST_GATE, &format!("lead = 'boss'\n{tests}{BUILD}{REVIEW}"));
}

#[test]
fn the_lead_owns_the_list_cannot_leave_an_inbox_and_closes_issues_before_sign_off() {
    let meddle = r#"call triage '{"add":[{"title":"Mine"}]}' 2>>"$OUT/meddling";"#;
    let lead = r#"[ $N != 1 ] || pass 2>"$OUT/early"; triage_all; pass"#;
    let world = team(lead, &format!("{meddle} {SOLVE}"), &format!("{meddle} {ONE_FINDING}"));
    world.start("t");
    assert_eq!(world.wait_for("t", "sign-off")["open_issues"], 0);
    assert_eq!(cast(&world), "dev rev boss dev rev boss");
    assert_has(&world.evidence("early"), "the inbox still holds F1");
    assert_eq!(world.evidence("meddling").matches("has no `triage` tool").count(), 4);
    assert_eq!(world.json(&["issues", "t", "--json"])["issues"].as_array().unwrap().len(), 1);
}

#[test]
fn dismissing_every_finding_passes_the_review_and_the_user_may_overrule() {
    let lead = r#"call triage '{"dismiss":[{"id":"F1","why":"A matter of taste"}]}'; pass"#;
    let world = team(lead, SOLVE, ONE_FINDING);
    world.start("t");
    world.wait_for("t", "sign-off");
    assert_eq!(cast(&world), "dev rev boss");
    assert_has(&world.ok(&["issues", "t"]), "A matter of taste");
    assert_has(&world.refused(&["triage", "t", "--accept", "F1,F9"]), "no `F9`");
    assert_eq!(world.status("t")["open_issues"], 0);
    world.ok(&["triage", "t", "--accept", "F1"]);
    assert_eq!(world.status("t")["open_issues"], 1);
    assert_eq!(world.run_with_input(&["triage", "t"], br#"{"close":[{"id":"I1","why":"Later"}]}"#).code, 0);
    assert_eq!(world.status("t")["open_issues"], 0);
}

#[test]
fn a_developer_is_not_shown_dismissed_findings() {
    let rev = r#"[ $N = 1 ] || { pass; exit; }
        call handoff '{"verdict":"changes","summary":"REVIEWER-WORDS","findings":[{"title":"KEPT"},{"title":"DROPPED"}]}'"#;
    let lead = r#"call triage '{"accept":["F1"],"dismiss":[{"id":"F2","why":"no"}]}' || close_all; pass"#;
    let world = team(lead, &format!("call issues '{{}}' >\"$OUT/seen\"; {SOLVE}"), rev);
    world.start("t");
    world.wait_for("t", "sign-off");
    for seen in [prompt(&world, "dev", 2), world.evidence("seen")] {
        assert!(seen.contains("KEPT") && !seen.contains("DROPPED") && !seen.contains("REVIEWER-WORDS"), "{seen}");
    }
}

#[test]
fn closing_five_issues_in_the_same_words_is_no_stall() {
    let findings = (1..=5).map(|n| format!(r#"{{"title":"Defect {n}"}}"#)).collect::<Vec<_>>().join(",");
    let rev = format!(
        r#"[ $N = 1 ] || {{ pass; exit; }}; call handoff '{{"verdict":"changes","summary":"x","findings":[{findings}]}}'"#
    );
    let world = team("triage_all; pass", SOLVE, &rev);
    world.start("t");
    assert_eq!(world.wait_for("t", "sign-off")["open_issues"], 0);
    assert_eq!(world.ok(&["log", "t"]).matches("closed by boss: fixed").count(), 5);
}

#[test]
fn touching_frozen_tests_goes_to_the_lead_who_can_have_them_reopened() {
    let lead = r#"call handoff '{"verdict":"pass","summary":"The spec is wrong","send_to":"tests"}'"#;
    let world = team(lead, "", "pass");
    world.role("dev", "writes: ['**']", &format!("[ $N != 1 ] || echo weak >tests/spec; {SOLVE}"));
    tests_first(&world);
    world.start("t");
    let status = world.wait_for("t", "sign-off");
    assert_eq!(cast(&world), "qa dev boss qa dev rev");
    assert_eq!((&status["flags"][0]["role"], &status["flags"][0]["paths"][0]), (&"dev".into(), &"tests/spec".into()));
    assert_has(&prompt(&world, "boss", 1), "tests/spec");
    assert_has(&prompt(&world, "qa", 2), "The spec is wrong");
    assert_eq!(world.git(&["show", &format!("{}:tests/spec", tree(&status))]), "2");
}

#[test]
fn the_lead_cannot_give_a_step_more_tries_than_it_has() {
    let lead = r#"call handoff '{"verdict":"pass","summary":"Again","send_to":"build"}'"#;
    let world = team(lead, "blocked 'No'", "pass");
    world.start("t");
    world.wait_for("t", "tries");
    assert_eq!(cast(&world), "dev boss dev boss dev boss");
}

#[test]
fn a_lead_that_never_hands_off_has_tries_too() {
    let world = team("true", SOLVE, ONE_FINDING);
    world.start("t");
    assert_has(world.wait_for("t", "tries")["why"].as_str().unwrap(), "boss failed 3 of 3 tries");
}

#[test]
fn feedback_goes_through_the_lead_who_may_fix_a_trifle_but_not_create_a_file() {
    let lead = "accept_all; close_all; echo 'A scratch project!' >README.md; [ $N != 1 ] || touch new; pass";
    let world = team(lead, SOLVE, "pass");
    world.start("t");
    world.wait_for("t", "sign-off");
    world.ok(&["reject", "t", "-m", "Punctuation"]);
    let status = world.wait_for("t", "sign-off");
    assert_eq!(cast(&world), "dev rev boss boss");
    assert_eq!(status["flags"][0]["paths"][0], "new");
    assert_eq!(status["gates"][0]["tree"], status["tree"]);
    assert_eq!(world.git(&["diff", "--name-only", "main", &tree(&status)]), "README.md\nanswer");
}

#[test]
fn a_lead_that_breaks_a_gate_goes_again() {
    let world = team("accept_all; close_all; echo $((40 + N)) >answer; pass", SOLVE, "pass");
    world.start("t");
    world.wait_for("t", "sign-off");
    world.ok(&["reject", "t", "-m", "Tidy it"]);
    world.wait_for("t", "sign-off");
    assert_has(&prompt(&world, "boss", 2), "WRONG-ANSWER\n");
}

#[test]
fn the_user_can_talk_to_the_lead_while_a_role_works() {
    let lead = r#"call triage '{"add":[{"title":"From our talk"}]}'; echo up >"$OUT/talking"; await bye; pass"#;
    let world = team(lead, &format!("echo $$ >\"$OUT/pid\"; await go; {SOLVE}"), "pass");
    world.start("t");
    let pid = world.evidence("pid").trim().parse().unwrap();
    world.ok(&["talk", "t"]);
    world.evidence("talking");
    assert_has(&world.refused(&["talk", "t"]), "already running");
    assert!(crate::support::is_running(pid));
    assert_eq!((&world.status("t")["state"], &world.status("t")["open_issues"]), (&"running".into(), &1.into()));
}

fn advisor(boss: &str) -> World {
    let world = team(boss, SOLVE, "pass");
    let brief = "[[step]]\nid = 'brief'\nrole = 'boss'\nneeds = ['brief']\nconfirm = true\n";
    world.project(TEST_GATE, &format!("lead = 'boss'\n{brief}{}", BUILD.replace("'issues'", "'brief'")));
    world
}

pub fn brief(scope: &str) -> String {
    format!(
        r#"{{"goal":"Write {scope}","context":"c","conventions":"c","pitfalls":"p","done":"d","scope":["{scope}"]}}"#
    )
}

#[test]
fn a_brief_needs_every_part_is_confirmed_and_narrows_the_scope() {
    let hand_off = |brief: &str| format!(r#"call handoff '{{"verdict":"pass","summary":"s","brief":{brief}}}'"#);
    let lacking = [brief("answer").replace(r#""pitfalls":"p","#, ""), brief("answer").replace(r#":"d""#, r#":" ""#)];
    let refused = lacking
        .iter()
        .chain([&brief("AGENTS.md")])
        .map(|it| hand_off(it) + " 2>>\"$OUT/refusals\"\n")
        .collect::<String>();
    let world = advisor(&format!("{refused}{}", hand_off(&brief("answer"))));
    world.role("dev", WRITES, &format!("[ $N != 1 ] || touch stray; {SOLVE}"));
    world.start("t");
    world.wait_for("t", "confirm");
    for it in ["missing field `pitfalls`", "`done` is empty", "the brief is blocked"] {
        assert_has(&world.evidence("refusals"), it);
    }
    world.ok(&["reject", "t", "-m", "Say more"]);
    world.wait_for("t", "confirm");
    assert_has(&prompt(&world, "boss", 2), "Say more");
    world.ok(&["accept", "t"]);
    assert_eq!(world.wait_for("t", "sign-off")["flags"][0]["paths"][0], "stray");
}

#[test]
fn a_lead_that_makes_the_change_itself_delegates_nothing_and_still_faces_the_gates() {
    let world = advisor("echo typo >>README.md; pass");
    world.start("t");
    world.wait_for("t", "gate");
    assert_eq!(cast(&world), "boss");
}

#[test]
fn what_the_lead_writes_while_it_talks_reaches_nothing() {
    for tier in ["none", "bubblewrap"] {
        let world = team("touch AGENTS.md; git diff --name-only HEAD >\"$OUT/seen\"; pass", SOLVE, "pass");
        world.user_config(tier, "");
        world.start("t");
        let reviewed = tree(&world.wait_for("t", "sign-off"));
        world.ok(&["talk", "t"]);
        assert_eq!(world.evidence("seen"), "answer\n");
        world.ok(&["approve", "t", "--tree", &reviewed]);
    }
}

#[test]
fn the_lead_cannot_reopen_what_the_user_closed() {
    let world = team(r#"call triage '{"accept":["I1"]}' 2>"$OUT/refusal"; pass"#, SOLVE, "pass");
    world.start("t");
    world.wait_for("t", "sign-off");
    world.ok(&["triage", "t", "--add", "Mine", "--close", "I1", "-m", "Not now"]);
    world.ok(&["talk", "t"]);
    assert_has(&world.evidence("refusal"), "only the user can undo that");
    world.ok(&["triage", "t", "--accept", "I1"]);
}

#[test]
fn what_the_user_adds_to_a_freezing_step_is_frozen_too() {
    let world = team("pass", "", "pass");
    world.role("qa", "writes: ['tests/']", "blocked 'No idea'");
    world.role("dev", "writes: ['**']", &format!("[ $N != 1 ] || echo weak >tests/mine; {SOLVE}"));
    world.project(TEST_GATE, &format!("[[step]]\nid = 'tests'\nrole = 'qa'\nfreeze = true\n{BUILD}"));
    world.start("t");
    world.wait_for("t", "blocked");
    crate::support::put(&world.worktree("t").join("tests/mine"), "strict\n");
    world.ok(&["accept", "t"]);
    assert_eq!(world.wait_for("t", "sign-off")["flags"][0]["paths"][0], "tests/mine");
}

#[test]
fn only_the_author_of_a_brief_can_widen_its_scope() {
    let hand_off = |verdict: &str, scope: &str| {
        format!(
            r#"call handoff '{{"verdict":"{verdict}","summary":"s","findings":[{{"title":"x"}}],"brief":{}}}'"#,
            brief(scope)
        )
    };
    for (reviewer, flags) in [("rev", 1), ("planner", 0)] {
        let world = World::new();
        let review =
            format!("if [ -e \"$OUT/back\" ]; then pass; else touch \"$OUT/back\"; {}; fi", hand_off("changes", "**"));
        world.role("planner", "", &format!("if [ $N = 1 ]; then {}; else {review}; fi", hand_off("pass", "answer")));
        world.role("rev", "", &review);
        world.role("dev", WRITES, &format!("[ $N != 2 ] || touch stray; {SOLVE}"));
        let (build, review) = (BUILD.replace("'issues'", "'plan'"), REVIEW.replace("'rev'", &format!("'{reviewer}'")));
        world.project(TEST_GATE, &format!("[[step]]\nid = 'plan'\nrole = 'planner'\n{build}{review}"));
        world.start("t");
        assert_eq!(world.wait_for("t", "sign-off")["flags"].as_array().unwrap().len(), flags);
    }
}
