//! `config.toml`, and what holds for every kind of file.

use std::fs;

use serde_json::json;

use super::{TEST_GATE, assert_has, plan, project};
use crate::support::World;

#[test]
fn each_mistake_in_the_config_is_marked_and_explained() {
    let world = project();
    for (text, expected) in [
        ("flwo = \"pair\"", "config.toml:1:1: unknown key `flwo`; did you mean `flow`?"),
        ("flow = \"piar\"", "config.toml:1:8: unknown flow `piar`; did you mean `pair`?"),
        ("flow = \"../../x\"", "`../../x` cannot be a name"),
        ("[gate.test]\nrun = \"x\"", ":1:2: unknown key `gate`; did you mean `gates`?"),
        ("[gates]\ntest = \"npm test\"", "with `run = \"COMMAND\"` under it"),
        ("[gates.test]\nrun = \"x\"\nprotect = [\"a\"]", ":3:1: unknown key `protect`; did you mean `protects`?"),
        ("[gates.test]\nRun = \"x\"", "did you mean `run`?"),
        ("[gates.test]\nrun = \" \"", ":2:7: gate `test`: `run` is empty"),
        ("[gates.test]\nrun = \"x\"\ntimeout = 600", "such as \"90s\" or \"10m\""),
        ("[gates.test]\nrun = \"x\"\ntimeout = \"0s\"", "above zero"),
        ("[gates.test]\nrun = \"x\"\nprotects = [\"a\", \"b[\"]", ":3:18: `b[` is not a path pattern"),
        ("[gates.test]\nrun = \"x\"\nforbid = \"y\"", "only one of"),
        ("[gates.test]\ntimeout = \"1m\"", "it needs `run`, `forbid` or `require`"),
        ("[gates.x]\nforbid = '(a'", ":2:10: gate `x`: not a regular expression: unclosed group"),
        ("[memory]\nredact = [\"\\bacme-[0-9]+\"]", "`\\b` is a backspace; use single quotes"),
        ("[gates.x]\nforbid = \"\\bTODO\"", "use single quotes"),
        ("[gates.x]\nforbid = 'a'\non = \"artefact\"", "unknown value `artefact`; did you mean `artifact`?"),
        ("[gates.\"../x\"]\nrun = \"x\"", "`../x` cannot be a name"),
        ("flow\u{a0}= \"pair\"", "an invisible U+00A0"),
        ("setup = 'npm\u{a0}ci'", ":1:9: the command has a no-break space"),
        ("[gates.test]\nrun = 'npm\u{a0}test'", "gate `test`: the command has a no-break space"),
        ("```toml\nflow = 'pair'\n```", "remove the lines of ```"),
        ("flow = “pair”", "curly quotes"),
        ("# 가나다\nsetup = \"가\" x", "config.toml:2:13:"),
    ] {
        world.write(".tenon/config.toml", text);
        assert_has(&world.refused(&["check"]), &[expected, " | ", "^"]);
    }
    world.write(".tenon/config.toml", "[gates.test]\nrun = \"grep '10\u{a0}€' prices\"");
    world.ok(&["check"]);
}

#[test]
fn the_project_overrides_the_user_by_name() {
    let world = project();
    world.write_user(
        "config.toml",
        "flow = \"solo\"\nsetup = \"mine\"\n[gates.test]\nrun = \"a\"\n[gates.b]\nrun = \"b\"",
    );
    let default = &world.json(&["check", "--json"])["flows"][0];
    assert_eq!((&default["flow"]["name"], &default["setup"]), (&json!("solo"), &json!("mine")));
    assert_eq!(default["gates"]["test"]["command"]["run"], "true");
    assert_eq!(default["gates"]["b"]["command"]["run"], "b");

    let text = || plan(&world, "solo")["roles"]["developer"]["text"].clone();
    world.write_user("roles/developer.md", "---\n---\nThe user's.");
    assert_eq!(text(), "The user's.");
    world.write(".tenon/roles/developer.md", "---\n---\nThe project's.");
    assert_eq!(text(), "The project's.");
}

#[test]
fn a_file_that_cannot_be_read_never_falls_back_to_the_built_in() {
    let world = project();
    let flow = world.repo.join(".tenon/flows/pair.toml");
    fs::create_dir_all(&flow).unwrap();
    assert_has(&world.refused(&["check"]), &["pair.toml: it is not a file"]);
    fs::remove_dir(&flow).unwrap();
    std::os::unix::fs::symlink("gone", &flow).unwrap();
    assert_has(&world.refused(&["check"]), &["cannot read", "pair.toml"]);
    fs::remove_file(&flow).unwrap();
    fs::write(&flow, "#".repeat((2 << 20) + 1)).unwrap();
    assert_has(&world.refused(&["check"]), &["over the limit of 2 MiB"]);
    fs::remove_file(&flow).unwrap();
    world.ok(&["check"]);
}

