//! Other programs that the interface runs for the user: their editor, shell and diff viewer, and `tenon` itself.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command as Process, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};

use super::action::Action;
use super::deed::{Deed, Done};
use super::model::Model;
use super::widgets::doc::Doc;
use crate::engine::{Command, Phase, Task, Waiting};
use crate::places::Places;

/// Opens a file of the task's worktree at a line.
pub fn edit_file(model: &Model, task: &Task, path: PathBuf, line: u32) -> Deed {
    let editor = model.look.settings.editor.clone();
    if is_audited(task) {
        let why = format!(
            "a role is at work, and your edit would count as its own; pause with {} first",
            model.key(Action::Pause)
        );
        return Deed::new("Editing", move |_| bail!(why));
    }
    in_worktree(task, "Editing", move |worktree| {
        // The name comes from a role, and so may a link.
        let file = worktree.join(&path).canonicalize().with_context(|| format!("cannot open {}", path.display()))?;
        ensure!(file.starts_with(worktree.canonicalize()?), "{} leads out of the worktree", path.display());
        wait_for(editor_for(editor, &file, line)?.current_dir(worktree))
    })
}

pub fn edit_text(model: &Model, text: String) -> Deed {
    let editor = model.look.settings.editor.clone();
    let edit = move |_: &Places| {
        let file = tempfile::Builder::new().prefix("tenon-").suffix(".md").tempfile()?;
        fs::write(file.path(), text)?;
        wait_for(&mut editor_for(editor, file.path(), 1)?)?;
        Ok(Done { text: Some(crate::config::read_text(file.path())?.trim_end().to_owned()), ..Done::default() })
    };
    Deed::new("Editing", edit).on_terminal()
}

pub fn shell(task: &Task) -> Deed {
    let id = task.id().to_owned();
    let warning = if is_audited(task) { "\nA role is at work here: what you change counts as its work." } else { "" };
    in_worktree(task, "In a shell", move |worktree| {
        writeln!(io::stderr(), "This is the worktree of {id}. Type `exit` to go back to Tenon.{warning}")?;
        let shell = env::var_os("SHELL").filter(|shell| !shell.is_empty()).unwrap_or_else(|| "sh".into());
        Process::new(&shell)
            .current_dir(worktree)
            .status()
            .with_context(|| format!("cannot run {}", shell.display()))?;
        Ok(())
    })
}

pub fn viewer(model: &Model, task: &Task, from: String, to: String) -> Deed {
    let (script, worktree) = (model.look.settings.diff_viewer.clone(), model.places.worktree(task.id()));
    let view = move |places: &Places| {
        let folder = if worktree.exists() { &worktree } else { &places.repo()?.root };
        // Were the shell to die of a key that is meant for the pager, Tenon and the pager would share the terminal.
        let patient = format!("trap : INT QUIT\n{script}");
        let status =
            Process::new("sh").args(["-c", &patient, "diff_viewer", &from, &to]).current_dir(folder).status()?;
        // Diff programs exit 1 for a difference, and git dies of a closed pager.
        ensure!(!matches!(status.code(), Some(2..=128)), "`{script}` failed ({status}); see `diff_viewer` under [ui]");
        Ok(Done::default())
    };
    Deed::new("Viewing", view).on_terminal()
}

/// Runs a `tenon` command, and shows what it printed.
pub fn tenon(args: &[&str]) -> Deed {
    let args: Vec<String> = args.iter().map(|&arg| arg.to_owned()).collect();
    let title = format!("tenon {}", shell_words::join(&args));
    Deed::new(format!("Running {title}"), move |places| {
        let output = own_process(places).args(&args).output()?;
        let page = String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).trim_end().to_owned();
        match (page.contains('\n'), output.status.success()) {
            (true, _) => {
                let mut doc = Doc::default();
                doc.markdown(&page);
                Ok(Done { page: Some(doc), ..Done::saying(title) })
            }
            (false, true) => Ok(Done::saying(if page.is_empty() { format!("{title}: done") } else { page })),
            (false, false) => bail!("{}", page.trim_start_matches("tenon: ")),
        }
    })
}

/// What a `tenon` command prints, if it succeeds.
pub fn output_of(places: &Places, args: &[&str]) -> Result<Vec<u8>> {
    let output = own_process(places).args(args).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim_end());
    Ok(output.stdout)
}

/// Runs a `tenon` command on the terminal, where it can ask questions and show progress.
pub fn tenon_on_terminal(args: Vec<String>) -> Deed {
    let run = move |places: &Places| {
        own_process(places).args(args).status()?;
        write!(io::stderr(), "\nPress Enter to go back to Tenon. ")?;
        io::stdin().read_line(&mut String::new())?;
        Ok(Done::default())
    };
    Deed::new("Running", run).on_terminal()
}

