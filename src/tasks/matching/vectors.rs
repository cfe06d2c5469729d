//! The word vectors that are joined to the trigrams. They are frozen, so the words that are not in the training
//! pairs stay comparable with those that are.

use super::data::tokenized::StringIds;
use super::input::{TowerInput, rarities};
use super::shape::START_SIZE;
use crate::base::error::Result;
use crate::engines::algebra::lanes;
use crate::engines::nn::layers::cosine::normalized;
use crate::engines::nn::{Batch, Embedding, Lookup};
use crate::models::Embeddings;
use crate::models::lookup::words::Words;
use crate::text::Tokenizer;

#[derive(Clone)]
pub(crate) struct FrozenVectors {
    pub words: Words,
    pub rows: Embedding,
}

impl FrozenVectors {
    /// Spells the words as the towers' tokenizer does, and of those that then agree keeps the first. The rows get
    /// length 1 and lose their mean, which would otherwise outgrow everything else in a long text's sum.
    pub fn new(source: &Embeddings) -> Result<Self> {
        let mut words = StringIds::default();
        let mut values = Vec::new();
        let dim = source.dim();
        for (row, word) in source.words().enumerate() {
            if words.add(&Tokenizer::Unicode.normalize(word)) as usize == values.len() / dim {
                values.extend_from_slice(&source.row(row));
            }
        }
        let mut rows = normalized(Batch::new(values, dim));
        let mut mean = vec![0.0; dim];
        let share = 1.0 / rows.rows() as f32;
        rows.values().chunks_exact(dim).for_each(|row| lanes::add_scaled(&mut mean, share, row));
        rows.values_mut().chunks_exact_mut(dim).for_each(|row| lanes::add_scaled(row, -1.0, &mean));
        Ok(Self {
            words: Words::new(&words.all)?,
            rows: Embedding::new(rows.values().to_vec(), dim, Lookup::Sum),
        })
    }

    pub fn dim(&self) -> usize {
        self.rows.table.width()
    }

    /// Makes each word count by its rarity, and at the start somewhat more than its trigrams.
    pub fn weigh(&mut self, sides: [&TowerInput; 2]) {
        let dim = self.dim();
        let rarities = rarities(sides, self.words.len(), |side| &side.vectors);
        let size = 2.0 * START_SIZE * (dim as f32).sqrt();
        for (row, rarity) in self.rows.table.values_mut().chunks_exact_mut(dim).zip(rarities) {
            lanes::scale(row, size * rarity);
        }
    }
}
