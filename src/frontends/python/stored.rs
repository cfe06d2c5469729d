//! The methods that the classes of all models have.

use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::base::error::Result;
use crate::base::memory::check_memory;
use crate::models::{Destination, Stored};
use crate::text::input::source::Source;

/// Defines the class `$class` around a `$model`, with the methods for its file and its pickle.
macro_rules! model_class {
    ($class:ident($model:ty) $(, $report:ident)?) => {
        #[pyclass(frozen, module = "w2v._native")]
        pub struct $class(pub $model);

        #[pymethods]
        impl $class {
            #[classmethod]
            fn from_bytes(class: &Bound<pyo3::types::PyType>, bytes: &[u8]) -> PyResult<Self> {
                Ok(Self(class.py().detach(|| super::stored::from_bytes(bytes))?))
            }

            fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, pyo3::types::PyBytes>> {
                super::stored::to_bytes(py, &self.0)
            }

            fn save(this: Py<Self>, py: Python, path: std::path::PathBuf) -> PyResult<()> {
                super::background::uninterrupted(py, move || this.get().0.save(path))
            }

            fn save_trained(this: Py<Self>, py: Python, path: std::path::PathBuf) -> PyResult<()> {
                super::background::uninterrupted(py, move || crate::frontends::jobs::saving::save_trained(&this.get().0, &path))
            }

            $(fn $report<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
                super::reports::report(py, &self.0.$report())
            })?
        }
    };
}
pub(super) use model_class;

pub fn from_bytes<M: Stored>(bytes: &[u8]) -> Result<M> {
    // One copy is the source, and the model is read from it into another.
    check_memory("unpickling the model", 2 * bytes.len() as u128)?;
    M::read(Source::of_bytes("the pickled model", bytes.to_vec())?)
}

pub fn to_bytes<'py>(py: Python<'py>, model: &(impl Stored + Sync)) -> PyResult<Bound<'py, PyBytes>> {
    let mut bytes = Vec::new();
    py.detach(|| model.write(Destination::Memory(&mut bytes)))?;
    check_memory("pickling the model", bytes.len() as u128)?;
    // Unlike `PyBytes::new`, this raises `MemoryError` and does not panic.
    PyBytes::new_with(py, bytes.len(), |copy| {
        copy.copy_from_slice(&bytes);
        Ok(())
    })
}
