//! The NVIDIA driver, through cust.

mod buffer;
mod card;
mod driver;
mod gpu;
mod kernel;
mod pool;
mod queue;
mod staging;
mod stream;

pub(crate) use self::buffer::{Address, Buffer, CopyShape};
pub(crate) use self::card::Card;
pub(crate) use self::gpu::Gpu;
pub(crate) use self::kernel::{Argument, GpuKernel, KernelParameters, Module, WARP, parameters};
pub(crate) use self::queue::{GpuArray, Queue};
pub(crate) use self::stream::{GpuEvent, Stream};
