//! Real build tools in both sandboxes, as whoever runs the tests and then as an ordinary user. Each
//! finds its registry through the user's own settings.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use sha2::{Digest, Sha256, Sha512};
use tenon::places::remove;

use super::registry::Registry;
use super::{SANDBOXES, put_on_path, works};
use crate::support::{World, put};

/// Runs `script` from the committed files and with no package in the roles' caches. The home must not change.
fn works_everywhere(world: &mut World, script: &str) {
    // Many tools read it unasked, and must cope with finding it hidden.
    put(&world.home.join(".netrc"), "machine example.invalid login dummy password dummy\n");
    world.commit_all();
    for is_ordinary in [false, true] {
        if is_ordinary {
            world.hand_to_ordinary_user();
        }
        SANDBOXES.iter().for_each(|tier| works_afresh(world, tier, script));
    }
}

fn works_afresh(world: &World, tier: &str, script: &str) {
    world.git(&["reset", "-q", "--hard"]);
    world.git(&["clean", "-qfdx"]);
    let caches = Path::new(world.json(&["paths", "--json"])["state"].as_str().unwrap()).join("caches/roles");
    // Go's compiled library stays: building it takes long.
    ["cargo", "npm", "pip", "uv", "go/pkg"].iter().for_each(|cache| remove(&caches.join(cache)).unwrap());
    let before = home_files(world);
    works(world, tier, script);
    assert_eq!(home_files(world), before, "{tier}");
}

/// The user fetches and locks the dependency; a role then builds with the registry gone.
fn works_from_the_users_cache(world: &World, registry: &Registry, fetch: &str, build: &str) {
    works(world, "none", fetch);
    world.commit_all();
    fs::remove_dir_all(&registry.folder).unwrap();
    SANDBOXES.iter().for_each(|tier| works_afresh(world, tier, build));
}

fn home_files(world: &World) -> BTreeMap<PathBuf, std::time::SystemTime> {
    let all = walkdir::WalkDir::new(&world.home).into_iter().filter_entry(|entry| !entry.path().ends_with(".local"));
    let files = all.flatten().filter(|entry| entry.file_type().is_file());
    files.map(|file| (file.path().to_owned(), file.metadata().unwrap().modified().unwrap())).collect()
}

/// From `scripts/install-tools`, or else the developer's own.
fn find_tool(name: &str) -> PathBuf {
    let pinned = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/tools/languages/bin").join(name);
    which::which(pinned)
        .or_else(|_| which::which(name))
        .unwrap_or_else(|_| panic!("no {name}; run scripts/install-tools"))
}

fn ask(program: impl AsRef<std::ffi::OsStr>, args: &[&str]) -> PathBuf {
    String::from_utf8(Command::new(program).args(args).output().unwrap().stdout).unwrap().trim().into()
}

#[test]
fn cargo_adds_a_dependency_and_tests() {
    let mut world = World::new();
    if let Ok(rustup) = which::which("rustup") {
        let (bin, toolchain) = (world.home.join(".cargo/bin"), world.home.join(".rustup/toolchains/lent"));
        put(&world.home.join(".rustup/settings.toml"), "version = \"12\"\ndefault_toolchain = \"lent\"\n");
        [&bin, toolchain.parent().unwrap()].iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
        symlink(world.lend(&ask("rustc", &["--print", "sysroot"])), toolchain).unwrap();
        ["cargo", "rustc"].iter().for_each(|proxy| symlink(world.lend(&rustup), bin.join(proxy)).unwrap());
        put_on_path(&mut world, &bin);
    } else {
        put_on_path(&mut world, Path::new(env!("CARGO")).parent().unwrap());
    }
    let registry = Registry::start(&world);
    let manifest = |name| format!("[package]\nname = \"{name}\"\nversion = \"1.0.0\"\nedition = \"2021\"\n");
    let files =
        [("answer-1.0.0/Cargo.toml", &*manifest("answer")), ("answer-1.0.0/src/lib.rs", "pub const IT: u8 = 42;")];
    let archive = registry.pack("dl/answer/1.0.0/download", &files);
    let sum: String = Sha256::digest(archive).iter().map(|byte| format!("{byte:02x}")).collect();
    registry.put("config.json", json!({"dl": format!("{}/dl", registry.url)}).to_string());
    let entry = json!({"name": "answer", "vers": "1.0.0", "deps": [], "cksum": sum, "features": {}, "yanked": false});
    registry.put("an/sw/answer", entry.to_string());
    let config = format!("source.crates-io.replace-with = 'local'\nsource.local.registry = 'sparse+{}/'", registry.url);
    put(&world.home.join(".cargo/config.toml"), format!("{config}\nbuild.target-dir = 'shared-target'"));
    world.write("Cargo.toml", manifest("scratch"));
    world.write(".gitignore", "target/\n");
    world.write("src/lib.rs", "#[test] fn it() { assert_eq!(answer::IT, 42) }");

    world.project(
        "gates.test.run = 'cargo test --lib'",
        "step = [{ id = 'build', role = 'developer', gates = ['test'] }]",
    );

    works_everywhere(&mut world, "cargo add answer; cargo test --lib");
    // In a task the worktree lies below the home, and the gate fetches for itself.
    world.git(&["reset", "-q", "--hard"]);
    world.git(&["clean", "-qfdx"]);
    world.role("developer", "writes: [Cargo.*, src/]", "cargo add answer && cargo test --lib && pass");
    world.user_config("bubblewrap", "");
    world.hand_to_ordinary_user();
    world.start("task");
    world.approve("task");
    world.ok(&["land", "task"]);
    works_from_the_users_cache(&world, &registry, "cargo fetch", "cargo test --lib --offline");
}

