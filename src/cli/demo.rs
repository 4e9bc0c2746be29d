use anyhow::Result;

/// Watch a whole run on a scratch repository, with scripted stand-ins for the agents
///
/// The `team` flow plays for about a minute, then waits for your sign-off. It needs only git and sh, touches nothing
/// of yours, and removes its files when you leave. With no terminal, it prints the run up to the sign-off.
#[derive(clap::Args)]
pub struct Args {
    /// Play without pauses
    #[arg(long)]
    fast: bool,
}

pub fn run(args: Args) -> Result<()> {
    crate::demo::run(args.fast)
}
