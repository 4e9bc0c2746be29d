use anyhow::Result;

use crate::client;
use crate::places::Places;

/// Keep one task of a comparison and abort its rivals. It still needs your sign-off
#[derive(clap::Args)]
pub struct Args {
    /// The task to keep
    id: String,
}

pub fn run(args: Args) -> Result<()> {
    let places = Places::here()?;
    client::adopt(&places, &args.id)?.iter().for_each(|rival| super::tell(&format!("{rival}: aborted")));
    super::tell(&super::status::line(&client::status(&places, &args.id)?));
    Ok(())
}
