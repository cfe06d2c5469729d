//! Hides items of each group, and sees where the rest rank them.

use std::path::Path;

use hashbrown::{HashMap, HashSet};
use serde::Serialize;

use super::groups::Record;
use super::history::History;
use super::log::{Event, Events, Items, Log, LogFormat};
use super::recommender::Recommender;
use crate::base::cancel::Cancel;
use crate::base::error::{Error, Result};
use crate::base::flags::{GROUP_COLUMN, ITEM_COLUMN, TIME_COLUMN};
use crate::base::options::check_range;
use crate::tasks::recommend::recall;

/// About how many items wait to be scored at once.
const BATCH_ITEMS: usize = 1 << 16;

/// How well hidden items are found. A tie counts against the hidden item.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Ranking {
    /// The share of all hidden items that are among the first `k`.
    pub hit_rate: f64,
    /// The share of a group's hidden items that are among the first `k`, as the mean over the groups.
    pub recall: f64,
    /// The mean of one over a hidden item's rank among all candidates.
    pub mrr: f64,
}

impl Ranking {
    /// Adds one group to the sums.
    fn add(&mut self, ranks: &[Option<usize>], k: usize) {
        self.hit_rate += ranks.iter().flatten().filter(|&&rank| rank <= k).count() as f64;
        self.recall += recall(ranks, k);
        self.mrr += ranks.iter().flatten().map(|&rank| 1.0 / rank as f64).sum::<f64>();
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
    /// For sequences, the figures of recommending the history's own items: the commonest first, and of those the newest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub buy_it_again: Option<Ranking>,
    /// How many groups were scored: those in which the model knows a hidden item and another.
    pub groups: u64,
    /// How many items were hidden in them.
    pub hidden_items: u64,
    /// How many events have an item that the model lacks. They are left out.
    pub unknown_events: u64,
    /// What the user should know about how the log was read.
    pub warnings: Vec<String>,
}

/// Groups that wait to be scored.
#[derive(Default)]
struct PendingGroups {
    histories: Vec<History>,
    hidden: Vec<Vec<u32>>,
    items: usize,
}

impl PendingGroups {
    fn push(&mut self, group: &[Record], has_times: bool) {
        let distinct = |events: &[Record]| {
            let mut seen = HashSet::new();
            Vec::from_iter(events.iter().map(|event| event.item).filter(|&item| seen.insert(item)))
        };
        let (history, hidden) = if has_times {
            let last = group[group.len() - 1].time();
            let (earlier, last) = group.split_at(group.partition_point(|event| event.time() < last));
            (Vec::from_iter(earlier.iter().map(|event| event.item)), distinct(last))
        } else {
            let mut items = distinct(group);
            let hidden = items.remove(items.len() / 2);
            (items, vec![hidden])
        };
        if !history.is_empty() {
            self.items += history.len() + hidden.len();
            self.histories.push(History::new(&history));
            self.hidden.push(hidden);
        }
    }
}

impl Recommender<'_> {
    /// Hides part of each group in these files or folders, and recommends `k` items for the rest.
    ///
    /// Of a set's `n` distinct known items, in the order of their rows, number `n / 2` from 0 is hidden. Of a sequence,
    /// all events that share the last time are. One that is in the history is missed unless
    /// [`repeats`](Self::repeats) are allowed.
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

        if self.repeats && !has_times {
            return Err(Error::setting(format!(
                "a set has each item once, so no hidden item of {name} is a repeat; give {TIME_COLUMN} to test repeats"
            )));
        }
        let buy_it_again = has_times.then(Ranking::default);
        let mut scores = Scores { buy_it_again, unknown_events, warnings, ..Scores::default() };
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
            let (when, or_sets) = match has_times {
                true => {
                    (" at different times", format!(", or leave out {TIME_COLUMN} to test groups as sets"))
                }
                false => ("", String::new()),
            };
            return Err(Error::input(format!(
                "no group of {name} has two items that the model knows{when} ({unknown_events} events have others); \
                 check {GROUP_COLUMN} and {ITEM_COLUMN}{or_sets}"
            )));
        }
        for ranking in [&mut scores.model, &mut scores.popularity].into_iter().chain(&mut scores.buy_it_again)
        {
            ranking.hit_rate /= scores.hidden_items as f64;
            ranking.recall /= scores.groups as f64;
            ranking.mrr /= scores.hidden_items as f64;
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
        PendingGroups { histories, hidden, .. }: PendingGroups,
        counts: &[u64],
        k: usize,
        scores: &mut Scores,
    ) -> Result<()> {
        let contexts = Vec::from_iter(histories.iter().map(|history| self.context(history)));
        let is_candidate = |row: &u32| self.scorer.column_of(*row).is_some();
        for (at, ranks) in self.scorer.ranks(&contexts, &hidden)?.iter().enumerate() {
            let by_count = hidden[at].iter().zip(ranks).map(|(&row, rank)| {
                let count = self.count(row as usize);
                let is_as_common = |row: &&u32| is_candidate(row) && self.count(**row as usize) >= count;
                let as_common = counts.len() - counts.partition_point(|&other| other < count);
                rank.map(|_| as_common - contexts[at].excluded.iter().filter(is_as_common).count())
            });
            scores.model.add(ranks, k);
            scores.popularity.add(&Vec::from_iter(by_count), k);
            if let Some(ranking) = &mut scores.buy_it_again {
                let favourites = histories[at].favourites().into_iter().filter(is_candidate);
                let ranks = HashMap::<_, _>::from_iter(favourites.zip(1..));
                ranking.add(&Vec::from_iter(hidden[at].iter().map(|row| ranks.get(row).copied())), k);
            }
            scores.hidden_items += ranks.len() as u64;
            scores.groups += 1;
        }
        Ok(())
    }
}
