//! `w2v phrases`.

use std::path::{Path, PathBuf};

use clap::Arg;

use super::failure::{Failure, Outcome};
use super::flags::{Flags, Globals, briefly};
use super::print::{OutputTable, print_json};
use super::progress::{Progress, words_style};
use crate::frontends::jobs::paths::{check_distinct, check_model_output, check_output, check_stdin_once};
use crate::frontends::jobs::reading::{CorpusOptions, PhraseFlags};
use crate::models::storage::atomic::write_atomically;
use crate::text::Corpus;
use crate::train::{Phrases, Trainer};

/// Drops the prefix `phrase-` that the flag has in `w2v train`.
fn shortened(name: &'static str) -> impl Fn(Arg) -> Arg {
    move |arg| arg.long(&name["phrase-".len()..])
}

#[derive(clap::Args)]
#[command(
    mut_arg("phrase_scoring", shortened("phrase-scoring")),
    mut_arg("phrase_threshold", shortened("phrase-threshold")),
    mut_arg("phrase_min_count", shortened("phrase-min-count")),
    mut_arg("phrase_passes", shortened("phrase-passes"))
)]
#[command(mut_args(briefly("output list save load scoring threshold min-count passes text-column")))]
#[command(after_help = "Examples:
  w2v phrases corpus.txt
  w2v phrases corpus.txt -o joined.txt --passes 2")]
pub struct PhrasesArgs {
    /// Text files or folders, compressed or not, or - for standard input. A line is a sentence
    #[arg(required_unless_present = "load", value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Where to write the tokens with their phrases joined, or - for standard output. Without it, they are listed
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print each phrase with its count and score, beside -o too
    #[arg(long)]
    list: bool,
    /// Save the phrases to this file, for --load
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Join the phrases that --save wrote, and look for no others. Without INPUT, they are listed
    #[arg(long, value_name = "FILE", conflicts_with_all = [
        "save", "phrase_scoring", "phrase_threshold", "phrase_min_count", "phrase_passes", "connectors", "no_connectors"
    ])]
    load: Option<PathBuf>,
    /// The folder for the temporary file of the corpus's ids [default: the system's temporary folder]
    #[arg(long, value_name = "FOLDER")]
    temp_dir: Option<PathBuf>,
    #[command(flatten)]
    phrases: Flags<PhraseFlags>,
    #[command(flatten)]
    corpus: Flags<CorpusOptions>,
}

pub fn run(args: PhrasesArgs, globals: &Globals) -> Outcome {
    if args.load.is_some() && args.inputs.is_empty() != args.output.is_none() {
        return Err(Failure::usage(
            "--load joins the phrases of INPUT into -o; give both, or neither to list them",
        ));
    }
    let mut corpus = (!args.inputs.is_empty()).then(|| args.corpus.open(&args.inputs)).transpose()?;
    // The joined text may be meant for a classifier.
    corpus.iter_mut().for_each(|corpus| corpus.keeps_labels = true);
    let inputs = || corpus.iter().flat_map(Corpus::files).chain(&args.phrases.connectors).chain(&args.load);
    check_stdin_once(inputs())?;
    let outputs = Vec::from_iter(args.output.iter().chain(&args.save));
    let lists = args.list || globals.format.json || outputs.is_empty();
    if usize::from(lists) + outputs.iter().filter(|path| **path == Path::new("-")).count() > 1 {
        return Err(Failure::usage(
            "only one of -o, --save and the list can have standard output; give the others files",
        ));
    }
    args.output.iter().try_for_each(|path| check_output(path, inputs()))?;
    args.save.iter().try_for_each(|path| check_model_output(path, inputs()))?;
    check_distinct(&outputs)?;

    let mut trainer = Trainer { temp_dir: args.temp_dir, ..Trainer::new().phrases(args.phrases.read(None)?) };
    let (progress, watcher) = Progress::start(globals, words_style(), None);
    watcher.watch(&mut trainer.run);
    let phrases = match (args.load.map(Phrases::open).transpose()?, &corpus) {
        (Some(saved), Some(corpus)) => trainer.apply_phrases(saved, corpus)?,
        (Some(saved), None) => saved,
        (None, corpus) => trainer.find_phrases(corpus.as_ref().expect("INPUT is required without --load"))?,
    };
    drop(progress);
    if let Some(path) = &args.save {
        phrases.save(path)?;
        globals.note(format_args!("saved {} phrases to {}", phrases.list().len(), path.display()));
    }
    if let Some(path) = &args.output {
        write_atomically(path, |out| phrases.write_corpus(out))?;
        globals.note(format_args!("wrote {} with {} phrases joined", path.display(), phrases.list().len()));
    }
    if globals.format.json {
        print_json(&phrases.list())?;
    } else if lists {
        let mut table = OutputTable::new(globals.format);
        table.header(["phrase", "count", "score"])?;
        for found in phrases.list() {
            table.row([&found.phrase, &found.count.to_string(), &format!("{:.4}", found.score)])?;
        }
        table.flush()?;
    }
    Ok(())
}
