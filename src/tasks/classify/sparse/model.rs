//! A trained sparse classifier: its predictions, and its part of a `.w2v` file.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::table::{LabelTally, SparseWeights, label_of};
use crate::base::error::Result;
use crate::base::simd::prefetch_to_read;
use crate::models::storage::container;
use crate::models::storage::container::{Container, Destination, Needs, Tensor};
use crate::tasks::classify::network::architecture::NetworkShape;
use crate::tasks::classify::network::lexicon::{FIRST, Lexicon};
use crate::tasks::classify::network::model::{KIND, read_word_list, word_list};
use crate::tasks::classify::network::splitter::WordSplitter;
use crate::tasks::classify::ranking::LabelProbability;
use crate::tasks::classify::training::thresholds::Thresholds;
use crate::text::tokenizer::stored::StoredTokenizer;
use crate::text::tokenizer::text::Text;

/// The tensor that tells a sparse classifier's file from a network's.
pub(crate) const ENTRIES: &str = "sparse_weights";

/// A scale or a prior lies in this range, so that no probability overflows and no evidence rounds to 0.
const LEAST: f32 = 1e-15;
const MOST: f32 = 1e15;

/// The width of a text's vector, and how many of its likeliest labels make it.
pub(crate) const VECTOR_DIM: usize = 128;
const VECTOR_LABELS: usize = 32;

pub(crate) struct SparseModel {
    pub shape: NetworkShape,
    pub(super) lexicon: Lexicon,
    pub(super) weights: SparseWeights,
    /// A multi-label classifier has them.
    pub thresholds: Option<Thresholds>,
    /// What Python's labels were, unless they were strings.
    pub label_type: Option<String>,
    /// The labels, from the highest prior to the lowest.
    by_prior: OnceLock<Vec<u32>>,
}

/// Our part of the file's metadata.
#[derive(Serialize, Deserialize)]
struct SparseDetails {
    #[serde(flatten)]
    tokenizer: StoredTokenizer,
    labels: Vec<String>,
    network: NetworkShape,
    scales: [f32; 3],
    #[serde(default, skip_serializing_if = "Option::is_none")]
    thresholds: Option<Thresholds>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    label_type: Option<String>,
}

impl SparseModel {
    pub(super) fn new(
        shape: NetworkShape,
        lexicon: Lexicon,
        mut weights: SparseWeights,
        thresholds: Option<Thresholds>,
        label_type: Option<String>,
    ) -> Self {
        let sum: f64 = weights.priors.iter().map(|&prior| f64::from(prior)).sum();
        let total = if shape.multi_label { 1.0 } else { sum as f32 };
        weights.priors.iter_mut().for_each(|prior| *prior = (*prior / total).clamp(LEAST, MOST));
        weights.scales = weights.scales.map(|scale| scale.clamp(LEAST, MOST));
        Self { shape, lexicon, weights, thresholds, label_type, by_prior: OnceLock::new() }
    }

    /// The labels' shares of the training examples, with any class weights. Under `multi_label` they are odds.
    pub fn priors(&self) -> &[f32] {
        &self.weights.priors
    }

