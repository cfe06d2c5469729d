//! Word vectors from a fastText `.bin`.

use std::io::{BufRead, BufReader};
use std::ops::Range;

use rayon::prelude::*;

use super::file::{END_OF_LINE, File, Loss, Settings, recognises};
use crate::base::array::Floats;
use crate::base::error::{Error, Result};
use crate::base::flags::FROM;
use crate::base::memory::{MemoryMeter, grow};
use crate::base::threads::parallel;
use crate::models::formats::format::Format;
use crate::models::formats::import::{ImportedWords, Reading, length_of};
use crate::models::lookup::embeddings::{Embeddings, Metadata};
use crate::models::lookup::subwords::{Subwords, average};
use crate::text::input::source::Source;

pub(crate) fn read(source: Source, Reading { decoding, limit }: Reading) -> Result<Embeddings> {
    if !recognises(source.head()) {
        return Err(Error::input(format!(
            "{} is not a fastText .bin file; leave out {FROM}, and its content will tell the format",
            source.name
        )));
    }
    let name = source.name.clone();
    let length = length_of(&source);
    let head = source.head().to_vec();
    let (mut file, Settings { dim, ngrams, loss, is_supervised, .. }) =
        File::open(name, &head, BufReader::with_capacity(256 << 10, source.into_reader()))?;
    let sizes = file.sizes()?;
    let mut entries = Vec::new();
    let mut meter = MemoryMeter::new(&file.name);
    // A classifier's labels have no vectors.
    file.entries(sizes, |row, word, count| {
        if row < sizes.words.min(limit) {
            meter.add(word.len())?;
            entries.push(Entry { word: word.into(), count });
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
    let mut input = file.matrix("input", rows, [0..words, all_words..all_words + buckets], dim, length)?;
    let rows = file.is_quantised("output").and_then(|_| file.rows("output", dim))?;
    // Otherwise the output rows stand for labels or for the nodes of fastText's tree.
    let has_output_vectors = !is_supervised && loss == Loss::NegativeSampling && rows == all_words as u64;
    let mut output =
        file.matrix("output", rows, [0..if has_output_vectors { words } else { 0 }, 0..0], dim, length)?;
    file.check_is_at_end()?;

    if let Some(ngrams) = ngrams {
        let (own, buckets) = input.split_at_mut(words * dim);
        let words = own.par_chunks_mut(dim).zip(&entries).filter(|(_, entry)| entry.word != END_OF_LINE);
        let bucket_row = |bucket| &buckets[bucket as usize * dim..][..dim];
        parallel(|| {
            words.for_each(|(row, entry)| {
                _ = average(row, 1, ngrams.of(&entry.word).into_iter().map(bucket_row))
            })
        });
    }

    // Words that differ only in bytes that do not decode become duplicates, and their rows are closed up.
    let mut vocabulary = ImportedWords::new(decoding);
    let mut counts = Vec::new();
    for (row, entry) in entries.iter().enumerate() {
        if vocabulary.push(row as u64 + 1, &entry.word)? {
            for matrix in [&mut input, &mut output]
                .into_iter()
                .filter(|matrix| counts.len() < row && !matrix.is_empty())
            {
                matrix.copy_within(row * dim..(row + 1) * dim, counts.len() * dim);
            }
            counts.push(entry.count);
        }
    }
    let (table, warnings) = vocabulary.finish(&file.name);
    let input = Floats::from(input);
    let used = 0..counts.len() * dim;
    let model =
        Embeddings::from_table(table, input.slice(used.clone()), dim).map_err(|cause| file.damaged(cause))?;
    let output = has_output_vectors.then(|| Floats::from(output).slice(used).into());
    let model = Embeddings {
        counts: Some(counts.into()),
        metadata: Metadata { supervised: is_supervised, ..Metadata::default() },
        output,
        format: Some(Format::FasttextBinary),
        warnings,
        ..model
    };
    let Some(ngrams) = ngrams else { return Ok(model) };
    let buckets = Vec::from_iter(0..ngrams.buckets).into();
    let rows = input.slice(words * dim..input.len()).into();
    Ok(Embeddings { subwords: Some(Subwords { ngrams, buckets, rows, own: None }), ..model })
}

struct Entry {
    word: Vec<u8>,
    count: u64,
}

impl<R: BufRead> File<R> {
    /// Reads `rows` rows, and returns those in the ranges `kept`. `length` is the file's, if that is known.
    fn matrix(
        &mut self,
        matrix: &str,
        rows: u64,
        kept: [Range<usize>; 2],
        dim: usize,
        length: Option<u64>,
    ) -> Result<Vec<f32>> {
        let mut values = Vec::new();
        let mut row_values = vec![0f32; dim];
        // Where the file cannot hold them, the rows are read only to find the place where it ends.
        let fits = length.map(|length| rows <= length / 4 / dim as u64);
        if fits == Some(true) {
            grow(&self.name, &mut values, (kept[0].len() + kept[1].len()) * dim)?;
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
            if kept.iter().any(|kept| kept.contains(&(row as usize - 1))) && fits != Some(false) {
                grow(&self.name, &mut values, dim)?;
                values.extend(&row_values);
            }
        }
        Ok(values)
    }
}
