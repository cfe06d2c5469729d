//! Chooses a blend on held-out events.
//!
//! Each question gets a shortlist of candidates, with every term of their scores under every recency and sharpness. A
//! search then changes one number at a time, for as long as the hidden items rise in their shortlists.

use super::history::{History, dilution, popularity};
use crate::base::cancel::Cancel;
use crate::base::error::Result;
use crate::base::threads;
use crate::engines::algebra::lanes::{self, vectorised};
use crate::models::companions::{Blend, Companions};
use crate::tasks::recommend::Scorer;

const RECENCIES: [f32; 7] = [0.0, 0.25, 0.5, 0.8, 1.2, 2.0, 4.0];
const SHARPNESSES: [f32; 4] = [0.0, 0.2, 0.35, 0.7];

/// A shortlist has the best so many candidates of each of two unlike blends.
const SHORTLIST: usize = 48;

/// A question is asked with at most so many of its history's last events.
const LONGEST: usize = 512;

/// A hidden item gains one over its rank plus this.
const RANK_OFFSET: f32 = 10.0;

const ROUNDS: usize = 4;

/// A history, and what came next.
pub(super) struct Question {
    history: History,
    hidden: Vec<u32>,
    /// Items that are no wrong answer, but that training has seen with this history.
    excluded: Vec<u32>,
}

impl Question {
    pub fn new(history: &[u32], hidden: &[u32], excluded: &[u32]) -> Self {
        let (older, history) = history.split_at(history.len().saturating_sub(LONGEST));
        let older = older.iter().filter(|row| !hidden.contains(row) && !history.contains(row));
        let excluded = excluded.iter().chain(older).copied().collect();
        Self { history: History::new(history), hidden: hidden.to_vec(), excluded }
    }
}

/// The terms of a question's candidates. Each list of terms has a value for each candidate.
struct Shortlist {
    /// The places of the hidden items.
    hidden: Vec<usize>,
    popularity: Vec<f32>,
    /// A list for each sharpness, and within that for each recency.
    pooled: Vec<f32>,
    /// A list for each recency.
    companions: Vec<f32>,
    /// Three lists for each recency, if there may be repeats.
    own: Vec<f32>,
}

pub(super) struct Tuning<'a> {
    pub scorer: Scorer<'a>,
    pub companions: &'a Companions,
    pub has_times: bool,
    pub cancel: &'a Cancel,
}