pub fn copy_with(script: String, text: String) -> Deed {
    Deed::new("Copying", move |_| {
        let mut process = Process::new("sh");
        process.args(["-c", &script]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut child = process.spawn()?;
        let written = child.stdin.take().map(|mut input| input.write_all(text.as_bytes()));
        let copied = child.wait()?.success() && matches!(written, Some(Ok(())));
        ensure!(copied, "`{script}` did not take the text; see `copy_command` under [ui]");
        Ok(Done::saying("Copied"))
    })
}

/// Writes a new file. One that exists is never replaced.
pub fn save(path: &str, make: impl FnOnce(&Places) -> Result<Vec<u8>> + Send + 'static) -> Deed {
    let path = path.to_owned();
    Deed::new("Saving", move |places| {
        let path = path.strip_prefix("~/").map_or_else(|| PathBuf::from(&path), |rest| places.home.join(rest));
        let bytes = make(places)?;
        let written = fs::File::create_new(&path).and_then(|mut file| file.write_all(&bytes));
        written.with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Done::saying(format!("Saved {}", std::path::absolute(path)?.display())))
    })
}

/// Whatever changes in the worktree now is taken for a role's work, and may be undone.
fn is_audited(task: &Task) -> bool {
    matches!(task.phase, Phase::Working(_) | Phase::Auditing { .. })
}

fn own_process(places: &Places) -> Process {
    let mut process = Process::new(crate::process::own_exe());
    places.repo.iter().for_each(|repo| _ = process.current_dir(&repo.root));
    process
}

/// Gives the user the terminal in the worktree. At sign-off, what they changed there is then taken in and gated.
fn in_worktree(task: &Task, doing: &str, run: impl FnOnce(&Path) -> Result<()> + Send + 'static) -> Deed {
    let signing = matches!(task.waiting(), Some((Waiting::SignOff, _)));
    let (id, then) = (task.id().to_owned(), signing.then(|| Deed::command(task, Command::Refresh)));
    let visit = move |places: &Places| {
        let worktree = places.worktree(&id);
        ensure!(worktree.exists(), "{id} has no worktree now");
        run(&worktree)?;
        Ok(Done { then, ..Done::default() })
    };
    Deed::new(doing, visit).on_terminal()
}

fn editor_for(configured: Option<String>, file: &Path, line: u32) -> Result<Process> {
    let from_env = ["VISUAL", "EDITOR"].into_iter().filter_map(|name| env::var(name).ok());
    let editor = configured.into_iter().chain(from_env).find(|it| !it.trim().is_empty()).unwrap_or_else(|| "vi".into());
    let words = shell_words::split(&editor).with_context(|| format!("cannot read the editor command `{editor}`"))?;
    let (program, given) = words.split_first().context("the editor command is empty; set `editor` under [ui]")?;
    let usual: &[&str] = match program.rsplit('/').next().unwrap_or(program) {
        _ if editor.contains("{file}") => &[],
        "vi" | "vim" | "nvim" | "nano" | "emacs" | "emacsclient" | "kak" | "micro" | "joe" => &["+{line}", "{file}"],
        "hx" | "helix" | "subl" | "zed" => &["{file}:{line}"],
        "code" | "codium" | "cursor" => &["--wait", "--goto", "{file}:{line}"],
        _ => &["{file}"],
    };
    let filled = given.iter().map(String::as_str).chain(usual.iter().copied()).map(|word| {
        let word = word.replace("{line}", &line.max(1).to_string());
        word.split("{file}").map(OsString::from).collect::<Vec<_>>().join(file.as_os_str())
    });
    let mut process = Process::new(program);
    process.args(filled);
    Ok(process)
}

fn wait_for(editor: &mut Process) -> Result<()> {
    let name = editor.get_program().display().to_string();
    let status = editor
        .status()
        .with_context(|| format!("cannot run the editor `{name}`; set $EDITOR, or `editor` under [ui]"))?;
    ensure!(status.success(), "the editor `{name}` failed ({status})");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn editors_open_at_the_line() {
        let args = |editor: &str| {
            let process = editor_for(Some(editor.into()), Path::new("/w/a {line}.rs"), 7).unwrap();
            process.get_args().map(|arg| arg.to_str().unwrap().to_owned()).collect::<Vec<_>>()
        };
        assert_eq!(args("/usr/bin/vim -u 'my rc'"), ["-u", "my rc", "+7", "/w/a {line}.rs"]);
        assert_eq!(args("hx"), ["/w/a {line}.rs:7"]);
        assert_eq!(args("mine --at={line} {file}"), ["--at=7", "/w/a {line}.rs"]);
    }
}
