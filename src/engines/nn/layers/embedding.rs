//! The embedding table, which turns ids into rows.

use crate::engines::nn::batch::{Batch, Ids};
use crate::engines::nn::kinds::Lookup;
use crate::engines::nn::layer::Pass;
use crate::engines::nn::parameter::{Parameter, Role, weights};

/// A table with a row for each id. Its gradient is sparse: a step costs what the batch touches, whatever the size
/// of the table.
///
/// An embedding takes [`Ids`] where a [`Layer`](crate::engines::nn::Layer) takes rows, and so stands at the start of a network.
#[derive(Clone, Debug)]
pub struct Embedding {
    pub(crate) table: Parameter,
    pub(crate) lookup: Lookup,
    frozen_from: usize,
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
        self.table.ops().look_up(&self.table, ids, self.lookup)
    }

    /// Adds the gradient with respect to the output to the rows that were looked up.
    pub fn backward(&mut self, gradient: Batch, pass: &mut Pass) {
        gradient.ops().look_up_backward(
            &gradient,
            &mut self.table,
            &pass.restore(),
            self.lookup,
            self.frozen_from,
        );
    }
}

weights!(Embedding: table);
