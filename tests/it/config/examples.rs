//! Every fenced block of the manual: commands are run as a reader would type them, and files are loaded.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use alacritty_terminal::term::TermMode;
use regex::Regex;

use super::manual::pages;
use super::{TEST_GATE, assert_has};
use crate::agents::rig::isolated;
use crate::support::{FOCUS_KEY, Manner, Sshd, TENON, Terminal, World, put};

const FILES: [&str; 3] = ["toml", "markdown", "gitignore"];
const REFERENCE: &str = "docs/commands.md";
/// Its examples run the real agent CLIs.
const MEMORY: &str = "docs/memory.md";
/// `.ci/run` builds, installs and tests the project, and plays the installed demo.
const LEFT_TO_CI: [&str; 3] = ["cargo run --release -- demo ", "cargo install --locked --path . ", "scripts/test "];

/// The language and the text of each fenced block.
fn blocks(page: &str) -> Vec<(String, String)> {
    let fence = Regex::new(r"(?ms)^ *(?:```|~~~)([^\n]*)\n(.*?)^ *(?:```|~~~)").unwrap();
    fence.captures_iter(page).map(|it| (it[1].to_owned(), it[2].to_owned())).collect()
}

fn blocks_in(languages: &[&str], page: &str) -> Vec<String> {
    blocks(page).into_iter().filter(|(language, _)| languages.contains(&language.as_str())).map(|it| it.1).collect()
}

/// The shell examples of each page, and of each command's help, under that page's or that command's name.
fn scripts() -> Vec<(String, String)> {
    let help = Regex::new(r"(?s)Usage: (tenon(?: [a-z]+)*).*\nExamples?:\n(.*?)(?:\n\n|\z)").unwrap();
    let mut scripts = Vec::new();
    for (name, page) in pages() {
        scripts.push((name.clone(), blocks_in(&["sh"], &page).concat()));
        for text in blocks_in(&["text"], &page).iter().filter(|_| name == REFERENCE) {
            scripts.extend(help.captures(text).map(|it| (it[1].to_owned(), it[2].to_owned())));
        }
    }
    scripts.retain(|(_, script)| !script.is_empty());
    scripts
}

/// Someone with a project, who types what the manual says.
struct Reader<'a> {
    world: &'a mut World,
    sshd: Option<Sshd>,
}

