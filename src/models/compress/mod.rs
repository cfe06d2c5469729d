//! Makes a model small: leaves out what only training needs, and stores the other rows in fewer bits.

pub(crate) mod budget;
mod fitting;

use super::lookup::finishing::Finishing;
use super::lookup::subwords::Subwords;
use super::{DocumentVectors, Embeddings, IndexOptions, Metadata, ModelFile, Words};
use crate::base::error::{Error, Result};
use crate::base::flags::TOP_WORDS;
use crate::base::options::setters;
use crate::engines::search::codes::Precision;
use crate::engines::search::index::SearchIndex;
use crate::models::lookup::stored_rows::StoredRows;

/// What [`Embeddings::compress`] makes. The default is every word and n-gram, at [`Precision::Int8`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct CompressOptions {
    pub(crate) precision: Option<Precision>,
    max_size: Option<u64>,
    top_words: Option<usize>,
}

impl CompressOptions {
    /// The default options.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// The precision of every row. Without it, [`max_size`](Self::max_size) may choose 4 bits.
        precision: impl Into<Option<Precision>>;
        /// The most bytes that the saved file may take. To fit, the n-grams that matter least are left out, and then
        /// the rarest words.
        max_size: impl Into<Option<u64>>;
        /// Keeps only so many of the commonest words, or of the first where the model has no counts.
        top_words: impl Into<Option<usize>>;
    }

    /// The precision that was asked for, or else a byte, unless `rows` already take less.
    fn precision_for(&self, rows: &StoredRows) -> Precision {
        self.precision.or(rows.precision().filter(|&theirs| theirs == Precision::Int4)).unwrap_or_default()
    }
}

impl Embeddings {
    /// A small copy that is looked up and searched as it is stored. Its results are exact for its rounded vectors.
    ///
    /// It keeps the tokenizer, the phrases, the counts and the n-grams. It leaves out the
    /// [output vectors](Self::output_vectors), unless it is a model of items, which recommends by them.
    /// An [index](Self::with_index) is built again for the rounded vectors, and is left out under a size limit.
    ///
    /// ```
    /// # fn main() -> w2v::Result<()> {
    /// let embeddings = w2v::Embeddings::new(["king", "queen", "apple"], vec![0.9, 0.1, 0.8, 0.2, 0.0, 1.0], 2)?;
    /// let small = embeddings.compress(&w2v::CompressOptions::new())?;
    /// assert_eq!(small.precision(), Some(w2v::Precision::Int8));
    /// assert_eq!(small.similar("king", 1)?[0].word, "queen");
    /// # Ok(()) }
    /// ```
    pub fn compress(&self, options: &CompressOptions) -> Result<Self> {
        ModelFile::from(self.clone()).compress(options).map(|file| file.words)
    }

    /// Whether [`compress`](Self::compress) has left out the input and output rows that training made.
    pub(crate) fn has_left_out_training_rows(&self) -> bool {
        self.precision().is_some()
            && self.metadata.training.is_some()
            && self.output.is_none()
            && self.tree.is_none()
    }

    /// The error for `rows` that the model lacks. Unless it is compressed, the message goes on with `otherwise`.
    pub(crate) fn lacks(&self, rows: &str, otherwise: &str) -> Error {
        Error::input(match self.precision() {
            Some(_) => format!(
                "the model is compressed, and has no {rows}; give the model that it was made from, if that has them"
            ),
            None => format!("the model has no {rows}{otherwise}"),
        })
    }
}

/// What a compressed model is made of.
struct CompressionPlan {
    /// The rows of the words that stay, in rising order.
    words: Vec<usize>,
    /// The rows of the n-grams that stay, in rising order.
    ngrams: Vec<usize>,
    precision: Precision,
    ngram_precision: Precision,
}

/// The rows that a model needs beside its vectors: to recommend items, or to infer the vectors of documents.
struct ScoringRows<'a> {
    output: Option<&'a StoredRows>,
    /// With the input rows as they were trained.
    finishing: Option<&'a Finishing>,
}

