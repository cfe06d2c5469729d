//! The parts that all of fastText's files have.

use std::fmt::Display;
use std::io::{self, BufRead};

use bytemuck::Pod;

use crate::base::error::{Error, Result};
use crate::base::matrix::MAX_DIM;
use crate::models::formats::import::read_word;
use crate::models::storage::format::FASTTEXT_MAGIC;
use crate::text::vocab::subwords::Ngrams;

pub(super) const VERSION: i32 = 12;
const SUPERVISED: i32 = 3;
/// The mode in which floret hashes n-grams as fastText does.
const FLORET_AS_FASTTEXT: i32 = 1;

/// The word that stands for a line's end. It has no n-grams.
pub(crate) const END_OF_LINE: &[u8] = b"</s>";

/// Files from before 2017 have no magic number, and start with the settings.
pub(crate) fn recognises(head: &[u8]) -> bool {
    let within = |n, most| (1..=most).contains(&field(head, n));
    field(head, 0) == FASTTEXT_MAGIC
        || within(0, MAX_DIM as i32) && within(1, 1 << 16) && within(6, 3) && within(7, 3)
}

/// Whether a file that starts with `head` is one of fastText's classifiers.
pub(crate) fn is_classifier(head: &[u8]) -> bool {
    recognises(head) && field(head, if field(head, 0) == FASTTEXT_MAGIC { 9 } else { 7 }) == SUPERVISED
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
    (field(head, 0) == FASTTEXT_MAGIC && !has_sizes_at(16) && has_sizes_at(18)).then(|| field(head, 13))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FastTextLoss {
    HierarchicalSoftmax,
    NegativeSampling,
    Softmax,
    OneVsAll,
}

#[derive(Clone, Copy)]
pub(crate) struct FastTextSettings {
    pub dim: usize,
    /// The n-grams of characters.
    pub ngrams: Option<Ngrams>,
    /// The longest n-gram of words.
    pub word_ngrams: usize,
    /// How many rows both kinds of n-gram are hashed to.
    pub buckets: u32,
    pub loss: FastTextLoss,
    pub is_supervised: bool,
}

/// How many entries the dictionary has. The labels follow the words.
#[derive(Clone, Copy)]
pub(super) struct Sizes {
    pub words: usize,
    pub labels: usize,
    /// How many buckets have a row, if the others were pruned. Their list follows the entries.
    pub kept_buckets: Option<u64>,
}

/// A file that is read from front to back.
pub(super) struct File<R> {
    pub name: String,
    pub reader: R,
    is_versioned: bool,
}

impl<R: BufRead> File<R> {
    /// Reads the settings. `head` is the first bytes that `reader` will give.
    pub fn open(name: String, head: &[u8], reader: R) -> Result<(Self, FastTextSettings)> {
        let floret = floret_mode(head);
        if floret.is_some_and(|mode| mode != FLORET_AS_FASTTEXT) {
            return Err(Error::input(format!(
                "{name} is a floret model, whose hashing w2v does not have; export its .vec file with floret's \
                 save_vectors, and give that"
            )));
        }
        let mut file = Self { name, reader, is_versioned: field(head, 0) == FASTTEXT_MAGIC };
        file.settings(floret.is_some()).map(|settings| (file, settings))
    }

    fn settings(&mut self, is_floret: bool) -> Result<FastTextSettings> {
        let [_magic, version] =
            if self.is_versioned { self.value::<[i32; 2]>("its settings")? } else { [0; 2] };
        if version > VERSION {
            return Err(Error::input(format!(
                "{} has fastText's format version {version}, and w2v reads up to {VERSION}; give its .vec file",
                self.name
            )));
        }
        let [dim, _window, _epochs, _min_count, _negatives, word_ngrams, loss, model, buckets, min, max] =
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
        let loss = match loss {
            1 => FastTextLoss::HierarchicalSoftmax,
            2 => FastTextLoss::NegativeSampling,
            3 => FastTextLoss::Softmax,
            4 => FastTextLoss::OneVsAll,
            other => return Err(self.damaged(format!("its settings claim the loss number {other}"))),
        };
        Ok(FastTextSettings {
            dim: dim as usize,
            ngrams,
            word_ngrams: if buckets > 0 { word_ngrams.max(1) as usize } else { 1 },
            buckets: buckets.max(0) as u32,
            loss,
            is_supervised: model == SUPERVISED,
        })
    }

    /// What stands at the start of the dictionary.
    pub fn sizes(&mut self) -> Result<Sizes> {
        let [size, words, labels] = self.value::<[i32; 3]>("its dictionary")?;
        let _tokens = self.value::<i64>("its dictionary")?;
        let kept_buckets = if self.is_versioned { self.value::<i64>("its dictionary")? } else { -1 };
        if words < 1 || labels < 0 || words.checked_add(labels) != Some(size) {
            return Err(self.damaged(format!(
                "its dictionary claims {words} words and {labels} labels in {size} entries"
            )));
        }
        Ok(Sizes {
            words: words as usize,
            labels: labels as usize,
            kept_buckets: kept_buckets.try_into().ok(),
        })
    }

    /// Gives `each` the row from 0, the text and the count of every word, and then of every label.
    pub fn entries(
        &mut self,
        sizes: Sizes,
        mut each: impl FnMut(usize, &[u8], u64) -> Result<()>,
    ) -> Result<()> {
        let mut word = Vec::new();
        for row in 1..=sizes.words + sizes.labels {
            let whole = read_word(&mut self.reader, 0, &mut word)
                .map_err(|cause| Error::io("read", &self.name, cause))?;
            let count = self.value::<i64>(format_args!("row {row} of its dictionary"))?;
            let kind = self.value::<u8>(format_args!("row {row} of its dictionary"))?;
            if !whole || count < 0 || kind != u8::from(row > sizes.words) {
                return Err(self.damaged(format!("row {row} of its dictionary is not valid")));
            }
            each(row - 1, &word, count as u64)?;
        }
        Ok(())
    }

    /// The flag before a matrix. fastText heeds the output's only where the input's is set.
    pub fn is_quantised(&mut self, matrix: &str) -> Result<bool> {
        Ok(self.is_versioned && self.value::<u8>(format_args!("its {matrix} matrix"))? != 0)
    }

    /// The number of rows in the matrix that follows.
    pub fn rows(&mut self, matrix: &str, dim: usize) -> Result<u64> {
        match self.value::<[u64; 2]>(format_args!("its {matrix} matrix"))? {
            [rows, columns] if columns == dim as u64 => Ok(rows),
            [_, columns] => {
                Err(self.damaged(format!("its {matrix} matrix has {columns} columns, not {dim}")))
            }
        }
    }

    pub fn check_is_at_end(&mut self) -> Result<()> {
        match self.reader.fill_buf().map_err(|cause| Error::io("read", &self.name, cause))? {
            [] => Ok(()),
            _ => Err(self.damaged("it goes on after its output matrix")),
        }
    }

    pub fn value<T: Pod>(&mut self, place: impl Display) -> Result<T> {
        let mut value = T::zeroed();
        self.fill(bytemuck::bytes_of_mut(&mut value), place).map(|()| value)
    }

    pub fn fill(&mut self, bytes: &mut [u8], place: impl Display) -> Result<()> {
        self.reader.read_exact(bytes).map_err(|cause| match cause.kind() {
            io::ErrorKind::UnexpectedEof => self.cut_off(place),
            _ => Error::io("read", &self.name, cause),
        })
    }

    pub fn cut_off(&self, place: impl Display) -> Error {
        Error::input(format!("{} is cut off in {place}; copy or download it again", self.name))
    }

    pub fn damaged(&self, how: impl Display) -> Error {
        Error::input(format!("{} is a damaged fastText model: {how}; copy or download it again", self.name))
    }
}
