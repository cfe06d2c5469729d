//! `w2v._native`, which the classes of the Python package wrap. `python/w2v/_native.pyi` describes it.

mod arrays;
mod background;
mod callback;
mod classifier;
mod documents;
mod embeddings;
mod errors;
mod gensim;
mod matcher;
mod messages;
mod options;
mod out_of_memory;
mod phrases;
mod replica;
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
    use super::{
        classifier::Classifier,
        documents::DocumentModel,
        embeddings::Embeddings,
        gensim::{Scan, Stream},
        matcher::{Index, Matcher},
        messages::respell,
        options::options_of,
        phrases::Phrases,
        replica::{Replica, Shard},
        sequences::{recommend, score_items, train_graph, train_items},
        views::ArrayFile,
        words::WordTrainer,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const CUDA: bool = cfg!(feature = "cuda");
    #[pymodule_export]
    const PARTS: usize = crate::vocab::spill::PARTS;

    #[pymodule_init]
    fn init(_module: &Bound<PyModule>) -> PyResult<()> {
        crate::memory::allocator::on_out_of_memory(super::out_of_memory::abandon_job);
        Ok(())
    }

    #[pyfunction]
    fn main(py: Python, arguments: Vec<OsString>) -> u8 {
        py.detach(|| {
            let code = crate::cli::main(arguments);
            // Rust flushes at exit only in a Rust program. A command has already reported any failure to write.
            let _ = std::io::stdout().flush();
            code
        })
    }

    #[pyfunction]
    fn check_output(path: PathBuf, inputs: Vec<PathBuf>) -> PyResult<()> {
        Ok(crate::frontend::paths::check_model_output(&path, inputs)?)
    }

    #[pyfunction]
    fn write_text(path: PathBuf, text: &str) -> PyResult<()> {
        Ok(crate::model::atomic::write_atomically(&path, |out| out.write_all(text.as_bytes()))?)
    }
}
