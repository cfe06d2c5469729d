//! `w2v match`.

mod encode;
mod rank;
mod test;
pub mod train;

use std::path::Path;

use w2v::matching::{Matcher, Pairs, ReadOptions, Side, Texts};
use w2v::{Decoding, Device};

use super::{EncodingArgs, Failure, Globals};

const PAIRS_HELP: &str =
    "`query TAB document` lines, with or without `TAB 0|1`, or CSV, TSV or JSON Lines with named columns";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Train two towers on pairs of a query and a document
    Train(Box<train::Args>),
    /// Print the best documents for each query
    Rank(rank::Args),
    /// Write the vectors of documents or queries in an export format
    Encode(encode::Args),
    /// Score a matcher, BM25 and their blend on pairs
    Test(test::Args),
}

pub fn run(command: Command, globals: &Globals) -> Result<(), Failure> {
    if matches!(globals.device, Device::Cuda(_)) && !matches!(command, Command::Rank(_)) {
        return Err(Failure::usage(
            "the towers run on the CPU alone, and only `match rank` uses a GPU; use --device cpu",
        ));
    }
    match command {
        Command::Train(args) => train::run(*args, globals),
        Command::Rank(args) => rank::run(args, globals),
        Command::Encode(args) => encode::run(args, globals),
        Command::Test(args) => test::run(args, globals),
    }
}

/// The flags that say which columns hold the texts.
#[derive(clap::Args)]
struct SideColumns {
    /// The queries' column: its name, or its number in TSV with no header [default: query]
    #[arg(long, value_name = "NAME")]
    query_column: Option<String>,
    /// The documents' column [default: document]
    #[arg(long, value_name = "NAME", alias = "text-column")]
    document_column: Option<String>,
}

impl SideColumns {
    fn options(&self, decoding: Decoding) -> ReadOptions {
        let options = self.query_column.iter().fold(ReadOptions::new(), ReadOptions::query_column);
        self.document_column.iter().fold(options, ReadOptions::document_column).decoding(decoding)
    }
}

/// How a file of pairs is read.
#[derive(clap::Args)]
pub struct PairColumns {
    #[command(flatten)]
    sides: SideColumns,
    /// The column that marks a pair as right (above 0) or wrong [default: relevance, label, score or the like]
    #[arg(long, value_name = "NAME", alias = "label-column")]
    relevance_column: Option<String>,
}

impl PairColumns {
    pub fn read(&self, path: &Path, decoding: Decoding) -> Result<Pairs, Failure> {
        let options =
            self.relevance_column.iter().fold(self.sides.options(decoding), ReadOptions::relevance_column);
        Ok(Pairs::open_with(path, &options)?)
    }
}

/// How files of documents and of queries are read.
#[derive(clap::Args)]
struct TextArgs {
    #[command(flatten)]
    sides: SideColumns,
    /// The column that names each text [default: id, if there]
    #[arg(long, value_name = "NAME")]
    id_column: Option<String>,
    #[command(flatten)]
    encoding: EncodingArgs,
}

impl TextArgs {
    /// `--id-column` is meant for one file, which is the `named` one.
    fn read(&self, path: &Path, side: Side, named: bool) -> Result<Texts, Failure> {
        let (options, id) =
            (self.sides.options(self.encoding.decoding()), self.id_column.iter().filter(|_| named));
        Ok(Texts::open(path, side, &id.fold(options, ReadOptions::id_column))?)
    }
}

/// The matcher, with the towers' share of the blend if one was given.
fn open(path: &Path, blend_weight: Option<f32>) -> Result<Matcher, Failure> {
    Ok(blend_weight.into_iter().try_fold(Matcher::open(path)?, Matcher::with_blend_weight)?)
}
