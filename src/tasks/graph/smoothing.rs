//! Averages each node's vector with its neighbours'. A few such steps do the work of many walks.
//!
//! Averaging alone would turn all vectors towards the few strongest directions. So each step also whitens them a
//! little: it takes out their mean, and multiplies them by their covariance matrix to the power −1/8.

use std::sync::Arc;

use rayon::prelude::*;

use super::adjacency::Graph;
use crate::base::cancel::Cancel;
use crate::base::error::Result;
use crate::base::matrix::mean;
use crate::base::memory::reserve;
use crate::engines::algebra::lanes::{add, add_scaled, dot, scale, vectorised};
use crate::engines::algebra::product::{Operand, add_product_strided};
use crate::models::Embeddings;

/// The weight of the direction of a node's neighbours, where its own direction has 1.
const NEIGHBOURS: f32 = 2.0;

/// The weight of the neighbours of a known node, in a refresh on a part of the graph.
const NEW_NEIGHBOURS: f32 = 0.5;

/// The length of every smoothed vector. DeepWalk's are about as long, and classifiers' default penalties suit that.
const LENGTH: f32 = 2.5;

/// The rows are whitened in at most so many parts. They do not depend on the threads, so neither do the sums.
const PARTS: usize = 32;

pub(super) struct Smoothing {
    pub steps: u32,
    /// The model that training started from.
    pub init: Option<Arc<Embeddings>>,
    pub freeze: bool,
    pub cancel: Cancel,
}

impl Smoothing {
    /// The default number of steps. The more neighbours a node has, the less of them a few walks show.
    pub fn steps_for(graph: &Graph) -> u32 {
        let mean_degree = graph.neighbours.items.len() as f64 / graph.nodes() as f64;
        (mean_degree / 2.0).round().clamp(2.0, 12.0) as u32
    }

    /// Replaces the model's vectors, and leaves its trained rows alone. `row_of` finds a node in the model.
    pub fn apply(
        &self,
        graph: &Graph,
        row_of: &(dyn Fn(u32) -> Option<usize> + Sync),
        model: &mut Embeddings,
    ) -> Result<()> {
        let dim = model.dim();
        let mut nodes = vec![None; model.len()];
        for node in 0..graph.nodes() as u32 {
            row_of(node).into_iter().for_each(|row| nodes[row] = Some(node));
        }
        // A part of a graph tells nothing of how all its vectors are spread. So the known nodes stay near their places,
        // and the new ones move to them.
        let is_part = self.freeze || 10 * nodes.iter().flatten().count() < 9 * model.len();
        let anchors = self.init.as_ref().filter(|_| is_part);
        let mut rows = zeros(model.len(), dim)?;
        let mut is_anchored = vec![false; model.len()];
        for (row, values) in rows.chunks_mut(dim).enumerate() {
            let anchor = anchors.and_then(|init| Some(init.row(init.index(model.words.get(row))?)));
            is_anchored[row] = anchor.is_some();
            values.copy_from_slice(&anchor.unwrap_or_else(|| model.row(row)));
            normalise(values, 1.0);
        }
        let is_kept = Vec::from_iter(
            (0..model.len()).map(|row| nodes[row].is_none() || self.freeze && is_anchored[row]),
        );

        let mut next = zeros(model.len(), dim)?;
        for step in 1..=self.steps {
            self.cancel.check()?;
            let moves = |row: usize| !is_kept[row] && (!is_anchored[row] || step == self.steps);
            let average = |(row, sum): (usize, &mut [f32])| {
                sum.fill(0.0);
                let node = nodes[row].filter(|&node| moves(row) && !graph.neighbours.get(node).is_empty());
                let Some(node) = node else { return false };
                vectorised!(graph.for_each_step(
                    node,
                    #[inline(always)]
                    |neighbour, chance| {
                        if let Some(row) = row_of(neighbour) {
                            add_scaled(sum, chance, &rows[row * dim..][..dim]);
                        }
                    }
                ));
                normalise(sum, if is_anchored[row] { NEW_NEIGHBOURS } else { NEIGHBOURS });
                add(sum, &rows[row * dim..][..dim]);
                true
            };
            let has_moved: Vec<bool> = next.par_chunks_mut(dim).enumerate().map(average).collect();
            let whitening = anchors.is_none().then(|| whitening(&mut next, &has_moved, dim)).transpose()?;
            let part = model.len().div_ceil(PARTS);
            let parts = rows.par_chunks_mut(part * dim).zip(next.par_chunks(part * dim));
            parts.zip(has_moved.par_chunks(part)).for_each(|((rows, next), has_moved)| {
                for (at, row) in rows.chunks_mut(dim).enumerate().filter(|(at, _)| has_moved[*at]) {
                    match whitening {
                        Some(_) => row.fill(0.0),
                        None => row.copy_from_slice(&next[at * dim..][..dim]),
                    }
                }
                // The other rows of `next` are zeros, and so add nothing.
                if let Some(matrix) = &whitening {
                    add_product_strided(Operand::new(next, dim), Operand::new(matrix, dim), rows, dim);
                }
                rows.chunks_mut(dim).for_each(|row| normalise(row, 1.0));
            });
        }
        drop(next);

        for (row, values) in rows.chunks_mut(dim).enumerate() {
            match is_kept[row] {
                true => values.copy_from_slice(&model.row(row)),
                false => scale(values, LENGTH),
            }
        }
        let smoothed = Embeddings::from_table(model.words.clone(), rows, dim)?;
        model.input = smoothed.input;
        model.norms = smoothed.norms;
        Ok(())
    }
}

