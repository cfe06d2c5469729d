//! Text classifiers: ours, trained from labelled texts with or without word vectors, and fastText's.
//!
//! ```
//! use w2v::classify::{Examples, Trainer};
//!
//! let words = ["good", "great", "bad", "awful"];
//! let vectors = w2v::Embeddings::new(words, vec![1.0, 0.1, 0.9, 0.2, -1.0, 0.1, -0.9, 0.2], 2)?;
//! let mut examples = Examples::new();
//! for _ in 0..20 {
//!     examples.push("liked", "a good film")?;
//!     examples.push("disliked", "a bad film")?;
//! }
//! let classifier = Trainer::new().train(&examples, &vectors)?;
//!
//! // Only the vectors know this word.
//! assert_eq!(classifier.predict("a great film", 1)?[0].label, "liked");
//! assert_eq!(classifier.test(&examples)?.accuracy, 1.0);
//! # Ok::<(), w2v::Error>(())
//! ```

mod architecture;
mod classifier;
mod dataset;
mod examples;
mod fasttext;
mod file;
mod filter;
mod label_cells;
mod lexicon;
mod network;
mod network_model;
mod prune;
mod ranking;
mod reading;
mod regression;
mod scores;
mod shrink;
mod splitter;
mod task;
mod texts;
mod thresholds;
mod trainer;
mod training;
mod vocabulary;

pub use architecture::{Encoder, Norm, Pooling, Position};
pub use classifier::{Classifier, PredictOptions, Prediction, Predictions, Report};
pub use dataset::ClassWeights;
pub use examples::Examples;
pub use filter::{Filter, Filtered, LabelCounts};
pub use reading::ReadOptions;
pub use scores::{LabelScores, Scores};
pub use texts::Texts;
pub use trainer::Trainer;

pub use crate::corpus::text::Text;
