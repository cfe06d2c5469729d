//! Word vectors as a fastText `.bin`.
//!
//! fastText takes a word's vector to be the mean of its own row and its n-grams' rows. So the own row that is written is
//! whatever brings that mean to our vector.

use std::borrow::Cow;
use std::io::{self, Write};

use bytemuck::{bytes_of, cast_slice};

use super::file::{END_OF_LINE, VERSION};
use crate::models::lookup::embeddings::Embeddings;
use crate::models::storage::format::FASTTEXT_MAGIC;

// fastText's numbers for them.
const CBOW: i32 = 1;
const SKIP_GRAM: i32 = 2;
const NEGATIVE_SAMPLING: i32 = 2;
const SOFTMAX: i32 = 3;

/// `words` are the model's, as they are to be spelled. Its n-grams have no more than `i32::MAX` buckets.
pub(crate) fn write(out: &mut dyn Write, model: &Embeddings, words: &[Cow<str>]) -> io::Result<()> {
    write_settings(out, model)?;
    write_dictionary(out, model, words)?;

    let dim = model.dim;
    let ngrams = model.subwords.as_ref().map(|table| table.ngrams);
    let buckets = ngrams.map_or(0, |ngrams| ngrams.buckets);
    let mut row = vec![0.0; dim];
    write_shape(out, words.len() + buckets as usize, dim)?;
    for (index, word) in words.iter().enumerate() {
        let parts = ngrams
            .filter(|_| word.as_bytes() != END_OF_LINE)
            .map_or(Vec::new(), |ngrams| ngrams.of(word.as_bytes()));
        let mut own =
            Vec::from_iter(model.row(index).iter().map(|&value| f64::from(value) * (parts.len() + 1) as f64));
        for bucket in parts {
            own.iter_mut()
                .zip(bucket_row(model, bucket, &mut row))
                .for_each(|(own, &value)| *own -= f64::from(value));
        }
        out.write_all(cast_slice(&Vec::from_iter(own.iter().map(|&value| value as f32))))?;
    }
    (0..buckets).try_for_each(|bucket| out.write_all(cast_slice(bucket_row(model, bucket, &mut row))))?;

    write_shape(out, words.len(), dim)?;
    row.fill(0.0);
    (0..words.len()).try_for_each(|index| {
        out.write_all(cast_slice(model.output_vectors().map_or(&row[..], |rows| &rows[index * dim..][..dim])))
    })
}

fn write_settings(out: &mut dyn Write, model: &Embeddings) -> io::Result<()> {
    // Imported vectors get fastText's defaults.
    let setting = |name: &str| model.metadata.training.as_ref().and_then(|settings| settings.get(name));
    let [window, epochs, min_count, negatives] = ["window", "epochs", "min-count", "negative"].map(|name| {
        setting(name)
            .and_then(|value| value.as_i64()?.try_into().ok())
            .filter(|&value| value > 0)
            .unwrap_or(5)
    });
    let arch =
        if setting("arch").is_some_and(|arch| arch == "cbow" || arch == "dm") { CBOW } else { SKIP_GRAM };
    // Under this loss, no reader takes the zeros that stand in for the output rows to be output vectors.
    let loss = if model.output.is_some() { NEGATIVE_SAMPLING } else { SOFTMAX };
    let [buckets, min, max] = model.subwords.as_ref().map_or([0; 3], |table| {
        [table.ngrams.buckets, table.ngrams.min, table.ngrams.max].map(|value| value as i32)
    });
    let dim = model.dim as i32;
    let word_ngrams = 1;
    let rate_period = 100;
    out.write_all(cast_slice(&[
        FASTTEXT_MAGIC,
        VERSION,
        dim,
        window,
        epochs,
        min_count,
        negatives,
        word_ngrams,
        loss,
        arch,
        buckets,
        min,
        max,
        rate_period,
    ]))?;
    out.write_all(bytes_of(&setting("sample").and_then(|sample| sample.as_f64()).unwrap_or(1e-4)))
}

fn write_dictionary(out: &mut dyn Write, model: &Embeddings, words: &[Cow<str>]) -> io::Result<()> {
    // gensim drops a word whose count is zero. Without counts, those that are made up keep the order.
    let count = |row: usize| {
        model.counts().map_or((words.len() - row) as u64, |counts| counts[row]).clamp(1, i64::MAX as u64)
            as i64
    };
    let tokens = (0..words.len()).map(count).fold(0, i64::saturating_add);
    let labels = 0;
    let not_pruned = -1;
    out.write_all(cast_slice(&[words.len() as i32, words.len() as i32, labels]))?;
    out.write_all(cast_slice(&[tokens, not_pruned]))?;
    for (row, word) in words.iter().enumerate() {
        let is_label = 0;
        out.write_all(&[word.as_bytes(), &[0], bytes_of(&count(row)), &[is_label]].concat())?;
    }
    Ok(())
}

fn write_shape(out: &mut dyn Write, rows: usize, dim: usize) -> io::Result<()> {
    let is_quantised = 0;
    out.write_all(&[is_quantised])?;
    out.write_all(cast_slice(&[rows as i64, dim as i64]))
}

/// A bucket's row, finished as the vector of an unseen word is. One that training never met has zeros.
fn bucket_row<'a>(model: &Embeddings, bucket: u32, row: &'a mut [f32]) -> &'a [f32] {
    match model.subwords.as_ref().and_then(|table| Some((table, table.buckets.binary_search(&bucket).ok()?)))
    {
        Some((table, at)) => {
            table.rows.copy_row(at, row);
            model.finishing.iter().for_each(|finishing| finishing.apply(row, None));
        }
        None => row.fill(0.0),
    }
    row
}