#[test]
fn files_saved_on_windows_give_the_same_plan() {
    let world = project();
    let files = [
        (".tenon/config.toml", "[gates.test]\nrun = '''\ncd 폴더\nmake\n'''\n"),
        (".tenon/flows/f.toml", "[[step]]\nid = \"만들기\"\nrole = \"r\"\ngates = [\"test\"]\n"),
        (".tenon/roles/r.md", "---\nwrites:\n  - \"**\"\n  - \"!tests/\"\n---\nOne.\nTwo.\n"),
    ];
    files.iter().for_each(|(path, text)| world.write(path, text));
    let clean = plan(&world, "f");
    files.iter().for_each(|(path, text)| world.write(path, format!("\u{feff}\r\n{}", text.replace('\n', "\r\n"))));
    assert_eq!(plan(&world, "f"), clean);

    for other in [TEST_GATE.encode_utf16().flat_map(u16::to_le_bytes).collect(), b"# caf\xe9\n".to_vec()] {
        world.write(".tenon/config.toml", other);
        assert_has(
            &world.refused(&["check"]),
            &["config.toml: line 1 is not UTF-8 text; save it with the encoding UTF-8"],
        );
    }
}

#[test]
fn a_profile_a_theme_and_a_layout_saved_on_windows_are_read_to_their_last_line() {
    for (path, good, wrong) in [
        ("agents/mine.toml", "command = ['x']\nsilence = '5m'\n", "'5m'"),
        ("themes/mine.toml", "[styles]\nbad = 'red'\n", "'red'"),
        ("layouts/mine.toml", "[[column]]\npanels = ['pane']\n", "'pane'"),
    ] {
        let world = project();
        let save = |text: &str| world.write_user(path, format!("\u{feff}{}", text.replace('\n', "\r\n")));
        save(good);
        assert_eq!(world.run(&["check"]).stderr, "No errors.\n");
        save(&good.replace(wrong, "'nonsense'"));
        assert_has(&world.refused(&["check"]), &[&format!("{path}:2:")]);
    }
}

#[test]
fn check_warns_of_files_and_gates_that_nothing_uses() {
    let world = project();
    assert_eq!(world.run(&["check"]).stderr, "No errors.\n");
    world.write(".tenon/config.toml", format!("{TEST_GATE}[gates.lint]\nrun = \"true\""));
    for stray in ["roles/mine.txt", "flow/mine.toml", "config.yaml"] {
        world.write(&format!(".tenon/{stray}"), "");
    }
    let ran = world.run(&["check"]);
    assert_eq!(ran.code, 0);
    let expected = ["mine.txt is not read", "did you mean `flows`?", "did you mean `config.toml`?", "gate `lint`"];
    assert_has(&ran.stderr, &expected);
}

#[test]
fn a_misspelt_key_or_a_cap_in_words_stops_a_task_and_leaves_nothing_behind() {
    let world = World::new();
    let flow = "[[step]]\nid = \"build\"\nrole = \"dev\"\ntries = 3\n";
    world.project(TEST_GATE, flow);
    world.role("dev", "write: [src/]", "pass");
    let start = || world.refused(&["new", "Do it"]);
    assert_has(&start(), &["roles/dev.md:4:1: unknown key `write`; did you mean `writes`?"]);
    world.role("dev", "writes: [src/]", "pass");
    world.write(".tenon/flows/test.toml", flow.replace('3', "\"three\""));
    assert_has(&start(), &["flows/test.toml:4:9: ", "expected a whole number", "tries = \"three\""]);
    world.write(".tenon/flows/test.toml", flow);
    world.user_config("none", "readble = []");
    assert_has(&start(), &["tenon/config.toml:4:1: unknown key `readble`; did you mean `readable`?"]);

    assert_eq!(world.git(&["for-each-ref", "--format=%(refname)"]), "refs/heads/main");
    assert!(!world.home.join(".local").exists() && world.server_pid().is_none());
    world.user_config("none", "");
    world.start("a");
    world.wait_for("a", "done");
}

#[test]
fn a_project_cannot_set_what_only_the_user_may() {
    let world = World::new();
    world.user_config("landlock", "");
    world.role("dev", "", "pass");
    let config = "[sandbox]\nmode = \"none\"\n[tasks]\nnotify = \"touch $OUT/notified\"";
    world.write(".tenon/themes/dark.toml", "not TOML");
    world.write(".tenon/agents/dev.toml", "command = [\"false\"]");
    world.project(config, "[[step]]\nid = \"look\"\nrole = \"dev\"\n");
    let expected = ["[sandbox] in ", "[tasks] in ", ".tenon/agents is ignored: it counts in the user's config only"];
    assert_has(&world.run(&["check"]).stderr, &[".tenon/themes is ignored", "No errors."]);
    assert_has(&world.run(&["new", "Look", "--id", "a"]).stderr, &expected);
    assert_eq!(world.wait_for("a", "done")["sandbox"], "landlock");
    world.ok(&["stop"]);
    assert!(!world.out.join("notified").exists());
}

#[test]
fn check_reads_the_users_other_files_too() {
    for (path, text, expected) in [
        ("agents/mine.toml", "comand = [\"x\"]", "did you mean `command`?"),
        ("agents/mine.toml", "command = [\"x\"]\nrate_limit = ''", "matches every screen"),
        ("themes/mine.toml", "inherit = \"dark\"", "did you mean `inherits`?"),
        ("layouts/mine.toml", "[[column]]\npanels = [\"pain\"]", "did you mean `pane`?"),
        ("config.toml", "[ui]\nthem = \"dark\"", "did you mean `theme`?"),
    ] {
        let world = project();
        world.write_user(path, text);
        assert_has(&world.refused(&["check"]), &[path, expected]);
    }
}
