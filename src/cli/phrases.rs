//! `w2v phrases`.

use std::path::{Path, PathBuf};

use clap::Arg;

use super::failure::{Failure, Outcome};
use super::flags::{Flags, Globals};
use super::print::{Table, print_json};
use super::progress::{Progress, words_style};
use crate::frontend::paths::{check_output, check_stdin_once};
use crate::frontend::reading::{CorpusOptions, PhraseFlags};
use crate::model::atomic::write_atomically;
use crate::train::Trainer;

/// Drops the prefix `phrase-` that the flag has in `w2v train`.
fn shortened(name: &'static str) -> impl Fn(Arg) -> Arg {
    move |arg| arg.long(&name["phrase-".len()..]).alias(name)
}

#[derive(clap::Args)]
#[command(
    mut_arg("phrase_scoring", shortened("phrase-scoring")),
    mut_arg("phrase_threshold", shortened("phrase-threshold")),
    mut_arg("phrase_min_count", shortened("phrase-min-count")),
    mut_arg("phrase_passes", shortened("phrase-passes"))
)]
pub struct Args {
    /// Text files or folders, compressed or not, or - for standard input. A line is a sentence
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Where to write the tokens with their phrases joined, or - for standard output. Without it, they are listed
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print each phrase with its count and score, beside -o too
    #[arg(long)]
    list: bool,
    /// The folder for the temporary file of the corpus's ids [default: the system's temporary folder]
    #[arg(long, value_name = "FOLDER")]
    temp_dir: Option<PathBuf>,
    #[command(flatten)]
    phrases: Flags<PhraseFlags>,
    #[command(flatten)]
    corpus: Flags<CorpusOptions>,
}

pub fn run(args: Args, globals: &Globals) -> Outcome {
    let mut corpus = args.corpus.open(&args.inputs)?;
    // The joined text may be meant for a classifier.
    corpus.keeps_labels = true;
    let inputs = || corpus.files().iter().chain(&args.phrases.connectors);
    check_stdin_once(inputs())?;
    let lists = args.list || globals.format.json || args.output.is_none();
    if lists && args.output.as_deref() == Some(Path::new("-")) {
        return Err(Failure::usage("only one of -o and the list can have standard output; give -o a file"));
    }
    args.output.iter().try_for_each(|path| check_output(path, inputs()))?;

    let mut trainer = Trainer { temp_dir: args.temp_dir, ..Trainer::new().phrases(args.phrases.read()?) };
    let (progress, watcher) = Progress::start(globals, words_style(), None);
    watcher.watch_vectors(&mut trainer.run);
    let phrases = trainer.find_phrases(&corpus)?;
    drop(progress);
    if let Some(path) = &args.output {
        write_atomically(path, |out| phrases.write_corpus(out))?;
        globals.note(format_args!("wrote {} with {} phrases joined", path.display(), phrases.list().len()));
    }
    if globals.format.json {
        print_json(&phrases.list())?;
    } else if lists {
        let mut table = Table::new(globals.format);
        table.header(["phrase", "count", "score"])?;
        for found in phrases.list() {
            table.row([&found.phrase, &found.count.to_string(), &format!("{:.4}", found.score)])?;
        }
        table.flush()?;
    }
    Ok(())
}
