//! The builder of a run on documents.

use std::str::FromStr;
use std::sync::Arc;

use super::model::DocumentModel;
use crate::corpus::{Document, DocumentFile, Tokenizer};
use crate::error::{Error, Result};
use crate::train::{self, Documents, Method, Text, Trainer};

/// How a document's vector predicts its words. It parses from `dbow` or `dm`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DocumentArch {
    /// Alone (distributed bag of words). Faster, and usually better.
    #[default]
    Dbow,
    /// Averaged with the words of each window (distributed memory).
    Dm,
}

impl FromStr for DocumentArch {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "dbow" => Ok(Self::Dbow),
            "dm" => Ok(Self::Dm),
            _ => Err(Error::setting(format!("{text:?} is no architecture for documents; use dbow or dm"))),
        }
    }
}

/// Learns a vector for each document, as `w2v docs train` does.
///
/// ```
/// use w2v::{Document, DocumentTrainer, Trainer};
///
/// let texts = ["the dog and the cat", "a violin and a piano", "a cat or a dog", "the piano or the violin"];
/// let documents = (0..).zip(texts).map(|(n, text)| Document::new(format!("d{n}"), text));
/// let trainer = Trainer::new().dim(8).min_count(1).sample(0.0).epochs(200).threads(1);
/// let model = DocumentTrainer::new(trainer).train(documents)?;
///
/// assert_eq!(model.documents().get("d0").unwrap().len(), 8);
/// assert_eq!(model.similar_to_text("The piano or the violin?", 1)?[0].word, "d3");
/// # Ok::<(), w2v::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct DocumentTrainer {
    trainer: Trainer,
    arch: DocumentArch,
    train_words: bool,
    train_labels: bool,
    tokenizer: Option<Tokenizer>,
    holdout: Option<Arc<[Document]>>,
}

impl DocumentTrainer {
    /// DBOW with the settings of `trainer`, but for its `arch` and `holdout`, which are set here. The default is
    /// 20 epochs, and DM has CBOW's learning rate.
    pub fn new(trainer: Trainer) -> Self {
        Self { trainer, ..Self::default() }
    }

    /// DBOW, the default, or DM.
    pub fn arch(self, arch: DocumentArch) -> Self {
        Self { arch, ..self }
    }

    /// Has DBOW learn word vectors too, by skip-gram, in the documents' space. DM always does, and so does a
    /// trainer with [`init`](Trainer::init) or [`subwords`](Trainer::subwords).
    pub fn train_words(self, train_words: bool) -> Self {
        Self { train_words, ..self }
    }

    /// Gives each label a vector, which joins the windows of all its documents. Otherwise labels are ignored.
    pub fn train_labels(self, train_labels: bool) -> Self {
        Self { train_labels, ..self }
    }

    /// How text is cut into tokens. The default is [`Tokenizer::Unicode`], or that of [`init`](Trainer::init).
    pub fn tokenizer(self, tokenizer: Tokenizer) -> Self {
        Self { tokenizer: Some(tokenizer), ..self }
    }

    /// Documents that are not trained on. After every epoch their vectors are inferred, and their loss reported.
    pub fn holdout(self, documents: impl IntoIterator<Item = Document>) -> Self {
        Self { holdout: Some(documents.into_iter().collect()), ..self }
    }

    /// Trains on documents with distinct ids. The iterator is run once, on this thread.
    pub fn train(&self, documents: impl IntoIterator<Item = Document>) -> Result<DocumentModel> {
        self.run("the corpus".into(), Vec::new(), &mut documents.into_iter().map(Ok))
    }

    /// Trains on the documents of a file.
    pub fn train_file(&self, mut file: DocumentFile) -> Result<DocumentModel> {
        self.run(file.name().into(), file.warnings().into(), &mut file)
    }

    fn run(
        &self,
        name: String,
        warnings: Vec<String>,
        all: &mut dyn Iterator<Item = Result<Document>>,
    ) -> Result<DocumentModel> {
        let method = match self.arch {
            DocumentArch::Dbow => Method::Dbow,
            DocumentArch::Dm => Method::Dm,
        };
        let trainer = self.trainer.for_documents(method, self.train_words, self.train_labels)?;
        let documents =
            Documents { name, warnings, all, holdout: self.holdout.as_deref(), tokenizer: self.tokenizer };
        let trained = train::train(&trainer, Text::Documents(documents))?;
        DocumentModel::new("the model", Some(trained.report().clone()), trained.into())
    }
}
