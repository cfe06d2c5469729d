//! A graph as sorted lists of neighbours, end to end. An arc takes 4 bytes, and 4 more with a weight.

use std::fmt::Display;

use hashbrown::HashSet;
use rayon::prelude::*;
use xxhash_rust::xxh3::Xxh3;

use crate::base::error::{Error, Result};
use crate::base::flags::UNWEIGHTED;
use crate::base::memory::{grow, reserve};
use crate::base::threads;
use crate::text::vocab::lists::Lists;
use crate::text::vocab::names::Names;

/// Edges as they are read.
pub(crate) struct Edges {
    pub nodes: Names,
    ends: Vec<[u32; 2]>,
    weights: Option<Vec<f32>>,
    /// The edges that were left out for their weight of 0.
    dropped: Vec<[u32; 2]>,
    /// Whether the file says that every edge leads both ways.
    pub(super) is_symmetric: bool,
    /// Whether the nodes of the two sides have been named apart.
    pub(super) has_two_sides: bool,
    /// What was then put before the names of each side.
    pub(super) prefixes: [String; 2],
}

impl Edges {
    pub(super) fn new(weighted: bool) -> Self {
        Self {
            nodes: Names::new(NODES),
            ends: Vec::new(),
            weights: weighted.then(Vec::new),
            dropped: Vec::new(),
            is_symmetric: false,
            has_two_sides: false,
            prefixes: Default::default(),
        }
    }

    pub(super) fn is_weighted(&self) -> bool {
        self.weights.is_some()
    }

    /// Keeps the weights of the edges. None may have been added yet.
    pub fn keep_weights(&mut self) {
        debug_assert!(self.ends.is_empty());
        self.weights.get_or_insert_default();
    }

    pub(super) fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether a node has one edge at most.
    pub(super) fn is_leaf(&self, name: &str) -> bool {
        self.nodes
            .find(name)
            .is_none_or(|node| self.ends.iter().filter(|ends| ends.contains(&node)).count() < 2)
    }

    /// Whether every two nodes that are joined also have an edge of weight 0, as where the keys of a multigraph's edges
    /// were taken for weights.
    pub(super) fn has_keys_for_weights(&self) -> bool {
        let dropped = HashSet::<_>::from_iter(self.dropped.iter().flat_map(|&[a, b]| [[a, b], [b, a]]));
        !dropped.is_empty() && self.ends.iter().all(|ends| dropped.contains(ends))
    }

    /// For each node, whether it is the first end of an edge, and whether the second.
    fn sides(&self) -> Vec<[bool; 2]> {
        let mut sides = vec![[false; 2]; self.nodes.len()];
        for &[from, to] in self.ends.iter().chain(&self.dropped) {
            sides[from as usize][0] = true;
            sides[to as usize][1] = true;
        }
        sides
    }

    /// The names of the nodes at which an edge starts.
    pub(super) fn sources(&self) -> impl Iterator<Item = &str> {
        (0..).zip(self.sides()).filter(|(_, sides)| sides[0]).map(|(node, _)| self.nodes.name(node))
    }

    pub(super) fn name_on_both_sides(&self) -> Option<&str> {
        self.sides().iter().position(|sides| *sides == [true; 2]).map(|node| self.nodes.name(node as u32))
    }

    /// Puts one prefix before each edge's first node, and the other before its second. A node with no edge counts as a first.
    pub(super) fn prefix_sides(&mut self, prefixes: &[String; 2]) -> Result<()> {
        let sides = self.sides();
        let old = std::mem::replace(&mut self.nodes, Names::new(NODES));
        let mut numbers = vec![[0; 2]; old.len()];
        for (node, [is_first, is_second]) in sides.into_iter().enumerate() {
            for side in (0..2).filter(|&side| [is_first || !is_second, is_second][side]) {
                numbers[node][side] =
                    self.nodes.number(&format!("{}{}", prefixes[side], old.name(node as u32)))?;
            }
        }
        for ends in self.ends.iter_mut().chain(&mut self.dropped) {
            *ends = [0, 1].map(|side| numbers[ends[side] as usize][side]);
        }
        self.has_two_sides = true;
        self.prefixes = prefixes.clone();
        Ok(())
    }

    #[inline]
    pub fn add(&mut self, from: &str, to: &str, weight: f64) -> Result<()> {
        let ends = [self.nodes.number(from)?, self.nodes.number(to)?];
        self.join(ends, weight)
    }

    /// Moves the edges of a `part` here. Its nodes were [numbered beside](Names::number_beside) these.
    pub(super) fn append(&mut self, part: &mut Self) -> Result<()> {
        self.nodes.absorb(&mut part.nodes, part.ends.iter_mut().chain(&mut part.dropped).flatten())?;
        if let Some(more) = &mut part.weights {
            let weights = self.weights.get_or_insert_default();
            grow("the list of weights", weights, more.len())?;
            weights.append(more);
        }
        for (edges, more) in [(&mut self.ends, &mut part.ends), (&mut self.dropped, &mut part.dropped)] {
            grow("the list of edges", edges, more.len())?;
            edges.append(more);
        }
        Ok(())
    }

