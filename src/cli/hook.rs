use std::io::{Write, stderr, stdout};

use anyhow::Result;

use super::Exit;
use super::call::json_from_stdin;
use crate::protocol::role::{HookAnswer, Line, Request};

/// Pass what an agent CLI tells its hook to the launch that it belongs to
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<()> {
    let ask = || -> Result<HookAnswer> {
        let request = Request::Hook(json_from_stdin()?);
        Ok(serde_json::from_value(Line::open()?.ask(&request)?)?)
    };
    // A signal that does not get through must not disturb the CLI.
    let answer = ask().unwrap_or_default();
    write!(stdout(), "{}", answer.stdout)?;
    write!(stderr(), "{}", answer.stderr)?;
    if answer.code == 0 { Ok(()) } else { Err(Exit(answer.code).into()) }
}
