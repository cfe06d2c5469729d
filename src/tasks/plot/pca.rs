//! The first two principal components, by power iteration, which needs no `dim` × `dim` matrix.

use xxhash_rust::xxh3::xxh3_64;

/// The most rounds of power iteration. Convergence is slow only when two components have nearly the same variance,
/// and then either component is good enough.
pub(super) const EXACT: usize = 500;

/// The rounds that are enough for t-SNE to start from.
pub(super) const ROUGH: usize = 20;

/// Gives each row's two coordinates, and the share of the variance that they keep.
pub(super) fn project(mut rows: Vec<f64>, dim: usize, max_rounds: usize) -> (Vec<[f64; 2]>, f64) {
    let count = rows.len() / dim;
    for column in 0..dim {
        let mean = rows[column..].iter().step_by(dim).sum::<f64>() / count as f64;
        rows[column..].iter_mut().step_by(dim).for_each(|value| *value -= mean);
    }
    let total = dot(&rows, &rows);
    let mut points = vec![[0.0; 2]; count];
    for component in 0..2 {
        // A variance below this limit is rounding error.
        let axis = main_axis(&rows, dim, total * 1e-20, max_rounds);
        for (row, point) in rows.chunks_mut(dim).zip(&mut points) {
            point[component] = dot(row, &axis);
            add(row, -point[component], &axis);
        }
    }
    let kept: f64 = points.iter().map(|point| dot(point, point)).sum();
    (points, if total > 0.0 { kept / total } else { 1.0 })
}

/// The direction of the greatest variance, or zeros where that variance is no more than `least`.
fn main_axis(rows: &[f64], dim: usize, least: f64, max_rounds: usize) -> Vec<f64> {
    // A fixed pseudo-random start, which is unlikely to be orthogonal to the answer.
    let mut axis: Vec<_> =
        (0..dim as u64).map(|i| xxh3_64(&i.to_le_bytes()) as i64 as f64 / i64::MAX as f64).collect();
    for _ in 0..max_rounds {
        let mut next = vec![0.0; dim];
        rows.chunks(dim).for_each(|row| add(&mut next, dot(row, &axis), row));
        let length = dot(&next, &next).sqrt();
        if length <= least {
            return vec![0.0; dim];
        }
        next.iter_mut().for_each(|value| *value /= length);
        let settled = next.iter().zip(&axis).all(|(next, last)| (next - last).abs() < 1e-6);
        axis = next;
        if settled {
            break;
        }
    }
    axis
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn add(to: &mut [f64], factor: f64, vector: &[f64]) {
    to.iter_mut().zip(vector).for_each(|(to, value)| *to += factor * value);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_two_widest_directions_are_kept_in_order() {
        // The corners of a box of 6 by 4 by 2, turned and moved.
        let sides = |corner: usize| {
            [(1, 3.0), (2, 2.0), (4, 1.0)].map(|(bit, side)| if corner & bit > 0 { side } else { -side })
        };
        let rows = (0..8)
            .map(sides)
            .flat_map(|[x, y, z]| [z + 5.0, 0.6 * x + 0.8 * y, 0.8 * x - 0.6 * y - 9.0])
            .collect();
        let (points, kept) = project(rows, 3, EXACT);
        assert!(
            points.iter().all(|[x, y]| (x.abs() - 3.0).abs() < 1e-4 && (y.abs() - 2.0).abs() < 1e-4),
            "{points:?}"
        );
        assert!((kept - 13.0 / 14.0).abs() < 1e-6);
    }

    #[test]
    fn one_row_lies_at_the_origin_and_two_lie_on_a_line() {
        assert_eq!(project(vec![1.0, 2.0], 2, EXACT).0, [[0.0, 0.0]]);
        assert!(
            project(vec![0.3, 0.1, 0.7, 0.9], 2, EXACT).0.iter().all(|[x, y]| x.abs() > 0.4 && *y == 0.0)
        );
    }
}
