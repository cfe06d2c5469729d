//! The integration tests, in one binary so that the suite links once.

mod alignment;
mod classifier;
mod compression;
mod continuing;
mod corpora;
#[cfg(feature = "cuda")]
mod cuda;
mod documents;
mod embedding;
mod evaluation;
mod explaining;
mod export;
mod faults;
mod filtering;
mod finishing;
mod folder;
mod graphs;
mod index;
mod items;
mod labels;
mod layers;
mod many_labels;
mod matching;
mod misreads;
mod model_file;
mod mutation;
mod output;
mod phrases;
mod plots;
mod quality;
mod queries;
mod ranking;
mod sample;
mod scratch_classifiers;
#[cfg(feature = "cuda")]
mod simulated;
mod stability;
mod subwords;
mod tables;
mod training;
mod vector_files;
