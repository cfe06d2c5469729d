//! The `mean` classifier on an NVIDIA GPU, with the kernels of `ptx/layers.cu`: an averaging embedding table, then
//! dense layers, activations and dropout, then softmax. The weights stay on the device, and the host sends ids.

mod kernels;
mod learner;
mod predictor;
#[cfg(test)]
mod tests;

pub(crate) use learner::Learner;
pub(crate) use predictor::Predictor;
