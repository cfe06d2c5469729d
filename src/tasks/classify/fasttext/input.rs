//! A text's vector: the mean of the rows of its words, their n-grams of characters, and its n-grams of words.

use super::cache::WordCache;
use crate::base::matrix::LINE;
use crate::base::simd::prefetch_to_read;
use crate::engines::algebra::lanes;
use crate::engines::algebra::lanes::vectorised;
use crate::engines::nn::Ids;
use crate::models::formats::fasttext::{END_OF_LINE, FastTextMatrix, Supervised};
use crate::text::table::fasttext::LABEL;
use crate::text::vocab::subwords;
use crate::text::vocab::subwords::{EMPTY_HASH, fnv};

/// Rows are added once this many have been fetched, so that a text of any length stays in the CPU's cache.
const PENDING: usize = 128;

/// The factor by which fastText joins the hashes of neighbouring words.
const WORD_NGRAM_FACTOR: u64 = 116_049_371;

pub(super) struct TextVectors<'a> {
    model: &'a Supervised,
    cache: Option<&'a mut WordCache>,
    rows: RowSum<'a>,
    /// The hashes of the text's words.
    hashes: Vec<u32>,
    vector: Vec<f32>,
    spare: Vec<f32>,
}

/// Adds input rows to a sum, in the order in which they are given.
struct RowSum<'a> {
    model: &'a Supervised,
    /// The input matrix, unless it is quantised.
    plain: &'a [[u8; 4]],
    pending: Vec<u32>,
    added: usize,
    /// Whether all rows stay pending, for a GPU to add.
    only_lists: bool,
}

impl<'a> TextVectors<'a> {
    pub fn new(model: &'a Supervised, cache: Option<&'a mut WordCache>) -> Self {
        let plain = if let FastTextMatrix::Plain(rows) = &model.input { &**rows } else { &[] };
        let rows = RowSum { model, plain, pending: Vec::new(), added: 0, only_lists: false };
        let zeros = vec![0.0; model.settings.dim];
        Self { model, cache, rows, hashes: Vec::new(), vector: zeros.clone(), spare: zeros }
    }

    /// The rows that each text's vector is the mean of.
    pub fn rows_of(model: &'a Supervised, texts: impl Iterator<Item: AsRef<[u8]>>) -> Ids {
        let mut vectors = Self::new(model, None);
        let mut all = Ids::default();
        (vectors.rows.plain, vectors.rows.only_lists) = (&[], true);
        for text in texts {
            vectors.of(text.as_ref());
            all.push(vectors.rows.pending.drain(..));
        }
        all
    }

    /// A line break counts as a space. As in fastText, the text ends with the token `</s>`, or at one that it holds.
    pub fn of(&mut self, text: &[u8]) -> &[f32] {
        self.of_line(text, true).0
    }

    /// The vector, and how many rows it is the mean of. A file's last line has no `</s>` unless it `has_line_end`.
    pub fn of_line(&mut self, text: &[u8], has_line_end: bool) -> (&[f32], usize) {
        let Self { model, cache, rows, hashes, vector, spare } = self;
        let find = model.finder();
        let mut at = 0;
        let mut count = 0;
        vector.fill(0.0);
        hashes.clear();
        let line_end = || has_line_end.then(|| (END_OF_LINE, subwords::hash(END_OF_LINE)));
        while let Some((token, hash)) = next_token(text, &mut at).or_else(line_end) {
            let is_last = token == END_OF_LINE;
            // Returns false for a label, which is no part of the text.
            let add_word = |rows: &mut RowSum, sum: &mut [f32]| {
                match find(token, hash) {
                    Some(row) if row < model.words => rows.add(row, sum),
                    None if !token.starts_with(LABEL.as_bytes()) => {}
                    _ => return false,
                }
                rows.add_ngrams(token, sum);
                true
            };
            let is_word = match cache {
                Some(cache) => {
                    // The number is one more than that of the rows, and 0 for a label.
                    let (sum, number) = cache
                        .get(token, hash, spare, |sum| usize::from(add_word(rows, sum)) + rows.finish(sum));
                    lanes::add(vector, sum);
                    count += number.saturating_sub(1);
                    number > 0
                }
                None => add_word(rows, vector),
            };
            hashes.extend(is_word.then_some(hash));
            if is_last {
                break;
            }
        }
        // fastText widens a hash as a signed number.
        let wide = |hash: u32| hash as i32 as u64;
        let buckets = u64::from(model.settings.buckets);
        for (first, &hash) in hashes.iter().enumerate() {
            let mut joined = wide(hash);
            for &next in hashes[first + 1..].iter().take(model.settings.word_ngrams - 1) {
                joined = joined.wrapping_mul(WORD_NGRAM_FACTOR).wrapping_add(wide(next));
                rows.add_bucket((joined % buckets) as u32, vector);
            }
        }
        count += rows.finish(vector);
        lanes::scale(vector, (1.0 / count.max(1) as f64) as f32);
        (vector, count)
    }

