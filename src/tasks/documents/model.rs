//! A trained document model: its vectors, and searches among them.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use serde::Deserialize;

use crate::base::device::{Device, Gpu};
use crate::base::error::{Error, ErrorKind, Result, check_finite};
use crate::base::memory::{STRING_OVERHEAD, check_memory};
use crate::engines::aggregate::cuda::GpuInferrer;
use crate::models::{
    CompressOptions, Destination, DocumentVectors, Embeddings, Hit, IndexOptions, ModelFile, OpenOptions,
    Query, SearchOptions, Stored, TextEncoder,
};
use crate::text::Document;
use crate::text::input::source::Source;
use crate::text::tokenizer::text::{Text, check_token_lists};
use crate::train::{FrozenModel, Report, Settings, Trainer};

/// The vectors of documents, and all that is needed to infer more. It never changes, so threads can share it.
///
/// [`DocumentTrainer`](crate::DocumentTrainer) makes one.
#[derive(Clone)]
pub struct DocumentModel {
    words: Embeddings,
    vectors: DocumentVectors,
    settings: Settings,
    /// Made at the first inference, so that opening stays quick.
    frozen: Arc<OnceLock<FrozenModel>>,
    on_gpu: Option<Arc<GpuInferrer>>,
    report: Option<Report>,
}

impl DocumentModel {
    pub(crate) fn new(name: &str, report: Option<Report>, model: ModelFile) -> Result<Self> {
        let ModelFile { words, documents: Some(vectors) } = model else {
            return Err(Error::input(format!(
                "{name} holds word vectors and no documents; give a file that `w2v docs train` wrote"
            )));
        };
        let is_sound = |settings: &Settings| {
            Trainer::check_settings(settings).is_ok()
                && settings.arch.has_documents()
                && settings.has_word_vectors() == vectors.word_vectors
                && settings.loss.samples() == words.output.is_some()
                && settings.loss.has_tree() == words.tree.is_some()
        };
        let settings =
            words.metadata.training.as_ref().and_then(|settings| Settings::deserialize(settings).ok());
        let settings = settings
            .filter(is_sound)
            .ok_or_else(|| Error::damaged(name, "its settings do not fit its tensors"))?;
        Ok(Self { words, vectors, settings, frozen: Arc::default(), on_gpu: None, report })
    }

