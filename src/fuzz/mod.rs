//! Every parser that the project wrote, as a table of functions that take any bytes and panic only on a
//! bug. The ordinary tests run each on its seeds and on seeded damage; `scripts/fuzz` runs them under libFuzzer.
//! A module whose parser is private has its entry points in a `fuzz.rs` of its own.

mod files;
mod messages;

use std::ffi::{CString, c_char, c_int};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::{env, fs};

use tempfile::TempDir;

use crate::places::{Places, Repo};
use crate::{agent, client, gate, memory, pane, redact, sandbox, ui, workspace};

/// The places are a scratch home and repository, for parsers that read files.
type Parser = fn(&Places, &[u8]);

/// Each row is a name, a parser, and the project's files that are its seeds beside `tests/fixtures/fuzz/NAME`.
/// What the fuzzer finds is kept in that folder.
macro_rules! targets {
    ($($name:ident: $parser:expr, $seeds:expr;)*) => {
        const TARGETS: &[(&str, Parser, &[&str])] = &[$((stringify!($name), $parser, &$seeds)),*];
        $(#[test]
        fn $name() {
            take_damaged_seeds(stringify!($name));
        })*
    };
}

targets! {
    pane_output: |_, bytes| pane::fuzz::output(bytes), [];
    terminal_input: |_, bytes| pane::fuzz::input(bytes), [];
    saved_screen: |_, bytes| client::screen::fuzz::saved_screen(bytes), [];
    display_frame: |_, bytes| messages::display_frame(bytes), [];
    socket_line: |_, bytes| messages::socket_line(bytes), [];
    tool_call: |_, bytes| messages::tool_call(bytes), [];
    journal: files::journal, [];
    journal_order: files::journal_order, [];
    config: files::config, ["assets/defaults.toml"];
    flow: files::flow, ["assets/flows"];
    role: files::role, ["roles/qa.md", "roles/lead.md"];
    profile: files::profile, ["assets/agents"];
    theme: files::theme, ["themes"];
    layout: files::layout, ["layouts"];
    manifest: files::manifest, [];
    path_patterns: |_, bytes| sandbox::fuzz::patterns(bytes), [];
    lock_file: |_, bytes| sandbox::fuzz::lock_file(bytes), [];
    git_output: |_, bytes| workspace::fuzz::git_output(bytes), [];
    patch: |_, bytes| ui::fuzz::patch(bytes), [];
    prose: |_, bytes| ui::fuzz::prose(bytes), [];
    pattern_gate: |_, bytes| gate::fuzz::artifact(bytes), [];
    secrets: |_, bytes| redact::fuzz::secrets(bytes), [];
    agent_log: |_, bytes| agent::fuzz::log(bytes), [];
    agent_screen: |_, bytes| agent::fuzz::screen(bytes), [];
    transcript: memory::fuzz::transcript, ["tests/fixtures/fuzz/agent_log"];
    memory_entry: memory::fuzz::entry, [];
}

/// How many damaged seeds a parser gets in the ordinary tests.
const ROUNDS: usize = 100;

struct Target {
    parser: Parser,
    seeds: Vec<PathBuf>,
    places: Places,
    _scratch: TempDir,
}

impl Target {
    fn named(name: &str) -> Self {
        let &(_, parser, more) = TARGETS.iter().find(|target| target.0 == name).expect("a target of that name");
        let (root, own) = (Path::new(env!("CARGO_MANIFEST_DIR")), format!("tests/fixtures/fuzz/{name}"));
        let found = more
            .iter()
            .copied()
            .chain([own.as_str()])
            .flat_map(|it| walkdir::WalkDir::new(root.join(it)).sort_by_file_name());
        let seeds = found.flatten().map(walkdir::DirEntry::into_path).filter(|path| path.is_file()).collect();

        let scratch = tempfile::tempdir().unwrap();
        let [home, config, state, repo] = ["home", "config", "state", "repo"].map(|name| scratch.path().join(name));
        let mut git = Command::new(which::which("git").unwrap());
        assert!(git.env_clear().args(["init", "-q"]).arg(&repo).status().unwrap().success());
        let (state_root, runtime_root, runtime) = (state.clone(), state.clone(), state.clone());
        let places = Places { home, config, state_root, runtime_root, state, runtime, repo: Repo::containing(&repo) };
        Self { parser, seeds, places, _scratch: scratch }
    }
}

fn take_damaged_seeds(name: &str) {
    let Target { parser, seeds, places, .. } = &Target::named(name);
    let seeds: Vec<Vec<u8>> = seeds.iter().map(|seed| fs::read(seed).unwrap()).collect();
    assert!(!seeds.is_empty(), "give `{name}` a seed");
    seeds.iter().for_each(|seed| parser(places, seed));
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..ROUNDS {
        let mut bytes = seeds[random.usize(..seeds.len())].clone();
        for _ in 0..random.usize(1..4) {
            let [from, to] = [(); 2].map(|()| random.usize(..=bytes.len()));
            let [from, to] = [from, to].map(|at| at..bytes.len().min(at + random.usize(..8)));
            let piece = if random.bool() { bytes[from].to_vec() } else { vec![random.u8(..)] };
            bytes.splice(to, piece);
        }
        parser(places, &bytes);
    }
}

/// Hands this process to libFuzzer, with the target in `FUZZ_TARGET` and its options, one a line, in `FUZZ_OPTIONS`.
#[cfg_attr(fuzzing, test)]
#[cfg_attr(not(fuzzing), expect(dead_code))]
fn guided() {
    static TARGET: OnceLock<Target> = OnceLock::new();
    extern "C" fn take(data: *const u8, size: usize) -> c_int {
        let target = TARGET.get().expect("a target");
        // SAFETY: libFuzzer passes an allocation of this size. A panic ends the process, and it saves the input.
        (target.parser)(&target.places, unsafe { std::slice::from_raw_parts(data, size) });
        0
    }
    type Callback = extern "C" fn(*const u8, usize) -> c_int;
    unsafe extern "C" {
        fn LLVMFuzzerRunDriver(count: &mut c_int, arguments: &mut *const *const c_char, take: Callback) -> c_int;
    }
    let target = TARGET.get_or_init(|| Target::named(&env::var("FUZZ_TARGET").unwrap()));
    let seeds = Vec::from_iter(target.seeds.iter().map(|seed| seed.to_str().unwrap())).join(",");
    let options = format!("fuzz\n-seed_inputs={seeds}\n{}", env::var("FUZZ_OPTIONS").unwrap());
    let options = Vec::from_iter(options.lines().map(|option| CString::new(option).unwrap()));
    let pointers = Vec::from_iter(options.iter().map(|option| option.as_ptr()).chain([std::ptr::null()]));
    // SAFETY: the arguments are as `main` would get them, and outlive the call.
    assert_eq!(unsafe { LLVMFuzzerRunDriver(&mut (options.len() as c_int), &mut pointers.as_ptr(), take) }, 0);
}

// Links libFuzzer, which needs this symbol though `guided` gives it another function.
#[cfg(fuzzing)]
libfuzzer_sys::fuzz_target!(|_bytes: &[u8]| {});
