//! Word models, document models and their checkpoints as tensors of a `.w2v` file.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::container::{self, Container, Place, Tensor};
use super::embeddings::{Embeddings, norms};
use super::format::Format;
use super::subwords::{SubwordContents, Subwords};
use super::tags::{self, TagContents, Tags};
use super::words::Words;
use crate::corpus::Tokenizer;
use crate::corpus::source::Source;
use crate::error::{Error, Result};
use crate::matrix::{LINE, MAX_DIM, Matrix, View};
use crate::vocab::phrases::table::PhraseTable;
use crate::vocab::subwords::Ngrams;

const WORDS: &str = "words";
const CHECKPOINT: &str = "checkpoint";
pub(super) const DOCUMENTS: &str = "documents";

/// What a model knows about itself.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct About {
    /// Imported vectors have none.
    pub tokenizer: Option<Tokenizer>,
    /// The words are `u64`s in decimal.
    pub integer_ids: bool,
    /// The settings that it was trained with.
    pub training: Option<serde_json::Value>,
    /// How far training has come. It makes the file a checkpoint.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<serde_json::Value>,
}

/// Our part of the file's metadata.
#[derive(Serialize, Deserialize)]
struct Details {
    #[serde(flatten)]
    about: About,
    #[serde(skip_serializing_if = "Option::is_none")]
    subwords: Option<Ngrams>,
}

/// A model that is still being trained, borrowed for a save.
pub(crate) struct Contents<'a> {
    pub words: &'a [String],
    /// One a word, or none at all.
    pub counts: &'a [u64],
    pub about: &'a About,
    pub input: View<'a>,
    /// The rows of negative sampling, one a word.
    pub output: Option<View<'a>>,
    /// The rows of the Huffman tree's nodes, one fewer than the words.
    pub tree: Option<View<'a>>,
}

/// What only some models have.
#[derive(Default)]
pub(crate) struct Extras<'a> {
    /// With these, the input rows are the words' finished vectors, their n-grams averaged in.
    pub subwords: Option<SubwordContents<'a>>,
    pub phrases: Option<&'a PhraseTable>,
    pub tags: Option<TagContents<'a>>,
}

impl Contents<'_> {
    pub fn save(&self, path: &Path, extras: Extras) -> Result<()> {
        let &Self { words, counts, about, input, output, tree } = self;
        Layout {
            words: &Words::new(words)?,
            counts,
            about,
            input,
            norms: &norms(input),
            output,
            tree,
            extras,
        }
        .save(Place::File(path))
    }
}

/// What [`Contents`] and [`Embeddings`] both come to.
struct Layout<'a> {
    words: &'a Words,
    counts: &'a [u64],
    about: &'a About,
    input: View<'a>,
    norms: &'a [f32],
    output: Option<View<'a>>,
    tree: Option<View<'a>>,
    extras: Extras<'a>,
}

impl Layout<'_> {
    fn save(&self, place: Place) -> Result<()> {
        let words = self.words.len();
        debug_assert!(self.input.rows() == words && [0, words].contains(&self.counts.len()));
        debug_assert!(self.output.is_none_or(|rows| rows.rows() == words));
        debug_assert!(self.tree.is_none_or(|rows| rows.rows() + 1 == words));

        let Extras { subwords, phrases, ref tags } = self.extras;
        let word_vectors = tags.as_ref().is_none_or(|tags| tags.word_vectors);
        let mut tensors = Vec::from_iter(word_vectors.then(|| Tensor::matrix("input", self.input)));
        tensors.extend(self.output.map(|rows| Tensor::matrix("output", rows)));
        tensors.extend(self.tree.map(|rows| Tensor::matrix("tree", rows)));
        tensors.extend(subwords.into_iter().flat_map(SubwordContents::tensors));
        tensors.extend(word_vectors.then(|| Tensor::floats("norms", self.norms)));
        tensors.extend((!self.counts.is_empty()).then(|| Tensor::list("counts", self.counts)));
        tensors.extend(self.words.tensors());
        tensors.extend(phrases.map(|table| Tensor::list("phrases", table.text().as_bytes())));
        tensors.extend(tags.iter().flat_map(TagContents::tensors));
        let details = Details { about: self.about.clone(), subwords: subwords.map(|table| table.ngrams) };
        let kind = match (tags, &self.about.progress) {
            (Some(_), _) => DOCUMENTS,
            (None, Some(_)) => CHECKPOINT,
            (None, None) => WORDS,
        };
        container::save(place, kind, &details, tensors)
    }
}

