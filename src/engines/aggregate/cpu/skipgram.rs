//! Skip-gram's kernel: one gradient step on a window's inputs against its targets.
//!
//! It is two small matrix products. The first scores every input against every target; the second, a column
//! at a time, updates both sides from one reading of each. Inputs are updated where they stand, so a later
//! group of targets, or a word's second place in the window, finds them moved a little.

// Indexed loops over constant bounds unroll into registers, and need no closure, which would not inline.
#![allow(clippy::needless_range_loop)]

use super::logistic::Logistic;
use super::prefetch::{Prefetcher, RowsToPrefetch};
use super::rows::{RowPointer, in_tiles, load, store};
use super::targets::List;
use super::window::Pairings;
use crate::base::simd::{Kernel, MAX_LANES, Vector};

/// The most targets that are scored at once.
pub(super) const GROUP: usize = 8;

/// The most targets in one step, so that those that were scored first are still in the cache.
const MAX_TARGETS: usize = 3 * GROUP;

/// How many values are set aside for one input's gradients.
pub(super) const GRADIENTS: usize = MAX_TARGETS + MAX_LANES;

/// How many rows the update of a group fetches for later steps. With wide vectors, scoring fetches some too.
const FETCHED: usize = 4;
const FETCHED_IF_WIDE: usize = 2;

/// What an aggregate's steps share.
pub(super) struct Step<'a> {
    /// The dimension, rounded up to whole vectors.
    pub width: usize,
    pub rate: f32,
    /// The factor on every score, which is how the weights decay.
    pub score_scale: f32,
    pub targets_learn: bool,
    /// A row that is never read.
    pub sink: RowPointer,
    /// Room for [`GRADIENTS`] for each input and one more.
    pub gradients: &'a mut [f32],
    /// The weight of each target's loss, from the plan.
    pub weights: &'a [f32],
    /// The loss so far, spread over the lanes.
    pub loss: [f32; MAX_LANES],
    pub prefetcher: Prefetcher<'a>,
}

/// Calls `$kernel::<N>($group)`, where `N` is the number of the group's targets.
macro_rules! by_size {
    ($kernel:ident($group:expr), $most:expr) => {{
        let group = $group;
        match group.targets.len() {
            8 if $most >= 8 => V::call($kernel::<8>(group)),
            7 if $most >= 7 => V::call($kernel::<7>(group)),
            6 => V::call($kernel::<6>(group)),
            5 => V::call($kernel::<5>(group)),
            4 => V::call($kernel::<4>(group)),
            3 => V::call($kernel::<3>(group)),
            2 => V::call($kernel::<2>(group)),
            _ => V::call($kernel::<1>(group)),
        }
    }};
}

impl Step<'_> {
    /// The loss for `count` targets, whose entries in [`weights`](Self::weights) start `weights`.
    ///
    /// # Safety
    /// The CPU has `V`'s instruction set.
    #[inline(always)]
    pub unsafe fn logistic<V: Vector>(&self, weights: &[f32], count: usize) -> Logistic<V> {
        // SAFETY: the caller vouches for the CPU.
        unsafe { Logistic::new(weights, count, self.rate, self.score_scale, &self.loss) }
    }

    /// # Safety
    /// Every row is good for `width` values, and the listed targets are distinct.
    #[inline(always)]
    pub unsafe fn run<V: Vector>(
        &mut self,
        inputs: &[RowPointer],
        pairings: Pairings,
        targets: &[RowPointer],
        list: List,
    ) {
        assert!(
            self.gradients.len() > inputs.len() * GRADIENTS + GRADIENTS - 1
                && self.weights.len() >= list.1 + MAX_LANES
        );
        for start in (list.0..list.1).step_by(MAX_TARGETS) {
            let targets = &targets[start..list.1.min(start + MAX_TARGETS)];
            let weights = &self.weights[start..];
            let pairings = pairings.skip_targets(start - list.0);
            let mut done = 0;
            while done < targets.len() {
                let targets = first_group(&targets[done..], GROUP);
                let group = Group { step: self, inputs, pairings, targets, weights, done };
                // SAFETY: the caller vouches for the rows, and the lengths were checked above.
                unsafe { by_size!(ScoreGroup(group), GROUP) };
                done += targets.len();
            }
            done = 0;
            if !self.targets_learn {
                // SAFETY: as above.
                unsafe { V::call(Pull(Group { step: self, inputs, pairings, targets, weights, done })) };
                continue;
            }
            while done < targets.len() {
                let targets = first_group(&targets[done..], updated_at_once::<V>());
                let group = Group { step: self, inputs, pairings, targets, weights, done };
                // SAFETY: as above.
                unsafe { by_size!(UpdateGroup(group), const { updated_at_once::<V>() }) };
                done += targets.len();
            }
        }
    }
}

