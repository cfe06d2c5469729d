//! `w2v docs vectors` and `w2v docs infer`.

use std::fmt::Display;
use std::io::{self};
use std::path::PathBuf;

use crate::train::wordless_warning;
use crate::{Device, DocumentModel};
use serde::Serialize;

use super::model::{DocumentModelArgs, documents_or_labels};
use crate::base::error::check_finite;
use crate::frontends::cli::failure::Outcome;
use crate::frontends::cli::flags::{Flags, Globals};
use crate::frontends::cli::print::{Records, warn};
use crate::frontends::cli::train::DOCUMENTS_HELP;
use crate::frontends::jobs::paths::check_stdin_once;

/// How many documents are in memory at once for each thread.
const BATCH: usize = 256;

/// How many documents are in memory at once on a GPU.
const GPU_BATCH: usize = 4096;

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

pub fn trained(args: DocsVectorsArgs, globals: &Globals) -> Outcome {
    let model = DocumentModel::open(&args.model)?;
    let table = documents_or_labels(&model, args.labels)?;
    let mut rows = Records::new(globals.format);
    (0..table.len()).try_for_each(|row| check_finite(&table.row(row)))?;
    table.words().enumerate().try_for_each(|(row, id)| print(&mut rows, id, &table.row(row)))?;
    Ok(rows.finish()?)
}

pub fn infer(args: InferArgs, globals: &Globals) -> Outcome {
    check_stdin_once([&args.model.path, &args.file])?;
    let model = args.model.open()?.on(globals.general.device)?;
    let mut file = args.format.open(&args.file)?;
    let warned = file.warnings().len();
    file.warnings().iter().for_each(warn);
    let at_once = match globals.general.device {
        Device::Cuda(_) => GPU_BATCH,
        _ => BATCH * crate::base::threads::count(),
    };
    let mut rows = Records::new(globals.format);
    let mut wordless = Vec::new();
    let mut count = 0;
    loop {
        let batch = file.by_ref().take(at_once).collect::<Result<Vec<_>, _>>()?;
        if batch.is_empty() {
            break;
        }
        for (document, vector) in batch.iter().zip(model.infer_batch(&batch)?) {
            wordless.extend(vector.iter().all(|&value| value == 0.0).then(|| document.id().to_owned()));
            print(&mut rows, document.id(), &vector)?;
        }
        count += batch.len();
    }
    rows.finish()?;
    file.warnings()[warned..].iter().for_each(warn);
    wordless_warning(wordless.iter().map(String::as_str), wordless.len(), count).into_iter().for_each(warn);
    Ok(())
}

fn print(records: &mut Records, id: &str, vector: &[f32]) -> io::Result<()> {
    #[derive(Serialize)]
    struct DocumentVector<'a> {
        id: &'a str,
        vector: &'a [f32],
    }
    records.print(
        &DocumentVector { id, vector },
        [&id as &dyn Display].into_iter().chain(vector.iter().map(|value| value as _)),
    )
}