pub(super) fn save(model: &Embeddings, place: Place) -> Result<()> {
    let rows = |values| View::packed(values, model.dim);
    Layout {
        words: &model.words,
        counts: model.counts().unwrap_or_default(),
        about: &model.about,
        input: rows(&model.input),
        norms: &model.norms,
        output: model.output_vectors().map(rows),
        tree: model.tree().map(rows),
        extras: Extras {
            subwords: model.subwords().map(|table| table.contents(model.dim)),
            phrases: model.phrase_table(),
            tags: model.tags.as_deref().map(Tags::contents),
        },
    }
    .save(place)
}

pub(super) fn read(source: Source) -> Result<Embeddings> {
    let file = Container::open(source)?;
    if ![WORDS, CHECKPOINT, DOCUMENTS].contains(&file.kind()) {
        return Err(Error::input(format!(
            "{} holds a model of the kind {:?}, not word vectors; give a file that `w2v train` wrote",
            file.name(),
            file.kind()
        )));
    }
    let words = Words::read(&file)?;
    let first = if file.kind() == DOCUMENTS { tags::DOCUMENTS.0 } else { "input" };
    let (rows, [_, dim]) = (words.len(), file.shape(first)?);
    if rows == 0 || !(1..=MAX_DIM).contains(&dim) {
        return Err(file.misshapen(first));
    }
    let counts = file.has("counts").then(|| file.array("counts")).transpose()?;
    if counts.as_ref().is_some_and(|counts| counts.len() != rows) {
        return Err(file.misshapen("counts"));
    }
    let Details { about, subwords } = file.details()?;
    let optional = |name, rows| file.has(name).then(|| file.floats(name, &[rows, dim])).transpose();
    let tags = (file.kind() == DOCUMENTS).then(|| Tags::read(&file, rows, dim).map(Arc::new)).transpose()?;
    let (input, norms) = if tags.as_ref().is_none_or(|tags| tags.word_vectors) {
        (file.floats("input", &[rows, dim])?, file.floats("norms", &[rows])?)
    } else {
        // Pages that are never written take no memory.
        (Matrix::zeros(rows, dim.next_multiple_of(LINE))?.pack().slice(0..rows * dim), vec![0.0; rows].into())
    };
    let phrases = file.has("phrases").then(|| file.array::<u8>("phrases")).transpose()?;
    Ok(Embeddings {
        counts,
        about,
        tags,
        phrases: phrases.map(|text| Arc::new(PhraseTable::new(String::from_utf8_lossy(&text).into()))),
        output: optional("output", rows)?,
        tree: optional("tree", rows - 1)?,
        subwords: subwords.map(|ngrams| Subwords::read(&file, ngrams, rows, dim)).transpose()?,
        format: Some(Format::W2v),
        file: Some(file),
        ..Embeddings::bare(words, input, norms, dim)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matrix(rows: usize, first: f32) -> Matrix {
        let mut matrix = Matrix::zeros(rows, 2).unwrap();
        (0..rows).for_each(|row| matrix.row_mut(row).copy_from_slice(&[first, row as f32]));
        matrix
    }

    fn save(path: &Path, about: &About, input: &Matrix) -> Result<()> {
        let (words, output, tree) = (["a", "é", "c"].map(String::from), matrix(3, 2.0), matrix(2, 3.0));
        let (input, output, tree) = (input.view(0..3), Some(output.view(0..3)), Some(tree.view(0..2)));
        Contents { words: &words, counts: &[9, 5, 1], about, input, output, tree }
            .save(path, Extras::default())
    }

    #[test]
    fn a_checkpoint_of_padded_rows_opens_as_a_model_and_saves_to_the_same_bytes() {
        let folder = tempfile::tempdir().unwrap();
        let (first, second) = (folder.path().join("first"), folder.path().join("second"));
        let progress = Some(serde_json::json!({"epoch": 2, "loss": 0.1 + 0.2}));
        let about = About { tokenizer: Some(Tokenizer::Unicode), progress, ..About::default() };
        save(&first, &about, &matrix(3, 1.0)).unwrap();

        let model = Embeddings::open(&first).unwrap();
        assert_eq!(model.file.as_ref().unwrap().kind(), "checkpoint");
        assert_eq!(model.about().progress, about.progress);
        assert_eq!(*model.get("E\u{301}").unwrap(), [1.0, 1.0]);
        assert_eq!(model.counts().unwrap(), [9, 5, 1]);
        assert_eq!(model.output_vectors().unwrap(), [2.0, 0.0, 2.0, 1.0, 2.0, 2.0]);
        assert_eq!(model.tree().unwrap(), [3.0, 0.0, 3.0, 1.0]);
        model.save(&second).unwrap();
        assert_eq!(std::fs::read(first).unwrap(), std::fs::read(second).unwrap());
    }

    #[test]
    fn an_unseen_word_is_the_mean_of_the_buckets_that_are_present() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("model");
        let ngrams = Ngrams { min: 3, max: 3, buckets: 2_000_000 };
        let mut buckets = ngrams.of(b"cat");
        buckets.sort();
        let (input, own, rows) = (matrix(1, 1.0), matrix(1, 2.0), matrix(3, 4.0));
        let about = &About { tokenizer: Some(Tokenizer::Unicode), ..About::default() };
        let table =
            SubwordContents { ngrams, buckets: &buckets, rows: rows.view(0..3), own: Some(own.view(0..1)) };
        Contents {
            words: &["cat".into()],
            counts: &[],
            about,
            input: input.view(0..1),
            output: None,
            tree: None,
        }
        .save(&path, Extras { subwords: Some(table), ..Extras::default() })
        .unwrap();

        let model = Embeddings::open(&path).unwrap();
        let row_of = |n: usize| buckets.binary_search(&ngrams.of(b"cat")[n]).unwrap() as f32;
        assert_eq!(*model.get("cat").unwrap(), [1.0, 0.0]);
        // It shares `<ca` and `cat`, and has `ats` and `ts>` to itself.
        assert_eq!(*model.get("Cats").unwrap(), [4.0, (row_of(0) + row_of(1)) / 2.0]);
        assert_eq!(model.get("dog"), None);
        assert_eq!(model.subwords().unwrap().own.as_deref().unwrap(), [2.0, 0.0]);
    }

    #[test]
    fn the_same_contents_give_the_bytes_of_the_version_1_fixture() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("model");
        let training = Some(serde_json::json!({"window": 5}));
        let about = &About { tokenizer: Some(Tokenizer::Unicode), training, ..About::default() };
        let ngrams = Ngrams { min: 3, max: 4, buckets: 5 };
        let [input, output, tree, rows, own] = [1.0, 2.0, 3.0, 4.0, 5.0].map(|first| matrix(3, first));
        let table =
            SubwordContents { ngrams, buckets: &[1, 4], rows: rows.view(0..2), own: Some(own.view(0..3)) };
        let (input, output, tree) = (input.view(0..3), Some(output.view(0..3)), Some(tree.view(0..2)));
        Contents {
            words: &["the", "café", "東京"].map(String::from),
            counts: &[9, 5, 1],
            about,
            input,
            output,
            tree,
        }
        .save(&path, Extras { subwords: Some(table), ..Extras::default() })
        .unwrap();
        assert_eq!(std::fs::read(path).unwrap(), std::fs::read("tests/fixtures/version-1.w2v").unwrap());
    }

    #[test]
    fn a_value_that_is_not_finite_is_never_written() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("model");
        for bad in [f32::NAN, f32::INFINITY] {
            let error = save(&path, &About::default(), &matrix(3, bad)).unwrap_err();
            assert!(error.to_string().contains("not finite"), "{error}");
            assert!(!path.exists());
        }
    }
}
