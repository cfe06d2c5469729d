//! All that follows from the vocabulary and the settings, and stays the same while the weights change.

use std::sync::Arc;

use super::call::Call;
use super::checkpoint::Resumed;
use super::draft::Draft;
use super::pieces::Pieces;
use super::start;
use super::tables::Tables;
use super::tagging::{Register, Tagging};
use crate::aggregate::{Job, Weights};
use crate::error::Result;
use crate::model::{About, Embeddings};
use crate::vocab::Vocabulary;
use crate::vocab::phrases::table::PhraseTable;

/// The input rows are the words', the buckets', the documents' and the labels', in that order.
pub(super) struct Setup {
    pub vocabulary: Vocabulary,
    pub tagging: Option<Tagging>,
    about: About,
    phrases: Option<Arc<PhraseTable>>,
    pieces: Option<Pieces>,
    tables: Tables,
    word_vectors: bool,
    input_rows: usize,
    /// The model whose words are held still, and the input rows that those are made of.
    held_still: Option<Arc<Embeddings>>,
    frozen: Vec<bool>,
}

impl Setup {
    /// `documents` come with the ids that they are trained on.
    pub fn new(
        call: &mut Call,
        about: About,
        vocabulary: Vocabulary,
        phrases: Option<PhraseTable>,
        documents: Option<(Register, &[u32])>,
    ) -> Result<Self> {
        let (settings, init) = (call.settings.clone(), &call.trainer.init);
        let Vocabulary { words, counts, corpus_counts } = &vocabulary;
        let pieces = |ngrams| call.pool.install(|| Pieces::new(ngrams, words, init.as_deref(), settings.dim));
        let pieces = settings.ngrams().map(pieces).transpose()?;
        let word_rows = words.len() + pieces.as_ref().map_or(0, |pieces| pieces.buckets.len());
        let tagging = documents.map(|(register, ids)| register.finish(ids, word_rows)).transpose()?;
        let input_rows = tagging.as_ref().map_or(word_rows, |tagging| tagging.label_rows.end);

        call.report.vocabulary = words.len();
        call.report.documents = tagging.as_ref().map(|tagging| tagging.ids.len());
        let misgivings =
            init.iter().flat_map(|model| start::misgivings(model, words, corpus_counts, &settings));
        misgivings.chain(tagging.as_ref().and_then(Tagging::warning)).for_each(|warning| call.warn(warning));

        let held_still = init.clone().filter(|_| settings.freeze);
        let frozen =
            held_still.as_ref().map(|model| start::frozen(model, words, pieces.as_ref(), input_rows));
        Ok(Self {
            tables: Tables::new(&settings, counts, corpus_counts),
            vocabulary,
            tagging,
            about,
            phrases: phrases.map(Arc::new),
            pieces,
            word_vectors: settings.has_word_vectors(),
            input_rows,
            held_still,
            frozen: frozen.unwrap_or_default(),
        })
    }

    pub fn job<'a>(&'a self, ids: &'a [u32]) -> Job<'a> {
        Job {
            pieces: self.pieces.as_ref().map(|pieces| &pieces.lists),
            tags: self.tagging.as_ref().map_or(&[], |tagging| &tagging.rows),
            frozen: &self.frozen,
            ..self.tables.job(ids)
        }
    }

    /// The weights that training starts from, or goes on from.
    pub fn weights(&self, call: &Call, resumed: Option<&Resumed>) -> Result<Weights> {
        let (job, settings) = (self.job(&[]), &call.settings);
        let mut weights =
            call.pool.install(|| start::random(&job, self.input_rows, settings.dim, settings.seed))?;
        if let Some(model) = resumed.map(|resumed| &resumed.model).or(call.trainer.init.as_deref()) {
            start::take_over(&mut weights, model, &self.vocabulary.words, &job, self.pieces.as_ref());
        }
        if let Some(tagging) = &self.tagging {
            tagging.start(&mut weights.input, resumed.and_then(|resumed| resumed.tags.as_deref()));
        }
        Ok(weights)
    }

    pub fn draft(&self) -> Draft<'_> {
        let (Vocabulary { words, counts, corpus_counts }, job) = (&self.vocabulary, self.job(&[]));
        Draft {
            words,
            counts,
            corpus_counts,
            about: self.about.clone(),
            outputs: job.negatives.map(|_| 0..words.len()),
            nodes: job.paths.map(|_| job.first_node()..job.output_rows()),
            pieces: self.pieces.as_ref(),
            phrases: self.phrases.clone(),
            tagging: self.tagging.as_ref(),
            word_vectors: self.word_vectors,
            frozen: self.held_still.as_deref(),
        }
    }
}
