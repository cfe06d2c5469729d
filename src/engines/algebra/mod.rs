//! Dense linear algebra on the CPU: arithmetic on slices, matrix products, k-means and orthogonal factors.

pub(crate) mod kmeans;
#[cfg_attr(not(feature = "networks"), allow(dead_code))]
pub(crate) mod lanes;
pub(crate) mod orthogonal;
#[cfg_attr(not(feature = "networks"), allow(dead_code))]
pub(crate) mod product;
