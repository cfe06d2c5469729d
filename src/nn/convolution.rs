//! Convolution along a sequence.

use std::ops::Range;

use super::batch::Batch;
use super::dense::Dense;
use super::lanes::{self, vectorised};
use super::layer::{Layer, Pass};
use super::parameter::weights;
use super::product::{Operand, add_product_strided, rows_per_thread};
use super::random::Random;
use crate::threads;

/// So many windows are copied out at a time, which keeps them in the cache.
const BLOCK: usize = 192;

/// With fewer nonzero gradients than one in so many, visiting each beats two matrix products.
const SPARSE: usize = 5;

/// A [`Dense`] layer over a window of rows around each row. Past a sequence's ends the window sees zeros, so
/// lengths are kept.
#[derive(Clone, Debug)]
pub struct Convolution {
    dense: Dense,
    window: usize,
}

/// The part of a window that lies inside its sequence.
struct Inside {
    /// Among the batch's values.
    input: Range<usize>,
    /// Among the window's.
    window: Range<usize>,
}

impl Convolution {
    /// From rows of `inputs` values to rows of `filters`, each from `window` rows.
    pub fn new(inputs: usize, filters: usize, window: usize, random: &mut Random) -> Self {
        Self { dense: Dense::new(window * inputs, filters, random), window }
    }

    /// One for each row.
    fn windows(&self, input: &Batch) -> Vec<Inside> {
        let (before, width) = ((self.window - 1) / 2, input.width());
        assert_eq!(
            self.window * width,
            self.dense.weight.width(),
            "a layer was given rows of the wrong width"
        );
        let inside = |span: &Range<usize>, row: usize| {
            let rows = row.saturating_sub(before).max(span.start)..span.end.min(row + self.window - before);
            let skipped = rows.start + before - row;
            Inside {
                input: rows.start * width..rows.end * width,
                window: skipped * width..(skipped + rows.len()) * width,
            }
        };
        input.spans().flat_map(|span| span.clone().map(move |row| inside(&span, row))).collect()
    }

    /// After max-pooling, one row of a sequence has a gradient for each filter. The rest cost nothing here.
    fn backward_sparse(&mut self, input: &Batch, gradient: &Batch, terms: &[(usize, usize)]) -> Batch {
        let (windows, width) = (self.windows(input), self.dense.weight.width());
        let mut by_input = input.zeros_like(input.width());
        self.dense.bias.add_to_bias_gradient(gradient.values());
        let (weight, by_weight) = self.dense.weight.values_and_gradient();
        let (by_values, input) = (by_input.values_mut(), input.values());
        let to_input = || {
            vectorised! {
                for &(row, filter) in terms {
                    let (inside, weights) = (&windows[row], &weight[filter * width..]);
                    let to = &mut by_values[inside.input.clone()];
                    lanes::add_scaled(to, gradient.row(row)[filter], &weights[inside.window.clone()]);
                }
            }
        };
        let to_weight = || {
            vectorised! {
                for &(row, filter) in terms {
                    let inside = &windows[row];
                    let to = &mut by_weight[filter * width..][inside.window.clone()];
                    lanes::add_scaled(to, gradient.row(row)[filter], &input[inside.input.clone()]);
                }
            }
        };
        threads::parallel(|| rayon::join(to_input, to_weight));
        by_input
    }

    fn backward_dense(&mut self, input: &Batch, gradient: Batch, pass: &mut Pass) -> Batch {
        let (windows, width) = (self.windows(input), self.dense.weight.width());
        let mut unfolded = input.zeros_like(width);
        unfold(input, &windows, unfolded.values_mut(), width);
        pass.save(unfolded);
        let by_window = self.dense.backward(gradient, pass);
        let mut by_input = input.zeros_like(input.width());
        let values = by_input.values_mut();
        vectorised! {
            for (row, inside) in windows.into_iter().enumerate() {
                lanes::add(&mut values[inside.input], &by_window.row(row)[inside.window]);
            }
        }
        by_input
    }
}

/// Copies each window into a row of `width` values.
fn unfold(input: &Batch, windows: &[Inside], rows: &mut [f32], width: usize) {
    for (inside, row) in windows.iter().zip(rows.chunks_exact_mut(width)) {
        row[..inside.window.start].fill(0.0);
        row[inside.window.clone()].copy_from_slice(&input.values()[inside.input.clone()]);
        row[inside.window.end..].fill(0.0);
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
        // Without a branch, which would be guessed wrong at every term.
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