    pub(super) fn add_pairs<N: Display>(&mut self, pairs: impl IntoIterator<Item = (N, N)>) -> Result<()> {
        pairs.into_iter().try_for_each(|(from, to)| self.add(&from.to_string(), &to.to_string(), 1.0))
    }

    /// Adds an edge between two numbers of `nodes`. One of weight 0 is left out.
    #[inline]
    pub fn join(&mut self, ends: [u32; 2], weight: f64) -> Result<()> {
        if let Some(weights) = &mut self.weights {
            if weight == 0.0 {
                grow("the list of edges", &mut self.dropped, 1)?;
                self.dropped.push(ends);
                return Ok(());
            } else if !(0.0..=f32::MAX.into()).contains(&weight) {
                return Err(Error::input(format!(
                    "an edge has the weight {weight}; give a finite number from 0 up, or {UNWEIGHTED} to leave the \
                     weights out"
                )));
            }
            grow("the list of weights", weights, 1)?;
            weights.push((weight as f32).max(f32::MIN_POSITIVE));
        }
        grow("the list of edges", &mut self.ends, 1)?;
        self.ends.push(ends);
        Ok(())
    }

    /// The graph, and the names of its nodes. Neither depends on the order of the edges. An edge that comes several
    /// times counts once, or with the sum of its weights.
    pub(super) fn into_graph(self, directed: bool) -> Result<(Graph, Vec<String>)> {
        let Self { nodes, mut ends, weights, is_symmetric, .. } = self;
        let directed = directed && !is_symmetric;
        let (names, places) = nodes.sorted();
        ends.par_iter_mut().for_each(|ends| *ends = ends.map(|node| places[node as usize]));
        let Some(weights) = weights else {
            let (mut starts, mut items) = by_node(ends, names.len(), directed, |_, to| to)?;
            merge_lists(&mut starts, &mut items, |&to| to, |_, _| {});
            return Ok((Graph { neighbours: Lists { starts, items }, thresholds: None }, names));
        };
        let (mut starts, mut arcs) =
            by_node(ends, names.len(), directed, |edge, to| (to, weights[edge].to_bits()))?;
        drop(weights);
        let add = |sum: &mut (u32, u32), (_, weight): (u32, u32)| {
            sum.1 = (f32::from_bits(sum.1) + f32::from_bits(weight)).min(f32::MAX).to_bits();
        };
        merge_lists(&mut starts, &mut arcs, |arc| arc.0, add);
        let mut items = reserve(GRAPH, 1, arcs.len())?;
        let mut thresholds = reserve(GRAPH, 1, arcs.len())?;
        items.extend(arcs.iter().map(|arc| arc.0));
        for list in starts.windows(2).map(|ends| &arcs[ends[0] as usize..ends[1] as usize]) {
            let weights = list.iter().map(|arc| f64::from(f32::from_bits(arc.1)));
            let total = weights.clone().sum::<f64>();
            let mut sum = 0.0;
            thresholds.extend(weights.map(|weight| {
                sum += weight;
                (sum / total * f64::from(u32::MAX)) as u32
            }));
        }
        Ok((Graph { neighbours: Lists { starts, items }, thresholds: Some(thresholds) }, names))
    }
}

/// Each thread that fills lists goes through all edges, so more would gain little.
const MOST_FILLERS: usize = 8;

const GRAPH: &str = "the graph";
const NODES: &str = "the list of nodes";

/// Each node's arcs, as where its list starts and the lists end to end. `arc` makes one from its edge's number and
/// the node that it leads to.
fn by_node<T: Copy + Default + Send>(
    ends: Vec<[u32; 2]>,
    nodes: usize,
    directed: bool,
    arc: impl Fn(usize, u32) -> T + Sync,
) -> Result<(Vec<u64>, Vec<T>)> {
    let ways = |&[a, b]: &[u32; 2]| [[a, b], [b, a]].into_iter().take(if directed || a == b { 1 } else { 2 });
    let mut starts = vec![0u64; nodes + 1];
    ends.iter().flat_map(ways).for_each(|[from, _]| starts[from as usize] += 1);
    (1..=nodes).for_each(|node| starts[node] += starts[node - 1]);
    let mut arcs = reserve(GRAPH, 1, starts[nodes] as usize)?;
    arcs.resize(starts[nodes] as usize, T::default());
    // Each thread fills the lists of a range of nodes.
    let share = arcs.len().div_ceil(threads::count().min(MOST_FILLERS)).max(1) as u64;
    let ranges =
        starts[..nodes].chunk_by_mut(|a, b| a.saturating_sub(1) / share == b.saturating_sub(1) / share);
    let mut rest = &mut arcs[..];
    let mut next = (0, 0);
    let parts = ranges.filter_map(|starts| {
        let (first_node, first_arc) = next;
        next = (first_node + starts.len(), *starts.last()?);
        Some((first_node, first_arc, starts, rest.split_off_mut(..(next.1 - first_arc) as usize)?))
    });
    threads::map(parts, |(first_node, first_arc, starts, arcs)| {
        // Each list is filled from its end, which leaves its start.
        for (edge, ends) in ends.iter().enumerate() {
            for [from, to] in ways(ends) {
                if let Some(start) = starts.get_mut((from as usize).wrapping_sub(first_node)) {
                    *start -= 1;
                    arcs[(*start - first_arc) as usize] = arc(edge, to);
                }
            }
        }
    });
    Ok((starts, arcs))
}

