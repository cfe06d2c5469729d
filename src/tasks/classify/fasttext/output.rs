//! From a text's vector to its likeliest labels, under each of fastText's losses.

use std::collections::BinaryHeap;

use super::heap;
use crate::engines::algebra::lanes;
use crate::engines::algebra::lanes::vectorised;
use crate::engines::algebra::product::Operand;
use crate::engines::nn::cpu::softmax::softmax;
use crate::models::formats::fasttext::{FastTextLoss, FastTextMatrix, Supervised};
use crate::models::storage::quantised::Quantised;
use crate::tasks::classify::ranking::LabelProbability;

/// fastText adds this to a probability before it takes the logarithm, and to each chance on a path through the tree.
const EPSILON: f32 = 1e-5;

pub(super) enum OutputLayer {
    /// A score for each label.
    Flat {
        /// The transposed matrix, so that all labels' sums go on at once, each in fastText's order.
        columns: Vec<f32>,
        /// The factor on each label's score.
        norms: Vec<f32>,
        is_softmax: bool,
    },
    /// A Huffman tree. Its nodes are numbered after the labels, and the last is the root.
    Tree { rows: Vec<f32>, children: Vec<[u32; 2]> },
}

impl OutputLayer {
    pub fn new(model: &Supervised) -> Self {
        let labels = model.labels.len();
        let dim = model.settings.dim;
        let (mut rows, norms): (Vec<f32>, Vec<f32>) = match &model.output {
            FastTextMatrix::Plain(rows) => {
                (rows.iter().copied().map(f32::from_le_bytes).collect(), vec![1.0; labels])
            }
            FastTextMatrix::Quantised(table) => (
                Quantised { norms: None, ..table.clone() }.decode(),
                (0..labels).map(|row| table.norm(row)).collect(),
            ),
        };
        if model.settings.loss == FastTextLoss::HierarchicalSoftmax {
            rows.chunks_exact_mut(dim).zip(norms).for_each(|(row, norm)| lanes::scale(row, norm));
            return Self::Tree { rows, children: tree(model.labels.iter().map(|label| label.1).collect()) };
        }
        let columns = Operand::new(&rows, dim).transposed().to_vec();
        Self::Flat { columns, norms, is_softmax: model.settings.loss == FastTextLoss::Softmax }
    }

    /// A row for each label, or for each node of the tree. A text's scores are its vector's products with them.
    pub fn rows(&self) -> Vec<f32> {
        match self {
            Self::Flat { columns, norms, .. } => Operand::new(columns, norms.len()).transposed().to_vec(),
            Self::Tree { rows, .. } => rows.clone(),
        }
    }

    /// Puts the `k` likeliest labels into `best`, by their numbers in the file. `scores` is working memory.
    pub fn likeliest(
        &self,
        vector: &[f32],
        k: usize,
        scores: &mut Vec<f32>,
        best: &mut Vec<LabelProbability>,
    ) {
        match self {
            Self::Flat { columns, .. } => {
                multiply(vector, columns, scores);
                self.likeliest_by(scores, k, best);
            }
            Self::Tree { rows, children } => {
                search(
                    children,
                    |node| lanes::dot(vector, &rows[node * vector.len()..][..vector.len()]),
                    k,
                    best,
                );
            }
        }
    }

    /// Finds the `k` likeliest labels from all of a text's `scores`, and overwrites the scores.
    pub fn likeliest_by(&self, scores: &mut [f32], k: usize, best: &mut Vec<LabelProbability>) {
        match self {
            Self::Flat { norms, is_softmax, .. } => {
                heap::likeliest(probabilities(scores, norms, *is_softmax), k, best)
            }
            Self::Tree { children, .. } => search(children, |node| scores[node], k, best),
        }
    }

