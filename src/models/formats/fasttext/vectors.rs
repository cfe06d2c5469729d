//! Word vectors from a fastText `.bin`.

use std::io::{BufRead, BufReader};
use std::ops::Range;

use super::file::{END_OF_LINE, FastTextLoss, FastTextSettings, File, recognises};
use crate::base::error::{Error, Result};
use crate::base::flags::FROM;
use crate::base::memory::MemoryMeter;
use crate::engines::search::codes::Precision;
use crate::models::formats::import::{ImportedWords, Reading, length_of};
use crate::models::lookup::embeddings::{Embeddings, Metadata};
use crate::models::lookup::stored_rows::{RowsBuilder, StoredRows};
use crate::models::lookup::subwords::{Subwords, average};
use crate::models::storage::format::Format;
use crate::text::input::source::Source;

pub(crate) fn read(source: Source, Reading { decoding, limit, precision }: Reading) -> Result<Embeddings> {
    if !recognises(source.head()) {
        return Err(Error::input(format!(
            "{} is not a fastText .bin file; leave out {FROM}, and its content will tell the format",
            source.name
        )));
    }
    let name = source.name.clone();
    let length = length_of(&source);
    let head = source.head().to_vec();
    let (mut file, FastTextSettings { dim, ngrams, loss, is_supervised, .. }) =
        File::open(name, &head, BufReader::with_capacity(256 << 10, source.into_reader()))?;
    let sizes = file.sizes()?;
    let mut entries = Vec::new();
    let mut meter = MemoryMeter::new(&file.name);
    // A classifier's labels have no vectors.
    file.entries(sizes, |row, word, count| {
        if row < sizes.words.min(limit) {
            meter.add(word.len())?;
            entries.push(FastTextWord { word: word.into(), count });
        }
        Ok(())
    })?;
    if sizes.kept_buckets.is_some() || file.is_quantised("input")? {
        return Err(Error::input(format!(
            "{} is a quantised fastText model (.ftz), from which w2v reads no word vectors; give the .bin that it was \
             made from, or use it with `w2v classify`",
            file.name
        )));
    }
    let words = entries.len();
    let all_words = sizes.words;
    let buckets = ngrams.map_or(0, |ngrams| ngrams.buckets as usize);
    let rows = file.rows("input", dim)?;
    if rows < (all_words + buckets) as u64 {
        return Err(
            file.damaged(format!("its input matrix has {rows} rows, too few for its words and buckets"))
        );
    }
    // A word's vector is made from many rows, so those keep at least 8 bits.
    let of_parts = precision.map(|asked| if asked == Precision::Int4 { Precision::Int8 } else { asked });
    let [own, ngram_rows] =
        file.matrix("input", rows, [0..words, all_words..all_words + buckets], dim, length, of_parts)?;

    // Words that differ only in bytes that do not decode become duplicates, whose rows are left out.
    let mut vocabulary = ImportedWords::new(decoding);
    let mut kept = Vec::new();
    for (row, entry) in entries.iter().enumerate() {
        kept.extend(vocabulary.push(row as u64 + 1, &entry.word)?.then_some(row));
    }
    let vectors = match ngrams {
        None => own.select(&kept, precision, dim)?,
        Some(ngrams) => StoredRows::compute(precision, kept.len(), dim, |row, vector| {
            own.copy_row(kept[row], vector);
            let word = &entries[kept[row]].word;
            if word != END_OF_LINE {
                average(
                    vector,
                    1,
                    ngrams.of(word).into_iter().map(|bucket| ngram_rows.row(bucket as usize, dim)),
                );
            }
        })?,
    };
    drop(own);

    let rows = file.is_quantised("output").and_then(|_| file.rows("output", dim))?;
    // Otherwise the output rows stand for labels or for the nodes of fastText's tree.
    let has_output_vectors =
        !is_supervised && loss == FastTextLoss::NegativeSampling && rows == all_words as u64;
    let keeps_output = has_output_vectors && precision.is_none();
    let [output, _] =
        file.matrix("output", rows, [0..if keeps_output { words } else { 0 }, 0..0], dim, length, None)?;
    file.check_is_at_end()?;

    let (table, warnings) = vocabulary.finish(&file.name);
    Ok(Embeddings {
        counts: Some(Vec::from_iter(kept.iter().map(|&row| entries[row].count)).into()),
        metadata: Metadata { supervised: is_supervised, ..Metadata::default() },
        output: keeps_output.then(|| output.select(&kept, None, dim)).transpose()?,
        subwords: ngrams.map(|ngrams| Subwords {
            ngrams,
            buckets: Vec::from_iter(0..ngrams.buckets).into(),
            rows: ngram_rows,
            own: None,
        }),
        format: Some(Format::FasttextBinary),
        warnings,
        ..Embeddings::from_table(table, vectors, dim).map_err(|cause| file.damaged(cause))?
    })
}

struct FastTextWord {
    word: Vec<u8>,
    count: u64,
}

impl<R: BufRead> File<R> {
    /// Reads `rows` rows, and returns the rows of each range of `kept`. `length` is the file's, if that is known.
    fn matrix(
        &mut self,
        matrix: &str,
        rows: u64,
        kept: [Range<usize>; 2],
        dim: usize,
        length: Option<u64>,
        precision: Option<Precision>,
    ) -> Result<[StoredRows; 2]> {
        let mut parts = kept.map(|range| (range, RowsBuilder::new(precision, dim)));
        let mut row_values = vec![0f32; dim];
        // Where the file cannot hold them, the rows are read only to find the place where it ends.
        let fits = length.map(|length| rows <= length / 4 / dim as u64);
        if fits == Some(true) {
            parts.iter_mut().try_for_each(|(range, part)| part.reserve(&self.name, range.len()))?;
        }
        for row in 1..=rows {
            self.fill(
                bytemuck::cast_slice_mut(&mut row_values),
                format_args!("row {row} of the {rows} in its {matrix} matrix"),
            )?;
            if !row_values.iter().fold(true, |all, value| all & value.is_finite()) {
                return Err(self
                    .damaged(format!("row {row} of its {matrix} matrix holds a value that is not finite")));
            }
            let part = parts.iter_mut().find(|(range, _)| range.contains(&(row as usize - 1)));
            if let Some((_, part)) = part.filter(|_| fits != Some(false)) {
                part.push(&self.name, &row_values)?;
            }
        }
        Ok(parts.map(|(_, part)| part.finish()))
    }
}
