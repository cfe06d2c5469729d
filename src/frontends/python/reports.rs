//! Reports as Python objects.

use pyo3::prelude::*;
use serde::Serialize;

/// A report as dicts and lists, with the keys that `--json` prints.
pub fn report<'py>(py: Python<'py>, value: &impl Serialize) -> PyResult<Bound<'py, PyAny>> {
    let json = serde_json::to_string(value).expect("reports are JSON");
    py.import("json")?.call_method1("loads", (json,))
}
