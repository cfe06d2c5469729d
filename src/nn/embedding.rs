//! The embedding table, which turns ids into rows.

use super::batch::{Batch, Ids};
use super::lanes::{self, vectorised};
use super::layer::Pass;
use super::parameter::{Parameter, Role, weights};
use super::product::rows_per_thread;
use crate::threads;

/// What an [`Embedding`] makes of a sequence of ids.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Lookup {
    /// A sequence of their rows.
    #[default]
    Each,
    /// One row: the sum of theirs.
    Sum,
    /// One row: the mean of theirs, or zeros if there are none.
    Mean,
    /// One row: the sum of theirs, divided by the square root of their number.
    SqrtN,
}

impl Lookup {
    /// The weight of each row in a sequence's output.
    #[inline(always)]
    pub(super) fn share(self, ids: &[u32]) -> f32 {
        match self {
            Self::Each | Self::Sum => 1.0,
            Self::Mean => 1.0 / ids.len().max(1) as f32,
            Self::SqrtN => 1.0 / (ids.len().max(1) as f32).sqrt(),
        }
    }
}

/// A table with a row for each id. Its gradient is sparse: a step costs what the batch touches, whatever the size
/// of the table.
///
/// It takes [`Ids`] where a [`Layer`](super::Layer) takes rows, and so stands at the start of a network.
#[derive(Clone, Debug)]
pub struct Embedding {
    pub(crate) table: Parameter,
    pub(crate) lookup: Lookup,
    pub(super) frozen_from: usize,
}

impl Embedding {
    /// A table that starts with these rows of `width` values.
    pub fn new(values: Vec<f32>, width: usize, lookup: Lookup) -> Self {
        let table = Parameter::new("table", Role::Weight, values, width).sparse();
        Self { table, lookup, frozen_from: usize::MAX }
    }

    /// Freezes this row and all later ones. With 0, nothing is learned.
    #[must_use]
    pub fn frozen_from(self, row: usize) -> Self {
        Self { frozen_from: row, ..self }
    }

    /// Multiplies the optimiser's learning rate for this table. A row learns only in the steps that touch it, so
    /// it often does better with a larger one.
    #[must_use]
    pub fn rate(mut self, factor: f32) -> Self {
        self.table.rate = factor;
        self
    }

    /// Looks the ids up.
    ///
    /// # Panics
    /// If an id has no row.
    pub fn forward(&self, ids: &Ids, pass: &mut Pass) -> Batch {
        if pass.is_training() {
            pass.save(ids.clone());
        }
        let (table, width) = (self.table.values(), self.table.width());
        if self.lookup == Lookup::Each {
            let mut values = Vec::with_capacity(ids.all().len() * width);
            ids.all().iter().for_each(|&id| values.extend_from_slice(&table[id as usize * width..][..width]));
            return Batch::new(values, width).with_lengths(ids.iter().map(<[u32]>::len));
        }
        let mut output = Batch::zeros(ids.sequences(), width);
        let rows = rows_per_thread(ids.sequences(), 4 * width * ids.all().len() / ids.sequences().max(1));
        threads::map(output.values_mut().chunks_mut(rows * width).enumerate(), |(part, sums)| {
            vectorised! {
                for (row, sum) in sums.chunks_exact_mut(width).enumerate() {
                    let ids = ids.sequence(part * rows + row);
                    lanes::add_rows(table, ids, sum);
                    lanes::scale(sum, self.lookup.share(ids));
                }
            }
        });
        output
    }

    /// Adds the gradient with respect to the output to the rows that were looked up.
    pub fn backward(&mut self, gradient: Batch, pass: &mut Pass) {
        let ids: Ids = pass.restore();
        let mut terms = Vec::with_capacity(ids.all().len());
        for (sequence, ids) in ids.iter().enumerate() {
            for &id in ids {
                let from = if self.lookup == Lookup::Each { terms.len() } else { sequence };
                terms.push((id, self.lookup.share(ids), from));
            }
        }
        terms.retain(|&(id, ..)| (id as usize) < self.frozen_from);
        self.table.add_to_rows(terms, gradient.values());
    }
}

weights!(Embedding: table);
