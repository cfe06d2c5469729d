//! Which device runs an operation: the one that its input lies on.

use std::ops::Deref;

use super::batch::Batch;
use super::cpu::Cpu;
use super::ops::Ops;
use super::parameter::Parameter;
use crate::base::device::{Array, Queue};

/// The operations of the CPU, or of a GPU.
pub(crate) struct Backend(Option<Queue>);

impl Backend {
    fn of(array: Option<&Array>) -> Self {
        Self(array.map(|array| array.queue().clone()))
    }
}

impl Deref for Backend {
    type Target = dyn Ops;

    fn deref(&self) -> &Self::Target {
        match &self.0 {
            None => &Cpu,
            #[cfg(feature = "cuda")]
            Some(queue) => queue,
            #[cfg(not(feature = "cuda"))]
            Some(queue) => queue.never(),
        }
    }
}

impl Batch {
    pub(crate) fn ops(&self) -> Backend {
        Backend::of(self.array())
    }
}

impl Parameter {
    pub(crate) fn ops(&self) -> Backend {
        Backend::of(self.array())
    }
}
