//! `w2v._native`, which the classes of the Python package wrap. `w2v/_native.pyi` describes it.

mod arrays;
mod classifier;
#[path = "../../src/cli/mod.rs"]
mod cli;
mod documents;
mod embeddings;
mod errors;
mod flags;
mod matcher;
mod pool;
mod replica;
mod texts;
mod watch;
mod words;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;
    use std::io::Write;
    use std::path::PathBuf;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::classifier::Classifier;
    #[pymodule_export]
    use crate::documents::DocumentModel;
    #[pymodule_export]
    use crate::embeddings::Embeddings;
    use crate::errors::Result;
    #[pymodule_export]
    use crate::flags::options_of;
    #[pymodule_export]
    use crate::matcher::{Index, Matcher};
    #[pymodule_export]
    use crate::replica::{Replica, Shard};
    #[pymodule_export]
    use crate::words::WordTrainer;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const CUDA: bool = w2v::internal::HAS_CUDA;
    #[pymodule_export]
    const PARTS: usize = w2v::internal::PARTS;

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
    fn check_output(path: PathBuf, inputs: Vec<PathBuf>) -> Result<()> {
        Ok(crate::cli::paths::check_output(&path, inputs)?)
    }

    #[pyfunction]
    fn write_text(path: PathBuf, text: &str) -> Result<()> {
        Ok(w2v::internal::write_atomically(&path, |out| out.write_all(text.as_bytes()))?)
    }
}
