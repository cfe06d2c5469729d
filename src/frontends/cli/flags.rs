//! The library's options as flags, and those that every command takes.

use std::ffi::OsString;
use std::ops::{Deref, DerefMut};
use std::path::Path;

use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Command};

use super::print::{GENERAL, OutputFormat, to_stderr};
use crate::base::device::Device;
use crate::base::flags::Flag;
use crate::base::options::{Options, SEVERAL_COLUMNS, Spec};
use crate::frontends::jobs::General;

const SHORT: [(&str, char); 2] = [("output", 'o'), ("quiet", 'q')];

/// A matcher also accepts the names that the other commands have for the same things.
const ALIASES: [(&str, &str); 3] =
    [("negatives", "negative"), ("document_column", "text-column"), ("relevance_column", "label-column")];

/// The flags whose value may be left out.
const OPTIONAL_VALUES: [&str; 2] = ["--blend", "--class-weights"];

/// A flag for each of `T`'s options.
pub struct Flags<T>(pub T);

impl<T: Options> clap::Args for Flags<T> {
    fn augment_args(command: Command) -> Command {
        command.args(T::specs().iter().map(argument))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<T: Options> clap::FromArgMatches for Flags<T> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut flags = Self(T::default());
        flags.update_from_arg_matches(matches).map(|()| flags)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        for spec in T::specs().iter().filter(|spec| !spec.is_switch() || matches.get_flag(spec.name)) {
            let Some(values) = matches.get_raw(spec.name) else { continue };
            let separator = if spec.name == "text_column" { SEVERAL_COLUMNS } else { "," };
            let set = self.0.set(spec.name, &Vec::from_iter(values).join(separator.as_ref()));
            set.map_err(|cause| clap::Error::raw(clap::error::ErrorKind::InvalidValue, cause))?;
        }
        Ok(())
    }
}

impl<T> Deref for Flags<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Flags<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

fn argument(spec: &Spec) -> Arg {
    // In the help, a name between backticks is another option's.
    let spell = |(at, part): (usize, &str)| if at % 2 == 1 { Flag(part).to_string() } else { part.into() };
    let help: String = spec.help.trim().trim_end_matches('.').split('`').enumerate().map(spell).collect();
    let argument = Arg::new(spec.name)
        .long(spec.name.replace('_', "-"))
        .short(SHORT.iter().find(|short| short.0 == spec.name).map(|short| short.1))
        .aliases(ALIASES.iter().filter(|alias| alias.0 == spec.name).map(|alias| alias.1))
        .help(spec.default.iter().fold(help, |help, default| format!("{help} [default: {default}]")))
        .help_heading(Some(spec.heading).filter(|&heading| heading != "Options"))
        .global(spec.heading == GENERAL);
    if spec.is_switch() {
        return argument.action(ArgAction::SetTrue);
    }
    let parse = spec.parse;
    argument
        .value_name(spec.placeholder)
        .value_parser(OsStringValueParser::new().try_map(move |text| parse(&text).map(|()| text)))
        .value_hint(if spec.placeholder == "PATH" {
            clap::ValueHint::AnyPath
        } else {
            clap::ValueHint::Other
        })
        .allow_hyphen_values(matches!(spec.placeholder, "N" | "NUMBER"))
        .action(if spec.placeholder.ends_with("...") || spec.name == "text_column" {
            ArgAction::Append
        } else {
            ArgAction::Set
        })
}

/// Moves a flag whose value may be left out past a file that follows it, so that the file is not taken for the value.
/// A file whose name is also a value, such as `0.5` or `balanced`, stays the value.
pub fn keep_files_from_flags(mut arguments: Vec<OsString>) -> Vec<OsString> {
    for at in 1..arguments.iter().position(|argument| argument == "--").unwrap_or(arguments.len()) {
        let next = arguments[at].to_string_lossy();
        let is_value =
            next.parse::<f32>().is_ok() || next.parse::<crate::tasks::classify::ClassWeights>().is_ok();
        let is_file = next == "-" || Path::new(&arguments[at]).exists();
        if OPTIONAL_VALUES.iter().any(|flag| arguments[at - 1] == *flag) && is_file && !is_value {
            arguments.swap(at - 1, at);
        }
    }
    arguments
}

/// The flags that every command takes.
#[derive(clap::Args)]
pub struct Globals {
    #[command(flatten)]
    pub format: OutputFormat,
    #[command(flatten)]
    pub general: Flags<General>,
    /// The subcommands and their columns, which tell one training of an input from another.
    #[arg(skip)]
    pub job: String,
}

impl Globals {
    /// Where searches and predictions run. For those, `auto` takes the CPU.
    pub fn query_device(&self) -> Device {
        if self.general.device == Device::Auto { Device::Cpu } else { self.general.device }
    }

    /// Tells the user something on standard error, unless `--quiet` is given.
    pub fn note(&self, message: impl std::fmt::Display) {
        if !self.general.quiet {
            to_stderr(message);
        }
    }
}
