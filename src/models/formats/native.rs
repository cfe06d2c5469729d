//! Word models, document models and their checkpoints as tensors of a `.w2v` file.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::matrix::{LINE, MAX_DIM, Matrix};
use crate::engines::search::codes::Precision;
use crate::engines::search::index::Tuning;
use crate::models::companions::{Blends, Companions};
use crate::models::lookup::documents;
use crate::models::lookup::documents::DocumentVectors;
use crate::models::lookup::embeddings::{Embeddings, Metadata};
use crate::models::lookup::finishing::{Factors, Finishing};
use crate::models::lookup::indexing::{IndexOptions, read_index};
use crate::models::lookup::pooling::{Pooling, PoolingSettings, read_tokenizer, tokenizer_tensor};
use crate::models::lookup::stored_rows::StoredRows;
use crate::models::lookup::subwords::Subwords;
use crate::models::lookup::words::Words;
use crate::models::storage::container;
use crate::models::storage::container::{Container, Destination, Needs, Stored, Tensor};
use crate::models::storage::format::Format;
use crate::text::input::source::Source;
use crate::text::vocab::phrases::table::PhraseTable;
use crate::text::vocab::subwords::Ngrams;

// The kinds of file.
const WORDS: &str = "words";
const CHECKPOINT: &str = "checkpoint";
pub(crate) const DOCUMENTS: &str = "documents";

// What the names of an index's tensors start with.
const INDEX: &str = "index";
const DOCUMENT_INDEX: &str = "document_index";

/// Our part of the file's metadata.
#[derive(Serialize, Deserialize)]
struct ModelDetails {
    #[serde(flatten)]
    metadata: Metadata,
    #[serde(skip_serializing_if = "Option::is_none")]
    subwords: Option<Ngrams>,
    #[serde(skip_serializing_if = "Option::is_none")]
    finishing: Option<Factors>,
    /// Present only in a compressed model, where the shape of the codes does not tell it.
    #[serde(skip_serializing_if = "Option::is_none")]
    dim: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    index: Option<Tuning>,
    #[serde(skip_serializing_if = "Option::is_none")]
    document_index: Option<Tuning>,
    #[serde(skip_serializing_if = "Option::is_none")]
    blends: Option<Blends>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pooling: Option<PoolingSettings>,
}

/// All that a file of word or document vectors holds.
#[derive(Clone)]
pub(crate) struct ModelFile {
    pub words: Embeddings,
    pub documents: Option<DocumentVectors>,
}

impl From<Embeddings> for ModelFile {
    fn from(words: Embeddings) -> Self {
        Self { words, documents: None }
    }
}

impl ModelFile {
    /// The precision of the vectors, if they are compressed.
    pub fn precision(&self) -> Option<Precision> {
        self.documents.as_ref().map_or(&self.words, |vectors| &vectors.documents).precision()
    }

    /// The lowest [`Embeddings::index_recall`] of the documents and the words.
    pub fn index_recall(&self) -> Option<f64> {
        let tables = self.documents.iter().map(|vectors| &vectors.documents).chain([&self.words]);
        tables.filter_map(Embeddings::index_recall).reduce(f64::min)
    }

    /// Indexes the documents, and the words if they have vectors.
    pub fn with_index(mut self, options: &IndexOptions) -> Result<Self> {
        match &self.documents {
            Some(vectors) if !vectors.word_vectors => self.words.verify()?,
            _ => self.words = self.words.with_index(options)?,
        }
        if let Some(vectors) = &mut self.documents {
            vectors.documents = vectors.documents.with_index(options)?;
        }
        Ok(self)
    }
}

impl Stored for ModelFile {
    fn read(source: Source) -> Result<Self> {
        read(source)
    }