impl<'a> Reader<'a> {
    fn new(world: &'a mut World) -> Self {
        let bin = world.root.join("bin");
        fs::create_dir(&bin).unwrap();
        symlink(TENON, bin.join("tenon")).unwrap();
        world.env.insert("PATH".into(), format!("{}:{}", bin.display(), world.env["PATH"]));
        world.env.insert("PAGER".into(), "cat".into());
        world.write("Makefile", "test:\n\ttest -s src/cart.js\n");
        world.write("src/cart.js", "total\n");
        ["goal.md", "docs/spec.md"].iter().for_each(|path| world.write(path, "Add up the cart.\n"));
        world.commit_all();
        world.git(&["switch", "-q", "-c", "feature"]);
        world.write("src/cart.js", "new total\n");
        world.commit_all();
        world.git(&["switch", "-q", "main"]);
        world.role("developer", "extends: developer", r#"seq -f "try $N, line %g" 50 >src/cart.js; pass"#);
        world.role("reviewer", "extends: reviewer", "pass");
        let reader = Self { world, sshd: None };
        reader.install("npm", r#"[ "$1" = test ] || exec cat"#);
        reader.install("cargo", "true");
        reader
    }

    /// Puts a script on the `PATH`.
    fn install(&self, name: &str, script: &str) {
        let path = self.world.root.join("bin").join(name);
        put(&path, format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Brings about what the examples take for granted.
    fn prepare(&mut self, name: &str, script: &str) {
        let world = &*self.world;
        if !script.contains("tenon init") {
            world.ok(&["init"]);
        }
        match name {
            "tenon new" => ["claude", "codex"].iter().for_each(|cli| world.stand_in(cli, "pass")),
            "tenon triage" => {
                let three =
                    r#"{"verdict":"pass","summary":"ok","findings":[{"title":"a"},{"title":"b"},{"title":"c"}]}"#;
                world.role("reviewer", "", &format!("call handoff '{three}'"));
                world.role("lead", "", r#"echo >"$OUT/inbox"; await never"#);
                world.project("", "lead = 'lead'\n[[step]]\nid = 'review'\nrole = 'reviewer'\n");
                world.start("cart");
                world.evidence("inbox");
            }
            MEMORY => {
                world.ok(&["new", "Fix the rounding of the total", "--id", "cart"]);
                world.approve("cart");
                world.ok(&["land", "cart"]);
                let forge = world.root.join("forge").display().to_string();
                world.git(&["init", "-q", "--bare", &format!("{forge}/team/shop-memory.git")]);
                world.git(&["config", "--global", &format!("url.{forge}/.insteadOf"), "git@forge.example:"]);
            }
            "docs/remote.md" => {
                symlink(&world.repo, world.home.join("project")).unwrap();
                let sshd = Sshd::start(world);
                self.install("ssh", &format!("exec /usr/bin/ssh -F {} \"$@\"", sshd.client_config.display()));
                self.sshd = Some(sshd);
            }
            _ => {}
        }
    }

    fn follow(&mut self, name: &str, script: &str) {
        self.prepare(name, script);
        let (hash, mut printed) = (Regex::new(r"--tree\s+(\w+)").unwrap(), String::new());
        for line in script.lines().filter(|line| !LEFT_TO_CI.iter().any(|known| line.starts_with(known))) {
            if line.contains("tenon call") {
                self.world.stand_in("developer", line);
                self.world.start("called");
                self.world.wait_for("called", "done");
            } else {
                let tree = hash.captures(&printed).map_or("HASH", |it| it.get(1).unwrap().as_str());
                printed = self.enter(&line.replace("HASH", tree)).unwrap_or_else(|why| panic!("{name}: {line}\n{why}"));
            }
        }
    }

    /// Runs a line in a terminal, leaves whatever it opens, and gives the last screen.
    fn enter(&self, line: &str) -> Result<String, String> {
        let answers = [
            (r" \? keys", "q".to_owned()),
            (r"Ctrl-\\ Tenon", format!("{FOCUS_KEY}d")),
            (r"\[y/N\]", "y\n".to_owned()),
            (r"\A[#$]\s*\z", "exit\n".to_owned()),
        ];
        let mut answers = Vec::from(answers.map(|(question, keys)| (Regex::new(question).unwrap(), keys)));
        let mut shell = self.world.command("bash");
        let mut terminal = Terminal::start(shell.args(["-o", "pipefail", "-c", line]), 200, 50, Manner::Dark);
        terminal.until(&format!("`{line}` to end"), |terminal| {
            let screen = terminal.text();
            answers.extract_if(.., |(question, _)| question.is_match(&screen)).for_each(|it| terminal.send(it.1));
            (!crate::support::is_running(terminal.pid())).then_some(())
        });
        let succeeded = terminal.exit_code() == 0 && !terminal.has_mode(TermMode::ALT_SCREEN);
        if succeeded { Ok(terminal.text()) } else { Err(terminal.text()) }
    }
}

#[test]
fn every_shell_example_succeeds() {
    let scripts = scripts();
    for expected in ["README.md", "docs/first-task.md", "tenon", "tenon new"] {
        assert!(scripts.iter().any(|(name, _)| name == expected), "no example was found in `{expected}`");
    }
    for (name, script) in scripts.iter().filter(|(name, _)| name != MEMORY) {
        let mut world = World::new();
        Reader::new(&mut world).follow(name, script);
        if name == "docs/first-task.md" {
            assert_has(&world.git(&["show", "main:src/cart.js"]), &["try 2, line 50"]);
        }
    }
}

#[test]
fn the_examples_of_memory_succeed_with_the_real_clis() {
    isolated("none", |rig| {
        let (name, script) = scripts().into_iter().find(|(name, _)| name == MEMORY).unwrap();
        let mut reader = Reader::new(&mut rig.world);
        reader.follow(&name, &script);
        for cli in ["claude", "codex"] {
            assert_has(&reader.enter(&format!("{cli} mcp list")).unwrap(), &["tenon", "mcp"]);
        }
        assert_has(&rig.world.git(&["ls-remote", "git@forge.example:team/shop-memory.git"]), &["tenon-memory"]);
    });
}

#[test]
fn a_failing_example_is_noticed() {
    let mut world = World::new();
    let reader = Reader::new(&mut world);
    assert_has(&reader.enter("tenon status none | cat").unwrap_err(), &["there is no task `none`"]);
    assert_has(&reader.enter("tenon status | cat").unwrap(), &["no tasks yet"]);
}

/// An example begins with a comment that names its file, and may use the files before it on its page.
#[test]
fn every_example_file_loads() {
    let named = Regex::new(r"\A(?:---\n)? *# ((?:~/)?\.[\w./-]*\w).*\n").unwrap();
    let mut loaded = 0;
    for (page, text) in pages() {
        let world = World::new();
        for example in blocks_in(&FILES, &text) {
            let name = named.captures(&example).unwrap_or_else(|| panic!("{page} does not name:\n{example}"));
            let path = name[1].strip_prefix("~/").map_or_else(|| world.repo.join(&name[1]), |it| world.home.join(it));
            put(&path, if example.starts_with("---") { &example } else { &example[name[0].len()..] });
            loaded += 1;
            if &name[1] == ".worktreeinclude" {
                assert_included(&example);
                continue;
            }
            let is_read = [".tenon/", ".claude/", "~/.config/tenon/"].iter().any(|folder| name[1].starts_with(folder));
            assert!(is_read, "{page}: `tenon check` does not read {}", &name[1]);
            // Most examples take a `test` gate for granted, so the config that they did not write has one.
            let configs = [world.repo.join(".tenon/config.toml"), world.home.join(".config/tenon/config.toml")];
            if !configs.iter().any(|file| fs::read_to_string(file).is_ok_and(|text| text.contains("[gates.test]"))) {
                put(configs.iter().find(|file| **file != path).unwrap(), TEST_GATE);
            }
            let ran = world.run(&["check"]);
            assert!(ran.code == 0 && !ran.stderr.contains("is ignored"), "{page}:\n{example}\n{}", ran.stderr);
        }
    }
    assert!(loaded >= 8, "only {loaded} examples were found");
}

/// A file for each line of a `.worktreeinclude` reaches a task's worktree.
fn assert_included(list: &str) {
    let world = World::new();
    let file = |line: &str| if line.ends_with('/') { format!("{line}file") } else { line.to_owned() };
    let files: Vec<_> = list.lines().skip(1).map(file).collect();
    [".worktreeinclude", ".gitignore"].iter().for_each(|name| world.write(name, list));
    files.iter().for_each(|file| world.write(file, ""));
    world.role("developer", "", r#"echo >"$OUT/began"; await never"#);
    world.project("", "[[step]]\nid = 'build'\nrole = 'developer'\n");
    world.start("t");
    world.evidence("began");
    files.iter().for_each(|file| assert!(world.worktree("t").join(file).exists(), "{file}"));
}

/// The message in docs/configuration.md is about that page's first example.
fn is_the_real_message(page: &str, shown: &str) -> bool {
    let world = World::new();
    let example = blocks_in(&["toml"], page).swap_remove(0);
    world.write(".tenon/config.toml", example.split_once('\n').unwrap().1.replace("timeout", "timout"));
    let real = world.refused(&["new", "Work"]).replace(world.repo.to_str().unwrap(), "/home/you/shop");
    real.trim_end() == shown.trim_end()
}

#[test]
fn no_fenced_block_goes_untested() {
    for (name, page) in pages() {
        for (language, text) in blocks(&page) {
            let is_tested = match (language.as_str(), name.as_str()) {
                // The reference is generated, and the architecture's block is a drawing.
                ("sh", _) | ("text", REFERENCE | "docs/architecture.md") => true,
                ("text", "docs/configuration.md") => is_the_real_message(&page, &text),
                (language, _) => FILES.contains(&language),
            };
            assert!(is_tested, "nothing runs, loads or checks this `{language}` block of {name}:\n{text}");
        }
    }
}