    /// The mean of a word's own row, if it has one, and its n-grams' rows.
    #[cfg(feature = "python")]
    pub fn of_word(&mut self, word: &[u8]) -> &[f32] {
        let Self { model, rows, vector, .. } = self;
        vector.fill(0.0);
        if let Some(row) = model.finder()(word, subwords::hash(word)).filter(|&row| row < model.words) {
            rows.add(row, vector);
        }
        rows.add_ngrams(word, vector);
        let count = rows.finish(vector);
        lanes::scale(vector, (1.0 / count.max(1) as f64) as f32);
        vector
    }
}

/// The first token from `at` on, with its hash.
#[inline(always)]
pub(super) fn next_token<'a>(text: &'a [u8], at: &mut usize) -> Option<(&'a [u8], u32)> {
    let is_space = |byte: u8| byte <= b' ' && matches!(byte, b' ' | b'\t'..=b'\r' | 0);
    let start = *at + text[*at..].iter().position(|&byte| !is_space(byte))?;
    let mut end = start;
    let mut hash = EMPTY_HASH;
    while let Some(byte) = text.get(end).filter(|&&byte| !is_space(byte)) {
        (end, hash) = (end + 1, fnv(hash, byte));
    }
    *at = end;
    Some((&text[start..end], hash))
}

impl RowSum<'_> {
    #[inline(always)]
    fn add(&mut self, row: u32, sum: &mut [f32]) {
        if let Some(values) = self.plain.get(row as usize * sum.len()..(row as usize + 1) * sum.len()) {
            // A row need not start on a cache line.
            values.iter().step_by(LINE).chain(values.last()).for_each(|value| prefetch_to_read(value));
        }
        self.pending.push(row);
        if self.pending.len() == PENDING {
            self.flush(sum);
        }
    }

    #[inline(always)]
    fn add_ngrams(&mut self, word: &[u8], sum: &mut [f32]) {
        if let Some(ngrams) = self.model.settings.ngrams.filter(|_| word != END_OF_LINE) {
            ngrams.for_each(word, |bucket| self.add_bucket(bucket, sum));
        }
    }

    #[inline(always)]
    fn add_bucket(&mut self, bucket: u32, sum: &mut [f32]) {
        if let Some(place) =
            self.model.kept_buckets.as_ref().map_or(Some(bucket), |kept| kept.get(&bucket).copied())
        {
            self.add(self.model.words + place, sum);
        }
    }

    fn flush(&mut self, sum: &mut [f32]) {
        if self.only_lists {
            return;
        }
        match &self.model.input {
            FastTextMatrix::Plain(_) => vectorised!(lanes::add_rows(self.plain, &self.pending, sum)),
            FastTextMatrix::Quantised(table) => {
                self.pending.iter().for_each(|&row| table.add_row(row as usize, sum))
            }
        }
        self.added += self.pending.len();
        self.pending.clear();
    }

    /// Adds the last rows, and returns how many there have been since the call before.
    fn finish(&mut self, sum: &mut [f32]) -> usize {
        self.flush(sum);
        std::mem::take(&mut self.added)
    }
}