    fn write(&self, place: Destination) -> Result<()> {
        let Self { words: model, documents } = self;
        // A fresh checksum would hide any damage for good.
        model.verify()?;
        let word_vectors = documents.as_ref().is_none_or(|documents| documents.word_vectors);
        let mut tensors = if word_vectors { model.input.tensors("input", model.dim) } else { Vec::new() };
        tensors.extend(model.output.iter().flat_map(|rows| rows.tensors("output", model.dim)));
        tensors.extend(model.tree.iter().map(|rows| Tensor::matrix("tree", rows, model.dim)));
        tensors.extend(model.subwords.iter().flat_map(|subwords| subwords.tensors(model.dim)));
        tensors.extend(model.finishing.iter().flat_map(|finishing| finishing.tensors(model.dim)));
        tensors.extend(
            model.position_weights.iter().map(|rows| Tensor::matrix("position_weights", rows, model.dim)),
        );
        tensors.extend(word_vectors.then(|| Tensor::list("norms", &model.norms)));
        tensors.extend(model.counts.iter().map(|counts| Tensor::list("counts", counts)));
        tensors.extend(model.words.tensors());
        tensors.extend(model.phrases.iter().map(|table| Tensor::list("phrases", table.text().as_bytes())));
        let pooling = model.metadata.pooling.as_ref();
        tensors.extend(pooling.map(|pooling| tokenizer_tensor(&pooling.tokenizer)));
        tensors.extend(documents.iter().flat_map(DocumentVectors::tensors));
        tensors.extend(model.companions.iter().flat_map(Companions::tensors));
        // As the last of the 64-bit tensors, the blocks start on a cache line.
        tensors.extend(model.index_tensors(INDEX));
        tensors.extend(documents.iter().flat_map(|vectors| vectors.documents.index_tensors(DOCUMENT_INDEX)));
        let kind = match (documents, &model.metadata.progress) {
            (Some(_), _) => DOCUMENTS,
            (None, Some(_)) => CHECKPOINT,
            (None, None) => WORDS,
        };
        let subwords = model.subwords.as_ref().map(|table| table.ngrams);
        let finishing = model.finishing.as_ref().map(|finishing| finishing.factors);
        let needs_segmenter =
            model.metadata.tokenizer.is_some_and(|tokenizer| tokenizer.needs_segmenter(model.words()));
        // Releases that read up to version 2 take a document model whose counts do not fall for a damaged one.
        let is_unsorted = model.counts().is_some_and(|counts| !counts.is_sorted_by(|a, b| a >= b));
        let dim = self.precision().map(|_| model.dim);
        let tuning_of = |table: &Embeddings| table.search_index.as_ref().map(|index| index.tuning);
        let index = tuning_of(model);
        let document_index = documents.as_ref().and_then(|vectors| tuning_of(&vectors.documents));
        let blends = model.companions.as_ref().map(|companions| companions.blends);
        let needs = Needs::NONE
            .version_if(3, documents.is_some() && is_unsorted)
            .version_if(4, dim.is_some() || index.or(document_index).is_some())
            .version_if(5, pooling.is_some())
            .version_if(5, blends.is_some())
            .segmenter_if(needs_segmenter);
        container::save(
            place,
            kind,
            needs,
            &ModelDetails {
                metadata: model.metadata.clone(),
                subwords,
                finishing,
                dim,
                index,
                document_index,
                blends,
                pooling: pooling.map(|pooling| pooling.settings),
            },
            tensors,
        )
    }
}

