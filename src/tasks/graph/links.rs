//! Predicts a graph's new edges, from its nodes' vectors and the short paths between them.

use std::fmt::{self, Display};
use std::path::Path;

use super::adjacency::{Edges, Graph};
use super::link_options::{LinkOptions, Reading};
use super::smoothing::{normalise, zeros};
use crate::base::error::{Error, Result, quote};
use crate::base::flags::TWO_SIDED;
use crate::base::memory::check_memory;
use crate::base::threads;
use crate::models::{Embeddings, Hit, Words};
use crate::tasks::recommend::{Context, Scorer};

/// The weights of the cosine, and of the logarithm of the candidate's degree.
const COSINE: f32 = 4.0;
const DEGREE: f32 = 0.3;

/// Paths of two and of three steps each add `weight × ln(1 + paths / unit)`. These are the weights and the units.
const PATHS: [(f32, f32); 2] = [(0.75, 0.01), (0.5, 0.003)];

/// In a two-sided graph, at most so many of a node's neighbours stand for it.
const MOST_NEIGHBOURS: usize = 64;

/// A graph with fewer independent cycles may have none of an odd length by chance.
const FEWEST_CYCLES: usize = 8;

/// A thread scores so many nodes at once.
const BATCH: usize = 16;

/// Finds the nodes that a node is likeliest to get an edge to, as `w2v graph predict` does.
///
/// A candidate's score grows with the cosine of the two vectors, with its degree, and with the paths of two and of
/// three steps that lead to it. Only the order of one node's scores has a meaning.
///
/// ```
/// use w2v::graph::{GraphTrainer, LinkOptions};
///
/// // Two cliques of ten nodes, but for the edge between 3 and 4.
/// let pairs = (0..20).flat_map(|a| (0..a).map(move |b| (a, b)));
/// let edges = pairs.filter(|&(a, b)| a / 10 == b / 10 && (a, b) != (4, 3));
/// let model = GraphTrainer::new(w2v::Trainer::new().dim(16)).train_edges(edges.clone())?;
///
/// let links = LinkOptions::new().of_edges(&model, edges)?;
/// assert_eq!(links.predict("3", 1)?[0].word, "4");
/// # Ok::<(), w2v::Error>(())
/// ```
pub struct LinkPredictor {
    /// A row for each node of the graph. The product of two is their cosine times `COSINE`.
    pub(super) directions: Embeddings,
    /// The edges, each leading both ways.
    graph: Graph,
    /// The edges as they lead, in a directed graph that is not two-sided.
    arcs: Option<Graph>,
    /// Each node's side, if no edge joins two of one side.
    sides: Option<Vec<bool>>,
    /// What stands before the names of each side, if they were named apart.
    pub(super) prefixes: [String; 2],
    /// How many edges lead to each node.
    pub(super) degrees: Vec<u32>,
    prior: Vec<f32>,
    /// The bonus of a node that has an arc to the one that is asked about.
    reciprocity: f32,
    /// How the graph was read.
    pub(super) options: LinkOptions,
    pub(super) warnings: Vec<String>,
}

impl LinkOptions {
    /// A predictor for the graph that `model` was trained on, in a file or a folder.
    pub fn open(&self, model: &Embeddings, path: impl AsRef<Path>) -> Result<LinkPredictor> {
        self.predictor(model, |reading, edges| reading.read_path(path.as_ref(), edges))
    }

    /// As [`open`](Self::open), for pairs of nodes.
    pub fn of_edges<N: Display>(
        &self,
        model: &Embeddings,
        all: impl IntoIterator<Item = (N, N)>,
    ) -> Result<LinkPredictor> {
        self.predictor(model, |_, edges| edges.add_pairs(all).map(|()| Vec::new()))
    }

