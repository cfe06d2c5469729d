//! Leaves weights and rows out of a sparse classifier until its file fits a size.
//!
//! A weight is worth its size times the texts that are expected to need it. Each byte has a price, and a weight or a row
//! stays if it is worth its bytes. The price is the lowest at which the file fits.

use super::model::SparseModel;
use super::table::{SparseTable, SparseWeights, weight_of};
use crate::base::error::{Error, Result, size};
use crate::base::events::Event;
use crate::base::flags::MAX_SIZE;
use crate::base::run::Run;
use crate::models::compress::budget::{file_size, fixed_size};
use crate::tasks::classify::data::dataset::ExampleSplit;
use crate::tasks::classify::network::lexicon::{FIRST, Lexicon};
use crate::tasks::classify::network::prune::{DISCOUNT, LexiconRows};
use crate::tasks::classify::network::shrink::key_bytes;
use crate::tasks::classify::training::run::COMPARED;

/// The bytes of a weight, of a row's start and of a prior.
const BYTES: usize = 4;

/// Refuses, before training, a size that the labels alone are larger than.
pub(super) fn check_size(labels: &[String], most: u64) -> Result<()> {
    let fixed: usize = labels.iter().map(|label| label.len() + r#"\"\","#.len() + BYTES).sum();
    if (fixed as u64) < most { Ok(()) } else { Err(too_small(most, fixed)) }
}

fn too_small(most: u64, fixed: usize) -> Error {
    Error::setting(format!(
        "{MAX_SIZE} is {}, and with no words at all this classifier's labels take {}; allow more",
        size(most.into()),
        size(fixed as u128)
    ))
}

/// `counts` has the number of examples behind each weight. A model that fits stays as it is.
pub(super) fn shrink(
    model: &mut SparseModel,
    dataset: &ExampleSplit,
    counts: &[f32],
    most: u64,
    run: &Run,
) -> Result<()> {
    let labels = &dataset.labels;
    let limit = usize::try_from(most).unwrap_or(usize::MAX);
    if file_size(|place| model.write(labels, place))? <= limit {
        return Ok(());
    }
    let likeliest = |model: &SparseModel| {
        let examples = dataset.training.iter().step_by(dataset.training.len().div_ceil(COMPARED));
        let mut labels = Vec::new();
        model.predict(examples.map(|example| example.0), 1, 0.0, |best| {
            labels.push(best.first().map(|best| best.label))
        });
        labels
    };
    let before = likeliest(model);
    let lexicon = model.lexicon.clone();
    let whole = model.weights.clone();
    let worths = Worths::new(whole.table(&lexicon, model.shape.multi_label), counts);
    (model.lexicon, model.weights) = worths.at(f32::INFINITY)?;
    let fixed = fixed_size(|place| model.write(labels, place))?;
    let budget = limit.checked_sub(fixed).ok_or_else(|| too_small(most, fixed))?;

    // Positive floats have the order of their bits.
    let mut prices = 0..f32::INFINITY.to_bits();
    while prices.len() > 1 << 12 {
        run.check_cancelled()?;
        let middle = prices.start.midpoint(prices.end);
        let fits = worths.bytes_at(f32::from_bits(middle)) <= budget;
        prices = if fits { prices.start..middle } else { middle..prices.end };
    }
    (model.lexicon, model.weights) = worths.at(f32::from_bits(prices.end))?;

    let same = likeliest(model).iter().zip(&before).filter(|(after, before)| after == before).count();
    let message = &format!(
        "kept {} of {} weights; the likeliest label stays the same for {:.1}% of the training texts",
        model.weights.entries.len(),
        whole.entries.len(),
        100.0 * same as f64 / before.len() as f64
    );
    run.tell(Event::Note { message });
    Ok(())
}

struct Worths<'a> {
    table: SparseTable<'a>,
    /// What each weight is worth for one of its bytes.
    per_byte: Vec<f32>,
}

impl<'a> Worths<'a> {
    fn new(table: SparseTable<'a>, counts: &[f32]) -> Self {
        let of_row = |row: usize| {
            let factor = table.factor(row, 1) / BYTES as f32;
            table.span(row).map(move |at| (counts[at] - DISCOUNT) * factor * weight_of(table.entries[at]))
        };
        Self { table, per_byte: (0..table.lexicon.rows()).flat_map(of_row).collect() }
    }

    /// The places of a row's weights that are worth the price.
    fn weights_at(&self, row: usize, price: f32) -> impl Iterator<Item = usize> {
        self.table.span(row).filter(move |&at| self.per_byte[at] > price)
    }

    fn row_bytes(&self, row: usize) -> usize {
        BYTES + key_bytes(self.table.lexicon, row)
    }

    /// Whether each row stays. A pair keeps its words.
    fn rows_at(&self, price: f32) -> Vec<bool> {
        let lexicon = self.table.lexicon;
        let pays = |row: usize| {
            let gain: f32 =
                self.weights_at(row, price).map(|at| BYTES as f32 * (self.per_byte[at] - price)).sum();
            gain > price * self.row_bytes(row) as f32
        };
        let mut is_kept = Vec::from_iter((0..lexicon.rows()).map(|row| row < FIRST as usize || pays(row)));
        self.rows().keep_words_of_pairs(&mut is_kept);
        is_kept
    }

    fn bytes_at(&self, price: f32) -> usize {
        let kept = self.rows_at(price).into_iter().enumerate().skip(FIRST as usize).filter(|row| row.1);
        kept.map(|(row, _)| self.row_bytes(row) + BYTES * self.weights_at(row, price).count()).sum()
    }

    fn rows(&self) -> LexiconRows<'a> {
        LexiconRows { lexicon: self.table.lexicon, values: &[], importance: Vec::new() }
    }

    fn at(&self, price: f32) -> Result<(Lexicon, SparseWeights)> {
        let is_kept = self.rows_at(price);
        let mut starts = vec![0];
        let mut entries = Vec::new();
        for row in (0..is_kept.len()).filter(|&row| is_kept[row]) {
            entries.extend(self.weights_at(row, price).map(|at| self.table.entries[at]));
            starts.push(entries.len() as u32);
        }
        let SparseTable { scales, priors, .. } = self.table;
        let weights =
            SparseWeights { starts: starts.into(), entries: entries.into(), scales, priors: priors.into() };
        Ok((self.rows().lexicon_of(&is_kept)?, weights))
    }
}