impl Tuning<'_> {
    /// The best blend that is found from `start`.
    pub fn blend(&self, start: Blend, questions: &[Question], repeats: bool) -> Result<Blend> {
        let shortlists = self.shortlists(start, questions, repeats)?;
        let mut best = start;
        let mut best_gains = self.gains(&shortlists, &best);
        for _ in 0..ROUNDS {
            let before = best;
            for number in 0..if repeats { 7 } else { 4 } {
                self.cancel.check()?;
                let tried = threads::map(self.changes(best, number), |blend| {
                    (blend, self.gains(&shortlists, &blend))
                });
                let better = tried.into_iter().filter(|(_, gains)| is_clearly_better(gains, &best_gains));
                if let Some(found) = better.max_by(|a, b| lanes::sum(&a.1).total_cmp(&lanes::sum(&b.1))) {
                    (best, best_gains) = found;
                }
            }
            if best == before {
                break;
            }
        }
        Ok(best)
    }

    fn recencies(&self) -> &[f32] {
        &RECENCIES[..if self.has_times { RECENCIES.len() } else { 1 }]
    }

    /// Blends that differ in one of their numbers.
    fn changes(&self, blend: Blend, number: usize) -> Vec<Blend> {
        let near = |value: f32, step: f32| {
            let scaled = [0.0, 0.25, 0.5, 2.0, 4.0].map(|factor| factor * value);
            scaled
                .into_iter()
                .filter(move |_| value != 0.0)
                .chain([-4.0, -1.0, 1.0, 4.0].map(|steps| value + steps * step))
        };
        match number {
            0 => self.recencies().iter().map(|&recency| Blend { recency, ..blend }).collect(),
            1 => near(blend.companions, 10.0)
                .filter(|&weight| weight >= 0.0)
                .map(|companions| Blend { companions, ..blend })
                .collect(),
            2 => SHARPNESSES.map(|sharpness| Blend { sharpness, ..blend }).into(),
            // A stronger dislike of common items would lift rare ones that no shortlist has.
            3 => near(blend.popularity, 0.2)
                .filter(|&weight| weight > -0.5)
                .map(|popularity| Blend { popularity, ..blend })
                .collect(),
            _ => {
                let changed = |weight| {
                    let mut blend = blend;
                    blend.own[number - 4] = weight;
                    blend
                };
                near(blend.own[number - 4], 2.0).map(changed).collect()
            }
        }
    }

    /// The shortlists that have a hidden item. The other questions gain nothing under any blend.
    fn shortlists(&self, start: Blend, questions: &[Question], repeats: bool) -> Result<Vec<Shortlist>> {
        let recency = |recency| if self.has_times { recency } else { 0.0 };
        let probes = [
            Blend { recency: recency(0.25), ..start },
            Blend { recency: recency(1.2), companions: start.companions / 8.0, own: [0.0; 3], ..start },
        ];
        let logarithms = popularity(self.scorer.model, 1.0);
        let parts = threads::map(questions.chunks(64), |questions| {
            self.cancel.check()?;
            let context = |question: &Question, probe| {
                let mut context =
                    question.history.context(Some(self.companions), probe, self.scorer.spread(), repeats);
                context.excluded.extend(&question.excluded);
                context
            };
            let contexts =
                questions.iter().flat_map(|question| probes.iter().map(|probe| context(question, probe)));
            let hits = self.scorer.best(&Vec::from_iter(contexts), SHORTLIST)?;
            let mut places = vec![u8::MAX; logarithms.len()];
            let shortlists =
                questions.iter().zip(hits.chunks(probes.len())).filter_map(|(question, hits)| {
                    let mut rows = Vec::from_iter(hits.iter().flatten().map(|hit| hit.index as u32));
                    rows.sort_unstable();
                    rows.dedup();
                    (0..).zip(&rows).for_each(|(place, &row)| places[row as usize] = place);
                    let shortlist = self.shortlist(question, (&rows, &places), &logarithms, repeats);
                    rows.iter().for_each(|&row| places[row as usize] = u8::MAX);
                    shortlist
                });
            Ok(Vec::from_iter(shortlists))
        });
        Ok(parts.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    /// `places` has the place of each of the model's rows among the `candidates`, or a greater number.
    fn shortlist(
        &self,
        Question { history, hidden, .. }: &Question,
        (candidates, places): (&[u32], &[u8]),
        logarithms: &[f32],
        repeats: bool,
    ) -> Option<Shortlist> {
        let width = candidates.len();
        let place = |row: u32| Some(usize::from(places[row as usize])).filter(|&place| place < width);
        let hidden =
            Some(Vec::from_iter(hidden.iter().copied().filter_map(place))).filter(|all| !all.is_empty())?;
        let rows = history.rows();
        let weights = Vec::from_iter(self.recencies().iter().map(|&recency| history.weights(recency)));
        let mut pooled = self.scorer.pooled_under(&rows, candidates, &SHARPNESSES, &weights);
        lanes::scale(&mut pooled, self.scorer.spread().recip());

        let mut companions = vec![0.0; weights.len() * width];
        for (item, &row) in rows.iter().enumerate() {
            for (place, strength) in
                self.companions.of(row).filter_map(|(row, strength)| Some((place(row)?, strength)))
            {
                weights
                    .iter()
                    .enumerate()
                    .for_each(|(at, weights)| companions[at * width + place] += weights[item] * strength);
            }
        }
        companions
            .chunks_mut(width)
            .zip(&weights)
            .for_each(|(sums, weights)| lanes::scale(sums, dilution(weights)));

        let mut own = vec![0.0; if repeats { 3 * weights.len() * width } else { 0 }];
        for (lists, &recency) in own.chunks_mut(3 * width).zip(self.recencies()) {
            for (&row, terms) in rows.iter().zip(history.own_terms(recency)) {
                if let Some(place) = place(row) {
                    lists.chunks_mut(width).zip(terms).for_each(|(list, term)| list[place] = term);
                }
            }
        }
        let popularity = candidates.iter().map(|&row| logarithms[row as usize]).collect();
        Some(Shortlist { hidden, popularity, pooled, companions, own })
    }

    /// How well a blend answers each question. A gain lies between the reciprocal rank and a hit among the first 20.
    fn gains(&self, shortlists: &[Shortlist], blend: &Blend) -> Vec<f32> {
        let recency = RECENCIES.partition_point(|&recency| recency < blend.recency);
        let sharpness = SHARPNESSES.partition_point(|&sharpness| sharpness < blend.sharpness);
        let pooled = sharpness * self.recencies().len() + recency;
        let mut gains = Vec::with_capacity(shortlists.len());
        let mut scores = Vec::new();
        vectorised! {
            for list in shortlists {
                let width = list.popularity.len();
                scores.clear();
                scores.extend_from_slice(&list.pooled[pooled * width..][..width]);
                lanes::add_scaled(&mut scores, blend.popularity, &list.popularity);
                lanes::add_scaled(&mut scores, blend.companions, &list.companions[recency * width..]);
                for (terms, weight) in list.own.chunks(width).skip(3 * recency).zip(blend.own) {
                    lanes::add_scaled(&mut scores, weight, terms);
                }
                let mut gain = 0.0;
                for &place in &list.hidden {
                    let mut rank = 0u32;
                    for &score in &scores {
                        rank += u32::from(score >= scores[place]);
                    }
                    gain += 1.0 / (RANK_OFFSET + rank as f32);
                }
                gains.push(gain);
            }
        }
        gains
    }
}

/// Whether the gains have risen by more than the standard error of their rise.
fn is_clearly_better(gains: &[f32], earlier: &[f32]) -> bool {
    let rise = lanes::sum_over(gains, earlier, |new, old| new - old);
    rise > lanes::sum_over(gains, earlier, |new, old| (new - old).powi(2)).sqrt()
}