    /// A predictor for the edges that `fill` adds. It returns its warnings.
    pub(crate) fn predictor(
        &self,
        model: &Embeddings,
        fill: impl FnOnce(&Reading, &mut Edges) -> Result<Vec<String>>,
    ) -> Result<LinkPredictor> {
        let reading = self.reading(model)?;
        let mut edges = Edges::new(reading.weighted == Some(true));
        let mut warnings = fill(&reading, &mut edges)?;
        if edges.len() == 0 {
            return Err(Error::input("the graph has no edges; give the one that the model was trained on"));
        }
        let mut options = self.clone();
        options.directed = reading.directed;
        options.format = options.format.two_sided(edges.has_two_sides).one_sided(!edges.has_two_sides);
        let prefixes = edges.prefixes.clone();
        let may_have_sides = !self.format.one_sided;
        // A star has its centre in one column, whatever its nodes are.
        let is_no_star = |sources: &Vec<String>| (2..edges.nodes.len() - 1).contains(&sources.len());
        let sources = (may_have_sides && edges.name_on_both_sides().is_none())
            .then(|| Vec::from_iter(edges.sources().map(String::from)))
            .filter(|sources| edges.has_two_sides || is_no_star(sources));
        let directed = reading.directed && sources.is_none();
        let (graph, names) = threads::parallel(|| edges.into_graph(directed))?;
        let (graph, arcs) = if directed { (both_ways(&graph, &names)?, Some(graph)) } else { (graph, None) };
        let directions = directions(model, &names, &graph, &mut warnings)?;

        let sides = match sources {
            Some(sources) => {
                let mut sides = vec![false; names.len()];
                sources.iter().filter_map(|name| directions.index(name)).for_each(|node| sides[node] = true);
                Some(sides)
            }
            None => two_colours(&graph).filter(|_| may_have_sides),
        };
        let leading = &arcs.as_ref().unwrap_or(&graph).neighbours;
        let mut degrees = vec![0; names.len()];
        leading.items.iter().for_each(|&node| degrees[node as usize] += 1);
        let prior = degrees.iter().map(|&degree| DEGREE * (degree as f32).max(0.05).ln()).collect();
        // An arc with no reverse is in `graph` twice, and one with a reverse once.
        let mutual = 2.0 - graph.neighbours.items.len() as f32 / leading.items.len() as f32;
        let reciprocity = (20.0 * mutual + 0.05).ln();
        Ok(LinkPredictor {
            directions,
            graph,
            arcs,
            sides,
            prefixes,
            degrees,
            prior,
            reciprocity,
            options,
            warnings,
        })
    }
}

impl LinkPredictor {
    /// What the user should know about how the graph was read.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// How many nodes the graph has.
    pub fn nodes(&self) -> usize {
        self.graph.nodes()
    }

    /// Whether the graph has this node.
    pub fn contains(&self, node: &str) -> bool {
        self.directions.index(node).is_some()
    }

    /// The `k` likeliest new neighbours of a node, the best first. A hit's index is its place among the graph's sorted
    /// names.
    pub fn predict(&self, node: &str, k: usize) -> Result<Vec<Hit<'_>>> {
        Ok(self.predict_batch(&[node], k)?.remove(0))
    }

    /// What [`predict`](Self::predict) gives for each node, on all threads. It fails if the graph lacks one.
    pub fn predict_batch(&self, nodes: &[impl AsRef<str>], k: usize) -> Result<Vec<Vec<Hit<'_>>>> {
        let number = |node: &str| match self.directions.index(node) {
            Some(number) => Ok(number as u32),
            None => Err(Error::new(
                crate::ErrorKind::UnknownWord,
                format!(
                    "the graph has no node {}; give a name as the model has it, such as {}",
                    quote(node),
                    quote(self.directions.words.get(0))
                ),
            )),
        };
        let nodes = nodes.iter().map(|node| number(node.as_ref())).collect::<Result<Vec<_>>>()?;
        let results = nodes.len() as u128 * k.min(self.nodes()) as u128 * size_of::<Hit>() as u128;
        check_memory(&format!("predicting for {} nodes at once", nodes.len()), results)?;
        self.map_best(&nodes, k, |_, hits| hits)
    }

    /// Calls `each` with every node and its `k` best candidates.
    pub(super) fn map_best<'a, T: Send>(
        &'a self,
        nodes: &[u32],
        k: usize,
        each: impl Fn(u32, Vec<Hit<'a>>) -> T + Send + Sync,
    ) -> Result<Vec<T>> {
        let mut scorer = Scorer::new(&self.directions, "")?;
        scorer.prior = self.prior.as_slice().into();
        let found = threads::try_map(nodes.chunks(BATCH), |nodes| {
            let best = scorer.best(&Vec::from_iter(nodes.iter().map(|&node| self.context(node))), k)?;
            Ok(Vec::from_iter(nodes.iter().zip(best).map(|(&node, hits)| each(node, hits))))
        })?;
        Ok(found.into_iter().flatten().collect())
    }

    pub(super) fn has_edges(&self, node: u32) -> bool {
        !self.graph.neighbours.get(node).is_empty()
    }

    /// The nodes that a node's edges lead to, in rising order.
    pub(super) fn known(&self, node: u32) -> &[u32] {
        self.arcs.as_ref().unwrap_or(&self.graph).neighbours.get(node)
    }

    pub(super) fn share_a_side(&self, a: u32, b: u32) -> bool {
        self.sides.as_ref().is_some_and(|sides| sides[a as usize] == sides[b as usize])
    }

    fn context(&self, node: u32) -> Context {
        let neighbours = self.graph.neighbours.get(node);
        let mut excluded = [self.known(node), &[node]].concat();
        let mut rows = vec![(node, 1.0)];
        if self.sides.is_some() {
            excluded.extend((0..self.graph.nodes() as u32).filter(|&other| self.share_a_side(node, other)));
            // The candidates are on the neighbours' side, so their vectors are more like the neighbours' than the node's.
            if !neighbours.is_empty() {
                let chosen = neighbours.iter().step_by(neighbours.len().div_ceil(MOST_NEIGHBOURS));
                rows = chosen.map(|&neighbour| (neighbour, 1.0)).collect();
            }
        }
        // A path counts by a walk's chance to take it, times the node's degree.
        let mut paths = self.step(&[(node, neighbours.len() as f32)]);
        let mut bonuses = Vec::new();
        for (weight, unit) in PATHS {
            paths = self.step(&paths);
            bonuses.extend(paths.iter().map(|&(end, paths)| (end, weight * (1.0 + paths / unit).ln())));
        }
        if self.arcs.is_some() {
            bonuses.extend(neighbours.iter().map(|&neighbour| (neighbour, self.reciprocity)));
        }
        Context { rows, bonuses, excluded }
    }

    /// Each node shares its amount among its neighbours. Returns the nodes that got any, with their amounts.
    fn step(&self, amounts: &[(u32, f32)]) -> Vec<(u32, f32)> {
        let mut sums = vec![0.0; self.graph.nodes()];
        for &(node, amount) in amounts {
            self.graph.for_each_step(node, |next, chance| sums[next as usize] += amount * chance);
        }
        (0..).zip(sums).filter(|&(_, sum)| sum > 0.0).collect()
    }
}

