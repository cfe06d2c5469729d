//! What a document model holds beside its words: the vectors of its documents and of their labels.

use std::borrow::Cow;

use super::array::Array;
use super::container::{Container, Tensor};
use super::embeddings::{Embeddings, norms};
use super::words::{TensorNames, Words};
use crate::error::Result;
use crate::matrix::View;

/// The tensors of a table: its vectors, their lengths and its names.
type Table = (&'static str, &'static str, TensorNames);

pub(super) const DOCUMENTS: Table =
    ("documents", "document_norms", ["document_id_offsets", "document_id_index", "document_ids"]);
const LABELS: Table = ("labels", "label_norms", ["label_name_offsets", "label_name_index", "label_names"]);

#[derive(Clone)]
pub(crate) struct Tags {
    pub documents: Embeddings,
    pub labels: Option<Embeddings>,
    /// How often each word occurs in the documents. Inference subsamples and draws by these, as training did.
    pub corpus_counts: Array<u64>,
    /// Without them, the words' input rows mean nothing, and are not saved.
    pub word_vectors: bool,
}

/// [`Tags`], borrowed for a save.
pub(crate) struct TagContents<'a> {
    pub documents: Named<'a>,
    pub labels: Option<Named<'a>>,
    pub corpus_counts: &'a [u64],
    pub word_vectors: bool,
}

pub(crate) struct Named<'a> {
    names: &'a Words,
    rows: View<'a>,
    norms: Cow<'a, [f32]>,
}

impl<'a> Named<'a> {
    pub fn new(names: &'a Words, rows: View<'a>) -> Self {
        Self { names, rows, norms: norms(rows).into() }
    }

    fn of(table: &'a Embeddings) -> Self {
        Self {
            names: &table.words,
            rows: View::packed(&table.input, table.dim),
            norms: (*table.norms).into(),
        }
    }

    fn tensors(&self, (rows, norms, names): Table) -> impl Iterator<Item = Tensor<'_>> {
        let values = [Tensor::matrix(rows, self.rows), Tensor::floats(norms, &self.norms)];
        values.into_iter().chain(self.names.tensors_named(names))
    }
}

impl Tags {
    pub(super) fn read(file: &Container, words: usize, dim: usize) -> Result<Self> {
        let table = |(rows, norms, names): Table| {
            let names = Words::read_named(file, names)?;
            if names.len() == 0 {
                return Err(file.misshapen(rows));
            }
            let (rows, norms) =
                (file.floats(rows, &[names.len(), dim])?, file.floats(norms, &[names.len()])?);
            Ok(Embeddings::bare(names, rows, norms, dim))
        };
        let corpus_counts = file.array("corpus_counts")?;
        if corpus_counts.len() != words {
            return Err(file.misshapen("corpus_counts"));
        }
        let (documents, labels) = (table(DOCUMENTS)?, file.has(LABELS.0).then(|| table(LABELS)).transpose()?);
        Ok(Self { documents, labels, corpus_counts, word_vectors: file.has("input") })
    }

    pub(super) fn contents(&self) -> TagContents<'_> {
        TagContents {
            documents: Named::of(&self.documents),
            labels: self.labels.as_ref().map(Named::of),
            corpus_counts: &self.corpus_counts,
            word_vectors: self.word_vectors,
        }
    }
}

impl TagContents<'_> {
    pub(super) fn tensors(&self) -> impl Iterator<Item = Tensor<'_>> {
        let labels = self.labels.iter().flat_map(|labels| labels.tensors(LABELS));
        self.documents
            .tensors(DOCUMENTS)
            .chain(labels)
            .chain([Tensor::list("corpus_counts", self.corpus_counts)])
    }
}
