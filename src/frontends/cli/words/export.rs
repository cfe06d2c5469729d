//! `w2v export`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use crate::{Embeddings, ExportOptions, Format, OpenOptions, Weighting};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::json;

use super::model::ModelArgs;
use crate::frontends::cli::failure::{Failure, Outcome};
use crate::frontends::cli::flags::Globals;
use crate::frontends::cli::print::{print_json, warn};
use crate::frontends::jobs::paths::{EXPORT_FORMATS, check_export};
use crate::models::storage::atomic::is_stdout;
use crate::models::{Metadata, ModelFile};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  w2v export corpus.w2v -o vectors.bin --format word2vec-binary    # for gensim
  w2v export corpus.w2v -o model.bin --format fasttext             # with its subwords
  w2v export corpus.w2v -o static --format model2vec               # for sentence-transformers
  w2v export corpus.w2v -o vectors.parquet                         # the columns word and vector
  w2v export glove.840B.300d.txt -o glove.w2v                      # parse once, then open at once")]
pub struct ExportArgs {
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    output: OutputArgs,
    /// Write the vectors of a document model's documents. It is the default if the model has none of words
    #[arg(long, conflicts_with = "output_vectors")]
    documents: bool,
    /// Write the output (context) vectors in place of the word vectors
    #[arg(long)]
    output_vectors: bool,
    /// Write only the first N words: the commonest, but for those that --init has added
    #[arg(long, value_name = "N")]
    top_words: Option<NonZeroUsize>,
    /// Write _ for the white space in a word that the format cannot hold. Otherwise such a word is an error
    #[arg(long)]
    replace_spaces: bool,
    /// For model2vec: how much each word counts in a text [default: as in `w2v embed`]
    #[arg(long, value_name = "NAME", value_parser = str::parse::<Weighting>)]
    weighting: Option<Weighting>,
    /// For model2vec: leave out subwords and phrases, which the format cannot hold. Otherwise they are an error
    #[arg(long, hide_short_help = true)]
    words_only: bool,
}

pub fn run(args: ExportArgs, globals: &Globals) -> Outcome {
    let top_words = args.top_words.map(usize::from);
    let options = args.output.checked(&[&args.model.path])?;
    let options =
        options.output_vectors(args.output_vectors).top_words(top_words).replace_spaces(args.replace_spaces);
    let options = options.weighting(args.weighting).words_only(args.words_only);
    // The words' weights depend on the whole vocabulary.
    let needed = top_words.filter(|_| options.format != Format::Model2vec);
    let limit = args.model.reading.limit.into_iter().chain(needed).min();
    let path = &args.model.path;
    let ModelFile { mut words, documents } =
        OpenOptions { limit, ..args.model.reading.0.clone() }.open_whole(path)?;
    words.warnings().iter().for_each(warn);
    let (model, what) = match documents {
        Some(vectors) if args.documents || !vectors.word_vectors && !args.output_vectors => {
            if options.format == Format::Model2vec {
                return Err(Failure::usage(
                    "the model2vec format holds words, and not documents; use parquet",
                ));
            }
            words.verify()?;
            let metadata = Metadata { of_texts: true, ..Metadata::default() };
            (Embeddings { metadata, ..vectors.documents }, "documents")
        }
        Some(vectors) if !vectors.word_vectors => {
            return Err(Failure::usage("the model has no vectors of words; leave out --output-vectors"));
        }
        Some(_) => {
            warn("only the word vectors are written; --documents writes the documents'");
            // Without its documents, a checkpoint cannot be resumed.
            words.metadata.progress = None;
            (words, "words")
        }
        None if args.documents => {
            let path = path.display();
            return Err(Failure::usage(format!("{path} is no model of documents; leave out --documents")));
        }
        None => (words, "words"),
    };
    model.export(&args.output.output, &options)?;
    args.output.report(
        &options,
        (model.len().min(top_words.unwrap_or(usize::MAX)), what),
        model.dim(),
        globals,
    )
}

/// Where and how a command writes vectors.
#[derive(clap::Args)]
pub struct OutputArgs {
    /// The file to write, or - for standard output. npy and projector put the words in a second file beside it
    #[arg(short, long, value_name = "FILE")]
    pub output: PathBuf,
    /// The format to write [default: by the output's extension: .w2v, .txt or .vec, .bin, .npy, .parquet, .tsv]
    #[arg(long, value_parser = PossibleValuesParser::new(EXPORT_FORMATS).try_map(|name| name.parse::<Format>()))]
    format: Option<Format>,
}

impl OutputArgs {
    /// The options for the format, if its files can be written and are none of the `inputs`.
    pub fn checked(&self, inputs: &[&PathBuf]) -> Outcome<ExportOptions> {
        Ok(check_export(&self.output, self.format, inputs)?)
    }

    /// Says how many rows of `what` were written.
    pub fn report(
        &self,
        options: &ExportOptions,
        (rows, what): (usize, &str),
        dim: usize,
        globals: &Globals,
    ) -> Outcome {
        let format = options.format;
        let files = [self.output.clone()].into_iter().chain(options.words_path(&self.output));
        let files: Vec<_> = files.map(|file| file.display().to_string()).collect();
        if is_stdout(&self.output) {
            // Standard output holds the vectors, and must hold nothing else.
        } else if globals.format.json {
            print_json(&json!({"files": files, "format": format.to_string(), what: rows, "dim": dim}))?;
        } else {
            globals.note(format_args!("wrote {rows} {what} × {dim} as {format} to {}", files.join(" and ")));
        }
        Ok(())
    }
}
