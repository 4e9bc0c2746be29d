//! One launch as it is being put together: its folders, its command line and its environment.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::Assignment;
use super::adapter::User;
use super::profile::{Profile, expand_home};
use super::renewal::Renewal;
use crate::places::{Places, create_private, short_hash};
use crate::process::{self, Env, Program};
use crate::protocol::role::SOCKET_VARIABLE;

const READING: [&str; 3] = ["Read", "Grep", "Glob"];
const EDITING: [&str; 3] = ["Edit", "Write", "NotebookEdit"];
/// Each starts another agent, or loads instructions that could.
const DELEGATING: [&str; 4] = ["Agent", "Task", "Workflow", "Skill"];
/// The kernel's limit on one argument.
const LONGEST_ARGUMENT: usize = 131_071;

pub struct Setup<'a> {
    pub assignment: &'a Assignment,
    pub profile: &'a Profile,
    places: &'a Places,
    pub sandboxed: bool,
    pub worktree: PathBuf,
    /// The launch's folder. The role can read it, and write only `state`.
    pub folder: PathBuf,
    pub state: PathBuf,
    pub config: PathBuf,
    pub prompt_file: PathBuf,
    pub socket: PathBuf,
    /// The link to this program that is on the role's `PATH`.
    pub tenon: PathBuf,
    /// The user's own state folder for this CLI.
    pub own_folder: PathBuf,
    pub model: Option<String>,
    /// Arguments that follow the profile's.
    pub trailing: Vec<String>,
    /// The first message, where no argument can carry it.
    pub paste: Option<String>,
    pub renewal: Option<Renewal>,
    /// Outside the launch's folder and the worktree.
    pub writable: Vec<PathBuf>,
    /// Variables that the sandbox must leave alone. A name may end in `*`.
    pub kept: Vec<String>,
    /// Variables for the agent alone: neither an errand nor the sandbox, as it looks for the user's secrets, sees them.
    pub inside: Env,
    executable: PathBuf,
    options: Vec<OsString>,
    env: Env,
}

