//! Adding an index for approximate search to a model, and the index's place in a file.

use super::embeddings::Embeddings;
use crate::base::error::Result;
use crate::base::events::Event;
use crate::base::options::{Options, options};
use crate::base::run::{RunOptions, run_setters};
use crate::base::simd::Simd;
use crate::engines::search::Request;
use crate::engines::search::index::{BLOCK, SearchIndex, Tuning, Vectors, block_words};
use crate::models::storage::container::{Container, Tensor};

/// A build's progress is told in this many steps.
const STEPS: u64 = 1000;

options! {
    /// How [`Embeddings::with_index`] builds an index.
    ///
    /// Its only events are [`Event::Progress`], which count thousandths of the work.
    pub struct IndexOptions {
        "Index" {
            /// The share of the true ten nearest that queries must find, on average. A higher one makes them slower.
            recall: f64 = 0.95, in 0.01..1.0 => "; give a share from 0.01 to just below 1, such as 0.95. A search \
                without an index finds all";
            /// The seed of every random choice.
            seed: u64 = 1;
        }
    }
    private { run: RunOptions }
}

impl IndexOptions {
    /// The default options.
    pub fn new() -> Self {
        Self::default()
    }

    run_setters!();
}

impl Embeddings {
    /// The same model with an index, which makes searches by cosine approximate and many times faster.
    /// [`save`](Self::save) stores it in the same file, and [`SearchOptions::exact`](crate::SearchOptions::exact) goes
    /// without it. A word that is found has its exact score.
    ///
    /// The index is tuned on sample queries, with a margin, to find the share of the ten nearest that
    /// [`recall`](IndexOptions::recall) asks for. A seed gives the same index on any number of threads.
    ///
    /// ```
    /// # fn main() -> w2v::Result<()> {
    /// let words = ["king", "queen", "apple"];
    /// let embeddings = w2v::Embeddings::new(words, vec![0.9, 0.1, 0.8, 0.2, 0.0, 1.0], 2)?;
    ///
    /// let indexed = embeddings.with_index(&w2v::IndexOptions::new().recall(0.9))?;
    /// assert!(indexed.index_recall() >= Some(0.9));
    /// assert_eq!(indexed.similar("king", 1)?[0].word, "queen");
    /// # Ok(()) }
    /// ```
    pub fn with_index(&self, options: &IndexOptions) -> Result<Self> {
        options.check_ranges().and(Simd::choose())?;
        self.verify()?;
        let tell = |share: f64| {
            let event = Event::Progress { words: (share * STEPS as f64) as u64, total: STEPS };
            options.run.listener.iter().for_each(|listener| listener(event));
            options.run.cancel.check()
        };
        let exact = &|request: Request| self.nearest(request, true);
        let index = SearchIndex::build(self.indexed_vectors(), exact, options.recall, options.seed, &tell)?;
        Ok(Self { search_index: Some(index), ..self.clone() })
    }

    /// If the model has an index, the share of the ten nearest that it found for the hardest kind of sample query.
    pub fn index_recall(&self) -> Option<f64> {
        self.search_index.as_ref().map(|index| index.tuning.reached)
    }

    pub(super) fn indexed_vectors(&self) -> Vectors<'_> {
        Vectors { values: self.input.values(), norms: &self.norms, dim: self.dim }
    }

    /// The index's tensors, whose names start with `name`.
    pub(crate) fn index_tensors(&self, name: &str) -> Vec<Tensor<'_>> {
        let tensors = self.search_index.iter().flat_map(|index| {
            [
                Tensor::matrix(&format!("{name}_centroids"), &index.centroids, self.dim),
                Tensor::list(&format!("{name}_starts"), &index.starts),
                Tensor::list(&format!("{name}_blocks"), &index.blocks).in_rows_of(block_words(self.dim)),
                Tensor::list(&format!("{name}_rows"), &index.rows).in_rows_of(BLOCK),
            ]
        });
        tensors.collect()
    }
}

/// Maps the index of `indexed` rows that a file has under `name`, if there is a `tuning`. The sketches and their rows are
/// not checked, so that opening stays quick.
pub(crate) fn read_index(
    file: &Container,
    name: &str,
    tuning: Option<Tuning>,
    indexed: usize,
    dim: usize,
) -> Result<Option<SearchIndex>> {
    let Some(tuning) = tuning else { return Ok(None) };
    let [centroids, starts, blocks, rows] =
        ["centroids", "starts", "blocks", "rows"].map(|part| format!("{name}_{part}"));
    let [partitions, _] = file.shape(&centroids)?;
    let [count, _] = file.shape(&blocks)?;
    for (tensor, width) in [(&blocks, block_words(dim)), (&rows, BLOCK)] {
        if file.shape(tensor)? != [count, width] {
            return Err(file.misshapen(tensor));
        }
    }
    let index = SearchIndex {
        centroids: file.floats(&centroids, &[partitions, dim])?,
        starts: file.array(&starts)?,
        blocks: file.array(&blocks)?,
        rows: file.array(&rows)?,
        tuning,
    };
    let is_whole = index.starts.len() == partitions + 1 && index.starts[partitions] as usize == count;
    if !is_whole || index.starts[0] != 0 || !index.starts.is_sorted() || count * BLOCK < indexed {
        return Err(file.misshapen(&starts));
    }
    Ok(Some(index))
}
