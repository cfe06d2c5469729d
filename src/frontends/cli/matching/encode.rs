//! `w2v match encode`.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::Embeddings;
use crate::tasks::matching::{Matcher, Side, Texts};

use crate::frontends::cli::failure::{Failure, Outcome};
use crate::frontends::cli::flags::{Flags, Globals, briefly};
use crate::frontends::cli::print::warn;
use crate::frontends::cli::words::export::OutputArgs;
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
    output: OutputArgs,
    /// Write _ for the white space in an id that the format cannot hold. Otherwise such an id is an error
    #[arg(long)]
    replace_spaces: bool,
    #[command(flatten)]
    reading: Flags<MatchColumns<false>>,
}

pub fn run(args: EncodeArgs, globals: &Globals) -> Outcome {
    check_stdin_once([&args.matcher, &args.file])?;
    let options = args.output.checked(&[&args.matcher, &args.file])?.replace_spaces(args.replace_spaces);
    let sides = &args.reading.0.0;
    if args.side == Side::Query && sides.document_column.is_some() {
        return Err(Failure::usage("--side query reads the queries' column; name it with --query-column"));
    }
    if args.side == Side::Document && sides.query_column.is_some() {
        return Err(Failure::usage("--query-column does nothing for the documents' tower; add --side query"));
    }
    let matcher = Matcher::open(&args.matcher)?.on(globals.general.device)?;
    let texts = Texts::open(&args.file, args.side, sides)?;
    texts.warnings.iter().for_each(warn);
    let mut seen = HashSet::new();
    if let Some(id) = texts.ids.iter().find(|id| !seen.insert(*id)) {
        let file = args.file.display();
        return Err(Failure::new(format!(
            "{file} has the id {id:?} twice; give each text an id of its own, or none"
        )));
    }
    let encoded = matcher.encode(args.side, &texts.texts)?;
    encoded.warnings.iter().for_each(warn);
    let vectors = Embeddings::new(&texts.ids, encoded.vectors, matcher.dim())?;
    args.output.write(&vectors, &options, (vectors.len(), "texts"), globals)
}
