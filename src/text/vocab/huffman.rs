//! Huffman codes, for hierarchical softmax.

use super::lists::Lists;

/// Each word's path from the root, as `node << 1 | branch`. `counts` has at least two.
///
/// The `counts.len() - 1` inner nodes are numbered from the heaviest, so the most often used rows come first.
/// A model stores only its nodes' vectors and builds the paths again, so the result must never change.
pub(crate) fn paths(counts: &[u64]) -> Lists {
    let words = counts.len();
    // Leaves, then inner nodes as they are made. Both queues are sorted already, so no heap is needed.
    let mut order = Vec::from_iter(0..words);
    order.sort_by_key(|&word| std::cmp::Reverse(counts[word]));
    let mut weights = Vec::from_iter(order.iter().map(|&word| counts[word]));
    let mut step_to = vec![0u32; 2 * words - 1];
    let (mut leaves, mut inner) = (words, words);
    for node in (0..words as u32 - 1).rev() {
        let mut weight = 0u64;
        for branch in 0..2 {
            let lightest = if leaves > 0 && weights.get(inner).is_none_or(|&w| weights[leaves - 1] <= w) {
                leaves -= 1;
                leaves
            } else {
                inner += 1;
                inner - 1
            };
            weight = weight.saturating_add(weights[lightest].max(1));
            step_to[lightest] = node << 1 | branch;
        }
        weights.push(weight);
    }

    let root = 2 * words - 2;
    let mut paths = Lists::new();
    let mut path = Vec::new();
    let mut leaf_of = vec![0; words];
    order.iter().enumerate().for_each(|(leaf, &word)| leaf_of[word] = leaf);
    for mut at in leaf_of {
        while at != root {
            path.push(step_to[at]);
            at = root - (step_to[at] >> 1) as usize;
        }
        paths.push(path.drain(..).rev());
    }
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_are_the_shortest_and_start_at_the_root() {
        let paths = paths(&[45, 16, 13, 12, 9, 5]);
        let codes: Vec<String> =
            (0..6).map(|word| paths.get(word).iter().map(|step| (step & 1).to_string()).collect()).collect();
        assert_eq!(codes, ["0", "111", "101", "100", "1101", "1100"]);
        assert_eq!(paths.get(5).iter().map(|step| step >> 1).collect::<Vec<_>>(), [0, 1, 2, 4]);
    }

    #[test]
    fn a_word_has_the_same_path_in_whichever_row_it_stands() {
        let sorted = paths(&[45, 16, 13, 12, 9, 5]);
        let mixed = paths(&[12, 45, 5, 16, 13, 9]);
        assert!((0..).zip([3, 0, 5, 1, 2, 4]).all(|(row, rank)| mixed.get(row) == sorted.get(rank)));
    }

    #[test]
    fn words_never_seen_make_a_balanced_tree() {
        let paths = paths(&[0; 1024]);
        assert!((0..1024).all(|word| paths.get(word).len() == 10));
    }
}
