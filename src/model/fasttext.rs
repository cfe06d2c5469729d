//! fastText's `.bin`: its settings, its dictionary, the rows of words and n-gram buckets, and the output rows.

use std::fmt::Display;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;

use bytemuck::Pod;
use rayon::prelude::*;

use super::embeddings::Embeddings;
use super::format::Format;
use super::import::{ImportedWords, Reading, length_of, read_word};
use super::subwords::{Subwords, average};
use crate::array::Floats;
use crate::corpus::source::Source;
use crate::error::{Error, Result};
use crate::matrix::MAX_DIM;
use crate::memory::{MemoryMeter, grow};
use crate::threads::parallel;
use crate::vocab::subwords::Ngrams;

const MAGIC: i32 = 793_712_314;
const VERSION: i32 = 12;
const NEGATIVE_SAMPLING: i32 = 2;
const SUPERVISED: i32 = 3;
/// The mode in which floret hashes n-grams as fastText does.
const FLORET_AS_FASTTEXT: i32 = 1;

/// The word that stands for a line's end. It has no n-grams.
const END_OF_LINE: &[u8] = b"</s>";

/// Files from before 2017 have no magic number, and start with the settings.
pub(super) fn recognises(head: &[u8]) -> bool {
    let within = |n, most| (1..=most).contains(&field(head, n));
    field(head, 0) == MAGIC || within(0, MAX_DIM as i32) && within(1, 1 << 16) && within(6, 3) && within(7, 3)
}

/// The `n`th 32-bit number of a file.
fn field(head: &[u8], n: usize) -> i32 {
    head.get(4 * n..4 * n + 4).map_or(-1, bytemuck::pod_read_unaligned)
}

/// The mode of a file of floret, a fork of fastText. It has the same magic number, and two more settings, so its
/// dictionary's sizes stand two fields later.
fn floret_mode(head: &[u8]) -> Option<i32> {
    let has_sizes_at = |n| {
        field(head, n + 1) > 0 && field(head, n + 1).checked_add(field(head, n + 2)) == Some(field(head, n))
    };
    (field(head, 0) == MAGIC && !has_sizes_at(16) && has_sizes_at(18)).then(|| field(head, 13))
}

pub(super) fn read(source: Source, Reading { decoding, limit }: Reading) -> Result<Embeddings> {
    if !recognises(source.head()) {
        return Err(Error::input(format!(
            "{} is not a fastText .bin file; leave out --from, and its content will tell the format",
            source.name
        )));
    }
    let floret = floret_mode(source.head());
    if floret.is_some_and(|mode| mode != FLORET_AS_FASTTEXT) {
        return Err(Error::input(format!(
            "{} is a floret model, whose hashing w2v does not have; export its .vec file with floret's save_vectors, \
             and give that",
            source.name
        )));
    }
    let versioned = source.head().starts_with(&MAGIC.to_le_bytes());
    let (name, length) = (source.name.clone(), length_of(&source));
    let mut file = File { name, length, reader: BufReader::with_capacity(256 << 10, source.into_reader()) };

    let Settings { dim, ngrams, has_output_vectors } = file.settings(versioned, floret.is_some())?;
    let (entries, all_words) = file.dictionary(versioned, limit)?;
    let (words, buckets) = (entries.len(), ngrams.map_or(0, |ngrams| ngrams.buckets as usize));
    let rows = file.shape("input", versioned, dim)?;
    if rows < (all_words + buckets) as u64 {
        return Err(
            file.damaged(format!("its input matrix has {rows} rows, too few for its words and buckets"))
        );
    }
    let mut input = file.matrix("input", rows, [0..words, all_words..all_words + buckets], dim)?;
    let rows = file.shape("output", versioned, dim)?;
    let has_output_vectors = has_output_vectors && rows == all_words as u64;
    let mut output =
        file.matrix("output", rows, [0..if has_output_vectors { words } else { 0 }, 0..0], dim)?;
    if !file.reader.fill_buf().map_err(|cause| Error::io("read", &file.name, cause))?.is_empty() {
        return Err(file.damaged("it goes on after its output matrix"));
    }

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
    let (mut vocabulary, mut counts) = (ImportedWords::new(decoding), Vec::new());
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
    let (input, used) = (Floats::from(input), 0..counts.len() * dim);
    let model =
        Embeddings::from_table(table, input.slice(used.clone()), dim).map_err(|cause| file.damaged(cause))?;
    let output = has_output_vectors.then(|| Floats::from(output).slice(used));
    let model = Embeddings {
        counts: Some(counts.into()),
        output,
        format: Some(Format::FasttextBinary),
        warnings,
        ..model
    };
    let Some(ngrams) = ngrams else { return Ok(model) };
    let (buckets, rows) = (Vec::from_iter(0..ngrams.buckets).into(), input.slice(words * dim..input.len()));
    Ok(Embeddings { subwords: Some(Subwords { ngrams, buckets, rows, own: None }), ..model })
}

struct Settings {
    dim: usize,
    ngrams: Option<Ngrams>,
    /// Otherwise the output rows stand for labels or for the nodes of fastText's tree.
    has_output_vectors: bool,
}

struct Entry {
    word: Vec<u8>,
    count: u64,
}