/// Sorts each list, and has `merge` make one of the arcs that lead `to` the same node.
fn merge_lists<T: Copy + Ord + Send>(
    starts: &mut [u64],
    arcs: &mut Vec<T>,
    to: fn(&T) -> u32,
    merge: fn(&mut T, T),
) {
    let mut rest = &mut arcs[..];
    let lists = starts.windows(2).filter_map(|ends| rest.split_off_mut(..(ends[1] - ends[0]) as usize));
    Vec::from_iter(lists).into_par_iter().for_each(<[T]>::sort_unstable);
    let nodes = starts.len() - 1;
    let mut kept = 0;
    for node in 0..nodes {
        let first = kept;
        for at in starts[node] as usize..starts[node + 1] as usize {
            let arc = arcs[at];
            if kept > first && to(&arcs[kept - 1]) == to(&arc) {
                merge(&mut arcs[kept - 1], arc);
            } else {
                arcs[kept] = arc;
                kept += 1;
            }
        }
        starts[node] = first as u64;
    }
    starts[nodes] = kept as u64;
    arcs.truncate(kept);
    arcs.shrink_to_fit();
}

pub(super) struct Graph {
    pub neighbours: Lists,
    /// With weights, for each arc, the share of its node's weight up to and with it, out of `u32::MAX`.
    thresholds: Option<Vec<u32>>,
}

impl Graph {
    pub fn nodes(&self) -> usize {
        self.neighbours.starts.len() - 1
    }

    #[inline]
    fn thresholds(&self, node: u32) -> Option<&[u32]> {
        let starts = &self.neighbours.starts[node as usize..];
        Some(&self.thresholds.as_ref()?[starts[0] as usize..starts[1] as usize])
    }

    /// The neighbour that 32 random bits stand for, in proportion to the weights. The node has one.
    #[inline]
    pub fn neighbour(&self, node: u32, bits: u32) -> u32 {
        let neighbours = self.neighbours.get(node);
        neighbours[match self.thresholds(node) {
            Some(thresholds) => thresholds.partition_point(|&threshold| threshold < bits),
            None => ((u64::from(bits) * neighbours.len() as u64) >> 32) as usize,
        }]
    }

    /// The chance that [`neighbour`](Self::neighbour) gives the one at this place in the node's list.
    pub fn chance(&self, node: u32, at: usize) -> f64 {
        match self.thresholds(node) {
            Some(upto) => {
                f64::from(upto[at] - at.checked_sub(1).map_or(0, |before| upto[before])) / f64::from(u32::MAX)
            }
            None => 1.0 / self.neighbours.get(node).len() as f64,
        }
    }

    /// Calls `each` with every neighbour of a node, and the chance of a step to it.
    #[inline(always)]
    pub fn for_each_step(&self, node: u32, mut each: impl FnMut(u32, f32)) {
        let neighbours = self.neighbours.get(node);
        let even = 1.0 / neighbours.len() as f32;
        for (at, &next) in neighbours.iter().enumerate() {
            each(next, if self.thresholds.is_some() { self.chance(node, at) as f32 } else { even });
        }
    }

    /// How many nodes have no edge to or from another.
    pub fn isolated_nodes(&self) -> usize {
        let mut is_joined = vec![false; self.nodes()];
        for node in 0..self.nodes() {
            for &other in self.neighbours.get(node as u32).iter().filter(|&&other| other as usize != node) {
                (is_joined[node], is_joined[other as usize]) = (true, true);
            }
        }
        is_joined.iter().filter(|&&is_joined| !is_joined).count()
    }

    pub fn digest(&self) -> u64 {
        let mut hash = Xxh3::new();
        hash.update(bytemuck::cast_slice(&self.neighbours.starts));
        hash.update(bytemuck::cast_slice(&self.neighbours.items));
        hash.update(bytemuck::cast_slice(self.thresholds.as_deref().unwrap_or_default()));
        hash.digest()
    }
}
