//! Prunes and quantises a classifier until its file fits a size.
//!
//! Narrow parts keep each row exact, and wide ones leave room for more rows. Several widths are tried, and the one
//! whose probabilities stay nearest to the whole classifier's is kept.

use super::architecture::NetworkShape;
use super::layers::GROUP;
use super::lexicon::{FIRST, Lexicon};
use super::model::NetworkModel;
use super::prune::LexiconRows;
use crate::base::error::{Error, Result, size};
use crate::base::flags::{DIM, HIDDEN, MAX_SIZE, UNITS};
use crate::base::threads;
use crate::models::compress::budget::{file_size, fixed_size};
use crate::models::storage::quantised::{CENTROIDS, Quantised};
use crate::text::tokenizer::text::Text;

/// Into how many parts a row is cut. They are tried in this order, for as long as the result improves.
const PARTS: [usize; 4] = [4, 8, 16, 32];

/// Refuses, before training, a size that the layers and the centroids alone are larger than.
pub(crate) fn check_size(shape: &NetworkShape, labels: usize, most: u64) -> Result<()> {
    let fixed = 4 * (shape.weights(labels) + (CENTROIDS * (shape.dim + 1)) as u128);
    if fixed < most.into() { Ok(()) } else { Err(too_small(shape, most, fixed)) }
}

fn too_small(shape: &NetworkShape, most: u64, fixed: u128) -> Error {
    let remedy = match shape.is_linear {
        true => format!("train a network with narrower rows, with a {DIM} below {}", shape.dim),
        false => format!("make its rows or layers narrower with {DIM}, {HIDDEN} or {UNITS}"),
    };
    Error::setting(format!(
        "{MAX_SIZE} is {}, and with no words at all this classifier takes {}; allow more, or {remedy}",
        size(most.into()),
        size(fixed)
    ))
}

/// Makes `model` the best one of at most `most` bytes that `table` gives, as judged on `texts`. It starts with the rows
/// that matter, and stays as it is if it fits. Otherwise this returns the share of texts that keep their likeliest label.
pub(crate) fn shrink(
    model: &mut NetworkModel,
    labels: &[String],
    table: &LexiconRows,
    texts: &[&Text],
    most: u64,
) -> Result<Option<f64>> {
    let dim = model.shape.dim;
    let limit = usize::try_from(most).unwrap_or(usize::MAX);
    if 4 * model.lexicon.rows() * dim <= limit && file_size(|place| model.write(labels, place))? <= limit {
        return Ok(None);
    }
    let whole = probabilities(model, texts)?;
    let none: Vec<_> = (0..table.lexicon.rows()).map(|row| row < FIRST as usize).collect();
    set_rows(model, quantised(table, &none, dim, 1)?);
    let fixed = fixed_size(|place| model.write(labels, place))?;
    let budget = limit.checked_sub(fixed).ok_or_else(|| too_small(&model.shape, most, fixed as u128))?;

    let mut widths = Vec::from_iter(PARTS.map(|parts| dim.div_ceil(parts)));
    widths.dedup();
    let mut best: Option<(f32, (Lexicon, Quantised))> = None;
    for part in widths {
        let is_kept = table
            .rows_within(budget, |row| key_bytes(table.lexicon, row) + Quantised::bytes_per_row(dim, part));
        let rows = quantised(table, &is_kept, dim, part)?;
        set_rows(model, rows.clone());
        let distance =
            probabilities(model, texts)?.iter().zip(&whole).map(|(ours, whole)| (ours - whole).powi(2)).sum();
        if best.as_ref().is_some_and(|best| best.0 < distance) {
            break;
        }
        best = Some((distance, rows));
    }
    best.into_iter().for_each(|(_, rows)| set_rows(model, rows));
    let likeliest = |row: &[f32]| (0..row.len()).max_by(|&a, &b| row[a].total_cmp(&row[b]));
    let ours = probabilities(model, texts)?;
    let width = labels.len();
    let same = ours
        .chunks(width)
        .zip(whole.chunks(width))
        .filter(|(ours, whole)| likeliest(ours) == likeliest(whole));
    Ok(Some(same.count() as f64 / texts.len() as f64))
}

/// What the file needs to say whose row this is.
pub(crate) fn key_bytes(lexicon: &Lexicon, row: usize) -> usize {
    match row.checked_sub(lexicon.first_word()) {
        Some(word) => NetworkModel::bytes_of_word(lexicon.words.get(word)),
        None if lexicon.rows_of_ngrams().contains(&row) => size_of::<u32>(),
        None => size_of::<u64>(),
    }
}

fn quantised(table: &LexiconRows, is_kept: &[bool], dim: usize, part: usize) -> Result<(Lexicon, Quantised)> {
    table.keep(is_kept).map(|(lexicon, rows)| (lexicon, Quantised::new(&rows, dim, part)))
}

fn set_rows(model: &mut NetworkModel, (lexicon, rows): (Lexicon, Quantised)) {
    model.network.set_table(rows.decode(), &lexicon);
    (model.lexicon, model.quantised) = (lexicon, Some(rows));
}

fn probabilities(model: &NetworkModel, texts: &[&Text]) -> Result<Vec<f32>> {
    let groups = threads::map(texts.chunks(GROUP), |texts| model.probabilities(texts.iter().copied()));
    Ok(groups
        .into_iter()
        .map(|group| Ok(group?.rows.values().to_vec()))
        .collect::<Result<Vec<_>>>()?
        .concat())
}
