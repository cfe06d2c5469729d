//! Windows of rows, and the convolution over them.

use std::ops::Range;

use super::products::biases;
use crate::base::threads;
use crate::engines::algebra::lanes;
use crate::engines::algebra::lanes::vectorised;
use crate::engines::algebra::product::{Operand, add_product_strided, rows_per_thread};
use crate::engines::nn::batch::Batch;
use crate::engines::nn::parameter::Parameter;

/// The number of windows that are unfolded at a time, so that they stay in the cache.
const BLOCK: usize = 192;

/// If fewer than one gradient in this many is nonzero, the sparse backward pass is faster than two matrix products.
const SPARSE: usize = 5;

/// The part of a window that lies inside its sequence.
struct ClippedWindow {
    /// The part's range in the batch's values.
    input: Range<usize>,
    /// The part's range in the window's values.
    window: Range<usize>,
}

/// The window around each row.
fn windows(input: &Batch, window: usize) -> Vec<ClippedWindow> {
    let before = (window - 1) / 2;
    let width = input.width();
    let clipped = |span: &Range<usize>, row: usize| {
        let rows = row.saturating_sub(before).max(span.start)..span.end.min(row + window - before);
        let skipped = rows.start + before - row;
        ClippedWindow {
            input: rows.start * width..rows.end * width,
            window: skipped * width..(skipped + rows.len()) * width,
        }
    };
    input.spans().flat_map(|span| span.clone().map(move |row| clipped(&span, row))).collect()
}

/// Copies each window into a row of `width` values.
fn unfold(input: &Batch, windows: &[ClippedWindow], rows: &mut [f32], width: usize) {
    for (clipped, row) in windows.iter().zip(rows.chunks_exact_mut(width)) {
        row[..clipped.window.start].fill(0.0);
        row[clipped.window.clone()].copy_from_slice(&input.values()[clipped.input.clone()]);
        row[clipped.window.end..].fill(0.0);
    }
}

pub(super) fn unfolded(input: &Batch, window: usize) -> Batch {
    let mut unfolded = input.zeros_like(window * input.width());
    unfold(input, &windows(input, window), unfolded.values_mut(), window * input.width());
    unfolded
}

pub(super) fn folded(gradient: &Batch, window: usize) -> Batch {
    let mut grad_input = gradient.zeros_like(gradient.width() / window);
    let windows = windows(&grad_input, window);
    let values = grad_input.values_mut();
    vectorised! {
        for (row, clipped) in windows.into_iter().enumerate() {
            lanes::add(&mut values[clipped.input], &gradient.row(row)[clipped.window]);
        }
    }
    grad_input
}

pub(super) fn forward(input: &Batch, window: usize, weight: &Parameter, bias: &Parameter) -> Batch {
    let windows = windows(input, window);
    let mut output = biases(bias, input);
    let width = weight.width();
    let weight = weight.matrix();
    let filters = output.width();
    let rows = rows_per_thread(input.rows(), width * filters);
    let parts = output.values_mut().chunks_mut(rows * filters).zip(windows.chunks(rows));
    threads::map(parts, |(output, windows)| {
        let block = windows.len().div_ceil(windows.len().div_ceil(BLOCK));
        let mut unfolded = vec![0.0; block * width];
        for (output, windows) in output.chunks_mut(block * filters).zip(windows.chunks(block)) {
            unfold(input, windows, &mut unfolded, width);
            let unfolded = Operand::new(&unfolded[..windows.len() * width], width);
            add_product_strided(unfolded, weight.transposed(), output, filters);
        }
    });
    output
}

/// The (row, filter) pairs with a nonzero gradient, if there are few. After max-pooling, each filter has one such row
/// in a sequence.
fn few_terms(gradient: &Batch) -> Option<Vec<(usize, usize)>> {
    let values = gradient.values();
    let filters = gradient.width();
    let nonzero = values.iter().filter(|&&value| value != 0.0).count();
    if nonzero * SPARSE > values.len() {
        return None;
    }
    // Every pair is written, and kept only if it is nonzero: a branch here would often be mispredicted.
    let mut terms = vec![(0, 0); nonzero + 1];
    let mut count = 0;
    for (row, values) in values.chunks_exact(filters).enumerate() {
        for (filter, &value) in values.iter().enumerate() {
            terms[count] = (row, filter);
            count += usize::from(value != 0.0);
        }
    }
    terms.pop();
    Some(terms)
}

pub(super) fn backward_sparse(gradient: &Batch, input: &Batch, weight: &mut Parameter) -> Option<Batch> {
    let terms = &few_terms(gradient)?[..];
    let width = weight.width();
    let windows = windows(input, width / input.width());
    let mut grad_input = input.zeros_like(input.width());
    let (weight, grad_weight) = weight.values_and_gradient();
    let grad_values = grad_input.values_mut();
    let input = input.values();
    let to_input = || {
        vectorised! {
                    for &(row, filter) in terms {
        let clipped = &windows[row];
        let weights = &weight[filter * width..];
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
    Some(grad_input)
}
