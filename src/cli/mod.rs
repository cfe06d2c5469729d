//! Arguments, progress and printing: a file for each command, and a few that they share.
//!
//! The Python package compiles these too. It takes its options through the same parsers, which are public for that.

mod analogy;
pub mod classify;
mod completions;
mod corpus;
pub mod docs;
mod encoding;
mod eval;
pub mod export;
pub mod failure;
pub mod fitting;
mod info;
pub mod matching;
pub mod model;
pub mod paths;
mod phrases;
mod plot;
mod print;
pub mod progress;
mod prompt;
mod run;
mod search;
mod signals;
mod similar;
mod tokenize;
pub mod train;
pub mod training;
mod vector;

use std::ffi::OsString;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::{CommandFactory, Parser, Subcommand};
use w2v::Device;

use self::encoding::EncodingArgs;
use self::failure::Failure;
use self::paths::check_output;
use self::print::{Table, print_json, warn};

/// Train and query word vectors, and use them for documents, classifiers and matching.
#[derive(Parser)]
#[command(name = "w2v", version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    globals: Globals,
}

#[derive(Subcommand)]
enum Command {
    /// Train word vectors on text
    Train(Box<train::Args>),
    /// Find the words nearest to a word, a sum of words or a vector
    Similar(similar::Args),
    /// Answer "A is to B as C is to what?"
    Analogy(analogy::Args),
    /// Print the vectors of words, or the mean of a text's
    Vector(vector::Args),
    /// Score models on analogies and word pairs
    Eval(eval::Args),
    /// Write a model in another format
    Export(export::Args),
    /// Draw a map of words, or a training run's loss
    Plot(plot::Args),
    /// Describe a model, and check it for damage
    Info(info::Args),
    /// Print the tokens that training would see, a sentence a line
    Tokenize(tokenize::Args),
    /// Find collocations, and write the text with them joined: new_york
    Phrases(phrases::Args),
    /// Train, infer and search vectors of documents (paragraph vectors)
    #[command(subcommand)]
    Docs(docs::Command),
    /// Train, apply and score text classifiers
    #[command(subcommand)]
    Classify(classify::Command),
    /// Train two towers that match queries to documents, and rank with them
    #[command(subcommand)]
    Match(matching::Command),
    /// Print a shell's completion script
    Completions(completions::Args),
}

impl Command {
    fn trains(&self) -> bool {
        matches!(self, Self::Train(_) | Self::Docs(docs::Command::Train(_)))
    }
}

/// The flags that every command takes.
#[derive(clap::Args)]
#[command(next_help_heading = "General options")]
pub struct Globals {
    /// Print one JSON value
    #[arg(long, global = true)]
    pub json: bool,
    /// Leave only warnings and errors on standard error
    #[arg(long, short, global = true)]
    pub quiet: bool,
    /// The number of threads [default: the cores available]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    threads: Option<u16>,
    /// Where to compute: auto, cpu, cuda or cuda:N
    #[arg(long, global = true, default_value_t)]
    pub device: Device,
}

impl Globals {
    /// The size of rayon's global pool.
    pub fn threads(&self) -> usize {
        self.threads.map_or_else(|| std::thread::available_parallelism().map_or(1, usize::from), usize::from)
    }

    /// Where searches and predictions run. For those, `auto` takes the CPU.
    pub fn query_device(&self) -> Device {
        if self.device == Device::Auto { Device::Cpu } else { self.device }
    }

    /// Tells the user something on standard error, unless `--quiet` is given.
    pub fn note(&self, message: impl std::fmt::Display) {
        if !self.quiet {
            print::to_stderr(message);
        }
    }
}

/// Gives the exit code.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    run(Cli::parse_from(arguments)).map_or_else(Failure::report, |()| 0)
}

fn run(Cli { command, globals }: Cli) -> Result<(), Failure> {
    w2v::internal::simd()?;
    // Training checks its flags first.
    if !command.trains() {
        w2v::internal::check_device(globals.device)?;
    }
    handle_signals(&command).map_err(|cause| Failure::new(format!("cannot handle signals: {cause}")))?;
    rayon::ThreadPoolBuilder::new().num_threads(globals.threads()).build_global().map_err(|cause| {
        Failure::new(format!(
            "cannot start {} threads: {cause}; give fewer with --threads",
            globals.threads()
        ))
    })?;
    match command {
        Command::Train(args) => train::run(*args, &globals),
        Command::Similar(args) => similar::run(args, &globals),
        Command::Analogy(args) => analogy::run(args, &globals),
        Command::Vector(args) => vector::run(args, &globals),
        Command::Eval(args) => eval::run(args, &globals),
        Command::Export(args) => export::run(args, &globals),
        Command::Plot(args) => plot::run(args, &globals),
        Command::Info(args) => info::run(args, &globals),
        Command::Classify(command) => classify::run(command, &globals),
        Command::Match(command) => matching::run(command, &globals),
        Command::Completions(args) => completions::run(args, Cli::command()),
        Command::Phrases(args) => phrases::run(args, &globals),
        Command::Docs(command) => docs::run(command, &globals),
        Command::Tokenize(args) => tokenize::run(args, &globals),
    }
}

fn handle_signals(command: &Command) -> std::io::Result<()> {
    use signal_hook::{consts, flag};
    let always = Arc::new(AtomicBool::new(true));
    // Once this is caught, a write past `ulimit -f` fails with a message, as on a full disk.
    #[cfg(unix)]
    flag::register(consts::SIGXFSZ, always.clone())?;
    // Training has work to save, and sees to Ctrl-C itself.
    if !command.trains() {
        flag::register_conditional_shutdown(consts::SIGINT, Failure::INTERRUPTED.into(), always)?;
    }
    Ok(())
}
