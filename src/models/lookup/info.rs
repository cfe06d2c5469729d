//! What `w2v info` says about a model.

use serde::Serialize;

use super::embeddings::Embeddings;
use super::pooling::PoolingSettings;
use crate::models::companions::Blends;
use crate::models::formats::native::ModelFile;
use crate::models::storage::container::Container;
use crate::text::Tokenizer;

/// The facts, in the order in which they are shown. What does not apply is null.
#[derive(Serialize)]
struct Info<'a> {
    words: usize,
    dim: usize,
    format: Option<String>,
    format_version: Option<u64>,
    kind: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    precision: Option<String>,
    #[serde(flatten, with = "crate::text::tokenizer::stored")]
    tokenizer: Option<Tokenizer>,
    #[serde(flatten)]
    pooling: Option<PoolingSettings>,
    integer_ids: bool,
    /// The sum of the vocabulary's counts.
    tokens: Option<u64>,
    output_vectors: bool,
    subwords: Option<SubwordFacts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    phrases: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    index: Option<IndexFacts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    blends: Option<Blends>,
    #[serde(flatten)]
    documents: Option<DocumentFacts>,
    training: &'a Option<serde_json::Value>,
    progress: &'a Option<serde_json::Value>,
}

#[derive(Serialize)]
struct SubwordFacts {
    min: u32,
    max: u32,
    buckets: u32,
    stored: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    precision: Option<String>,
}

#[derive(Serialize)]
struct IndexFacts {
    partitions: usize,
    recall: f64,
    reached: f64,
    seed: u64,
}

#[derive(Serialize)]
struct DocumentFacts {
    documents: usize,
    labels: usize,
    word_vectors: bool,
}

/// The facts about a model, as a JSON object.
pub(crate) fn describe(file: &ModelFile) -> impl Serialize {
    let ModelFile { words: model, documents } = file;
    let searched = documents.as_ref().map_or(model, |vectors| &vectors.documents);
    Info {
        words: model.len(),
        dim: model.dim,
        format: model.format.map(|format| format.to_string()),
        format_version: model.file.as_ref().map(Container::version),
        kind: model.file.as_ref().map(Container::kind),
        precision: file.precision().map(|precision| precision.to_string()),
        tokenizer: model.metadata.tokenizer,
        pooling: model.metadata.pooling.as_ref().map(|pooling| pooling.settings),
        integer_ids: model.metadata.integer_ids,
        tokens: model.counts().map(|counts| counts.iter().copied().fold(0, u64::saturating_add)),
        output_vectors: model.output.is_some(),
        subwords: model.subwords.as_ref().map(|table| SubwordFacts {
            min: table.ngrams.min,
            max: table.ngrams.max,
            buckets: table.ngrams.buckets,
            stored: table.buckets.len(),
            precision: table.rows.precision().map(|precision| precision.to_string()),
        }),
        phrases: model.phrases.as_ref().map(|table| table.len()),
        index: searched.search_index.as_ref().map(|index| IndexFacts {
            partitions: index.partitions(),
            recall: index.tuning.recall,
            reached: index.tuning.reached,
            seed: index.tuning.seed,
        }),
        blends: model.companions.as_ref().map(|companions| companions.blends),
        documents: documents.as_ref().map(|vectors| DocumentFacts {
            documents: vectors.documents.len(),
            labels: vectors.labels.as_ref().map_or(0, Embeddings::len),
            word_vectors: vectors.word_vectors,
        }),
        training: &model.metadata.training,
        progress: &model.metadata.progress,
    }
}
