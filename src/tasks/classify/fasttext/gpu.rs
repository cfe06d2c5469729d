//! The two matrices of a fastText classifier on a GPU, which takes a text's rows to its scores.

use crate::base::device::Queue;
use crate::base::error::Result;
use crate::base::memory::check_memory;
use crate::engines::nn::{Batch, Ids, Lookup, Parameter, Role};
use crate::models::formats::fasttext::{FastTextMatrix, Supervised};

pub(super) struct GpuMatrices {
    queue: Queue,
    input: Parameter,
    output: Parameter,
}

impl GpuMatrices {
    /// `output` has a row for each score.
    pub fn new(queue: &Queue, model: &Supervised, output: &[f32]) -> Result<Self> {
        let input = match &model.input {
            FastTextMatrix::Plain(rows) => queue.keep(rows),
            FastTextMatrix::Quantised(table) => {
                check_memory("decoding the classifier", 4 * table.rows() as u128 * table.dim as u128)?;
                queue.keep(&table.decode())
            }
        };
        let [input, output] = [input, queue.keep(output)].map(|values| {
            let mut matrix = Parameter::new("matrix", Role::Weight, Vec::new(), model.settings.dim);
            matrix.set_array(values);
            matrix
        });
        queue.check().map(|()| Self { queue: queue.clone(), input, output })
    }

    /// A row of scores for each text's input `rows`.
    pub fn scores(&self, rows: &Ids) -> Result<Batch> {
        let ops = self.input.ops();
        let _turn = self.queue.take_turn();
        let vectors = ops.look_up(&self.input, rows, Lookup::Mean);
        let scores =
            ops.product(vectors.factor(), self.output.factor().transposed(), None, &vectors).fetched();
        self.queue.check().map(|()| scores)
    }
}
