//! Dense linear algebra on the CPU: arithmetic on slices, matrix products and k-means.

pub(crate) mod kmeans;
pub(crate) mod lanes;
pub(crate) mod product;
