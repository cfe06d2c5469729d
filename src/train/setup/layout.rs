//! Which rows the weights have, and all else that stays the same while they change.
//!
//! The input rows are the words', the n-gram buckets', and then either the documents' and the labels', or the position
//! weights. The output rows are the words' under negative sampling, and then the Huffman tree's nodes'.

use std::sync::Arc;

use serde_json::{Value, json};

use super::settings::Settings;
use super::small_corpora;
use super::stability::stable_rate;
use super::subwords::SubwordIndex;
use super::tables::SamplingTables;
use crate::base::error::Result;
use crate::base::run::Run;
use crate::engines::aggregate::Job;
use crate::models::{Embeddings, Metadata};
use crate::text::vocab::Vocabulary;
use crate::text::vocab::ids::WordIds;
use crate::text::vocab::phrases::table::PhraseTable;
use crate::train::run::schedule::Spans;
use crate::train::sources::documents::{DocumentIndex, DocumentList};
use crate::train::sources::sequences::Drawn;
use crate::train::sources::word_ids::Input;

pub(crate) struct Layout {
    pub settings: Settings,
    /// The settings that the corpus's size has changed, as flags.
    pub chosen: Vec<String>,
    pub vocabulary: Vocabulary,
    pub ids: WordIds,
    /// The sequences of items or nodes, which are drawn anew for each batch. `ids` is then empty.
    pub drawn: Option<Drawn>,
    /// How many tokens were read, before any was dropped.
    pub tokens: u64,
    pub has_holdout: bool,
    /// The ids to train on, cut into aggregates.
    pub spans: Spans,
    pub subwords: Option<SubwordIndex>,
    pub documents: Option<DocumentIndex>,
    pub input_rows: usize,
    /// The learning rate at the start: that of the settings, unless the corpus cannot bear it.
    pub lr: f64,
    /// The model that training starts from.
    pub init: Option<Arc<Embeddings>>,
    /// Under `--freeze`, whether each input row is a part of one of `init`'s vectors.
    frozen: Vec<bool>,
    tables: SamplingTables,
    pub metadata: Metadata,
    pub phrases: Option<Arc<PhraseTable>>,
}

impl Layout {
    pub fn new(
        input: Input,
        mut settings: Settings,
        mut metadata: Metadata,
        init: Option<Arc<Embeddings>>,
        run: &Run,
    ) -> Result<Self> {
        let Input { vocabulary, ids, tokens, has_holdout, phrases, documents, drawn } = input;
        let Vocabulary { words, counts, corpus_counts } = &vocabulary;
        let is_imported = init.as_ref().is_some_and(|model| model.counts().is_none());
        let all_counts = (!is_imported).then_some(&counts[..]);
        let new_documents = documents.as_ref().filter(|_| init.is_none()).map(DocumentList::len);
        let chosen = small_corpora::adjust(&mut settings, corpus_counts, all_counts, new_documents);
        if let (Some(Value::Object(stored)), Value::Object(adjusted)) =
            (&mut metadata.training, json!(settings))
        {
            stored.extend(adjusted);
        }
        let index =
            |ngrams| run.pool.install(|| SubwordIndex::new(ngrams, words, init.as_deref(), settings.dim));
        let subwords = settings.ngrams().map(index).transpose()?;
        let word_rows = words.len() + subwords.as_ref().map_or(0, |index| index.buckets.len());
        let (documents, spans) = match documents {
            Some(list) => {
                list.index(&ids.all()[..ids.trained], word_rows).map(|(index, spans)| (Some(index), spans))?
            }
            None => {
                (None, drawn.as_ref().map_or(Spans::Plain(0..ids.trained), |drawn| drawn.trained.spans()))
            }
        };
        run.warn(documents.as_ref().and_then(DocumentIndex::warning));
        let input_rows = documents.as_ref().map_or(word_rows, |index| index.label_rows.end)
            + if settings.position_weights { 2 * settings.window as usize } else { 0 };

        let mut frozen = Vec::new();
        if let Some(model) = init.as_deref().filter(|_| settings.freeze) {
            frozen.extend(words.iter().map(|word| model.index(word).is_some()));
            frozen.resize(input_rows, false);
            subwords.iter().for_each(|index| index.freeze(&mut frozen, model));
        }
        let mut tables = match &drawn {
            Some(drawn) => SamplingTables::for_drawn(&settings, counts, corpus_counts, drawn.epoch_ids),
            None => SamplingTables::new(&settings, counts, corpus_counts),
        };
        let phrases = phrases.map(Arc::new);
        run.warn(tables.keep_enough(&settings));
        let job = tables.job(&settings, &ids.all()[..ids.trained]);
        let (lr, warning) =
            stable_rate(&Job { subwords: subwords.as_ref().map(|index| &index.rows), ..job }, settings.lr);
        run.warn(warning);
        Ok(Self {
            lr,
            settings,
            chosen,
            vocabulary,
            ids,
            drawn,
            tokens,
            has_holdout,
            spans,
            subwords,
            documents,
            input_rows,
            init,
            frozen,
            tables,
            metadata,
            phrases,
        })
    }

    pub fn trained_ids(&self) -> &[u32] {
        &self.ids.all()[..self.ids.trained]
    }

    pub fn job(&self) -> Job<'_> {
        Job {
            subwords: self.subwords.as_ref().map(|index| &index.rows),
            positions: self
                .settings
                .position_weights
                .then(|| self.input_rows as u32 - 2 * self.settings.window),
            tags: self.documents.as_ref().map_or(&[], |index| &index.tags),
            frozen: &self.frozen,
            ..self.tables.job(&self.settings, self.ids.all())
        }
    }

    /// The model of `--init` and its row for this word, if the word keeps its vector: it is frozen, or not in the corpus.
    pub fn kept_from_init(&self, word: usize) -> Option<(&Embeddings, usize)> {
        let model = self
            .init
            .as_deref()
            .filter(|_| self.settings.freeze || self.vocabulary.corpus_counts[word] == 0)?;
        Some((model, model.index(&self.vocabulary.words[word])?))
    }
}
