//! `w2v docs vectors` and `w2v docs infer`.

use std::fmt::Display;
use std::io::{self, BufWriter, StdoutLock, Write};
use std::path::PathBuf;

use serde::Serialize;
use w2v::internal::wordless_warning;
use w2v::{Device, DocumentModel};

use super::{FILE_HELP, FormatArgs, ModelArgs, documents_or_labels};
use crate::cli::paths::check_stdin_once;
use crate::cli::{Failure, Globals, Table, warn};

/// How many documents are in memory at once for each thread.
const BATCH: usize = 256;

#[derive(clap::Args)]
pub struct Args {
    /// A file that `w2v docs train` wrote
    model: PathBuf,
    /// Print the labels' vectors instead
    #[arg(long)]
    labels: bool,
}

#[derive(clap::Args)]
pub struct InferArgs {
    #[command(flatten)]
    model: ModelArgs,
    #[arg(help = FILE_HELP)]
    file: PathBuf,
    #[command(flatten)]
    format: FormatArgs,
}

pub fn trained(args: Args, globals: &Globals) -> Result<(), Failure> {
    let model = DocumentModel::open(&args.model)?;
    let (table, mut rows) = (documents_or_labels(&model, args.labels)?, Rows::new(globals));
    table
        .words()
        .zip(table.vectors().chunks(table.dim()))
        .try_for_each(|(id, vector)| rows.print(id, vector))?;
    Ok(rows.finish()?)
}

pub fn infer(args: InferArgs, globals: &Globals) -> Result<(), Failure> {
    check_stdin_once([&args.model.path, &args.file])?;
    let (model, mut file) = (args.model.open()?, args.format.open(&args.file)?);
    file.warnings().iter().for_each(warn);
    if let Device::Cuda(_) = globals.device {
        warn("inference runs on the CPU, where the same text always gives the same vector");
    }
    let (mut rows, mut wordless, mut count) = (Rows::new(globals), Vec::new(), 0);
    loop {
        let batch = file.by_ref().take(BATCH * globals.threads()).collect::<Result<Vec<_>, _>>()?;
        if batch.is_empty() {
            break;
        }
        for (document, vector) in batch.iter().zip(model.infer_batch(&batch)?) {
            wordless.extend(vector.iter().all(|&value| value == 0.0).then(|| document.id().to_owned()));
            rows.print(document.id(), &vector)?;
        }
        count += batch.len();
    }
    rows.finish()?;
    wordless_warning(wordless.iter().map(String::as_str), wordless.len(), count).into_iter().for_each(warn);
    Ok(())
}

/// Ids and their vectors, printed as they come.
enum Rows {
    Table(Table),
    /// With whether the array has begun.
    Json(BufWriter<StdoutLock<'static>>, bool),
}

impl Rows {
    fn new(globals: &Globals) -> Self {
        if globals.json {
            Self::Json(BufWriter::new(io::stdout().lock()), false)
        } else {
            Self::Table(Table::new())
        }
    }

    fn print(&mut self, id: &str, vector: &[f32]) -> io::Result<()> {
        #[derive(Serialize)]
        struct Row<'a> {
            id: &'a str,
            vector: &'a [f32],
        }
        match self {
            Self::Table(table) => {
                table.row([&id as &dyn Display].into_iter().chain(vector.iter().map(|value| value as _)))
            }
            Self::Json(out, begun) => {
                out.write_all(if std::mem::replace(begun, true) { b",\n" } else { b"[" })?;
                Ok(serde_json::to_writer(out, &Row { id, vector })?)
            }
        }
    }

    fn finish(self) -> io::Result<()> {
        match self {
            Self::Table(table) => table.finish(),
            Self::Json(mut out, begun) => {
                writeln!(out, "{}", if begun { "]" } else { "[]" }).and_then(|()| out.flush())
            }
        }
    }
}
