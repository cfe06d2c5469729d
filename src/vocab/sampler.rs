//! The random choices that follow from word counts: which tokens to keep, and which words to draw as negatives.

use crate::simd::prefetch_to_read;

/// For each word, the largest of the 2³² draws that keeps a token of it: word2vec.c's subsampling rule.
pub(crate) fn keep_thresholds(counts: &[u64], sample: f64) -> Vec<u32> {
    let threshold = sample * counts.iter().map(|&count| count as f64).sum::<f64>();
    let keep = |&count: &u64| {
        let ratio = threshold / count as f64;
        // The cast saturates.
        if sample > 0.0 { ((ratio.sqrt() + ratio) * f64::from(u32::MAX)) as u32 } else { u32::MAX }
    };
    counts.iter().map(keep).collect()
}

/// Draws words in proportion to a power of their counts, from Walker's alias table.
pub(crate) struct Sampler {
    /// For each word, the draws below which its bucket gives the word itself, and whom it gives otherwise.
    pub buckets: Vec<[u32; 2]>,
    /// Each word's probability.
    pub shares: Vec<f32>,
}

impl Sampler {
    /// Words with a count of zero are never drawn. At least one count is positive.
    pub fn new(counts: &[u64], exponent: f64) -> Self {
        // Through logarithms, so that no exponent overflows.
        let log = |&count: &u64| if count == 0 { f64::NEG_INFINITY } else { exponent * (count as f64).ln() };
        let top = counts.iter().map(log).fold(f64::NEG_INFINITY, f64::max);
        let mut heights: Vec<f64> = counts.iter().map(|count| (log(count) - top).exp()).collect();
        let total: f64 = heights.iter().sum();
        let shares = heights.iter().map(|height| (height / total) as f32).collect();
        heights.iter_mut().for_each(|height| *height *= counts.len() as f64 / total);

        let mut buckets: Vec<_> = (0..counts.len() as u32).map(|word| [u32::MAX, word]).collect();
        let (mut short, mut tall): (Vec<_>, Vec<_>) =
            (0..counts.len()).partition(|&word| heights[word] < 1.0);
        while let (Some(&giver), Some(taker)) = (tall.last(), short.pop()) {
            buckets[taker] = [(heights[taker] * f64::from(u32::MAX)) as u32, giver as u32];
            heights[giver] -= 1.0 - heights[taker];
            if heights[giver] < 1.0 {
                short.extend(tall.pop());
            }
        }
        Self { buckets, shares }
    }

    /// The word that 64 random bits stand for: the high half picks a bucket, and the low half one of its two words.
    #[inline]
    pub fn word(&self, bits: u64) -> u32 {
        let bucket = self.bucket(bits);
        let [below, other] = self.buckets[bucket as usize];
        std::hint::select_unpredictable((bits as u32) < below, bucket, other)
    }

    /// Starts to fetch what [`Self::word`] will need.
    #[inline]
    pub fn fetch(&self, bits: u64) {
        prefetch_to_read(self.buckets.as_ptr().wrapping_add(self.bucket(bits) as usize));
    }

    #[inline]
    fn bucket(&self, bits: u64) -> u32 {
        (((bits >> 32) * self.buckets.len() as u64) >> 32) as u32
    }
}

#[cfg(test)]
mod tests {
    use rand_xoshiro::Xoshiro256PlusPlus;
    use rand_xoshiro::rand_core::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn negatives_follow_the_power_of_the_counts() {
        let counts = [1000, 300, 50, 50, 7, 1, 0];
        for exponent in [0.75, 0.0, -0.5, 400.0] {
            let (sampler, mut drawn) = (Sampler::new(&counts, exponent), [0.0; 7]);
            let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
            (0..200_000).for_each(|_| drawn[sampler.word(rng.next_u64()) as usize] += 1.0 / 200_000.0);
            let weights = counts.map(|n| if n == 0 { 0.0 } else { (n as f64 / 1000.0).powf(exponent) });
            for (drawn, weight) in drawn.iter().zip(weights) {
                assert!((drawn - weight / weights.iter().sum::<f64>()).abs() < 0.004, "exponent {exponent}");
            }
            assert_eq!(drawn[6], 0.0);
        }
    }

    #[test]
    fn subsampling_follows_word2vec_s_rule() {
        let shares =
            |sample| keep_thresholds(&[9_900, 100], sample).into_iter().map(|t| f64::from(t) / 2f64.powi(32));
        let expected = [(0.99f64 / 0.01).sqrt() / 99.0 + 1.0 / 99.0, 1.0];
        assert!(shares(0.01).zip(expected).all(|(share, expected)| (share - expected).abs() < 1e-6));
        assert_eq!(keep_thresholds(&[9_900, 100], 0.0), [u32::MAX; 2]);
    }
}
