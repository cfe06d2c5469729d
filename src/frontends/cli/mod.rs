//! The `w2v` command: a file for each subcommand, and a few that they share. It is the only part that prints.
//!
//! It lives in the library so that both `main.rs` and the Python package can run it.

mod allocator;
pub(crate) mod classify;
mod completions;
mod default_output;
mod docs;
mod embed;
mod failure;
mod flags;
mod graph;
mod items;
mod matching;
mod network;
mod patterns;
mod phrases;
mod plot;
mod print;
mod progress;
mod signals;
mod tokenize;
mod train;
pub(crate) mod words;

use std::ffi::OsString;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

pub use self::allocator::Allocator;
use self::failure::{Failure, Outcome};
use self::flags::{Globals, keep_files_from_flags};
use crate::base::device::check_device;
use crate::base::memory::limit_arenas;
use crate::base::options::Options;
use crate::base::simd::Simd;
use crate::base::terminal::{escape_controls_in_lines, is_control};
use crate::base::threads;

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
    Train(Box<train::WordArgs>),
    /// Find the words nearest to a word, a sum of words or a vector
    Similar(words::similar::SimilarArgs),
    /// Answer "A is to B as C is to what?"
    Analogy(words::analogy::AnalogyArgs),
    /// Print the vectors of words, or the mean of a text's
    Vector(words::vector::VectorArgs),
    /// Write a vector for each text of a file or a table
    Embed(Box<embed::EmbedArgs>),
    /// Score models on analogies and word pairs
    Eval(words::eval::EvalArgs),
    /// Write a model in another format
    Export(words::export::ExportArgs),
    /// Make a model small, with fewer bits for each value
    Compress(words::compress::CompressArgs),
    /// Add an index to a model, for fast approximate search
    Index(words::index::IndexArgs),
    /// Rotate one model into another's space, and find the words that moved
    Align(words::align::AlignArgs),
    /// Draw a map of words or documents, or a training run's loss
    Plot(plot::PlotArgs),
    /// Describe a model, and check it for damage
    Info(words::info::InfoArgs),
    /// Print the tokens that training would see, a sentence a line
    Tokenize(tokenize::TokenizeArgs),
    /// Find collocations, and write the text with them joined: new_york
    Phrases(phrases::PhrasesArgs),
    /// Train, infer and search vectors of documents (paragraph vectors)
    #[command(subcommand)]
    Docs(docs::DocsCommand),
    /// Train vectors of items on a log of events, and recommend with them
    #[command(subcommand)]
    Items(items::ItemsCommand),
    /// Train vectors of a graph's nodes, and predict its new edges
    #[command(subcommand)]
    Graph(graph::GraphCommand),
    /// Train, apply and score text classifiers
    #[command(subcommand)]
    Classify(classify::ClassifyCommand),
    /// Rank documents for queries with any model, and train two towers to do so
    #[command(subcommand)]
    Match(matching::MatchCommand),
    /// Print a shell's completion script
    Completions(completions::CompletionsArgs),
}

/// Runs the command, and gives its exit code.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    allocator::exit_when_out_of_memory();
    limit_arenas();
    if cfg!(debug_assertions) {
        threads::forbid_global_pool();
    }
    let command = Cli::command();
    let arguments = keep_files_from_flags(&command, arguments.into_iter().collect());
    let has_controls = arguments.iter().any(|argument| argument.to_string_lossy().contains(is_control));
    let cli = parse(command, &arguments).unwrap_or_else(|error| {
        // The message quotes the argument that was wrong.
        if has_controls && error.use_stderr() {
            let message = error.to_string();
            clap::Error::raw(error.kind(), escape_controls_in_lines(message.trim_start_matches("error: ")))
                .exit()
        }
        error.exit()
    });
    run(cli, &arguments).map_or_else(Failure::report, |()| 0)
}

fn parse(command: clap::Command, arguments: &[OsString]) -> Result<Cli, clap::Error> {
    let matches = command.try_get_matches_from(arguments)?;
    let mut cli = Cli::from_arg_matches(&matches).map_err(|error| error.format(&mut Cli::command()))?;
    cli.globals.job = default_output::job_of(&matches);
    Ok(cli)
}

