//! Fits a rotation, and applies it to all that a model holds.

use super::anchors::RowPair;
use crate::base::array::Floats;
use crate::base::error::Result;
use crate::base::memory::check_memory;
use crate::base::threads;
use crate::engines::algebra::orthogonal::nearest_orthogonal;
use crate::engines::algebra::product::{Operand, add_product};
use crate::engines::search::exact;
use crate::models::lookup::finishing::Finishing;
use crate::models::lookup::stored_rows::StoredRows;
use crate::models::lookup::subwords::Subwords;
use crate::models::{DocumentVectors, Embeddings, IndexOptions};

/// How many words a thread compares at once.
const BLOCK: usize = 1024;

/// A matrix with orthonormal rows: one for each of the new model's dimensions, with a value for each of the old model's.
pub(super) struct Rotation {
    matrix: Vec<f32>,
    from: usize,
    to: usize,
}

impl Rotation {
    /// The rotation with the greatest sum of the anchors' cosines.
    pub fn fit(old: &Embeddings, new: &Embeddings, anchors: &[RowPair]) -> Result<Self> {
        let from = new.dim();
        let to = old.dim();
        check_memory("the rotation", 32 * from as u128 * to as u128)?;
        let mut products = vec![0.0; from * to];
        for anchors in anchors.chunks(BLOCK) {
            let sources = units(new, anchors.iter().map(|rows| rows.new));
            let targets = units(old, anchors.iter().map(|rows| rows.old));
            let mut sums = vec![0.0; from * to];
            add_product(Operand::new(&sources, from).transposed(), Operand::new(&targets, to), &mut sums);
            products.iter_mut().zip(sums).for_each(|(product, sum)| *product += f64::from(sum));
        }
        let matrix = nearest_orthogonal(products, to)?.into_iter().map(|value| value as f32).collect();
        Ok(Self { matrix, from, to })
    }

    /// For each word, the cosine of its old vector and its rotated new one.
    pub fn cosines(&self, old: &Embeddings, new: &Embeddings, words: &[RowPair]) -> Vec<f32> {
        let blocks = threads::map(words.chunks(BLOCK), |words| {
            let mut rotated = vec![0.0; words.len() * self.to];
            self.apply(&Vec::from_iter(words.iter().map(|rows| new.row(rows.new))).concat(), &mut rotated);
            let cosine = |(rows, rotated): (&RowPair, _)| exact::cosine(&old.row(rows.old), rotated) as f32;
            Vec::from_iter(words.iter().zip(rotated.chunks(self.to)).map(cosine))
        });
        blocks.concat()
    }

    pub fn of_words(&self, model: &Embeddings) -> Result<Embeddings> {
        let subwords = model.subwords.as_ref().map(|table| -> Result<_> {
            let own = table.own.as_ref().map(|rows| self.of_floats(rows)).transpose()?;
            Ok(Subwords { rows: self.of_rows(&table.rows)?, own, ..table.clone() })
        });
        let finishing = model.finishing.as_ref().map(|finishing| -> Result<_> {
            let input = self.of_rows(&finishing.input)?;
            Ok(Finishing { input, means: self.of_floats(&finishing.means)?, factors: finishing.factors })
        });
        let mut metadata = model.metadata.clone();
        metadata.progress = None;
        if let Some(dim) = metadata.training.as_mut().and_then(|settings| settings.get_mut("dim")) {
            *dim = self.to.into();
        }
        let Embeddings { input, norms, .. } =
            Embeddings::from_table(model.words.clone(), self.of_rows(&model.input)?, self.to)?;
        let rotated = Embeddings {
            metadata,
            dim: self.to,
            input,
            norms,
            output: model.output.as_ref().map(|rows| self.of_rows(rows)).transpose()?,
            tree: model.tree.as_ref().map(|rows| self.of_floats(rows)).transpose()?,
            subwords: subwords.transpose()?,
            finishing: finishing.transpose()?,
            // Each multiplies one axis, so they mean nothing on other axes.
            position_weights: None,
            search_index: None,
            format: None,
            warnings: Vec::new(),
            file: None,
            ..model.clone()
        };
        match &model.search_index {
            Some(index) => {
                rotated.with_index(&IndexOptions::new().recall(index.tuning.recall).seed(index.tuning.seed))
            }
            None => Ok(rotated),
        }
    }

    pub fn of_documents(&self, vectors: &DocumentVectors) -> Result<DocumentVectors> {
        Ok(DocumentVectors {
            documents: self.of_words(&vectors.documents)?,
            labels: vectors.labels.as_ref().map(|labels| self.of_words(labels)).transpose()?,
            ..vectors.clone()
        })
    }

    fn of_rows(&self, rows: &StoredRows) -> Result<StoredRows> {
        StoredRows::compute_blocks(rows.precision(), rows.len() / self.from, self.to, |first, rotated| {
            self.apply(&rows.block(first, rotated.len() / self.to, self.from), rotated);
        })
    }

    fn of_floats(&self, rows: &Floats) -> Result<Floats> {
        self.of_rows(&rows.clone().into())?.to_floats()
    }

    /// Adds the rotated `vectors` to `rotated`.
    fn apply(&self, vectors: &[f32], rotated: &mut [f32]) {
        add_product(Operand::new(vectors, self.from), Operand::new(&self.matrix, self.to), rotated);
    }
}

/// Some of a model's vectors, at length 1.
fn units(model: &Embeddings, rows: impl Iterator<Item = usize>) -> Vec<f32> {
    let mut values = Vec::new();
    rows.for_each(|row| values.extend(exact::unit(&model.row(row)).map(|value| value as f32)));
    values
}
