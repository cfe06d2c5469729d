//! From new texts to their vectors.

use super::model::{DocumentModel, damaged};
use crate::aggregate::Weights;
use crate::corpus::Document;
use crate::corpus::table::Cell;
use crate::error::Result;
use crate::matrix::Matrix;
use crate::train::{Held, Inference, Tables, fill};

/// The model as the kernels need it. It is made at the first inference, so that opening stays quick.
pub(super) struct Prepared {
    tables: Tables,
    weights: Weights,
    held: Held,
}

impl DocumentModel {
    /// How many passes inference makes over a document. The default is the epochs of training.
    pub fn inference_epochs(mut self, epochs: u32) -> Result<Self> {
        self.settings.epochs = epochs;
        self.settings.check().map(|()| self)
    }

    /// The vector of a text, which is all zeros if it has no known word.
    ///
    /// The model does not change, and with one instruction set the same words always give the same bits.
    pub fn infer(&self, text: &str) -> Result<Vec<f32>> {
        Ok(self.infer_batch(&[Document::new("", text)])?.pop().unwrap_or_default())
    }

    /// What [`infer`](Self::infer) gives for each document, on the threads of rayon's pool. Ids and labels have no
    /// part in it.
    pub fn infer_batch(&self, documents: &[Document]) -> Result<Vec<Vec<f32>>> {
        let Prepared { tables, weights, held } = self.prepared()?;
        let inference = Inference::new(tables.job(&[]), weights, &self.settings, held)?;
        inference.map(documents, |fitter, document| {
            inference.fit(fitter, &self.ids(&document.text))?;
            Ok(fitter.vector().to_vec())
        })
    }

    fn ids(&self, text: &Cell) -> Vec<u32> {
        let tokens = match text {
            Cell::Text(text) => self.words.tokenize(text),
            Cell::Tokens(tokens) => self.words.join_phrases(tokens.clone()),
        };
        tokens.iter().filter_map(|token| Some(self.words.index(token)? as u32)).collect()
    }

    fn prepared(&self) -> Result<&Prepared> {
        if let Some(prepared) = self.prepared.get() {
            return Ok(prepared);
        }
        let (words, corpus_counts) = (&self.words, &*self.tags.corpus_counts);
        let is_sound = |counts: &&[u64]| {
            counts.len() > 1
                && counts.is_sorted_by(|a, b| a >= b)
                && corpus_counts.iter().any(|&count| count > 0)
        };
        let counts = words
            .counts()
            .filter(is_sound)
            .ok_or_else(|| damaged("the model", "its counts are impossible"))?;
        let tables = Tables::new(&self.settings, counts, corpus_counts);
        let job = tables.job(&[]);
        // With subwords too a word is one row here: its finished vector, which does not move.
        let inputs = if job.cbow { words.vectors() } else { &[] };
        let mut weights = Weights {
            input: Matrix::zeros(inputs.len() / words.dim(), words.dim())?,
            output: Matrix::zeros(job.output_rows(), words.dim())?,
        };
        fill(&mut weights.input, 0, inputs);
        fill(&mut weights.output, 0, words.output_vectors().unwrap_or_default());
        fill(&mut weights.output, job.first_node(), words.tree().unwrap_or_default());
        let held = Held::new(&job, &weights);
        Ok(self.prepared.get_or_init(|| Prepared { tables, weights, held }))
    }
}
