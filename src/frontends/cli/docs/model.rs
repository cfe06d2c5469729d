//! The arguments of the commands that read a model of documents.

use std::path::PathBuf;

use crate::frontends::cli::failure::{Failure, Outcome};
use crate::{DocumentModel, Embeddings};

/// A model that is to infer vectors.
#[derive(clap::Args)]
pub struct DocumentModelArgs {
    /// A file that `w2v docs train` wrote
    #[arg(id = "model", value_name = "MODEL")]
    pub path: PathBuf,
    /// The passes that inference makes over a text [default: the epochs of training]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    epochs: Option<u32>,
}

impl DocumentModelArgs {
    pub fn open(&self) -> Outcome<DocumentModel> {
        Ok(self
            .epochs
            .into_iter()
            .try_fold(DocumentModel::open(&self.path)?, DocumentModel::inference_epochs)?)
    }
}

pub fn documents_or_labels(model: &DocumentModel, labels: bool) -> Outcome<&Embeddings> {
    let table = if labels { model.labels() } else { Some(model.documents()) };
    table.ok_or_else(|| Failure::new("the model has no vectors for labels; train it with --train-labels"))
}
