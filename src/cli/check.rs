use std::collections::BTreeMap;
use std::io::{Write, stderr, stdout};

use anyhow::Result;

use super::Exit;
use crate::agent::profile::Profile;
use crate::config::{Checked, Config, Kind, own_names};
use crate::places::Places;
use crate::text::visible;
use crate::ui::{self, Layout, Theme};

/// Validate all config, and draw the flows
///
/// Reads the project's and your own config, flows, roles, agent profiles, themes and layouts. It runs nothing.
/// Warnings do not make it fail.
#[derive(clap::Args)]
pub struct Args {
    /// The flow to draw [default: the default flow and the project's own]
    flow: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let places = Places::here()?;
    let mut checked = Checked::default();
    if let Some(config) = checked.note(Config::load(&places)) {
        checked = config.check(&places, args.flow.as_deref());
        own_names(&places, Kind::Agent).for_each(|name| _ = checked.note(Profile::load(&places, &name)));
        own_names(&places, Kind::Theme)
            .for_each(|name| _ = checked.note(Theme::load(&places, &name, &BTreeMap::new())));
        own_names(&places, Kind::Layout).for_each(|name| _ = checked.note(Layout::load(&places, &name)));
        checked.note(ui::check(&places, &config.ui));
    }
    let (mut out, mut messages) = (stdout().lock(), stderr().lock());
    if args.json {
        super::write_json(&mut out, &checked)?;
    } else {
        checked.flows.iter().try_for_each(|flow| writeln!(out, "{}", visible(&flow.to_string())))?;
        checked.warnings.iter().try_for_each(|warning| writeln!(messages, "warning: {}", visible(warning)))?;
        checked.errors.iter().try_for_each(|error| writeln!(messages, "error: {}", visible(error)))?;
        if checked.errors.is_empty() {
            writeln!(messages, "No errors.")?;
        }
    }
    if checked.errors.is_empty() { Ok(()) } else { Err(Exit(1).into()) }
}
