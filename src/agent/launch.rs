//! One launch from its first file to its last process.

use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::channel;
use std::{fs, thread};

use anyhow::Result;

use super::adapter::{Cli, Halt};
use super::aside::{self, Aside};
use super::ledger::Ledger;
use super::profile::Profile;
use super::setup::{self, Setup};
use super::socket::RoleSocket;
use super::watch::{Event, Seen, Watch};
use super::{Assignment, Desk, pane_id};
use crate::engine::{Ending, Report, Unavailable, Usage};
use crate::pane::{Host, PaneSpec};
use crate::places::Places;
use crate::process::{self, Cancel, Program};
use crate::sandbox::{Rights, Sandbox, Tier};

/// Returns when none of the launch's processes can act again. Unless it handed off or was cancelled, the desk
/// has then heard how it ended.
pub fn run(
    assignment: Assignment,
    places: &Places,
    host: &Host,
    sandbox: &Sandbox,
    desk: Arc<dyn Desk>,
    cancel: &Cancel,
) {
    let (ending, usage) = carry_out(&assignment, places, host, sandbox, &desk, cancel).unwrap_or_else(|error| {
        let detail = format!("{error:#}");
        (Some(Ending::Unavailable { cause: Unavailable::CannotStart, detail, until: None }), Usage::default())
    });
    keep_only_logs(&places.launch(&assignment.task, assignment.order.number));
    if let Some(ending) = ending {
        desk.report(Report::Ended(ending));
    }
    if usage != Usage::default() {
        desk.report(Report::Used(usage));
    }
}

fn carry_out(
    assignment: &Assignment,
    places: &Places,
    host: &Host,
    sandbox: &Sandbox,
    desk: &Arc<dyn Desk>,
    cancel: &Cancel,
) -> Result<(Option<Ending>, Usage)> {
    let Assignment { task, order, .. } = assignment;
    let profile = Profile::load(places, &order.agent.profile)?;
    let adapter = profile.settings.adapter.map(Cli::adapter);
    let mut setup = Setup::begin(assignment, &profile, places, sandbox.tier() != Tier::None)?;
    adapter.map_or(Ok(()), |adapter| adapter.prepare(&mut setup))?;
    let renewal = setup.renewal.take();
    renewal.iter().for_each(|renewal| renewal.renew_if_due());

    let (sender, events) = channel();
    places.create_runtime()?;
    let holds_call = adapter.is_some_and(|adapter| matches!(adapter.halt(), Halt::HoldCall));
    let mut socket =
        RoleSocket::bind(&setup.socket, assignment.tools.clone(), holds_call, desk.clone(), sender.clone())?;
    let project_config = adapter.map(|adapter| adapter.project_config());
    let aside = match &assignment.copy {
        Some(copy) => {
            aside::discard(copy, project_config.unwrap_or_default());
            None
        }
        None => project_config.map(|names| Aside::set(places, task, names)).transpose()?,
    };
    if cancel.is_cancelled() {
        return Ok((None, Usage::default()));
    }
    let program = process::kept(confine(&setup, sandbox)?);
    let (pane, from_pane) = (pane_id(task, order.number), sender.clone());
    let spec = PaneSpec { id: pane.clone(), program, save_screen: Some(places.screen(task, order.number)) };
    let keeper = host.spawn(spec, move |event| _ = from_pane.send(Event::Pane(event)))?;
    socket.open(keeper);
    cancel.on_cancel(move || _ = sender.send(Event::Cancelled));

    let ledger = Ledger::new(profile.settings.adapter.map(|cli| (cli, setup.state)), setup.model);
    let (profile, pane, desk, opening, seen) = (&profile, &*pane, &**desk, setup.paste, Seen::default());
    let mut watch =
        Watch { assignment, profile, places, adapter, host, pane, keeper, desk, events, ledger, opening, aside, seen };
    thread::scope(|scope| {
        let (_running, until_ended) = channel();
        if let Some(renewal) = &renewal {
            scope.spawn(|| renewal.keep_fresh(until_ended));
        }
        let ending = watch.follow();
        let is_parked = watch.park();
        drop(socket);
        Ok((ending, watch.stop(is_parked)))
    })
}

fn confine(setup: &Setup, sandbox: &Sandbox) -> Result<Program> {
    let mut rights = Rights::role(&setup.worktree, setup.assignment.scope.clone());
    rights.readable = vec![setup.folder.clone(), setup.socket.clone()];
    rights.writable = setup.writable.iter().chain([&setup.state]).cloned().collect();
    rights.keep_env.clone_from(&setup.kept);
    let mut program = sandbox.confine(setup.program()?, &rights)?;
    program.env.extend(setup.inside.clone());
    Ok(program)
}

/// A CLI's state runs to megabytes, and its settings may hold the user's keys.
fn keep_only_logs(launch: &Path) {
    _ = crate::places::remove(&setup::config_folder(launch));
    for cli in Cli::ALL {
        for entry in fs::read_dir(setup::state_folder(launch, cli.name())).into_iter().flatten().flatten() {
            if entry.file_name() != cli.adapter().log_folder() || !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                _ = crate::places::remove(&entry.path());
            }
        }
    }
}
