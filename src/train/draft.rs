//! A model in training: all that turns its weights into a checkpoint, or into the finished model.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::checkpoint::Progress;
use super::pieces::Pieces;
use super::start::fill;
use super::tagging::Tagging;
use crate::aggregate::Weights;
use crate::error::Result;
use crate::matrix::Matrix;
use crate::model::subwords::{SubwordContents, Subwords};
use crate::model::tags::{Named, TagContents, Tags};
use crate::model::{About, Contents, Embeddings, Extras, Words};
use crate::vocab::phrases::table::PhraseTable;

pub(super) struct Draft<'a> {
    pub words: &'a [String],
    pub counts: &'a [u64],
    pub corpus_counts: &'a [u64],
    pub about: About,
    /// The output rows of negative sampling, and those of the tree.
    pub outputs: Option<Range<usize>>,
    pub nodes: Option<Range<usize>>,
    pub pieces: Option<&'a Pieces>,
    pub phrases: Option<Arc<PhraseTable>>,
    pub tagging: Option<&'a Tagging>,
    /// Whether the words' input rows are trained or were given.
    pub word_vectors: bool,
    /// The model whose words are held still.
    pub frozen: Option<&'a Embeddings>,
}

impl Draft<'_> {
    fn bucket_rows(&self) -> Range<usize> {
        self.words.len()..self.words.len() + self.pieces.map_or(0, |pieces| pieces.buckets.len())
    }

    /// The words' vectors, where they are not simply the first input rows.
    fn composed(&self, input: &Matrix) -> Result<Option<Matrix>> {
        let Some(pieces) = self.pieces else { return Ok(None) };
        let mut vectors = pieces.finished(input)?;
        // The mean of their rows is the same only to within rounding.
        if let Some(model) = self.frozen {
            for (row, word) in self.words.iter().enumerate() {
                model.index(word).into_iter().for_each(|old| fill(&mut vectors, row, model.row(old)));
            }
        }
        Ok(Some(vectors))
    }

    pub fn save(&self, Weights { input, output }: &Weights, progress: &Progress, path: &Path) -> Result<()> {
        let &Self { words, counts, corpus_counts, word_vectors, .. } = self;
        let about = &About { progress: Some(serde_json::json!(progress)), ..self.about.clone() };
        let [output, tree] =
            [&self.outputs, &self.nodes].map(|rows| rows.clone().map(|rows| output.view(rows)));
        let subwords = self.pieces.map(|Pieces { ngrams, buckets, .. }| SubwordContents {
            ngrams: *ngrams,
            buckets,
            rows: input.view(self.bucket_rows()),
            own: Some(input.view(0..words.len())),
        });
        let tags = self.tagging.map(|tagging| TagContents {
            documents: Named::new(&tagging.ids, input.view(tagging.documents.clone())),
            labels: tagging
                .labels
                .as_ref()
                .map(|names| Named::new(names, input.view(tagging.label_rows.clone()))),
            corpus_counts,
            word_vectors,
        });
        let composed = self.composed(input)?;
        let input = composed.as_ref().unwrap_or(input).view(0..words.len());
        Contents { words, counts, about, input, output, tree }
            .save(path, Extras { subwords, phrases: self.phrases.as_deref(), tags })
    }

    pub fn finish(&self, Weights { input, output }: Weights) -> Result<Embeddings> {
        let (dim, composed) = (input.dim(), self.composed(&input)?);
        let (input, output) = (input.pack(), output.pack());
        let values = |rows: Range<usize>| rows.start * dim..rows.end * dim;
        let subwords = self.pieces.map(|pieces| Subwords {
            ngrams: pieces.ngrams,
            buckets: pieces.buckets.clone().into(),
            rows: input.slice(values(self.bucket_rows())),
            own: None,
        });
        let vectors = composed.map_or_else(|| input.slice(values(0..self.words.len())), Matrix::pack);
        let [output, tree] =
            [&self.outputs, &self.nodes].map(|rows| rows.clone().map(|rows| output.slice(values(rows))));
        let model = Embeddings::from_parts(
            self.words,
            self.counts.into(),
            self.about.clone(),
            vectors,
            output,
            tree,
            dim,
        )?;
        let model = subwords.into_iter().fold(model, Embeddings::with_subwords);
        let model = self.phrases.iter().cloned().fold(model, Embeddings::with_phrases);
        let Some(Tagging { ids, labels, documents, label_rows, .. }) = self.tagging else { return Ok(model) };
        let table = |names: &Words, rows: &Range<usize>| {
            Embeddings::from_table(names.clone(), input.slice(values(rows.clone())), dim)
        };
        Ok(model.with_tags(Arc::new(Tags {
            documents: table(ids, documents)?,
            labels: labels.as_ref().map(|names| table(names, label_rows)).transpose()?,
            corpus_counts: self.corpus_counts.to_vec().into(),
            word_vectors: self.word_vectors,
        })))
    }
}
