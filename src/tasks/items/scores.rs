//! Hides an item of each group, and sees where the rest rank it.

use std::path::Path;

use hashbrown::HashSet;
use serde::Serialize;

use super::groups::Record;
use super::log::{Event, Events, Items, Log, LogFormat};
use super::recommender::{Recommender, context_of};
use crate::base::cancel::Cancel;
use crate::base::error::{Error, Result};
use crate::base::flags::{GROUP_COLUMN, ITEM_COLUMN};
use crate::base::options::check_range;
use crate::tasks::recommend::{Context, recall};

/// About how many items wait to be scored at once.
const BATCH_ITEMS: usize = 1 << 18;

/// How well hidden items are found. A tie counts against the hidden item.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Ranking {
    /// The share of the groups whose hidden item is among the first `k`.
    pub hit_rate: f64,
    /// The mean of one over the hidden item's rank among all candidates.
    pub mrr: f64,
}

impl Ranking {
    fn add(&mut self, rank: Option<usize>, k: usize) {
        self.hit_rate += recall(&[rank], k);
        self.mrr += rank.map_or(0.0, |rank| 1.0 / rank as f64);
    }
}

/// What [`Recommender::test`] gives.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Scores {
    /// The model's figures.
    #[serde(flatten)]
    pub model: Ranking,
    /// The figures of always recommending what was commonest in training.
    pub popularity: Ranking,
    /// How many groups were scored: those with two or more distinct items that the model knows.
    pub groups: u64,
    /// How many events have an item that the model lacks. They are left out.
    pub unknown_events: u64,
    /// What the user should know about how the log was read.
    pub warnings: Vec<String>,
}

/// Groups that wait to be scored.
#[derive(Default)]
struct PendingGroups {
    baskets: Vec<Context>,
    hidden: Vec<Vec<u32>>,
    items: usize,
}

impl PendingGroups {
    fn push(&mut self, group: &[Record], has_times: bool) {
        let mut seen = HashSet::new();
        let mut items =
            Vec::from_iter(group.iter().map(|event| event.item).filter(|&item| seen.insert(item)));
        if items.len() > 1 {
            let hidden = if has_times { group[group.len() - 1].item } else { items[items.len() / 2] };
            items.retain(|&item| item != hidden);
            self.items += items.len();
            self.baskets.push(context_of(items));
            self.hidden.push(vec![hidden]);
        }
    }
}

impl Recommender<'_> {
    /// Hides one item of each group in these files or folders, and recommends `k` for the rest.
    ///
    /// Of a set's `n` distinct known items, in the order of their rows, number `n / 2` from 0 is hidden. Of a sequence,
    /// the last is hidden, and any earlier event with the same item.
    pub fn test(
        &self,
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
        format: &LogFormat,
        k: usize,
    ) -> Result<Scores> {
        self.test_log(Log::open(paths)?, format, k, &Cancel::current())
    }

    /// As [`test`](Self::test), for the caller's events.
    pub fn test_events(
        &self,
        events: impl IntoIterator<Item = Event>,
        format: &LogFormat,
        k: usize,
    ) -> Result<Scores> {
        self.test_log(Log::Events(&mut events.into_iter()), format, k, &Cancel::current())
    }

    pub(crate) fn test_log(&self, log: Log, format: &LogFormat, k: usize, cancel: &Cancel) -> Result<Scores> {
        check_range("k", &k, 1..)?;
        let Events { groups, name, has_times, unknown_events, warnings, .. } =
            format.read(log, &std::env::temp_dir(), Items::Of(self.model), None, &|_, _| cancel.check())?;

        let mut scores = Scores { unknown_events, warnings, ..Scores::default() };
        let mut batch = PendingGroups::default();
        let mut counts =
            Vec::from_iter((0..self.scorer.width()).map(|column| self.count(self.scorer.row_of(column))));
        counts.sort_unstable();
        groups.for_each(|group| {
            batch.push(group, has_times);
            if batch.items >= BATCH_ITEMS {
                self.score(std::mem::take(&mut batch), &counts, k, &mut scores)?;
            }
            cancel.check()
        })?;
        self.score(batch, &counts, k, &mut scores)?;
        if scores.groups == 0 {
            return Err(Error::input(format!(
                "no group of {name} has two items that the model knows ({unknown_events} events have others); check \
                 {GROUP_COLUMN} and {ITEM_COLUMN}"
            )));
        }
        for ranking in [&mut scores.model, &mut scores.popularity] {
            ranking.hit_rate /= scores.groups as f64;
            ranking.mrr /= scores.groups as f64;
        }
        Ok(scores)
    }

    /// An item's count in training. A model with none still has its commonest items first.
    fn count(&self, row: usize) -> u64 {
        self.model.counts().map_or((self.model.len() - row) as u64, |counts| counts[row])
    }

    /// Adds a batch to the sums in `scores`. `counts` are the candidates', in rising order.
    fn score(
        &self,
        PendingGroups { baskets, hidden, .. }: PendingGroups,
        counts: &[u64],
        k: usize,
        scores: &mut Scores,
    ) -> Result<()> {
        for (at, ranks) in self.scorer.ranks(&baskets, &hidden)?.iter().enumerate() {
            let count = self.count(hidden[at][0] as usize);
            let is_as_common =
                |row: &&u32| self.scorer.column_of(**row).is_some() && self.count(**row as usize) >= count;
            let as_common = counts.len() - counts.partition_point(|&other| other < count);
            scores.model.add(ranks[0], k);
            scores.popularity.add(
                ranks[0].map(|_| as_common - baskets[at].excluded.iter().filter(is_as_common).count()),
                k,
            );
            scores.groups += 1;
        }
        Ok(())
    }
}
