//! Training on an NVIDIA GPU, with one warp-sized block for an aggregate. The kernels are in `ptx/`.

mod damping;
mod engine;
mod feed;
mod inference;
mod kernels;
mod matrix;
mod plan;
#[cfg(test)]
mod tests;

pub(crate) use self::engine::{DeviceModel, compile_kernels};
pub(crate) use self::inference::GpuInferrer;
