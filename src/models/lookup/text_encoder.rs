//! What every model that turns texts into vectors can do.

use crate::base::error::Result;
use crate::base::memory::zeros;
use crate::text::tokenizer::text::Text;

/// A model that turns texts into vectors: word vectors, a document model, a matcher's tower or a classifier.
///
/// A text's vector depends on that text alone. It is all zeros if the text is empty, or if the model knows nothing in it,
/// except under fastText's classifiers.
///
/// ```
/// use w2v::{Embeddings, TextEncoder, Weighting};
///
/// let words = Embeddings::new(["black", "cat"], vec![1.0, 0.0, 0.0, 3.0], 2)?;
/// let encoder: &dyn TextEncoder = &words.weighted(Weighting::Mean)?;
/// assert_eq!(encoder.embed(&["black cat".into(), "dog".into()])?, [0.5, 1.5, 0.0, 0.0]);
/// # Ok::<(), w2v::Error>(())
/// ```
pub trait TextEncoder: Send + Sync {
    /// The number of values in a text's vector.
    fn dim(&self) -> usize;

    /// Writes the texts' vectors, a row after the other, on all threads. Returns how many texts were longer than the
    /// model reads. `vectors` must have [`dim`](Self::dim) values for each text.
    fn embed_into(&self, texts: &[Text], vectors: &mut [f32]) -> Result<usize>;

    /// The texts' vectors, a row after the other.
    fn embed(&self, texts: &[Text]) -> Result<Vec<f32>> {
        let mut vectors = zeros(&format!("the vectors of {} texts", texts.len()), texts.len(), self.dim())?;
        self.embed_into(texts, &mut vectors).map(|_| vectors)
    }

    /// What to tell the user if this many texts were longer than the model reads.
    fn cut_warning(&self, _texts: usize) -> Option<String> {
        None
    }
}
