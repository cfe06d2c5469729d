//! NumPy arrays that show a model's memory, and through which it cannot be changed.
//!
//! FAISS and PyTorch ignore NumPy's read-only flag. So each array is a copy-on-write mapping of a file that holds the
//! values: reading copies nothing, and a write changes only the array that was written to.

use std::fs::File;
use std::io::{self, Write};
use std::sync::{Arc, Weak};

use bytemuck::Pod;
use memmap2::{MmapOptions, MmapRaw};
use numpy::ndarray::ArrayView1;
use numpy::{PyArray1, PyArrayMethods};
use pyo3::prelude::*;

use crate::base::error::{Error, Result, size};
use crate::base::memory::check_memory;
use crate::models::lookup::stored_rows::StoredRows;

/// A process may have only about 65,000 mappings, and `[model.vectors[row] for row in rows]` keeps one alive for each
/// row. So while this many are alive, new arrays share the latest.
const MAX_MAPPINGS: usize = 256;

/// Where one of a model's arrays lies in a file.
#[pyclass(module = "w2v._native")]
pub struct ArrayFile {
    file: File,
    offset: u64,
    bytes: usize,
    mappings: Vec<Weak<MmapRaw>>,
}

/// The base object of an array, which keeps its memory mapped.
#[pyclass(frozen, module = "w2v._native")]
struct Mapping(Arc<MmapRaw>);

impl ArrayFile {
    /// Uses the model's own file if `values` are mapped from one, and otherwise copies them to an unnamed file.
    pub fn new<T: Pod>(values: &[T]) -> Result<Self> {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        let (file, offset) = match mapped_file(bytes) {
            Some(found) => found,
            None => {
                let what = format!("the copy of {} that NumPy's arrays share", size(bytes.len() as u128));
                check_memory(&what, bytes.len() as u128)?;
                let copy = unnamed_file().and_then(|mut file| file.write_all(bytes).map(|()| file));
                (copy.map_err(|cause| Error::io("make", what, cause))?, 0)
            }
        };
        Ok(Self { file, offset, bytes: bytes.len(), mappings: Vec::new() })
    }

    /// Compressed rows are decoded into the copy, so the model itself stays small.
    pub fn of_rows(rows: &StoredRows) -> Result<Self> {
        Self::new(&rows.to_floats()?)
    }

    fn map(&mut self) -> Result<Arc<MmapRaw>> {
        self.mappings.retain(|mapping| mapping.strong_count() > 0);
        let latest = self.mappings.last().and_then(Weak::upgrade);
        if let Some(latest) = latest.clone().filter(|_| self.mappings.len() >= MAX_MAPPINGS) {
            return Ok(latest);
        }
        let mut options = MmapOptions::new();
        // SAFETY: nothing writes to the unnamed file any more. A model's file is only ever replaced as a whole, which
        // the model's own mapping relies on too.
        match unsafe { options.offset(self.offset).len(self.bytes).no_reserve_swap().map_copy(&self.file) } {
            Ok(mapping) => {
                let mapping = Arc::new(mapping.into());
                self.mappings.push(Arc::downgrade(&mapping));
                Ok(mapping)
            }
            Err(cause) => latest.ok_or_else(|| {
                let size = size(self.bytes as u128);
                Error::limit(format!("cannot map an array of {size}: {cause}; allow the process more memory"))
            }),
        }
    }
}

#[pymethods]
impl ArrayFile {
    /// A new read-only array of the bytes.
    fn view<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<u8>>> {
        let owner = Bound::new(py, Mapping(self.map()?))?;
        // SAFETY: the mapping has that many bytes, and stays in place for as long as the array keeps `owner` alive.
        let array = unsafe {
            let bytes = ArrayView1::from_shape_ptr(self.bytes, owner.get().0.as_ptr());
            PyArray1::borrow_from_array(&bytes, owner.into_any())
        };
        array.readwrite().make_nonwriteable();
        Ok(array)
    }
}

/// The file that `bytes` are mapped from, with their offset in it, if that file is still at its path.
#[cfg(target_os = "linux")]
fn mapped_file(bytes: &[u8]) -> Option<(File, u64)> {
    use std::os::unix::fs::MetadataExt;
    let address = bytes.as_ptr() as u64;
    let hex = |digits: &str| u64::from_str_radix(digits, 16).ok();
    String::from_utf8_lossy(&std::fs::read("/proc/self/maps").ok()?).lines().find_map(|line| {
        let [range, _, offset, _, inode, path] = Vec::from_iter(line.splitn(6, ' ')).try_into().ok()?;
        let (start, end) = range.split_once('-')?;
        let (start, end) = (hex(start)?, hex(end)?);
        let file = (start..end).contains(&address).then(|| File::open(path.trim_start()))?.ok()?;
        let is_same = inode.parse() == Ok(file.metadata().ok()?.ino());
        is_same.then_some((file, hex(offset)? + address - start))
    })
}

#[cfg(not(target_os = "linux"))]
fn mapped_file(_: &[u8]) -> Option<(File, u64)> {
    None
}

/// A file in memory where the system has those, and otherwise in the temporary folder.
fn unnamed_file() -> io::Result<File> {
    #[cfg(target_os = "linux")]
    if let Ok(file) = rustix::fs::memfd_create("w2v", rustix::fs::MemfdFlags::CLOEXEC) {
        return Ok(file.into());
    }
    tempfile::tempfile()
}
