//! Word models and checkpoints as tensors of a `.w2v` file.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::container::{self, Container, Tensor};
use super::embeddings::{Embeddings, norms};
use super::format::Format;
use super::subwords::{SubwordContents, Subwords};
use super::words::Words;
use crate::corpus::Tokenizer;
use crate::corpus::source::Source;
use crate::error::{Error, Result};
use crate::matrix::{MAX_DIM, View};
use crate::vocab::subwords::Ngrams;

const WORDS: &str = "words";
const CHECKPOINT: &str = "checkpoint";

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

impl Contents<'_> {
    /// With `subwords`, `input` holds the words' finished vectors, their n-grams averaged in.
    pub fn save(&self, path: &Path, subwords: Option<SubwordContents>) -> Result<()> {
        let &Self { words, counts, about, input, output, tree } = self;
        Layout {
            words: &Words::new(words)?,
            counts,
            about,
            input,
            norms: &norms(input),
            output,
            tree,
            subwords,
        }
        .save(path)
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
    subwords: Option<SubwordContents<'a>>,
}

impl Layout<'_> {
    fn save(&self, path: &Path) -> Result<()> {
        let words = self.words.len();
        debug_assert!(self.input.rows() == words && [0, words].contains(&self.counts.len()));
        debug_assert!(self.output.is_none_or(|rows| rows.rows() == words));
        debug_assert!(self.tree.is_none_or(|rows| rows.rows() + 1 == words));

        let mut tensors = vec![Tensor::matrix("input", self.input)];
        tensors.extend(self.output.map(|rows| Tensor::matrix("output", rows)));
        tensors.extend(self.tree.map(|rows| Tensor::matrix("tree", rows)));
        tensors.extend(self.subwords.into_iter().flat_map(SubwordContents::tensors));
        tensors.push(Tensor::floats("norms", self.norms));
        tensors.extend((!self.counts.is_empty()).then(|| Tensor::list("counts", self.counts)));
        tensors.extend(self.words.tensors());
        let details =
            Details { about: self.about.clone(), subwords: self.subwords.map(|table| table.ngrams) };
        container::save(
            path,
            if self.about.progress.is_some() { CHECKPOINT } else { WORDS },
            &details,
            tensors,
        )
    }
}

pub(super) fn save(model: &Embeddings, path: &Path) -> Result<()> {
    let rows = |values| View::packed(values, model.dim);
    Layout {
        words: &model.words,
        counts: model.counts().unwrap_or_default(),
        about: &model.about,
        input: rows(&model.input),
        norms: &model.norms,
        output: model.output_vectors().map(rows),
        tree: model.tree().map(rows),
        subwords: model.subwords().map(|table| table.contents(model.dim)),
    }
    .save(path)
}

pub(super) fn read(source: Source) -> Result<Embeddings> {
    let file = Container::open(source)?;
    if ![WORDS, CHECKPOINT].contains(&file.kind()) {
        return Err(Error::input(format!(
            "{} holds a model of the kind {:?}, not word vectors; give a file that `w2v train` wrote",
            file.name(),
            file.kind()
        )));
    }
    let words = Words::read(&file)?;
    let (rows, [_, dim]) = (words.len(), file.shape("input")?);
    if rows == 0 || !(1..=MAX_DIM).contains(&dim) {
        return Err(file.misshapen("input"));
    }
    let counts = file.has("counts").then(|| file.array("counts")).transpose()?;
    if counts.as_ref().is_some_and(|counts| counts.len() != rows) {
        return Err(file.misshapen("counts"));
    }
    let Details { about, subwords } = file.details()?;
    let optional = |name, rows| file.has(name).then(|| file.floats(name, &[rows, dim])).transpose();
    Ok(Embeddings {
        words,
        counts,
        about,
        dim,
        input: file.floats("input", &[rows, dim])?,
        norms: file.floats("norms", &[rows])?,
        output: optional("output", rows)?,
        tree: optional("tree", rows - 1)?,
        subwords: subwords.map(|ngrams| Subwords::read(&file, ngrams, rows, dim)).transpose()?,
        format: Some(Format::W2v),
        warnings: Vec::new(),
        file: Some(file),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::matrix::Matrix;

    fn matrix(rows: usize, first: f32) -> Matrix {
        let mut matrix = Matrix::zeros(rows, 2).unwrap();
        (0..rows).for_each(|row| matrix.row_mut(row).copy_from_slice(&[first, row as f32]));
        matrix
    }

    fn save(path: &Path, about: &About, input: &Matrix) -> Result<()> {
        let (words, output, tree) = (["a", "é", "c"].map(String::from), matrix(3, 2.0), matrix(2, 3.0));
        let (input, output, tree) = (input.view(0..3), Some(output.view(0..3)), Some(tree.view(0..2)));
        Contents { words: &words, counts: &[9, 5, 1], about, input, output, tree }.save(path, None)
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
        .save(&path, Some(table))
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
        .save(&path, Some(table))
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
