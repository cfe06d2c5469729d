//! `w2v._native`, which the classes of the Python package wrap. `python/w2v/_native.pyi` describes it.

mod align;
mod arrays;
mod background;
mod callback;
mod classifier;
mod documents;
mod embeddings;
mod errors;
mod fasttext;
mod gensim;
mod indexing;
mod links;
mod matcher;
mod options;
mod phrases;
mod replica;
mod reports;
mod search;
mod sequences;
mod stored;
mod texts;
mod views;
mod words;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;
    use std::io::Write;
    use std::path::PathBuf;

    use pyo3::prelude::*;

    #[pymodule_export]
    use super::classifier::Classifier;
    #[pymodule_export]
    use super::documents::DocumentModel;
    #[pymodule_export]
    use super::embeddings::Embeddings;
    #[pymodule_export]
    use super::fasttext::FastText;
    #[pymodule_export]
    use super::gensim::{Noise, PyLists, PyStream, Scan};
    #[pymodule_export]
    use super::links::LinkPredictor;
    #[pymodule_export]
    use super::matcher::{Matcher, PyIndex, score_ranking};
    #[pymodule_export]
    use super::options::{keywords_in_messages, options_of};
    #[pymodule_export]
    use super::phrases::Phrases;
    #[pymodule_export]
    use super::replica::{PyReplica, PyShard};
    #[pymodule_export]
    use super::sequences::{recommend, score_items, train_graph, train_items};
    #[pymodule_export]
    use super::views::ArrayFile;
    #[pymodule_export]
    use super::words::WordTrainer;
    use crate::base::flags::spell_as_keywords;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const CUDA: bool = cfg!(feature = "cuda");
    #[pymodule_export]
    const PARTS: usize = crate::text::vocab::spill::PARTS;

    #[pymodule_init]
    fn init(_module: &Bound<PyModule>) -> PyResult<()> {
        spell_as_keywords(true);
        Ok(())
    }

    #[pyfunction]
    fn main(py: Python, arguments: Vec<OsString>) -> u8 {
        py.detach(|| {
            spell_as_keywords(false);
            let code = crate::frontends::cli::main(arguments);
            spell_as_keywords(true);
            // Rust flushes at exit only in a Rust program. A command has already reported any failure to write.
            let _ = std::io::stdout().flush();
            code
        })
    }

    #[pyfunction]
    fn check_output(path: PathBuf, inputs: Vec<PathBuf>) -> PyResult<()> {
        Ok(crate::frontends::jobs::paths::check_model_output(&path, inputs)?)
    }

    #[pyfunction]
    fn write_text(path: PathBuf, text: &str) -> PyResult<()> {
        Ok(crate::models::storage::atomic::write_atomically(&path, |out| out.write_all(text.as_bytes()))?)
    }
}
