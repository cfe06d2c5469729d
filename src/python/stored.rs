//! The methods that the classes of all models have.

/// Defines the class `$class` around a `$model`, with the methods for its file and its pickle.
macro_rules! model_class {
    ($class:ident($model:ty) $(, $report:ident)?) => {
        #[pyclass(frozen, module = "w2v._native")]
        pub struct $class(pub $model);

        #[pymethods]
        impl $class {
            #[staticmethod]
            fn from_bytes(py: Python, bytes: &[u8]) -> PyResult<Self> {
                let source = || $crate::corpus::source::Source::of_bytes("the pickled model", bytes.to_vec());
                Ok(Self(py.detach(|| source().and_then($crate::model::Stored::read))?))
            }

            fn to_bytes(&self, py: Python) -> PyResult<Vec<u8>> {
                let mut bytes = Vec::new();
                py.detach(|| $crate::model::Stored::write(&self.0, $crate::model::Place::Memory(&mut bytes)))?;
                Ok(bytes)
            }

            fn save(&self, py: Python, path: std::path::PathBuf) -> PyResult<()> {
                Ok(py.detach(|| self.0.save(path))?)
            }

            $(fn $report<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
                super::arrays::plain(py, &self.0.$report())
            })?
        }
    };
}
pub(super) use model_class;
