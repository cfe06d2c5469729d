//! Ranking with any model that turns texts into vectors.

use std::fmt;
use std::sync::Arc;

use super::blend::Weight;
use super::data::pairs::Pairs;
use super::data::tokenized::Tokenized;
use super::figures::Scores;
use super::judged::{JudgedQueries, PairVectors};
use super::matcher::{Encoded, Matcher};
use super::shape::Side;
use crate::base::error::Result;
use crate::base::flags::BLEND;
use crate::base::memory::zeros;
use crate::engines::algebra::lanes;
use crate::engines::nn::Batch;
use crate::engines::search::exact;
use crate::models::TextEncoder;
use crate::text::Tokenizer;
use crate::text::tokenizer::text::Text;

/// How many texts are copied for an encoder at once.
const TEXTS_PER_BATCH: usize = 1 << 14;

/// Ranks documents by a blend of BM25 with the cosine of any model's vectors. It needs no training, and clones share the model.
///
/// ```
/// use w2v::matching::{RankOptions, Ranker};
///
/// let words = w2v::Embeddings::new(["shark", "fish", "piano"], vec![1.0, 0.1, 1.0, 0.0, 0.0, 1.0], 2)?;
/// let index = Ranker::new(words).index(&["a piano", "a fish"])?;
/// assert_eq!(index.rank(&["shark"], &RankOptions::new())?.hits[0][0].document, 1);
/// # Ok::<(), w2v::Error>(())
/// ```
#[derive(Clone)]
pub struct Ranker {
    model: Model,
    pub(super) weight: Weight,
}

#[derive(Clone)]
enum Model {
    Towers(Box<Matcher>),
    Encoder(Arc<dyn TextEncoder>),
}

impl From<Matcher> for Ranker {
    /// Queries and documents each pass through their own tower, and the blend is the one that training chose.
    fn from(matcher: Matcher) -> Self {
        Self { weight: Weight::Fixed(matcher.blend_weight), model: Model::Towers(matcher.into()) }
    }
}

impl From<Arc<dyn TextEncoder>> for Ranker {
    fn from(encoder: Arc<dyn TextEncoder>) -> Self {
        Self { model: Model::Encoder(encoder), weight: Weight::ByQueryLength }
    }
}

impl Ranker {
    /// The cosine's share of the blend is 0.2, or for a query of more than ten words 2 over their number.
    pub fn new(model: impl TextEncoder + 'static) -> Self {
        Self::from(Arc::new(model) as Arc<dyn TextEncoder>)
    }

    /// The same model with this share of the blend for every query, from 0 (BM25 alone) to 1.
    pub fn with_blend_weight(self, weight: f32) -> Result<Self> {
        Ok(Self { weight: Weight::fixed(BLEND, weight)?, ..self })
    }

    /// Scores the vectors, BM25 and their blend, as [`Matcher::test`] does.
    pub fn test(&self, pairs: &Pairs) -> Result<Scores> {
        if let (Model::Towers(matcher), Weight::Fixed(weight)) = (&self.model, self.weight) {
            return Matcher::clone(matcher).with_blend_weight(weight)?.test(pairs);
        }
        let words = pairs.tokenize(self.tokenizer())?;
        let queries = self.encode(Side::Query, &pairs.queries.all, &words[0])?;
        let documents = self.encode(Side::Document, &pairs.documents.all, &words[1])?;
        let warnings = [&pairs.warnings[..], &queries.warnings, &documents.warnings].concat();
        let documents = Batch::new(documents.vectors, self.dim());
        let vectors = PairVectors { queries: queries.vectors, documents, queue: None };
        JudgedQueries::new(pairs, words)?.scores(vectors, self.weight, warnings)
    }

    pub(super) fn dim(&self) -> usize {
        match &self.model {
            Model::Towers(matcher) => matcher.dim(),
            Model::Encoder(encoder) => encoder.dim(),
        }
    }

    /// The words that BM25 and the towers read. It fails if a text is empty.
    pub(super) fn tokenize(&self, side: Side, texts: &[impl AsRef<str>]) -> Result<Tokenized> {
        Tokenized::of_side(side, texts, self.tokenizer())
    }

    /// Vectors of length 1, or zeros for a text of which the model knows nothing. `words` are those of the `texts`.
    pub(super) fn encode(&self, side: Side, texts: &[impl AsRef<str>], words: &Tokenized) -> Result<Encoded> {
        let encoder = match &self.model {
            Model::Towers(matcher) => return matcher.encode_words(side, words),
            Model::Encoder(encoder) => encoder,
        };
        let dim = encoder.dim();
        let mut vectors = zeros("the texts' vectors", texts.len(), dim)?;
        let mut cut = 0;
        for (texts, vectors) in texts.chunks(TEXTS_PER_BATCH).zip(vectors.chunks_mut(TEXTS_PER_BATCH * dim)) {
            cut += encoder
                .embed_into(&Vec::from_iter(texts.iter().map(|text| Text::from(text.as_ref()))), vectors)?;
        }
        let mut unknown = 0;
        for vector in vectors.chunks_mut(dim) {
            match exact::length(vector) {
                0.0 => unknown += 1,
                length => lanes::scale(vector, (1.0 / length) as f32),
            }
        }
        let unknown = (side == Side::Document && 2 * unknown > texts.len()).then(|| {
            format!(
                "the model knows no word of {unknown} of the {} documents, so only BM25 finds those; give a model of \
                 their language",
                texts.len()
            )
        });
        let cut = encoder.cut_warning(cut).filter(|_| cut > 0);
        Ok(Encoded { vectors, warnings: cut.into_iter().chain(unknown).collect() })
    }

    fn tokenizer(&self) -> Tokenizer {
        match &self.model {
            Model::Towers(matcher) => matcher.towers.shape.tokenizer,
            Model::Encoder(_) => Tokenizer::Unicode,
        }
    }
}

impl fmt::Debug for Ranker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ranker")
            .field("dim", &self.dim())
            .field("weight", &self.weight)
            .finish_non_exhaustive()
    }
}
