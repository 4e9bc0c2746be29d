use super::*;

const LIMITED: &str = "echo first >draft; echo 'You have hit your usage limit.'";

fn two_agents(first: &str, second: &str) -> World {
    let world = solo("");
    world.stand_in("first", first);
    world.stand_in("second", second);
    world.write_user("roles/dev.md", format!("---\nname: dev\nagent: [first, second]\n{WRITES}\n---\nBuild.\n"));
    world
}

#[test]
fn a_limit_gives_the_step_and_its_files_to_the_next_agent_at_no_cost() {
    let world = two_agents(LIMITED, &format!("test -e draft && {{ {SOLVE}; }}"));
    world.start("t");
    let step = &world.wait_for("t", "sign-off")["steps"][0];
    assert_eq!((&step["tries"], &step["agent"]), (&1.into(), &"second".into()));
}

#[test]
fn poor_work_never_causes_a_switch() {
    let world = two_agents("echo 0 >answer; pass 'I hit my usage limit'", SOLVE);
    world.start("t");
    assert_eq!(world.wait_for("t", "tries")["steps"][0]["agent"], "first");
}

#[test]
fn with_no_agent_left_the_task_waits_on_quota_until_retry() {
    let world = two_agents(&format!("if [ $N = 3 ]; then {SOLVE}; else {LIMITED}; fi"), LIMITED);
    world.start("t");
    assert_eq!(world.wait_for("t", "quota")["steps"][0]["tries"], 1);
    world.ok(&["retry", "t"]);
    world.wait_for("t", "sign-off");
    assert_eq!(world.launches(), ["build dev 1"; 3]);
}

#[test]
fn by_default_a_reviewer_is_from_another_vendor_than_the_writer() {
    let world = World::new();
    for profile in ["first", "second"] {
        world.stand_in(profile, &format!("if [ $TENON_ROLE = dev ]; then {SOLVE}; else pass; fi"));
    }
    world.write_user("roles/dev.md", format!("---\nname: dev\n{WRITES}\n---\nBuild.\n"));
    world.write_user("roles/rev.md", "---\nname: rev\n---\nReview.\n");
    world.project(TEST_GATE, &format!("{BUILD}{REVIEW}"));
    world.start("t");
    let steps = &world.wait_for("t", "sign-off")["steps"];
    assert_eq!((&steps[0]["agent"], &steps[1]["agent"]), (&"first".into(), &"second".into()));
}
