//! Stand-ins for a GPU in a build without the `cuda` feature. The types are uninhabited, so their users need no `cfg`.

use super::hardware::{Specs, has_nvidia_gpu};
use crate::error::{Error, ErrorKind, Result};

pub(crate) enum Card {}

impl Card {
    pub fn first() -> Result<Option<Self>> {
        has_nvidia_gpu().then(|| Self::find(0)).transpose()
    }

    pub fn find(_ordinal: u32) -> Result<Self> {
        let message =
            "this build has no CUDA support; install w2v again with `--features cuda`, or use `--device cpu`";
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
