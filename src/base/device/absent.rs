//! Stand-ins for a GPU in a build without the `cuda` feature. The types are uninhabited, so their users need no `cfg`.

use super::hardware::{Specs, has_nvidia_gpu};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::flags::DEVICE;

pub(crate) enum Card {}

impl Card {
    pub fn first() -> Result<Option<Self>> {
        has_nvidia_gpu().then(|| Self::find(0)).transpose()
    }

    pub fn find(_ordinal: u32) -> Result<Self> {
        let message = format!(
            "this build has no CUDA support; install w2v again with `--features cuda`, or use `{}`",
            DEVICE.to("cpu")
        );
        Err(Error::new(ErrorKind::Device, message))
    }

    pub fn specs(&self) -> Specs {
        match *self {}
    }
}

#[derive(Clone)]
pub(crate) enum Gpu {}

impl Gpu {
    pub fn open(ordinal: u32) -> Result<Self> {
        match Card::find(ordinal)? {}
    }

    pub fn name(&self) -> &str {
        match *self {}
    }
}

/// A type with no values. It is held in private fields, so that the compiler does not call their users unreachable.
#[derive(Clone, Debug, PartialEq)]
enum Never {}

#[derive(Clone)]
pub(crate) struct Queue(Never);

impl Queue {
    pub fn never(&self) -> ! {
        match self.0 {}
    }

    pub fn upload<T>(&self, _: &[T]) -> GpuArray {
        match self.0 {}
    }

    pub fn keep<T>(&self, _: &[T]) -> GpuArray {
        match self.0 {}
    }

    pub fn take_turn(&self) -> std::sync::MutexGuard<'_, ()> {
        match self.0 {}
    }

    pub fn check(&self) -> Result<()> {
        match self.0 {}
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct GpuArray(Never);

impl GpuArray {
    pub fn queue(&self) -> &Queue {
        match self.0 {}
    }

    pub fn len(&self) -> usize {
        match self.0 {}
    }

    pub fn to_vec(&self) -> Vec<f32> {
        match self.0 {}
    }
}