impl<'a> Setup<'a> {
    /// Makes the launch's folders and writes its prompt.
    pub fn begin(
        assignment: &'a Assignment,
        profile: &'a Profile,
        places: &'a Places,
        sandboxed: bool,
    ) -> Result<Self> {
        let Assignment { task, order, .. } = assignment;
        let folder = places.launch(task, order.number);
        create_private(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        // The CLIs resolve links before they compare paths.
        let folder = folder.canonicalize()?;
        let (env, cli) = (profile.env(places, &assignment.env), profile.settings.adapter);
        let config = config_folder(&folder);
        let mut setup = Self {
            assignment,
            profile,
            places,
            sandboxed,
            worktree: assignment
                .copy
                .clone()
                .unwrap_or_else(|| places.worktree(task))
                .canonicalize()
                .context("the task's worktree is gone")?,
            state: state_folder(&folder, cli.map_or("state", |cli| cli.name())),
            prompt_file: places.prompt(task, order.number),
            // A socket's whole path holds about a hundred bytes.
            socket: places.runtime.join(format!("r{}", short_hash(&folder))),
            tenon: config.join("bin/tenon"),
            own_folder: cli
                .map(|cli| cli.adapter().own_folder(User { home: &places.home, env: &env }))
                .unwrap_or_default(),
            model: order.agent.model.as_ref().or(profile.settings.model.as_ref()).cloned(),
            trailing: Vec::new(),
            paste: None,
            renewal: None,
            writable: profile
                .settings
                .writable
                .iter()
                .map(|path| places.home.join(expand_home(&places.home, path)))
                .collect(),
            executable: profile.locate(places, &env).map_err(anyhow::Error::msg)?,
            inside: Env::new(),
            options: Vec::new(),
            kept: profile.settings.env.keys().cloned().collect(),
            env,
            folder,
            config,
        };
        // A crash may have left an earlier start of this launch.
        for private in [&setup.state, &setup.config] {
            _ = crate::places::remove(private);
            create_private(private)?;
        }
        write(&setup.prompt_file, &assignment.prompt)?;
        let bin = setup.config.join("bin");
        create_private(&bin)?;
        symlink(process::own_exe(), &setup.tenon)?;
        let path = [bin.into_os_string(), setup.user().var("PATH").unwrap_or("/usr/bin:/bin").into()];
        setup.set("PATH", path.join(OsStr::new(":")));
        setup.set("PWD", setup.worktree.clone());
        setup.set("TENON_TASK", task);
        setup.set("TENON_ROLE", &order.role);
        setup.set("TENON_STEP", &assignment.step);
        setup.set("TENON_TRY", order.attempt.to_string());
        setup.set(SOCKET_VARIABLE, setup.socket.clone());
        Ok(setup)
    }

    /// The agent's own process, outside any sandbox.
    pub fn program(&self) -> Result<Program> {
        let filled = |arguments: &[String]| arguments.iter().map(|text| self.fill_in(text)).collect::<Result<Vec<_>>>();
        let argv = [
            vec![self.executable.clone().into()],
            filled(&self.profile.leading)?,
            self.options.clone(),
            filled(&self.profile.settings.args)?,
            self.trailing.iter().map(OsString::from).collect(),
        ];
        Ok(Program { argv: argv.concat(), env: self.env.clone(), cwd: self.worktree.clone() })
    }

    /// The same CLI, run for another purpose in a folder that no role can write.
    pub fn errand(&self, arguments: &[&str]) -> Program {
        let arguments = self.profile.leading.iter().map(String::as_str).chain(arguments.iter().copied());
        let argv = [self.executable.clone().into()].into_iter().chain(arguments.map(OsString::from)).collect();
        Program { argv, env: self.env.clone(), cwd: self.config.clone() }
    }

    /// The prompt may hold any text, so it is only ever a whole argument and never part of a script.
    fn fill_in(&self, argument: &str) -> Result<OsString> {
        let name = &self.profile.name;
        if argument == "{prompt}" {
            let prompt = self.assignment.prompt.replace('\0', "\u{fffd}");
            ensure!(
                prompt.len() <= LONGEST_ARGUMENT,
                "the prompt is too long for an argument; use {{prompt_file}} in agents/{name}.toml"
            );
            return Ok(prompt.into());
        }
        let mut filled = OsString::new();
        let mut rest = argument;
        while let Some((before, word, after)) = next_placeholder(rest) {
            filled.push(before);
            match (word, &self.model) {
                ("{prompt_file}", _) => filled.push(&self.prompt_file),
                ("{mcp_config}", _) => filled.push(self.write_config("tools.json", self.mcp_servers().to_string())?),
                (_, Some(model)) => filled.push(model),
                (_, None) => {
                    bail!("agents/{name}.toml uses {{model}}; give it a `model`, or write `{name}/MODEL` in the role")
                }
            }
            rest = after;
        }
        filled.push(rest);
        Ok(filled)
    }

    pub(super) fn user(&self) -> User<'_> {
        User { home: &self.places.home, env: &self.env }
    }

    pub fn writes(&self) -> bool {
        !self.assignment.scope.is_read_only()
    }