/// A column of each target, as it was and as it becomes, fills the registers but for three.
const fn updated_at_once<V: Vector>() -> usize {
    if V::REGISTERS >= 2 * GROUP + 3 { GROUP } else { 6 }
}

/// Nine targets go faster as five and four than as eight and one.
#[inline(always)]
fn first_group(targets: &[RowPointer], most: usize) -> &[RowPointer] {
    &targets[..if targets.len() <= most { targets.len() } else { targets.len().div_ceil(2).min(most) }]
}

/// Some of a step's targets. Made only by [`Step::run`], whose caller vouches for the rows.
struct Group<'a, 'b> {
    step: &'a mut Step<'b>,
    inputs: &'a [RowPointer],
    targets: &'a [RowPointer],
    /// How many of the step's targets come before these. The next two start at its first.
    done: usize,
    pairings: Pairings,
    weights: &'a [f32],
}

/// Finds the gradients of a group of `N` targets.
struct ScoreGroup<'a, 'b, const N: usize>(Group<'a, 'b>);

impl<const N: usize> Kernel for ScoreGroup<'_, '_, N> {
    type Output = ();

    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let Group { step, inputs, targets, done, pairings, weights } = self.0;
        // SAFETY: see `Group`.
        unsafe {
            let gradients = step.gradients.as_mut_ptr().add(done);
            let width = step.width;
            let targets = *targets.first_chunk::<N>().unwrap_unchecked();
            let mut pairings = pairings.skip_targets(done);
            if V::LANES < 2 * GROUP {
                for (i, pair) in inputs.chunks(2).enumerate() {
                    let at = gradients.add(2 * i * GRADIENTS);
                    if let (&[a, b], true) = (pair, 2 * N + 3 <= V::REGISTERS) {
                        let [a, b] = scores::<V, 2, N, 0>([a, b], targets, width, RowsToPrefetch([]));
                        a.store(at);
                        b.store(at.add(GRADIENTS));
                        continue;
                    }
                    for (i, &input) in pair.iter().enumerate() {
                        scores::<V, 1, N, 0>([input], targets, width, RowsToPrefetch([]))[0]
                            .store(at.add(i * GRADIENTS));
                    }
                }
                let mut logistic = step.logistic::<V>(&weights[done..], N);
                for i in 0..inputs.len() {
                    let at = gradients.add(i * GRADIENTS);
                    logistic.gradients(V::load(at), V::load(pairings.pair_counts().as_ptr())).store(at);
                    pairings = pairings.skip_inputs(1);
                }
                return logistic.loss.store(step.loss.as_mut_ptr());
            }

            // A vector holds the scores of two inputs. A last one that is alone comes twice, and counts once.
            for (i, pair) in inputs.chunks(2).enumerate() {
                let pair = [pair[0], pair[pair.len() - 1]];
                let prefetch = step.prefetcher.take();
                V::sums_of_two(products::<V, 2, N, 1>(pair, targets, width, prefetch))
                    .store(gradients.add(2 * i * GRADIENTS));
            }
            let mut logistic = step.logistic::<V>(&weights[done..], N).in_both_halves();
            for (i, pair) in inputs.chunks(2).enumerate() {
                let at = gradients.add(2 * i * GRADIENTS);
                let first = V::load(pairings.pair_counts().as_ptr());
                let second = V::load(pairings.skip_inputs(1).pair_counts().as_ptr());
                let both = logistic
                    .gradients(V::load(at), first.join_halves(second.mul(V::splat((pair.len() - 1) as f32))));
                both.store(at);
                both.high_half().store(at.add(GRADIENTS));
                pairings = pairings.skip_inputs(2);
            }
            logistic.loss.store(step.loss.as_mut_ptr());
        }
    }
}

/// Moves a group of `N` targets, and the inputs, by their gradients.
struct UpdateGroup<'a, 'b, const N: usize>(Group<'a, 'b>);

impl<const N: usize> Kernel for UpdateGroup<'_, '_, N> {
    type Output = ();

    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let Group { step, inputs, targets, done, .. } = self.0;
        let width = step.width;
        // SAFETY: see `Group`.
        unsafe {
            let gradients = step.gradients.as_ptr().add(done);
            let targets = *targets.first_chunk::<N>().unwrap_unchecked();
            if V::LANES < 2 * GROUP {
                let prefetch = step.prefetcher.take();
                return in_tiles!(update::<N, FETCHED>(inputs, targets, gradients, prefetch), width, 1:);
            }
            let prefetch = step.prefetcher.take();
            // With two vectors at once, each gradient is read half as often.
            if 4 * N + 4 <= V::REGISTERS {
                in_tiles!(update::<N, FETCHED_IF_WIDE>(inputs, targets, gradients, prefetch), width, 2: 1);
            } else {
                in_tiles!(update::<N, FETCHED_IF_WIDE>(inputs, targets, gradients, prefetch), width, 1:);
            }
        }
    }
}