/// Gives a row this length, unless it is all zeros.
pub(super) fn normalise(row: &mut [f32], length: f32) {
    let factor = length / dot(row, row).sqrt();
    if factor.is_finite() {
        scale(row, factor);
    }
}

pub(super) fn zeros(rows: usize, dim: usize) -> Result<Vec<f32>> {
    let mut values = reserve("a copy of the nodes' vectors", rows, dim)?;
    values.resize(rows * dim, 0.0);
    Ok(values)
}

/// Takes their mean out of the `chosen` rows, and returns the matrix that whitens them. The other rows are zeros.
fn whitening(rows: &mut [f32], chosen: &[bool], dim: usize) -> Result<Vec<f32>> {
    let count = chosen.iter().filter(|&&is_chosen| is_chosen).count();
    let mean = mean(rows, dim);
    // The one more row keeps a single row, or rows that are all alike, from vanishing.
    let share = chosen.len() as f32 / (count + 1) as f32;
    let centred = rows.par_chunks_mut(dim).zip(chosen).filter(|(_, is_chosen)| **is_chosen);
    centred.for_each(|(row, _)| add_scaled(row, -share, &mean));

    let covariance_of = |rows: &[f32]| {
        let mut sums = zeros(dim, dim)?;
        add_product_strided(Operand::new(rows, dim).transposed(), Operand::new(rows, dim), &mut sums, dim);
        Ok(sums)
    };
    let part = chosen.len().div_ceil(PARTS).max(8 * dim);
    let parts: Vec<_> = rows.par_chunks(part * dim).map(covariance_of).collect::<Result<_>>()?;
    let mut covariance = zeros(dim, dim)?;
    parts.iter().for_each(|part| add(&mut covariance, part));
    normalise(&mut covariance, 1.0);
    // Directions that hold next to nothing are not blown up.
    let floor = 1e-3 * covariance.iter().step_by(dim + 1).sum::<f32>().max(1.0) / dim as f32;
    covariance.iter_mut().step_by(dim + 1).for_each(|variance| *variance += floor);

    let [square_root, _] = square_roots(covariance, dim);
    let [fourth_root, _] = square_roots(square_root, dim);
    let [_, inverse_eighth_root] = square_roots(fourth_root, dim);
    Ok(inverse_eighth_root)
}

/// The square root of a symmetric matrix whose eigenvalues lie between 0 and 3, and the root's inverse, by the
/// Newton–Schulz iteration.
fn square_roots(matrix: Vec<f32>, dim: usize) -> [Vec<f32>; 2] {
    const MOST_ROUNDS: usize = 30;
    let product = |a: &[f32], b: &[f32]| {
        let mut product = vec![0.0; dim * dim];
        add_product_strided(Operand::new(a, dim), Operand::new(b, dim), &mut product, dim);
        product
    };
    let identity = Vec::from_iter((0..dim * dim).map(|at| f32::from(at % (dim + 1) == 0)));
    let mut root = matrix;
    let mut inverse = identity.clone();
    for _ in 0..MOST_ROUNDS {
        let mut correction = product(&inverse, &root);
        add_scaled(&mut correction, -1.0, &identity);
        if dot(&correction, &correction) < 1e-4 {
            break;
        }
        scale(&mut correction, -0.5);
        add(&mut correction, &identity);
        root = product(&root, &correction);
        inverse = product(&correction, &inverse);
    }
    [root, inverse]
}