    /// The role's tools in Claude Code's spelling, such as `Bash(git log:*)`.
    pub fn tools(&self) -> Vec<&'a str> {
        let listed = &self.assignment.role.tools;
        let mut tools: Vec<_> = listed.iter().map(String::as_str).collect();
        if tools.is_empty() {
            tools.extend(READING.into_iter().chain(["Edit", "Write", "Bash"].into_iter().filter(|_| self.writes())));
        }
        tools.retain(|tool| {
            let name = bare(tool);
            !DELEGATING.contains(&name) && !name.starts_with("mcp__") && (self.writes() || !EDITING.contains(&name))
        });
        tools
    }

    pub fn tool_names(&self) -> Vec<&'a str> {
        self.tools().into_iter().map(bare).collect()
    }

    /// The first message. The prompt itself goes in as instructions, where no length limit applies, nothing
    /// is taken for a command, and other users cannot read it from the process list.
    pub fn opening(&self) -> String {
        let Assignment { task, step, order, .. } = self.assignment;
        format!("Tenon: begin step {step} of task {task} as the {}, as your instructions describe.", order.role)
    }

    /// The folders that a CLI must trust so as to ask nothing.
    pub fn trusted(&self) -> impl Iterator<Item = String> {
        let main = self.places.repo.as_ref().and_then(|repo| repo.common_dir.parent());
        main.into_iter().chain([self.worktree.as_path()]).map(|folder| folder.display().to_string())
    }

    pub fn hook_command(&self) -> String {
        format!("{} hook", shell_words::quote(&self.tenon.to_string_lossy()))
    }

    /// In the shape that most CLIs read. Some pass a server little of their own environment.
    pub fn mcp_servers(&self) -> Value {
        let env = json!({SOCKET_VARIABLE: self.socket.to_string_lossy()});
        json!({"mcpServers": {"tenon": {"command": self.tenon.to_string_lossy(), "args": ["mcp"], "env": env}}})
    }

    pub fn flag(&mut self, flag: &str) {
        self.options.push(flag.into());
    }

    /// Left out if the profile gives the same option.
    pub fn option(&mut self, name: &str, value: impl Into<OsString>) {
        if !self.profile.gives(name) {
            self.options.extend([name.into(), value.into()]);
        }
    }

    pub fn model_option(&mut self) {
        if self.profile.names_model() {
            self.model = None;
        } else if let Some(model) = &self.model {
            self.options.push(format!("--model={model}").into());
        }
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.keep(&[name]);
        self.env.insert(name.into(), value.into());
    }

    pub fn set_unless_given(&mut self, name: &str, value: &str) {
        self.env.entry(name.into()).or_insert_with(|| value.into());
    }

    /// Removes what was inherited. What the profile sets stays.
    pub fn unset(&mut self, names: &[&str]) {
        for name in names.iter().filter(|name| !self.profile.settings.env.contains_key(**name)) {
            self.env.remove(OsStr::new(name));
        }
    }

    pub fn keep(&mut self, names: &[&str]) {
        self.kept.extend(names.iter().map(|&name| name.to_owned()));
    }

    pub fn write_config(&self, name: &str, text: impl AsRef<[u8]>) -> Result<PathBuf> {
        let file = self.config.join(name);
        write(&file, text).map(|()| file)
    }

    pub fn write_state(&self, name: &str, text: impl AsRef<[u8]>) -> Result<()> {
        write(&self.state.join(name), text)
    }

    /// Links one of the user's files into the state folder, and says whether they have it.
    pub fn link(&self, name: &str) -> Result<bool> {
        let Ok(own) = self.own_folder.join(name).canonicalize() else { return Ok(false) };
        symlink(&own, self.state.join(name)).with_context(|| format!("cannot link {}", own.display()))?;
        Ok(true)
    }

    /// For a login, which the CLI must be able to refresh.
    pub fn link_writable(&mut self, name: &str) -> Result<bool> {
        self.writable.extend(self.own_folder.join(name).canonicalize());
        self.link(name)
    }
}

pub fn state_folder(launch: &Path, cli: &str) -> PathBuf {
    launch.join(cli)
}

pub fn config_folder(launch: &Path) -> PathBuf {
    launch.join("config")
}

fn write(file: &Path, text: impl AsRef<[u8]>) -> Result<()> {
    fs::write(file, text).with_context(|| format!("cannot write {}", file.display()))
}

fn bare(tool: &str) -> &str {
    tool.split('(').next().unwrap_or(tool).trim()
}

/// The text before it, itself, and the text after. A shell's `${model}` is not one.
fn next_placeholder(text: &str) -> Option<(&str, &'static str, &str)> {
    text.match_indices('{').filter(|(at, _)| !text[..*at].ends_with('$')).find_map(|(at, _)| {
        let word =
            ["{prompt_file}", "{mcp_config}", "{model}"].into_iter().find(|word| text[at..].starts_with(word))?;
        Some((&text[..at], word, &text[at + word.len()..]))
    })
}
