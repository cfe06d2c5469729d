//! Random walks. Those of node2vec are drawn by rejection, so they need no table beside the graph.

use std::sync::atomic::{AtomicU64, Ordering};

use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{Rng, SeedableRng};
use rayon::prelude::*;

use super::adjacency::Graph;
use super::smoothing::Smoothing;
use crate::base::cancel::Cancel;
use crate::base::error::Result;
use crate::engines::aggregate::{SPAN, draws};
use crate::models::Embeddings;
use crate::text::vocab::BREAK;
use crate::train::Sequences;

/// A step tries so many neighbours, and one more for each that there is, before it weighs them all.
const FEWEST_TRIES: usize = 8;

/// A node is rarely visited if an epoch comes to it less than this often for each walk that starts at every node.
const FEW_VISITS: u64 = 20;

/// For each walk that starts at every node, so many short ones start at a rarely visited node.
const SHORT_WALKS: usize = 60;

/// The most nodes of a short walk.
const SHORT_LENGTH: usize = 4;

/// One epoch's walks.
pub(super) struct Walks {
    pub graph: Graph,
    /// How many start at each node.
    pub per_node: usize,
    /// How many nodes a walk has, unless it comes to one with no way on.
    pub length: usize,
    /// What a step's weight is multiplied by if it leads back (1 / p), and if it leads to no neighbour of the node
    /// before (1 / q).
    pub back: f64,
    pub away: f64,
    /// Where further, short walks start. A node may be listed several times.
    pub short_starts: Vec<u32>,
    pub smoothing: Option<Smoothing>,
}

/// The walks of one length.
struct WalkGroup {
    count: usize,
    per_start: usize,
    length: usize,
}

impl WalkGroup {
    fn parts(&self) -> usize {
        self.count.div_ceil((SPAN / (self.length + 1)).max(1))
    }
}

impl Walks {
    pub fn len(&self) -> usize {
        self.full_walks().count + self.short_walks().count
    }

    fn full_walks(&self) -> WalkGroup {
        WalkGroup { count: self.graph.nodes() * self.per_node, per_start: self.per_node, length: self.length }
    }

    fn short_walks(&self) -> WalkGroup {
        let per_start = SHORT_WALKS * self.per_node;
        WalkGroup {
            count: self.short_starts.len() * per_start,
            per_start,
            length: self.length.min(SHORT_LENGTH),
        }
    }

    /// Adds short walks through the nodes that have few `visits`, as in a directed graph those do that no edge leads
    /// to, or that only short walks reach. No walk leaves a dead end, so the nodes that lead to it share its walks.
    pub fn add_short_walks(&mut self, visits: &[u64]) {
        let neighbours = &self.graph.neighbours;
        let is_rare = |node: u32| visits[node as usize] < FEW_VISITS * self.per_node as u64;
        let mut in_degrees = vec![0u32; visits.len()];
        neighbours.items.iter().for_each(|&node| in_degrees[node as usize] += 1);
        for node in (0..visits.len() as u32).filter(|&node| !neighbours.get(node).is_empty()) {
            let dead_ends =
                neighbours.get(node).iter().filter(|&&next| is_rare(next) && neighbours.get(next).is_empty());
            let share: f64 = dead_ends.map(|&end| 1.0 / f64::from(in_degrees[end as usize])).sum();
            let times = (share.ceil() as usize).max(is_rare(node).into());
            self.short_starts.extend(std::iter::repeat_n(node, times));
        }
    }

    /// How often an epoch of other draws visits each node.
    pub fn visits(&self, seed: u64, cancel: &Cancel) -> Result<Vec<u64>> {
        let visits = Vec::from_iter((0..self.graph.nodes()).map(|_| AtomicU64::new(0)));
        (0..self.parts()).into_par_iter().try_for_each(|part| {
            let nodes =
                self.draw(part, &mut Xoshiro256PlusPlus::seed_from_u64(draws::bits(seed, part as u64)))?;
            for &node in nodes.iter().filter(|&&node| node != BREAK) {
                visits[node as usize].fetch_add(1, Ordering::Relaxed);
            }
            cancel.check()
        })?;
        Ok(visits.into_iter().map(AtomicU64::into_inner).collect())
    }

