//! Read-only numbers that lie in a mapped file or in an allocation.

use std::marker::PhantomData;
use std::ops::{Deref, Range};
use std::sync::Arc;

use bytemuck::Pod;

/// Memory that is aligned for any number.
pub(crate) type Bytes = Arc<dyn AsRef<[u8]> + Send + Sync>;

pub(crate) type Floats = Array<f32>;

/// Values in memory that the array keeps alive. Clones share the memory.
#[derive(Clone)]
pub(crate) struct Array<T> {
    owner: Bytes,
    bytes: Range<usize>,
    _of: PhantomData<T>,
}

impl<T: Pod> Array<T> {
    /// The values in `bytes` of `owner`, a range that the caller has checked for bounds and alignment.
    pub fn new(owner: Bytes, bytes: Range<usize>) -> Self {
        Self { owner, bytes, _of: PhantomData }
    }

    /// The same bytes as values of another type, which must need no more alignment.
    pub fn cast<U: Pod>(self) -> Array<U> {
        Array::new(self.owner, self.bytes)
    }

    pub fn slice(&self, values: Range<usize>) -> Self {
        assert!(values.end <= self.len());
        let byte = |value: usize| self.bytes.start + size_of::<T>() * value;
        Self::new(self.owner.clone(), byte(values.start)..byte(values.end))
    }
}

impl<T: Pod + Send + Sync> From<Vec<T>> for Array<T> {
    fn from(values: Vec<T>) -> Self {
        struct OwnedValues<T>(Vec<T>);
        impl<T: Pod> AsRef<[u8]> for OwnedValues<T> {
            fn as_ref(&self) -> &[u8] {
                bytemuck::cast_slice(&self.0)
            }
        }
        let bytes = 0..size_of_val(&values[..]);
        Self::new(Arc::new(OwnedValues(values)), bytes)
    }
}

impl<T: Pod> Deref for Array<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&(*self.owner).as_ref()[self.bytes.clone()])
    }
}