fn run(Cli { command, globals }: Cli, arguments: &[OsString]) -> Outcome {
    // These commands write the sort of file that they read, so an old output's contents do not tell it from an input.
    if matches!(
        command,
        Command::Export(_)
            | Command::Embed(_)
            | Command::Compress(_)
            | Command::Index(_)
            | Command::Align(_)
            | Command::Phrases(_)
            | Command::Classify(_)
    ) {
        patterns::check_output_is_no_match(arguments)?;
    }
    globals.general.check_ranges().and(Simd::choose())?;
    signals::fail_past_the_file_size_limit()?;
    // The training commands check their flags before the device, and have work to save on Ctrl-C.
    if !matches!(
        command,
        Command::Train(_)
            | Command::Docs(docs::DocsCommand::Train(_))
            | Command::Items(items::ItemsCommand::Train(_))
            | Command::Graph(graph::GraphCommand::Train(_))
    ) {
        check_device(globals.general.device)?;
        signals::exit_on_interrupt()?;
    }
    threads::share_pool_of(globals.general.threads.unwrap_or_else(threads::count))?;
    match command {
        Command::Train(args) => train::run(args.job.0, &args.inputs, &globals),
        Command::Similar(args) => words::similar::run(args, &globals),
        Command::Analogy(args) => words::analogy::run(args, &globals),
        Command::Vector(args) => words::vector::run(args, &globals),
        Command::Embed(args) => embed::run(*args, &globals),
        Command::Eval(args) => words::eval::run(args, &globals),
        Command::Export(args) => words::export::run(args, &globals),
        Command::Compress(args) => words::compress::run(args, &globals),
        Command::Index(args) => words::index::run(args, &globals),
        Command::Align(args) => words::align::run(args, &globals),
        Command::Plot(args) => plot::run(args, &globals),
        Command::Info(args) => words::info::run(args, &globals),
        Command::Classify(command) => classify::run(command, &globals),
        Command::Match(command) => matching::run(command, &globals),
        Command::Completions(args) => completions::run(args, Cli::command()),
        Command::Phrases(args) => phrases::run(args, &globals),
        Command::Docs(command) => docs::run(command, &globals),
        Command::Items(command) => items::run(command, &globals),
        Command::Graph(command) => graph::run(command, &globals),
        Command::Tokenize(args) => tokenize::run(args, &globals),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::flags::IN_MESSAGES;

    /// The commands that have no subcommands, with the general flags among their own.
    fn leaves() -> Vec<clap::Command> {
        let mut root = Cli::command().disable_help_subcommand(true);
        root.build();
        let leaves_of = |command: &clap::Command| match command.has_subcommands() {
            true => Vec::from_iter(command.get_subcommands().cloned()),
            false => vec![command.clone()],
        };
        root.get_subcommands().flat_map(leaves_of).collect()
    }

    #[test]
    fn every_option_that_a_message_names_is_a_flag() {
        let leaves = leaves();
        let all = Vec::from_iter(
            leaves.iter().flat_map(clap::Command::get_arguments).filter_map(clap::Arg::get_long),
        );
        let lacking =
            Vec::from_iter(IN_MESSAGES.iter().filter(|flag| !all.contains(&&flag.to_string()[2..])));
        assert!(lacking.is_empty(), "{lacking:?}");
    }

    #[test]
    fn the_short_help_has_few_flags_and_examples_that_parse() {
        for command in leaves() {
            let name = command.get_bin_name().unwrap();
            let flags = command.get_arguments().filter(|arg| !arg.is_positional() && arg.get_id() != "help");
            let shown = flags.filter(|arg| !arg.is_hide_short_help_set()).count();
            assert!(shown <= 14, "{name} shows {shown} flags");

            let text = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            let examples = Vec::from_iter(text.lines().map(str::trim).filter(|line| line.starts_with(name)));
            assert!(!examples.is_empty(), "{name} has no example");
            for example in examples {
                let call = example.split(['>', '#']).next().unwrap();
                // Every second part stands between quotes.
                let words = call.split('"').enumerate().flat_map(|(at, part)| match at % 2 {
                    0 => part.split_whitespace().collect(),
                    _ => vec![part],
                });
                Cli::command()
                    .try_get_matches_from(words)
                    .unwrap_or_else(|error| panic!("{example}: {error}"));
            }
        }
    }

    #[test]
    fn the_long_help_shows_every_spelling_of_every_flag() {
        for arg in leaves().iter().flat_map(clap::Command::get_arguments) {
            assert!(
                !arg.is_hide_set()
                    && !arg.is_hide_long_help_set()
                    && arg.get_aliases().is_none_or(|all| all.is_empty()),
                "{arg}"
            );
        }
    }
}
