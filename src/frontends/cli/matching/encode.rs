//! `w2v match encode`.

use std::path::PathBuf;

use crate::Document;
use crate::tasks::matching::{Matcher, Side, TextReader};

use crate::frontends::cli::embed::TextOutputArgs;
use crate::frontends::cli::failure::{Failure, Outcome};
use crate::frontends::cli::flags::{Flags, Globals, briefly};
use crate::frontends::cli::print::warn;
use crate::frontends::jobs::paths::check_stdin_once;
use crate::frontends::jobs::reading::MatchColumns;

#[derive(clap::Args)]
#[command(
    after_help = "A vector has length 1, and is named by its text's id, or else by the number of its line.

Examples:
  w2v match encode faq.w2v answers.txt -o answers.npy
  w2v match encode faq.w2v questions.txt --side query -o questions.vec"
)]
#[command(mut_args(briefly("output side format query-column document-column id-column")))]
pub struct EncodeArgs {
    /// A file that `w2v match train` wrote
    matcher: PathBuf,
    /// A text a line, `id TAB text` lines, or CSV, TSV or JSON Lines with named columns
    file: PathBuf,
    /// Which tower to use: query or document
    #[arg(long, default_value_t = Side::Document)]
    side: Side,
    #[command(flatten)]
    output: TextOutputArgs,
    #[command(flatten)]
    reading: Flags<MatchColumns<false>>,
}

pub fn run(args: EncodeArgs, globals: &Globals) -> Outcome {
    check_stdin_once([&args.matcher, &args.file])?;
    let options = args.output.checked(&[&args.matcher, &args.file])?;
    let sides = &args.reading.0.0;
    if args.side == Side::Query && sides.document_column.is_some() {
        return Err(Failure::usage("--side query reads the queries' column; name it with --query-column"));
    }
    if args.side == Side::Document && sides.query_column.is_some() {
        return Err(Failure::usage("--query-column does nothing for the documents' tower; add --side query"));
    }
    let matcher = Matcher::open(&args.matcher)?.on(globals.general.device)?;
    let mut texts = TextReader::open(&args.file, args.side, sides)?;
    let read = || Ok(texts.next_text()?.map(|(id, text)| Document::new(id, text)));
    let count = args.output.write(&matcher.tower(args.side), read, false, &options, globals)?;
    texts.table.warnings().iter().for_each(warn);
    args.output.report(&options, count, matcher.dim(), globals)
}
