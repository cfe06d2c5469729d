//! What the towers read: each word's hashed letter trigrams, and its row among the word vectors.

use xxhash_rust::xxh3::xxh3_64;

use super::data::tokenized::Tokenized;
use super::shape::TowerShape;
use crate::base::flags::MAX_WORDS;
use crate::engines::nn::Ids;
use crate::models::lookup::words::Words;

/// The most trigrams that are taken of one word, so that a long run such as Base64 costs no more than a long URL.
const MAX_TRIGRAMS: usize = 256;

pub(crate) struct TowerInput {
    /// Each text's words, up to the most that the towers read.
    pub texts: Ids,
    /// Each word's buckets.
    pub trigrams: Ids,
    /// Each word's one row among the word vectors, or none.
    pub vectors: Ids,
    /// How many texts had more words.
    pub cut: usize,
}

impl TowerInput {
    pub fn new(Tokenized { words, texts }: &Tokenized, shape: &TowerShape, known: Option<&Words>) -> Self {
        let row = |word| known?.find(word).map(|row| row as u32);
        Self {
            texts: texts.iter().map(|text| text.iter().copied().take(shape.words_read())).collect(),
            trigrams: words.all.iter().map(|word| trigrams(word, shape.buckets)).collect(),
            vectors: words.all.iter().map(|word| row(word)).collect(),
            cut: texts.iter().filter(|text| text.len() > shape.words_read()).count(),
        }
    }
}

/// `cat` has `<ca`, `cat` and `at>`. Stored matchers depend on this.
fn trigrams(word: &str, buckets: usize) -> Vec<u32> {
    let marked = format!("<{word}>");
    let starts = marked.char_indices().map(|(start, _)| start).chain([marked.len()]);
    let bucket = |(start, end)| (xxh3_64(&marked.as_bytes()[start..end]) % buckets as u64) as u32;
    starts.clone().zip(starts.skip(3)).take(MAX_TRIGRAMS).map(bucket).collect()
}

/// For each of `count` features, the square root of its inverse document frequency, from near 0 to 1. A cosine
/// multiplies two of these, and so weights by the frequency itself.
/// `features` gives each word's features. A feature that is common on either side, such as `what` in questions,
/// counts as common.
pub(super) fn rarities(sides: [&TowerInput; 2], count: usize, features: fn(&TowerInput) -> &Ids) -> Vec<f32> {
    let most_texts = sides[0].texts.sequences().max(sides[1].texts.sequences());
    let least = 1.0 / (most_texts + 1) as f32;
    let mut shares = vec![least; count];
    for side in sides {
        // For each feature: the last text that had it, and how many did.
        let mut seen = vec![(usize::MAX, 0u32); count];
        for (text, words) in side.texts.iter().enumerate() {
            for &feature in words.iter().flat_map(|&word| features(side).sequence(word as usize)) {
                let (last, texts) = &mut seen[feature as usize];
                *texts += u32::from(std::mem::replace(last, text) != text);
            }
        }
        for (share, (_, texts)) in shares.iter_mut().zip(seen) {
            *share = share.max(texts as f32 / (side.texts.sequences() + 1) as f32);
        }
    }
    shares.iter().map(|share| (share.ln() / least.ln()).sqrt()).collect()
}

/// The warning for this many texts that were cut at `max_words`.
pub(super) fn cut_warning(texts: usize, shape: &TowerShape) -> Option<String> {
    (texts > 0).then(|| {
        format!(
            "the towers read only the first {} words of {texts} of the texts; split them, or train without {MAX_WORDS}", shape.max_words)
    })
}
