//! Options go through the command's own parsers, so that both have the same ones, with the same checks.

use std::collections::BTreeMap;
use std::ffi::OsString;

use clap::{Args, Command, FromArgMatches};
use pyo3::prelude::*;

use crate::cli::failure::Failure;
use crate::cli::{self, Globals};
use crate::errors::Result;

/// Such as `--min-count=5`.
pub type Flags = Vec<OsString>;

fn command<A: Args>() -> Command {
    let command = Command::new("w2v").no_binary_name(true).disable_help_flag(true);
    Globals::augment_args(A::augment_args(command))
}

/// The arguments that the command requires and Python gives in other ways get a stand-in, which is never read.
pub fn parse<A: Args>(mut flags: Flags) -> Result<(A, Globals)> {
    let command = command::<A>();
    for argument in command.get_arguments().filter(|argument| argument.is_required_set()) {
        let flag = argument.get_long().map_or_else(String::new, |name| format!("--{name}="));
        if flag.is_empty() || !flags.iter().any(|given| given.as_encoded_bytes().starts_with(flag.as_bytes()))
        {
            flags.push(format!("{flag}-").into());
        }
    }
    let parsed = command
        .try_get_matches_from(flags)
        .and_then(|matches| Ok((A::from_arg_matches(&matches)?, Globals::from_arg_matches(&matches)?)));
    parsed.map_err(|error| {
        // What follows the first paragraph is about the command line.
        let message = error.to_string();
        Failure::usage(
            message.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ").trim_end(),
        )
        .into()
    })
}

/// The flags of a command, each with whether it takes a value.
#[pyfunction]
pub fn options_of(name: &str) -> Result<BTreeMap<String, bool>> {
    let command = match name {
        "train" => command::<cli::train::Args>(),
        "docs train" => command::<cli::docs::train::Args>(),
        "docs infer" => command::<cli::docs::FormatArgs>(),
        "classify train" => command::<cli::classify::train::Args>(),
        "match train" => command::<cli::matching::train::Args>(),
        "load" => command::<cli::model::ReadingArgs>(),
        "export" => command::<cli::export::OutputArgs>(),
        _ => return Err(Failure::usage(format!("there is no command {name:?}")).into()),
    };
    let flag =
        |argument: &clap::Arg| Some((argument.get_long()?.into(), argument.get_action().takes_values()));
    Ok(command.get_arguments().filter_map(flag).collect())
}
