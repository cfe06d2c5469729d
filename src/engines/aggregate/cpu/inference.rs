//! Inference: the step with every row held still but one, which is the thread's own.

use super::rows::{RowAddresses, RowPointer};
use super::worker::Worker;
use crate::base::error::Result;
use crate::base::matrix::Matrix;
use crate::base::simd::Simd;
use crate::engines::aggregate::{Aggregate, Job, LossSum, VectorWeights};

/// Trains one vector against weights that any number of threads read at once.
pub(crate) struct Inferrer {
    worker: Worker,
    vector: Matrix,
    simd: Simd,
}

impl Inferrer {
    /// The input row that stands for the vector.
    pub const ROW: u32 = u32::MAX;

    pub fn new(job: &Job, dim: usize, simd: Simd) -> Result<Self> {
        Ok(Self { worker: Worker::new(job, dim)?, vector: Matrix::zeros(1, dim)?, simd })
    }

    pub fn vector(&mut self) -> &mut [f32] {
        self.vector.row_mut(0)
    }

    /// `job` holds the output rows still, and every input row of `weights` that it reaches.
    pub fn run(&mut self, job: &Job, weights: &VectorWeights, aggregate: &Aggregate) -> Result<LossSum> {
        assert!(job.frozen_output && weights.output.dim() == self.vector.dim());
        let own = self.vector.share().row(0);
        self.worker.plan(job, aggregate, &mut InferenceRows { job, weights, own });
        // SAFETY: the plan was just made, of borrowed rows. The kernels write to no frozen row, and `InferenceRows` gave
        // out no other shared one.
        unsafe { self.worker.run(self.simd, job, aggregate) }
    }
}

struct InferenceRows<'a> {
    job: &'a Job<'a>,
    weights: &'a VectorWeights,
    own: RowPointer,
}

#[inline]
fn read_only(matrix: &Matrix, row: usize) -> RowPointer {
    matrix.padded()[row * matrix.stride()..][..matrix.stride()].as_ptr().cast_mut()
}

impl RowAddresses for InferenceRows<'_> {
    #[inline]
    fn input(&mut self, row: u32) -> RowPointer {
        if row == Inferrer::ROW {
            return self.own;
        }
        assert!(self.job.is_frozen(row));
        read_only(&self.weights.input, row as usize)
    }

    #[inline]
    fn output(&mut self, word: u32) -> RowPointer {
        read_only(&self.weights.output, word as usize)
    }

    #[inline]
    fn node(&mut self, node: u32) -> RowPointer {
        read_only(&self.weights.output, self.job.first_node() + node as usize)
    }
}
