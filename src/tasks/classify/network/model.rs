//! A classifier that w2v trained: its words, its network, and its part of a `.w2v` file.

use serde::{Deserialize, Serialize};

use super::architecture::NetworkShape;
use super::layers::TextNetwork;
use super::lexicon::{FIRST, Lexicon};
use super::splitter::WordSplitter;
use crate::base::device::Queue;
use crate::base::error::{Error, Result};
use crate::base::memory::check_memory;
use crate::engines::algebra::lanes;
use crate::engines::nn::{Activation, Batch, Ids, Layer, Pass, Random, Softmax};
use crate::models::lookup::pooling::{read_tokenizer, tokenizer_tensor};
use crate::models::lookup::words::Words;
use crate::models::storage::container;
use crate::models::storage::container::{Container, Destination, Needs, Tensor};
use crate::models::storage::quantised::Quantised;
use crate::tasks::classify::training::thresholds::Thresholds;
use crate::tasks::parameters;
use crate::text::tokenizer::stored::StoredTokenizer;
use crate::text::tokenizer::text::Text;

pub(crate) const KIND: &str = "classifier";

/// Ends each word in a quantised file. No UTF-8 text holds it.
const END_OF_WORD: u8 = 0xff;

pub(crate) struct NetworkModel {
    pub shape: NetworkShape,
    pub lexicon: Lexicon,
    pub network: TextNetwork,
    /// A multi-label classifier has them.
    pub thresholds: Option<Thresholds>,
    /// What the file stores in place of the network's table, which is this decoded.
    pub quantised: Option<Quantised>,
    /// What Python's labels were, unless they were strings: `int`, `float` or `bool`.
    pub label_type: Option<String>,
    /// How many training examples had each label. Multi-label classifiers and older files have none.
    pub label_counts: Option<Vec<usize>>,
}

/// What a network makes of some texts.
pub(crate) struct Probabilities {
    /// A row for each text.
    pub rows: Batch,
    /// Whether each text has a known word, pair or n-gram. The row of any other text means nothing.
    pub is_known: Vec<bool>,
    /// How many texts were cut at `max_words`.
    pub cut: usize,
}

/// Our part of the file's metadata.
#[derive(Serialize, Deserialize)]
struct ClassifierDetails {
    #[serde(flatten)]
    tokenizer: StoredTokenizer,
    labels: Vec<String>,
    network: NetworkShape,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    thresholds: Option<Thresholds>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    quantised: Option<QuantisedSizes>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    label_type: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    label_counts: Option<Vec<usize>>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct QuantisedSizes {
    words: usize,
    /// How many values one code stands for.
    part: usize,
}

impl NetworkModel {
    /// The labels' probabilities for each text. There must be at least one text.
    pub fn probabilities<'a>(&self, texts: impl IntoIterator<Item = &'a Text>) -> Result<Probabilities> {
        let (texts, cut) = self.lexicon.encode(texts, &self.shape);
        let is_known = texts.iter().map(|rows| rows.iter().any(|&row| row >= FIRST)).collect();
        let last: &dyn Layer = if self.shape.multi_label { &Activation::Sigmoid } else { &Softmax };
        let finish = |logits| last.forward(logits, &mut Pass::inference());
        let probabilities = match self.shape.is_linear {
            true => finish(self.linear_logits(&texts)),
            false => self.network.infer(&texts, finish),
        };
        self.network.queue().map_or(Ok(()), Queue::check)?;
        match probabilities.values().iter().any(|value| value.is_nan()) {
            true => Err(Error::input(
                "the classifier's weights are damaged; restore its file from a copy, or train it again",
            )),
            false => Ok(Probabilities { rows: probabilities, is_known, cut }),
        }
    }

    /// The network divides by the root of all of a text's rows, which this corrects.
    fn linear_logits(&self, texts: &Ids) -> Batch {
        let mut logits = self.network.logits(texts);
        let width = logits.width();
        for (logits, text) in logits.values_mut().chunks_exact_mut(width).zip(texts.iter()) {
            lanes::scale(logits, (text.len() as f32 / self.lexicon.linear_length(text)).sqrt());
        }
        logits
    }

    /// How many bytes a word takes in a quantised file, beside its row.
    pub fn bytes_of_word(word: &str) -> usize {
        word.len() + 1
    }

