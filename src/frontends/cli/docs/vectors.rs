//! `w2v docs vectors` and `w2v docs infer`.

use std::path::PathBuf;

use crate::DocumentModel;

use super::model::{DocumentModelArgs, documents_or_labels};
use crate::base::error::check_finite;
use crate::base::threads;
use crate::frontends::cli::failure::Outcome;
use crate::frontends::cli::flags::{Flags, Globals};
use crate::frontends::cli::print::{Records, warn};
use crate::frontends::cli::train::DOCUMENTS_HELP;
use crate::frontends::jobs::embedding::embed_all;
use crate::frontends::jobs::paths::check_stdin_once;

#[derive(clap::Args)]
#[command(after_help = "Example:
  w2v docs vectors articles.w2v > vectors.tsv")]
pub struct DocsVectorsArgs {
    /// A file that `w2v docs train` wrote
    model: PathBuf,
    /// Print the labels' vectors instead
    #[arg(long)]
    labels: bool,
}

#[derive(clap::Args)]
#[command(after_help = "Example:
  w2v docs infer articles.w2v new.txt > vectors.tsv")]
pub struct InferArgs {
    #[command(flatten)]
    model: DocumentModelArgs,
    #[arg(help = DOCUMENTS_HELP)]
    file: PathBuf,
    #[command(flatten)]
    format: Flags<crate::DocumentFormat>,
}

/// How much of a compressed model is decoded for printing.
const VALUES_AT_ONCE: usize = 1 << 20;

pub fn trained(args: DocsVectorsArgs, globals: &Globals) -> Outcome {
    let model = DocumentModel::open(&args.model)?;
    let table = documents_or_labels(&model, args.labels)?;
    let mut rows = Records::new(globals.format);
    let block = VALUES_AT_ONCE.div_ceil(table.dim());
    for (number, ids) in Vec::from_iter(table.words()).chunks(block).enumerate() {
        let vectors = table.input.block(number * block, block, table.dim());
        check_finite(&vectors)?;
        rows.print_vectors(ids, &vectors)?;
    }
    Ok(rows.finish()?)
}

pub fn infer(args: InferArgs, globals: &Globals) -> Outcome {
    check_stdin_once([&args.model.path, &args.file])?;
    let model = args.model.open()?.on(globals.general.device)?;
    let mut file = args.format.open(&args.file)?;
    let warned = file.warnings().len();
    file.warnings().iter().for_each(warn);
    let embedded = threads::parallel(|| -> Outcome<_> {
        let mut rows = Records::new(globals.format);
        let print_all =
            |ids: &[String], vectors: &[f32]| -> Outcome { Ok(rows.print_vectors(ids, vectors)?) };
        let embedded = embed_all(&model, globals.general.device, || file.next().transpose(), print_all)?;
        rows.finish()?;
        Ok(embedded)
    })?;
    file.warnings()[warned..].iter().chain(&embedded.warnings).for_each(warn);
    Ok(())
}
