//! `w2v completions`.

use super::failure::Outcome;
use std::io::{self, Write};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  w2v completions bash > ~/.local/share/bash-completion/completions/w2v
  w2v completions fish > ~/.config/fish/completions/w2v.fish")]
pub struct CompletionsArgs {
    /// The shell that will read it
    shell: clap_complete::Shell,
}

pub fn run(args: CompletionsArgs, mut command: clap::Command) -> Outcome {
    // The generator panics when a write fails, as into a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "w2v", &mut script);
    Ok(io::stdout().write_all(&script)?)
}
