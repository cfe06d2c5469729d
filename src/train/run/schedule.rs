//! Which aggregate comes when, and at what learning rate. It follows from the settings alone.

use std::ops::Range;

use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{Rng, SeedableRng};

use crate::engines::aggregate::{Aggregate, SPAN, draws};
use crate::train::setup::settings::Settings;

/// The share of the starting rate below which it does not fall.
const LOWEST_RATE: f64 = 1e-4;

/// The longest corpus, so that an epoch's aggregates can be numbered in 32 bits.
pub(crate) const MAX_TOKENS: u64 = SPAN as u64 * u32::MAX as u64;

/// The id stream, cut into aggregates.
pub(crate) enum Spans {
    /// A range of the stream, in equal parts.
    Plain(Range<usize>),
    /// Each span, with its part of the job's tags.
    Tagged(Vec<(Range<usize>, Range<usize>)>),
}

impl Spans {
    /// The spans of a document.
    pub fn cut(ids: Range<usize>, tags: Range<usize>) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
        ids.clone().step_by(SPAN).map(move |start| (start..(start + SPAN).min(ids.end), tags.clone()))
    }

    /// A stream that is one document, with one tag.
    pub fn of_one_document(length: usize) -> Self {
        Self::Tagged(Self::cut(0..length, 0..1).collect())
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Plain(ids) => ids.len().div_ceil(SPAN),
            Self::Tagged(spans) => spans.len(),
        }
    }

    fn aggregate(&self, number: usize, seed: u64, rate: f32, score_scale: f32) -> Aggregate {
        let (span, tags) = match self {
            Self::Plain(ids) => {
                (ids.start + number * SPAN..ids.end.min(ids.start + (number + 1) * SPAN), 0..0)
            }
            Self::Tagged(spans) => spans[number].clone(),
        };
        Aggregate { span, seed, rate, score_scale, tags }
    }

    /// All aggregates at a rate of zero, which gives their loss and changes no weight.
    pub fn scored(&self, seed: u64, score_scale: f32) -> Vec<Aggregate> {
        (0..self.len()).map(|number| self.aggregate(number, seed, 0.0, score_scale)).collect()
    }
}

/// The factor by which weight decay has shrunk the rows once this share of the run is `done`.
pub(crate) fn shrinkage(settings: &Settings, done: f64) -> f32 {
    (-settings.decay * (1.0 - (1.0 - done).powi(2))).exp() as f32
}

/// The seed of an epoch's aggregates.
pub(crate) fn epoch_seed(settings: &Settings, epoch: usize) -> u64 {
    draws::bits(draws::bits(settings.seed, 0), epoch as u64)
}

/// One epoch's aggregates, in shuffled order.
pub(crate) struct Schedule<'a> {
    spans: &'a Spans,
    settings: &'a Settings,
    lr: f64,
    epoch: usize,
    seed: u64,
    order: Vec<u32>,
}

impl<'a> Schedule<'a> {
    /// The run starts at the rate `lr`.
    pub fn new(spans: &'a Spans, settings: &'a Settings, lr: f64, epoch: usize) -> Self {
        let seed = epoch_seed(settings, epoch);
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed.rotate_left(32));
        let mut order: Vec<u32> = (0..spans.len() as u32).collect();
        for last in (1..order.len()).rev() {
            order.swap(last, ((u128::from(rng.next_u64()) * (last as u128 + 1)) >> 64) as usize);
        }
        Self { spans, settings, lr, epoch, seed, order }
    }

    /// The aggregates at these places in the epoch's order.
    pub fn batch(&self, places: Range<usize>) -> Vec<Aggregate> {
        let per_epoch = self.order.len() as f64;
        let Settings { epochs, .. } = self.settings;
        let aggregate = |place: usize| {
            let done = (self.epoch as f64 + place as f64 / per_epoch) / f64::from(*epochs);
            self.spans.aggregate(
                self.order[place] as usize,
                self.seed,
                (self.lr * (1.0 - done).max(LOWEST_RATE)) as f32,
                shrinkage(self.settings, done).powi(2),
            )
        };
        places.map(aggregate).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_epoch_covers_the_stream_once_in_its_own_order_at_a_falling_rate() {
        let spans = Spans::Plain(0..20 * SPAN + 7);
        let settings = crate::Trainer::new().epochs(2).decay(2.0).word_settings().unwrap();
        let [first, second] = [0, 1].map(|epoch| Schedule::new(&spans, &settings, 1.0, epoch).batch(0..21));
        for epoch in [&first, &second] {
            let mut covered: Vec<_> = epoch.iter().flat_map(|aggregate| aggregate.span.clone()).collect();
            covered.sort_unstable();
            assert!(covered.into_iter().eq(0..20 * SPAN + 7));
        }
        assert!(first.iter().zip(&second).any(|(a, b)| a.span != b.span) && first[0].seed != second[0].seed);
        assert_eq!([first[0].rate, second[0].rate, second[20].rate], [1.0, 0.5, 1.0 / 42.0]);
        // Three quarters of the rates' sum, and so of the decay, lie in the first half.
        assert_eq!(first[0].score_scale, 1.0);
        assert!((second[0].score_scale / (-2.0 * 1.5f32).exp() - 1.0).abs() < 1e-6);
    }
}
