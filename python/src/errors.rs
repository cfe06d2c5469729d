//! Failures as the exceptions of `w2v.errors`.

use pyo3::exceptions::{PyKeyboardInterrupt, PyTypeError};
use pyo3::import_exception;
use pyo3::prelude::*;
use w2v::ErrorKind;

use crate::cli::failure::Failure;

import_exception!(w2v.errors, Error);
import_exception!(w2v.errors, FileError);
import_exception!(w2v.errors, MissingFileError);
import_exception!(w2v.errors, InputError);
import_exception!(w2v.errors, SettingError);
import_exception!(w2v.errors, UnknownWordError);
import_exception!(w2v.errors, LimitError);
import_exception!(w2v.errors, DeviceError);
import_exception!(w2v.errors, DivergedError);

pub type Result<T> = std::result::Result<T, Raised>;

/// An exception on its way to Python. Unlike `PyErr`, it can be made from our errors with `?`.
pub struct Raised(PyErr);

impl From<Raised> for PyErr {
    fn from(raised: Raised) -> Self {
        raised.0
    }
}

impl From<PyErr> for Raised {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<w2v::Error> for Raised {
    fn from(error: w2v::Error) -> Self {
        let message = error.to_string();
        Self(match error.kind() {
            ErrorKind::Io if error.is_missing_file() => MissingFileError::new_err(message),
            ErrorKind::Io => FileError::new_err(message),
            ErrorKind::Input => InputError::new_err(message),
            ErrorKind::Setting => SettingError::new_err(message),
            ErrorKind::UnknownWord => UnknownWordError::new_err(message),
            ErrorKind::Limit => LimitError::new_err(message),
            ErrorKind::Device => DeviceError::new_err(message),
            ErrorKind::Diverged => DivergedError::new_err(message),
            ErrorKind::Cancelled => PyKeyboardInterrupt::new_err(message),
            _ => Error::new_err(message),
        })
    }
}

impl From<Failure> for Raised {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Library(error) => error.into(),
            Failure::Other { code: Failure::WRONG_CALL, message } => Self(SettingError::new_err(message)),
            Failure::Other { message, .. } => Self(Error::new_err(message)),
        }
    }
}

/// Reads "`place` is `value`; `remedy`", with the start of the value and its type.
pub fn wrong_type(place: &str, value: &Bound<PyAny>, remedy: &str) -> Raised {
    let shown = || -> PyResult<String> {
        let short = value.py().import("reprlib")?.call_method1("repr", (value,))?;
        Ok(format!("{place} is {short}, of type {}; {remedy}", value.get_type().name()?))
    };
    Raised(shown().map_or_else(|error| error, PyTypeError::new_err))
}
