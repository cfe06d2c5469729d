//! The likeliest of a text's labels.

/// A label's number, and its probability.
#[derive(Clone, Copy, Debug)]
pub(super) struct LabelProbability {
    pub label: u32,
    pub probability: f32,
}

/// Which of two labels with one probability is ranked higher.
#[derive(Clone, Copy)]
pub(super) enum Ties {
    First,
    Last,
}

/// Puts the `k` highest of `probabilities` into `best`, in order.
pub(super) fn likeliest(probabilities: &[f32], k: usize, ties: Ties, best: &mut Vec<LabelProbability>) {
    let likelier = |a: &LabelProbability, b: &LabelProbability| {
        let by_label = if let Ties::First = ties { a.label.cmp(&b.label) } else { b.label.cmp(&a.label) };
        b.probability.total_cmp(&a.probability).then(by_label)
    };
    best.clear();
    best.extend(
        (0..).zip(probabilities).map(|(label, &probability)| LabelProbability { label, probability }),
    );
    if (1..best.len()).contains(&k) {
        best.select_nth_unstable_by(k - 1, likelier);
    }
    best.truncate(k);
    best.sort_unstable_by(likelier);
}
