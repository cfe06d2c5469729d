//! The library's options as flags, and those that every command takes.

use std::ffi::{OsStr, OsString};
use std::ops::{Deref, DerefMut};
use std::path::Path;

use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Command, ValueHint};

use super::print::{OutputFormat, to_stderr};
use crate::base::device::Device;
use crate::base::flags::Flag;
use crate::base::options::{Options, Spec, ValueKind};
use crate::frontends::jobs::General;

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
            let separator = spec.joined_by.unwrap_or_default();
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
    let default = spec.default.as_ref().map_or_else(String::new, |default| format!(" [default: {default}]"));
    let help = format!("{}{default}", spec.help.trim().trim_end_matches('.'));
    let argument = Arg::new(spec.name)
        .long(spec.name.replace('_', "-"))
        .short(spec.short)
        .help(String::from_iter(help.split('`').enumerate().map(spell)))
        // A file usually tells its own dialect.
        .hide_short_help(spec.heading == "Tables")
        .help_heading(Some(spec.heading).filter(|&heading| heading != "Options"))
        .global(spec.is_global);
    if spec.is_switch() {
        return argument.action(ArgAction::SetTrue);
    }
    let parse = spec.parse;
    let argument = argument
        .value_name(spec.placeholder)
        .value_parser(OsStringValueParser::new().try_map(move |text| parse(&text).map(|()| text)))
        .value_hint(if spec.kind == ValueKind::Path { ValueHint::AnyPath } else { ValueHint::Other })
        .allow_hyphen_values(matches!(spec.kind, ValueKind::Integer | ValueKind::Number))
        .action(if spec.joined_by.is_some() { ArgAction::Append } else { ArgAction::Set });
    match spec.alone {
        Some(value) => argument.num_args(0..=1).default_missing_value(value),
        None => argument,
    }
}

/// A function for `mut_args` that makes `-h` show only the flags with these names. `--help` shows all.
pub fn briefly(names: &'static str) -> impl Fn(Arg) -> Arg {
    move |arg| {
        let name = arg.get_long().unwrap_or(arg.get_id().as_str());
        let is_shown = arg.is_positional() || names.split_whitespace().any(|shown| shown == name);
        arg.hide_short_help(!is_shown)
    }
}

/// Moves a flag whose value may be left out past a file that follows it, so that the file is not taken for the value.
/// A file whose name is also a value, such as `0.5` or `balanced`, stays the value.
pub fn keep_files_from_flags(command: &Command, mut arguments: Vec<OsString>) -> Vec<OsString> {
    let mut command = command;
    for at in 1..arguments.iter().position(|argument| argument == "--").unwrap_or(arguments.len()) {
        let next = &arguments[at];
        command = command.find_subcommand(next).unwrap_or(command);
        let name = arguments[at - 1].to_str().and_then(|flag| flag.strip_prefix("--"));
        let Some(flag) = command.get_arguments().find(|arg| name.is_some() && arg.get_long() == name) else {
            continue;
        };
        let may_stand_alone = flag.get_num_args() == Some((0..=1).into());
        if may_stand_alone && (next == "-" || Path::new(next).exists()) && !is_value_of(flag, next) {
            arguments.swap(at - 1, at);
        }
    }
    arguments
}

fn is_value_of(flag: &Arg, text: &OsStr) -> bool {
    let value = Arg::new("value").value_parser(flag.get_value_parser().clone());
    Command::new("").no_binary_name(true).arg(value).try_get_matches_from([text]).is_ok()
}

/// The flags that every command takes.
#[derive(clap::Args)]
#[command(mut_args(briefly("json threads device")))]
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