/// [`UpdateGroup`] for `C` vectors of every row, from column `k` on.
#[inline(always)]
unsafe fn update<V: Vector, const C: usize, const N: usize, const F: usize>(
    k: usize,
    inputs: &[RowPointer],
    targets: [RowPointer; N],
    gradients: *const f32,
    prefetch: RowsToPrefetch<F>,
) {
    for c in 0..C {
        prefetch.fetch(k + c * V::LANES);
    }
    // SAFETY: see `Group`.
    unsafe {
        let mut old = [[V::splat(0.0); C]; N];
        for j in 0..N {
            old[j] = load(targets[j], k);
        }
        let mut new = old;
        for (i, &row) in inputs.iter().enumerate() {
            let input = load::<V, C>(row, k);
            let mut moved = input;
            for j in 0..N {
                let gradient = V::splat(*gradients.add(i * GRADIENTS + j));
                for c in 0..C {
                    new[j][c] = gradient.mul_add(input[c], new[j][c]);
                    moved[c] = gradient.mul_add(old[j][c], moved[c]);
                }
            }
            store(row, k, moved);
        }
        for j in 0..N {
            store(targets[j], k, new[j]);
        }
    }
}

/// Moves the inputs by their gradients for any number of targets that are held still.
struct Pull<'a, 'b>(Group<'a, 'b>);

impl Kernel for Pull<'_, '_> {
    type Output = ();

    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let Group { step, inputs, targets, done, .. } = self.0;
        for (number, pair) in inputs.chunks(2).enumerate() {
            let pair = [pair[0], *pair.get(1).unwrap_or(&step.sink)];
            let prefetch = step.prefetcher.take();
            let gradients = step.gradients[2 * number * GRADIENTS + done..].as_ptr();
            // SAFETY: see `Group`.
            unsafe { in_tiles!(pull(pair, targets, gradients, prefetch), step.width, 6: 1 2 3 4 5) };
        }
    }
}

/// [`Pull`] for two inputs, and `C` vectors from column `k` on.
#[inline(always)]
unsafe fn pull<V: Vector, const C: usize>(
    k: usize,
    inputs: [RowPointer; 2],
    targets: &[RowPointer],
    gradients: *const f32,
    prefetch: RowsToPrefetch<2>,
) {
    for c in 0..C {
        prefetch.fetch(k + c * V::LANES);
    }
    // SAFETY: see `Group`.
    unsafe {
        let mut changes = [[V::splat(0.0); C]; 2];
        for (j, &row) in targets.iter().enumerate() {
            let gradients = [V::splat(*gradients.add(j)), V::splat(*gradients.add(GRADIENTS + j))];
            for c in 0..C {
                let target = V::load(row.add(k + c * V::LANES));
                for i in 0..2 {
                    changes[i][c] = gradients[i].mul_add(target, changes[i][c]);
                }
            }
        }
        for i in 0..2 {
            for c in 0..C {
                let at = inputs[i].add(k + c * V::LANES);
                V::load(at).add(changes[i][c]).store(at);
            }
        }
    }
}

/// Lane `j` of vector `i` is the dot product of input `i` and target `j`.
///
/// # Safety
/// The CPU has `V`'s instruction set, and every row is good for `width` values.
#[inline(always)]
pub(super) unsafe fn scores<V: Vector, const M: usize, const N: usize, const F: usize>(
    inputs: [RowPointer; M],
    targets: [RowPointer; N],
    width: usize,
    prefetch: RowsToPrefetch<F>,
) -> [V; M] {
    // SAFETY: the caller vouches for the CPU and the rows.
    unsafe {
        let products = products::<V, M, N, F>(inputs, targets, width, prefetch);
        let mut sums = [V::splat(0.0); M];
        for i in 0..M {
            sums[i] = V::sums(products[i]);
        }
        sums
    }
}

/// [`scores`], before the lanes of each are summed.
#[inline(always)]
unsafe fn products<V: Vector, const M: usize, const N: usize, const F: usize>(
    inputs: [RowPointer; M],
    targets: [RowPointer; N],
    width: usize,
    prefetch: RowsToPrefetch<F>,
) -> [[V; N]; M] {
    // SAFETY: the caller vouches for the CPU and the rows.
    unsafe {
        let mut products = [[V::splat(0.0); N]; M];
        let mut input = [V::splat(0.0); M];
        let mut k = 0;
        while k < width {
            prefetch.fetch(k);
            for i in 0..M {
                input[i] = V::load(inputs[i].add(k));
            }
            for j in 0..N {
                let target = V::load(targets[j].add(k));
                for i in 0..M {
                    products[i][j] = input[i].mul_add(target, products[i][j]);
                }
            }
            k += V::LANES;
        }
        products
    }
}
