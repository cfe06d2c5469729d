//! Stands in for the crate of this name, which cust's build scripts call to link `libcuda`.
//!
//! w2v loads the driver at run time instead (`src/device/cuda/driver.rs`), so there is nothing to link.

/// Does nothing.
pub fn include_cuda() {}
