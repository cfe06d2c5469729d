//! Read-only integers that lie in a mapped file or in an allocation.

use std::ops::{Deref, Range};
use std::sync::Arc;

use bytemuck::Pod;

/// The bytes of a whole file, aligned for any tensor.
pub(super) type Bytes = Arc<dyn AsRef<[u8]> + Send + Sync>;

/// Clones share the memory.
#[derive(Clone)]
pub(crate) enum Array<T> {
    Owned(Arc<Vec<T>>),
    /// The range has been checked for bounds and alignment.
    Stored(Bytes, Range<usize>),
}

impl<T> From<Vec<T>> for Array<T> {
    fn from(values: Vec<T>) -> Self {
        Self::Owned(Arc::new(values))
    }
}

impl<T: Pod> Deref for Array<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match self {
            Self::Owned(values) => values,
            Self::Stored(file, range) => bytemuck::cast_slice(&(**file).as_ref()[range.clone()]),
        }
    }
}
