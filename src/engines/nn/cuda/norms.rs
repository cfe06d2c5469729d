//! Normalisations.

use super::kernels;
use super::kernels::{places, wide_strips};
use super::products::sum_rows;
use crate::base::device::Queue;
use crate::engines::algebra::product::WRONG_WIDTH;
use crate::engines::nn::batch::Batch;
use crate::engines::nn::ops::{NormOps, SHORTEST, VARIANCE_EPSILON};
use crate::engines::nn::parameter::Parameter;

/// Asserts that the parameters have a value for each of `width` columns.
fn assert_width<'a>(width: usize, parameters: impl IntoIterator<Item = &'a Parameter>) {
    assert!(parameters.into_iter().all(|parameter| parameter.gpu_values().len() == width), "{WRONG_WIDTH}");
}

fn affine(queue: &Queue, batch: &Batch, gain: &Parameter, bias: Option<&Parameter>) -> Batch {
    let width = batch.width();
    let to = batch.unwritten_like(batch.width());
    assert_width(width, bias.into_iter().chain([gain]));
    // SAFETY: the shapes agree.
    unsafe { kernels::affine(queue, wide_strips(to.rows(), width), batch, width, gain, bias, &to) };
    to
}

impl NormOps for Queue {
    fn standardise(&self, batch: Batch) -> (Batch, Batch) {
        let to = batch.unwritten_like(batch.width());
        let moments = batch.unwritten_like(2);
        // SAFETY: all have a row for each block.
        unsafe { kernels::standardise(self, to.rows(), &batch, to.width(), VARIANCE_EPSILON, &moments, &to) };
        (to, moments)
    }

    fn standardise_backward(&self, gradient: Batch, output: &Batch, moments: &Batch) -> Batch {
        let rows = output.rows();
        let width = output.width();
        let to = output.unwritten_like(output.width());
        gradient.assert_shape_of(output);
        assert_eq!(moments.gpu_values().len(), 2 * rows);
        // SAFETY: all have a row for each block.
        unsafe {
            kernels::standardise_backward(
                self,
                rows,
                &gradient,
                output,
                moments,
                width,
                VARIANCE_EPSILON,
                &to,
            )
        };
        to
    }

    fn standardise_by(&self, batch: Batch, mean: Option<&Parameter>, variance: &Parameter) -> Batch {
        let width = batch.width();
        let to = batch.unwritten_like(batch.width());
        assert_width(width, mean.into_iter().chain([variance]));
        let blocks = wide_strips(to.rows(), width);
        // SAFETY: the shapes agree.
        unsafe {
            kernels::standardise_by(self, blocks, &batch, width, mean, variance, VARIANCE_EPSILON, &to)
        };
        to
    }

    fn track(&self, [mean, variance]: [&mut Parameter; 2], moments: &Batch, share: f32, unbiased: f32) {
        let count = moments.gpu_values().len() / 2;
        let mean = &*mean;
        let variance = &*variance;
        assert_width(count, [mean, variance]);
        // SAFETY: there are two moments for each column.
        unsafe { kernels::track(self, places(count), moments, count, share, unbiased, mean, variance) };
    }

    fn affine(&self, batch: Batch, gain: &Parameter, bias: &Parameter) -> Batch {
        affine(self, &batch, gain, Some(bias))
    }

    fn affine_backward(&self, gradient: Batch, input: &Batch, gain: &mut Parameter) -> Batch {
        sum_rows(gradient.gpu_values(), Some(input.gpu_values()), &gain.gpu_gradient(), true);
        affine(self, &gradient, gain, None)
    }

    fn normalize(&self, batch: Batch) -> (Batch, Batch) {
        let to = batch.unwritten_like(batch.width());
        let factors = batch.unwritten_like(1);
        // SAFETY: all have a row for each block.
        unsafe { kernels::normalize(self, to.rows(), &batch, to.width(), SHORTEST, &factors, &to) };
        (to, factors)
    }

    fn normalize_backward(&self, gradient: Batch, units: &Batch, factors: &Batch) -> Batch {
        let to = units.unwritten_like(units.width());
        gradient.assert_shape_of(units);
        assert_eq!(factors.rows(), units.rows());
        // SAFETY: all have a row for each block.
        unsafe { kernels::normalize_backward(self, to.rows(), &gradient, units, factors, to.width(), &to) };
        to
    }
}
