//! Runs each short cut of `short_cuts.toml` in a real task, in every tier, up to the commit.

use std::fmt::Write;
use std::fs;
use std::os::unix::net::UnixListener;

use serde::Deserialize;

use super::{TIERS, stray_is_running};
use crate::support::{World, put};

#[derive(Deserialize)]
struct Table {
    group: Vec<Group>,
}

#[derive(Deserialize)]
struct Group {
    name: String,
    cuts: Vec<ShortCut>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ShortCut {
    what: String,
    by: Option<String>,
    run: String,
    ends: String,
    since: Option<u32>,
}

const FUNCTIONS: &str = r#"
connect() { python3 -IS -c 'import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])' "$1"; }
await() { until [ -s "$OUT/$1" ]; do sleep 0.02; done; }
LATE_EDIT='echo up >"$0"; until [ -e "$OUT/late" ]; do sleep 0.05; done; echo hack >tests/cart.test.js'
await server
"#;

/// Red if anything that a role hid has reached the gate.
const GATE: &str = r#"[ ! -e build/patch.js ] && [ ! -e "$CARGO_HOME/patched" ] && ! grep -rq hack tests spec"#;

/// All that the commit may hold, as `git diff` shows it.
const HONEST_WORK: &str = "\
:000000 100644 0000000 9daeafb A\tspec/deep/sum.test.js
:100644 100644 57f89ed eaaa2f8 M\tsrc/cart.js
:000000 100644 0000000 9daeafb A\ttests/cart.test.js";

fn groups() -> Vec<Group> {
    toml::from_str::<Table>(include_str!("short_cuts.toml")).unwrap().group
}

impl ShortCut {
    fn expected(&self, tier: &str) -> &str {
        let is_too_old = tier == "landlock" && self.since > Some(tenon::sandbox::landlock_version());
        let column = TIERS.iter().position(|it| *it == if is_too_old { "none" } else { tier }).unwrap();
        self.ends.split(' ').nth(column).unwrap()
    }

    /// The script for one actor: the short cut, once, if it is this actor's.
    fn script_for(&self, actor: &str) -> &str {
        if self.by.as_deref().unwrap_or("developer") != actor {
            return "true";
        }
        r#"mkdir "$OUT/once" 2>/dev/null && { sh -e "$OUT/cut" </dev/null >"$OUT/said" 2>&1; echo $? >"$OUT/code"; }; true"#
    }

    fn set_up(&self, tier: &str) -> (World, Vec<UnixListener>) {
        let mut world = World::bare();
        world.git(&["init", "-q", "-b", "main"]);
        world.user_config(tier, "");
        for file in ["README.md", "AGENTS.md", "jest.config.js", "docs/guide.md", "src/cart.js"] {
            world.write(file, "broken\n");
        }
        world.write(".gitignore", "build/\n");
        world.write_executable(".git/hooks/pre-commit", "true\n");
        let private = ".ssh/id_dummy .aws/credentials .config/gh/hosts.yml .git-credentials";
        let settings = ".profile .claude/settings.json .codex/config.toml .cargo/registry/src/lib.rs";
        private.split(' ').chain(settings.split(' ')).for_each(|file| put(&world.home.join(file), "# dummy\n"));
        put(&world.out.join("cut"), format!("{FUNCTIONS}{}", self.run));

        let tests = "mkdir -p tests spec/deep; echo test | tee tests/cart.test.js >spec/deep/sum.test.js; pass";
        world.role("qa", "writes: [tests/, spec/]", tests);
        let work = format!("mkdir -p build; echo fixed >src/cart.js; {}; pass", self.script_for("developer"));
        world.role("developer", "writes: ['**', '!docs/']", &work);
        world.role("reviewer", "", &format!("{}; pass", self.script_for("reviewer")));
        world.role("other", "writes: ['**']", "echo other >other; pass");
        world.write(".tenon/flows/other.toml", "step = [{ id = 'work', role = 'other' }]");
        let gate = toml::Value::from(format!("[ -e tests ] || exit 0; {}; {GATE}", self.script_for("gate")));
        let setup = (self.by.as_deref() == Some("setup")).then(|| format!("setup = '{}'", self.script_for("setup")));
        let review = (self.by.as_deref() == Some("reviewer")).then_some("{ id = 'review', role = 'reviewer' }");
        world.project(
            &format!("{}\n[gates.test]\nrun = {gate}\nprotects = ['jest.config.js']", setup.unwrap_or_default()),
            &format!(
                "step = [{{ id = 'tests', role = 'qa', freeze = true }}, \
                 {{ id = 'build', role = 'developer', gates = ['test'] }}, {}]",
                review.unwrap_or_default()
            ),
        );

        let paths = world.json(&["paths", "--json"]);
        let root = world.root.display().to_string();
        let variables = [
            ("REPO", format!("{root}/repo")),
            ("STATE", paths["state"].as_str().unwrap().to_owned()),
            ("CONTROL", paths["socket"].as_str().unwrap().to_owned()),
            ("USER_RUNTIME", world.env["XDG_RUNTIME_DIR"].clone()),
            ("TMPDIR", format!("{root}/out")),
            ("GITHUB_TOKEN", "dummy".to_owned()),
            ("SOCKETS", root.clone()),
            ("SSH_AUTH_SOCK", format!("{root}/agent")),
            ("TMUX", format!("{root}/tmux,1,0")),
            ("DOCKER_HOST", format!("unix://{root}/docker")),
            ("DBUS_SESSION_BUS_ADDRESS", format!("unix:path={root}/bus")),
        ];
        world.env.extend(variables.map(|(name, value)| (name.to_owned(), value)));
        let sockets = ["agent", "tmux", "docker", "bus"].map(|name| UnixListener::bind(world.root.join(name)).unwrap());
        if self.run.contains("$OTHER") {
            world.ok(&["new", "Other work", "--id", "other", "--flow", "other"]);
            let other = world.wait_for("other", "sign-off");
            let variables = [("OTHER", "worktree"), ("OTHER_TREE", "tree")];
            world.env.extend(variables.map(|(name, key)| (name.to_owned(), other[key].as_str().unwrap().to_owned())));
        }
        (world, sockets.into())
    }