fn read(source: Source) -> Result<ModelFile> {
    let file = Container::open(source)?;
    if ![WORDS, CHECKPOINT, DOCUMENTS].contains(&file.kind()) {
        return Err(Error::input(format!(
            "{} holds a model of the kind {:?}, not word vectors; give a file that `w2v train` wrote",
            file.name(),
            file.kind()
        )));
    }
    let words = Words::read(&file)?;
    let first = if file.kind() == DOCUMENTS { documents::DOCUMENTS.0 } else { "input" };
    let rows = words.len();
    let ModelDetails { mut metadata, subwords, finishing, dim, index, document_index, blends, pooling } =
        file.details()?;
    if let Some(settings) = pooling {
        let tokenizer = read_tokenizer(&file)?.ok_or_else(|| file.damaged("it has no tokenizer"))?;
        metadata.pooling = Some(Pooling::new(tokenizer, settings));
    }
    let dim = dim.map_or_else(|| file.shape(first).map(|[_, dim]| dim), Ok)?;
    if rows == 0 || !(1..=MAX_DIM).contains(&dim) {
        return Err(file.misshapen(first));
    }
    let counts = file.has("counts").then(|| file.array("counts")).transpose()?;
    if counts.as_ref().is_some_and(|counts| counts.len() != rows) {
        return Err(file.misshapen("counts"));
    }
    let optional = |name, rows| file.has(name).then(|| file.floats(name, &[rows, dim])).transpose();
    let mut documents =
        (file.kind() == DOCUMENTS).then(|| DocumentVectors::read(&file, rows, dim)).transpose()?;
    if let Some(vectors) = &mut documents {
        vectors.documents.search_index =
            read_index(&file, DOCUMENT_INDEX, document_index, vectors.documents.len(), dim)?;
    }
    let (input, norms) = if documents.as_ref().is_none_or(|documents| documents.word_vectors) {
        (StoredRows::read(&file, "input", rows, dim)?, file.floats("norms", &[rows])?)
    } else {
        // Pages that are never written take no memory.
        let zeros = Matrix::zeros(rows, dim.next_multiple_of(LINE))?.pack().slice(0..rows * dim);
        (zeros.into(), vec![0.0; rows].into())
    };
    let phrases = file.has("phrases").then(|| file.array::<u8>("phrases")).transpose()?;
    let words = Embeddings {
        counts,
        metadata,
        phrases: phrases.map(|text| Arc::new(PhraseTable::new(String::from_utf8_lossy(&text).into()))),
        output: StoredRows::is_in(&file, "output")
            .then(|| StoredRows::read(&file, "output", rows, dim))
            .transpose()?,
        tree: optional("tree", rows - 1)?,
        subwords: subwords.map(|ngrams| Subwords::read(&file, ngrams, rows, dim)).transpose()?,
        finishing: finishing.map(|factors| Finishing::read(&file, factors, rows, dim)).transpose()?,
        position_weights: optional(
            "position_weights",
            file.shape("position_weights").map_or(0, |[rows, _]| rows),
        )?,
        companions: blends.map(|blends| Companions::read(&file, blends, rows)).transpose()?,
        search_index: read_index(&file, INDEX, index, rows, dim)?,
        format: Some(Format::W2v),
        file: Some(file),
        ..Embeddings::bare(words, input, norms, dim)
    };
    Ok(ModelFile { words, documents })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::array::Floats;
    use crate::text::Tokenizer;

    fn rows(count: usize, first: f32) -> Floats {
        (0..count).flat_map(|row| [first, row as f32]).collect::<Vec<_>>().into()
    }

    fn model(words: [&str; 3], metadata: Metadata) -> Embeddings {
        Embeddings {
            counts: Some(vec![9, 5, 1].into()),
            metadata: Metadata { tokenizer: Some(Tokenizer::Unicode.in_version(1)), ..metadata },
            output: Some(rows(3, 2.0).into()),
            tree: Some(rows(2, 3.0)),
            ..Embeddings::new(words, rows(3, 1.0).to_vec(), 2).unwrap()
        }
    }

    fn bytes(model: &Embeddings) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        model.write(Destination::Memory(&mut bytes)).map(|()| bytes)
    }

    fn reopened(model: &Embeddings) -> Embeddings {
        Embeddings::read(Source::of_bytes("model", bytes(model).unwrap()).unwrap()).unwrap()
    }

    #[test]
    fn a_checkpoint_opens_as_a_model_and_saves_to_the_same_bytes() {
        let progress = Some(serde_json::json!({"epoch": 2, "loss": 0.1 + 0.2}));
        let saved = model(["a", "é", "c"], Metadata { progress, ..Metadata::default() });
        let model = reopened(&saved);
        assert_eq!(model.file.as_ref().unwrap().kind(), "checkpoint");
        assert_eq!(model.metadata.progress, saved.metadata.progress);
        assert_eq!(*model.get("E\u{301}").unwrap(), [1.0, 1.0]);
        assert_eq!(model.counts().unwrap(), [9, 5, 1]);
        assert_eq!(model.output_vectors().unwrap(), [2.0, 0.0, 2.0, 1.0, 2.0, 2.0]);
        assert_eq!(model.tree.as_deref().unwrap(), [3.0, 0.0, 3.0, 1.0]);
        assert_eq!(bytes(&model).unwrap(), bytes(&saved).unwrap());
    }

    #[test]
    fn an_unseen_word_is_the_mean_of_the_buckets_that_are_present() {
        let ngrams = Ngrams { min: 3, max: 3, buckets: 2_000_000 };
        let mut buckets = ngrams.of(b"cat");
        buckets.sort();
        let table = Subwords {
            ngrams,
            buckets: buckets.clone().into(),
            rows: rows(3, 4.0).into(),
            own: Some(rows(3, 2.0)),
        };
        let model =
            reopened(&Embeddings { subwords: Some(table), ..model(["cat", "b", "c"], Metadata::default()) });

        let row_of = |n: usize| buckets.binary_search(&ngrams.of(b"cat")[n]).unwrap() as f32;
        assert_eq!(*model.get("cat").unwrap(), [1.0, 0.0]);
        // `Cats` shares `<ca` and `cat`, and has `ats` and `ts>` to itself.
        assert_eq!(*model.get("Cats").unwrap(), [4.0, (row_of(0) + row_of(1)) / 2.0]);
        assert_eq!(model.get("dog"), None);
        assert_eq!(*model.subwords.unwrap().own.unwrap(), *rows(3, 2.0));
    }

    #[test]
    fn the_same_contents_give_the_bytes_of_the_version_1_fixture() {
        let metadata = Metadata { training: Some(serde_json::json!({"window": 5})), ..Metadata::default() };
        let ngrams = Ngrams { min: 3, max: 4, buckets: 5 };
        let table = Subwords {
            ngrams,
            buckets: vec![1, 4].into(),
            rows: rows(2, 4.0).into(),
            own: Some(rows(3, 5.0)),
        };
        let model = Embeddings { subwords: Some(table), ..model(["the", "café", "東京"], metadata) };
        assert_eq!(bytes(&model).unwrap(), std::fs::read("tests/fixtures/version-1.w2v").unwrap());
    }

    #[test]
    fn a_value_that_is_not_finite_is_never_written() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("model");
        for bad in [f32::NAN, f32::INFINITY] {
            let model =
                Embeddings { input: rows(3, bad).into(), ..model(["a", "b", "c"], Metadata::default()) };
            let error = model.save(&path).unwrap_err();
            assert!(error.to_string().contains("not finite"), "{error}");
            assert!(!path.exists());
        }
    }
}
