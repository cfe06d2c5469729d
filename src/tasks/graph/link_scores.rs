//! Scores a link predictor on edges that were hidden from it.

use std::cmp::Reverse;
use std::fmt::Display;
use std::path::Path;

use serde::Serialize;

use super::adjacency::Edges;
use super::link_options::Reading;
use super::links::LinkPredictor;
use crate::base::error::{Error, Result};
use crate::base::options::check_range;
use crate::base::threads;

/// How well hidden edges are found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Recall {
    /// The share of a node's hidden neighbours that are among its first `k` candidates, as a mean over the nodes.
    pub recall: f64,
}

/// What [`LinkPredictor::test`] gives.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct LinkScores {
    /// The predictor's figure.
    #[serde(flatten)]
    pub model: Recall,
    /// How many nodes were scored: those with both a known edge and a hidden one.
    pub nodes: u64,
    /// The figure of always predicting the candidates with the most edges.
    pub popularity: Recall,
    /// What the user should know about the hidden edges.
    pub warnings: Vec<String>,
}

impl LinkPredictor {
    /// Scores the first `k` predictions against the edges of a file, as `w2v graph test` does.
    pub fn test(&self, hidden: impl AsRef<Path>, k: usize) -> Result<LinkScores> {
        self.test_on(k, |reading, edges| reading.read_path(hidden.as_ref(), edges))
    }

    /// As [`test`](Self::test), for pairs of nodes.
    pub fn test_edges<N: Display>(
        &self,
        hidden: impl IntoIterator<Item = (N, N)>,
        k: usize,
    ) -> Result<LinkScores> {
        self.test_on(k, |_, edges| edges.add_pairs(hidden).map(|()| Vec::new()))
    }

    pub(crate) fn hidden_reading(&self) -> Reading<'_> {
        self.options.reading_hidden(&self.directions)
    }

    /// The graph's number for a node of the hidden edges. Without the graph's header, those name the two sides otherwise.
    fn hidden_node(&self, name: &str) -> Option<u32> {
        let on_side = |(unnamed, prefix): (&str, &String)| {
            let id = name.strip_prefix(unnamed).filter(|_| !prefix.is_empty())?;
            self.directions.index(&format!("{prefix}{id}")).or_else(|| self.directions.index(id))
        };
        let renamed = || ["source:", "target:"].into_iter().zip(&self.prefixes).find_map(on_side);
        Some(self.directions.index(name).or_else(renamed)? as u32)
    }

    /// Scores the edges that `fill` adds. It returns its warnings.
    pub(crate) fn test_on(
        &self,
        k: usize,
        fill: impl FnOnce(&Reading, &mut Edges) -> Result<Vec<String>>,
    ) -> Result<LinkScores> {
        check_range("k", &k, 1..)?;
        let mut edges = Edges::new(false);
        let mut warnings = fill(&self.hidden_reading(), &mut edges)?;
        let (graph, names) = threads::parallel(|| edges.into_graph(self.options.directed))?;
        let numbers = Vec::from_iter(names.iter().map(|name| self.hidden_node(name)));

        // A hidden neighbour that the graph lacks is `None`, and is never found.
        let mut hidden = vec![Vec::new(); self.nodes()];
        let mut are_any_known = false;
        for (own, node) in (0..).zip(&numbers) {
            let Some(node) = node.filter(|&node| self.has_edges(node)) else { continue };
            for end in graph.neighbours.get(own).iter().filter(|&&end| end != own) {
                let end = numbers[*end as usize];
                match end.is_some_and(|end| self.known(node).binary_search(&end).is_ok()) {
                    true => are_any_known = true,
                    false => hidden[node as usize].push(end),
                }
            }
        }
        let nodes =
            Vec::from_iter((0..hidden.len() as u32).filter(|&node| !hidden[node as usize].is_empty()));
        if nodes.is_empty() {
            let cause = if are_any_known {
                "the graph has the hidden edges already"
            } else {
                "no hidden edge starts at a node of the graph"
            };
            return Err(Error::input(format!(
                "{cause}; split the graph's edges in two, and train on the larger part"
            )));
        }
        warnings.extend(
            are_any_known.then(|| "the graph has some of the hidden edges, which are left out".into()),
        );

        let mut popular = Vec::from_iter(0..self.nodes() as u32);
        popular.sort_by_key(|&node| Reverse(self.degrees[node as usize]));
        let recalls = self.map_best(&nodes, k, |node, hits| {
            let hidden = &hidden[node as usize];
            let recall = |found: &mut dyn Iterator<Item = u32>| {
                found.filter(|&other| hidden.contains(&Some(other))).count() as f64 / hidden.len() as f64
            };
            let is_candidate = |&other: &u32| {
                other != node
                    && !self.share_a_side(node, other)
                    && self.known(node).binary_search(&other).is_err()
            };
            [
                recall(&mut hits.iter().map(|hit| hit.index as u32)),
                recall(&mut popular.iter().copied().filter(is_candidate).take(k)),
            ]
        })?;
        let [model, popularity] = [0, 1].map(|at| Recall {
            recall: recalls.iter().map(|both| both[at]).sum::<f64>() / nodes.len() as f64,
        });
        Ok(LinkScores { model, nodes: nodes.len() as u64, popularity, warnings })
    }
}
