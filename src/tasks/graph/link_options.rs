//! How the graph of a link predictor is read. What the caller does not say, the model's settings tell.

use std::path::Path;

use super::adjacency::Edges;
use super::edge_format::EdgeFormat;
use super::edge_list::{EdgeReader, EdgeSource};
use super::trainer::GraphTrainer;
use crate::base::cancel::Cancel;
use crate::base::error::Result;
use crate::base::options::{options, setters};
use crate::base::threads;
use crate::models::Embeddings;

options! {
    /// Makes a [`LinkPredictor`](super::LinkPredictor) of a model and the graph that it was trained on.
    pub struct LinkOptions {
        "Edges" {
            /// Each edge leads only from its first node to its second. This is the default if the model was trained so.
            directed: bool = false;
            /// Each edge leads both ways.
            undirected: bool = false;
            /// Read the edges' weights. This is the default if the model was trained with some.
            weighted: bool = false;
            /// Leave out any weights, and all other cells beside an edge's two nodes.
            unweighted: bool = false;
        }
    }
    include { format: EdgeFormat }
}

/// The options, with what a model tells filled in.
pub(crate) struct Reading<'a> {
    pub format: EdgeFormat,
    /// Whether the edges have weights, unless the table must tell.
    pub weighted: Option<bool>,
    pub(super) directed: bool,
    model: &'a Embeddings,
}

impl LinkOptions {
    /// The graph is directed and weighted if the model was trained so.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// How a graph's file is read.
        format: EdgeFormat;
    }

    pub(crate) fn reading<'a>(&self, model: &'a Embeddings) -> Result<Reading<'a>> {
        let mut said = GraphTrainer::default().format(self.format.clone());
        said.given.extend(&self.given);
        (said.directed, said.undirected) = (self.directed, self.undirected);
        (said.weighted, said.unweighted) = (self.weighted, self.unweighted);
        let stored = |name: &str| model.metadata.training.as_ref()?.get(name)?.as_bool();
        // A file without a header does not tell that it was trained on as two-sided.
        let has_side = |node: &str| node.starts_with("source:") || node.starts_with("target:");
        let was_parted = !self.format.one_sided && model.words().all(has_side);
        Ok(Reading {
            format: self.format.clone().two_sided(self.format.two_sided || was_parted),
            weighted: said.says_weighted()?.or(stored("weighted")),
            directed: said.says_directed()?.or(stored("directed")).unwrap_or(false),
            model,
        })
    }

    /// How hidden edges are read, whose weights do not count. `self` names the nodes as the graph does.
    pub(super) fn reading_hidden<'a>(&self, nodes: &'a Embeddings) -> Reading<'a> {
        Reading { format: self.format.clone(), weighted: Some(false), directed: false, model: nodes }
    }
}

impl Reading<'_> {
    /// Returns the warnings.
    pub fn read(&self, source: EdgeSource, edges: &mut Edges) -> Result<Vec<String>> {
        let cancel = Cancel::current();
        let is_known = &|node: &str| self.model.index(node).is_some();
        let progress = &|_, _| cancel.check();
        let Self { format, weighted, .. } = self;
        threads::parallel(|| {
            EdgeReader { format, weighted: *weighted, is_known, progress, edges }.read(source)
        })
    }

    pub(super) fn read_path(&self, path: &Path, edges: &mut Edges) -> Result<Vec<String>> {
        self.read(EdgeSource::Path(path), edges)
    }
}
