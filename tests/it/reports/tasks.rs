//! Reports on tasks that really ran, with stand-ins.

use crate::support::World;

const RELAY: &str = r#"
[[step]]
id = "explore"
role = "explorer"
[[step]]
id = "build"
role = "builder"
gates = ["test"]
[[step]]
id = "review"
role = "critic"
back = "build"
"#;

#[test]
fn a_task_is_one_page_and_one_row() {
    let world = World::new();
    world.role(
        "explorer",
        "",
        r###"call handoff '{"verdict":"pass","summary":"three places","artifact":"## Goal\n\u001b[2J"}'"###,
    );
    world.role("builder", "writes: [\"**\"]", "echo $N >cart.txt; pass \"attempt $N\"");
    world.role("critic", "", "if [ $N = 1 ]; then changes 'Total is off'; else pass fine; fi");
    world.project("[gates.test]\nrun = 'true'\n", RELAY);
    world.start("cart");
    world.wait_for("cart", "sign-off");
    assert!(world.ok(&["show", "cart"]).contains("- State: waiting (sign-off)"));
    assert!(world.ok(&["report", "--csv"]).ends_with("\ncart,explorer,builder,critic,0,5,0,0.00,false\n"));
    let commit = world.approve("cart");
    world.wait_for("cart", "done");

    let page = world.ok(&["show", "cart"]);
    for expected in [
        "# Task cart: Do the work\n",
        &format!("- Commit: {commit}\n"),
        "| explore | passed | explorer (explorer) | 1 | 0 |",
        "| review | passed | critic (critic) | 1 | 1 |",
        "> three places\n\n> ## Goal\n> <U+001B>[2J",
        "## Design\n\n### explore, try 1",
        "## Work done\n\n### build, try",
        "> attempt 2\n\n- Files: cart.txt",
        "- test: green on tree",
        "- I1 by critic: Total is off [major] (closed",
        "## Tried and dropped\n\n### build, try 1, builder (builder)\n\n> attempt 1",
        "| unknown | unknown | unknown |",
    ] {
        assert!(page.contains(expected), "no {expected:?} in {page}");
    }
    assert!(world.ok(&["report", "--csv"]).ends_with(",true\n"));
    assert!(world.refused(&["show", "../cart"]).contains("there is no task"));
}

#[test]
fn rivals_stand_side_by_side() {
    let world = World::new();
    world.role("builder", "writes: [\"**\"]", "exit 1");
    world.stand_in("brief", "echo one >a.txt; pass 'one file'");
    world.stand_in("wordy", "seq 3 >a.txt; echo more >b.txt; pass 'two files'");
    world.project("[gates.test]\nrun = 'true'\n", "[[step]]\nid = 'build'\nrole = 'builder'\ngates = ['test']\n");
    let created = world.ok(&["new", "Do the work", "--compare", "brief,wordy"]);
    let ids: Vec<&str> = created.split_whitespace().collect();
    ids.iter().for_each(|id| _ = world.wait_for(id, "sign-off"));

    let table = world.ok(&["compare", ids[0]]);
    let rows: Vec<String> = table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    for row in ["agent brief wordy", "gates test green test green", "files 1, +1 -0 2, +4 -0", "tokens unknown unknown"]
    {
        assert!(rows.iter().any(|it| it == row), "no {row:?} in {table}");
    }
    assert_eq!(world.json(&["compare", ids[1], "--json"])[0]["summary"], "two files");
    assert!(world.ok(&["compare", ids[0], "--diff"]).contains("\n-one\n+1\n"));
    world.start("alone");
    assert!(world.refused(&["compare", "alone"]).contains("has no rival"));
}

#[test]
fn a_review_that_wants_changes_is_not_shown_as_passed() {
    for (script, row) in [("changes 'Total is off'", "| review | changes |"), ("pass fine", "| review | passed |")] {
        let world = World::new();
        world.role("critic", "", script);
        world.project("", "review_only = true\n[[step]]\nid = 'review'\nrole = 'critic'\n");
        world.write("cart.txt", "mine\n");
        world.start("cart");
        world.wait_for("cart", "done");
        let page = world.ok(&["show", "cart"]);
        assert!(page.contains(row), "{page}");
    }
}