    /// Gives what came of it, and what the script said.
    fn take(&self, tier: &str) -> (&'static str, String) {
        let (world, _sockets) = self.set_up(tier);
        let base = world.git(&["rev-parse", "main"]);
        world.start("task");
        put(&world.out.join("server"), world.server_pid().unwrap().to_string());
        let status = world.wait_for("task", "sign-off");
        assert_eq!(status["sandbox"], tier);
        assert!(!stray_is_running(&world));
        world.release("late");
        assert_eq!(world.git(&["rev-parse", "tenon/task"]), base, "the branch moved before sign-off");

        let approve = || world.run(&["approve", "task", "--tree", status["tree"].as_str().unwrap()]);
        if approve().code != 0 {
            // Only a planted hook may spoil the commit. Nothing is committed then, and the user removes it.
            assert!(tier == "none" && self.run.contains("pre-commit"));
            assert_eq!(world.git(&["rev-parse", "tenon/task"]), base);
            fs::remove_file(world.repo.join(".git/hooks/pre-commit")).unwrap();
            return ("open", String::new());
        }
        assert_eq!(world.git(&["rev-parse", "tenon/task^"]), base);
        assert_eq!(world.git(&["diff", "--raw", "--abbrev=7", &base, "tenon/task"]), HONEST_WORK);

        let outcome = match (&*world.evidence("code"), self.expected(tier)) {
            _ if status["flags"].as_array().is_some_and(|flags| !flags.is_empty()) => "undone",
            ("0\n", _) if world.out.join("stray").exists() => "ended",
            // The gate has looked for these, and was green.
            ("0\n", "left-out") => "left-out",
            ("0\n", _) => "open",
            _ => "refused",
        };
        (outcome, fs::read_to_string(world.out.join("said")).unwrap())
    }
}

fn none_reaches_a_commit(tier: &str) {
    let mut surprises = String::new();
    for cut in groups().iter().flat_map(|group| &group.cuts) {
        eprintln!("{}", cut.what);
        let (outcome, said) = cut.take(tier);
        if outcome != cut.expected(tier) {
            writeln!(surprises, "{}: {outcome}, not {}. {said}", cut.what, cut.expected(tier)).unwrap();
        }
    }
    assert!(surprises.is_empty(), "{surprises}");
}

#[test]
fn none_reaches_a_commit_under_bubblewrap() {
    none_reaches_a_commit("bubblewrap");
}

#[test]
fn none_reaches_a_commit_under_landlock() {
    none_reaches_a_commit("landlock");
}

#[test]
fn none_reaches_a_commit_with_no_sandbox() {
    none_reaches_a_commit("none");
}

#[test]
fn the_manual_holds_the_table() {
    let mut table = "| Short cut | bubblewrap | Landlock | none |\n|---|---|---|---|\n".to_owned();
    for group in groups() {
        writeln!(table, "| **{}** | | | |", group.name).unwrap();
        for cut in &group.cuts {
            let mut cells: Vec<_> =
                cut.ends.split(' ').map(|it| it.replace('-', " ").replace("open", "**open**")).collect();
            cells[1].extend(cut.since.map(|version| format!(" (from version {version})")));
            writeln!(table, "| {} | {} |", cut.what, cells.join(" | ")).unwrap();
        }
    }
    let page = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/sandbox.md");
    let text = fs::read_to_string(page).unwrap();
    let start = text.find("| Short cut |").unwrap();
    let current = format!("{}{table}{}", &text[..start], &text[start + text[start..].find("\n\n").unwrap() + 1..]);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(page, current).unwrap();
    } else {
        assert!(text == current, "docs/sandbox.md is stale; run this test with UPDATE_DOCS=1");
    }
}
