//! `w2v phrases`, and the flags that it shares with `--phrases`.

use std::path::{Path, PathBuf};

use clap::Arg;
use w2v::internal::{read_lines, write_atomically};
use w2v::{Decoding, PhraseOptions, PhraseScoring, Trainer};

use super::corpus::CorpusArgs;
use super::paths::check_stdin_once;
use super::progress::Progress;
use super::{Failure, Globals, Table, check_output, print_json};

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Phrases")]
pub struct PhraseArgs {
    /// mikolov or npmi [default: mikolov]
    #[arg(long, value_name = "NAME")]
    phrase_scoring: Option<PhraseScoring>,
    /// The score that a phrase must exceed [default: 100; npmi: 0.5]
    #[arg(long, value_name = "SCORE", allow_hyphen_values = true)]
    phrase_threshold: Option<f64>,
    /// How often a phrase must occur [default: 5]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    phrase_min_count: Option<u64>,
    /// A second pass joins the phrases of the first into longer ones, and so on [default: 1]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    phrase_passes: Option<usize>,
    /// The words that may stand only inside a phrase, one a line [default: the, of, and 13 more of English]
    #[arg(long, value_name = "FILE")]
    pub connectors: Option<PathBuf>,
    /// Let any word start or end a phrase
    #[arg(long, conflicts_with = "connectors")]
    no_connectors: bool,
}

impl PhraseArgs {
    pub fn options(&self) -> Result<PhraseOptions, Failure> {
        let mut options = PhraseOptions::new().scoring(self.phrase_scoring.unwrap_or_default());
        options = self.phrase_threshold.into_iter().fold(options, PhraseOptions::threshold);
        options = self.phrase_min_count.into_iter().fold(options, PhraseOptions::min_count);
        options = self.phrase_passes.into_iter().fold(options, PhraseOptions::passes);
        if let Some(path) = &self.connectors {
            let lines = read_lines(path, Decoding::default())?;
            let words = lines
                .iter()
                .flat_map(|(_, line)| line.split(|c: char| c.is_whitespace() || ",;\"".contains(c)));
            options = options.connectors(words.filter(|word| !word.is_empty()));
        }
        Ok(if self.no_connectors { options.connectors([""; 0]) } else { options })
    }
}

/// Here a flag needs no `phrase-` before it.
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
    /// Where the corpus is kept as ids meanwhile [default: the system's temporary folder]
    #[arg(long, value_name = "FOLDER")]
    temp_dir: Option<PathBuf>,
    #[command(flatten)]
    phrases: PhraseArgs,
    #[command(flatten)]
    corpus: CorpusArgs,
}

pub fn run(args: Args, globals: &Globals) -> Result<(), Failure> {
    let corpus = args.corpus.open(&args.inputs)?;
    let inputs = || corpus.files().iter().chain(&args.phrases.connectors);
    check_stdin_once(inputs())?;
    let lists = args.list || globals.json || args.output.is_none();
    if lists && args.output.as_deref() == Some(Path::new("-")) {
        return Err(Failure::usage("only one of -o and the list can have standard output; give -o a file"));
    }
    args.output.iter().try_for_each(|path| check_output(path, inputs()))?;

    let progress = Progress::new(globals.quiet);
    let (shown, trainer) = (progress.clone(), Trainer::new().threads(globals.threads()));
    let trainer = trainer.phrases(args.phrases.options()?).on_event(move |event| shown.show(event));
    let found = args.temp_dir.into_iter().fold(trainer, Trainer::temp_dir).find_phrases(&corpus);
    progress.clear();
    let phrases = found?;
    if let Some(path) = &args.output {
        write_atomically(path, |out| phrases.write_corpus(out))?;
        globals.note(format_args!("wrote {} with {} phrases joined", path.display(), phrases.list().len()));
    }
    if globals.json {
        print_json(&phrases.list())?;
    } else if lists {
        let mut table = Table::new();
        table.header(["phrase", "count", "score"])?;
        for found in phrases.list() {
            table.row([&found.phrase, &found.count.to_string(), &format!("{:.4}", found.score)])?;
        }
        table.finish()?;
    }
    Ok(())
}
