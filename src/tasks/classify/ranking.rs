//! The likeliest of a text's labels.

/// A label's number, and its probability.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LabelProbability {
    pub label: u32,
    pub probability: f32,
}

/// Puts the `k` highest of `probabilities` into `best`, in order.
pub(super) fn likeliest(probabilities: &[f32], k: usize, best: &mut Vec<LabelProbability>) {
    best.clear();
    best.extend(
        (0..).zip(probabilities).map(|(label, &probability)| LabelProbability { label, probability }),
    );
    keep_likeliest(best, k);
}

/// Keeps the `k` likeliest of `best`, in order. Of two that tie, the first label is ranked higher.
pub(super) fn keep_likeliest(best: &mut Vec<LabelProbability>, k: usize) {
    let likelier = |a: &LabelProbability, b: &LabelProbability| {
        b.probability.total_cmp(&a.probability).then(a.label.cmp(&b.label))
    };
    if (1..best.len()).contains(&k) {
        best.select_nth_unstable_by(k - 1, likelier);
    }
    best.truncate(k);
    best.sort_unstable_by(likelier);
}
