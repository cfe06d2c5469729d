//! The force with which all points of t-SNE repel each other, by Barnes and Hut's approximation: from far enough
//! away, a cell of a tree counts as one heavy point.
//!
//! The tree is a k-d tree with full leaves. The tree is walked once for a whole leaf, whose points then fill SIMD lanes.

use crate::base::threads;

/// The points in a leaf.
const LEAF: usize = 16;

/// A cell is far enough away when its diagonal is less than this share of its distance.
const THETA: f32 = 0.7;

/// How many leaves a thread takes at a time.
const CHUNK: usize = 16;

/// The force on each point, as a multiple of the mean over points of their summed similarities to all others.
pub(super) fn repulsion(points: &[[f32; 2]]) -> Vec<[f32; 2]> {
    let mut sorted: Vec<NumberedPoint> = points.iter().copied().zip(0..).collect();
    let mut cells = Vec::new();
    build(&mut sorted, 0, &mut cells);
    let sums = threads::map(sorted.chunks(CHUNK * LEAF), |chunk| {
        Vec::from_iter(chunk.chunks(LEAF).map(|leaf| sums_for(leaf, &cells, &sorted)))
    });

    let mut forces = vec![[0.0; 2]; points.len()];
    let mut total = 0.0;
    for (leaf, sums) in sorted.chunks(LEAF).zip(sums.iter().flatten()) {
        for (lane, &(_, number)) in leaf.iter().enumerate() {
            forces[number] = [sums.force_x[lane], sums.force_y[lane]];
            // The sum includes the point's similarity of 1 to itself.
            total += f64::from(sums.similarity[lane]) - 1.0;
        }
    }
    let scale = (points.len() as f64 / total.max(1e-6)) as f32;
    forces.into_iter().map(|force| force.map(|value| value * scale)).collect()
}

/// A point, and its number before the tree sorted it.
type NumberedPoint = ([f32; 2], usize);

/// Cells are stored depth first, so a cell's first child follows it.
struct TreeCell {
    bounds: Bounds,
    centre: [f32; 2],
    /// The cell's range of the sorted points.
    points: std::ops::Range<usize>,
    /// The index of the first later cell that is not inside this cell.
    after: usize,
}

/// Sorts `points` into cells. `first` is the index of `points[0]` among all the sorted points.
fn build(points: &mut [NumberedPoint], first: usize, cells: &mut Vec<TreeCell>) {
    let bounds = Bounds::of(points);
    let count = points.len();
    let at = cells.len();
    let centre = [0, 1].map(|axis| points.iter().map(|point| point.0[axis]).sum::<f32>() / count as f32);
    cells.push(TreeCell { bounds, centre, points: first..first + count, after: 0 });
    if count > LEAF {
        let axis = usize::from(bounds.side(1) > bounds.side(0));
        let middle = count.div_ceil(LEAF) / 2 * LEAF;
        points.select_nth_unstable_by(middle, |a, b| a.0[axis].total_cmp(&b.0[axis]));
        build(&mut points[..middle], first, cells);
        build(&mut points[middle..], first + middle, cells);
    }
    cells[at].after = cells.len();
}

fn sums_for(leaf: &[NumberedPoint], cells: &[TreeCell], sorted: &[NumberedPoint]) -> LeafSums {
    let bounds = Bounds::of(leaf);
    let mut sums = LeafSums::default();
    let mut at = 0;
    for (lane, (point, _)) in leaf.iter().enumerate() {
        [sums.x[lane], sums.y[lane]] = *point;
    }
    while let Some(cell) = cells.get(at) {
        if cell.bounds.squared_diagonal() < THETA * THETA * bounds.squared_distance(cell.centre) {
            sums.add(cell.centre, cell.points.len() as f32);
            at = cell.after;
        } else {
            if cell.points.len() <= LEAF {
                sorted[cell.points.clone()].iter().for_each(|point| sums.add(point.0, 1.0));
            }
            at += 1;
        }
    }
    sums
}

/// The points of a leaf, a lane each, with the sums of the forces on each point and of its similarities.
#[derive(Default)]
struct LeafSums {
    x: [f32; LEAF],
    y: [f32; LEAF],
    force_x: [f32; LEAF],
    force_y: [f32; LEAF],
    similarity: [f32; LEAF],
}

impl LeafSums {
    /// Adds `count` points that lie at one place.
    #[inline]
    fn add(&mut self, [x, y]: [f32; 2], count: f32) {
        for lane in 0..LEAF {
            let dx = self.x[lane] - x;
            let dy = self.y[lane] - y;
            let similarity = 1.0 / (1.0 + dx * dx + dy * dy);
            let strength = count * similarity * similarity;
            self.force_x[lane] += strength * dx;
            self.force_y[lane] += strength * dy;
            self.similarity[lane] += count * similarity;
        }
    }
}

#[derive(Clone, Copy)]
struct Bounds {
    low: [f32; 2],
    high: [f32; 2],
}

impl Bounds {
    fn of(points: &[NumberedPoint]) -> Self {
        let values = |axis: usize| points.iter().map(move |point| point.0[axis]);
        Self {
            low: [0, 1].map(|axis| values(axis).fold(f32::MAX, f32::min)),
            high: [0, 1].map(|axis| values(axis).fold(f32::MIN, f32::max)),
        }
    }

    fn side(&self, axis: usize) -> f32 {
        self.high[axis] - self.low[axis]
    }

    fn squared_diagonal(&self) -> f32 {
        self.side(0).powi(2) + self.side(1).powi(2)
    }

    fn squared_distance(&self, point: [f32; 2]) -> f32 {
        let gap = |axis: usize| (self.low[axis] - point[axis]).max(point[axis] - self.high[axis]).max(0.0);
        gap(0).powi(2) + gap(1).powi(2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::random::Random;

    /// The repulsion by its definition, summed pair by pair.
    fn exact(points: &[[f32; 2]]) -> Vec<[f32; 2]> {
        let similarity = |a: &[f32; 2], b: &[f32; 2]| 1.0 / (1.0 + (a[0] - b[0]).hypot(a[1] - b[1]).powi(2));
        let others = |a| points.iter().map(|b| similarity(a, b)).sum::<f32>() - 1.0;
        let mean = points.iter().map(others).sum::<f32>() / points.len() as f32;
        let force = |a, axis: usize| {
            points.iter().map(|b| similarity(a, b).powi(2) * (a[axis] - b[axis])).sum::<f32>() / mean
        };
        points.iter().map(|a| [force(a, 0), force(a, 1)]).collect()
    }

    #[test]
    fn the_forces_are_within_three_percent_of_the_exact_ones() {
        for count in [2, LEAF, LEAF + 1, 1000] {
            let values = Random::new(1).uniform(2 * count, 20.0);
            let points = values.as_chunks().0;
            let ours = repulsion(points).concat();
            let exact = exact(points).concat();
            let error: f32 = ours.iter().zip(&exact).map(|(a, b)| (a - b).powi(2)).sum();
            let size: f32 = exact.iter().map(|value| value * value).sum();
            assert!((error / size).sqrt() < 0.03, "{count}: {}", (error / size).sqrt());
        }
    }
}
