//! The random choices that follow from word counts: which tokens to keep, and which words to draw as negatives.

use crate::base::simd::prefetch_to_read;

/// word2vec.c's subsampling rule. A token is kept if a random `u32` is at most its word's threshold.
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
    /// For each word, a threshold and an alias. A draw below the threshold gives the word, and any other the alias.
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
        let mut weights: Vec<f64> = counts.iter().map(|count| (log(count) - top).exp()).collect();
        let total: f64 = weights.iter().sum();
        let shares = weights.iter().map(|weight| (weight / total) as f32).collect();
        weights.iter_mut().for_each(|weight| *weight *= counts.len() as f64 / total);

        let mut buckets: Vec<_> = (0..counts.len() as u32).map(|word| [u32::MAX, word]).collect();
        let (mut light, mut heavy): (Vec<_>, Vec<_>) =
            (0..counts.len()).partition(|&word| weights[word] < 1.0);
        while let (Some(&alias), Some(word)) = (heavy.last(), light.pop()) {
            buckets[word] = [(weights[word] * f64::from(u32::MAX)) as u32, alias as u32];
            weights[alias] -= 1.0 - weights[word];
            if weights[alias] < 1.0 {
                light.extend(heavy.pop());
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

    /// Prefetches what [`Self::word`] will need.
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
            let sampler = Sampler::new(&counts, exponent);
            let mut drawn = [0.0; 7];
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
