//! Decides from its text whether a row is kept.

use crate::base::error::Result;
use crate::tasks::classify::classifier::{Classifier, ClassifierModel, PredictOptions, Prediction};
use crate::text::tokenizer::text::Text;

/// More than the sum of a text's probabilities, unless each label has its own sigmoid.
const MAX_TOTAL: f32 = 1.01;

pub(super) struct RowFilter<'a> {
    pub classifier: &'a Classifier,
    /// The labels to keep. If the list is empty, any label is kept.
    pub keep: Vec<&'a str>,
    pub threshold: Option<f32>,
}

#[derive(Clone, Copy)]
pub(super) struct Verdict<'a> {
    pub is_kept: bool,
    /// The label that the row is kept for, or else its likeliest. A text that the classifier knows nothing of has none.
    pub label: Option<Prediction<'a>>,
}

impl<'a> RowFilter<'a> {
    pub fn keeps_all(&self) -> bool {
        self.keep.is_empty() && self.threshold.is_none()
    }

    /// A verdict for each text, and how many texts were cut.
    pub fn verdicts(&self, texts: &[Text]) -> Result<(Vec<Verdict<'a>>, usize)> {
        // Sparse weights are slow to rank every label, and quick to predict a text again.
        let is_sparse = matches!(self.classifier.model, ClassifierModel::Sparse(_));
        let k = self.labels_needed();
        let threshold = self.threshold.filter(|_| is_sparse && k == Some(self.classifier.labels().len()));
        let choice = PredictOptions { k, threshold, ..PredictOptions::new() };
        let mut verdicts = Vec::with_capacity(texts.len());
        let mut cut = 0;
        for texts in texts.chunks(self.classifier.texts_per_batch(&choice)) {
            let predictions = self.classifier.predict_with(texts, &choice)?;
            verdicts.extend(predictions.texts.iter().map(|labels| self.verdict(labels)));
            cut += predictions.cut;
        }
        if k.is_none() || threshold.is_some() {
            // A text that reached no threshold still has a likeliest label, unless it is unknown.
            let unlabelled = verdicts.iter_mut().zip(texts).filter(|(verdict, _)| verdict.label.is_none());
            let (unlabelled, texts): (Vec<_>, Vec<_>) =
                unlabelled.map(|(verdict, text)| (verdict, text.clone())).unzip();
            for (verdict, labels) in
                unlabelled.into_iter().zip(self.classifier.predict_batch(&texts, 1)?.texts)
            {
                verdict.label = labels.first().copied();
            }
        }
        Ok((verdicts, cut))
    }

    /// How many of a text's likeliest labels can decide, or `None` if the classifier's own thresholds do.
    fn labels_needed(&self) -> Option<usize> {
        let is_multi_label = self.classifier.thresholds().is_some();
        let all = self.classifier.labels().len();
        match self.threshold {
            _ if self.keep.is_empty() => Some(1),
            None => (!is_multi_label).then_some(1),
            Some(_) if self.classifier.has_sigmoids() => Some(all),
            Some(threshold) => Some(((MAX_TOTAL / threshold.abs()) as usize).min(all)),
        }
    }

    fn verdict(&self, labels: &[Prediction<'a>]) -> Verdict<'a> {
        let kept = labels.iter().find(|found| {
            found.probability >= self.threshold.unwrap_or(0.0)
                && (self.keep.is_empty() || self.keep.contains(&found.label))
        });
        Verdict { is_kept: kept.is_some() || self.keeps_all(), label: kept.or(labels.first()).copied() }
    }
}
