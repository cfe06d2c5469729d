//! Word models and checkpoints as tensors of a `.w2v` file.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::container::{self, Container, Tensor};
use super::embeddings::{Embeddings, norms};
use super::words::Words;
use crate::corpus::Tokenizer;
use crate::corpus::source::Source;
use crate::error::{Error, Result};
use crate::matrix::{MAX_DIM, View};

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
    pub fn save(&self, path: &Path) -> Result<()> {
        let &Self { words, counts, about, input, output, tree } = self;
        Layout { words: &Words::new(words)?, counts, about, input, norms: &norms(input), output, tree }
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
        tensors.push(Tensor::floats("norms", self.norms));
        tensors.extend((!self.counts.is_empty()).then(|| Tensor::list("counts", self.counts)));
        tensors.extend(self.words.tensors());
        container::save(
            path,
            if self.about.progress.is_some() { CHECKPOINT } else { WORDS },
            self.about,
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
    let optional = |name, rows| file.has(name).then(|| file.floats(name, &[rows, dim])).transpose();
    Ok(Embeddings {
        words,
        counts,
        about: file.details()?,
        dim,
        input: file.floats("input", &[rows, dim])?,
        norms: file.floats("norms", &[rows])?,
        output: optional("output", rows)?,
        tree: optional("tree", rows - 1)?,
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
        Contents { words: &words, counts: &[9, 5, 1], about, input, output, tree }.save(path)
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