    /// As [`likeliest`](Self::likeliest), to the letter of fastText's `predict`: labels below `threshold` are left out, and
    /// a probability has passed through a logarithm, which adds 0.00001 to it and makes the smallest ones tie.
    #[cfg(feature = "python")]
    pub fn predict(
        &self,
        vector: &[f32],
        k: usize,
        threshold: f32,
        scores: &mut Vec<f32>,
        best: &mut Vec<LabelProbability>,
    ) {
        let log = |probability: f32| (probability + EPSILON).ln();
        match self {
            Self::Flat { columns, norms, is_softmax } => {
                multiply(vector, columns, scores);
                let logarithms = probabilities(scores, norms, *is_softmax)
                    .filter(|found| found.probability >= threshold || found.probability.is_nan())
                    .map(|found| LabelProbability { probability: log(found.probability), ..found });
                heap::likeliest(logarithms, k, best);
            }
            // fastText goes depth first, and leaves a branch once it is below the threshold or the `k` best.
            Self::Tree { rows, children } => {
                let floor = log(threshold);
                let mut open = Vec::with_capacity(32);
                open.push((2 * children.len() as u32, 0.0));
                best.clear();
                while let Some((node, sum)) = open.pop() {
                    if sum < floor || !heap::has_room(best, k, sum) {
                        continue;
                    }
                    let Some(inner) = (node as usize).checked_sub(children.len() + 1) else {
                        heap::offer(best, k, LabelProbability { label: node, probability: sum });
                        continue;
                    };
                    let score = lanes::dot(vector, &rows[inner * vector.len()..][..vector.len()]);
                    let chance = 1.0 / (1.0 + (-score).exp());
                    let [left, right] = children[inner];
                    open.extend([(right, sum + log(chance)), (left, sum + log(1.0 - chance))]);
                }
                heap::sort(best);
            }
        }
        best.iter_mut().for_each(|found| found.probability = found.probability.exp());
    }
}

/// Puts each label's product with `vector` into `scores`.
fn multiply(vector: &[f32], columns: &[f32], scores: &mut Vec<f32>) {
    let labels = columns.len() / vector.len();
    scores.clear();
    scores.resize(labels, 0.0);
    vectorised! {
        for (&value, column) in vector.iter().zip(columns.chunks_exact(labels)) {
            lanes::add_scaled(scores, value, column);
        }
    }
}

/// Turns the labels' scores into their probabilities.
fn probabilities(
    scores: &mut [f32],
    norms: &[f32],
    is_softmax: bool,
) -> impl Iterator<Item = LabelProbability> {
    vectorised! {
        for (score, norm) in scores.iter_mut().zip(norms) {
            *score = if is_softmax { *score * norm } else { stepped_sigmoid(*score * norm) };
        }
        if is_softmax {
            softmax(scores);
        }
    }
    (0..).zip(&*scores).map(|(label, &probability)| LabelProbability { label, probability })
}

/// The value in fastText's table, which has 512 steps from -8 to 8.
#[inline(always)]
fn stepped_sigmoid(x: f32) -> f32 {
    let on_step = lanes::sigmoid(((x + 8.0) * 32.0).floor() / 32.0 - 8.0);
    if x < -8.0 {
        0.0
    } else if x > 8.0 {
        1.0
    } else {
        on_step
    }
}

/// The children of each node. Ties between `counts`, which fall from first to last, are broken as fastText breaks them.
fn tree(mut counts: Vec<u64>) -> Vec<[u32; 2]> {
    let labels = counts.len();
    let mut children = Vec::new();
    let mut leaves = labels;
    let mut next_node = labels;
    for _ in 1..labels {
        let pair = [(); 2].map(|()| {
            if leaves > 0 && counts.get(next_node).is_none_or(|&node| counts[leaves - 1] < node) {
                leaves -= 1;
                leaves
            } else {
                next_node += 1;
                next_node - 1
            }
        });
        counts.push(counts[pair[0]].saturating_add(counts[pair[1]]));
        children.push(pair.map(|child| child as u32));
    }
    children
}

/// Always opens the likeliest node, so the first leaves that it comes to are the likeliest labels.
fn search(children: &[[u32; 2]], score: impl Fn(usize) -> f32, k: usize, best: &mut Vec<LabelProbability>) {
    let labels = children.len() + 1;
    // Floats from 0 up sort as their bits do.
    let mut open = BinaryHeap::from([(1f32.to_bits(), (2 * children.len()) as u32)]);
    best.clear();
    while best.len() < k
        && let Some((bits, node)) = open.pop()
    {
        let probability = f32::from_bits(bits);
        let Some(inner) = (node as usize).checked_sub(labels) else {
            best.push(LabelProbability { label: node, probability });
            continue;
        };
        let right = lanes::sigmoid(score(inner));
        let chances = [1.0 - right, right].map(|chance| (probability * (chance + EPSILON)).to_bits());
        open.extend(chances.into_iter().zip(children[inner]));
    }
    best.sort_by(|a, b| b.probability.total_cmp(&a.probability));
}
