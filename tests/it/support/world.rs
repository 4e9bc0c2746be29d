//! A scratch home, repository and server, with stand-ins for the agents.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

use super::{PATIENCE, is_running, kill, until};

pub const TENON: &str = env!("CARGO_BIN_EXE_tenon");

/// Shell functions for stand-ins. `$OUT` is a folder that both they and the test can write.
const STAND_IN_PRELUDE: &str = r#"PROMPT=$1
echo "$TENON_STEP $TENON_ROLE $TENON_TRY" >>"$OUT/launches"
N=$(grep -c " $TENON_ROLE " "$OUT/launches")
cp "$PROMPT" "$OUT/prompt-$TENON_ROLE-$N"
call() { printf '%s' "$2" | tenon call "$1"; }
pass() { call handoff "{\"verdict\":\"pass\",\"summary\":\"${1:-done}\"}"; }
blocked() { call handoff "{\"verdict\":\"blocked\",\"summary\":\"$1\"}"; }
changes() { call handoff "{\"verdict\":\"changes\",\"summary\":\"no\",\"findings\":[{\"title\":\"$1\",\"severity\":\"major\"}]}"; }
await() { until [ -e "$OUT/$1" ]; do sleep 0.02; done; }
"#;

pub struct World {
    pub root: PathBuf,
    pub home: PathBuf,
    pub repo: PathBuf,
    /// Where stand-ins leave evidence; writable in every sandbox tier.
    pub out: PathBuf,
    /// The whole environment of every command.
    pub env: BTreeMap<String, String>,
    /// Who runs the commands, if not whoever runs the tests.
    pub(super) user: Option<u32>,
    /// A shell command such as `umask 0`, which runs before each `tenon` and so holds for its server too.
    pub prelude: Option<String>,
}

pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl World {
    /// A repository with one commit, and no sandbox.
    pub fn new() -> Self {
        let world = Self::bare();
        world.git(&["init", "-q", "-b", "main"]);
        world.write("README.md", "A scratch project.\n");
        world.commit_all();
        world
    }

    /// An empty folder where the repository would be.
    pub fn bare() -> Self {
        // Not /tmp: sandboxes replace it, and Codex refuses a home there.
        let root = tempfile::Builder::new().prefix("tenon-").tempdir_in("/var/tmp").unwrap().keep();
        let [home, repo, out, run] = ["home", "repo", "out", "run"].map(|name| root.join(name));
        [&home, &repo, &out, &run].iter().for_each(|folder| fs::create_dir(folder).unwrap());
        let text = |path: &Path| path.to_str().unwrap().to_owned();
        let env = [
            ("HOME", text(&home)),
            ("XDG_RUNTIME_DIR", text(&run)),
            ("PATH", "/usr/local/bin:/usr/bin:/bin".to_owned()),
            ("LANG", "C.UTF-8".to_owned()),
            ("TERM", "xterm-256color".to_owned()),
            ("GIT_CONFIG_NOSYSTEM", "1".to_owned()),
            ("OUT", text(&out)),
        ];
        let env = env.map(|(name, value)| (name.to_owned(), value)).into();
        let world = Self { root, home, repo, out, env, user: None, prelude: None };
        put(&world.home.join(".gitconfig"), "[user]\nname = Test\nemail = test@example.invalid\n");
        world.user_config("none", "");
        world
    }

    /// Writes the user's `config.toml`: a sandbox mode, then `more`, which goes on in the `[sandbox]` table.
    pub fn user_config(&self, sandbox: &str, more: &str) {
        self.write_user("config.toml", format!("[sandbox]\nmode = {sandbox:?}\nwritable = [{:?}]\n{more}", self.out));
    }

    /// Writes a file in the repository.
    pub fn write(&self, path: &str, text: impl AsRef<[u8]>) {
        put(&self.repo.join(path), text);
    }

    pub fn write_executable(&self, path: &str, text: &str) {
        self.write(path, text);
        fs::set_permissions(self.repo.join(path), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Writes a file in the user's Tenon config folder.
    pub fn write_user(&self, path: &str, text: impl AsRef<[u8]>) {
        put(&self.home.join(".config/tenon").join(path), text);
    }

    pub fn commit_all(&self) {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", "Set up"]);
    }

    /// An agent profile that runs a shell script. `$N` counts the role's launches, `$PROMPT` is the
    /// prompt file, and `pass`, `changes`, `blocked`, `call` and `await` are defined.
    pub fn stand_in(&self, profile: &str, script: &str) {
        let script = format!("{STAND_IN_PRELUDE}{script}\n");
        let command = toml::Value::from(vec!["sh", "-c", &script, "stand-in", "{prompt_file}"]);
        self.write_user(
            &format!("agents/{profile}.toml"),
            format!("command = {command}\nrate_limit = 'usage limit'\n"),
        );
    }

    /// A role played by a stand-in of the same name. `front` holds more front matter, such as `writes: ["**"]`.
    pub fn role(&self, name: &str, front: &str, script: &str) {
        self.stand_in(name, script);
        let text = format!("---\nname: {name}\nagent: [{name}]\n{front}\n---\nYou are the {name}.\n");
        self.write_user(&format!("roles/{name}.md"), text);
    }

    /// Commits the project's config, with `flow` as its default flow.
    pub fn project(&self, config: &str, flow: &str) {
        self.write(".tenon/config.toml", format!("flow = \"test\"\n{config}"));
        self.write(".tenon/flows/test.toml", flow);
        self.commit_all();
    }

    /// A command in the repository, with the world's environment and no other.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let is_tenon = program.as_ref() == TENON;
        let program =
            if is_tenon && self.user.is_some() { self.lend(Path::new(TENON)) } else { Path::new(&program).into() };
        let prelude = self.prelude.as_ref().filter(|_| is_tenon);
        let mut command = Command::new(if prelude.is_some() { Path::new("/bin/sh") } else { &program });
        if let Some(prelude) = prelude {
            command.args(["-c", &format!(r#"{prelude} && exec "$0" "$@""#)]).arg(program);
        }
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command.env_clear().envs(&self.env).current_dir(&self.repo).stdin(Stdio::null());
        command
    }

    /// From now on `tenon`, and all that it starts, dies of asking for more memory than this in one process.
    pub fn cap_memory(&mut self, mebibytes: usize) {
        self.prelude = Some(format!("ulimit -d {}", mebibytes << 10));
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        self.run_with_input(args, b"")
    }

    pub fn run_with_input(&self, args: &[&str], input: &[u8]) -> Ran {
        let mut command = self.command(TENON);
        command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        // A command that refuses early does not read its input.
        _ = child.stdin.take().unwrap().write_all(input);
        let output = child.wait_with_output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Ran { code: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    /// Runs `tenon`, which must succeed, and gives its output.
    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> String {
        let ran = self.run(args);
        assert_eq!(ran.code, 0, "tenon {args:?}: {}{}", ran.stdout, ran.stderr);
        ran.stdout
    }

    /// Runs `tenon`, which must refuse, and gives its message.
    #[track_caller]
    pub fn refused(&self, args: &[&str]) -> String {
        let ran = self.run(args);
        assert_eq!(ran.code, 1, "tenon {args:?}: {}{}", ran.stdout, ran.stderr);
        ran.stderr
    }

    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.ok(args)).unwrap()
    }

    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        let output = self.command("git").args(args).output().unwrap();
        assert!(output.status.success(), "git {args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
    }

    #[track_caller]
    pub fn start(&self, id: &str) {
        self.ok(&["new", "Do the work", "--id", id]);
    }

    #[track_caller]
    pub fn status(&self, id: &str) -> Value {
        self.json(&["status", id, "--json"])
    }

    /// Waits until the task stops, and checks that it stopped in this state or to wait for this.
    #[track_caller]
    pub fn wait_for(&self, id: &str, expected: &str) -> Value {
        let waited = self.run(&["wait", id, "--timeout", &PATIENCE.as_secs().to_string()]);
        let status = self.status(id);
        let reached = status["waiting"] == expected || status["state"] == expected;
        assert!(reached, "expected {expected}: {}{status:#}\n{}", waited.stderr, self.run(&["log", id]).stdout);
        status
    }

    /// Waits for sign-off, approves, and gives the commit.
    #[track_caller]
    pub fn approve(&self, id: &str) -> String {
        let status = self.wait_for(id, "sign-off");
        self.ok(&["approve", id, "--tree", status["tree"].as_str().unwrap()]);
        self.git(&["rev-parse", &format!("tenon/{id}")])
    }

    #[track_caller]
    pub fn worktree(&self, id: &str) -> PathBuf {
        self.status(id)["worktree"].as_str().unwrap().into()
    }

    /// Waits for a stand-in to write a whole line or more to `$OUT/name`.
    #[track_caller]
    pub fn evidence(&self, name: &str) -> String {
        until(name, || fs::read_to_string(self.out.join(name)).ok().filter(|text| text.ends_with('\n')))
    }

    /// Lets a stand-in's `await name` go on.
    pub fn release(&self, name: &str) {
        put(&self.out.join(name), "");
    }

    /// The stand-ins' launches so far, each as "step role try".
    pub fn launches(&self) -> Vec<String> {
        fs::read_to_string(self.out.join("launches")).unwrap_or_default().lines().map(str::to_owned).collect()
    }

    pub fn server_pid(&self) -> Option<u32> {
        let all: Value = serde_json::from_str(&self.run(&["status", "--json"]).stdout).ok()?;
        Some(all["server_pid"].as_u64()? as u32)
    }

    #[track_caller]
    pub fn kill_server(&self) {
        let pid = self.server_pid().expect("a running server");
        kill(pid);
        until("the server to die", || (!is_running(pid)).then_some(()));
    }
}

impl Default for World {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for World {
    fn drop(&mut self) {
        _ = self.command(TENON).arg("stop").output();
        if std::thread::panicking() {
            eprintln!("the test's files are kept in {}", self.root.display());
        } else {
            _ = fs::remove_dir_all(&self.root);
        }
    }
}

/// Writes a file, and the folders above it.
pub fn put(path: &Path, text: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}
