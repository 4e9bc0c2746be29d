use std::io::{Write, stdout};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::Result;

use super::Exit;
use crate::client::{self, Watch};
use crate::places::Places;
use crate::protocol::status::Status;
use crate::text::visible;

/// Block until a task is waiting, interrupted or ended
#[derive(clap::Args)]
pub struct Args {
    /// The task
    id: String,
    /// Give up after so long, with exit code 124
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
}

fn seconds(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}

pub fn run(args: Args) -> Result<()> {
    let places = Places::here()?;
    let mut status = client::status(&places, &args.id)?;
    if !status.has_stopped() {
        let (sender, stopped) = mpsc::channel();
        std::thread::spawn(move || _ = sender.send(until_stopped(&places, &args.id)));
        let Ok(stopped) = stopped.recv_timeout(args.timeout.unwrap_or(Duration::MAX)) else {
            super::tell(&format!("{} has not stopped yet", status.id));
            return Err(Exit(124).into());
        };
        status = stopped?;
    }
    Ok(writeln!(stdout(), "{}", visible(&super::status::line(&status)))?)
}

fn until_stopped(places: &Places, id: &str) -> Result<Status> {
    loop {
        let mut watch = Watch::open(places);
        while let Ok(Ok(changes)) = watch.as_mut().map(Watch::changes) {
            if let Some(status) = changes.tasks.into_iter().find(|status| status.id == id && status.has_stopped()) {
                return Ok(status);
            }
        }
        // The server has gone, which interrupts every task but a queued one.
        let status = client::status(places, id)?;
        if status.has_stopped() {
            return Ok(status);
        }
        watch?;
    }
}