    /// Gives `each` the `k` likeliest labels of every text, or none if nothing in the text is known. Beside the
    /// likeliest, those below `least` may be left out. Returns how many texts were cut, and how many were unknown.
    pub fn predict<'a>(
        &self,
        texts: impl IntoIterator<Item = &'a Text>,
        k: usize,
        least: f32,
        mut each: impl FnMut(&[LabelProbability]),
    ) -> (usize, usize) {
        let (texts, cut) = self.lexicon.encode(texts, &self.shape);
        let table = self.weights.table(&self.lexicon, self.shape.multi_label);
        // Evidence only adds, so a label with none can be among the likeliest only if its prior is among the highest.
        let by_prior = self.by_prior();
        let reaching =
            by_prior.partition_point(|&label| table.without_evidence(label as usize, 1.0) >= least);
        let commonest = &by_prior[..k.min(reaching.max(1))];
        let mut tally = LabelTally::new(table);
        let mut best = Vec::new();
        let mut unknown = 0;
        texts.all().iter().for_each(|&row| prefetch_to_read(&table.starts[row as usize]));
        let mut next_texts = texts.iter().skip(1);
        for rows in texts.iter() {
            table.prefetch(next_texts.next().unwrap_or_default());
            if rows.iter().any(|&row| row >= FIRST) {
                tally.add(rows);
                tally.finish(commonest.iter().copied());
                tally.likeliest(k, least, &mut best);
                each(&best);
            } else {
                unknown += 1;
                each(&[]);
            }
        }
        (cut, unknown)
    }

    /// For each text, the probabilities for and against each of `labels`, with no visit to the other labels.
    pub fn for_and_against(&self, texts: &[Text], labels: &[u32]) -> Vec<Vec<[f32; 2]>> {
        let mut tally = LabelTally::new(self.weights.table(&self.lexicon, self.shape.multi_label));
        let of_text = |rows| {
            tally.add(rows);
            tally.finish(labels.iter().copied());
            labels.iter().map(|&label| tally.for_and_against(label)).collect()
        };
        self.lexicon.encode(texts, &self.shape).0.iter().map(of_text).collect()
    }

    /// Each label has a fixed vector of random signs. A text's vector is the sum of its likeliest labels' vectors, each
    /// times the root of its probability. Returns how many texts were cut.
    pub fn write_vectors(&self, texts: &[Text], vectors: &mut [f32]) -> usize {
        vectors.fill(0.0);
        let mut vectors = vectors.chunks_mut(VECTOR_DIM);
        let write = |best: &[LabelProbability]| {
            let vector = vectors.next().unwrap_or_default();
            for found in best {
                let signs = xxh3_128(&found.label.to_le_bytes());
                let size = (found.probability / VECTOR_DIM as f32).sqrt();
                for (bit, value) in vector.iter_mut().enumerate() {
                    *value += if signs >> bit & 1 == 1 { size } else { -size };
                }
            }
        };
        self.predict(texts, VECTOR_LABELS, 0.0, write).0
    }

    fn by_prior(&self) -> &[u32] {
        self.by_prior.get_or_init(|| {
            let priors = self.priors();
            let mut labels = Vec::from_iter(0..priors.len() as u32);
            labels.sort_by(|&a, &b| priors[b as usize].total_cmp(&priors[a as usize]));
            labels
        })
    }

    pub fn write(&self, labels: &[String], place: Destination) -> Result<()> {
        let Lexicon { splitter, pairs, ngrams, words, .. } = &self.lexicon;
        let SparseWeights { starts, entries, scales, priors } = &self.weights;
        let word_list = word_list(words);
        let tensors = vec![
            Tensor::list("pairs", pairs),
            Tensor::list("ngrams", ngrams),
            Tensor::list("word_list", &word_list),
            Tensor::list("row_starts", starts),
            Tensor::list(ENTRIES, entries),
            Tensor::list("priors", priors),
        ];
        let details = SparseDetails {
            tokenizer: StoredTokenizer::new(splitter.tokenizer, splitter.is_imported),
            labels: labels.into(),
            network: self.shape.clone(),
            scales: *scales,
            thresholds: self.thresholds.clone(),
            label_type: self.label_type.clone(),
        };
        let needs = Needs::NONE.version_if(5, true).segmenter_if(splitter.tokenizer.has_dictionary());
        container::save(place, KIND, needs, &details, tensors)
    }

    /// The model, and its labels.
    pub fn read(file: &Container) -> Result<(Self, Vec<String>)> {
        let SparseDetails { tokenizer, labels, network: shape, scales, thresholds, label_type } =
            file.details()?;
        let priors = file.floats("priors", &[labels.len()])?.to_vec();
        let fits = !labels.is_empty()
            && labels.is_sorted_by(|a, b| a < b)
            && scales.iter().chain(&priors).all(|value| (LEAST..=MOST).contains(value))
            && thresholds.as_ref().map(|thresholds| thresholds.each.len())
                == shape.multi_label.then_some(labels.len());
        if !fits || shape.check(labels.len()).is_err() {
            return Err(file.damaged("its labels or its settings are impossible"));
        }
        let splitter = WordSplitter {
            tokenizer: tokenizer.tokenizer(),
            is_imported: tokenizer.is_imported(),
            pretrained: None,
        };
        let pairs = file.array("pairs")?.to_vec();
        let lexicon = Lexicon::new(splitter, pairs, file.array("ngrams")?.to_vec(), read_word_list(file)?);
        let starts = file.array::<u32>("row_starts")?;
        let entries = file.array::<u32>(ENTRIES)?;
        if starts.len() != lexicon.rows() + 1
            || !starts.is_sorted()
            || starts[lexicon.rows()] as usize != entries.len()
        {
            return Err(file.misshapen("row_starts"));
        }
        if !entries.iter().all(|&entry| label_of(entry) < labels.len() && entry as u8 > 0) {
            return Err(file.damaged("one of its weights is impossible"));
        }
        let weights = SparseWeights { starts, entries, scales, priors };
        Ok((Self { shape, lexicon, weights, thresholds, label_type, by_prior: OnceLock::new() }, labels))
    }
}
