//! Which rows the weights have, and all else that stays the same while they change.
//!
//! The input rows are the words', the n-gram buckets', the documents' and the labels', in that order. The output rows
//! are the words' under negative sampling, and then the Huffman tree's nodes'.

use std::ops::Range;
use std::sync::Arc;

use super::documents::DocumentIndex;
use super::events::WordRun;
use super::input::Input;
use super::schedule::Spans;
use super::settings::Settings;
use super::subwords::SubwordIndex;
use super::tables::SamplingTables;
use crate::aggregate::Job;
use crate::array::Floats;
use crate::error::Result;
use crate::model::subwords::Subwords;
use crate::model::{DocumentVectors, Embeddings, Metadata, ModelFile, Words};
use crate::vocab::Vocabulary;
use crate::vocab::ids::Ids;
use crate::vocab::phrases::table::PhraseTable;

pub(super) struct Layout {
    pub settings: Settings,
    pub vocabulary: Vocabulary,
    pub ids: Ids,
    /// How many tokens were read, before any was dropped.
    pub tokens: u64,
    pub has_holdout: bool,
    /// The ids to train on, cut into aggregates.
    pub spans: Spans,
    pub subwords: Option<SubwordIndex>,
    pub documents: Option<DocumentIndex>,
    pub input_rows: usize,
    /// The model that training starts from.
    pub init: Option<Arc<Embeddings>>,
    /// Under `--freeze`, whether each input row is a part of one of `init`'s vectors.
    frozen: Vec<bool>,
    tables: SamplingTables,
    metadata: Metadata,
    phrases: Option<Arc<PhraseTable>>,
}

impl Layout {
    pub fn new(
        input: Input,
        settings: Settings,
        metadata: Metadata,
        init: Option<Arc<Embeddings>>,
        run: &WordRun,
    ) -> Result<Self> {
        let Input { vocabulary, ids, tokens, has_holdout, phrases, documents } = input;
        let Vocabulary { words, counts, corpus_counts } = &vocabulary;
        let index =
            |ngrams| run.pool.install(|| SubwordIndex::new(ngrams, words, init.as_deref(), settings.dim));
        let subwords = settings.ngrams().map(index).transpose()?;
        let word_rows = words.len() + subwords.as_ref().map_or(0, |index| index.buckets.len());
        let (documents, spans) = match documents {
            Some(list) => {
                list.index(&ids.all()[..ids.trained], word_rows).map(|(index, spans)| (Some(index), spans))?
            }
            None => (None, Spans::Plain(0..ids.trained)),
        };
        run.warn(documents.as_ref().and_then(DocumentIndex::warning));
        let input_rows = documents.as_ref().map_or(word_rows, |index| index.label_rows.end);

        let mut frozen = Vec::new();
        if let Some(model) = init.as_deref().filter(|_| settings.freeze) {
            frozen.extend(words.iter().map(|word| model.index(word).is_some()));
            frozen.resize(input_rows, false);
            subwords.iter().for_each(|index| index.freeze(&mut frozen, model));
        }
        let (tables, phrases) =
            (SamplingTables::new(&settings, counts, corpus_counts), phrases.map(Arc::new));
        Ok(Self {
            settings,
            vocabulary,
            ids,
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
            tags: self.documents.as_ref().map_or(&[], |index| &index.tags),
            frozen: &self.frozen,
            ..self.tables.job(&self.settings, self.ids.all())
        }
    }

    /// The model that these packed weights make, with no copy of them. With `progress`, it is a checkpoint.
    pub fn model(
        &self,
        input: Floats,
        output: Floats,
        progress: Option<serde_json::Value>,
    ) -> Result<ModelFile> {
        let (Vocabulary { words, counts, corpus_counts }, job, dim) =
            (&self.vocabulary, self.job(), self.settings.dim);
        let rows = |of: &Floats, rows: Range<usize>| of.slice(rows.start * dim..rows.end * dim);
        let own = rows(&input, 0..words.len());
        let vectors = match &self.subwords {
            Some(index) => index.word_vectors(
                &input,
                words,
                self.init.as_deref().filter(|_| self.settings.freeze),
                dim,
            )?,
            None => own.clone(),
        };
        let subwords = self.subwords.as_ref().map(|index| Subwords {
            ngrams: index.ngrams,
            buckets: index.buckets.clone().into(),
            rows: rows(&input, words.len()..words.len() + index.buckets.len()),
            own: progress.is_some().then_some(own),
        });
        let table = |names: &Words, range: &Range<usize>| {
            Embeddings::from_table(names.clone(), rows(&input, range.clone()), dim)
        };
        let documents = self.documents.as_ref().map(|index| {
            Ok(DocumentVectors {
                documents: table(&index.ids, &index.document_rows)?,
                labels: index.labels.as_ref().map(|names| table(names, &index.label_rows)).transpose()?,
                corpus_counts: corpus_counts.clone().into(),
                word_vectors: self.settings.has_word_vectors(),
            })
        });
        let words = Embeddings {
            counts: Some(counts.clone().into()),
            metadata: Metadata { progress, ..self.metadata.clone() },
            output: job.negatives.map(|_| rows(&output, 0..words.len())),
            tree: job.paths.map(|_| rows(&output, job.first_node()..job.output_rows())),
            subwords,
            phrases: self.phrases.clone(),
            ..Embeddings::from_table(Words::new(words)?, vectors, dim)?
        };
        Ok(ModelFile { words, documents: documents.transpose()? })
    }
}
