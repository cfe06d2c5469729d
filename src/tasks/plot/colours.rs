//! The categories that colour a map's dots: the groups of chosen words, labels, or clusters.

use hashbrown::HashMap;

use super::tsne::NeighbourGraph;
use crate::base::error::Result;
use crate::base::memory::reserve;
use crate::engines::algebra::kmeans;
use crate::engines::search::Rows;
use crate::engines::search::exact::unit;

/// Colours that can be told apart on white and on black.
const PALETTE: [&str; 10] = [
    "#2f6fde", "#e8590c", "#2b9a48", "#d6336c", "#8b5cf6", "#0ca5b0", "#d4a106", "#96613a", "#f07fd0",
    "#8fb31d",
];

/// The colour of a word that has no category.
pub(super) const GREY: &str = "#98a2b3";

/// How many words make up a cluster's name.
const NAMING_WORDS: usize = 3;

/// Before clustering, each vector is averaged with its nearest neighbours', this many times over. On the vectors as they
/// are, k-means splits tight groups such as the letters of the alphabet.
const SMOOTHING_ROUNDS: usize = 3;
pub(super) const SMOOTHING_NEIGHBOURS: usize = 10;

#[derive(Clone, Debug)]
pub(super) struct Colouring {
    /// What a category is, such as `cluster`.
    pub kind: &'static str,
    pub names: Vec<String>,
    /// Each word's categories. The first category gives the word's colour.
    pub of_word: Vec<Vec<usize>>,
}

impl Colouring {
    /// `of_word` has the names of each word's categories. Categories are numbered from the largest to the smallest.
    pub fn new(kind: &'static str, of_word: &[Vec<String>]) -> Self {
        let mut names = Vec::new();
        let mut sizes = HashMap::<&String, usize>::new();
        for name in of_word.iter().flatten() {
            *sizes.entry(name).or_insert_with(|| {
                names.push(name.clone());
                0
            }) += 1;
        }
        names.sort_by_key(|name| std::cmp::Reverse(sizes[name]));
        let numbers: HashMap<_, _> = names.iter().cloned().zip(0..).collect();
        let of_word = of_word.iter().map(|own| own.iter().map(|name| numbers[name]).collect()).collect();
        Self { kind, names, of_word }
    }

    /// Clusters vectors of length 1 by k-means, and names each cluster after the words nearest to its centroid.
    pub fn by_cluster(words: &[String], rows: Rows, nearest: &NeighbourGraph) -> Result<Self> {
        let count = (words.len() / 2).isqrt().clamp(1, PALETTE.len());
        let neighbours = SMOOTHING_NEIGHBOURS.min(words.len() / count / 2);
        let mut values = smoothed(rows.values, rows.dim, nearest, neighbours)?;
        for _ in 1..SMOOTHING_ROUNDS {
            values = smoothed(&values, rows.dim, nearest, neighbours)?;
        }
        let clusters = kmeans::cluster(&values, rows.dim, count);
        let name = |(centroid, cluster): (&[f32], u8)| {
            let closeness = |word| rows.row(word).iter().zip(centroid).map(|(a, b)| a * b).sum::<f32>();
            let members = (0..words.len()).filter(|&word| clusters.nearest[word] == cluster);
            let mut members: Vec<_> = members.map(|word| (closeness(word), &*words[word])).collect();
            members.sort_by(|a, b| b.0.total_cmp(&a.0));
            Vec::from_iter(members.iter().take(NAMING_WORDS).map(|member| member.1)).join(", ")
        };
        let names: Vec<_> = clusters.centroids.chunks(rows.dim).zip(0..).map(name).collect();
        let of_word = clusters.nearest.iter().map(|&cluster| vec![names[usize::from(cluster)].clone()]);
        Ok(Self::new("cluster", &Vec::from_iter(of_word)))
    }

    pub fn colour_of(&self, word: usize) -> String {
        self.of_word[word].first().map_or(GREY.into(), |&category| colour(category))
    }
}

/// Each row plus the rows of its first `count` neighbours, at length 1.
fn smoothed(values: &[f32], dim: usize, nearest: &NeighbourGraph, count: usize) -> Result<Vec<f32>> {
    let mut smoothed = reserve("the plot's clusters", nearest.len(), dim)?;
    for (row, nearest) in values.chunks(dim).zip(nearest) {
        let mut sum = row.to_vec();
        for &(other, _) in nearest.iter().take(count) {
            sum.iter_mut().zip(&values[other as usize * dim..]).for_each(|(sum, value)| *sum += value);
        }
        smoothed.extend(unit(&sum).map(|value| value as f32));
    }
    Ok(smoothed)
}

/// Past the palette, hues are a golden angle apart.
pub(super) fn colour(category: usize) -> String {
    let made_up = || format!("hsl({}, 60%, {}%)", category * 1375 / 10 % 360, 38 + category % 3 * 14);
    PALETTE.get(category).map_or_else(made_up, |&colour| colour.into())
}
