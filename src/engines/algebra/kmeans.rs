//! k-means, by Lloyd's algorithm.

use super::lanes;
use super::lanes::vectorised;

const ITERATIONS: usize = 10;

/// The centroids are fitted to at most about this many points for each.
const POINTS_PER_CENTROID: usize = 32;

pub(crate) struct Clusters {
    pub centroids: Vec<f32>,
    /// For each point, the number of its centroid.
    pub nearest: Vec<u8>,
}

/// Clusters `points` of `width` values, of which there is at least one, around `count` centroids, at most 256.
pub(crate) fn cluster(points: &[f32], width: usize, count: usize) -> Clusters {
    let step = (points.len() / width / (POINTS_PER_CENTROID * count)).max(1);
    let sample: Vec<f32> = points.chunks_exact(width).step_by(step).flatten().copied().collect();
    let start = |centroid: usize| &sample[centroid * (sample.len() / width) / count * width..][..width];
    let mut centroids: Vec<f32> = (0..count).flat_map(start).copied().collect();
    for _ in 0..ITERATIONS {
        let mut sums = vec![0.0; centroids.len()];
        let mut sizes = vec![0usize; count];
        for (point, nearest) in sample.chunks_exact(width).zip(nearest(&sample, &centroids, width)) {
            lanes::add(&mut sums[usize::from(nearest) * width..][..width], point);
            sizes[usize::from(nearest)] += 1;
        }
        for (at, value) in centroids.iter_mut().enumerate().filter(|(at, _)| sizes[at / width] > 0) {
            *value = sums[at] / sizes[at / width] as f32;
        }
    }
    Clusters { nearest: nearest(points, &centroids, width), centroids }
}

fn nearest(points: &[f32], centroids: &[f32], width: usize) -> Vec<u8> {
    let count = centroids.len() / width;
    let columns: Vec<f32> =
        (0..width).flat_map(|column| centroids[column..].iter().step_by(width)).copied().collect();
    let mut nearest = Vec::with_capacity(points.len() / width);
    let mut distances = vec![0f32; count];
    vectorised! {
        for point in points.chunks_exact(width) {
            distances.fill(0.0);
            for (value, column) in point.iter().zip(columns.chunks_exact(count)) {
                for (distance, other) in distances.iter_mut().zip(column) {
                    *distance += (value - other) * (value - other);
                }
            }
            // Floats from 0 up sort as their bits do. With the number in the lowest bits, one minimum finds both.
            let mut least = u32::MAX;
            for (number, distance) in distances.iter().enumerate() {
                least = least.min(distance.to_bits() & !0xff | number as u32);
            }
            nearest.push(least as u8);
        }
    }
    nearest
}
