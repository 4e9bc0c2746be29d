use anyhow::Result;

use crate::places::Places;

/// Be the server. Clients start it when they need it
#[derive(clap::Args)]
pub struct Args {
    #[arg(long)]
    no_repository: bool,
}

pub fn run(args: Args) -> Result<()> {
    crate::server::serve(if args.no_repository { Places::of(None)? } else { Places::here()? })
}
