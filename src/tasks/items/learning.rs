//! What a model of items learns after its vectors: companions, and the blends that suit its log.

use super::examples::Examples;
use super::history::VECTORS_ALONE;
use super::regression::{self, Earlier};
use super::sample::{Group, Sample};
use super::tuning::{Question, Tuning};
use crate::base::cancel::Cancel;
use crate::base::error::Result;
use crate::models::Embeddings;
use crate::models::companions::{Blend, Blends, Companions};
use crate::tasks::recommend::Scorer;

/// Where the search for blends starts. A soft maximum costs a product for each item of a basket, and the mean costs one,
/// so the mean stays unless the soft maximum is clearly better.
const START: Blends = Blends {
    new: Blend { companions: 80.0, sharpness: 0.0, ..VECTORS_ALONE.new },
    repeats: Blend { companions: 80.0, sharpness: 0.0, ..VECTORS_ALONE.repeats },
};

/// Companions are fitted again on all events if a greater share than this was held out.
const NEGLIGIBLE_SHARE: f64 = 0.01;

/// A question is scored against every item. With many items, only as many are asked as make so many scores, and at least so many.
const QUESTIONS: (usize, usize) = (1 << 27, 500);

pub(super) struct Learning<'a> {
    pub model: &'a Embeddings,
    pub sample: &'a Sample,
    /// The model's row for each of the log's items.
    pub rows: &'a [Option<u32>],
    pub cancel: &'a Cancel,
}

impl Learning<'_> {
    /// For a model that was trained without the sample's held-out events.
    pub fn anew(&self) -> Result<Option<Companions>> {
        if !self.sample.is_large_enough() || self.model.output.is_none() {
            return Ok(None);
        }
        let mut companions = self.companions(|group| group.trained, None, START)?;
        let has_times = self.sample.has_order();
        let scorer = Scorer::new(self.model, "")?;
        let tuning = Tuning { scorer, companions: &companions, has_times, cancel: self.cancel };
        let new = tuning.blend(START.new, &self.questions(false), false)?;
        // A set has no repeats to learn from.
        let repeats =
            if has_times { tuning.blend(START.repeats, &self.questions(true), true)? } else { START.repeats };
        let blends = Blends { new, repeats };
        if self.sample.held_out_share() > NEGLIGIBLE_SHARE {
            return self.companions(|group| group.rows.len(), None, blends).map(Some);
        }
        companions.blends = blends;
        Ok(Some(companions))
    }

    /// Keeps the blends of `old`, and moves its companions as far as this log outweighs the earlier ones.
    pub fn after(&self, old: &Embeddings) -> Result<Option<Companions>> {
        let keeps_rows = self.model.output.is_some() && self.model.words().take(old.len()).eq(old.words());
        let Some((companions, counts)) = old.companions.as_ref().zip(old.counts()).filter(|_| keeps_rows)
        else {
            return Ok(None);
        };
        self.companions(|group| group.rows.len(), Some(&Earlier { companions, counts }), companions.blends)
            .map(Some)
    }

    /// Fits them on as many events of each group as `length` says.
    fn companions(
        &self,
        length: fn(&Group) -> usize,
        earlier: Option<&Earlier>,
        blends: Blends,
    ) -> Result<Companions> {
        let mut examples = Examples::new(self.model.len(), self.sample.has_order());
        self.sample.groups(self.rows).for_each(|group| examples.add_group(&group.rows[..length(&group)]));
        regression::fit(&examples, earlier, blends, self.cancel)
    }

    /// Held-out events are asked for after all that came at earlier times. For a blend without repeats, they are also
    /// asked for after the rest of their own set, which finishes a basket.
    fn questions(&self, repeats: bool) -> Vec<Question> {
        let most = (QUESTIONS.0 / self.model.len()).max(QUESTIONS.1);
        let mut questions = Vec::new();
        for Group { rows, set_starts, trained } in self.sample.groups(self.rows) {
            let mut first = trained;
            for set in set_starts[trained..].chunk_by(|a, b| a == b) {
                let hidden = &rows[first..][..set.len()];
                if set[0] > 0 {
                    questions.push(Question::new(&rows[..set[0]], hidden, &rows[set[0]..first]));
                }
                if set[0] < first && !repeats {
                    questions.push(Question::new(&rows[..first], hidden, &[]));
                }
                first += set.len();
            }
            if questions.len() >= most {
                break;
            }
        }
        questions
    }
}