impl fmt::Debug for LinkPredictor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LinkPredictor").field("nodes", &self.graph.nodes()).finish_non_exhaustive()
    }
}

/// The model's vectors of the nodes, all of one length. A node that it lacks gets zeros, and so does one with no edge.
fn directions(
    model: &Embeddings,
    names: &[String],
    graph: &Graph,
    warnings: &mut Vec<String>,
) -> Result<Embeddings> {
    let mut rows = zeros(names.len(), model.dim())?;
    let mut unknown = Vec::new();
    for ((node, name), values) in (0..).zip(names).zip(rows.chunks_mut(model.dim())) {
        match model.index(name) {
            _ if graph.neighbours.get(node).is_empty() => {}
            Some(row) => values.copy_from_slice(&model.row(row)),
            None => unknown.push(name),
        }
        normalise(values, COSINE.sqrt());
    }
    if let Some(first) = unknown.first() {
        let cause = format!(
            "the model lacks {} of the graph's {} nodes, such as {}",
            unknown.len(),
            names.len(),
            quote(first)
        );
        if 2 * unknown.len() > names.len() {
            return Err(Error::input(format!(
                "{cause}; give the graph that it was trained on, with the same options for reading it, such as {}",
                TWO_SIDED.on()
            )));
        }
        warnings.push(format!("{cause}; they are scored by their edges alone"));
    }
    let mut directions = Embeddings::from_table(Words::new(names)?, rows, model.dim())?;
    directions.output = Some(directions.input.clone());
    directions.metadata.integer_ids = model.metadata.integer_ids;
    Ok(directions)
}

/// The undirected graph of these arcs. Each node's arcs have a mean weight of 1.
fn both_ways(arcs: &Graph, names: &[String]) -> Result<Graph> {
    let mut edges = Edges::new(true);
    names.iter().try_for_each(|name| edges.nodes.number(name).map(drop))?;
    for node in 0..arcs.nodes() as u32 {
        let ends = arcs.neighbours.get(node);
        for (at, &end) in ends.iter().enumerate() {
            edges.join([node, end], (arcs.chance(node, at) * ends.len() as f64).max(1e-9))?;
        }
    }
    Ok(threads::parallel(|| edges.into_graph(false))?.0)
}

/// Each node's side, if the graph has enough cycles and all are of an even length.
fn two_colours(graph: &Graph) -> Option<Vec<bool>> {
    let mut sides = vec![None; graph.nodes()];
    let mut trees_edges = 0;
    for root in 0..graph.nodes() {
        let mut pending = Vec::from_iter(sides[root].is_none().then_some(root));
        sides[root].get_or_insert(false);
        while let Some(node) = pending.pop() {
            let other_side = sides[node].map(|side: bool| !side);
            for next in graph.neighbours.get(node as u32).iter().map(|&next| next as usize) {
                if sides[next].is_none() {
                    sides[next] = other_side;
                    trees_edges += 1;
                    pending.push(next);
                } else if sides[next] != other_side {
                    return None;
                }
            }
        }
    }
    (graph.neighbours.items.len() >= 2 * (trees_edges + FEWEST_CYCLES))
        .then(|| sides.into_iter().flatten().collect())
}
