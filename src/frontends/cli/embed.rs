//! `w2v embed`.

use std::path::PathBuf;

use super::failure::{Failure, Outcome};
use super::flags::{Flags, Globals, briefly};
use super::print::warn;
use super::words::export::OutputArgs;
use crate::base::error::Result;
use crate::base::threads;
use crate::frontends::jobs::embedding::embed_all;
use crate::frontends::jobs::paths::check_stdin_once;
use crate::frontends::jobs::text_models::TextModel;
use crate::frontends::jobs::text_rows::TextColumns;
use crate::models::formats::stream::VectorStream;
use crate::models::{ExportOptions, Format, Metadata, OpenOptions, TextEncoder, Weighting};
use crate::tasks::matching::Side;
use crate::text::Document;
use crate::text::input::source::name_of;

#[derive(clap::Args)]
#[command(
    after_help = "Each input row gets a row, in order. An empty text, or one with no known word, gets zeros.

Examples:
  w2v embed corpus.w2v texts.txt -o texts.npy
  w2v embed corpus.w2v reviews.csv --text-column body -o reviews.parquet   # the columns id and vector
  w2v embed corpus.w2v reviews.csv --text-column body -o reviews.w2v       # for similar, index and plot"
)]
#[command(mut_args(briefly("output format weighting side text-column id-column no-ids")))]
pub struct EmbedArgs {
    /// Word vectors, a document model, a matcher, a classifier, or a folder with a static model of model2vec or
    /// sentence-transformers
    model: PathBuf,
    /// Files or folders with a text a line, or tables: CSV, TSV, JSON Lines or Parquet. - is standard input
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    output: TextOutputArgs,
    /// For word vectors: how the words count, which is idf, sif, mean or fasttext [default: idf]
    #[arg(long, value_name = "NAME")]
    weighting: Option<Weighting>,
    /// For a matcher: the tower, which is query or document [default: document]
    #[arg(long)]
    side: Option<Side>,
    #[command(flatten)]
    columns: Flags<TextColumns>,
}

pub fn run(args: EmbedArgs, globals: &Globals) -> Outcome {
    let inputs = Vec::from_iter(args.inputs.iter().chain([&args.model]));
    check_stdin_once(inputs.iter().copied())?;
    let options = args.output.checked(&inputs)?;
    let mut rows = args.columns.open(&args.inputs)?;
    let model = TextModel::open(&args.model, &OpenOptions::new())?;
    model.warnings().iter().for_each(warn);
    let name = name_of(&args.model);
    if args.side.is_some() && !matches!(model, TextModel::Matcher(_)) {
        return Err(Failure::usage(format!(
            "only a matcher has sides, and {name} is none; leave out --side"
        )));
    }
    let encoder = match (model, args.weighting) {
        (model, None) => model.into_encoder(args.side.unwrap_or(Side::Document), globals.general.device)?,
        (TextModel::Words(words), Some(weighting)) => Box::new(words.weighted(weighting)?),
        (_, Some(_)) => {
            return Err(Failure::usage(format!(
                "{name} makes the vectors of texts in its own way; leave out --weighting, which is for word vectors"
            )));
        }
    };

    let Some(first) = rows.next_row()? else {
        return Err(Failure::new(format!("{} has no text; give one a line", name_of(&args.inputs[0]))));
    };
    let is_numbered = rows.has_ids == Some(false);
    let mut first = Some(first);
    let read = || first.take().map_or_else(|| rows.next_row(), |row| Ok(Some(row)));
    let count = args.output.write(&*encoder, read, is_numbered, &options, globals)?;
    rows.warnings.iter().for_each(warn);
    args.output.report(&options, count, encoder.dim(), globals)
}

/// Where and how a command writes the vectors of texts.
#[derive(clap::Args)]
pub struct TextOutputArgs {
    #[command(flatten)]
    file: OutputArgs,
    /// Write _ for the white space in an id that the format cannot hold. Otherwise such an id is an error
    #[arg(long)]
    replace_spaces: bool,
}

impl TextOutputArgs {
    /// The options for the format, if its files can be written and are none of the `inputs`.
    pub fn checked(&self, inputs: &[&PathBuf]) -> Outcome<ExportOptions> {
        let options = self.file.checked(inputs)?.replace_spaces(self.replace_spaces);
        if options.format == Format::Model2vec {
            return Err(Failure::usage(
                "the model2vec format holds a model, and not the vectors of texts; use parquet",
            ));
        }
        Ok(options)
    }

    /// Writes the vector of each text that `read` gives, and returns their number. They are `is_numbered` if their ids
    /// count from 1.
    pub fn write(
        &self,
        encoder: &dyn TextEncoder,
        read: impl FnMut() -> Result<Option<Document>> + Send,
        is_numbered: bool,
        options: &ExportOptions,
        globals: &Globals,
    ) -> Outcome<usize> {
        let metadata = Metadata { of_texts: true, ..Metadata::default() };
        let file =
            VectorStream { path: &self.file.output, options, dim: encoder.dim(), is_numbered, metadata };
        let device = globals.general.device;
        let mut rows = 0;
        threads::parallel(|| {
            file.write(|sink| {
                let embedded = embed_all(encoder, device, read, sink)?;
                embedded.warnings.iter().for_each(warn);
                rows = embedded.rows;
                Ok(())
            })
        })?;
        Ok(rows)
    }

    /// Says how many rows were written.
    pub fn report(&self, options: &ExportOptions, rows: usize, dim: usize, globals: &Globals) -> Outcome {
        self.file.report(options, (rows, "texts"), dim, globals)
    }
}
