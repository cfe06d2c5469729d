//! Matrix products. Each value of a result is summed in an order that depends on the inner size alone, so it has
//! the same bits in any batch and on any number of threads.

use super::lanes::{SIMD, vectorised};
use crate::base::device::GpuArray;
use crate::base::threads;

/// Below this many multiplications, handing work to another thread costs more than it gains.
const WORTH_A_THREAD: usize = 1 << 19;

pub(crate) const WRONG_WIDTH: &str = "a layer was given rows of the wrong width";

/// A borrowed matrix, which may be transposed or be some columns of a wider one.
#[derive(Clone, Copy)]
pub(crate) struct Operand<'a> {
    values: &'a [f32],
    rows: usize,
    columns: usize,
    row_stride: usize,
    column_stride: usize,
}

impl<'a> Operand<'a> {
    /// Contiguous rows of `columns` values.
    pub fn new(values: &'a [f32], columns: usize) -> Self {
        Self { values, rows: values.len() / columns, columns, row_stride: columns, column_stride: 1 }
    }

    pub fn transposed(self) -> Self {
        let Self { values, rows, columns, row_stride, column_stride } = self;
        Self { values, rows: columns, columns: rows, row_stride: column_stride, column_stride: row_stride }
    }

    pub fn rows(self, first: usize, rows: usize) -> Self {
        Self { values: &self.values[self.values.len().min(first * self.row_stride)..], rows, ..self }
    }

    pub fn columns(self, first: usize, columns: usize) -> Self {
        self.transposed().rows(first, columns).transposed()
    }

    /// The values, in row-major order.
    pub fn to_vec(self) -> Vec<f32> {
        let mut values = Vec::with_capacity(self.rows * self.columns);
        for first in (0..self.rows).map(|row| row * self.row_stride) {
            values.extend((0..self.columns).map(|column| self.values[first + column * self.column_stride]));
        }
        values
    }

    fn is_in_bounds(self) -> bool {
        (self.rows - 1) * self.row_stride + (self.columns - 1) * self.column_stride < self.values.len()
    }
}

/// A whole matrix on either device, as a factor of a product.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "cuda"), expect(dead_code))]
pub(crate) struct Factor<'a> {
    values: &'a [f32],
    pub array: Option<&'a GpuArray>,
    /// The numbers of rows and columns, after any transposition.
    pub shape: [usize; 2],
    pub is_transposed: bool,
}

impl<'a> Factor<'a> {
    pub fn new(values: &'a [f32], array: Option<&'a GpuArray>, shape: [usize; 2]) -> Self {
        Self { values, array, shape, is_transposed: false }
    }

    pub fn transposed(self) -> Self {
        Self { shape: [self.shape[1], self.shape[0]], is_transposed: !self.is_transposed, ..self }
    }

    /// The factor as an operand. The factor must be in the host's memory.
    pub fn operand(self) -> Operand<'a> {
        let [rows, columns] = self.shape;
        let (row_stride, column_stride) = if self.is_transposed { (1, rows) } else { (columns, 1) };
        Operand { values: self.values, rows, columns, row_stride, column_stride }
    }
}

/// Adds `a` × `b` to the rows that start every `stride` values of `out`, on this thread.
pub(crate) fn add_product_strided(a: Operand, b: Operand, out: &mut [f32], stride: usize) {
    assert_eq!(a.columns, b.rows, "{WRONG_WIDTH}");
    if a.rows == 0 || a.columns == 0 || b.columns == 0 {
        return;
    }
    assert!(a.is_in_bounds() && b.is_in_bounds());
    assert!(b.columns <= stride && (a.rows - 1) * stride + b.columns <= out.len());
    if a.rows == 1 && a.column_stride == 1 && b.row_stride == 1 && SIMD.fuses() {
        return add_row_product(&a.values[..a.columns], b, &mut out[..b.columns]);
    }
    // SAFETY: the assertions put all three matrices inside their slices, and keep the rows of `out` apart.
    unsafe {
        matrixmultiply::sgemm(
            a.rows,
            a.columns,
            b.columns,
            1.0,
            a.values.as_ptr(),
            a.row_stride as isize,
            a.column_stride as isize,
            b.values.as_ptr(),
            b.row_stride as isize,
            b.column_stride as isize,
            1.0,
            out.as_mut_ptr(),
            stride as isize,
            1,
        );
    }
}

/// Adds `row` × `b` to `out`, where each column of `b` is contiguous. For one row, `matrixmultiply` would spend most of its
/// time on a packed copy of `b`. This sums in its order, and so gives its bits.
fn add_row_product(row: &[f32], b: Operand, out: &mut [f32]) {
    /// `matrixmultiply` sums so many products before it adds them to the result.
    const RUN: usize = 256;
    /// With so many sums at once, none waits for its last multiply-add.
    const COLUMNS: usize = 8;
    vectorised! {
        for (first, out) in (0..).step_by(COLUMNS).zip(out.chunks_mut(COLUMNS)) {
            for (start, run) in (0..).step_by(RUN).zip(row.chunks(RUN)) {
                let mut columns = [run; COLUMNS];
                for (at, column) in columns.iter_mut().enumerate() {
                    *column = &b.values[(first + at).min(b.columns - 1) * b.column_stride + start..][..run.len()];
                }
                let mut sums = [0.0; COLUMNS];
                for (k, value) in run.iter().enumerate() {
                    for (sum, column) in sums.iter_mut().zip(columns) {
                        *sum = value.mul_add(column[k], *sum);
                    }
                }
                out.iter_mut().zip(sums).for_each(|(out, sum)| *out += sum);
            }
        }
    }
}

/// Adds `a` × `b` to `out`, on as many threads as its size is worth.
pub(crate) fn add_product(a: Operand, b: Operand, out: &mut [f32]) {
    assert_eq!(out.len(), a.rows * b.columns, "a layer was given the wrong number of rows");
    let rows = rows_per_thread(a.rows, a.columns * b.columns).next_multiple_of(24);
    if rows >= a.rows {
        return add_product_strided(a, b, out, b.columns);
    }
    threads::map(out.chunks_mut(rows * b.columns).enumerate(), |(part, out)| {
        add_product_strided(a.rows(part * rows, out.len() / b.columns), b, out, b.columns);
    });
}

/// How many of `rows` one thread should take, if each costs `work` multiplications. It is at least 1.
pub(crate) fn rows_per_thread(rows: usize, work: usize) -> usize {
    rows.div_ceil((rows.saturating_mul(work) / WORTH_A_THREAD).clamp(1, threads::count())).max(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_alone_gets_its_bits_in_a_batch_under_this_instruction_set() {
        let values = |count: usize| Vec::from_iter((0..count).map(|at| (at as f32 * 0.7).sin()));
        for (inputs, outputs) in [(1, 1), (7, 19), (256, 8), (600, 33)] {
            let rows = values(20 * inputs);
            let weights = values(outputs * inputs);
            let weights = Operand::new(&weights, inputs).transposed();
            let mut batch = values(20 * outputs);
            let mut singly = batch.clone();
            add_product(Operand::new(&rows, inputs), weights, &mut batch);
            for (row, out) in rows.chunks(inputs).zip(singly.chunks_mut(outputs)) {
                add_product(Operand::new(row, inputs), weights, out);
            }
            assert_eq!(singly, batch);
        }
    }
}