    /// The node after `before` and `node`, which has a neighbour.
    fn biased_step(&self, before: u32, node: u32, rng: &mut Xoshiro256PlusPlus) -> u32 {
        let Self { graph, back, away, .. } = self;
        let neighbours = graph.neighbours.get(node);
        let theirs = graph.neighbours.get(before);
        let bias = |next: u32| match next == before {
            true => *back,
            false if theirs.binary_search(&next).is_ok() => 1.0,
            false => *away,
        };
        // A neighbour is proposed by its weight, and accepted if a random height is below its bias. A high bias
        // towards going back would get all others rejected, so what it has above the `top` is drawn apart.
        let (low, top) = (away.min(1.0), away.max(1.0));
        let way_back = (*back > top).then(|| neighbours.binary_search(&before).ok()).flatten();
        let excess = way_back.map_or(0.0, |at| (back - top) * graph.chance(node, at));
        for _ in 0..FEWEST_TRIES + neighbours.len() {
            let height = uniform(rng) * (top + excess);
            if height >= top {
                return before;
            }
            let next = graph.neighbour(node, rng.next_u32());
            if height < low && next != before || height < bias(next) {
                return next;
            }
        }
        let weights = || neighbours.iter().enumerate().map(|(at, &next)| graph.chance(node, at) * bias(next));
        let mut left = uniform(rng) * weights().sum::<f64>();
        let chosen = weights().position(|weight| {
            left -= weight;
            left < 0.0
        });
        neighbours[chosen.unwrap_or(neighbours.len() - 1)]
    }
}

/// A random number from 0 to just below 1.
fn uniform(rng: &mut Xoshiro256PlusPlus) -> f64 {
    (rng.next_u64() >> 11) as f64 / (1u64 << 53) as f64
}

impl Sequences for Walks {
    fn parts(&self) -> usize {
        self.full_walks().parts() + self.short_walks().parts()
    }

    fn draw(&self, part: usize, rng: &mut Xoshiro256PlusPlus) -> Result<Vec<u32>> {
        let short_part = part.checked_sub(self.full_walks().parts());
        let kind = if short_part.is_some() { self.short_walks() } else { self.full_walks() };
        let stride = kind.length + 1;
        let is_biased = self.back != 1.0 || self.away != 1.0;
        let node = |start: usize| if short_part.is_some() { self.short_starts[start] } else { start as u32 };
        // Walks are numbered node by node, so a part's start far apart.
        let walks = (short_part.unwrap_or(part)..kind.count).step_by(kind.parts());
        let starts = walks.map(|walk| node(walk / kind.per_start));
        let mut ids = vec![BREAK; starts.len() * stride];
        ids.iter_mut().step_by(stride).zip(starts).for_each(|(first, start)| *first = start);
        // The walks take their steps in turn, so that their cache misses overlap.
        for step in 1..kind.length {
            for walk in ids.chunks_exact_mut(stride) {
                walk[step] = match walk[step - 1] {
                    node if node == BREAK || self.graph.neighbours.get(node).is_empty() => BREAK,
                    node if is_biased && step > 1 => self.biased_step(walk[step - 2], node, rng),
                    node => self.graph.neighbour(node, rng.next_u32()),
                };
            }
        }
        ids.dedup_by(|next, id| *id == BREAK && *next == BREAK);
        Ok(ids)
    }