struct File {
    name: String,
    length: Option<u64>,
    reader: BufReader<Box<dyn Read + Send>>,
}

impl File {
    fn settings(&mut self, versioned: bool, is_floret: bool) -> Result<Settings> {
        let [_magic, version] = if versioned { self.value::<[i32; 2]>("its settings")? } else { [0; 2] };
        if version > VERSION {
            return Err(Error::input(format!(
                "{} has fastText's format version {version}, and w2v reads up to {VERSION}; give its .vec file",
                self.name
            )));
        }
        let [dim, _window, _epochs, _min_count, _negatives, _word_ngrams, loss, model, buckets, min, max] =
            self.value::<[i32; 11]>("its settings")?;
        if is_floret {
            let [_mode, _hash_count] = self.value::<[i32; 2]>("its settings")?;
        }
        let _rate = self.value::<i32>("its settings")?;
        let _sample = self.value::<f64>("its settings")?;
        // Classifiers of version 11 recorded n-gram lengths that they did not use.
        let used = max > 0 && min <= max && buckets > 0 && !(version == 11 && model == SUPERVISED);
        let ngrams =
            used.then_some(Ngrams { min: min.max(1) as u32, max: max as u32, buckets: buckets as u32 });
        if !(1..=MAX_DIM as i32).contains(&dim) || ngrams.is_some_and(|ngrams| !ngrams.is_valid()) {
            return Err(self.damaged(format!(
                "its settings claim {dim} dimensions and n-grams of {min} to {max} characters"
            )));
        }
        Ok(Settings {
            dim: dim as usize,
            ngrams,
            has_output_vectors: model != SUPERVISED && loss == NEGATIVE_SAMPLING,
        })
    }

    /// The first words up to `limit`, and the number of all. A classifier's labels follow them, and have no vectors.
    fn dictionary(&mut self, versioned: bool, limit: usize) -> Result<(Vec<Entry>, usize)> {
        let [size, words, labels] = self.value::<[i32; 3]>("its dictionary")?;
        let _tokens = self.value::<i64>("its dictionary")?;
        let pruned = versioned && self.value::<i64>("its dictionary")? >= 0;
        if words < 1 || labels < 0 || words.checked_add(labels) != Some(size) {
            return Err(self.damaged(format!(
                "its dictionary claims {words} words and {labels} labels in {size} entries"
            )));
        }
        if pruned {
            return Err(self.quantised());
        }
        let (mut entries, mut meter) = (Vec::new(), MemoryMeter::new(&self.name));
        for row in 1..=size {
            let mut word = Vec::new();
            let whole = read_word(&mut self.reader, 0, &mut word)
                .map_err(|cause| Error::io("read", &self.name, cause))?;
            let count = self.value::<i64>(format_args!("row {row} of its dictionary"))?;
            let kind = self.value::<u8>(format_args!("row {row} of its dictionary"))?;
            if !whole || count < 0 || kind != u8::from(row > words) {
                return Err(self.damaged(format!("row {row} of its dictionary is not valid")));
            }
            if row <= words && entries.len() < limit {
                meter.add(word.len())?;
                entries.push(Entry { word, count: count as u64 });
            }
        }
        Ok((entries, words as usize))
    }

    /// The number of rows in the matrix that follows.
    fn shape(&mut self, matrix: &str, versioned: bool, dim: usize) -> Result<u64> {
        // fastText heeds the output's flag only where the input's is set.
        if versioned && self.value::<u8>(format_args!("its {matrix} matrix"))? != 0 && matrix == "input" {
            return Err(self.quantised());
        }
        match self.value::<[u64; 2]>(format_args!("its {matrix} matrix"))? {
            [rows, columns] if columns == dim as u64 => Ok(rows),
            [_, columns] => {
                Err(self.damaged(format!("its {matrix} matrix has {columns} columns, not {dim}")))
            }
        }
    }

    /// Reads `rows` rows, and returns those in the ranges `kept`.
    fn matrix(&mut self, matrix: &str, rows: u64, kept: [Range<usize>; 2], dim: usize) -> Result<Vec<f32>> {
        let (mut values, mut row_values) = (Vec::new(), vec![0f32; dim]);
        // Where the file cannot hold them, the rows are read only to find the place where it ends.
        let fits = self.length.map(|length| rows <= length / 4 / dim as u64);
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

    fn value<T: Pod>(&mut self, place: impl Display) -> Result<T> {
        let mut value = T::zeroed();
        self.fill(bytemuck::bytes_of_mut(&mut value), place).map(|()| value)
    }

    fn fill(&mut self, bytes: &mut [u8], place: impl Display) -> Result<()> {
        self.reader.read_exact(bytes).map_err(|cause| match cause.kind() {
            io::ErrorKind::UnexpectedEof => {
                Error::input(format!("{} is cut off in {place}; copy or download it again", self.name))
            }
            _ => Error::io("read", &self.name, cause),
        })
    }

    fn damaged(&self, how: impl Display) -> Error {
        Error::input(format!("{} is a damaged fastText model: {how}; copy or download it again", self.name))
    }

    fn quantised(&self) -> Error {
        Error::input(format!(
            "{} is a quantised fastText model (.ftz), which w2v does not read; give the .bin that it was made from",
            self.name
        ))
    }
}
