//! The options of a map.

use crate::base::device::Device;
use crate::base::options::{names, options, setters};

/// More words than this would make the page slow.
pub(crate) const MAX_WORDS: usize = 20_000;

/// How vectors become places on a plane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MapLayout {
    /// t-SNE, which keeps neighbours together. Long distances mean little.
    Tsne,
    /// The first two principal components, which keep parallel offsets parallel, and few neighbours.
    Pca,
}

names!(MapLayout, "layout": Tsne = "tsne" | "t-sne", Pca = "pca");

options! {
    /// How a [`WordMap`](crate::WordMap) is made.
    pub struct MapOptions {
        "Map" {
            /// How words are placed: tsne keeps neighbours together, and pca keeps parallel offsets parallel.
            layout: MapLayout = MapLayout::Tsne;
            /// About how many neighbours t-SNE tries to keep near each word.
            perplexity: f32 = 15.0, in 2.0..=100.0;
            /// The seed of t-SNE's starting places.
            seed: u64 = 1;
        }
    }
    private { neighbours: usize, device: Device }
}

impl MapOptions {
    /// The default options.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// Adds this many of each word's nearest neighbours. The given words then stand out, each with its group.
        neighbours: usize;
        /// Where neighbours are searched for.
        device: Device;
    }
}
