//! Which aggregate comes when, and at what learning rate. It follows from the settings alone.

use std::ops::Range;

use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{Rng, SeedableRng};

use super::settings::Settings;
use crate::aggregate::{Aggregate, SPAN, draws};

/// The share of the starting rate below which it does not fall.
const LOWEST_RATE: f64 = 1e-4;

/// The longest corpus, so that an epoch's aggregates can be numbered in 32 bits.
pub(super) const MAX_TOKENS: u64 = SPAN as u64 * u32::MAX as u64;

/// A range of the id stream, cut into aggregates.
#[derive(Clone)]
pub(super) struct Spans(pub Range<usize>);

impl Spans {
    pub fn len(&self) -> usize {
        self.0.len().div_ceil(SPAN)
    }

    pub fn aggregate(&self, number: usize, seed: u64, rate: f32) -> Aggregate {
        let start = self.0.start + number * SPAN;
        Aggregate { span: start..(start + SPAN).min(self.0.end), seed, rate, tags: 0..0 }
    }
}

/// One epoch's aggregates, in shuffled order.
pub(super) struct Schedule<'a> {
    spans: &'a Spans,
    settings: &'a Settings,
    epoch: usize,
    seed: u64,
    order: Vec<u32>,
}

impl<'a> Schedule<'a> {
    pub fn new(spans: &'a Spans, settings: &'a Settings, epoch: usize) -> Self {
        let seed = draws::bits(draws::bits(settings.seed, 0), epoch as u64);
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed.rotate_left(32));
        let mut order: Vec<u32> = (0..spans.len() as u32).collect();
        for last in (1..order.len()).rev() {
            order.swap(last, ((u128::from(rng.next_u64()) * (last as u128 + 1)) >> 64) as usize);
        }
        Self { spans, settings, epoch, seed, order }
    }

    pub fn batch(&self, turns: Range<usize>) -> Vec<Aggregate> {
        let (per_epoch, Settings { lr, epochs, .. }) = (self.order.len() as f64, self.settings);
        let aggregate = |turn: usize| {
            let done = (self.epoch as f64 + turn as f64 / per_epoch) / f64::from(*epochs);
            self.spans.aggregate(
                self.order[turn] as usize,
                self.seed,
                (lr * (1.0 - done).max(LOWEST_RATE)) as f32,
            )
        };
        turns.map(aggregate).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_epoch_covers_the_stream_once_in_its_own_order_at_a_falling_rate() {
        let (spans, settings) =
            (Spans(0..20 * SPAN + 7), Settings { epochs: 2, lr: 1.0, ..Settings::default() });
        let [first, second] = [0, 1].map(|epoch| Schedule::new(&spans, &settings, epoch).batch(0..21));
        for epoch in [&first, &second] {
            let mut covered: Vec<_> = epoch.iter().flat_map(|aggregate| aggregate.span.clone()).collect();
            covered.sort_unstable();
            assert!(covered.into_iter().eq(spans.0.clone()));
        }
        assert!(first.iter().zip(&second).any(|(a, b)| a.span != b.span) && first[0].seed != second[0].seed);
        assert_eq!([first[0].rate, second[0].rate, second[20].rate], [1.0, 0.5, 1.0 / 42.0]);
    }
}
