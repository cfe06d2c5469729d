//! Values on their way between Rust and Python: NumPy arrays and reports.

use numpy::ndarray::{Array2, ArrayView, Dimension, ShapeBuilder};
use numpy::{Element, IntoPyArray, PyArray, PyArray2, PyArrayMethods, PyReadonlyArrayDyn};
use pyo3::prelude::*;
use serde::Serialize;

use super::messages::respell;

/// As `w2v._search.floats_of` gives them.
pub type Floats<'py> = PyReadonlyArrayDyn<'py, f32>;

pub type Matrix<'py> = Bound<'py, PyArray2<f32>>;

pub fn values_of(array: &Floats) -> Vec<f32> {
    array.as_array().iter().copied().collect()
}

/// Takes over rows of `dim` values.
pub fn matrix(py: Python<'_>, values: Vec<f32>, dim: usize) -> Matrix<'_> {
    Array2::from_shape_vec((values.len() / dim, dim), values).expect("whole rows").into_pyarray(py)
}

/// A read-only array of `values`, with no copy, which keeps `owner` alive.
///
/// # Safety
/// `values` neither move nor change for as long as `owner` lives.
pub unsafe fn view<'py, T: Element, D: Dimension>(
    values: &[T],
    shape: impl ShapeBuilder<Dim = D>,
    owner: &Bound<'py, PyAny>,
) -> Bound<'py, PyArray<T, D>> {
    let values = ArrayView::from_shape(shape, values).expect("the shape of the values");
    // SAFETY: the caller vouches for the values. NumPy cannot make the array writable again, since `owner` has no buffer.
    let array = unsafe { PyArray::borrow_from_array(&values, owner.clone()) };
    array.readwrite().make_nonwriteable();
    array
}

/// As dicts and lists, with the keys that `--json` gives.
pub fn plain<'py>(py: Python<'py>, value: &impl Serialize) -> PyResult<Bound<'py, PyAny>> {
    let report = py
        .import("json")?
        .call_method1("loads", (serde_json::to_string(value).expect("reports are JSON"),))?;
    for part in
        [Ok(report.clone()), report.get_item("held_out"), report.get_item("report")].into_iter().flatten()
    {
        if let Ok(warnings) = part.get_item("warnings").and_then(|warnings| warnings.extract::<Vec<String>>())
        {
            part.set_item("warnings", Vec::from_iter(warnings.iter().map(|warning| respell(warning))))?;
        }
    }
    Ok(report)
}