    fn finish(&self, model: &mut Embeddings, row_of: &(dyn Fn(u32) -> Option<usize> + Sync)) -> Result<()> {
        self.smoothing.iter().try_for_each(|smoothing| smoothing.apply(&self.graph, row_of, model))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::base::threads::parallel;
    use crate::tasks::graph::adjacency::Edges;

    /// A graph with triangles, a loop and an edge that comes twice. As arcs, the edges lead to node 5 and not from
    /// it.
    const EDGES: [(u32, u32, f64); 11] = [
        (0, 1, 1.0),
        (1, 2, 2.0),
        (2, 0, 0.5),
        (2, 3, 3.0),
        (3, 4, 1.0),
        (4, 2, 1.5),
        (1, 0, 2.0),
        (3, 3, 1.0),
        (4, 5, 0.5),
        (0, 2, 1.0),
        (1, 3, 4.0),
    ];

    fn walks(directed: bool, weighted: bool, p: f64, q: f64) -> Walks {
        let mut edges = Edges::new(weighted);
        EDGES
            .iter()
            .for_each(|(from, to, weight)| edges.add(&from.to_string(), &to.to_string(), *weight).unwrap());
        let (graph, _) = parallel(|| edges.into_graph(directed)).unwrap();
        Walks {
            graph,
            per_node: 1500,
            length: 12,
            back: 1.0 / p,
            away: 1.0 / q,
            short_starts: Vec::new(),
            smoothing: None,
        }
    }

    fn epoch(walks: &Walks) -> Vec<u32> {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
        (0..walks.parts()).flat_map(|part| walks.draw(part, &mut rng).unwrap()).collect()
    }

    #[test]
    fn steps_are_as_frequent_as_node2vec_defines() {
        for (directed, weighted) in [(false, false), (false, true), (true, false), (true, true)] {
            let weight = |a: u32, b: u32| {
                let joins = |edge: &&(u32, u32, f64)| {
                    (edge.0, edge.1) == (a, b) || !directed && (edge.1, edge.0) == (a, b)
                };
                let sum: f64 = EDGES.iter().filter(joins).map(|edge| edge.2).sum();
                if weighted { sum } else { f64::from(sum > 0.0) }
            };
            // The last two have nearly every proposal rejected at some nodes.
            for (p, q) in
                [(1.0, 1.0), (0.25, 4.0), (4.0, 0.25), (0.1, 0.5), (2.0, 1.0), (500.0, 1000.0), (1.0, 0.001)]
            {
                let mut seen = BTreeMap::<_, [f64; 6]>::new();
                for walk in epoch(&walks(directed, weighted, p, q)).split(|&id| id == BREAK) {
                    for step in 1..walk.len() {
                        let before = step.checked_sub(2).map(|at| walk[at]);
                        seen.entry((before, walk[step - 1])).or_default()[walk[step] as usize] += 1.0;
                    }
                }
                assert!(seen.len() > 12);
                for ((before, node), counts) in seen {
                    let bias = |next: u32| match before {
                        Some(before) if before == next => 1.0 / p,
                        Some(before) if weight(before, next) == 0.0 => 1.0 / q,
                        _ => 1.0,
                    };
                    let weights = [0, 1, 2, 3, 4, 5].map(|next| weight(node, next) * bias(next));
                    for (count, weight) in counts.iter().zip(weights) {
                        let all = counts.iter().sum::<f64>();
                        let chance = weight / weights.iter().sum::<f64>();
                        let margin =
                            4.5 * (all * chance * (1.0 - chance)).sqrt() + 2.0 * f64::from(weight > 0.0);
                        let case = (directed, weighted, p, q, before, node);
                        assert!(
                            (count - all * chance).abs() <= margin,
                            "{case:?}: {counts:?} against {weights:?}"
                        );
                    }
                }
            }
        }
    }

    #[test]
    fn every_node_starts_its_walks_and_only_a_dead_end_cuts_one_short() {
        let ids = epoch(&walks(true, false, 1.0, 1.0));
        let mut starts = [0; 6];
        for walk in ids[..ids.len() - 1].split(|&id| id == BREAK) {
            starts[walk[0] as usize] += 1;
            assert!(walk.len() == 12 || walk.len() < 12 && walk.ends_with(&[5]));
        }
        assert_eq!(starts, [1500; 6]);
    }
}