    /// Opens a model or a checkpoint. A plain file is mapped, as by [`Embeddings::open`].
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_path(path)
    }

    /// Writes a `.w2v` file. Whatever happens, `path` holds the whole old file or the whole new one.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.save_as(path)
    }

    /// A small copy, as [`Embeddings::compress`] makes. It keeps every document and word, and the rows that inference needs.
    pub fn compress(&self, options: &CompressOptions) -> Result<Self> {
        let file = ModelFile { words: self.words.clone(), documents: Some(self.vectors.clone()) };
        Self::new("the model", None, file.compress(options)?)
    }

    /// How training went, unless the model came from a file.
    pub fn report(&self) -> Option<&Report> {
        self.report.as_ref()
    }

    /// The trained documents' vectors, in the order of the input, with their ids for words.
    pub fn documents(&self) -> &Embeddings {
        &self.vectors.documents
    }

    /// The labels' vectors, if they were trained.
    pub fn labels(&self) -> Option<&Embeddings> {
        self.vectors.labels.as_ref()
    }

    /// The word vectors, unless DBOW was trained without them.
    pub fn words(&self) -> Option<&Embeddings> {
        self.vectors.word_vectors.then_some(&self.words)
    }

    /// The vector of a trained document.
    pub fn vector(&self, id: &str) -> Result<&[f32]> {
        let documents = self.documents();
        let row = documents.index(id).ok_or_else(|| {
            let first = documents.word(0).unwrap_or_default();
            Error::new(
                ErrorKind::UnknownWord,
                format!("no document has the id {id:?}; the first is {first:?}, and `w2v docs vectors` lists them all"),
            )
        })?;
        let vector = documents.input.lend_row(row, documents.dim);
        check_finite(vector).map(|()| vector)
    }

    /// The `k` documents nearest to a trained one by cosine, without itself. A hit's `word` is its id.
    pub fn similar(&self, id: &str, k: usize) -> Result<Vec<Hit<'_>>> {
        let query = Query::new().plus_vector(self.vector(id)?);
        self.documents().search(&query, &SearchOptions::new().k(k).exclude([id]))
    }

    /// The `k` documents nearest to the vector that is [inferred](Self::infer) for `text`. A text with no known
    /// word finds nothing.
    pub fn similar_to_text(&self, text: &str, k: usize) -> Result<Vec<Hit<'_>>> {
        self.documents().search(&Query::new().plus_vector(self.infer(text)?), &SearchOptions::new().k(k))
    }

    /// The same model with an index of its documents, and of its words if they have vectors. See
    /// [`Embeddings::with_index`].
    pub fn with_index(&self, options: &IndexOptions) -> Result<Self> {
        let file = ModelFile { words: self.words.clone(), documents: Some(self.vectors.clone()) };
        let ModelFile { words, documents } = file.with_index(options)?;
        Ok(Self { words, vectors: documents.expect("indexing keeps the documents"), ..self.clone() })
    }

    /// How many passes inference makes over a document. The default is the epochs of training.
    pub fn inference_epochs(mut self, epochs: u32) -> Result<Self> {
        self.settings.epochs = epochs;
        Trainer::check_settings(&self.settings).map(|()| self)
    }

    /// Moves inference to a device. [`Device::Auto`] takes the CPU, since a GPU first needs a copy of the weights.
    /// A GPU gives the CPU's vectors within rounding.
    pub fn on(self, device: Device) -> Result<Self> {
        let on_gpu = match device {
            Device::Cuda(ordinal) => {
                Some(self.frozen()?.copy_to(&Gpu::open(ordinal)?, &self.settings)?.into())
            }
            _ => None,
        };
        Ok(Self { on_gpu, ..self })
    }

    /// The vector of a text, which is all zeros if it has no known word.
    ///
    /// The model does not change, and with one device and instruction set the same words always give the same bits.
    pub fn infer(&self, text: &str) -> Result<Vec<f32>> {
        Ok(self.infer_batch(&[Document::new("", text)])?.pop().unwrap_or_default())
    }

    /// What [`infer`](Self::infer) gives for each document, on all threads. Ids and labels have no part in it.
    pub fn infer_batch(&self, documents: &[Document]) -> Result<Vec<Vec<f32>>> {
        self.infer_texts(&Vec::from_iter(documents.iter().map(|document| &document.text)))
    }

    pub(crate) fn infer_texts(&self, texts: &[&Text]) -> Result<Vec<Vec<f32>>> {
        let ids_of = |text: &&Text| {
            let tokens = match text {
                Text::Plain(text) => &self.words.tokenize(text),
                Text::Tokens(tokens) if self.words.phrases.is_none() => tokens,
                Text::Tokens(tokens) => &self.words.join_phrases(tokens.clone()),
            };
            let find = self.words.words.finder();
            tokens.iter().filter_map(|token| Some(find(token)? as u32)).collect()
        };
        let count = texts.len();
        let vector_bytes = 4 * self.words.dim() + STRING_OVERHEAD;
        check_memory(&format!("inferring {count} vectors"), count as u128 * vector_bytes as u128)?;
        check_token_lists(texts.iter().copied())?;
        self.frozen()?.infer(texts, ids_of, &self.settings, self.on_gpu.as_deref())
    }

    fn frozen(&self) -> Result<&FrozenModel> {
        if let Some(frozen) = self.frozen.get() {
            return Ok(frozen);
        }
        let counts = self.words.counts().unwrap_or_default();
        let corpus_counts = &*self.vectors.corpus_counts;
        if counts.len() < 2 || corpus_counts.iter().all(|&count| count == 0) {
            return Err(Error::damaged("the model", "its counts are impossible"));
        }
        // Inference would turn a damaged value into a wrong vector, or into NaN.
        self.words.verify()?;
        let frozen = FrozenModel::new(&self.words, counts, corpus_counts, &self.settings)?;
        Ok(self.frozen.get_or_init(|| frozen))
    }
}

/// A text's vector is the one that is [inferred](DocumentModel::infer) for it.
impl TextEncoder for DocumentModel {
    fn dim(&self) -> usize {
        self.words.dim()
    }

    fn embed_into(&self, texts: &[Text], vectors: &mut [f32]) -> Result<usize> {
        let found = self.infer_texts(&Vec::from_iter(texts))?;
        vectors.chunks_mut(self.dim()).zip(found).for_each(|(place, vector)| place.copy_from_slice(&vector));
        Ok(0)
    }
}

impl Stored for DocumentModel {
    fn read(source: Source) -> Result<Self> {
        Self::new(&source.name.clone(), None, OpenOptions::new().read(source)?)
    }

    fn write(&self, place: Destination) -> Result<()> {
        ModelFile { words: self.words.clone(), documents: Some(self.vectors.clone()) }.write(place)
    }
}

impl fmt::Debug for DocumentModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DocumentModel").field("documents", self.documents()).finish_non_exhaustive()
    }
}
