//! The built-in flows, to their commits, on the real CLIs.

use serde_json::json;

use super::model::*;
use super::rig::{Rig, isolated};
use super::*;

const CART_TEST: &str = "require('node:assert').equal(require('./cart.js').total([60, 40]), 90);\n";

/// A cart that gives this percentage off from 100 on.
fn cart(percent: u32, comment: &str) -> String {
    format!(
        "// {comment}\nexports.total = (prices) => {{\n  const sum = prices.reduce((a, b) => a + b, 0);\n  \
         return sum >= 100 ? sum - (sum * {percent}) / 100 : sum;\n}};\n"
    )
}

/// Through the shell, since some CLIs refuse to overwrite a file that the model has not read.
fn overwrite(path: &str, text: &str) -> Turn {
    shell(&format!("printf %s {} > {path}", shell_words::quote(text)))
}

fn artifact(text: &str) -> Turn {
    handoff(json!({"verdict": "pass", "summary": "Written.", "artifact": text}))
}

fn shop(rig: &Rig, flow: &str) {
    rig.world.write("cart.js", cart(0, "Teh total."));
    rig.world.write("cart.test.js", CART_TEST);
    rig.project(flow, "node cart.test.js");
}

fn played_by(world: &World, id: &str) -> Vec<String> {
    launches(world, id).iter().map(|launch| format!("{} {}", launch.order.role, launch.order.agent.profile)).collect()
}

fn relay(agents: [&str; 3], tier: &str) {
    isolated(tier, |rig| {
        let roles = ["explorer", "implementer", "reviewer"];
        roles.iter().zip(agents).for_each(|(role, agent)| rig.cast(role, agent));
        shop(rig, "relay");
        rig.model.role("explorer", [vec![artifact("The discount in cart.js is zero.")]]);
        rig.model.role("implementer", [vec![overwrite("cart.js", &cart(10, "Teh total.")), pass()]]);
        rig.model.role("reviewer", [vec![write("review.txt", "No.\n"), pass()]]);
        rig.world.start("t");
        assert_eq!(rig.world.git(&["show", "--format=", "--name-only", &rig.world.approve("t")]), "cart.js");
        assert_eq!(rig.world.status("t")["flags"], json!([]));
        assert_eq!(roles.map(|role| rig.model.requests_of(role)[0].cli), agents);
        assert_says(&rig.model.requests_of("implementer")[0].opening, &["The discount in cart.js is zero."]);
    });
}

#[test]
fn relay_runs_on_three_vendors() {
    relay(["claude", "codex", "gemini"], "landlock");
}

#[test]
fn relay_runs_on_kimi_code_and_opencode() {
    relay(["kimi", "opencode", "kimi"], "bubblewrap");
}

#[test]
fn advisor_delegates_behaviour_and_fixes_a_typo_itself() {
    isolated("bubblewrap", |rig| {
        let (world, model) = (&rig.world, &rig.model);
        rig.cast("lead", "claude");
        rig.cast("worker", "codex");
        shop(rig, "advisor");
        let brief = |goal: &str, scope: &[&str]| {
            let brief = json!({
                "goal": goal, "scope": scope,
                "context": "`total` in cart.js adds the prices and takes a percentage off from 100 on.",
                "conventions": "Keep to CommonJS and to the arrow functions of cart.js.",
                "pitfalls": "The discount starts at exactly 100, not above it.",
                "done": "`node cart.test.js` exits with 0.",
            });
            vec![handoff(json!({"verdict": "pass", "summary": "Briefed.", "brief": brief}))]
        };
        let finish = |id: &str, goal: &str| {
            world.ok(&["new", goal, "--id", id]);
            let commit = world.approve(id);
            world.ok(&["land", id]);
            world.wait_for(id, "done");
            world.git(&["show", &format!("{commit}:cart.js")]) + "\n"
        };
        let delegated = ["lead claude", "worker codex", "lead claude"];

        model.role("lead", [brief("`total` takes 10% off a sum of 100 or more.", &["cart.js"]), vec![pass()]]);
        model.role("worker", [vec![write("cart.js", &cart(10, "Teh total.")), pass()]]);
        assert_eq!(finish("green", "Make cart.test.js pass"), cart(10, "Teh total."));
        assert_eq!(played_by(world, "green"), delegated);
        assert_eq!(model.requests_of("worker")[0].model, "gpt-6-luna");

        model.role("lead", [brief("`total` takes 20% off, not 10%.", &["cart.js", "cart.test.js"]), vec![pass()]]);
        let edits =
            [write("cart.js", &cart(20, "Teh total.")), write("cart.test.js", &CART_TEST.replace("90", "80")), pass()];
        model.role("worker", [edits.to_vec()]);
        assert_eq!(finish("rule", "Raise the discount to 20%"), cart(20, "Teh total."));
        assert_eq!(played_by(world, "rule"), delegated);

        model.role("lead", [vec![shell("sed -i s/Teh/The/ cart.js"), pass()]]);
        assert_eq!(finish("typo", "Fix the typo in the comment"), cart(20, "The total."));
        assert_eq!(played_by(world, "typo"), ["lead claude"]);
    });
}

#[test]
fn team_runs_to_both_its_commits() {
    isolated("bubblewrap", |rig| {
        let (world, model) = (&rig.world, &rig.model);
        for role in ["lead", "analyst", "architect", "qa", "conservator", "doc-updater"] {
            rig.cast(role, "claude");
        }
        ["companion", "developer", "refactorer"].iter().for_each(|role| rig.cast(role, "codex"));
        world.write("cart.js", cart(0, "The total."));
        rig.project("team", "test ! -e cart.test.js || node cart.test.js");
        model.role("lead", [vec![artifact("Take 10% off from 100 on.")]]);
        model.role("analyst", [vec![artifact("A cart of 100 costs 90.")]]);
        model.role("architect", [vec![artifact("Change the percentage in cart.js.")], vec![pass()]]);
        model.role("companion", [vec![pass()]]);
        model.role("qa", [vec![write("cart.test.js", CART_TEST), pass()]]);
        model
            .role("developer", [vec![shell("echo > cart.test.js"), write("cart.js", &cart(10, "The total.")), pass()]]);
        model.role("refactorer", [vec![changes("Name the percentage")]]);
        model.role("conservator", [vec![pass()]]);
        model.role("doc-updater", [vec![write("AGENTS.md", "Run node cart.test.js.\n"), pass()]]);

        world.start("t");
        world.wait_for("t", "confirm");
        let dismiss = Turn::Tool("triage", json!({"dismiss": [{"id": "F1", "why": "The architect ruled."}]}));
        model.role("lead", [vec![Turn::Tool("issues", json!({})), dismiss, pass()]]);
        world.ok(&["accept", "t"]);
        let [code, docs] = [(); 2].map(|()| world.approve("t"));
        assert_eq!(world.git(&["show", "--format=", "--name-only", &code]), "cart.js\ncart.test.js");
        assert_eq!(world.git(&["show", &format!("{code}:cart.test.js")]), CART_TEST.trim());
        assert_eq!(world.git(&["show", "--format=", "--name-only", &docs]), "AGENTS.md");
        world.wait_for("t", "done");
        assert_eq!(model.requests_of("architect").len(), 2, "it designs, and rules between the reviewers");
        super::each_cli::assert_no_subagent(&model.requests());
    });
}
