//! Failures as the exceptions of `w2v.errors`.

use pyo3::exceptions::{PyKeyboardInterrupt, PyTypeError};
use pyo3::import_exception;
use pyo3::prelude::*;

use crate::base::error::{Error, ErrorKind};

import_exception!(w2v.errors, FileError);
import_exception!(w2v.errors, MissingFileError);
import_exception!(w2v.errors, InputError);
import_exception!(w2v.errors, SettingError);
import_exception!(w2v.errors, UnknownWordError);
import_exception!(w2v.errors, LimitError);
import_exception!(w2v.errors, DeviceError);
import_exception!(w2v.errors, DivergedError);

/// Stands for the message of an `UnknownWordError`, which is composed only if it is read.
#[pyclass(frozen, module = "w2v._native")]
struct DeferredMessage(Error);

#[pymethods]
impl DeferredMessage {
    fn __str__(&self) -> String {
        self.0.to_string()
    }
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        let raised = match error.kind() {
            ErrorKind::Io if error.is_missing_file() => MissingFileError::new_err(error.to_string()),
            ErrorKind::Io => FileError::new_err(error.to_string()),
            ErrorKind::Input => InputError::new_err(error.to_string()),
            ErrorKind::Setting => SettingError::new_err(error.to_string()),
            ErrorKind::UnknownWord => return UnknownWordError::new_err(DeferredMessage(error)),
            ErrorKind::Limit => LimitError::new_err(error.to_string()),
            ErrorKind::Device => DeviceError::new_err(error.to_string()),
            ErrorKind::Diverged => DivergedError::new_err(error.to_string()),
            ErrorKind::Cancelled => PyKeyboardInterrupt::new_err(error.to_string()),
        };
        // `errno` is set afterwards: as an argument of `OSError`, it would be printed before the message.
        let Some(errno) = error.io_cause().and_then(std::io::Error::raw_os_error) else { return raised };
        Python::attach(|py| raised.value(py).setattr("errno", errno)).err().unwrap_or(raised)
    }
}

/// Reads "`place` is `value`; `remedy`", with a shortened `repr` of the value, and its type.
pub fn wrong_type(place: &str, value: &Bound<PyAny>, remedy: &str) -> PyErr {
    let shown = || -> PyResult<String> {
        let short = value.py().import("reprlib")?.call_method1("repr", (value,))?;
        Ok(format!("{place} is {short}, of type {}; {remedy}", value.get_type().name()?))
    };
    shown().map_or_else(|error| error, PyTypeError::new_err)
}
