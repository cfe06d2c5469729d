//! The arguments of every command that reads word vectors.

use std::path::{Path, PathBuf};

use crate::base::error::Result;
use crate::frontends::cli::flags::Flags;
use crate::frontends::cli::print::warn;
use crate::models::{Embeddings, OpenOptions};

pub const MODEL_HELP: &str =
    "A .w2v file, word2vec text or binary, GloVe, fastText's .vec or .bin, or a model2vec folder";

#[derive(clap::Args)]
pub struct ModelArgs {
    #[arg(id = "model", value_name = "MODEL", help = MODEL_HELP)]
    pub path: PathBuf,
    #[command(flatten)]
    pub reading: Flags<OpenOptions>,
}

impl ModelArgs {
    pub fn open(&self) -> Result<Embeddings> {
        open(&self.reading, &self.path)
    }
}

/// Opens vectors, and shows what had to be repaired.
pub fn open(options: &OpenOptions, path: &Path) -> Result<Embeddings> {
    options.open(path).inspect(|model| model.warnings().iter().for_each(warn))
}
