//! A classifier as a model that turns texts into vectors.

use super::classifier::{Classifier, ClassifierModel};
use super::network::layers::{GPU_GROUP, GROUP};
use super::network::lexicon::FIRST;
use super::network::model::NetworkModel;
use super::sparse::model::VECTOR_DIM;
use crate::base::device::Queue;
use crate::base::error::{Result, check_finite};
use crate::base::threads;
use crate::models::TextEncoder;
use crate::text::tokenizer::text::Text;

/// A text's vector is what the [encoder](Classifier::encoder) makes of it. Under fastText's classifiers it is
/// fastText's sentence vector, which even an empty text has. Sparse weights have no encoder, so their vectors are alike
/// where the texts' likely labels are.
impl TextEncoder for Classifier {
    fn dim(&self) -> usize {
        match &self.model {
            ClassifierModel::Network(model) => model.shape.features(),
            ClassifierModel::Sparse(_) => VECTOR_DIM,
            ClassifierModel::FastText(model) => model.file.settings.dim,
        }
    }

    fn embed_into(&self, texts: &[Text], vectors: &mut [f32]) -> Result<usize> {
        let on_gpu =
            matches!(&self.model, ClassifierModel::Network(model) if model.network.queue().is_some());
        let group = if on_gpu { GPU_GROUP } else { GROUP };
        let groups = texts.chunks(group).zip(vectors.chunks_mut(group * self.dim()));
        let cut = threads::try_map(groups, |(texts, vectors)| {
            let cut = match &self.model {
                ClassifierModel::Network(model) => write_vectors(model, texts, vectors)?,
                ClassifierModel::Sparse(model) => model.write_vectors(texts, vectors),
                ClassifierModel::FastText(model) => {
                    model.write_vectors(texts, vectors);
                    0
                }
            };
            check_finite(vectors).map(|()| cut)
        })?;
        Ok(cut.iter().sum())
    }

    fn cut_warning(&self, texts: usize) -> Option<String> {
        Classifier::cut_warning(self, texts)
    }
}

/// Returns how many texts were cut at `max_words`.
fn write_vectors(model: &NetworkModel, texts: &[Text], vectors: &mut [f32]) -> Result<usize> {
    let (texts, cut) = model.lexicon.encode(texts, &model.shape);
    let found = model.network.infer_vectors(&texts, |vectors| vectors);
    model.network.queue().map_or(Ok(()), Queue::check)?;
    vectors.copy_from_slice(found.values());
    for (vector, rows) in vectors.chunks_mut(found.width()).zip(texts.iter()) {
        if rows.iter().all(|&row| row < FIRST) {
            vector.fill(0.0);
        }
    }
    Ok(cut)
}