    pub fn write(&self, labels: &[String], place: Destination) -> Result<()> {
        let Lexicon { splitter, pairs, ngrams, words, .. } = &self.lexicon;
        let shape = &self.shape;
        let mut tensors = parameters::tensors(&self.network);
        let word_list = self.quantised.as_ref().map_or_else(Vec::new, |_| word_list(words));
        match &self.quantised {
            None => tensors.extend(words.tensors()),
            // An index of the words would take more room than their rows.
            Some(table) => {
                tensors[0] = Tensor::matrix("0.table", &[], shape.dim);
                tensors.extend(table.tensors().into_iter().chain([Tensor::list("word_list", &word_list)]));
            }
        }
        tensors.push(Tensor::list("pairs", pairs));
        tensors.extend(splitter.pretrained.as_deref().map(tokenizer_tensor));
        tensors.extend(shape.subwords.map(|_| Tensor::list("ngrams", ngrams)));
        let details = ClassifierDetails {
            tokenizer: StoredTokenizer::new(splitter.tokenizer, splitter.is_imported),
            labels: labels.into(),
            network: shape.clone(),
            thresholds: self.thresholds.clone(),
            quantised: self
                .quantised
                .as_ref()
                .map(|table| QuantisedSizes { words: words.len(), part: table.part }),
            label_type: self.label_type.clone(),
            label_counts: self.label_counts.clone(),
        };
        let needs_version_2 =
            shape.subwords.is_some() || shape.multi_label || shape.binary_counts || self.quantised.is_some();
        let needs = Needs::NONE
            .version_if(2, needs_version_2)
            .version_if(5, splitter.pretrained.is_some() || shape.is_linear)
            .segmenter_if(splitter.tokenizer.has_dictionary());
        container::save(place, KIND, needs, &details, tensors)
    }

    /// The model, and its labels.
    pub fn read(file: &Container) -> Result<(Self, Vec<String>)> {
        let ClassifierDetails {
            tokenizer,
            labels,
            network: shape,
            thresholds,
            quantised,
            label_type,
            label_counts,
        } = file.details()?;
        let fits = labels.len() >= if shape.multi_label { 1 } else { 2 }
            && (!shape.is_linear || shape.features() == labels.len())
            && labels.is_sorted_by(|a, b| a < b)
            && label_counts.as_ref().is_none_or(|counts| counts.len() == labels.len())
            && thresholds.as_ref().map(|thresholds| thresholds.each.len())
                == shape.multi_label.then_some(labels.len());
        if !fits || shape.check(labels.len()).is_err() {
            return Err(file.damaged("its labels or its network's sizes are impossible"));
        }
        let words = match quantised {
            None => Words::read(file)?,
            Some(_) => read_word_list(file)?,
        };
        let pairs = file.array("pairs")?.to_vec();
        let ngrams = shape.subwords.map(|_| file.array("ngrams")).transpose()?;
        let splitter = WordSplitter {
            tokenizer: tokenizer.tokenizer(),
            is_imported: tokenizer.is_imported(),
            pretrained: read_tokenizer(file)?,
        };
        let lexicon =
            Lexicon::new(splitter, pairs, ngrams.map_or_else(Vec::new, |hashes| hashes.to_vec()), words);
        let mut network = TextNetwork::new(&shape, &lexicon, Vec::new(), labels.len(), &mut Random::new(0));
        parameters::load(&mut network, file)?;
        let quantised = quantised
            .map(|sizes| Quantised::read(file, lexicon.rows(), shape.dim, sizes.part))
            .transpose()?;
        if let Some(table) = &quantised {
            check_memory("decoding the classifier", 4 * lexicon.rows() as u128 * shape.dim as u128)?;
            network.set_table(table.decode(), &lexicon);
        }
        if network.embedding.table.rows() != lexicon.rows() {
            return Err(file.misshapen("0.table"));
        }
        Ok((Self { shape, lexicon, network, thresholds, quantised, label_type, label_counts }, labels))
    }
}

/// The tensor `word_list`, which is smaller than an index of the words.
pub(crate) fn word_list(words: &Words) -> Vec<u8> {
    (0..words.len()).flat_map(|word| words.get(word).bytes().chain([END_OF_WORD])).collect()
}

pub(crate) fn read_word_list(file: &Container) -> Result<Words> {
    let list = file.array::<u8>("word_list")?;
    let words = list.split_inclusive(|&byte| byte == END_OF_WORD);
    Words::new(words.map(|word| String::from_utf8_lossy(&word[..word.len() - 1])))
        .map_err(|_| file.misshapen("word_list"))
}
