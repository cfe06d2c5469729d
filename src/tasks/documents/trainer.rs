//! The builder of a run on documents.

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::sync::Arc;

use super::model::DocumentModel;
use crate::base::error::{Error, Result};
use crate::base::options::{names, options, setters};
use crate::text::{Document, DocumentFile, Tokenizer};
use crate::train;
use crate::train::{Architecture, Documents, EpochCallback, Settings, Trainer, TrainingText};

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

names!(DocumentArch, "architecture for documents": Dbow = "dbow", Dm = "dm");

options! {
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
    pub struct DocumentTrainer {
        "Learning" {
            /// dbow or dm.
            arch: DocumentArch = DocumentArch::Dbow;
            /// Have DBOW learn word vectors too, by skip-gram, as DM always does. `init` and `subwords` imply it.
            train_words: bool = false;
            /// Learn a vector for each label, which joins the windows of its documents. Otherwise labels are ignored.
            train_labels: bool = false;
        }
    }
    include { trainer: Trainer }
    private { tokenizer: Option<Tokenizer>, holdout: Option<Arc<[Document]>> }
}

impl DocumentTrainer {
    /// DBOW with the settings of `trainer`, but for its `arch` and `holdout`, which are set here. The default is
    /// 20 epochs, and DM has CBOW's learning rate.
    pub fn new(trainer: Trainer) -> Self {
        Self { trainer, ..Self::default() }
    }

    setters! {
        /// How text is cut into tokens. The default is [`Tokenizer::Unicode`], or that of [`init`](Trainer::init).
        tokenizer: Tokenizer;
    }

    /// Documents that are not trained on. After every epoch their vectors are inferred, and their loss reported.
    pub fn holdout(self, documents: impl IntoIterator<Item = Document>) -> Self {
        Self { holdout: Some(documents.into_iter().collect()), ..self }
    }

    /// As [`Trainer::on_epoch`], which it replaces, with the model of the documents so far.
    pub fn on_epoch(
        mut self,
        callback: impl Fn(DocumentModel) -> ControlFlow<()> + Send + Sync + 'static,
    ) -> Self {
        let callback =
            move |model, report| DocumentModel::new("the model", Some(report), model).map(&callback);
        self.trainer.callback = Some(EpochCallback::new(callback));
        self
    }

    /// Trains on documents with distinct ids. The iterator is run once, on this thread.
    pub fn train(&self, documents: impl IntoIterator<Item = Document>) -> Result<DocumentModel> {
        self.run("the corpus".into(), &Vec::new, &mut documents.into_iter().map(Ok))
    }

    /// Trains on the documents of a file.
    pub fn train_file(&self, file: DocumentFile) -> Result<DocumentModel> {
        let name = file.name().into();
        let file = RefCell::new(file);
        self.run(
            name,
            &|| file.borrow().warnings().into(),
            &mut std::iter::from_fn(|| file.borrow_mut().next()),
        )
    }

    fn run(
        &self,
        name: String,
        warnings: &dyn Fn() -> Vec<String>,
        all: &mut dyn Iterator<Item = Result<Document>>,
    ) -> Result<DocumentModel> {
        let documents =
            Documents { name, warnings, all, holdout: self.holdout.as_deref(), tokenizer: self.tokenizer };
        let (model, report) =
            train::train(&self.trainer, self.settings()?, TrainingText::Documents(documents))?;
        DocumentModel::new("the model", Some(report), model)
    }

    pub(crate) fn settings(&self) -> Result<Settings> {
        if self.trainer.holdout.is_some() {
            return Err(Error::setting(
                "held-out documents go to DocumentTrainer::holdout, not to the Trainer's",
            ));
        }
        let is_dbow = match self.trainer.init_document_settings()?.arch {
            Some(stored) if !self.given.contains(&"arch") => stored == Architecture::Dbow,
            _ => self.arch == DocumentArch::Dbow,
        };
        let settings =
            self.trainer.document_settings(if is_dbow { Architecture::Dbow } else { Architecture::Dm })?;
        // Word vectors or n-grams that DBOW is given would otherwise have no part in it.
        let has_words = self.train_words || self.trainer.init.is_some() || settings.subwords.is_some();
        Ok(Settings { train_words: is_dbow && has_words, train_labels: self.train_labels, ..settings })
    }
}
