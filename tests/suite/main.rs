//! The integration tests, in one binary so that the suite links once.

#[cfg(feature = "cuda")]
mod cuda;
mod evaluation;
mod export;
mod folder;
mod model_file;
mod mutation;
mod plots;
mod queries;
mod vector_files;