impl ModelFile {
    pub fn compress(&self, options: &CompressOptions) -> Result<Self> {
        let model = &self.words;
        let words = options.top_words.map_or(model.len(), |top| top.min(model.len()));
        if words == 0 {
            return Err(Error::setting(format!("{} leaves no word; give 1 or more", TOP_WORDS.to(0))));
        }
        if self.documents.is_some() && words < model.len() {
            return Err(Error::setting(format!(
                "a model of documents needs all its words to infer vectors as it was trained; leave out {TOP_WORDS}"
            )));
        }
        // A fresh checksum would hide any damage for good.
        model.verify()?;
        let vectors = self.documents.as_ref().map_or(model, |vectors| &vectors.documents);
        let ngrams = model.subwords.as_ref();
        let is_common = model.is_among_commonest(words);
        let selection = CompressionPlan {
            words: (0..model.len()).filter(|&row| is_common(row)).collect(),
            ngrams: (0..ngrams.map_or(0, |table| table.buckets.len())).collect(),
            precision: options.precision_for(&vectors.input),
            ngram_precision: options.precision_for(ngrams.map_or(&vectors.input, |table| &table.rows)),
        };
        match options.max_size {
            Some(most) => self.build(&fitting::fit(self, selection, most, options.precision.is_none())?),
            None => match &vectors.search_index {
                Some(SearchIndex { tuning, .. }) => self
                    .build(&selection)?
                    .with_index(&IndexOptions::new().recall(tuning.recall).seed(tuning.seed)),
                None => self.build(&selection),
            },
        }
    }

    fn scoring_rows(&self) -> ScoringRows<'_> {
        let model = &self.words;
        let setting = |name| model.metadata.training.as_ref().and_then(|settings| settings.get(name));
        let is_items = setting("sequences").is_some();
        let is_documents = self.documents.is_some();
        // Under DBOW, inference needs no input rows. It does need a checkpoint's scale, which is stored with them.
        let infers_from_input =
            setting("arch").is_some_and(|arch| arch == "dm") || model.pending_scale() != 1.0;
        ScoringRows {
            output: model.output.as_ref().filter(|_| is_items || is_documents),
            finishing: model.finishing.as_ref().filter(|_| is_items || is_documents && infers_from_input),
        }
    }

    fn build(&self, selection: &CompressionPlan) -> Result<Self> {
        let model = &self.words;
        let dim = model.dim;
        let chosen = |rows: &StoredRows| rows.select(&selection.words, Some(selection.precision), dim);
        let words = Words::new(selection.words.iter().map(|&row| model.words.get(row)))?;
        let vectors = match &self.documents {
            Some(documents) if !documents.word_vectors => {
                Embeddings::bare(words, model.input.clone(), model.norms.clone(), dim)
            }
            _ => Embeddings::from_table(words, chosen(&model.input)?, dim)?,
        };
        let ScoringRows { output, finishing } = self.scoring_rows();
        let dropped_finishing = model.finishing.as_ref().filter(|_| finishing.is_none());
        let subwords =
            model.subwords.as_ref().map(|table| chosen_ngrams(table, selection, dropped_finishing, dim));
        let finishing =
            finishing.map(|whole| chosen(&whole.input).map(|input| Finishing { input, ..whole.clone() }));
        let words = Embeddings {
            counts: model
                .counts()
                .map(|counts| Vec::from_iter(selection.words.iter().map(|&row| counts[row])).into()),
            metadata: Metadata { progress: None, ..model.metadata.clone() },
            output: output.map(chosen).transpose()?,
            tree: model.tree.clone().filter(|_| self.documents.is_some()),
            subwords: subwords.transpose()?,
            finishing: finishing.transpose()?,
            position_weights: model.position_weights.clone().filter(|_| self.documents.is_some()),
            phrases: model.phrases.clone(),
            companions: model.companions.as_ref().map(|companions| companions.select(&selection.words)),
            ..vectors
        };

        let whole = |table: &Embeddings| {
            let rows = table.input.select(&Vec::from_iter(0..table.len()), Some(selection.precision), dim)?;
            Embeddings::from_table(table.words.clone(), rows, dim)
        };
        let documents = self.documents.as_ref().map(|vectors| {
            let labels = vectors.labels.as_ref().map(whole).transpose()?;
            whole(&vectors.documents).map(|documents| DocumentVectors {
                documents,
                labels,
                ..vectors.clone()
            })
        });
        Ok(Self { words, documents: documents.transpose()? })
    }
}

/// The n-grams of the selection. A `finishing` that the model will not keep is applied to their rows, which gives every mean
/// of rows what it would have given that mean.
fn chosen_ngrams(
    table: &Subwords,
    selection: &CompressionPlan,
    finishing: Option<&Finishing>,
    dim: usize,
) -> Result<Subwords> {
    let precision = Some(selection.ngram_precision);
    let rows = match finishing {
        None => table.rows.select(&selection.ngrams, precision, dim)?,
        Some(finishing) => StoredRows::compute(precision, selection.ngrams.len(), dim, |row, values| {
            table.rows.copy_row(selection.ngrams[row], values);
            finishing.apply(values, None);
        })?,
    };
    let all = &*table.buckets;
    let buckets = Vec::from_iter(selection.ngrams.iter().map(|&row| all[row])).into();
    Ok(Subwords { ngrams: table.ngrams, buckets, rows, own: None })
}
