//! Convolution along a sequence.

use std::ops::Range;

use super::batch::Batch;
use super::dense::Dense;
use super::lanes::{self, vectorised};
use super::layer::{Layer, Pass};
use super::parameter::weights;
use super::product::{Operand, WRONG_WIDTH, add_product_strided, rows_per_thread};
use super::random::Random;
use crate::threads;

/// The number of windows that are unfolded at a time, so that they stay in the cache.
const BLOCK: usize = 192;

/// If fewer than one gradient in this many is nonzero, the sparse backward pass is faster than two matrix products.
const SPARSE: usize = 5;

/// A [`Dense`] layer over a window of rows around each row. Past a sequence's ends the window sees zeros, so
/// lengths are kept.
#[derive(Clone, Debug)]
pub struct Convolution {
    dense: Dense,
    window: usize,
}

/// The part of a window that lies inside its sequence.
struct ClippedWindow {
    /// Its range in the batch's values.
    input: Range<usize>,
    /// Its range in the window's values.
    window: Range<usize>,
}

impl Convolution {
    /// From rows of `inputs` values to rows of `filters`, each from `window` rows.
    pub fn new(inputs: usize, filters: usize, window: usize, random: &mut Random) -> Self {
        Self { dense: Dense::new(window * inputs, filters, random), window }
    }

    /// The window around each row.
    fn windows(&self, input: &Batch) -> Vec<ClippedWindow> {
        let (before, width) = ((self.window - 1) / 2, input.width());
        assert_eq!(self.window * width, self.dense.weight.width(), "{WRONG_WIDTH}");
        let clipped = |span: &Range<usize>, row: usize| {
            let rows = row.saturating_sub(before).max(span.start)..span.end.min(row + self.window - before);
            let skipped = rows.start + before - row;
            ClippedWindow {
                input: rows.start * width..rows.end * width,
                window: skipped * width..(skipped + rows.len()) * width,
            }
        };
        input.spans().flat_map(|span| span.clone().map(move |row| clipped(&span, row))).collect()
    }

    /// Visits only the `terms`, the (row, filter) pairs with a nonzero gradient. After max-pooling, each filter has
    /// one such row in a sequence.
    fn backward_sparse(&mut self, input: &Batch, gradient: &Batch, terms: &[(usize, usize)]) -> Batch {
        let (windows, width) = (self.windows(input), self.dense.weight.width());
        let mut grad_input = input.zeros_like(input.width());
        self.dense.bias.add_to_bias_gradient(gradient.values());
        let (weight, grad_weight) = self.dense.weight.values_and_gradient();
        let (grad_values, input) = (grad_input.values_mut(), input.values());
        let to_input = || {
            vectorised! {
                for &(row, filter) in terms {
                    let (clipped, weights) = (&windows[row], &weight[filter * width..]);
                    let to = &mut grad_values[clipped.input.clone()];
                    lanes::add_scaled(to, gradient.row(row)[filter], &weights[clipped.window.clone()]);
                }
            }
        };
        let to_weight = || {
            vectorised! {
                for &(row, filter) in terms {
                    let clipped = &windows[row];
                    let to = &mut grad_weight[filter * width..][clipped.window.clone()];
                    lanes::add_scaled(to, gradient.row(row)[filter], &input[clipped.input.clone()]);
                }
            }
        };
        threads::parallel(|| rayon::join(to_input, to_weight));
        grad_input
    }

    fn backward_dense(&mut self, input: &Batch, gradient: Batch, pass: &mut Pass) -> Batch {
        let (windows, width) = (self.windows(input), self.dense.weight.width());
        let mut unfolded = input.zeros_like(width);
        unfold(input, &windows, unfolded.values_mut(), width);
        pass.save(unfolded);
        let grad_window = self.dense.backward(gradient, pass);
        let mut grad_input = input.zeros_like(input.width());
        let values = grad_input.values_mut();
        vectorised! {
            for (row, clipped) in windows.into_iter().enumerate() {
                lanes::add(&mut values[clipped.input], &grad_window.row(row)[clipped.window]);
            }
        }
        grad_input
    }
}

/// Copies each window into a row of `width` values.
fn unfold(input: &Batch, windows: &[ClippedWindow], rows: &mut [f32], width: usize) {
    for (clipped, row) in windows.iter().zip(rows.chunks_exact_mut(width)) {
        row[..clipped.window.start].fill(0.0);
        row[clipped.window.clone()].copy_from_slice(&input.values()[clipped.input.clone()]);
        row[clipped.window.end..].fill(0.0);
    }
}

weights!(Convolution: dense);

impl Layer for Convolution {
    fn forward(&self, input: Batch, pass: &mut Pass) -> Batch {
        let (windows, mut output) = (self.windows(&input), self.dense.biases(&input));
        let (weight, width, filters) =
            (self.dense.weight.matrix(), self.dense.weight.width(), output.width());
        let rows = rows_per_thread(input.rows(), width * filters);
        let parts = output.values_mut().chunks_mut(rows * filters).zip(windows.chunks(rows));
        threads::map(parts, |(output, windows)| {
            let block = windows.len().div_ceil(windows.len().div_ceil(BLOCK));
            let mut unfolded = vec![0.0; block * width];
            for (output, windows) in output.chunks_mut(block * filters).zip(windows.chunks(block)) {
                unfold(&input, windows, &mut unfolded, width);
                let unfolded = Operand::new(&unfolded[..windows.len() * width], width);
                add_product_strided(unfolded, weight.transposed(), output, filters);
            }
        });
        pass.save(input);
        output
    }

    fn backward(&mut self, gradient: Batch, pass: &mut Pass) -> Batch {
        let input: Batch = pass.restore();
        let (values, filters) = (gradient.values(), gradient.width());
        let nonzero = values.iter().filter(|&&value| value != 0.0).count();
        if nonzero * SPARSE > values.len() {
            return self.backward_dense(&input, gradient, pass);
        }
        // Every pair is written, and kept only if it is nonzero: a branch here would often be mispredicted.
        let (mut terms, mut count) = (vec![(0, 0); nonzero + 1], 0);
        for (row, values) in values.chunks_exact(filters).enumerate() {
            for (filter, &value) in values.iter().enumerate() {
                terms[count] = (row, filter);
                count += usize::from(value != 0.0);
            }
        }
        self.backward_sparse(&input, &gradient, &terms[..nonzero])
    }
}
