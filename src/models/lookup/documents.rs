//! What a document model holds beside its words: the vectors of its documents and of their labels.

use super::embeddings::Embeddings;
use super::stored_rows::StoredRows;
use super::words::{TensorNames, Words};
use crate::base::array::Array;
use crate::base::error::Result;
use crate::models::storage::container::{Container, Tensor};

/// What a file calls a table's vectors, their lengths and its names.
type TableNames = (&'static str, &'static str, TensorNames);

pub(crate) const DOCUMENTS: TableNames =
    ("documents", "document_norms", ["document_id_offsets", "document_id_index", "document_ids"]);
const LABELS: TableNames =
    ("labels", "label_norms", ["label_name_offsets", "label_name_index", "label_names"]);

#[derive(Clone)]
pub(crate) struct DocumentVectors {
    pub documents: Embeddings,
    pub labels: Option<Embeddings>,
    /// How often each word occurs in the documents. Inference subsamples and draws negatives by these counts.
    pub corpus_counts: Array<u64>,
    /// If false, the words' input rows were not trained, and are not saved.
    pub word_vectors: bool,
}

impl DocumentVectors {
    pub(crate) fn read(file: &Container, words: usize, dim: usize) -> Result<Self> {
        let table = |(rows, norms, names): TableNames| {
            let names = Words::read_named(file, names)?;
            if names.len() == 0 {
                return Err(file.misshapen(rows));
            }
            let rows = StoredRows::read(file, rows, names.len(), dim)?;
            let norms = file.floats(norms, &[names.len()])?;
            Ok(Embeddings::bare(names, rows, norms, dim))
        };
        let corpus_counts = file.array("corpus_counts")?;
        if corpus_counts.len() != words {
            return Err(file.misshapen("corpus_counts"));
        }
        let documents = table(DOCUMENTS)?;
        let labels = StoredRows::is_in(file, LABELS.0).then(|| table(LABELS)).transpose()?;
        Ok(Self { documents, labels, corpus_counts, word_vectors: StoredRows::is_in(file, "input") })
    }

    pub(crate) fn tensors(&self) -> Vec<Tensor<'_>> {
        let mut tensors = Vec::new();
        let labels = self.labels.iter().zip([LABELS]);
        for (table, (rows, norms, names)) in [(&self.documents, DOCUMENTS)].into_iter().chain(labels) {
            tensors.extend(table.input.tensors(rows, table.dim));
            tensors.push(Tensor::list(norms, &table.norms));
            tensors.extend(table.words.tensors_named(names));
        }
        tensors.push(Tensor::list("corpus_counts", &self.corpus_counts));
        tensors
    }
}
