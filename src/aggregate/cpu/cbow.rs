//! CBOW's kernel: one gradient step on the mean of a window's inputs.
//!
//! With one vector against the targets, the work is loads and stores more than arithmetic. So a few columns
//! of the mean and of its change stay in registers while all the targets, and then all the inputs, go by.

// Indexed loops over constant bounds unroll into registers, and need no closure, which would not inline.
#![allow(clippy::needless_range_loop)]

use super::logistic::Logistic;
use super::prefetch::RowsToPrefetch;
use super::rows::{Row, average};
use super::skipgram::{Step, scores};
use super::targets::List;
use crate::simd::{Kernel, Vector};

/// How many vectors of a row are updated at once.
const TILE: usize = 4;

/// How many targets are scored at once.
const GROUP: usize = 8;

/// How many rows are fetched for later steps while a group is scored, and during the update.
const WHILE_SCORING: usize = 2;
const WHILE_UPDATING: usize = 3;

/// Made only where all the rows are good for the step's width, and its gradients have room for a value for
/// each target and a vector more.
pub(super) struct CbowStep<'a, 'b> {
    pub step: &'a mut Step<'b>,
    /// The rows that are averaged, at least one, and those that take the mean's change.
    pub sources: &'a [Row],
    pub destinations: &'a [Row],
    /// Where the mean is kept.
    pub mean: Row,
    pub targets: &'a [Row],
    pub list: List,
}

impl Kernel for CbowStep<'_, '_> {
    type Output = ();

    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let Self { step, sources, destinations, mean, targets, list: (start, end) } = self;
        let (targets, weights, width) = (&targets[start..end], &step.weights[start..], step.width);
        assert!(step.gradients.len() >= targets.len() + V::LANES);
        let gradients = step.gradients.as_mut_ptr();
        // SAFETY: see the type.
        unsafe {
            average::<V>(sources, mean, width);
            let mut done = 0;
            while done < targets.len() {
                let prefetch = step.prefetcher.take();
                let scores = match targets[done..] {
                    [a, b, c, d, e, f, g, h, ..] => scores::<V, 1, GROUP, WHILE_SCORING>(
                        [mean],
                        [a, b, c, d, e, f, g, h],
                        width,
                        prefetch,
                    ),
                    [a, b, c, d, e, f, g] => {
                        scores::<V, 1, 7, WHILE_SCORING>([mean], [a, b, c, d, e, f, g], width, prefetch)
                    }
                    [a, b, c, d, e, f] => {
                        scores::<V, 1, 6, WHILE_SCORING>([mean], [a, b, c, d, e, f], width, prefetch)
                    }
                    [a, b, c, d, e] => {
                        scores::<V, 1, 5, WHILE_SCORING>([mean], [a, b, c, d, e], width, prefetch)
                    }
                    // Fewer would take as long, since each sum waits for its last addition.
                    ref few => {
                        let last = few.len() - 1;
                        scores::<V, 1, 4, WHILE_SCORING>(
                            [mean],
                            [few[0], few[last.min(1)], few[last.min(2)], few[last]],
                            width,
                            prefetch,
                        )
                    }
                };
                let count = (targets.len() - done).min(GROUP);
                let mut logistic = Logistic::<V>::new(&weights[done..], count, step.rate, &step.loss);
                logistic.gradients(scores[0], V::splat(1.0)).store(gradients.add(done));
                logistic.loss.store(step.loss.as_mut_ptr());
                done += count;
            }

            // A path through the tree has more rows that are not in the cache.
            let prefetch = [
                step.prefetcher.take(),
                if targets.len() > GROUP { step.prefetcher.take() } else { RowsToPrefetch([mean; _]) },
            ];
            let prefetch = &prefetch[..1 + usize::from(targets.len() > GROUP)];
            let update = Update {
                mean,
                targets,
                targets_learn: step.targets_learn,
                gradients,
                destinations,
                prefetch,
            };
            let mut k = 0;
            while k + TILE * V::LANES <= width {
                update.columns::<V, TILE>(k);
                k += TILE * V::LANES;
            }
            match (width - k) / V::LANES {
                0 => {}
                1 => update.columns::<V, 1>(k),
                2 => update.columns::<V, 2>(k),
                _ => update.columns::<V, 3>(k),
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Update<'a> {
    mean: Row,
    targets: &'a [Row],
    targets_learn: bool,
    gradients: *const f32,
    destinations: &'a [Row],
    prefetch: &'a [RowsToPrefetch<WHILE_UPDATING>],
}

impl Update<'_> {
    /// Updates `N` vectors of every row, from column `k` on.
    ///
    /// # Safety
    /// As for [`CbowStep`].
    #[inline(always)]
    unsafe fn columns<V: Vector, const N: usize>(self, k: usize) {
        for rows in self.prefetch {
            for c in 0..N {
                rows.fetch(k + c * V::LANES);
            }
        }
        // SAFETY: the caller vouches for the CPU and the rows.
        unsafe {
            let (mut mean, mut change) = ([V::splat(0.0); N], [V::splat(0.0); N]);
            for c in 0..N {
                mean[c] = V::load(self.mean.add(k + c * V::LANES));
            }
            for (j, &target) in self.targets.iter().enumerate() {
                let gradient = V::splat(*self.gradients.add(j));
                for c in 0..N {
                    let at = target.add(k + c * V::LANES);
                    let old = V::load(at);
                    change[c] = gradient.mul_add(old, change[c]);
                    if self.targets_learn {
                        gradient.mul_add(mean[c], old).store(at);
                    }
                }
            }
            for &row in self.destinations {
                for c in 0..N {
                    let at = row.add(k + c * V::LANES);
                    V::load(at).add(change[c]).store(at);
                }
            }
        }
    }
}
