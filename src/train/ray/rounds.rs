//! Where in a run the replicas merge.

use std::ops::Range;

use crate::engines::aggregate::SPAN;

/// The aggregates that an average replica trains before the first merge, and the least for a later round.
const SHORTEST: f64 = 4.0;

/// At the start all rows move fast and alike, so a round is at most this share of what has been trained.
const GROWTH: f64 = 0.25;

/// What every replica trains between two merges: the same share of its own shard.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Round {
    /// The epoch that the round is a part of, from 0.
    pub epoch: usize,
    pub share: Range<f64>,
}

impl Round {
    /// The round's places in the order of an epoch that has so many aggregates.
    pub fn places(&self, aggregates: usize) -> Range<usize> {
        let place = |share: f64| (share * aggregates as f64) as usize;
        place(self.share.start)..place(self.share.end)
    }

    pub fn ends_its_epoch(&self) -> bool {
        self.share.end == 1.0
    }
}

/// The rounds of a run with `merges` an epoch, whose shards have so many `tokens` on average.
pub(super) fn rounds(epochs: u32, merges: u32, tokens: f64) -> Vec<Round> {
    let shortest = SHORTEST * SPAN as f64 / tokens;
    let longest = shortest.max(1.0 / f64::from(merges));
    let mut rounds = Vec::new();
    for epoch in 0..epochs as usize {
        let mut start = 0.0;
        while start < 1.0 {
            let length = (GROWTH * (epoch as f64 + start)).clamp(shortest, longest);
            // No scrap is left for a round of its own.
            let end = if start + 1.25 * length >= 1.0 { 1.0 } else { start + length };
            rounds.push(Round { epoch, share: start..end });
            start = end;
        }
    }
    rounds
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounds_start_short_and_cover_each_aggregate_of_any_shard_once() {
        let all = rounds(2, 64, 1e9);
        assert!(
            all[0].places(2_000_000).len() == 4 && all.iter().filter(|round| round.epoch == 1).count() == 64
        );
        for (tokens, aggregates) in [(1e9, 2_000_001), (1e9, 7), (1e9, 0), (5e4, 98), (3.0, 1)] {
            let all = rounds(2, 64, tokens);
            assert!(
                all.iter()
                    .flat_map(|round| round.places(aggregates))
                    .eq((0..aggregates).chain(0..aggregates))
            );
            assert_eq!(all.iter().filter(|round| round.ends_its_epoch()).count(), 2);
        }
    }
}
