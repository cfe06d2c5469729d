//! A basket or a history, and the query that a blend makes of it.

use crate::engines::algebra::lanes::{self, vectorised};
use crate::models::Embeddings;
use crate::models::companions::{Blend, Blends, Companions};
use crate::tasks::recommend::Context;

/// The blends of a model that has vectors alone. Among repeats, the commonest come first.
pub(super) const VECTORS_ALONE: Blends = {
    let new = Blend { recency: 0.0, sharpness: 0.35, companions: 0.0, popularity: 0.0, own: [0.0; 3] };
    Blends { new, repeats: Blend { own: [4.0, 2.0, 4.0], ..new } }
};

/// Events as their rows and ages, sorted by both. The newest event's age is 0.
pub(super) struct History(Vec<(u32, u32)>);

impl History {
    /// From rows that are oldest first.
    pub fn new(rows: &[u32]) -> Self {
        let mut events = Vec::from_iter(rows.iter().rev().copied().zip(0..));
        events.sort_unstable();
        Self(events)
    }

    /// The events of each distinct item, newest first.
    fn items(&self) -> impl Iterator<Item = &[(u32, u32)]> {
        self.0.chunk_by(|a, b| a.0 == b.0)
    }

    /// The distinct rows, in rising order. The other methods keep this order.
    pub fn rows(&self) -> Vec<u32> {
        self.items().map(|events| events[0].0).collect()
    }

    /// The weight of each item's newest event.
    pub fn weights(&self, recency: f32) -> Vec<f32> {
        self.items().map(|events| weight(events[0].1, recency)).collect()
    }

    /// What [`Blend::own`] multiplies, for each item.
    pub fn own_terms(&self, recency: f32) -> Vec<[f32; 3]> {
        let total = |events: &[(u32, u32)]| events.iter().map(|event| weight(event.1, recency)).sum::<f32>();
        let mut terms =
            Vec::from_iter(self.items().map(|events| [1.0, (events.len() as f32).ln(), total(events)]));
        let greatest = terms.iter().fold(0.0, |greatest, terms| terms[2].max(greatest));
        terms.iter_mut().for_each(|terms| terms[2] /= greatest);
        terms
    }

    /// The distinct rows as "buy it again" ranks them: the commonest first, and of those the newest.
    pub fn favourites(&self) -> Vec<u32> {
        let mut items = Vec::from_iter(self.items());
        items.sort_unstable_by_key(|events| (std::cmp::Reverse(events.len()), events[0].1));
        items.iter().map(|events| events[0].0).collect()
    }

    /// `unit` is the spread of the model's products. Unless there may be `repeats`, the history's items are excluded.
    pub fn context(
        &self,
        companions: Option<&Companions>,
        blend: &Blend,
        unit: f32,
        repeats: bool,
    ) -> Context {
        let rows = self.rows();
        let weights = self.weights(blend.recency);
        let mut bonuses = Vec::new();
        if let Some(companions) = companions.filter(|_| blend.companions != 0.0) {
            let factor = unit * blend.companions * dilution(&weights);
            for (&item, weight) in rows.iter().zip(&weights) {
                bonuses.extend(companions.of(item).map(|(row, strength)| (row, factor * weight * strength)));
            }
        }
        if repeats {
            let own = self.own_terms(blend.recency);
            bonuses.extend(
                rows.iter().zip(own).map(|(&row, terms)| (row, unit * lanes::dot(&terms, &blend.own))),
            );
        }
        let excluded = if repeats { Vec::new() } else { rows.clone() };
        Context { rows: rows.into_iter().zip(weights).collect(), bonuses, excluded }
    }
}

fn weight(age: u32, recency: f32) -> f32 {
    lanes::exp(-recency * lanes::ln(1.0 + age as f32 / 2.0))
}

/// The factor of a sum over companions, which keeps it from drowning the other terms in a large basket.
pub(super) fn dilution(weights: &[f32]) -> f32 {
    weights.iter().sum::<f32>().sqrt().recip()
}

/// `factor` times the logarithm of each item's count, less that of the first item's. It is empty if it would be all zeros.
pub(super) fn popularity(model: &Embeddings, factor: f32) -> Vec<f32> {
    let counts = model.counts().filter(|_| factor != 0.0).unwrap_or_default();
    let mut values = vec![0.0; counts.len()];
    let first = counts.first().map_or(1.0, |&count| count as f32 + 1.0).recip();
    vectorised! {
        for (value, &count) in values.iter_mut().zip(counts) {
            *value = factor * lanes::ln((count.min(i32::MAX as u64) as i32 as f32 + 1.0) * first);
        }
    }
    values
}
