//! `tenon demo`: the `team` flow on a scratch repository, with a script in place of the agents.
//! It drives Tenon through its public commands, so all but the agents is real.

mod stage;

use std::io::{IsTerminal, Write, stdin, stdout};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::engine::Waiting;
use crate::protocol::status::Status;
use stage::Stage;

const TASK: &str = "discount";
const GOAL: &str = "Demo with scripted agents: take 10% off orders of 100.00 or more";
/// The stand-ins' pause after each line, which makes the play last about a minute.
const BEAT: Duration = Duration::from_millis(700);

/// With `fast`, or with no terminal to watch them on, the stand-ins do not pause.
pub fn run(fast: bool) -> Result<()> {
    let is_watched = stdin().is_terminal() && stdout().is_terminal();
    let beat = if is_watched && !fast { BEAT } else { Duration::ZERO };
    let mut signals = Signals::new([SIGHUP, SIGTERM, SIGINT, SIGQUIT])?;
    let listening = signals.handle();
    let stage = Stage::build(beat).context("cannot set up the demo")?;
    stage.tenon(&["new", GOAL, "--id", TASK])?;
    thread::scope(|scope| {
        // Ending the server ends the play, and the stage is then cleared as usual. Under the
        // interface, Ctrl-C and Ctrl-\ are signals only while the user's editor or pager runs.
        scope.spawn(|| {
            let endings = signals.forever().filter(|&signal| !is_watched || matches!(signal, SIGHUP | SIGTERM));
            endings.for_each(|_| stage.stop());
        });
        let played = if is_watched { watch(&stage, beat) } else { narrate(&stage) };
        listening.close();
        played
    })?;
    drop(stage);
    let next = if is_watched {
        "In a repository of your own, begin with `tenon init`."
    } else {
        "Run it in a terminal to watch, and to sign off."
    };
    Ok(writeln!(stdout(), "The demo is over, and its scratch repository is removed. {next}")?)
}

fn watch(stage: &Stage, beat: Duration) -> Result<()> {
    let (watching, left) = mpsc::channel::<()>();
    thread::scope(|scope| {
        scope.spawn(move || confirm_decision(stage, 5 * beat, &left));
        let shown = stage.command().env(crate::ui::DEMO_MARKER, "1").status();
        drop(watching);
        stage.stop();
        ensure!(shown.context("cannot start the interface")?.success(), "the interface ended with an error");
        Ok(())
    })
}

/// The flow's first stop is not a sign-off, so the demo goes past it once there has been time to read it.
fn confirm_decision(stage: &Stage, pause: Duration, left: &Receiver<()>) -> Result<()> {
    stage.tenon(&["wait", TASK])?;
    if left.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) && status(stage)?.waiting == Some(Waiting::Confirm) {
        stage.tenon(&["accept", TASK])?;
    }
    Ok(())
}

/// Prints the task's log as it grows, up to the first sign-off.
fn narrate(stage: &Stage) -> Result<()> {
    writeln!(stdout(), "The `team` flow on a scratch repository. The agents are scripted stand-ins; no model runs.\n")?;
    let mut printed = 0;
    loop {
        // It fails when the time is up; any other failure shows in the next command too.
        _ = stage.tenon(&["wait", TASK, "--timeout", "0.5"]);
        let (status, log) = (status(stage)?, stage.tenon(&["log", TASK])?);
        write!(stdout(), "{}", log.get(printed..).unwrap_or_default())?;
        printed = log.len();
        match status.waiting {
            Some(Waiting::SignOff) => break,
            Some(Waiting::Confirm) => {
                writeln!(stdout(), "The demo confirms the lead's decision for you.")?;
                stage.tenon(&["accept", TASK])?;
            }
            _ if status.has_stopped() => {
                bail!("the demo ended before its sign-off ({}): {}", status.label(), status.why)
            }
            _ => {}
        }
    }
    let diff = stage.tenon(&["diff", TASK])?;
    Ok(writeln!(
        stdout(),
        "\n{diff}\nThis tree waits for sign-off, which only a person can give. Nothing was committed."
    )?)
}

fn status(stage: &Stage) -> Result<Status> {
    Ok(serde_json::from_str(&stage.tenon(&["status", TASK, "--json"])?)?)
}