#[test]
fn npm_installs_a_dependency_and_tests_against_a_loopback_server() {
    let mut world = World::new();
    let registry = Registry::start(&world);
    let manifest = json!({"name": "answer", "version": "1.0.0"}).to_string();
    let archive = registry
        .pack("answer.tgz", &[("package/package.json", &manifest), ("package/index.js", "module.exports = 42")]);
    let integrity = format!("sha512-{}", BASE64_STANDARD.encode(Sha512::digest(archive)));
    let dist = json!({"tarball": format!("{}/answer.tgz", registry.url), "integrity": integrity});
    let versions = json!({"1.0.0": {"name": "answer", "version": "1.0.0", "dist": dist}});
    registry
        .put("answer", json!({"name": "answer", "dist-tags": {"latest": "1.0.0"}, "versions": versions}).to_string());
    let npmrc =
        format!("registry={}\naudit=false\nupdate-notifier=false\n//example.invalid/:_authToken=dummy\n", registry.url);
    put(&world.home.join(".npmrc"), npmrc);
    world.write("package.json", json!({"name": "scratch", "scripts": {"test": "node test.js"}}).to_string());
    world.write(".gitignore", "node_modules/\n");
    world.write(
        "test.js",
        "const server = require('http').createServer((_, reply) => reply.end(`${require('answer')}`));
        server.listen(0, '127.0.0.1', async () => {
          const reply = await fetch(`http://127.0.0.1:${server.address().port}`);
          process.exit((await reply.text()) === '42' ? 0 : 1);
        });",
    );

    works_everywhere(&mut world, "npm install answer; npm test; ! grep dummy ~/.npmrc \"$npm_config_userconfig\"");
    works_from_the_users_cache(&world, &registry, "npm ci", "npm ci --offline; npm test");
}

/// A Python project whose test also uses shared memory and a socket in the temp folder.
fn python_project() -> (World, Registry) {
    let world = World::new();
    let registry = Registry::start(&world);
    let wheel = "answer-1.0-py3-none-any.whl";
    registry.pack(
        wheel,
        &[
            ("answer.py", "IT = 42"),
            ("answer-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: answer\nVersion: 1.0\n"),
            ("answer-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"),
            ("answer-1.0.dist-info/RECORD", ""),
        ],
    );
    registry.put("simple/answer/index.html", format!("<a href=\"/{wheel}\">{wheel}</a>"));
    world.write(".gitignore", ".venv/\n");
    world.write(
        "test_it.py",
        "import answer, multiprocessing, pty\nif __name__ == '__main__':\n    multiprocessing.Lock(); pty.openpty()\n    \
         assert multiprocessing.Manager().list([answer.IT])[0] == 42\n",
    );
    (world, registry)
}

#[test]
fn pip_installs_a_dependency_and_tests() {
    let (mut world, registry) = python_project();
    let config = format!("[global]\nindex-url = {}/simple\ndisable-pip-version-check = true\n", registry.url);
    put(&world.home.join(".config/pip/pip.conf"), config);
    let script = "python3 -m venv --without-pip .venv; python3 -m pip --python .venv/bin/python install answer";
    works_everywhere(&mut world, &format!("{script}; .venv/bin/python test_it.py"));
}

#[test]
fn uv_adds_a_dependency_and_tests() {
    let (mut world, registry) = python_project();
    let uv = world.lend(&find_tool("uv"));
    put_on_path(&mut world, uv.parent().unwrap());
    let config = format!("python-downloads = 'never'\n[[index]]\nurl = '{}/simple'\ndefault = true\n", registry.url);
    put(&world.home.join(".config/uv/uv.toml"), config);
    world.write("pyproject.toml", "[project]\nname = 'scratch'\nversion = '1'\nrequires-python = '>=3.8'\n");
    works_everywhere(&mut world, "uv add answer; uv run test_it.py");
}

#[test]
fn go_gets_a_dependency_and_tests() {
    let mut world = World::new();
    let root = world.lend(&ask(find_tool("go"), &["env", "GOROOT"]));
    put_on_path(&mut world, &root.join("bin"));
    let registry = Registry::start(&world);
    let module = "module example.test/answer\n";
    let files = [
        ("example.test/answer@v1.0.0/go.mod", module),
        ("example.test/answer@v1.0.0/a.go", "package answer\nconst It = 42\n"),
    ];
    registry.pack("example.test/answer/@v/v1.0.0.zip", &files);
    registry.put("example.test/answer/@v/v1.0.0.mod", module);
    registry.put("example.test/answer/@v/v1.0.0.info", r#"{"Version": "v1.0.0"}"#);
    registry.put("example.test/answer/@v/list", "v1.0.0\n");
    let config =
        format!("GOPROXY={}\nGOSUMDB=off\nGOTOOLCHAIN=local\nGOFLAGS=-modcacherw\nCGO_ENABLED=0\n", registry.url);
    put(&world.home.join(".config/go/env"), config);
    put(&world.home.join(".config/go/telemetry/mode"), "off");
    world.write("go.mod", "module scratch\n\ngo 1.19\n");
    world.write(
        "it_test.go",
        "package scratch\nimport (\"testing\"; \"example.test/answer\")\nfunc TestIt(t *testing.T) { if answer.It != 42 { t.Fail() } }\n",
    );

    works_everywhere(&mut world, "go get example.test/answer; go test -vet=off");
    works_from_the_users_cache(&world, &registry, "go mod download", "go test -vet=off");
}
