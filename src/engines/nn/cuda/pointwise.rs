//! Operations that move values, or treat each on its own.

use super::kernels;
use super::kernels::{places, wide_strips};
use crate::base::device::{GpuArray, Queue};
use crate::engines::nn::batch::Batch;
use crate::engines::nn::kinds::Activation;
use crate::engines::nn::ops::{Mask, PointwiseOps};
use crate::engines::nn::parameter::Parameter;

/// The rows of the matrix `from`, which are `width` wide, as columns.
pub(super) fn transposed(from: &GpuArray, width: usize) -> Batch {
    let rows = from.len() / width;
    let to = Batch::unwritten(from.queue(), width, rows);
    // SAFETY: both hold `rows` times `width` values.
    unsafe { kernels::copy(from.queue(), wide_strips(width, rows), from, 1, width, rows, &to, rows) };
    to
}

/// With a `gradient`, `from` is the activation's output.
fn activate(queue: &Queue, activation: Activation, from: &Batch, gradient: Option<&Batch>) -> Batch {
    let to = from.unwritten_like(from.width());
    let count = from.gpu_values().len();
    gradient.inspect(|gradient| gradient.assert_shape_of(from));
    // SAFETY: all have one shape.
    unsafe { kernels::activate(queue, places(count), from, gradient, count, activation as usize, &to) };
    to
}

impl PointwiseOps for Queue {
    fn add(&self, a: Batch, b: &Batch) -> Batch {
        let to = a.unwritten_like(a.width());
        let count = a.gpu_values().len();
        a.assert_shape_of(b);
        // SAFETY: all have one shape.
        unsafe { kernels::add(self, places(count), &a, b, count, &to) };
        to
    }

    fn join(&self, parts: &[Batch]) -> Batch {
        let whole = parts[0].unwritten_like(parts.iter().map(Batch::width).sum());
        let mut first = 0;
        for part in parts {
            assert_eq!(part.rows(), whole.rows());
            let width = part.width();
            let to = whole.gpu_values().at(first);
            // SAFETY: these are some of the columns of `whole`.
            unsafe {
                kernels::copy(self, wide_strips(part.rows(), width), part, width, 1, width, to, whole.width())
            };
            first += width;
        }
        whole
    }

    fn columns(&self, whole: &Batch, first: usize, width: usize) -> Batch {
        assert!(first + width <= whole.width());
        let from = whole.gpu_values().at(first);
        let to = whole.unwritten_like(width);
        // SAFETY: these are some of the columns of `whole`.
        unsafe {
            kernels::copy(self, wide_strips(to.rows(), width), from, whole.width(), 1, width, &to, width)
        };
        to
    }

    fn transposed(&self, batch: &Batch) -> Batch {
        transposed(batch.gpu_values(), batch.width())
    }

    fn repeat(&self, row: &Parameter, times: usize) -> Batch {
        let width = row.width();
        let to = Batch::unwritten(self, times, row.width());
        assert_eq!(row.rows(), 1);
        // SAFETY: every row of `to` reads that one.
        unsafe { kernels::copy(self, wide_strips(times, width), row, 0, 1, width, &to, width) };
        to
    }

    fn activate(&self, activation: Activation, batch: Batch) -> Batch {
        activate(self, activation, &batch, None)
    }

    fn activate_backward(&self, activation: Activation, gradient: Batch, output: &Batch) -> Batch {
        activate(self, activation, output, Some(&gradient))
    }

    fn drop_out(&self, batch: Batch, Mask { seed, threshold, factor }: Mask) -> Batch {
        let to = batch.unwritten_like(batch.width());
        let count = batch.gpu_values().len();
        // SAFETY: both have one shape.
        unsafe {
            kernels::drop_out(
                self,
                places(count),
                &batch,
                count,
                seed as usize,
                threshold as usize,
                factor,
                &to,
            )
        };
        to
    }
}
