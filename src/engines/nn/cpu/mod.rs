//! The operations of [`ops`](super::ops) on the CPU's threads.

mod attention;
mod convolution;
mod losses;
mod lstm;
mod norms;
mod pointwise;
mod products;
pub(crate) mod ranking;
mod sequences;
mod sigmoid;
pub(crate) mod softmax;

pub(super) struct Cpu;
