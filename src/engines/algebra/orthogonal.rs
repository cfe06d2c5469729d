//! The orthogonal factor of a matrix's polar decomposition, by the one-sided Jacobi method.

use super::lanes::{dot_f64 as dot, vectorised};
use crate::base::cancel::Cancel;
use crate::base::error::Result;

/// The method converges quadratically, and takes about ten sweeps.
const MOST_SWEEPS: usize = 60;

/// Two rows count as orthogonal below this cosine, and a row as zero below this share of the matrix's norm.
const TOLERANCE: f64 = 1e-12;

/// The matrix with orthonormal rows that is nearest to `matrix`: `U Vᵀ` of its singular value decomposition.
///
/// `matrix` has rows of `columns` values, and no more rows than columns. If its rank is low, several matrices are equally
/// near, and this is one of them.
pub(crate) fn nearest_orthogonal(mut matrix: Vec<f64>, columns: usize) -> Result<Vec<f64>> {
    let rows = matrix.len() / columns;
    let negligible = TOLERANCE * TOLERANCE * dot(&matrix, &matrix);
    // The same rotations turn the matrix into `Σ Vᵀ`, and the identity into `Uᵀ`.
    let mut left = vec![0.0; rows * rows];
    left.iter_mut().step_by(rows + 1).for_each(|value| *value = 1.0);
    let cancel = Cancel::current();
    for _ in 0..MOST_SWEEPS {
        cancel.check()?;
        if !vectorised!(sweep(&mut matrix, &mut left, rows, negligible)) {
            break;
        }
    }
    make_orthonormal(&mut matrix, columns, negligible);
    let mut product = vec![0.0; rows * columns];
    for (left, right) in left.chunks(rows).zip(matrix.chunks(columns)) {
        product.chunks_mut(columns).zip(left).for_each(|(row, &factor)| add_scaled(row, factor, right));
    }
    Ok(product)
}

/// Makes each pair of the matrix's rows orthogonal in turn, and rotates `left` alike. Returns false if all were already.
#[inline(always)]
fn sweep(matrix: &mut [f64], left: &mut [f64], rows: usize, negligible: f64) -> bool {
    let mut has_rotated = false;
    let mut squares = Vec::from_iter(matrix.chunks(matrix.len() / rows).map(|row| dot(row, row)));
    for second in 1..rows {
        for first in 0..second {
            let (a, b) = two_rows(matrix, rows, first, second);
            let [aa, bb, ab] = [squares[first], squares[second], dot(a, b)];
            if aa.min(bb) <= negligible || ab * ab <= TOLERANCE * TOLERANCE * aa * bb {
                continue;
            }
            let half_gap = 0.5 * (bb - aa);
            let tan = ab / (half_gap + (half_gap * half_gap + ab * ab).sqrt().copysign(half_gap));
            let cos = 1.0 / (1.0 + tan * tan).sqrt();
            let sin = cos * tan;
            squares[first] -= tan * ab;
            squares[second] += tan * ab;
            for (a, b) in [(a, b), two_rows(left, rows, first, second)] {
                for (a, b) in a.iter_mut().zip(b) {
                    (*a, *b) = (cos * *a - sin * *b, sin * *a + cos * *b);
                }
            }
            has_rotated = true;
        }
    }
    has_rotated
}

#[inline(always)]
fn two_rows(matrix: &mut [f64], rows: usize, first: usize, second: usize) -> (&mut [f64], &mut [f64]) {
    let width = matrix.len() / rows;
    let (before, rest) = matrix.split_at_mut(second * width);
    (&mut before[first * width..][..width], &mut rest[..width])
}

/// Brings orthogonal rows to length 1. A row of zeros gets a direction that no other row has.
fn make_orthonormal(matrix: &mut [f64], columns: usize, negligible: f64) {
    let (mut done, zero): (Vec<_>, Vec<_>) =
        matrix.chunks_mut(columns).partition(|row| dot(row, row) > negligible);
    done.iter_mut().for_each(|row| normalise(row));
    for row in zero {
        // Of all axes, the one that the other rows cover least keeps the most once they are taken out of it.
        let covered = (0..columns).map(|axis| done.iter().map(|other| other[axis].powi(2)).sum::<f64>());
        let axis = covered.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |least| least.0);
        row.fill(0.0);
        row[axis] = 1.0;
        done.iter().for_each(|other| add_scaled(row, -other[axis], other));
        normalise(row);
        done.push(row);
    }
}

fn normalise(row: &mut [f64]) {
    let length = dot(row, row).sqrt();
    row.iter_mut().for_each(|value| *value /= length);
}

fn add_scaled(to: &mut [f64], factor: f64, values: &[f64]) {
    to.iter_mut().zip(values).for_each(|(to, value)| *to += factor * value);
}
