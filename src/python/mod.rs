//! `w2v._native`, which the classes of the Python package wrap. `python/w2v/_native.pyi` describes it.

mod arrays;
mod classifier;
mod documents;
mod embeddings;
mod errors;
mod matcher;
mod messages;
mod options;
mod replica;
mod stored;
mod texts;
mod watch;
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
        matcher::{Index, Matcher},
        messages::respell,
        options::options_of,
        replica::{Replica, Shard},
        words::WordTrainer,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const CUDA: bool = cfg!(feature = "cuda");
    #[pymodule_export]
    const PARTS: usize = crate::vocab::spill::PARTS;

    #[pyfunction]
    fn main(py: Python, arguments: Vec<OsString>) -> u8 {
        py.detach(|| {
            let code = crate::cli::main(arguments);
            // Rust does this at exit only for a program of its own. Commands have reported what they could not write.
            let _ = std::io::stdout().flush();
            code
        })
    }

    #[pyfunction]
    fn check_output(path: PathBuf, inputs: Vec<PathBuf>) -> PyResult<()> {
        Ok(crate::frontend::paths::check_output(&path, inputs)?)
    }

    #[pyfunction]
    fn write_text(path: PathBuf, text: &str) -> PyResult<()> {
        Ok(crate::model::atomic::write_atomically(&path, |out| out.write_all(text.as_bytes()))?)
    }
}
