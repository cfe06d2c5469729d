//! t-SNE (van der Maaten and Hinton, 2008): each point attracts its nearest neighbours, and all points repel each other.
//!
//! Every sum has a fixed order, so the result does not depend on the number of threads.

use super::repulsion::repulsion;
use crate::base::random::Random;
use crate::base::threads;

pub(super) const STEPS: usize = 750;

/// In the first steps, attraction is this many times as strong, so that clusters form before they spread.
const EXAGGERATION: f32 = 12.0;
const EXAGGERATED_STEPS: usize = 150;

const MOMENTUM: f32 = 0.8;

/// The most that a coordinate changes in a step. A word that is many words' neighbour would otherwise overshoot.
const MAX_MOVE: f32 = 5.0;

/// A weak pull to the centre. Without the pull, unconnected groups drift apart until each is a speck.
const GRAVITY: f32 = 0.05;

/// The starting places lie about this far from the centre.
const START_RADIUS: f32 = 1e-4;

/// How many points a thread takes at a time.
const CHUNK: usize = 512;

/// For each point, some other points, each with a value.
pub(super) type NeighbourGraph = Vec<Vec<(u32, f32)>>;

/// How many neighbours of each point [`embed`] needs. Further neighbours would have next to no weight.
pub(super) fn neighbours_for(perplexity: f32) -> usize {
    (3.0 * perplexity) as usize
}

/// Places two or more points. `nearest` has each point's neighbours with their cosines, nearest first, and `start` a
/// rough layout. `progress` gets the number of steps that are done.
pub(super) fn embed(
    nearest: &NeighbourGraph,
    start: &[[f64; 2]],
    perplexity: f32,
    seed: u64,
    progress: &dyn Fn(usize),
) -> Vec<[f64; 2]> {
    let count = nearest.len();
    let affinities = affinities(nearest, perplexity.min((count - 1) as f32 / 2.0));
    let mut points = starting_places(start, seed);
    let mut motions = vec![[Motion { velocity: 0.0, gain: 1.0 }; 2]; count];
    for step in 0..STEPS {
        let exaggeration = if step < EXAGGERATED_STEPS { EXAGGERATION } else { 1.0 };
        let pulls = attraction(&affinities, &points);
        let pushes = repulsion(&points);
        for (at, point) in points.iter_mut().enumerate() {
            for axis in 0..2 {
                let outward = pushes[at][axis] - GRAVITY * point[axis] / count as f32;
                point[axis] += motions[at][axis].advance(pulls[at][axis] + outward / exaggeration);
            }
        }
        progress(step + 1);
    }
    points.into_iter().map(|point| point.map(f64::from)).collect()
}

/// How one coordinate moves.
#[derive(Clone, Copy)]
struct Motion {
    velocity: f32,
    /// The factor on the force. The gain grows while the force keeps its direction.
    gain: f32,
}

impl Motion {
    fn advance(&mut self, force: f32) -> f32 {
        self.gain = if force * self.velocity > 0.0 { self.gain + 0.2 } else { (self.gain * 0.8).max(0.01) };
        self.velocity = (MOMENTUM * self.velocity + self.gain * force).clamp(-MAX_MOVE, MAX_MOVE);
        self.velocity
    }
}

/// The rough layout, scaled down and with random noise added. The noise also separates points that coincide.
fn starting_places(start: &[[f64; 2]], seed: u64) -> Vec<[f32; 2]> {
    let variance = start.iter().map(|[x, y]| x * x + y * y).sum::<f64>() / start.len() as f64;
    let radius = variance.sqrt().max(f64::MIN_POSITIVE);
    let mut random = Random::new(seed);
    let mut shake = |value: f64| START_RADIUS * ((value / radius) as f32 + random.fraction() - 0.5);
    start.iter().map(|point| point.map(&mut shake)).collect()
}

/// How strongly each pair attracts: the mean of the weights that its points give each other. A point's affinities
/// add up to about 1.
fn affinities(nearest: &NeighbourGraph, perplexity: f32) -> NeighbourGraph {
    let weights = threads::map(nearest, |nearest| weights(nearest, perplexity));
    let mut graph: NeighbourGraph = vec![Vec::new(); nearest.len()];
    for (point, (nearest, weights)) in nearest.iter().zip(weights).enumerate() {
        for (&(other, _), weight) in nearest.iter().zip(weights) {
            graph[point].push((other, weight / 2.0));
            graph[other as usize].push((point as u32, weight / 2.0));
        }
    }
    for edges in &mut graph {
        edges.sort_by_key(|edge| edge.0);
        let pairs = edges.chunk_by(|a, b| a.0 == b.0);
        *edges = pairs.map(|pair| (pair[0].0, pair.iter().map(|edge| edge.1).sum())).collect();
    }
    graph
}

/// A softmax of the neighbours' cosines, whose sharpness is found by bisection so that it has this perplexity.
fn weights(nearest: &[(u32, f32)], perplexity: f32) -> Vec<f32> {
    let mut low = -8f32;
    let mut high = 24f32;
    let mut weights = Vec::new();
    for _ in 0..20 {
        let middle = low.midpoint(high);
        let sharpness = middle.exp2();
        weights = nearest.iter().map(|(_, cosine)| (sharpness * (cosine - nearest[0].1)).exp()).collect();
        let sum: f32 = weights.iter().sum();
        weights.iter_mut().for_each(|weight| *weight /= sum);
        let entropy: f32 = weights.iter().map(|weight| -weight * weight.max(f32::MIN_POSITIVE).ln()).sum();
        if entropy > perplexity.ln() { low = middle } else { high = middle }
    }
    weights
}

/// The force with which each point's neighbours pull it.
fn attraction(affinities: &NeighbourGraph, points: &[[f32; 2]]) -> Vec<[f32; 2]> {
    let pull = |(edges, [x, y]): (&Vec<(u32, f32)>, &[f32; 2])| {
        edges.iter().fold([0.0; 2], |force, &(other, affinity)| {
            let dx = points[other as usize][0] - x;
            let dy = points[other as usize][1] - y;
            let strength = affinity / (1.0 + dx * dx + dy * dy);
            [force[0] + strength * dx, force[1] + strength * dy]
        })
    };
    let chunks = affinities.chunks(CHUNK).zip(points.chunks(CHUNK));
    threads::map(chunks, |(edges, points)| Vec::from_iter(edges.iter().zip(points).map(pull))).concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_weights_have_the_wanted_perplexity() {
        let nearest: Vec<_> = (0..45).map(|other| (other, 0.9 - 0.01 * other as f32)).collect();
        for perplexity in [2.0, 15.0, 40.0] {
            let entropy: f32 = weights(&nearest, perplexity).iter().map(|p| -p * p.ln()).sum();
            assert!((entropy.exp() - perplexity).abs() < 0.01, "{perplexity}: {}", entropy.exp());
        }
    }
}
