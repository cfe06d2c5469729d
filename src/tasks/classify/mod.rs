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

mod classifier;
pub(crate) mod data;
mod explain;
pub(crate) mod fasttext;
mod file;
mod filter;
pub(crate) mod network;
mod ranking;
mod scores;
mod sparse;
mod text_vectors;
pub(crate) mod training;

pub use classifier::{Classifier, PredictOptions, Prediction, Predictions, Report};
pub use data::dataset::ClassWeights;
pub use data::examples::Examples;
pub use data::reading::ReadOptions;
pub use data::texts::Texts;
pub use explain::{Explanation, WordWeight};
pub use filter::{Filter, Filtered, LabelCounts};
pub use network::architecture::{Encoder, Norm, Pooling, Position};
pub use scores::{LabelScores, Mistake, Scores};
pub use training::trainer::Trainer;

pub use crate::text::tokenizer::text::Text;
