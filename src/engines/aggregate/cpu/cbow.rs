//! CBOW's kernel: one gradient step on the mean of a window's inputs, for one centre or for two neighbours.
//!
//! With so few vectors against the targets, the work is loads and stores more than arithmetic. So a few columns
//! of each mean and of its change stay in registers while all the targets, and then all the inputs, go by.

// Indexed loops over constant bounds unroll into registers, and need no closure, which would not inline.
#![allow(clippy::needless_range_loop)]

use super::context::Context;
use super::prefetch::RowsToPrefetch;
use super::rows::{RowPointer, in_tiles, load, store};
use super::skipgram::{GROUP, Step, scores};
use super::targets::List;
use super::window::Pairings;
use crate::base::simd::{Kernel, MAX_LANES, Vector};

/// How many rows are fetched for later steps while a group of targets is scored, and during the update.
const WHILE_SCORING: usize = 2;
const WHILE_UPDATING: usize = 3;

/// A step for `C` centres. It is made only where all the rows are good for the step's width.
pub(super) struct CbowStep<'a, 'b, X, const C: usize> {
    pub step: &'a mut Step<'b>,
    pub context: X,
    /// Where each centre's mean is kept.
    pub means: [RowPointer; C],
    pub targets: &'a [RowPointer],
    pub list: List,
}

impl<X: Context<C>, const C: usize> Kernel for CbowStep<'_, '_, X, C> {
    type Output = ();

    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let Self { step, context, means, targets, list: (start, end) } = self;
        let targets = &targets[start..end];
        let weights = &step.weights[start..];
        let width = step.width;
        // The distance between the two centres' gradients.
        let stride = targets.len() + MAX_LANES;
        assert!(step.gradients.len() >= C * stride);
        let gradients = step.gradients.as_mut_ptr();
        // SAFETY: see the type.
        unsafe {
            if C * 8 + 4 <= V::REGISTERS {
                in_tiles!(store_means::<X, C>(&context, means), width, 8: 1 2 3 4 5 6 7);
            } else {
                in_tiles!(store_means::<X, C>(&context, means), width, 4: 1 2 3);
            }
            for done in (0..targets.len()).step_by(GROUP) {
                let group = &targets[done..];
                let prefetch = step.prefetcher.take::<WHILE_SCORING>();
                let scores = match group.len() {
                    // Fewer would take as long, since each sum waits for its last addition.
                    ..=4 => scores::<V, C, 4, _>(means, first_targets(group), width, prefetch),
                    5 => scores::<V, C, 5, _>(means, first_targets(group), width, prefetch),
                    6 => scores::<V, C, 6, _>(means, first_targets(group), width, prefetch),
                    7 => scores::<V, C, 7, _>(means, first_targets(group), width, prefetch),
                    _ => scores::<V, C, GROUP, _>(means, first_targets(group), width, prefetch),
                };
                let mut logistic = step.logistic::<V>(&weights[done..], group.len().min(GROUP));
                for c in 0..C {
                    let counts = V::load(Pairings::of_mean(c, C).skip_targets(done).pair_counts().as_ptr());
                    logistic.gradients(scores[c], counts).store(gradients.add(c * stride + done));
                }
                logistic.loss.store(step.loss.as_mut_ptr());
            }

            // A path through the tree has more rows that are not in the cache.
            let is_long = targets.len() > GROUP;
            let prefetch = [
                step.prefetcher.take(),
                if is_long { step.prefetcher.take() } else { RowsToPrefetch([means[0]; _]) },
            ];
            let prefetch = &prefetch[..1 + usize::from(is_long)];
            let update =
                Update { means, targets, targets_learn: step.targets_learn, gradients, stride, prefetch };
            if C * 8 + 4 <= V::REGISTERS {
                in_tiles!(update_columns::<X, C>(&context, update), width, 4: 1 2 3);
            } else {
                in_tiles!(update_columns::<X, C>(&context, update), width, 2: 1);
            }
        }
    }
}

/// The first `N`, with the last repeated if there are fewer.
#[inline(always)]
fn first_targets<const N: usize>(targets: &[RowPointer]) -> [RowPointer; N] {
    let mut first = [targets[0]; N];
    for j in 1..N {
        first[j] = targets[j.min(targets.len() - 1)];
    }
    first
}

/// Stores `N` vectors of each mean, from column `k` on.
///
/// # Safety
/// As for [`CbowStep`].
#[inline(always)]
unsafe fn store_means<V: Vector, const N: usize, X: Context<C>, const C: usize>(
    k: usize,
    context: &X,
    means: [RowPointer; C],
) {
    // SAFETY: the caller vouches for the CPU and the rows.
    unsafe {
        let columns = context.means::<V, N>(k);
        for c in 0..C {
            store(means[c], k, columns[c]);
        }
    }
}

#[derive(Clone, Copy)]
struct Update<'a, const C: usize> {
    means: [RowPointer; C],
    targets: &'a [RowPointer],
    targets_learn: bool,
    gradients: *const f32,
    stride: usize,
    prefetch: &'a [RowsToPrefetch<WHILE_UPDATING>],
}

/// Updates `N` vectors of every row, from column `k` on.
///
/// # Safety
/// As for [`CbowStep`].
#[inline(always)]
unsafe fn update_columns<V: Vector, const N: usize, X: Context<C>, const C: usize>(
    k: usize,
    context: &X,
    update: Update<C>,
) {
    for rows in update.prefetch {
        for n in 0..N {
            rows.fetch(k + n * V::LANES);
        }
    }
    // SAFETY: the caller vouches for the CPU and the rows.
    unsafe {
        let mut means = [[V::splat(0.0); N]; C];
        let mut changes = [[V::splat(0.0); N]; C];
        let mut gradients = [V::splat(0.0); C];
        for c in 0..C {
            means[c] = load::<V, N>(update.means[c], k);
        }
        for (j, &target) in update.targets.iter().enumerate() {
            for c in 0..C {
                gradients[c] = V::splat(*update.gradients.add(c * update.stride + j));
            }
            for n in 0..N {
                let at = target.add(k + n * V::LANES);
                let old = V::load(at);
                let mut new = old;
                for c in 0..C {
                    changes[c][n] = gradients[c].mul_add(old, changes[c][n]);
                    new = gradients[c].mul_add(means[c][n], new);
                }
                if update.targets_learn {
                    new.store(at);
                }
            }
        }
        context.add::<V, N>(k, changes);
    }
}
