//! The mean of a table's rows, then dense layers, activations and dropout, then softmax, on an NVIDIA GPU with the
//! kernels of `ptx/layers.cu`. The weights stay on the device, and the host sends ids.

mod kernels;
mod learner;
mod predictor;
#[cfg(test)]
mod tests;

pub(crate) use learner::Learner;
pub(crate) use predictor::Predictor;
