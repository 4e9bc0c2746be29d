use std::io::{Write, stdout};

use anyhow::Result;
use clap_complete::Shell;

/// Print a completion script for your shell
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mkdir -p ~/.local/share/bash-completion/completions ~/.zfunc ~/.config/fish/completions
  tenon completions bash > ~/.local/share/bash-completion/completions/tenon
  tenon completions zsh > ~/.zfunc/_tenon
  tenon completions fish > ~/.config/fish/completions/tenon.fish")]
pub struct Args {
    shell: Shell,
}

pub fn run(args: Args) -> Result<()> {
    // Written to a closed pipe directly, the generator would panic.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut super::man::public_commands(), "tenon", &mut script);
    Ok(stdout().write_all(&script)?)
}
