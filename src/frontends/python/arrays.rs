//! NumPy arrays that are copied into Rust, or that take over a Rust vector, and the memory of lists.

use numpy::ndarray::Array2;
use numpy::{IntoPyArray, PyArray2, PyReadonlyArrayDyn};
use pyo3::prelude::*;

use crate::base::memory::{check_memory, reserve};

/// An array as `w2v._search.floats_of` returns it: aligned, and in C order.
pub type NumpyFloats<'py> = PyReadonlyArrayDyn<'py, f32>;

pub type NumpyMatrix<'py> = Bound<'py, PyArray2<f32>>;

pub fn values_of(array: &NumpyFloats) -> PyResult<Vec<f32>> {
    let values = array.as_slice()?;
    let mut copy = reserve("a copy of the vectors", 1, values.len())?;
    copy.extend_from_slice(values);
    Ok(copy)
}

/// An array that owns `values`, in rows of `dim`.
pub fn matrix(py: Python<'_>, values: Vec<f32>, dim: usize) -> NumpyMatrix<'_> {
    Array2::from_shape_vec((values.len() / dim, dim), values).expect("whole rows").into_pyarray(py)
}

/// Fails unless there is memory for this many tuples of a word and its score. PyO3 would panic.
pub fn check_results(count: usize) -> crate::Result<()> {
    check_memory("the list of results", 160 * count as u128)
}
